"""Ways to make a grown tree smaller, as functions of a `Tree`. docs/pruning.md compares them."""
