"""The search of a node whose rows are elsewhere.

It takes the grower's own steps. But where the grower would select rows, it notes a *window* on each
open position and goes on, so that one pass over the shards serves all columns of many nodes.
"""

from typing import Any, NamedTuple

import numpy as np

from fasttree_kernels.data.columns import LARGEST, MISSING
from fasttree_kernels.grow.grower import (
    BEGIN,
    BRANCH,
    COUNT,
    DRAW,
    OPEN,
    PARTITION,
    PICK,
    SELECT,
    decide,
)
from fasttree_kernels.grow.layout import top_bin
from fasttree_kernels.grow.nodes import branch, open_node
from fasttree_kernels.grow.search.categories import search_cells
from fasttree_kernels.grow.search.cuts import cutoff, examine, note_missing
from fasttree_kernels.grow.search.random_cut import draw_key
from fasttree_kernels.grow.search.values import (
    bucket_of,
    bucket_shift,
    bucket_top,
    search_open_positions,
)
from fasttree_kernels.grow.shards.carried import take_rows, take_tally
from fasttree_kernels.grow.shards.messages import Answers
from fasttree_kernels.jit import by_reference, helper, inlined, kernel
from fasttree_kernels.statistics import seam
from fasttree_kernels.workspace import CONSTANT, FIRST_ITEM, LISTED, Workspace

# A window is there to find the best cut in it; the column's extremes; the sums left of a random
# cut; or the sums by level.
CUTS, EXTREMES, RANDOM_CUT, LEVELS = range(4)


@by_reference
class Windows(NamedTuple):
    """A node's windows, by column and then by key."""

    size: np.ndarray  # one number: how many are in use
    windows: np.ndarray
    before: np.ndarray  # [window, channel]: the sums left of it, missing values included
    missing: np.ndarray  # [window, channel]: those of its column's missing values


@helper
def _add_window(
    work: Workspace, split: Any, purpose: int, low: int, high: int, out: Windows
) -> None:
    """One that takes the column's missing values too, and has one position for all others."""
    number = out.size[0]
    window, out.size[0] = out.windows[number], number + 1
    window.purpose, window.column, window.draw = purpose, split.column, split.draw
    window.low, window.high, window.first_bin, window.last_bin = low, high, 0, 255
    window.takes_missing, window.shift, window.width = True, 63, 2
    window.n_rows, window.bound = work.node.stop - work.node.start, -np.inf
    for channel in work.channels[: work.node.n_channels]:
        out.before[number, channel] = out.missing[number, channel] = 0


@helper
def _open_position(
    work: Workspace, split: Any, histogram: np.ndarray, at: int, low: int, high: int, out: Windows
) -> None:
    """Add a window on the keys from `low` to `high`, whose rows are at one position."""
    number = out.size[0]
    _add_window(work, split, CUTS, low, high, out)
    window, rows = out.windows[number], histogram[work.channels[work.node.n_channels - 1]]
    window.takes_missing, window.n_rows = False, rows[at] - rows[at - 1]
    window.shift = bucket_shift(work, low, high, window.n_rows)
    window.width = bucket_of(low, window.shift, high) + 1
    window.first_bin = window.last_bin = 0
    for top in work.tops[split.column, : work.features[split.column].n_bins]:
        window.first_bin += top < low
        window.last_bin += top < high
    for channel in work.channels[: work.node.n_channels]:
        out.before[number, channel] = histogram[channel, at - 1]
        out.missing[number, channel] = work.moved[1, channel]


@inlined
def _note_selection(work: Workspace, out: Windows) -> None:
    """Add windows on the rows that the grower would now select."""
    split, layout = work.splits[work.node.draw], work.layouts[0, work.node.draw]
    n_levels, tops = work.features[split.column].n_levels, work.tops[split.column]
    if layout.width == LISTED and n_levels:
        _add_window(work, split, LEVELS, 0, n_levels - 1, out)
        out.windows[out.size[0] - 1].shift, out.windows[out.size[0] - 1].width = 0, n_levels + 1
    elif layout.width == LISTED:
        _add_window(work, split, EXTREMES, MISSING + 1, LARGEST, out)
    for position in range(1, layout.width):
        if work.bounds[0, position] <= cutoff(work, split):
            below = top_bin(layout, position - 1) if position > 1 else max(layout.low, 1) - 1
            low, high = tops[below] + 1, tops[top_bin(layout, position)]
            _open_position(work, split, work.fine_histograms[0], position, low, high, out)
            out.windows[out.size[0] - 1].bound = work.bounds[0, position]


@kernel
def advance(work: Workspace, step: int, out: Windows) -> int:
    """Take the node's steps from `step` on, and return the first that has to wait.

    That is COUNT; DRAW, for the windows in `out`; PARTITION; or OPEN, when the node is written.
    OPEN takes the tally from `work.totals`; BRANCH, the neighbours and `n_left` from `work.node`.
    """
    out.size[0] = 0
    if step == BRANCH:
        branch(work)
        return OPEN
    if step == OPEN:
        open_node(work)
        work.node.weight = work.totals[work.settings.size_channel]
        take_tally(work, work.node.stop - work.node.start)
        step = BEGIN
    while step not in (COUNT, PARTITION, OPEN) and not (step == DRAW and out.size[0]):
        if step == SELECT:
            _note_selection(work, out)
            work.node.draw, step = -1, PICK
        else:
            step = decide(work, step)
    return step


