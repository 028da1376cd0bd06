"""The best two groups of a categorical column's levels.

The node's rows are merged into *cells*. Each ordering of the levels then
gives the cells keys, and the search for ordered values does the rest.
"""

import math
from typing import Any

import numpy as np

from fasttree_kernels.data.columns import LARGEST
from fasttree_kernels.data.draws import mix
from fasttree_kernels.grow.search.cuts import cutoff
from fasttree_kernels.grow.search.listed import search_listed
from fasttree_kernels.grow.search.random_cut import column_seed
from fasttree_kernels.jit import helper, inlined
from fasttree_kernels.statistics import seam
from fasttree_kernels.statistics.impurity import to_score
from fasttree_kernels.statistics.sorting import count_lower
from fasttree_kernels.workspace import BALANCE, CELLS, FIRST_ITEM, SELECTED, SMALL_ROWS, Workspace

MAX_ORDERINGS = 4

_SUBSET_BITS = np.array([math.log2(max(2 ** (n - 1) - 1, 1)) for n in range(64)])


@inlined
def charge_for(work: Workspace, n_present: int) -> int:
    """The price of naming one of all the ways to form two groups."""
    node, settings = work.node, work.settings
    if n_present <= 2 or node.criterion == BALANCE or not settings.charges_levels:
        return 0
    bits = _SUBSET_BITS[n_present] if n_present < len(_SUBSET_BITS) else n_present - 1.0
    rows = float(node.stop - node.start)
    observations = seam.n_copies(work) if settings.weights_are_copies else rows
    return to_score(node, seam.charge(work, bits, n_present, observations))


@inlined
def next_channel(work: Workspace, previous: int) -> int:
    """The one after `previous` by falling priority and then by number; -1 asks for the first."""
    limit, best, highest = seam.priority(work, previous) if previous >= 0 else LARGEST, -1, -1
    for channel in work.channels[: work.node.n_sums]:
        priority = seam.priority(work, channel)
        if priority > highest and (priority < limit or (priority == limit and channel > previous)):
            best, highest = channel, priority
    return best


@inlined
def forget_levels(work: Workspace, n_present: int) -> None:
    for level in work.levels[:n_present]:
        work.level_weights[level] = 0


@helper
def _nth_key(work: Workspace, levels: np.ndarray, missing_level: int, n: int) -> int:
    """The key of the known level that has n others below it, found bit by bit."""
    key = 0
    for bit in range(62, -1, -1):
        n_below = 0
        for level in levels:
            n_below += level != missing_level and work.level_keys[level] < key + (1 << bit)
        key += (n_below <= n) << bit
    return key


@inlined
def _join_middle_levels(work: Workspace, levels: np.ndarray, missing_level: int) -> None:
    """Give one key to the levels between which a cut would leave too many on both sides."""
    n_known, most = len(levels) - (work.level_weights[missing_level] > 0), work.settings.max_levels
    if n_known > 2 * most + 1:
        low = _nth_key(work, levels, missing_level, most)
        high = _nth_key(work, levels, missing_level, n_known - 1 - most)
        for level in levels:
            if low <= work.level_keys[level] <= high:
                work.level_keys[level] = low


@helper
def _list_left_levels(work: Workspace, split: Any, levels: np.ndarray) -> None:
    """Turn a cut of the current ordering into a list, of the lighter side if that is allowed."""
    feature, weight, most = work.features[split.column], work.node.weight, work.settings.max_levels
    missing_level, n_first, n_known = feature.n_levels, 0, 0
    for level in levels:
        n_known += level != missing_level
        n_first += level != missing_level and work.level_keys[level] <= split.key
    lists_first = n_first <= most and (2 * split.left_weight <= weight or n_known - n_first > most)
    if not lists_first:
        split.left_weight = weight - split.left_weight
    split.missing_left = 2 * split.left_weight > weight
    split.n_left_levels = 0
    for level in levels:
        is_left = (work.level_keys[level] <= split.key) == lists_first
        if level == missing_level:
            split.missing_left = is_left
        elif is_left:
            work.left_levels[feature.first_level + split.n_left_levels] = level
            split.n_left_levels += 1


@inlined
def _rank_levels(work: Workspace, levels: np.ndarray) -> None:
    """With ranks for keys, each level gets a bucket of its own, and none has to be opened."""
    keys, ranks = work.small.keys, work.small.numbers
    for i in range(len(levels)):
        keys[i] = work.level_keys[levels[i]]
    count_lower(keys, len(levels), ranks)
    for i in range(len(levels)):
        work.level_keys[levels[i]] = ranks[i]


@inlined
def _search_ordering(work: Workspace, split: Any, n_cells: int, levels: np.ndarray) -> None:
    _join_middle_levels(work, levels, work.features[split.column].n_levels)
    for i in range(n_cells):
        work.items[SELECTED, FIRST_ITEM + i] = work.items[CELLS, i]
        work.keys[SELECTED, FIRST_ITEM + i] = work.level_keys[work.keys[CELLS, i]]
    search_listed(work, split, n_cells)
    is_new_best = split.score >= 0 and split.ordering == work.node.ordering
    if is_new_best and split.score - split.charge >= work.node.best_rank:
        _list_left_levels(work, split, levels)


@helper
def search_cells(work: Workspace, split: Any, n_cells: int, n_present: int) -> None:
    node, levels = work.node, work.levels[:n_present]
    split.charge = charge_for(work, n_present)
    has_one_order = n_present == 2 or work.settings.random_cuts
    n_orderings = 1 if has_one_order else min(seam.n_orderings(work), MAX_ORDERINGS)
    # Two groups gain at most one bit per unit of weight, and the other criteria gain less.
    bound, channel = max(split.bound, max(node.cost_share - 1, 0.0)), -1
    if split.bound == -np.inf and bound <= cutoff(work, split):
        bound = max(bound, seam.cost_of_cells(work, n_cells, n_present))
    for ordering in range(n_orderings):
        if n_present < 2 or bound > cutoff(work, split):
            break
        node.ordering, channel = ordering, next_channel(work, channel)
        if work.settings.random_cuts:
            for level in levels:
                work.level_keys[level] = mix(column_seed(work, split), level)
        else:
            seam.order_levels(work, channel, n_cells, levels)
            if n_present <= SMALL_ROWS:
                _rank_levels(work, levels)
        _search_ordering(work, split, n_cells, levels)
    node.ordering = 0
    forget_levels(work, n_present)
