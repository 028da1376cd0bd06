"""The best two groups of a categorical column's levels.

The node's rows are merged into *cells*, one per level and class. Each ordering of the levels then
gives the cells keys, and the search for ordered values does the rest.
"""

import math
from typing import Any

import numpy as np

from fasttree_kernels.data.columns import MISSING
from fasttree_kernels.data.draws import mix
from fasttree_kernels.grow.search.cuts import cutoff
from fasttree_kernels.grow.search.random_cut import column_seed, try_random_cut
from fasttree_kernels.grow.search.values import FIRST_ITEM, search_items
from fasttree_kernels.jit import helper, inlined
from fasttree_kernels.jit.native import choose
from fasttree_kernels.statistics.impurity import n_log_n, to_score
from fasttree_kernels.workspace import BALANCE, ENTROPY, Workspace

CELLS = 2  # the buffer that holds them, with their levels in place of keys
_MAX_ORDERINGS = 4
_LEVEL_BITS = 31

_SUBSET_BITS = np.array([math.log2(max(2 ** (n - 1) - 1, 1)) for n in range(64)])


@inlined
def charge_for(work: Workspace, n_present: int) -> int:
    """The price of naming one of all the ways to form two groups."""
    node = work.node
    if n_present <= 2 or node.criterion == BALANCE or work.settings.random_cuts:
        return 0
    bits = _SUBSET_BITS[n_present] if n_present < len(_SUBSET_BITS) else n_present - 1.0
    observations = float(node.stop - node.start)
    if work.settings.weights_are_copies:
        observations = 0.0
        for label in work.channels[: node.n_classes]:
            observations += work.totals[label] / work.copy_weights[label]
    price = 1.0 if node.criterion == ENTROPY else min(0.5, node.cost_share)
    # On noise, a level of one observation gains a bit, and a level of many about half that.
    return to_score(bits * price * (1 + n_present / observations) / (2 * observations))


@inlined
def _add_to_level(work: Workspace, level: int, weight: int, n_present: int) -> int:
    """Return the new number of levels present."""
    work.levels[n_present] = level
    before = work.level_weights[level]
    work.level_weights[level] = before + weight
    return n_present + ((before == 0) & (weight > 0))


@inlined
def forget_levels(work: Workspace, n_present: int) -> None:
    for level in work.levels[:n_present]:
        work.level_weights[level] = 0


@helper
def cells_from_histogram(work: Workspace, histogram: np.ndarray, layout: Any) -> tuple[int, int]:
    """Return the number of cells, and of levels present."""
    cells, cell_levels, size_channel = (
        work.items[CELLS],
        work.keys[CELLS],
        work.settings.size_channel,
    )
    offset, first_level = int(layout.offset), max(layout.low, 1) - 2
    missing_level, n_cells, n_present = work.features[layout.column].n_levels, 0, 0
    for label in work.channels[: work.node.n_classes]:
        before = 0
        for position in range(layout.width):
            at = offset + position
            weight, before = histogram[label, at] - before, histogram[label, at]
            level = choose(position > 0, first_level + position, missing_level)
            cell = cells[n_cells]
            cell.label, cell.weight, cell.rows, cell_levels[n_cells] = label, weight, 0, level
            if work.settings.min_side_rows and work.level_weights[level] == 0:
                # Rows are not counted by class, so a level's first cell carries them all.
                rows = histogram[size_channel + 1]
                cell.rows = rows[at] - (rows[at - 1] if position else 0)
            n_present = _add_to_level(work, level, weight, n_present)
            n_cells += weight > 0
    return n_cells, n_present


