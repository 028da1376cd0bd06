"""The search of one column, in two rounds: a survey of its counts, then its values if need be."""

from typing import Any

import numpy as np

from fasttree_kernels.data.binning import MAX_BINS
from fasttree_kernels.grow.layout import is_classic, is_mixed, top_bin
from fasttree_kernels.grow.partition import read_column
from fasttree_kernels.grow.search.categories import (
    charge_for,
    search_cells,
)
from fasttree_kernels.grow.search.cuts import cutoff, examine, note_missing
from fasttree_kernels.grow.search.listed import search_listed
from fasttree_kernels.grow.search.screen import screen_levels
from fasttree_kernels.grow.search.values import (
    group_open_items,
    search_open_positions,
)
from fasttree_kernels.jit import helper, inlined, lanes
from fasttree_kernels.jit.lanes import WIDTH
from fasttree_kernels.jit.native import address_of, lowest_bit, prefetch
from fasttree_kernels.statistics import seam
from fasttree_kernels.statistics.histogram import occupied_positions
from fasttree_kernels.workspace import BALANCE, CONSTANT, FIRST_ITEM, LISTED, SELECTED, Workspace

_AHEAD = 32  # rows between a prefetch and its use


@inlined
def _survey_levels(work: Workspace, split: Any, histogram: np.ndarray, layout: Any) -> None:
    bound, n_present = screen_levels(work, histogram, int(layout.offset), int(layout.width))
    split.bound = 0.0 if work.node.criterion == BALANCE else bound
    split.charge = charge_for(work, n_present)


@inlined
def _survey_cuts(work: Workspace, split: Any, histogram: np.ndarray, layout: Any) -> None:
    offset, width, column = int(layout.offset), int(layout.width), layout.column
    if layout.step == 256 and work.features[column].is_exact:
        first_open = width
    else:
        # A frequent lowest value, such as zero, would have a low bound and nothing behind it.
        first_open = 2 if layout.low > 0 and not work.mixed[column, layout.low] else 1
    note_missing(work, split, histogram, offset)
    bounds = work.survey_bounds[offset:]
    won, split.bound = examine(work, split, histogram, offset, width, first_open, bounds)
    if won:
        split.key = work.tops[column, top_bin(layout, won)]


@helper
def survey(work: Workspace, split: Any, histogram: np.ndarray, layout: Any) -> None:
    """Offer the cuts between a counted column's positions, and set the bound under all others."""
    if not work.node.has_tight_ranges:
        first, last = occupied_positions(work, histogram, layout)
        if first == last:
            layout.width = LISTED if first and is_mixed(work, layout, first) else CONSTANT
            return
    if is_classic(work, layout.column):
        return
    if work.features[layout.column].n_levels:
        _survey_levels(work, split, histogram, layout)
    else:
        _survey_cuts(work, split, histogram, layout)


@inlined
def _open_bins(work: Workspace, layout: Any, position: int) -> None:
    first = top_bin(layout, position - 1) + 1 if position > 1 else max(layout.low, 1)
    for number in range(first, top_bin(layout, position) + 1):
        work.bin_positions[number] = position


@helper
def plan_opening(work: Workspace, split: Any, histogram: np.ndarray, layout: Any) -> bool:
    """Mark a surveyed column's bins to open, and make it zoom 0. Return whether any are."""
    fine, offset, width = work.fine_histograms[0], int(layout.offset), int(layout.width)
    limit, is_any_open = cutoff(work, split), False
    for number in range(MAX_BINS):
        work.bin_positions[number] = 0
    for at in range(0, width, WIDTH):
        lanes.store(np.inf, work.bounds, 0, at)
        is_low = lanes.load(work.survey_bounds, offset + at) <= limit
        bits = lanes.to_bits(is_low & (lanes.positions() < width - at) & (lanes.positions() > -at))
        while bits:
            position, bits = at + lowest_bit(bits), bits & (bits - 1)
            if is_mixed(work, layout, position):
                work.bounds[0, position], is_any_open = work.survey_bounds[offset + position], True
                _open_bins(work, layout, position)
    for channel in work.channels[: work.node.n_channels if is_any_open else 0]:
        for at in range(0, width, WIDTH):
            lanes.store(lanes.load(histogram, channel, offset + at), fine, channel, at)
    note_missing(work, split, histogram, offset)
    return is_any_open


@inlined
def copy_entry(work: Workspace, entry: int, item: Any) -> int:
    """Return its row."""
    seam.label_item(work, entry, item)
    item.weight, item.rows = work.entries[entry].weight, 1
    return work.entries[entry].row


@inlined
def _select_open(
    work: Workspace, column: int, start: int, stop: int, items: np.ndarray, keys: np.ndarray
) -> int:
    bins, entries, positions, n_items = work.bins, work.entries, work.bin_positions, 0
    address, stride = address_of(bins) + column, bins.shape[1]
    for i in range(start, stop):
        prefetch(address + entries[min(i + _AHEAD, stop - 1)].row * stride)
        position = positions[bins[entries[i].row, column]]
        keys[n_items] = i << 8 | position
        n_items += position > 0
    for i in range(n_items):
        items[i].position = keys[i] & 255
        keys[i] = copy_entry(work, keys[i] >> 8, items[i])
    return n_items


@helper
def select_items(work: Workspace, start: int, stop: int) -> int:
    """Make items of a range of the node's entries: of all for a listed column, else of open bins.

    They are written at the range's own offset, so ranges can run at once. Return their number.
    """
    layout, first = work.layouts[work.progress.top, work.node.draw], start - work.node.start
    entries, column = work.entries[start:stop], int(layout.column)
    items = work.items[SELECTED, FIRST_ITEM + first :]
    keys = work.keys[SELECTED, FIRST_ITEM + first :]
    n_items = len(entries)
    if layout.width != LISTED:
        n_items = _select_open(work, column, start, stop, items, keys)
    elif work.features[column].n_levels:  # its search reads the entries themselves
        for i in range(n_items):
            keys[i] = entries[i].row
    else:
        for i in range(n_items):
            keys[i] = copy_entry(work, start + i, items[i])
    read_column(work, column, keys[:n_items])
    return n_items


@inlined
def search_counted_levels(work: Workspace, split: Any, histogram: np.ndarray, layout: Any) -> None:
    n_cells, n_present = seam.cells_from_histogram(work, histogram, layout)
    search_cells(work, split, n_cells, n_present)


@inlined
def search_selected(work: Workspace, split: Any, layout: Any) -> None:
    """Finish a column's search from the items that were selected for it."""
    n_items, varies = work.node.n_items, True
    if layout.width != LISTED:
        group_open_items(work, split, 0, FIRST_ITEM, FIRST_ITEM + n_items, int(layout.width))
        search_open_positions(work, split)
    elif work.features[split.column].n_levels:
        n_cells, n_present = seam.cells_from_keys(work, split.column)
        search_cells(work, split, n_cells, n_present)
        varies = n_present > 1
    else:
        varies = search_listed(work, split, n_items)
    if not varies:
        layout.width = CONSTANT
