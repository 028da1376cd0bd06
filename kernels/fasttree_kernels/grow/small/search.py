"""The best split of a small node.

Its rows of one code are a *part*, and an order of the parts gives a cut after each.
"""

from typing import Any

import numpy as np

from fasttree_kernels.grow.layout import find_ranges
from fasttree_kernels.grow.search.batches import draw_columns
from fasttree_kernels.grow.search.categories import MAX_ORDERINGS, charge_for, next_channel
from fasttree_kernels.grow.small.codes import code_at, codes_of
from fasttree_kernels.jit import helper, inlined
from fasttree_kernels.jit.bits import count_ones
from fasttree_kernels.jit.hints import keep_small
from fasttree_kernels.jit.native import choose, lowest_bit
from fasttree_kernels.jit.wide import add_at
from fasttree_kernels.statistics import seam
from fasttree_kernels.statistics.impurity import to_score
from fasttree_kernels.statistics.sorting import count_lower
from fasttree_kernels.workspace import SMALL_ROWS, Workspace

ONE_ROW = 1 << 32  # a *bulk* holds rows above this, and weight below

_CUT_BITS = SMALL_ROWS.bit_length()
_FEW_ROWS = 3  # the first column that varies is likely to split so few perfectly

Side = tuple[int, int, int]  # its codes, its bulk and its amount


@inlined
def weight_of(bulk: int) -> int:
    return bulk & (ONE_ROW - 1)


@inlined
def _add_up(work: Workspace, column: int) -> int:
    """Add the rows to their codes' sums. Return the set of codes."""
    codes, addends, present = codes_of(work, column), work.small.addends, 0
    for i in range(work.node.stop - work.node.start):
        code = code_at(codes, i)
        add_at(work.small.sums, code, (addends[i, 0], addends[i, 1]))
        present |= 1 << code
    return present


@inlined
def _list_parts(work: Workspace, present: int, parts: np.ndarray) -> None:
    sums = work.small.sums
    for part in parts:
        part.code = code = lowest_bit(present)
        part.bulk, part.amount = sums[code, 0], sums[code, 1]
        sums[code, 0] = sums[code, 1] = 0
        present &= present - 1


@inlined
def _is_large_enough(work: Workspace, bulk: int) -> bool:
    node, settings, weight, n_left = work.node, work.settings, weight_of(bulk), bulk // ONE_ROW
    is_heavy = min(weight, node.weight - weight) >= settings.min_side_weight
    return is_heavy & (min(n_left, node.stop - node.start - n_left) >= settings.min_side_rows)


@inlined
def _sweep(work: Workspace, parts: np.ndarray, left: Side) -> tuple[int, Side]:
    """Add the parts to the left side one by one. Return the best cut, and its left side.

    The cut is one number: its score, and under that its last part, counted down; or -1 if none.
    """
    node, has_limits = work.node, work.settings.min_side_weight + work.settings.min_side_rows > 1
    best, (codes, bulk, amount) = -1, left
    best_codes = best_bulk = best_amount = 0
    for i in range(len(parts)):
        codes, bulk = codes | 1 << parts[i].code, bulk + parts[i].bulk
        amount += parts[i].amount
        gain = seam.gain_of_side(work, weight_of(bulk), amount)
        cut = to_score(node, gain * node.per_cost) << _CUT_BITS | SMALL_ROWS - i
        if has_limits and not _is_large_enough(work, bulk):
            cut = -1
        is_best, best = cut > best, max(cut, best)
        best_codes, best_bulk = choose(is_best, codes, best_codes), choose(is_best, bulk, best_bulk)
        best_amount = choose(is_best, amount, best_amount)
    return best, (best_codes, best_bulk, best_amount)


@helper
def _sweep_after_missing(work: Workspace, parts: np.ndarray) -> tuple[int, Side]:
    keep_small()
    missing = parts[len(parts) - 1]
    return _sweep(work, parts[: len(parts) - 2], (1 << missing.code, missing.bulk, missing.amount))


@inlined
def _try_order(work: Workspace, column: int, parts: Any, has_missing: bool, charge: int) -> None:
    """Missing values are the last part, and are tried on the left too."""
    node, best, last = work.node, work.small.best, len(parts) - 1
    cut, left = _sweep(work, parts[:last], (0, 0, 0))
    if has_missing:
        other_cut, other_left = _sweep_after_missing(work, parts)
        if other_cut > cut:
            cut, left = other_cut, other_left
    is_first = (not work.settings.ties_by_draw) & (column < best.column)
    if (cut >= 0) & ((cut >> _CUT_BITS) - charge + is_first > node.best_rank):
        node.has_split, node.best_rank, best.column = True, (cut >> _CUT_BITS) - charge, column
        best.codes, best.bulk, best.amount = left
        best.last_code, best.n_parts = parts[~cut & SMALL_ROWS].code, len(parts)


@inlined
def _order_levels(work: Workspace, channel: int, parts: np.ndarray) -> None:
    keys, ranks, ordered = work.small.keys, work.small.numbers, work.small.parts[1]
    for i in range(len(parts)):
        keys[i] = seam.key_of_part(work, channel, weight_of(parts[i].bulk), parts[i].amount, i)
    count_lower(keys, len(parts), ranks)
    for i in range(len(parts)):
        ordered[ranks[i]] = parts[i]


@helper
def _search_levels(work: Workspace, column: int, parts: np.ndarray) -> None:
    keep_small()
    charge, channel, most = charge_for(work, len(parts)), -1, work.node.cost
    for part in parts:  # no two groups gain more than a branch for each level would
        most -= seam.least_cost(work, weight_of(part.bulk), part.amount)
    highest_rank = to_score(work.node, most * work.node.per_cost + 1e-9) + 1 - charge
    for _ in range(min(seam.n_orderings(work), MAX_ORDERINGS)):
        if highest_rank < work.node.best_rank:
            return
        channel = next_channel(work, channel)
        _order_levels(work, channel, parts)
        _try_order(work, column, work.small.parts[1][: len(parts)], False, charge)


@inlined
def _search_column(work: Workspace, column: int) -> bool:
    """Return whether it varies. Two levels have one cut, as two values have."""
    present = _add_up(work, column)
    parts = work.small.parts[0][: count_ones(present)]
    _list_parts(work, present, parts)
    if (len(parts) > 2) & (work.features[column].n_levels > 0):
        _search_levels(work, column, parts)
    else:
        _try_order(work, column, parts, (present < 0) & (len(parts) > 2), 0)
    return len(parts) > 1


@inlined
def search(work: Workspace) -> None:
    """Draw the columns that `draw_batch` would."""
    node, settings, perfect = work.node, work.settings, to_score(work.node, work.node.cost_share)
    find_ranges(work)
    while node.n_varied < settings.max_features or not node.has_split:
        is_few, node.n_drawn = node.stop - node.start <= _FEW_ROWS, node.n_chosen
        draw_columns(work, 1 if is_few else max(settings.max_features - node.n_varied, 1))
        if node.n_chosen == node.n_drawn:
            return
        for column in work.drawn[node.n_drawn : node.n_chosen]:
            node.n_varied += _search_column(work, column)
            if node.best_rank >= perfect and settings.ties_by_draw:
                return