@helper
def cells_from_keys(work: Workspace, column: int) -> tuple[int, int]:
    """As `cells_from_histogram`, from the key of each of the node's entries."""
    cells, cell_levels, sums = work.items[CELLS], work.keys[CELLS], work.level_sums
    entries, keys = work.entries, work.keys[1]
    missing_level, n_cells, n_present = work.features[column].n_levels, 0, 0
    to_key = FIRST_ITEM - work.node.start
    for p in range(work.node.n_classes):
        first_cell = n_cells
        for i in range(work.class_starts[p], work.class_starts[p + 1]):
            level = choose(keys[i + to_key] == MISSING, missing_level, keys[i + to_key])
            cell_levels[n_cells] = level
            n_cells += sums[level].rows == 0
            sums[level].rows += 1
            sums[level].weight += entries[i].weight
        for i in range(first_cell, n_cells):
            level, cell = cell_levels[i], cells[i]
            cell.label, cell.weight, cell.rows = (
                work.channels[p],
                sums[level].weight,
                sums[level].rows,
            )
            sums[level].weight = sums[level].rows = 0
            n_present = _add_to_level(work, level, cell.weight, n_present)
    return n_cells, n_present


@inlined
def _entropy_bound(work: Workspace, n_cells: int, n_present: int) -> float:
    """What `screen_levels` finds for a counted column: the cost of one branch per level."""
    cost = 0.0
    for i in range(n_present):
        cost += n_log_n(work.level_weights[work.levels[i]])
    for i in range(n_cells):
        cost -= n_log_n(work.items[CELLS, i].weight)
    return cost * work.node.per_weight - 1e-9


@inlined
def _next_heaviest(work: Workspace, previous: int) -> int:
    """The class after `previous` by falling weight and then by number; -1 asks for the first."""
    totals, best = work.totals, -1
    for label in work.channels[: work.node.n_classes]:
        is_later = previous < 0 or totals[label] < totals[previous]
        is_later = is_later or (totals[label] == totals[previous] and label > previous)
        if is_later and (best < 0 or totals[label] > totals[best]):
            best = label
    return best


@inlined
def _order_by_share(work: Workspace, label: int, n_cells: int, levels: np.ndarray) -> None:
    cells, cell_levels = work.items[CELLS], work.keys[CELLS]
    for level in levels:
        work.level_keys[level] = level
    for i in range(n_cells):
        if cells[i].label == label:
            level = cell_levels[i]
            share = cells[i].weight / work.level_weights[level]
            work.level_keys[level] += int(share * 2.0**_LEVEL_BITS) << _LEVEL_BITS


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
def _search_ordering(work: Workspace, split: Any, n_cells: int, levels: np.ndarray) -> None:
    _join_middle_levels(work, levels, work.features[split.column].n_levels)
    for i in range(n_cells):
        work.items[1, FIRST_ITEM + i] = work.items[CELLS, i]
        work.keys[1, FIRST_ITEM + i] = work.level_keys[work.keys[CELLS, i]]
    if work.settings.random_cuts:
        try_random_cut(work, split, n_cells)
    else:
        search_items(work, split, n_cells)
    is_new_best = split.score >= 0 and split.ordering == work.node.ordering
    if is_new_best and split.score - split.charge >= work.node.best_rank:
        _list_left_levels(work, split, levels)


@helper
def search_cells(work: Workspace, split: Any, n_cells: int, n_present: int) -> None:
    node, levels = work.node, work.levels[:n_present]
    split.charge = charge_for(work, n_present)
    has_one_order = n_present == 2 or node.n_classes == 2 or work.settings.random_cuts
    n_orderings = 1 if has_one_order else min(node.n_classes, _MAX_ORDERINGS)
    # Two groups gain at most one bit per unit of weight, and the other criteria gain less.
    bound, label = max(split.bound, max(node.cost_share - 1, 0.0)), -1
    if split.bound == -np.inf and node.criterion == ENTROPY and bound <= cutoff(work, split):
        bound = max(bound, _entropy_bound(work, n_cells, n_present))
    for ordering in range(n_orderings):
        if n_present < 2 or bound > cutoff(work, split):
            break
        node.ordering, label = ordering, _next_heaviest(work, label)
        if work.settings.random_cuts:
            for level in levels:
                work.level_keys[level] = mix(column_seed(work, split), level)
        else:
            _order_by_share(work, label, n_cells, levels)
        _search_ordering(work, split, n_cells, levels)
    node.ordering = 0
    forget_levels(work, n_present)
