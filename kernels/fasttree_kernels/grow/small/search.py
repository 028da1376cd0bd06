"""The best split of a node that is a mask. It is kept as the first of `work.splits`."""

from typing import Any

import numpy as np

from fasttree_kernels.data.columns import LARGEST
from fasttree_kernels.grow.layout import find_ranges
from fasttree_kernels.grow.search.batches import draw_columns
from fasttree_kernels.grow.search.categories import MAX_ORDERINGS, charge_for, next_channel
from fasttree_kernels.grow.small.groups import group_rows, list_groups, rank_of
from fasttree_kernels.jit import helper, inlined, lanes
from fasttree_kernels.jit.bits import count_ones
from fasttree_kernels.jit.native import choose
from fasttree_kernels.statistics import seam
from fasttree_kernels.statistics.impurity import to_score
from fasttree_kernels.workspace import MASK_ROWS, Workspace

_FEW_ROWS = 3  # the first column that varies is likely to split so few perfectly


@inlined
def _is_large_enough(work: Workspace, left: int, weight: int) -> bool:
    node, settings, n_left = work.node, work.settings, count_ones(left)
    is_heavy = min(weight, node.weight - weight) >= settings.min_side_weight
    return is_heavy & (min(n_left, node.stop - node.start - n_left) >= settings.min_side_rows)


@inlined
def _best_prefix(work: Workspace, parts: np.ndarray, n_cuts: int, first: int) -> int:
    """Send `first` left, and then the parts one by one. Return the best cut as one number.

    That is its score, and under it the last part that went, counted down; -1 if none is valid.
    """
    node, has_limits = work.node, work.settings.min_side_weight + work.settings.min_side_rows > 1
    best, left, added, sums = -1, 0, first, (0, 0)
    for cut in range(n_cuts):
        added |= parts[cut]
        left |= added
        sums, gain = seam.add_mask(work, left, added, sums)
        ranked, added = to_score(node, gain * node.per_cost) * MASK_ROWS + (MASK_ROWS - 1 - cut), 0
        if has_limits:
            ranked = choose(_is_large_enough(work, left, sums[0]), ranked, -1)
        best = max(best, ranked)
    return best


@inlined
def _wins(work: Workspace, column: int, ranked: int, charge: int) -> bool:
    node, rank = work.node, (ranked >> 6) - charge
    is_first = not work.settings.ties_by_draw and column < work.splits[0].column
    return ranked >= 0 and (rank > node.best_rank or (rank == node.best_rank and is_first))


@helper
def _adopt(work: Workspace, column: int, ranked: int, charge: int, parts: Any, first: int) -> None:
    node, small, cut = work.node, work.small.node, MASK_ROWS - 1 - (ranked & (MASK_ROWS - 1))
    work.splits[0].column, node.has_split, node.best_rank = column, True, (ranked >> 6) - charge
    small.last_left, small.first_right = parts[cut], parts[cut + 1]
    for part in parts[: cut + 1]:
        first |= part
    small.left = first


@inlined
def _search_values(
    work: Workspace, column: int, parts: np.ndarray, n_parts: int, missing: int
) -> None:
    """`parts` has the known values, and then the missing ones if there are any."""
    best, first = -1, 0
    for side in range(1 + (missing != 0)):
        ranked = _best_prefix(work, parts, n_parts - 1 - side, missing * side)
        if ranked > best:
            best, first = ranked, missing * side
    if _wins(work, column, best, 0):
        _adopt(work, column, best, 0, parts, first)


@inlined
def _order_parts(work: Workspace, channel: int, parts: np.ndarray, n_parts: int) -> None:
    keys, ordered = work.small.keys, work.small.parts[1]
    for i in range(n_parts):
        keys[i] = seam.key_of_mask(work, channel, parts[i], i)
    lanes.store(LARGEST, keys, n_parts)
    for i in range(n_parts):
        ordered[rank_of(keys, n_parts, keys[i])] = parts[i]


@helper
def _search_levels(work: Workspace, column: int, parts: np.ndarray, n_parts: int) -> None:
    node, charge, channel = work.node, charge_for(work, n_parts), -1
    for _ in range(min(seam.n_orderings(work), MAX_ORDERINGS)):
        if to_score(node, node.cost_share) + 1 - charge < node.best_rank:
            return
        channel = next_channel(work, channel)
        _order_parts(work, channel, parts, n_parts)
        ranked = _best_prefix(work, work.small.parts[1], n_parts - 1, 0)
        if _wins(work, column, ranked, charge):
            _adopt(work, column, ranked, charge, work.small.parts[1], 0)


@inlined
def _search_column(work: Workspace, column: int, rows: int) -> bool:
    """Return whether it varies. Two levels have one cut, as two values have."""
    grouping, parts = work.small.groupings[column], work.small.parts[0]
    if rows & ~grouping.rows:
        group_rows(work, column, rows)
    missing = rows & grouping.missing
    n_parts = list_groups(work, column, rows ^ missing, parts)
    parts[n_parts], n_parts = missing, n_parts + (missing != 0)
    if n_parts > 2 and work.features[column].n_levels:
        _search_levels(work, column, parts, n_parts)
    else:
        _search_values(work, column, parts, n_parts, missing)
    return n_parts > 1


@inlined
def search(work: Workspace, rows: int) -> None:
    """Draw the columns that `draw_batch` would."""
    node, settings, perfect = work.node, work.settings, to_score(work.node, work.node.cost_share)
    find_ranges(work)
    while node.n_varied < settings.max_features or not node.has_split:
        is_few, node.n_drawn = node.stop - node.start <= _FEW_ROWS, node.n_chosen
        draw_columns(work, 1 if is_few else max(settings.max_features - node.n_varied, 1))
        if node.n_chosen == node.n_drawn:
            return
        for column in work.drawn[node.n_drawn : node.n_chosen]:
            node.n_varied += _search_column(work, column, rows)
            if node.best_rank >= perfect and settings.ties_by_draw:
                return
