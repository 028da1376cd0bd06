"""Listing a shard's rows for the root, and sending them down a split into the other list."""

import numpy as np

from fasttree_kernels.boost.histograms import place_of
from fasttree_kernels.boost.losses import pack_slopes
from fasttree_kernels.boost.state import FITTED, PASSENGERS, Booster
from fasttree_kernels.boost.thresholds import UNSURE, first_row, read_picked
from fasttree_kernels.data.draws import fraction
from fasttree_kernels.jit import helper, inlined
from fasttree_kernels.jit.bits import count_ones
from fasttree_kernels.jit.hints import keep_apart, keep_small
from fasttree_kernels.jit.native import rarely
from fasttree_kernels.jit.octets import copy_in_order

# For each mask of eight rows, the order that puts those of its set bits first.
_LEFT_FIRST = np.argsort(~np.arange(256)[:, np.newaxis] >> np.arange(8) & 1, kind="stable").astype(
    np.uint32
)


@inlined
def _set_range(work: Booster, shard: int, node: int, kind: int, start: int, stop: int) -> None:
    work.ranges[shard, node, kind, 0], work.ranges[shard, node, kind, 1] = start, stop


@inlined
def _place(rows: np.ndarray, row: int, left: int, right: int, goes_left: int) -> tuple[int, int]:
    """Fill from both ends. Each gets a copy and one keeps it, which costs less than a guess."""
    rows[left] = rows[right - 1] = row
    return left + goes_left, right - 1 + goes_left


@helper
def plant(work: Booster, shard: int) -> None:
    settings, rows, start = work.settings, work.rows[0], first_row(work, shard)
    stop = min(first_row(work, shard + 1), settings.n_rows)
    pack_slopes(work, start, stop)
    if settings.has_passengers:
        middle, right, seed, share = start, stop, work.tree.seed, settings.subsample
        for row in range(start, stop):
            is_fitted = (work.weights[row] > 0) & (share == 1 or fraction(~seed, row) < share)
            middle, right = _place(rows, row, middle, right, int(is_fitted))
    else:
        middle = stop
        for row in range(start, stop):
            rows[row] = row
    _set_range(work, shard, 0, FITTED, start, middle)
    _set_range(work, shard, 0, PASSENGERS, middle, stop)


@helper
def _send_eights(
    rows: np.ndarray, bins: np.ndarray, sides: np.ndarray, sent: np.ndarray, left: int, right: int
) -> tuple[int, int]:
    """As `_place`, for eight rows at a time, until one is unsure or few are left."""
    keep_apart()
    for at in range(0, len(rows) - 15, 8):
        mask = 0
        for i in range(8):
            mask = 2 * mask + sides[bins[rows[at + 7 - i]]]
        if rarely(mask >= UNSURE):
            break
        copy_in_order(rows, at, _LEFT_FIRST[mask], sent, (left, right - 8))
        n_left = count_ones(mask)
        left, right = left + n_left, right - 8 + n_left
    return left, right


@helper
def _send(work: Booster, shard: int, kind: int, bins: np.ndarray) -> None:
    """Rows in a bin that the threshold cuts are put aside, and then go by their values."""
    keep_small()
    number, sides, first = work.tree.node, work.sides, first_row(work, shard)
    parity, start, stop = place_of(work, shard, number, kind)
    rows, sent, left, right, last = work.rows[parity], work.rows[1 - parity], start, stop, first
    at = start
    while at < stop:
        left, right = _send_eights(rows[at:stop], bins, sides, sent, left, right)
        at = left + (stop - right) + (last - first)
        for row in rows[at : min(at + 8, stop)]:
            side, at = sides[bins[row]], at + 1
            if rarely(side == UNSURE):
                work.picked[last] = row
                last += 1
            else:
                left, right = _place(sent, int(row), left, right, int(side))
    if last > first:
        read_picked(work, first, last)
    for i in range(first, last):
        goes_left = int(work.keys[i] <= work.tree.limit)
        left, right = _place(sent, int(work.picked[i]), left, right, goes_left)
    _set_range(work, shard, work.nodes[number].child, kind, start, left)
    _set_range(work, shard, work.nodes[number].child + 1, kind, left, stop)


@inlined
def partition(work: Booster, shard: int) -> None:
    feature = work.features[work.splits[work.tree.node].feature]
    for kind in range(2):
        if feature.wide < 0:
            _send(work, shard, kind, work.bins[feature.narrow])
        else:
            _send(work, shard, kind, work.wide_bins[feature.wide])
