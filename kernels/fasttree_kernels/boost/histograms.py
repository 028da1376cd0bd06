"""A node's sums by bin: counted in each shard, then merged, and subtracted from the parent's."""

from typing import Any

import numpy as np

from fasttree_kernels.boost.losses import unpacked
from fasttree_kernels.boost.state import (
    CHUNK,
    FITTED,
    GRADIENT,
    HESSIAN,
    HESSIAN_BITS,
    ROWS,
    ROWS_BITS,
    TILE,
    Booster,
)
from fasttree_kernels.data.binning import MAX_BINS
from fasttree_kernels.jit import helper, inlined, lanes
from fasttree_kernels.jit.hints import keep_apart, prefetch_to_write
from fasttree_kernels.jit.lane_bits import shift_right
from fasttree_kernels.jit.lanes import WIDTH
from fasttree_kernels.jit.native import address_of, peek, prefetch

AHEAD = 48  # rows by which loads are started early; the lists of rows have room for that
BUNDLE_CELLS = MAX_BINS + 8  # not a power of two, or like bins would share a set of the cache
_RECLAIMED = 16_384  # the widest histogram that would stay in the cache until it is written
TILE_ROOM = 16  # bytes after the last row's bundles, which are read and not used

Tile = tuple[np.ndarray, np.ndarray, np.ndarray, int, int]  # cells, amounts, rows, address, stride


@inlined
def place_of(work: Booster, shard: int, node: int, kind: int) -> tuple[int, int, int]:
    """Of a node's rows: which list of `rows`, and their start and stop in it."""
    start, stop = work.ranges[shard, node, kind, 0], work.ranges[shard, node, kind, 1]
    return work.nodes[node].depth & 1, int(start), int(stop)


@inlined
def _add_rows(tile: Tile, width: int) -> None:
    """A row's bytes are loaded as two words, a turn early."""
    cells, amounts, rows, address, stride = tile
    at = address + rows[0] * stride
    next_words = peek(at, np.int64(0)), peek(at + 8, np.int64(0))
    for i in range(len(amounts)):
        ahead, at = address + rows[i + AHEAD] * stride, address + rows[i + 1] * stride
        prefetch(ahead)
        prefetch(ahead + width - 1)
        (low, high), amount = next_words, amounts[i]
        next_words = peek(at, np.int64(0)), peek(at + 8, np.int64(0))
        for j in range(width):
            cells[j * BUNDLE_CELLS + (((low if j < 8 else high) >> 8 * (j & 7)) & 255)] += amount


@helper
def _add_tile(tile: Tile, width: int) -> None:
    """A constant width unrolls the inner loop."""
    keep_apart()
    if width == 12:
        _add_rows(tile, 12)
    elif width == 11:
        _add_rows(tile, 11)
    elif width == 10:
        _add_rows(tile, 10)
    elif width == 9:
        _add_rows(tile, 9)
    elif width == 8:
        _add_rows(tile, 8)
    elif width == 7:
        _add_rows(tile, 7)
    elif width == 6:
        _add_rows(tile, 6)
    elif width == 5:
        _add_rows(tile, 5)
    elif width == 4:
        _add_rows(tile, 4)
    else:
        _add_rows(tile, min(width, 3))


@helper
def _unpack(work: Booster, shard: int, feature: Any, cells: np.ndarray, adds: bool) -> None:
    """Move a feature's cells to the shard's part of the histogram."""
    keep_apart()
    part, offset = work.parts[shard], feature.offset
    for at in range(0, feature.n_bins, WIDTH):
        packed = lanes.load(cells, at)
        lanes.store(0, cells, at)
        high = lanes.convert(shift_right(packed, 32), part)
        gradient = shift_right(high, ROWS_BITS + HESSIAN_BITS - 32)
        hessian = lanes.convert(shift_right(packed, ROWS_BITS), part) & ((1 << HESSIAN_BITS) - 1)
        rows = lanes.convert(packed, part) & CHUNK
        if adds:
            gradient += lanes.load(part, GRADIENT, offset + at)
            hessian += lanes.load(part, HESSIAN, offset + at)
            rows += lanes.load(part, ROWS, offset + at)
        lanes.store(gradient, part, GRADIENT, offset + at)
        lanes.store(hessian, part, HESSIAN, offset + at)
        lanes.store(rows, part, ROWS, offset + at)


@inlined
def _peel(cells: np.ndarray, feature: Any, marginal: np.ndarray) -> None:
    """Sum a bundle's cells by their highest digit, and fold them into cells without it."""
    stride, lowest, total = feature.stride, feature.lowest_bin, 0
    for i in range(stride):
        total += cells[i]
    marginal[lowest] = total
    for digit in range(1, feature.n_bins - lowest):
        total, own = 0, cells[digit * stride :]
        for i in range(stride):
            total, cells[i], own[i] = total + own[i], cells[i] + own[i], 0
        marginal[lowest + digit] = total


