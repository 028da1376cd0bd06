"""The weight of each class. Entries and items are sorted by class."""

from fasttree_kernels.statistics.classes import cells, costs, counting, small

__all__ = ["cells", "costs", "counting", "small"]
