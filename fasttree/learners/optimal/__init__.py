"""The tree of least training error, by exhaustive search."""
