"""Adding up class weights: of a node, by bin, and over items."""

from typing import Any

import numpy as np

from fasttree_kernels.jit import helper, inlined, lanes
from fasttree_kernels.statistics.histogram import (
    accumulate,
    add_rows,
    clear,
    end_channels,
    sum_before,
)
from fasttree_kernels.workspace import Workspace

_LEAP = 64  # entries skipped at a time in search of a class's end


@inlined
def _class_run(work: Workspace, start: int, stop: int) -> tuple[int, int]:
    """The end and the weight of the entries of one class."""
    entries, end, weight = work.entries, start, 0
    label = entries[start].label
    while end + _LEAP < stop and entries[end + _LEAP].label == label:
        end += _LEAP
    if work.settings.unit_weights:
        weight = end - start
    else:
        for i in range(start, end):
            weight += entries[i].weight
    while end < stop and entries[end].label == label:
        end, weight = end + 1, weight + entries[end].weight
    return end, weight


@helper
def tally(work: Workspace) -> None:
    node, start, n_classes = work.node, work.node.start, 0
    node.weight = 0
    while start < node.stop:
        label = work.entries[start].label
        work.channels[n_classes], work.statistic.starts[n_classes] = label, start
        work.statistic.places[label] = n_classes
        start, work.totals[label] = _class_run(work, start, node.stop)
        node.weight, n_classes = node.weight + work.totals[label], n_classes + 1
    work.statistic.starts[n_classes] = start
    end_channels(work, n_classes, node.stop - node.start)
    node.is_pure = n_classes < 2


@inlined
def count_tile(
    work: Workspace, start: int, stop: int, tile: np.ndarray, histogram: np.ndarray, own: Workspace
) -> None:
    node, sizes, starts = work.node, histogram[work.settings.size_channel], work.statistic.starts
    begin, end = int(tile[0].offset), tile[len(tile) - 1].offset + tile[len(tile) - 1].width
    clear(sizes, begin, end)
    for p in range(node.n_channels):
        if p == node.n_sums:
            continue
        is_class, channel = p < node.n_sums, histogram[work.channels[p]]
        run_start = max(start, starts[p]) if is_class else start
        run_stop = min(stop, starts[p + 1]) if is_class else stop
        clear(channel, begin, end)
        add_rows(work, run_start, run_stop, tile, p, channel, 0)
        for layout in tile:
            accumulate(channel, layout.offset, layout.offset + layout.width, sizes, is_class)


@inlined
def label_item(work: Workspace, entry: int, item: Any) -> None:
    item.label = work.entries[entry].label


@inlined
def add_item(work: Workspace, item: Any, histogram: np.ndarray) -> None:
    histogram[item.label, item.position] += item.weight


@inlined
def accumulate_sums(work: Workspace, histogram: np.ndarray, width: int) -> None:
    sizes = histogram[work.settings.size_channel]
    clear(sizes, 0, width)
    for label in work.channels[: work.node.n_sums]:
        accumulate(histogram[label], 0, width, sizes, True)


@inlined
def add_within_limits(
    work: Workspace, zoom: int, items: np.ndarray, keys: np.ndarray, limits: Any, at: int
) -> None:
    histogram = work.fine_histograms[zoom]
    sizes, nothing, i = lanes.convert(0, histogram), lanes.convert(0, histogram), 0
    for p in range(work.node.n_sums):
        label = work.channels[p]
        sums = nothing + sum_before(work, zoom, label)
        while i < len(items) and items[i].label == label:
            sums += lanes.where(limits >= keys[i], nothing + items[i].weight, 0)
            i += 1
        lanes.store(sums, histogram, label, at)
        sizes += sums
    lanes.store(sizes, histogram, work.settings.size_channel, at)


@inlined
def summarise(work: Workspace, summary: np.ndarray) -> None:
    """A split's counts follow from its leaves'."""


@inlined
def write_leaf(work: Workspace, details: np.ndarray) -> int:
    for p in range(work.node.n_sums):
        details[p].number, details[p].weight = work.channels[p], work.totals[work.channels[p]]
    return work.node.n_sums
