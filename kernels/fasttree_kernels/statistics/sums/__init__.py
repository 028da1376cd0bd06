"""Sums of targets, for squared error and Poisson deviance.

A row adds a whole *amount*: its weight times its target on the node's *grid*, which is
(target - centre) * scale. Whole numbers add up alike in any order, so neither threads nor
subtraction can change a tree. Amounts are never negative, and a node's add up to less than 2^61.
"""

from fasttree_kernels.statistics.sums import cells, costs, counting, small

__all__ = ["cells", "costs", "counting", "small"]
