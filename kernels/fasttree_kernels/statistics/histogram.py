"""Histograms by bin, of any statistic. They are whole numbers, so they add and subtract exactly."""

from typing import Any

import numpy as np

from fasttree_kernels.jit import helper, inlined, lanes
from fasttree_kernels.jit.lanes import WIDTH
from fasttree_kernels.jit.native import address_of, prefetch
from fasttree_kernels.jit.variants import variants
from fasttree_kernels.jit.wide import add_at
from fasttree_kernels.workspace import ClassScratch, MedianScratch, SumScratch, Workspace

_CACHED_ROWS = 500  # fewer than this have just been read
_AHEAD = 16  # rows between a prefetch and its use


@inlined
def padded(width: int) -> int:
    return (width + WIDTH - 1) & -WIDTH


@inlined
def square_of(work: Workspace, weight: int, amount: int) -> int:
    """Weighted, and over the truth by more than the screen's rounding. All add up to under 2^31."""
    pending = work.stack[work.progress.top]
    deviation = amount - weight * pending.square_pivot
    return int(deviation * deviation * pending.square_scale / weight) + 2


@inlined
def _class_addend(work: Workspace, entry: int, p: int) -> int:
    return int(work.entries[entry].weight) if p < work.node.n_sums else 1


@inlined
def _sum_addends(work: Workspace, entry: int, p: int) -> tuple[int, int]:
    output, place = min(p, work.node.n_sums - 1), len(work.levels) + entry - work.node.start
    amount, weight = work.statistic.amounts[output, place], int(work.entries[entry].weight)
    if work.settings.counts_squares:  # light weights leave them half of a word
        weight += square_of(work, weight, amount) << 32
    return amount, 1 if p else weight


# What an entry adds to a cell in the pth pass over the rows.
_addend = variants(
    "statistic",
    {ClassScratch: _class_addend, SumScratch: _sum_addends, MedianScratch: _sum_addends},
)


@inlined
def add_rows(
    work: Workspace, start: int, stop: int, tile: np.ndarray, p: int, cells: np.ndarray, origin: int
) -> None:
    """The innermost loop of training. Four rows at a time share the look-up of each layout.

    `cells` begins at the histogram's position `origin`.
    """
    bins, entries, shift = work.bins, work.entries, origin << 8
    lowest = address_of(bins) + tile[0].column
    highest = address_of(bins) + tile[len(tile) - 1].column
    for at in range(start, stop - 3, 4):
        for i in range(4 if stop - start > _CACHED_ROWS else 0):
            coming = entries[min(at + i + _AHEAD, stop - 1)].row * bins.shape[1]
            prefetch(lowest + coming)
            prefetch(highest + coming)
        rows = entries[at].row, entries[at + 1].row, entries[at + 2].row, entries[at + 3].row
        a, b = _addend(work, at, p), _addend(work, at + 1, p)
        addends = a, b, _addend(work, at + 2, p), _addend(work, at + 3, p)
        for j in range(len(tile)):
            column, step, bias = tile[j].column, int(tile[j].step), tile[j].bias - shift
            if step == 256:  # a position per bin, as in most large nodes: a third less to do
                for i in range(4):
                    add_at(cells, bins[rows[i], column] + (bias >> 8), addends[i])
            else:
                for i in range(4):
                    add_at(cells, (bins[rows[i], column] * step + bias) >> 8, addends[i])
    for at in range(stop - (max(stop - start, 0) & 3), stop):
        row, addend = entries[at].row, _addend(work, at, p)
        for j in range(len(tile)):
            step, bias = int(tile[j].step), tile[j].bias - shift
            add_at(cells, (bins[row, tile[j].column] * step + bias) >> 8, addend)


@inlined
def clear(channel: np.ndarray, start: int, stop: int) -> None:
    for at in range(start, stop, WIDTH):
        lanes.store(0, channel, at)


@inlined
def accumulate(
    channel: np.ndarray, start: int, stop: int, sizes: np.ndarray, is_class: bool
) -> None:
    """Turn sums at each position into sums up to it, and add a class's to the sizes."""
    carry = lanes.convert(0, channel)
    for at in range(start, stop, WIDTH):
        sums = lanes.running_sum(lanes.load(channel, at))
        lanes.store(sums + carry, channel, at)
        if is_class:
            lanes.store(lanes.load(sizes, at) + sums + carry, sizes, at)
        carry += lanes.spread_last(sums)


@helper
def subtract_histogram(work: Workspace, width: int, child: np.ndarray, parent: np.ndarray) -> None:
    """Leave in the parent's histogram the counts of its other child."""
    for channel in work.channels[: work.node.n_channels]:
        for at in range(0, width, WIDTH):
            rest = lanes.load(parent, channel, at) - lanes.load(child, channel, at)
            lanes.store(rest, parent, channel, at)


@inlined
def occupied_positions(work: Workspace, histogram: np.ndarray, layout: Any) -> tuple[int, int]:
    """The first and the last position that hold any of the node's rows."""
    first = last = 0
    for at in range(0, layout.width, WIDTH):
        sizes = lanes.load(histogram, work.settings.size_channel, layout.offset + at)
        first += lanes.count(sizes <= 0)
        last += lanes.count(sizes < work.node.weight)
    return first, last


@inlined
def end_channels(work: Workspace, n_sums: int, n_rows: int) -> None:
    """After the channels of sums, which are listed and totalled, add those of size and rows."""
    node, size_channel = work.node, work.settings.size_channel
    work.channels[n_sums], work.channels[n_sums + 1] = size_channel, size_channel + 1
    work.totals[size_channel], work.totals[size_channel + 1] = node.weight, n_rows
    node.n_sums = n_sums
    node.n_channels = n_sums + (2 if work.settings.min_side_rows else 1)


@inlined
def sum_before(work: Workspace, zoom: int, channel: int) -> Any:
    """What lies left of all the items of this zoom."""
    return work.fine_histograms[zoom - 1, channel, work.cursors[zoom - 1]] if zoom else np.int32(0)


@inlined
def add_to_level(work: Workspace, level: int, weight: int, n_present: int) -> int:
    """Return the new number of levels present."""
    work.levels[n_present] = level
    before = work.level_weights[level]
    work.level_weights[level] = before + weight
    return n_present + ((before == 0) & (weight > 0))
