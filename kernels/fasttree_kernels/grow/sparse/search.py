"""The search of a node's columns, one at a time."""

from typing import Any

import numpy as np

from fasttree_kernels.data.columns import LARGEST
from fasttree_kernels.data.draws import below
from fasttree_kernels.grow.classic.c45 import offer_threshold
from fasttree_kernels.grow.classic.frontier import Frontier
from fasttree_kernels.grow.search.batches import column_at
from fasttree_kernels.grow.search.columns import copy_entry
from fasttree_kernels.grow.search.cuts import cutoff, reset_split
from fasttree_kernels.grow.search.listed import search_listed
from fasttree_kernels.grow.sparse.stored import Stored, find_cells, prepare_node
from fasttree_kernels.jit import helper, inlined
from fasttree_kernels.jit.variants import variants
from fasttree_kernels.statistics import seam
from fasttree_kernels.statistics.impurity import cost_of
from fasttree_kernels.statistics.sorting import sort_items
from fasttree_kernels.workspace import (
    BALANCE,
    CELLS,
    FIRST_ITEM,
    GROUPED,
    SELECTED,
    ClassScratch,
    SumScratch,
    Workspace,
)

# Of more columns, a small node would spend its time drawing those that store nothing there.
_WIDE = 4_096
_CELLS_PER_VALUE = 20  # how many counted cells take as long as one searched value


@inlined
def _key_of_zeros(work: Workspace, stored: Stored, lowest: int) -> int:
    """The true key of 0.0 is so far under the positive ones that they would share a bucket."""
    zero = stored.state.zero
    return lowest - 1 if zero < lowest and not work.settings.random_cuts else zero


@inlined
def _tally_cells(work: Workspace, stored: Stored, cells: np.ndarray) -> int:
    """Count the cells by class, and weigh each class's zeros. Return the lowest key."""
    entries, lowest = work.entries[work.node.start :], LARGEST
    counts, zeros = stored.class_cells[0], stored.class_cells[1]
    for label in work.channels[: work.node.n_sums]:
        counts[label], zeros[label] = 0, work.totals[label]
    for cell in cells:
        entry, lowest = entries[cell.place], min(lowest, cell.key)
        counts[entry.label] += 1
        zeros[entry.label] -= entry.weight
    return lowest


@inlined
def _may_win(work: Workspace, stored: Stored, split: Any) -> bool:
    """The zeros stay together, and their side costs at least what they would alone."""
    node, weights = work.node, work.statistic.sides[0, : work.node.n_sums]
    for p in range(len(weights)):
        weights[p] = stored.class_cells[1, work.channels[p]]
    return cost_of(node.criterion, weights) * node.per_weight <= cutoff(work, split)


@inlined
def _write_items(
    work: Workspace, stored: Stored, cells: np.ndarray, zero: int, buffer: int, first: int
) -> int:
    """Write the tallied cells and the zeros, sorted by class. Return the number of items."""
    items, keys = work.items[buffer, first:], work.keys[buffer, first:]
    entries, cursors, n_items = work.entries[work.node.start :], stored.class_cells[0], 0
    for p in range(work.node.n_sums):
        label, item = work.channels[p], items[n_items]
        n_cells, keys[n_items] = cursors[label], zero
        item.label, item.weight = label, stored.class_cells[1, label]
        item.rows = work.statistic.starts[p + 1] - work.statistic.starts[p] - n_cells
        cursors[label] = n_items + (item.rows > 0)
        n_items = cursors[label] + n_cells
    for cell in cells:
        entry = entries[cell.place]
        at = cursors[entry.label]
        item, keys[at], cursors[entry.label] = items[at], cell.key, at + 1
        item.label, item.weight, item.rows = entry.label, entry.weight, 1
    return n_items


@helper
def _search_classes(
    work: Workspace, stored: Stored, frontier: Frontier, split: Any, cells: np.ndarray
) -> bool:
    """Return whether the column varies."""
    settings, zero = work.settings, _key_of_zeros(work, stored, _tally_cells(work, stored, cells))
    if not _may_win(work, stored, split):
        return True
    buffer, first = (GROUPED, 0) if settings.by_c45 else (SELECTED, FIRST_ITEM)
    n_items = _write_items(work, stored, cells, zero, buffer, first)
    if settings.by_c45:
        offer_threshold(work, frontier, split, sort_items(work, n_items), n_items)
        split.missing_left = 2 * split.known_left >= work.node.weight
        return True
    return search_listed(work, split, n_items)


@helper
def _search_sums(
    work: Workspace, stored: Stored, frontier: Frontier, split: Any, cells: np.ndarray
) -> bool:
    """The zeros are one item, whose amounts take the place of a level's."""
    node, items, keys = work.node, work.items[CELLS], work.keys[SELECTED, FIRST_ITEM:]
    zeros, amounts, lowest = items[len(cells)], work.statistic.amounts, LARGEST
    zeros.place, zeros.weight, zeros.rows = 0, node.weight, node.stop - node.start - len(cells)
    for i in range(len(cells)):
        copy_entry(work, node.start + cells[i].place, items[i])
        keys[i], lowest = cells[i].key, min(lowest, cells[i].key)
        zeros.weight -= items[i].weight
    for k in range(node.n_sums):
        amounts[k, 0] = work.totals[k]
        for item in items[: len(cells)]:
            amounts[k, 0] -= amounts[k, item.place]
    keys[len(cells)], n_items = _key_of_zeros(work, stored, lowest), len(cells) + (zeros.rows > 0)
    if seam.cost_of_cells(work, n_items, n_items) > cutoff(work, split):
        return True
    for i in range(n_items):
        work.items[SELECTED, FIRST_ITEM + i] = items[i]
    return search_listed(work, split, n_items)


_search_column = variants("statistic", {ClassScratch: _search_classes, SumScratch: _search_sums})


@inlined
def _present_at(work: Workspace, stored: Stored, cursor: int) -> int:
    """As `column_at`, but shuffle only the columns that store a value at the node."""
    present = stored.present
    other = cursor + below(work.node.seed, 2 + cursor, stored.state.n_present - cursor)
    present[cursor], present[other] = present[other], present[cursor]
    return int(present[cursor])


@helper
def search_node(work: Workspace, stored: Stored, frontier: Frontier) -> None:
    """Draw the columns that `draw_batch` would, unless they are very many, and search them."""
    node, cursor, n_columns = work.node, 0, len(work.order)
    quota = 0 if node.criterion == BALANCE else work.settings.max_features
    prepare_node(work, stored)
    is_wide = n_columns > _WIDE and work.settings.shuffles_columns and stored.state.is_by_rows
    while cursor < (stored.state.n_present if is_wide else n_columns):
        column = _present_at(work, stored, cursor) if is_wide else column_at(work, cursor)
        cursor += 1
        start, stop = find_cells(work, stored, column)
        if start == stop:
            continue
        split = work.splits[node.n_drawn]
        reset_split(split, node.n_drawn, column)
        node.n_varied += _search_column(work, stored, frontier, split, stored.cells[start:stop])
        node.n_drawn += 1
        work.progress.n_cells += _CELLS_PER_VALUE * (stop - start + node.n_sums)
        if node.last_useful_draw < node.n_drawn or (node.has_split and node.n_varied >= quota):
            break
    node.cursor = 0 if is_wide else cursor  # how much of `order` the next node restores
    work.progress.n_cells += cursor + 4 * (node.stop - node.start)
