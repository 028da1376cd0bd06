"""Absolute error. It does not add up, so a side's cost comes from its targets in order.

What is not here is as for sums, whose amounts it uses too. No column is counted by bins.
"""

from typing import Any

import numpy as np

from fasttree_kernels.data.columns import MISSING
from fasttree_kernels.data.keys import float_key, key_float
from fasttree_kernels.jit import helper, inlined
from fasttree_kernels.jit.native import choose
from fasttree_kernels.statistics.histogram import add_to_level
from fasttree_kernels.statistics.sorting import sort_items
from fasttree_kernels.statistics.sums.cells import level_key
from fasttree_kernels.statistics.sums.counting import summarise as summarise_sums
from fasttree_kernels.statistics.sums.counting import tally as tally_sums
from fasttree_kernels.workspace import (
    CELLS,
    COST,
    FIRST_ITEM,
    FIRST_VALUE,
    GROUPED,
    SELECTED,
    Workspace,
)


@inlined
def _rank_targets(work: Workspace, k: int) -> None:
    entries, statistic = work.entries[work.node.start : work.node.stop], work.statistic
    for i in range(len(entries)):
        work.items[GROUPED, i].place = i
        work.keys[GROUPED, i] = float_key(statistic.targets[k, entries[i].row])
    buffer = sort_items(work, len(entries))
    for rank in range(len(entries)):
        i, ranked = work.items[buffer, rank].place, statistic.ranked[k, rank]
        statistic.ranks[k, i], ranked.entry = rank, i
        ranked.target, ranked.weight = key_float(work.keys[buffer, rank]), entries[i].weight
        ranked.amount = statistic.amounts[k, len(work.levels) + i]


@inlined
def _cost_and_median(
    middle: Any, above: Any, weight_gap: int, amount_gap: int
) -> tuple[float, float]:
    """The gaps are what lies from the lower median on, less what lies under it."""
    cost = amount_gap - middle.amount / middle.weight * weight_gap
    is_even = weight_gap == 2 * middle.weight
    return cost, middle.target / 2 + above.target / 2 if is_even else middle.target


@helper
def remove_in_turn(work: Workspace, k: int, order: np.ndarray, side: int) -> None:
    """Take the node's entries away in this order, and note the cost and median before each.

    The rest stay linked in the order of their targets, so the median moves a step or so each time.
    """
    statistic, n_rows = work.statistic, work.node.stop - work.node.start
    ranked, ranks, remains = statistic.ranked[k], statistic.ranks[k], statistic.remains[side]
    for rank in range(n_rows):  # one more, at `n_rows`, closes the ring
        ranked[rank].below, ranked[rank].above = rank - 1 if rank else n_rows, rank + 1
    middle, weight_gap, amount_gap = 0, work.node.weight, work.totals[k]
    for step in range(len(order)):
        while weight_gap <= 0:
            middle = int(ranked[middle].below)
            weight_gap += 2 * ranked[middle].weight
            amount_gap += 2 * ranked[middle].amount
        while weight_gap > 2 * ranked[middle].weight:
            weight_gap -= 2 * ranked[middle].weight
            amount_gap -= 2 * ranked[middle].amount
            middle = int(ranked[middle].above)
        above = ranked[ranked[middle].above]
        cost, remains[step].median = _cost_and_median(ranked[middle], above, weight_gap, amount_gap)
        remains[step].cost = cost + (remains[step].cost if k else 0.0)
        gone = ranks[order[step]]
        sign = 1 if gone < middle else -1
        weight_gap += sign * ranked[gone].weight
        amount_gap += sign * ranked[gone].amount
        middle = int(ranked[middle].above) if gone == middle else middle
        ranked[ranked[gone].below].above = ranked[gone].above
        ranked[ranked[gone].above].below = ranked[gone].below


@helper
def tally(work: Workspace) -> None:
    tally_sums(work)
    whole, before, first = work.statistic.remains[0, 0], 0.0, work.statistic.orders[0, :1]
    first[0] = 0
    for k in range(work.node.n_sums):
        _rank_targets(work, k)
        remove_in_turn(work, k, first, 0)
        output = work.statistic.outputs[k]
        output.cost, output.pivot, before = whole.cost - before, whole.median, whole.cost
    work.node.cost = (
        0.0 if work.node.is_pure else max(whole.cost, work.node.spread * work.node.scale)
    )


@inlined
def summarise(work: Workspace, summary: np.ndarray) -> None:
    summarise_sums(work, summary)
    for k in range(work.node.n_sums):
        summary[FIRST_VALUE + k] = work.statistic.outputs[k].pivot


@inlined
def write_leaf(work: Workspace, details: np.ndarray) -> int:
    node = work.node
    work.summaries[work.progress.n_grown - 1, COST] = node.cost / node.scale / node.n_sums
    return 0


@inlined
def price(work: Workspace) -> None:
    node = work.node
    node.centre, node.lowest_mean, node.highest_mean = 0.0, 0.0, node.spread * node.scale
    node.cost_unit = 1 / node.scale / node.n_sums
    node.per_cost = node.per_weight / node.n_sums / (node.spread * node.scale)
    node.single_margin, node.is_precise = 1e-5, True


@helper
def cells_from_keys(work: Workspace, column: int) -> tuple[int, int]:
    """A cell for each entry."""
    entries, keys = work.entries[work.node.start : work.node.stop], work.keys[SELECTED, FIRST_ITEM:]
    missing_level, n_present = work.features[column].n_levels, 0
    for i in range(len(entries)):
        work.keys[CELLS, i] = level = choose(keys[i] == MISSING, missing_level, keys[i])
        n_present = add_to_level(work, level, entries[i].weight, n_present)
    return len(entries), n_present


@inlined
def cost_of_cells(work: Workspace, n_cells: int, n_present: int) -> float:
    return 0.0


@inlined
def n_orderings(work: Workspace) -> int:
    return 1


@inlined
def order_levels(work: Workspace, k: int, n_cells: int, levels: np.ndarray) -> None:
    """By their lower medians."""
    output, gaps = work.statistic.outputs[k], work.statistic.amounts[k]
    for level in levels:
        gaps[level] = work.level_weights[level]
    for ranked in work.statistic.ranked[k, :n_cells]:
        level = work.keys[CELLS, ranked.entry]
        if gaps[level] > 0:
            gaps[level] -= 2 * ranked.weight
            work.level_keys[level] = level_key(level, ranked.target, output.least, output.greatest)