@inlined
def _unpack_bundle(work: Booster, shard: int, bundle: int, cells: np.ndarray, adds: bool) -> None:
    first, last = work.member_ends[bundle], work.member_ends[bundle + 1]
    if last - first == 1:
        _unpack(work, shard, work.features[work.members[first]], cells, adds)
        return
    for member in range(first, last):
        feature = work.features[work.members[member]]
        _peel(cells, feature, work.marginals[shard])
        _unpack(work, shard, feature, work.marginals[shard], adds)
    cells[0] = 0


@helper
def _count_stored(work: Booster, shard: int, rows: np.ndarray, total: int, adds: bool) -> None:
    """What the stored values leave of the total belongs to the zeros."""
    keep_apart()
    cells, starts, positions = work.cells[shard], work.sparse.row_starts, work.sparse.positions
    for i in range(len(rows)):
        amount = work.chunks[shard, i]
        for position in positions[starts[rows[i]] : starts[rows[i] + 1]]:
            cells[position] += amount
    for feature in work.features:
        own, stored = cells[feature.offset :], lanes.convert(0, cells)
        for at in range(0, feature.n_bins, WIDTH):
            stored += lanes.load(own, at)
        own[feature.zero_bin] += total - lanes.total(stored)
        _unpack(work, shard, feature, own, adds)


@inlined
def _count_chunk(work: Booster, shard: int, rows: np.ndarray, n_rows: int, adds: bool) -> int:
    """Return the packed total."""
    cells, chunk, total = work.cells[shard], work.chunks[shard], 0
    for i in range(n_rows):
        prefetch(address_of(work.packed) + 8 * rows[i + AHEAD])
        chunk[i] = amount = work.packed[rows[i]]
        total += amount
    if len(work.sparse.row_starts):
        _count_stored(work, shard, rows[:n_rows], total, adds)
    n_bundles = work.bundles.shape[1]
    n_tiles = (n_bundles + TILE - 1) // TILE
    for tile in range(n_tiles):
        first, last = n_bundles * tile // n_tiles, n_bundles * (tile + 1) // n_tiles
        address = address_of(work.bundles) + first
        _add_tile((cells, chunk[:n_rows], rows, address, n_bundles), last - first)
        for bundle in range(first, last):
            _unpack_bundle(work, shard, bundle, cells[(bundle - first) * BUNDLE_CELLS :], adds)
    for member in range(work.member_ends[n_bundles], len(work.members)):
        feature = work.features[work.members[member]]
        bins = work.wide_bins[feature.wide]
        for i in range(n_rows):
            cells[bins[rows[i]]] += chunk[i]
        _unpack(work, shard, feature, cells, adds)
    return total


@inlined
def _reclaim_part(work: Booster, shard: int) -> None:
    """Other cores have read it. Asking for it early hides the wait behind the counting."""
    part = work.parts[shard]
    for channel in range(3 if len(work.parts) > 1 and part.shape[1] <= _RECLAIMED else 0):
        for at in range(0, part.shape[1], WIDTH):
            prefetch_to_write(address_of(part[channel]) + 4 * at)


@helper
def count(work: Booster, shard: int) -> None:
    """The shard's part of the counted node's histogram, and its totals."""
    keep_apart()
    node, tally = work.tree.counted, work.tallies[shard]
    parity, start, stop = place_of(work, shard, node, FITTED)
    listed = work.rows[parity]
    tally[GRADIENT] = tally[HESSIAN] = tally[ROWS] = 0
    _reclaim_part(work, shard)
    for at in range(start, max(stop, start + 1), CHUNK):
        total = _count_chunk(work, shard, listed[at:], min(CHUNK, stop - at), at > start)
        gradient, hessian, rows = unpacked(total)
        tally[GRADIENT] += gradient
        tally[HESSIAN] += hessian
        tally[ROWS] += rows


@inlined
def fetch_parts(work: Booster, feature: Any) -> None:
    for shard in range(len(work.parts) if len(work.parts) > 1 else 0):
        for channel in range(3):
            for at in range(feature.offset, feature.offset + min(feature.n_bins, MAX_BINS), WIDTH):
                prefetch(address_of(work.parts[shard, channel]) + 4 * at)


@inlined
def merge(work: Booster, feature: Any) -> None:
    """Add up the shards' parts of a feature, and take that from the parent for the sibling."""
    tree, histograms, parts = work.tree, work.histograms, work.parts
    slot, n_shards, is_ordered = work.nodes[tree.counted].slot, len(parts), not feature.has_levels
    other = work.nodes[tree.sibling].slot if tree.sibling >= 0 else -1
    for channel in range(3):
        before = lanes.convert(0, parts)
        for at in range(feature.offset, feature.offset + feature.n_bins, WIDTH):
            sums = lanes.load(parts, 0, channel, at)
            for shard in range(1, n_shards):
                sums += lanes.load(parts, shard, channel, at)
            if is_ordered:
                sums = lanes.running_sum(sums)
                sums, before = sums + before, before + lanes.spread_last(sums)
            lanes.store(sums, histograms, slot, channel, at)
            if other >= 0:
                rest = lanes.load(histograms, other, channel, at) - sums
                lanes.store(rest, histograms, other, channel, at)
