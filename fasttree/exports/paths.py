"""Sums along a tree's paths, in time that hardly depends on its depth."""

import numpy as np

from fasttree.model.tree import Tree


def path_sums(tree: Tree, steps: np.ndarray) -> np.ndarray:
    """For each node, the sum of `steps` over it and its ancestors, without the root's."""
    sums, above = np.append(0, steps[1:]), np.maximum(tree.parents, 0)
    while above.any():  # each round doubles the part of a path that is summed
        sums, above = sums + sums[above], above[above]
    return sums
