"""The best cut among items with keys, found without sorting them.

A few items are compared pairwise. More are counted into buckets of equal key width, and only the
buckets whose bound could beat the best cut so far are opened, each in the same way at the next
*zoom*. The items of zoom z are in buffer (z + 1) % 2 until they are grouped into the other. They
stay sorted by class.
"""

from typing import Any

import numpy as np

from fasttree_kernels.data.columns import LARGEST, MISSING
from fasttree_kernels.grow.layout import resolution
from fasttree_kernels.grow.search.cuts import cutoff, examine, note_missing
from fasttree_kernels.jit import helper, inlined, lanes
from fasttree_kernels.jit.lanes import WIDTH
from fasttree_kernels.jit.native import choose, wrapped
from fasttree_kernels.statistics import seam
from fasttree_kernels.statistics.histogram import accumulate, clear, sum_before
from fasttree_kernels.workspace import FIRST_ITEM, Workspace


@inlined
def key_range(keys: np.ndarray, start: int, stop: int) -> tuple[int, int, bool]:
    """The lowest and the highest known key, and whether any is missing."""
    low = least = lanes.convert(LARGEST, keys)
    high = lanes.convert(MISSING, keys)
    for at in range(start, stop, WIDTH):
        some = lanes.where(lanes.positions() < stop - at, lanes.load(keys, at), keys[start])
        low = lanes.minimum(low, lanes.where(some > MISSING, some, LARGEST))
        high, least = lanes.maximum(high, some), lanes.minimum(least, some)
    return lanes.smallest(low), lanes.largest(high), lanes.count(least <= MISSING) > 0


@inlined
def tabulate_pairwise(
    work: Workspace, zoom: int, items: np.ndarray, keys: np.ndarray, limits: Any, at: int
) -> None:
    """Fill 16 positions with the sums of the items whose keys are within each one's limit."""
    seam.add_within_limits(work, zoom, items, keys, limits, at)
    if work.settings.min_side_rows:
        histogram, channel = work.fine_histograms[zoom], work.settings.size_channel + 1
        nothing = lanes.convert(0, histogram)
        sums = nothing + sum_before(work, zoom, channel)
        for j in range(len(items)):
            sums += lanes.where(limits >= keys[j], nothing + items[j].rows, 0)
        lanes.store(sums, histogram, channel, at)


@inlined
def bucket_of(low: int, shift: int, key: int) -> int:
    """Buckets are numbered from 1, and each holds 2^shift keys, from `low` on."""
    return int((np.uint64(key) - np.uint64(low)) >> np.uint64(shift)) + 1


@inlined
def bucket_top(low: int, shift: int, bucket: int) -> int:
    return wrapped(np.uint64(low) + (np.uint64(bucket) << np.uint64(shift)) - np.uint64(1))


@inlined
def _tabulate_buckets(
    work: Workspace,
    zoom: int,
    items: np.ndarray,
    keys: np.ndarray,
    low: int,
    shift: int,
    width: int,
) -> None:
    histogram, counts_rows = work.fine_histograms[zoom], work.settings.min_side_rows > 0
    rows = histogram[work.settings.size_channel + 1]
    for channel in work.channels[: work.node.n_channels]:
        clear(histogram[channel], 0, width)
        histogram[channel, 0] = sum_before(work, zoom, channel)
    for i in range(len(items)):
        item, key = items[i], keys[i]
        item.position = position = choose(key == MISSING, 0, bucket_of(low, shift, key))
        seam.add_item(work, item, histogram)
        if counts_rows:
            rows[position] += item.rows
    seam.accumulate_sums(work, histogram, width)
    if counts_rows:
        accumulate(rows, 0, width, rows, False)


