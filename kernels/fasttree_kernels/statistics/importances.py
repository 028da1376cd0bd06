"""The impurity that each split removes, from the leaves' counts alone."""

import numpy as np

from fasttree_kernels.jit import kernel
from fasttree_kernels.statistics.impurity import cost_of


@kernel
def removed_impurities(
    criterion: int,
    n_children: np.ndarray,
    cells: tuple[np.ndarray, np.ndarray, np.ndarray],
    counts: np.ndarray,
    costs: np.ndarray,
    gains: np.ndarray,
) -> None:
    """`cells` are the leaves' numbers of classes, those classes, and their counts.

    From the last node to the first, each waits for its parent in `counts` and `costs`. They are
    rings, with room for two depths of the tree, rounded up to a power of two.
    """
    leaf_n_classes, leaf_classes, leaf_counts = cells
    child, split, leaf, cell = len(n_children), len(gains), len(leaf_n_classes), len(leaf_counts)
    ring = len(costs) - 1
    for node in range(len(n_children) - 1, -1, -1):
        own, cost_below = counts[node & ring], 0.0
        for k in range(len(own)):
            own[k] = 0
        if n_children[node] == 0:
            leaf, stop, cell = leaf - 1, cell, cell - leaf_n_classes[leaf - 1]
            for i in range(cell, stop):
                own[leaf_classes[i]] = leaf_counts[i]
            costs[node & ring] = cost_of(criterion, leaf_counts[cell:stop])
            continue
        for _ in range(n_children[node]):
            child -= 1
            cost_below += costs[child & ring]
            for k in range(len(own)):
                own[k] += counts[child & ring, k]
        split, costs[node & ring] = split - 1, cost_of(criterion, own)
        gains[split] = max(costs[node & ring] - cost_below, 0.0)
