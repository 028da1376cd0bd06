"""What the grower adds up about a node's rows, and what a split of them costs."""