@helper
def group_open_items(
    work: Workspace, split: Any, zoom: int, start: int, stop: int, width: int
) -> None:
    """Copy the items of the positions worth opening to the other buffer, grouped by position."""
    source, target = (zoom + 1) & 1, zoom & 1
    items, keys = work.items[source, start:stop], work.keys[source, start:stop]
    ends, bounds, limit = work.item_ends[zoom], work.bounds[zoom], cutoff(work, split)
    n_open = 0
    for i in range(len(items)):
        item, key = items[i], keys[i]
        is_open = bounds[item.position] <= limit
        items[n_open], keys[n_open] = item, key
        n_open += is_open
    clear(ends, 0, width)
    for i in range(n_open):
        ends[items[i].position] += 1
    for position in range(width):
        start, ends[position] = start + ends[position], start
    for i in range(n_open):
        at = ends[items[i].position]
        work.items[target, at], work.keys[target, at] = items[i], keys[i]
        ends[items[i].position] = at + 1
    work.cursors[zoom] = width - 1


@inlined
def bucket_shift(work: Workspace, low: int, high: int, n_rows: int) -> int:
    n_buckets = min(resolution(work, n_rows), work.settings.max_buckets)
    span, shift = np.uint64(high) - np.uint64(low), 0
    for step in (32, 16, 8, 4, 2, 1):  # the largest shift that leaves too many buckets
        shift += step * int(span >> np.uint64(shift + step) >= np.uint64(n_buckets))
    return shift + int(span >= np.uint64(n_buckets))


@helper
def _search_range(work: Workspace, split: Any, zoom: int, start: int, stop: int) -> int:
    """Examine a histogram of these items. Return -1 if all are alike, 1 if buckets are open."""
    buffer, histogram, bounds = (zoom + 1) & 1, work.fine_histograms[zoom], work.bounds[zoom]
    items, keys = work.items[buffer, start:stop], work.keys[buffer, start:stop]
    low, high, has_missing = key_range(work.keys[buffer], start, stop)
    if low > high or (low == high and not has_missing):
        return -1
    most_buckets = np.uint64(min(len(items), work.settings.max_buckets))
    is_dense = np.uint64(high) - np.uint64(low) < most_buckets  # so each key can have its own
    is_pairwise, shift = len(items) <= work.settings.pairwise_rows and not is_dense, 0
    if is_pairwise:
        width = len(items) + 1
        for at in range(0, width, WIDTH):
            limits = lanes.load(work.keys, buffer, start - 1 + at)
            limits = lanes.where(lanes.positions() > -at, limits, MISSING)
            tabulate_pairwise(work, zoom, items, keys, limits, at)
    else:
        shift = 0 if is_dense else bucket_shift(work, low, high, len(items))
        width = bucket_of(low, shift, high) + 1
        _tabulate_buckets(work, zoom, items, keys, low, shift, width)
    if zoom == 0:
        note_missing(work, split, histogram, 0)
    won, bound = examine(work, split, histogram, 0, width, 1 if shift else width, bounds)
    if won and is_pairwise:
        split.key = keys[won - 1]
    elif won:
        split.key = bucket_top(low, shift, won) if won < width - 1 else high
    if bound > cutoff(work, split):
        return 0
    group_open_items(work, split, zoom, start, stop, width)
    return 1


@helper
def search_open_positions(work: Workspace, split: Any) -> None:
    """Search the groups of zoom 0, and in turn what they leave open."""
    zoom = 0
    while zoom >= 0:
        position, bounds, limit = work.cursors[zoom], work.bounds[zoom], cutoff(work, split)
        while position > 0 and bounds[position] > limit:
            position -= 1
        if position == 0:
            zoom -= 1
            continue
        work.cursors[zoom] = position - 1
        start, stop = work.item_ends[zoom, position - 1], work.item_ends[zoom, position]
        zoom += _search_range(work, split, zoom + 1, start, stop) > 0


@inlined
def search_items(work: Workspace, split: Any, n_items: int) -> bool:
    """Search items that stand for all the node's rows. Return whether their keys differ."""
    outcome = _search_range(work, split, 0, FIRST_ITEM, FIRST_ITEM + n_items)
    if outcome > 0:
        search_open_positions(work, split)
    return outcome >= 0
