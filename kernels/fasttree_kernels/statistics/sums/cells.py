"""A categorical column's *cells*: one for each level, whose number is its place in `amounts`."""

from typing import Any

import numpy as np

from fasttree_kernels.data.columns import MISSING
from fasttree_kernels.jit import helper, inlined
from fasttree_kernels.jit.native import choose
from fasttree_kernels.statistics.histogram import add_to_level
from fasttree_kernels.statistics.impurity import to_score
from fasttree_kernels.workspace import CELLS, FIRST_ITEM, LEVEL_BITS, POISSON, SELECTED, Workspace


@inlined
def _write_cell(work: Workspace, number: int, level: int, weight: int, n_rows: int) -> None:
    cell, work.keys[CELLS, number] = work.items[CELLS, number], level
    cell.place, cell.weight, cell.rows = level, weight, n_rows


@inlined
def _within(sums: np.ndarray, position: int) -> int:
    return sums[position] - (sums[position - 1] if position else 0)


@helper
def cells_from_histogram(work: Workspace, histogram: np.ndarray, layout: Any) -> tuple[int, int]:
    n_outputs, offset, first_level = work.node.n_sums, int(layout.offset), max(layout.low, 1) - 2
    missing_level, n_present = work.features[layout.column].n_levels, 0
    for position in range(layout.width):
        level = choose(position > 0, first_level + position, missing_level)
        weight, n_rows = _within(histogram[n_outputs, offset:], position), 0
        if work.settings.min_side_rows:
            n_rows = _within(histogram[n_outputs + 1, offset:], position)
        for k in range(n_outputs):
            work.statistic.amounts[k, level] = _within(histogram[k, offset:], position)
        _write_cell(work, n_present, level, weight, n_rows)
        n_present = add_to_level(work, level, weight, n_present)
    return n_present, n_present


@helper
def cells_from_keys(work: Workspace, column: int) -> tuple[int, int]:
    entries = work.entries[work.node.start : work.node.stop]
    levels = work.keys[SELECTED, FIRST_ITEM:]
    missing_level, n_present = work.features[column].n_levels, 0
    for i in range(len(entries)):
        levels[i] = level = choose(levels[i] == MISSING, missing_level, levels[i])
        n_present = add_to_level(work, level, entries[i].weight, n_present)
        work.level_sums[level].rows += 1
    for k in range(work.node.n_sums):
        amounts = work.statistic.amounts[k]
        for level in work.levels[:n_present]:
            amounts[level] = 0
        for i in range(len(entries)):
            amounts[levels[i]] += amounts[len(work.levels) + i]
    for i in range(n_present):
        level = work.levels[i]
        _write_cell(work, i, level, work.level_weights[level], work.level_sums[level].rows)
        work.level_sums[level].rows = 0
    return n_present, n_present


@inlined
def cost_of_cells(work: Workspace, n_cells: int, n_present: int) -> float:
    node, gain = work.node, 0.0
    if node.criterion == POISSON:
        return 0.0
    for k in range(node.n_sums):
        for cell in work.items[CELLS, :n_cells]:
            expected = cell.weight * work.statistic.outputs[k].average
            excess = work.statistic.amounts[k, cell.place] - expected
            gain += excess * excess / cell.weight
    return node.cost_share - gain * node.per_cost - 1e-9


@inlined
def level_key(level: int, value: float, least: float, greatest: float) -> int:
    """Levels are ordered by value, rounded so that near ties are exact, and then by number."""
    share = min(max((value - least) / (greatest - least), 0), 1) if greatest > least else 0.0
    return level + (int(share * (1 << LEVEL_BITS) + 0.5) << LEVEL_BITS)


@inlined
def key_of_mean(work: Workspace, k: int, level: int, mean: float) -> int:
    output, scale = work.statistic.outputs[k], work.node.scale
    least = (output.least - output.centre) * scale
    return level_key(level, mean, least, (output.greatest - output.centre) * scale)


@inlined
def order_levels(work: Workspace, k: int, n_cells: int, levels: np.ndarray) -> None:
    for level in levels:
        mean = work.statistic.amounts[k, level] / work.level_weights[level]
        work.level_keys[level] = key_of_mean(work, k, level, mean)


@inlined
def n_orderings(work: Workspace) -> int:
    return work.node.n_sums


@inlined
def priority(work: Workspace, k: int) -> int:
    return to_score(work.node, work.statistic.outputs[k].cost * work.node.per_cost) >> 8


@inlined
def charge(work: Workspace, bits: float, n_present: int, observations: float) -> float:
    """On noise, a bit buys up to one observation's variance. For Poisson, half of Pearson's."""
    return bits * work.node.cost_share / observations / (2 if work.node.criterion == POISSON else 1)


@inlined
def n_copies(work: Workspace) -> float:
    return work.node.weight / work.copy_weights[0]
