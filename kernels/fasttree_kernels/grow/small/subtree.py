"""Growing a small node's whole subtree, with the grower's own stack and records."""

from typing import Any

import numpy as np

from fasttree_kernels.grow.nodes import branch, close_leaf, is_leaf, open_node
from fasttree_kernels.grow.partition import read_column
from fasttree_kernels.grow.search.batches import start_search
from fasttree_kernels.grow.search.categories import next_channel
from fasttree_kernels.grow.small.codes import MISSING_CODE, code_at, codes_of
from fasttree_kernels.grow.small.search import ONE_ROW, search, weight_of
from fasttree_kernels.jit import helper, inlined
from fasttree_kernels.jit.hints import keep_small
from fasttree_kernels.jit.native import choose, lowest_bit
from fasttree_kernels.jit.variants import variants
from fasttree_kernels.statistics import seam
from fasttree_kernels.workspace import (
    NO_HISTOGRAM,
    ClassScratch,
    MedianScratch,
    SumScratch,
    Workspace,
)

_CELLS_PER_ROW = 200  # counted cells that take about as long as a row of a subtree


@inlined
def _list_rows(work: Workspace, numbers: np.ndarray) -> None:
    """Note where the node's rows have their bins and ranks, and what each adds to a part."""
    small, entries, total = work.small, work.entries[work.node.start : work.node.stop], 0
    for i in range(len(entries)):
        small.entries[i], amount = entries[i], seam.amount_of_row(work, i)
        small.places[0, i], small.places[1, i] = entries[i].row * len(work.features), numbers[i]
        small.addends[i, 0], small.addends[i, 1] = entries[i].weight + ONE_ROW, amount
        total += amount
    work.node.amount = total


@inlined
def _second_group_goes_left(work: Workspace) -> bool:
    """The lighter does, or on ties the first in the ordering, which two levels were not put in."""
    node, best, weight = work.node, work.small.best, weight_of(work.small.best.bulk)
    if 2 * weight != node.weight or best.n_parts > 2:
        return 2 * weight > node.weight
    channel = next_channel(work, -1)
    first = seam.key_of_part(work, channel, weight, best.amount, 0)
    return seam.key_of_part(work, channel, weight, node.amount - best.amount, 1) < first


@inlined
def _partition(work: Workspace, column: int, left: int, numbers: np.ndarray) -> int:
    """Note a row of each code on the way, and return the set of codes."""
    node, small, codes = work.node, work.small, codes_of(work, column)
    entries, on_left, on_right, present = work.entries[node.start : node.stop], 0, node.n_left, 0
    for i in range(len(entries)):
        code = code_at(codes, i)
        is_left = left >> code & 1
        place = choose(is_left != 0, on_left, on_right)
        entries[place], numbers[place] = small.entries[i], small.places[1, i]
        on_left, on_right = on_left + is_left, on_right + 1 - is_left
        small.numbers[code], present = small.entries[i].row, present | 1 << code
    return present


@inlined
def _list_levels(work: Workspace, split: Any, codes: int) -> None:
    keys, n_levels = work.small.keys, 0
    while codes:
        keys[n_levels] = work.small.numbers[lowest_bit(codes)]
        codes, n_levels = codes & (codes - 1), n_levels + 1
    read_column(work, split.column, keys[:n_levels])
    for i in range(n_levels):
        work.left_levels[work.features[split.column].first_level + i] = keys[i]
    split.n_left_levels = n_levels


@inlined
def _find_neighbours(work: Workspace, split: Any, last_left: int, first_right: int) -> None:
    keys, rows = work.small.keys[:2], work.small.numbers
    keys[0], keys[1] = rows[last_left], rows[first_right]
    read_column(work, split.column, keys)
    work.node.low, work.node.high = keys[0], keys[1]
    split.known_left = split.missing_weight = 0  # `high` tells by itself if it is missing


@inlined
def _split_node(work: Workspace, numbers: np.ndarray) -> bool:
    """Return False if it is to be a leaf. `numbers` has its rows' places in the subtree's root."""
    node, best, split = work.node, work.small.best, work.splits[0]
    start_search(work, work.settings.criterion)
    _list_rows(work, numbers)
    search(work)
    if not node.has_split:
        return False
    split.column, node.draw, left, weight = best.column, 0, best.codes, weight_of(best.bulk)
    gain = seam.gain_of_side(work, weight, best.amount)
    work.grown[work.progress.n_grown - 1].gain = gain = max(gain, 0.0) * node.cost_unit
    if gain < work.settings.min_gain:
        return False
    node.n_left, has_levels = best.bulk // ONE_ROW, work.features[split.column].n_levels > 0
    if has_levels and _second_group_goes_left(work):
        left, weight, node.n_left = ~left, node.weight - weight, len(numbers) - node.n_left
    present = _partition(work, split.column, left, numbers)
    split.missing_left = left < 0 if present < 0 else 2 * weight > node.weight
    if has_levels:
        _list_levels(work, split, left & present & ~(1 << MISSING_CODE))
    else:
        _find_neighbours(work, split, best.last_code, lowest_bit(present & ~left))
    branch(work)
    return True


@inlined
def _has_room(work: Workspace, n_rows: int) -> bool:
    n_nodes, n_details = work.progress.n_grown, work.progress.n_details
    return n_nodes + 2 * n_rows <= len(work.grown) and n_details + n_rows * n_rows <= len(
        work.details
    )


@helper
def _grow_subtree(work: Workspace) -> bool:
    keep_small()
    node, progress, root, first = work.node, work.progress, work.progress.top, work.node.start
    n_rows, numbers = node.stop - first, work.small.row_numbers
    if not _has_room(work, n_rows) or not seam.fits_a_word(work):
        return False
    for i in range(n_rows):
        numbers[i] = i
    for span in work.small.ranked:
        span.stop = 0
    work.stack[root].histogram = NO_HISTOGRAM
    progress.n_cells += _CELLS_PER_ROW * n_rows
    may_split = True
    while True:
        if not (may_split and _split_node(work, numbers[node.start - first : node.stop - first])):
            close_leaf(work)
        if progress.top < root:
            return True
        open_node(work)
        seam.tally(work)
        may_split = not is_leaf(work)


@inlined
def _decline(work: Workspace) -> bool:
    return False


# From a node that is tallied and may be split. It returns False, with nothing done, if it cannot.
grow_subtree = variants(
    "statistic", {ClassScratch: _grow_subtree, SumScratch: _grow_subtree, MedianScratch: _decline}
)
