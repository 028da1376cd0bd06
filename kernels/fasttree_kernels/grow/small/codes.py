"""A column's values at a small node as *codes*: numbers under 63 of the same order."""

from typing import Any

import numpy as np

from fasttree_kernels.data.columns import MISSING
from fasttree_kernels.data.keys import read_keys
from fasttree_kernels.jit import helper, inlined
from fasttree_kernels.jit.hints import keep_small
from fasttree_kernels.jit.lanes import WIDTH
from fasttree_kernels.jit.native import choose
from fasttree_kernels.statistics.sorting import count_lower
from fasttree_kernels.workspace import SMALL_ROWS, Workspace

MISSING_CODE = SMALL_ROWS

Codes = tuple[np.ndarray, np.ndarray, int]  # bytes, each row's place in them, the byte of code 0


@inlined
def _share_a_mixed_bin(mixed: np.ndarray, bins: np.ndarray, ranks: np.ndarray) -> bool:
    taken = shared = 0
    for i in range(len(bins)):
        bit = int(mixed[bins[i]]) << ranks[i]
        shared, taken = shared | taken & bit, taken | bit
    return shared != 0


@helper
def _rank_rows(work: Workspace, column: int) -> None:
    """For the node and all below it. Bins are in cache, and often tell a few rows apart."""
    keep_small()
    node, small, feature = work.node, work.small, work.features[column]
    entries, keys, ranks = work.entries[node.start : node.stop], small.keys, small.numbers
    n_rows, missing = len(entries), 0
    is_ranked = feature.is_exact or (feature.n_bins > 0 and n_rows <= WIDTH)
    if is_ranked:
        for i in range(n_rows):
            keys[i] = work.flat_bins[small.places[0, i] + column]
        count_lower(keys, n_rows, ranks)
        is_ranked = not _share_a_mixed_bin(work.mixed[column], keys[:n_rows], ranks)
    if not is_ranked:
        for i in range(n_rows):
            keys[i] = entries[i].row
        read_keys(work.columns[column], keys[:n_rows])
        count_lower(keys, n_rows, ranks)
        missing = MISSING
    for i in range(n_rows):
        small.ranks[column, small.places[1, i]] = choose(keys[i] == missing, 0, ranks[i] + 1)
    small.ranked[column].start, small.ranked[column].stop = node.start, node.stop


@inlined
def codes_of(work: Workspace, column: int) -> Codes:
    """Bins serve where they are exact and few, and otherwise ranks. In both, 0 is missing."""
    node, small, first = work.node, work.small, max(work.ranges[0, column], 1)
    if work.features[column].is_exact & (work.ranges[1, column] - first < MISSING_CODE):
        return work.flat_bins[column:], small.places[0], first
    if (node.start < small.ranked[column].start) | (node.stop > small.ranked[column].stop):
        _rank_rows(work, column)
    return small.ranks[column], small.places[1], 1


@inlined
def code_at(codes: Any, i: int) -> int:
    """Of the node's ith row."""
    numbers, places, first = codes
    return (int(numbers[places[i]]) - first) & MISSING_CODE
