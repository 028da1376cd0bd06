"""Ways to make a grown tree smaller, as functions of a `Tree`. docs/pruning.md compares them."""

from fasttree.pruning.c45 import collapse, prune_c45

__all__ = ["collapse", "prune_c45"]
