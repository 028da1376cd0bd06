"""Histograms by bin, of any statistic. They are whole numbers, so they add and subtract exactly."""

from typing import Any

import numpy as np

from fasttree_kernels.jit import helper, inlined, lanes
from fasttree_kernels.jit.lanes import WIDTH
from fasttree_kernels.jit.native import address_of, prefetch
from fasttree_kernels.workspace import Workspace

_CACHED_ROWS = 500  # fewer than this have just been read
_AHEAD = 16  # rows between a prefetch and its use


@inlined
def add_rows(
    bins: np.ndarray, entries: np.ndarray, counted: np.ndarray, by_weight: bool, channel: np.ndarray
) -> None:
    """The innermost loop of training. Four rows at a time share the look-up of each layout."""
    last, n_columns = len(entries) - 1, bins.shape[1]
    lowest, highest = (
        address_of(bins) + counted[0].column,
        address_of(bins) + counted[len(counted) - 1].column,
    )
    for first in range(0, last - 2, 4):
        for i in range(4 if last > _CACHED_ROWS else 0):
            coming = entries[min(first + i + _AHEAD, last)].row * n_columns
            prefetch(lowest + coming)
            prefetch(highest + coming)
        a, b, c, d = entries[first], entries[first + 1], entries[first + 2], entries[first + 3]
        rows, weights = (a.row, b.row, c.row, d.row), (1, 1, 1, 1)
        if by_weight:
            weights = int(a.weight), int(b.weight), int(c.weight), int(d.weight)
        for j in range(len(counted)):
            column, step, bias = counted[j].column, int(counted[j].step), counted[j].bias
            if step == 256:  # a position per bin, as in most large nodes: a third less to do
                for i in range(4):
                    channel[bins[rows[i], column] + (bias >> 8)] += weights[i]
            else:
                for i in range(4):
                    channel[(bins[rows[i], column] * step + bias) >> 8] += weights[i]
    for entry in entries[len(entries) & -4 :]:
        row, weight = entry.row, entry.weight if by_weight else 1
        for j in range(len(counted)):
            step, bias = int(counted[j].step), counted[j].bias
            channel[(bins[row, counted[j].column] * step + bias) >> 8] += weight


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
    node.n_sums, node.n_channels = (
        n_sums,
        n_sums + (2 if work.settings.min_side_rows else 1),
    )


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