@inlined
def _search_rows(work: Workspace, split: Any, window: Any, before: Any, rows: np.ndarray) -> None:
    """Search a window's rows, sorted by label, as the only open position of zoom 0."""
    n_items = take_rows(work, rows)
    for i in range(n_items):
        item, work.keys[0, FIRST_ITEM + i] = work.items[0, FIRST_ITEM + i], rows[i].key
        item.weight, item.rows = rows[i].weight, 1
    for channel in work.channels[: work.node.n_channels]:
        work.fine_histograms[0, channel, 0] = before[channel]
    work.item_ends[0, 0], work.item_ends[0, 1] = FIRST_ITEM, FIRST_ITEM + n_items
    work.cursors[0], work.bounds[0, 1] = 1, window.bound
    search_open_positions(work, split)


@inlined
def _accumulate(work: Workspace, window: Any, before: np.ndarray, histogram: np.ndarray) -> None:
    for channel in work.channels[: work.node.n_channels]:
        sums = histogram[channel, window.offset : window.offset + window.width]
        sums[0] += before[channel]
        for position in range(1, len(sums)):
            sums[position] += sums[position - 1]


@inlined
def _search_buckets(
    work: Workspace, split: Any, window: Any, histogram: np.ndarray, extremes: Any, out: Windows
) -> None:
    offset, width, bounds = window.offset, int(window.width), work.bounds[0]
    won = examine(work, split, histogram, offset, width, 1, bounds)[0]
    for position in range(1, width):
        low = max(bucket_top(window.low, window.shift, position - 1) + 1, extremes[1])
        high = extremes[0]
        if position < width - 1:
            high = min(high, bucket_top(window.low, window.shift, position))
        if position == won:
            split.key = high
        if low < high and bounds[position] <= cutoff(work, split):
            _open_position(work, split, histogram, offset + position, low, high, out)
            out.windows[out.size[0] - 1].bound = bounds[position]


@inlined
def _search_extremes(
    work: Workspace, split: Any, histogram: np.ndarray, offset: int, extremes: Any, out: Windows
) -> bool:
    """Return whether the column varies. Unless cuts are random, no value of it is missing."""
    high, low = extremes[0], extremes[1]
    if low > high or (low == high and not split.missing_weight):
        return False
    if work.settings.random_cuts:
        _add_window(work, split, RANDOM_CUT, low, draw_key(work, split, low, high), out)
    else:
        _open_position(work, split, histogram, offset + 1, low, high, out)
    return True


@inlined
def _search_levels(work: Workspace, split: Any, window: Any, histogram: np.ndarray) -> bool:
    layout = work.counted[0]
    layout.column, layout.low, layout.width = window.column, 0, window.width
    layout.offset = window.offset
    n_cells, n_present = seam.cells_from_histogram(work, histogram, layout)
    search_cells(work, split, n_cells, n_present)
    return n_present > 1


@inlined
def _search_histogram(
    work: Workspace, split: Any, window: Any, histogram: np.ndarray, extremes: Any, out: Windows
) -> bool:
    """Return whether the column varies."""
    if window.purpose == LEVELS:
        return _search_levels(work, split, window, histogram)
    if window.purpose == EXTREMES:
        return _search_extremes(work, split, histogram, window.offset, extremes, out)
    if window.purpose == CUTS:
        _search_buckets(work, split, window, histogram, extremes, out)
    else:
        split.key = window.high
        examine(work, split, histogram, window.offset, 2, 2, work.bounds[0])
    return True


@kernel
def search_windows(
    work: Workspace, asked: Windows, answers: Answers, first: int, bounds: np.ndarray, out: Windows
) -> None:
    """Offer the cuts that the answers show, and write to `out` the finer windows that they open.

    `asked` are the answers' windows from `first` on. `bounds` tells where each one's rows start.
    """
    out.size[0] = 0
    for number in range(len(asked.windows)):
        window, before = asked.windows[number], asked.before[number]
        split, at = work.splits[window.draw], first + number
        if window.bound > cutoff(work, split):
            continue
        for channel in work.channels[: work.node.n_channels]:
            work.moved[1, channel] = asked.missing[number, channel]
        if window.width == 0:
            _search_rows(work, split, window, before, answers.rows[bounds[at] : bounds[at + 1]])
            continue
        _accumulate(work, window, before, answers.histogram)
        if window.takes_missing:
            note_missing(work, split, answers.histogram, window.offset)
        if not _search_histogram(work, split, window, answers.histogram, answers.extremes[at], out):
            work.layouts[0, window.draw].width = CONSTANT


@inlined
def _place_by(rows: np.ndarray, by_window: bool, ends: np.ndarray, out: np.ndarray) -> None:
    """One pass of a counting sort, which leaves in `ends` where each group starts."""
    for i in range(len(ends)):
        ends[i] = 0
    for row in rows:
        ends[row.window if by_window else row.label] += 1
    for i in range(1, len(ends)):
        ends[i] += ends[i - 1]
    for i in range(len(rows) - 1, -1, -1):
        group = rows[i].window if by_window else rows[i].label
        ends[group] -= 1
        out[ends[group]] = rows[i]


@kernel
def group_rows(
    rows: np.ndarray, spare: np.ndarray, by_label: np.ndarray, bounds: np.ndarray
) -> None:
    """Sort listed rows by window and label. `bounds` gets each window's start, and then the end."""
    _place_by(rows, False, by_label, spare)
    _place_by(spare, True, bounds, rows)
