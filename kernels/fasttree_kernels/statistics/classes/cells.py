"""A categorical column's *cells*: one for each level and class, with the level as its key."""

from typing import Any

import numpy as np

from fasttree_kernels.data.columns import MISSING
from fasttree_kernels.jit import helper, inlined
from fasttree_kernels.jit.native import choose
from fasttree_kernels.statistics.histogram import add_to_level
from fasttree_kernels.statistics.impurity import n_log_n
from fasttree_kernels.workspace import CELLS, ENTROPY, FIRST_ITEM, LEVEL_BITS, SELECTED, Workspace


@helper
def cells_from_histogram(work: Workspace, histogram: np.ndarray, layout: Any) -> tuple[int, int]:
    cells = work.items[CELLS]
    cell_levels = work.keys[CELLS]
    size_channel = work.settings.size_channel
    offset, first_level = int(layout.offset), max(layout.low, 1) - 2
    missing_level, n_cells, n_present = work.features[layout.column].n_levels, 0, 0
    for label in work.channels[: work.node.n_sums]:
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
            n_present = add_to_level(work, level, weight, n_present)
            n_cells += weight > 0
    return n_cells, n_present


@helper
def cells_from_keys(work: Workspace, column: int) -> tuple[int, int]:
    cells, cell_levels, sums = work.items[CELLS], work.keys[CELLS], work.level_sums
    entries, keys = work.entries, work.keys[SELECTED]
    missing_level, n_cells, n_present = work.features[column].n_levels, 0, 0
    to_key = FIRST_ITEM - work.node.start
    for p in range(work.node.n_sums):
        first_cell = n_cells
        for i in range(work.statistic.starts[p], work.statistic.starts[p + 1]):
            level = choose(keys[i + to_key] == MISSING, missing_level, keys[i + to_key])
            cell_levels[n_cells] = level
            n_cells += sums[level].rows == 0
            sums[level].rows += 1
            sums[level].weight += entries[i].weight
        for i in range(first_cell, n_cells):
            level, cell = cell_levels[i], cells[i]
            cell.label = work.channels[p]
            cell.weight = sums[level].weight
            cell.rows = sums[level].rows
            sums[level].weight = sums[level].rows = 0
            n_present = add_to_level(work, level, cell.weight, n_present)
    return n_cells, n_present


@inlined
def cost_of_cells(work: Workspace, n_cells: int, n_present: int) -> float:
    if work.node.criterion != ENTROPY:
        return 0.0
    cost = 0.0
    for i in range(n_present):
        cost += n_log_n(work.level_weights[work.levels[i]])
    for i in range(n_cells):
        cost -= n_log_n(work.items[CELLS, i].weight)
    return cost * work.node.per_weight - 1e-9


@inlined
def order_levels(work: Workspace, label: int, n_cells: int, levels: np.ndarray) -> None:
    cells, cell_levels = work.items[CELLS], work.keys[CELLS]
    for level in levels:
        work.level_keys[level] = level
    for i in range(n_cells):
        if cells[i].label == label:
            level = cell_levels[i]
            share = cells[i].weight / work.level_weights[level]
            work.level_keys[level] += int(share * (1 << LEVEL_BITS)) << LEVEL_BITS


@inlined
def n_orderings(work: Workspace) -> int:
    return 1 if work.node.n_sums == 2 else work.node.n_sums


@inlined
def priority(work: Workspace, label: int) -> int:
    return work.totals[label]


@inlined
def charge(work: Workspace, bits: float, n_present: int, observations: float) -> float:
    price = 1.0 if work.node.criterion == ENTROPY else min(0.5, work.node.cost_share)
    # On noise, a level of one observation gains a bit, and a level of many about half that.
    return bits * price * (1 + n_present / observations) / (2 * observations)


@inlined
def n_copies(work: Workspace) -> float:
    copies = 0.0
    for label in work.channels[: work.node.n_sums]:
        copies += work.totals[label] / work.copy_weights[label]
    return copies
