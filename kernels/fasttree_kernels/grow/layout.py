"""Where each column's bins go in a node's histogram, and how finely."""

import math
from typing import Any

import numpy as np

from fasttree_kernels.data.binning import MAX_BINS
from fasttree_kernels.jit import helper, inlined, lanes
from fasttree_kernels.jit.lanes import BYTE_WIDTH, WIDTH
from fasttree_kernels.workspace import FRACTIONAL, LEARN, LISTED, Workspace

CUTS_PER_STEP = WIDTH - 1  # the screen's first lane only holds the cut before

_ROWS_AT_ONCE = 128  # so that they stay in cache while all their columns are read


@inlined
def resolution(work: Workspace, n_rows: int) -> int:
    """How many cuts to tabulate: bounds between them are tight at a few times sqrt(rows)."""
    steps = int(work.settings.positions_per_root * math.sqrt(n_rows) * (1 / CUTS_PER_STEP)) + 1
    return min(steps * CUTS_PER_STEP, MAX_BINS - 1)


@inlined
def position_of(layout: Any, bin_number: int) -> int:
    return ((int(bin_number) * layout.step + layout.bias) >> 8) - layout.offset


@inlined
def top_bin(layout: Any, position: int) -> int:
    """The highest bin at or below a position, from 1 on."""
    scaled = np.uint32(((position + layout.offset) << 8) + 255 - layout.bias)
    return min(int(scaled // np.uint32(layout.step)), layout.high)


@inlined
def is_mixed(work: Workspace, layout: Any, position: int) -> bool:
    """Whether a position, from 1 on, may hold more than one value."""
    high = top_bin(layout, position)
    is_shared = high > layout.low and position_of(layout, high - 1) == position
    return is_shared or work.mixed[layout.column, high]


@inlined
def may_vary(work: Workspace, column: int) -> bool:
    low = work.ranges[0, column]
    return (low < work.ranges[1, column]) | work.mixed[column, low]


@inlined
def _widen_ranges(work: Workspace, start: int, stop: int, is_first: bool) -> None:
    bins, entries, ranges, n_columns = work.flat_bins, work.entries, work.ranges, len(work.features)
    for at in range(0, n_columns, BYTE_WIDTH):
        low = high = lanes.load(bins, entries[start].row * n_columns + at)
        if not is_first:
            low, high = lanes.load(ranges, 0, at), lanes.load(ranges, 1, at)
        for i in range(start, stop):
            row = lanes.load(bins, entries[i].row * n_columns + at)
            low, high = lanes.minimum(low, row), lanes.maximum(high, row)
        lanes.store(low, ranges, 0, at)
        lanes.store(high, ranges, 1, at)


@inlined
def _all_may_vary(work: Workspace) -> bool:
    n_varying = 0
    for column in range(len(work.features)):
        n_varying += may_vary(work, column)
    return n_varying == len(work.features)


@inlined
def _assume_full_ranges(work: Workspace) -> None:
    for column in range(len(work.features)):
        work.ranges[0, column] = 0
        work.ranges[1, column] = max(work.features[column].n_bins - 1, 1)
    work.node.has_tight_ranges = False


@helper
def find_ranges(work: Workspace) -> None:
    """Each column's lowest and highest bin at the node, 32 columns at a time."""
    node = work.node
    if len(work.entries) == 0:  # the rows lie in shards
        return _assume_full_ranges(work)
    # A large node tabulates every bin anyway. If it draws only a few columns, all it needs to know
    # is which are constant, and its first rows often show that none is.
    may_stop = work.settings.shuffles_columns and node.stop - node.start > 16 * _ROWS_AT_ONCE
    node.has_tight_ranges = True
    for start in range(node.start, node.stop, _ROWS_AT_ONCE):
        _widen_ranges(work, start, min(start + _ROWS_AT_ONCE, node.stop), start == node.start)
        if may_stop and start == node.start + _ROWS_AT_ONCE and _all_may_vary(work):
            return _assume_full_ranges(work)


@inlined
def is_classic(work: Workspace, column: int) -> bool:
    """Whether the column is not screened, but searched by the steps in `classic`."""
    return work.settings.is_multiway if work.features[column].n_levels else work.settings.by_c45


@inlined
def _is_worth_counting(work: Workspace, column: int, low: int, high: int, n_cuts: int) -> bool:
    feature, n_rows, span = work.features[column], work.node.stop - work.node.start, high - low + 1
    if feature.n_bins == 0 or span == 1 or work.settings.lists_columns:
        return False
    counts_suffice = work.settings.missing == FRACTIONAL and is_classic(work, column)
    if low == 0 and work.settings.missing != LEARN and not counts_suffice:
        return False
    if feature.n_levels or work.settings.by_c45:
        return feature.is_exact and span <= WIDTH + 4 * n_rows
    if n_rows <= work.settings.pairwise_rows:
        return feature.is_exact and span < WIDTH
    # Deep in a tree, a continuous column may be down to a few bins, which would all be opened.
    is_continuous = work.mixed[column, high] and work.mixed[column, high - (span >> 1)]
    return not (is_continuous and feature.n_bins > max(64, 2 * span) and 4 * span < n_cuts)


@inlined
def lay_out(work: Workspace, column: int, n_cuts: int, offset: int, layout: Any) -> None:
    """Place a column. Its lowest bin, often missing or zero, has a position alone."""
    low, high = int(work.ranges[0, column]), int(work.ranges[1, column])
    layout.column, layout.offset, layout.width = column, offset, LISTED
    if not _is_worth_counting(work, column, low, high, n_cuts):
        return
    feature, first, step = work.features[column], min(low, 1), 256
    keeps_every_bin = feature.n_levels > 0 or work.settings.by_c45
    if not keeps_every_bin and high - low + first > n_cuts * (1 + feature.is_exact):
        step = int(np.uint32(256 * (n_cuts - first)) // np.uint32(high - low))
    layout.low, layout.high, layout.step = low, high, step
    layout.bias = ((offset + first) << 8) + 255 - low * step
    layout.width = position_of(layout, high) + 1
