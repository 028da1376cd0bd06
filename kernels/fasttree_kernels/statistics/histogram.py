"""Histograms of class weights by bin. They are whole numbers, so they add and subtract exactly."""

from typing import Any

import numpy as np

from fasttree_kernels.jit import helper, inlined, kernel, lanes
from fasttree_kernels.jit.lanes import WIDTH
from fasttree_kernels.jit.native import address_of, prefetch
from fasttree_kernels.workspace import Workspace

_TILE = 32  # columns counted together: one class's counts of them fit the first-level cache
_CACHED_ROWS = 500  # fewer than this have just been read
_AHEAD = 16  # rows between a prefetch and its use


@inlined
def _add_rows(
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


@kernel
def count_bins(work: Workspace, start: int, stop: int, histogram: np.ndarray) -> None:
    """Fill the histogram for a range of the node's entries. Histograms of several ranges add up."""
    node, sizes = work.node, histogram[work.settings.size_channel]
    for first in range(0, node.n_counted, _TILE):
        tile = work.counted[first : min(first + _TILE, node.n_counted)]
        begin, end = (
            int(tile[0].offset),
            tile[len(tile) - 1].offset + tile[len(tile) - 1].width,
        )
        clear(sizes, begin, end)
        for p in range(node.n_channels):
            if p == node.n_classes:
                continue
            is_class, channel = p < node.n_classes, histogram[work.channels[p]]
            run_start = max(start, work.class_starts[p]) if is_class else start
            run_stop = min(stop, work.class_starts[p + 1]) if is_class else stop
            clear(channel, begin, end)
            _add_rows(work.bins, work.entries[run_start:run_stop], tile, is_class, channel)
            for layout in tile:
                accumulate(channel, layout.offset, layout.offset + layout.width, sizes, is_class)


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
