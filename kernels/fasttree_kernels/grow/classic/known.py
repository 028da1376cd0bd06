"""A column's known values at a node: sorted, or standing in for the missing ones."""

import numpy as np

from fasttree_kernels.data.columns import MISSING
from fasttree_kernels.jit import helper
from fasttree_kernels.statistics.sorting import sort_items
from fasttree_kernels.workspace import CLASS_MOST_COMMON, FIRST_ITEM, Workspace

_ANY_CLASS = -1


@helper
def sort_known(work: Workspace) -> tuple[int, int]:
    """Sort the entries that have a key in buffer 1. Return their buffer, 0 or 2, and number."""
    entries, keys, n = work.entries[work.node.start : work.node.stop], work.keys[1, FIRST_ITEM:], 0
    for i in range(len(entries)):
        item = work.items[0, n]
        item.label, item.weight, work.keys[0, n] = entries[i].label, entries[i].weight, keys[i]
        n += keys[i] != MISSING
    return sort_items(work, n), n


@helper
def _most_common(work: Workspace, buffer: int, n: int, label: int) -> int:
    """The middle one of a class's heaviest keys, among sorted items; MISSING if it has none."""
    items, keys, tied = work.items[buffer], work.keys[buffer], work.keys[2 - buffer]
    heaviest, n_tied, weight = 1, 0, 0
    for i in range(n):
        if label in (_ANY_CLASS, int(items[i].label)):
            weight += items[i].weight
        if i + 1 == n or keys[i + 1] != keys[i]:
            if weight > heaviest:
                heaviest, n_tied = weight, 0
            tied[n_tied] = keys[i]
            n_tied, weight = n_tied + (weight == heaviest), 0
    return tied[(n_tied - 1) // 2] if n_tied else MISSING


@helper
def fill_missing(work: Workspace) -> int:
    """Replace the missing keys in buffer 1, and return the most common of all."""
    node, keys = work.node, work.keys[1]
    buffer, n_known = sort_known(work)
    overall, to_key = _most_common(work, buffer, n_known, _ANY_CLASS), FIRST_ITEM - node.start
    for p in range(node.n_sums if n_known < node.stop - node.start else 0):
        filling = MISSING
        if work.settings.missing == CLASS_MOST_COMMON:
            filling = _most_common(work, buffer, n_known, work.channels[p])
        for i in range(work.statistic.starts[p] + to_key, work.statistic.starts[p + 1] + to_key):
            if keys[i] == MISSING:
                keys[i] = overall if filling == MISSING else filling
    return overall


@helper
def drop_missing(items: np.ndarray, keys: np.ndarray, n: int, missing: int) -> int:
    """Remove the items of this key. Return how many are left."""
    n_known = 0
    for i in range(n):
        items[n_known], keys[n_known] = items[i], keys[i]
        n_known += keys[i] != missing
    return n_known
