"""Trees as rules, and rule post-pruning. docs/rules.md defines both."""
