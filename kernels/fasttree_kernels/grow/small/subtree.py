"""Growing a small node's whole subtree, with the grower's own stack and records."""

from typing import Any

import numpy as np

from fasttree_kernels.grow.nodes import branch, close_leaf, is_leaf, open_node
from fasttree_kernels.grow.partition import read_column
from fasttree_kernels.grow.search.batches import start_search
from fasttree_kernels.grow.search.categories import next_channel
from fasttree_kernels.grow.small.codes import MISSING_CODE, code_at, codes_of
from fasttree_kernels.grow.small.search import ONE_ROW, gain_of, score_of, search, weight_of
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
def _first_best_cut(work: Workspace, parts: np.ndarray) -> tuple[int, int, int, float]:
    """Return its last part, its left side's codes and bulk, and its gain."""
    best, missing = work.small.best, parts[len(parts) - 1]
    cut = left = bulk = amount = 0
    while True:
        left, bulk = left | 1 << parts[cut].code, bulk + parts[cut].bulk
        amount += parts[cut].amount
        for side in range(1 + best.has_missing):
            gain = gain_of(work, bulk + side * missing.bulk, amount + side * missing.amount)
            if score_of(work, gain) == best.score:
                return cut, left | side << MISSING_CODE, bulk + side * missing.bulk, gain
        cut += 1


@inlined
def _second_group_goes_left(work: Workspace, parts: np.ndarray, weight: int) -> bool:
    """The lighter does, or on ties the first in the ordering, which two levels were not put in."""
    if 2 * weight != work.node.weight or len(parts) > 2:
        return 2 * weight > work.node.weight
    channel = next_channel(work, -1)
    first = seam.key_of_part(work, channel, weight, parts[0].amount, 0)
    return seam.key_of_part(work, channel, weight, parts[1].amount, 1) < first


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
    parts, split.column, node.draw = work.small.parts[best.order][: best.n_parts], best.column, 0
    cut, left, bulk, gain = _first_best_cut(work, parts)
    work.grown[work.progress.n_grown - 1].gain = gain = max(gain, 0.0) * node.cost_unit
    if gain < work.settings.min_gain:
        return False
    node.n_left, has_levels = bulk // ONE_ROW, work.features[split.column].n_levels > 0
    if has_levels and _second_group_goes_left(work, parts, weight_of(bulk)):
        left, bulk, node.n_left = ~left, node.weight - weight_of(bulk), len(numbers) - node.n_left
    present = _partition(work, split.column, left, numbers)
    split.missing_left = left < 0 if present < 0 else 2 * weight_of(bulk) > node.weight
    if has_levels:
        _list_levels(work, split, left & present & ~(1 << MISSING_CODE))
    else:
        _find_neighbours(work, split, parts[cut].code, parts[cut + 1].code)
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
