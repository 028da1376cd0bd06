"""The best split of a small node.

Its rows of one code are a *part*, and an order of the parts gives a cut after each. The best order
so far stays in one row of `small.parts`, while the next is tried in the other.
"""

import numpy as np

from fasttree_kernels.grow.layout import find_ranges
from fasttree_kernels.grow.search.batches import draw_columns
from fasttree_kernels.grow.search.categories import MAX_ORDERINGS, charge_for, next_channel
from fasttree_kernels.grow.small.codes import code_at, codes_of
from fasttree_kernels.jit import helper, inlined
from fasttree_kernels.jit.bits import count_ones
from fasttree_kernels.jit.hints import keep_apart, keep_small
from fasttree_kernels.jit.native import choose, lowest_bit
from fasttree_kernels.jit.wide import add_at
from fasttree_kernels.statistics import seam
from fasttree_kernels.statistics.impurity import to_score
from fasttree_kernels.statistics.sorting import count_lower
from fasttree_kernels.workspace import Workspace

ONE_ROW = 1 << 32  # a *bulk* holds rows above this, and weight below

_FEW_ROWS = 3  # the first column that varies is likely to split so few perfectly
_UNORDERED = 2  # the row of `small.parts` that holds levels in the order of their codes


@inlined
def weight_of(bulk: int) -> int:
    return bulk & (ONE_ROW - 1)


@inlined
def score_of(work: Workspace, gain: float) -> int:
    """-1 for a cut that is not allowed."""
    return choose(gain > -np.inf, to_score(work.node, gain * work.node.per_cost), -1)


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
def gain_of(work: Workspace, bulk: int, amount: int) -> float:
    """Of the cut with this left side; minus infinity if it is not allowed."""
    has_limits = work.settings.min_side_weight + work.settings.min_side_rows > 1
    if has_limits and not _is_large_enough(work, bulk):
        return -np.inf
    return seam.gain_of_side(work, weight_of(bulk), amount)


@helper
def _most_gain(work: Workspace, parts: np.ndarray, bulk: int, amount: int) -> float:
    """While the parts are added to this left side, one by one."""
    keep_apart()
    most = -np.inf
    for part in parts:
        bulk, amount = bulk + part.bulk, amount + part.amount
        most = max(most, gain_of(work, bulk, amount))
    return most


@inlined
def _try_order(work: Workspace, column: int, n_parts: int, has_missing: bool, charge: int) -> None:
    """Missing values are the last part, and are tried on the left too."""
    node, best = work.node, work.small.best
    parts, last = work.small.parts[1 - best.order], n_parts - 1
    most = _most_gain(work, parts[:last], 0, 0)
    if has_missing:
        most = max(most, _most_gain(work, parts[: last - 1], parts[last].bulk, parts[last].amount))
    score = score_of(work, most)
    is_first = (not work.settings.ties_by_draw) & (column < best.column)
    if (score >= 0) & (score - charge + is_first > node.best_rank):
        node.has_split, node.best_rank, best.score = True, score - charge, score
        best.column, best.order, best.n_parts = column, 1 - best.order, n_parts
        best.has_missing = has_missing


@inlined
def _order_levels(work: Workspace, channel: int, parts: np.ndarray) -> None:
    keys, ranks = work.small.keys, work.small.numbers
    ordered = work.small.parts[1 - work.small.best.order]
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
        _try_order(work, column, len(parts), False, charge)


@inlined
def _search_column(work: Workspace, column: int) -> bool:
    """Return whether it varies. Two levels have one cut, as two values have."""
    present = _add_up(work, column)
    n_parts = count_ones(present)
    has_orderings = (n_parts > 2) & (work.features[column].n_levels > 0)
    parts = work.small.parts[choose(has_orderings, _UNORDERED, 1 - work.small.best.order)][:n_parts]
    _list_parts(work, present, parts)
    if has_orderings:
        _search_levels(work, column, parts)
    else:
        _try_order(work, column, n_parts, (present < 0) & (n_parts > 2), 0)
    return n_parts > 1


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
