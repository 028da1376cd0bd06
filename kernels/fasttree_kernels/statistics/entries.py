"""A tree's training rows: one entry each, sorted by class. A node is a range of entries."""

import numpy as np

from fasttree_kernels.jit import kernel, record

# Light entries, with int32 counts, serve unweighted rows and small whole weights.
LIGHT_ENTRY = record(row=np.uint32, label=np.uint16, weight=np.uint16)
HEAVY_ENTRY = record(row=np.uint32, label=np.uint16, weight=np.int64)


@kernel
def make_entries(
    labels: np.ndarray, weights: np.ndarray, cursors: np.ndarray, entries: np.ndarray
) -> int:
    """Write the rows of positive weight, and return how many. No weights means all ones.

    `cursors` is zeroed scratch, one per class. `entries` has room for every row.
    """
    is_weighted = len(weights) > 0
    for row in range(len(labels)):
        cursors[labels[row]] += weights[row] > 0 if is_weighted else True
    n_entries = 0
    for label in range(len(cursors)):
        n_entries, cursors[label] = n_entries + cursors[label], n_entries
    for row in range(len(labels)):
        weight = weights[row] if is_weighted else 1
        if weight > 0:
            label = labels[row]
            entry = entries[cursors[label]]
            entry.row, entry.label, entry.weight = row, label, weight
            cursors[label] += 1
    return n_entries
