"""A shard's part of the grower's passes over rows, for many nodes at once."""

from typing import Any

import numpy as np

from fasttree_kernels.data.binning import MAX_BINS
from fasttree_kernels.data.columns import MISSING
from fasttree_kernels.grow.counting import count_bins
from fasttree_kernels.grow.partition import partition_node
from fasttree_kernels.grow.search.columns import select_items
from fasttree_kernels.grow.search.values import bucket_of
from fasttree_kernels.grow.shards.carried import add_to_sums, list_item, tally_part
from fasttree_kernels.grow.shards.messages import Answers, Questions
from fasttree_kernels.jit import inlined, kernel
from fasttree_kernels.statistics.histogram import padded
from fasttree_kernels.workspace import FIRST_ITEM, Workspace


@kernel
def follow_forks(
    work: Workspace, forks: np.ndarray, first: int, levels: np.ndarray, places: np.ndarray
) -> None:
    """Partition the entries by the forks from `first` on, and note their children's places."""
    node, split = work.node, work.splits[0]
    for i in range(first, len(forks)):
        fork, left, right = forks[i], places[2 * i + 1], places[2 * i + 2]
        node.start, node.stop, node.draw = places[fork.node].start, places[fork.node].stop, 0
        split.column, split.key, split.missing_left = fork.column, fork.key, fork.missing_left
        listed = levels[fork.first_level : fork.first_level + fork.n_levels]
        for level in listed:
            work.goes_left[level] = True
        partition_node(work)
        for level in listed:
            work.goes_left[level] = False
        left.start, right.stop = node.start, node.stop
        left.stop = right.start = node.start + node.n_left
        left.low = right.low = node.low
        left.high = right.high = node.high


@inlined
def _add_counts(work: Workspace, layouts: np.ndarray, histogram: np.ndarray, offset: int) -> None:
    node, own = work.node, work.histograms[0]
    for j in range(len(layouts)):
        work.counted[j] = layouts[j]
    node.n_counted = len(layouts)
    count_bins(work, node.start, node.stop, own, work)
    for channel in work.channels[: node.n_channels]:
        for layout in layouts:
            sums = histogram[channel, offset + layout.offset :]
            counts = own[channel, layout.offset :]
            for position in range(padded(layout.width)):
                sums[position] += counts[position]


@inlined
def _select_bins(work: Workspace, windows: np.ndarray) -> int:
    """Make items of the node's rows in the bins that these windows of one column reach into."""
    for number in range(MAX_BINS):
        work.bin_positions[number] = 0
    for window in windows:
        for number in range(window.first_bin, window.last_bin + 1):
            work.bin_positions[number] = 1
    work.layouts[0, 0].column, work.layouts[0, 0].width = windows[0].column, 1
    work.node.draw = work.progress.top = 0
    return select_items(work, work.node.start, work.node.stop)


@inlined
def _window_for(windows: np.ndarray, key: int) -> int:
    """Among ascending windows, the only one that may hold the key."""
    low, high = 0, len(windows) - 1
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if windows[middle].high < key else (low, middle)
    return low


@inlined
def _count_item(work: Workspace, window: Any, item: Any, key: int, histogram: np.ndarray) -> None:
    at, size_channel = window.offset, work.settings.size_channel
    if key != MISSING:
        at += min(bucket_of(window.low, window.shift, key), window.width - 1)
    add_to_sums(work, item, histogram, at)
    histogram[size_channel, at] += item.weight
    if work.settings.min_side_rows:
        histogram[size_channel + 1, at] += 1


@inlined
def _look_through(
    work: Workspace, windows: np.ndarray, first: int, stop: int, out: Answers, n_listed: int
) -> int:
    """Answer one column's windows. Rows that `out` has no room for only add to `n_listed`."""
    for i in range(FIRST_ITEM, FIRST_ITEM + _select_bins(work, windows[first:stop])):
        item, key = work.items[1, i], work.keys[1, i]
        number = first + _window_for(windows[first:stop], key)
        window = windows[number]
        if not (window.takes_missing if key == MISSING else window.low <= key <= window.high):
            continue
        if window.width == 0:
            n_listed = list_item(work, item, key, number, out.rows, n_listed)
            continue
        _count_item(work, window, item, key, out.histogram)
        if key != MISSING:
            out.extremes[number, 0] = max(out.extremes[number, 0], key)
            out.extremes[number, 1] = min(out.extremes[number, 1], key)
    return n_listed


@inlined
def _answer_one(work: Workspace, asked: Questions, q: int, out: Answers, n_listed: int) -> int:
    question, windows = asked.questions[q], asked.windows
    first_layout = asked.questions[q - 1].layouts_end if q else 0
    first_window = asked.questions[q - 1].windows_end if q else 0
    tally_part(work, question, asked.grids[q], out.moments[q])
    for channel in work.channels[: work.node.n_sums + 2]:
        out.tallies[q, channel] += work.totals[channel]
    if first_layout < question.layouts_end:
        layouts = asked.layouts[first_layout : question.layouts_end]
        _add_counts(work, layouts, out.histogram, question.offset)
    for last in range(first_window, question.windows_end):
        if last + 1 == question.windows_end or windows[last + 1].column != windows[last].column:
            n_listed = _look_through(work, windows, first_window, last + 1, out, n_listed)
            first_window = last + 1
    return n_listed


@kernel
def answer(
    work: Workspace,
    places: np.ndarray,
    asked: Questions,
    start: int,
    stop: int,
    out: Answers,
    n_listed: int,
) -> int:
    """Add this shard's rows to a range of the answers. Return the new number of rows listed."""
    for q in range(start, stop):
        place, neighbours = places[asked.questions[q].node], out.neighbours[q]
        neighbours[0], neighbours[1] = max(neighbours[0], place.low), min(neighbours[1], place.high)
        work.node.start, work.node.stop = place.start, place.stop
        if place.start < place.stop:
            n_listed = _answer_one(work, asked, q, out, n_listed)
    return n_listed
