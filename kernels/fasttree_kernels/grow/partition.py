"""Sending a node's entries left or right, keeping their order.

On the way it finds the *neighbours*: the nearest keys on either side of the cut, between which the
threshold will lie.
"""

import numpy as np

from fasttree_kernels.data.columns import LARGEST, MISSING
from fasttree_kernels.data.keys import read_keys
from fasttree_kernels.jit import helper, inlined, lanes
from fasttree_kernels.jit.lanes import WIDTH
from fasttree_kernels.jit.native import choose, copy_records, lowest_bit
from fasttree_kernels.workspace import Workspace

BLOCK = 512  # entries handled at a time
_FIRST_BLOCK = 64  # read in full, to learn which bins are near the cut

Neighbours = tuple[int, int]


@helper
def read_column(work: Workspace, column: int, keys: np.ndarray) -> None:
    """Replace row numbers by keys: from the bins, which are likelier in cache, where they tell."""
    if work.features[column].is_exact:
        for i in range(len(keys)):
            keys[i] = work.tops[column, work.bins[keys[i], column]]
    else:
        read_keys(work.columns[column], keys)


@helper
def sides_of_keys(work: Workspace, keys: np.ndarray, n_keys: int, near: Neighbours) -> Neighbours:
    """Replace keys by 1 for left and 0 for right, and narrow the neighbours."""
    split = work.splits[work.node.draw]
    missing_side = int(split.missing_left)
    if work.features[split.column].n_levels:
        for i in range(n_keys):
            is_listed = int(work.goes_left[max(keys[i], 0)])
            keys[i] = choose(keys[i] == MISSING, missing_side, is_listed)
        return near
    low = lanes.convert(near[0], keys)
    high = lanes.convert(near[1], keys)
    one = lanes.convert(1, keys)
    for at in range(0, n_keys, WIDTH):
        some = lanes.where(lanes.positions() < n_keys - at, lanes.load(keys, at), MISSING)
        low = lanes.maximum(low, lanes.where(some <= split.key, some, MISSING))
        high = lanes.minimum(high, lanes.where(some > split.key, some, LARGEST))
        sides = lanes.where(some <= split.key, one, 0)
        lanes.store(lanes.where(some > MISSING, sides, missing_side), keys, at)
    return lanes.largest(low), lanes.smallest(high)


@inlined
def _sides_by_value(work: Workspace, rows: np.ndarray, n_rows: int, near: Neighbours) -> Neighbours:
    read_column(work, work.splits[work.node.draw].column, rows[:n_rows])
    return sides_of_keys(work, rows, n_rows, near)


@inlined
def _unsure_bins(work: Workspace, column: int, near: Neighbours) -> tuple[int, int]:
    """The first and the last bin that may hold a key between the neighbours."""
    first = last = 0
    for at in range(0, work.features[column].n_bins, WIDTH):
        tops = lanes.load(work.tops, column, at)
        first, last = first + lanes.count(tops <= near[0]), last + lanes.count(tops < near[1])
    is_last_known = near[1] < LARGEST and not work.mixed[column, last]
    return first, last - is_last_known


@inlined
def _sides_by_bin(
    work: Workspace, entries: np.ndarray, block: np.ndarray, near: Neighbours
) -> Neighbours:
    """As `_sides_by_value`, but only rows in bins near the cut wait for the user's table."""
    split, sides, unsure, places = work.splits[work.node.draw], block[0], block[1], block[2]
    column, missing_side, one = split.column, int(split.missing_left), lanes.convert(1, sides)
    for i in range(len(entries)):
        sides[i] = work.bins[entries[i].row, column]
    (first, last), n_unsure = _unsure_bins(work, column, near), 0
    for at in range(0, len(entries), WIDTH):
        bins = lanes.where(lanes.positions() < len(entries) - at, lanes.load(sides, at), 0)
        lanes.store(
            lanes.where(bins > 0, lanes.where(bins < first, one, 0), missing_side), sides, at
        )
        bits = lanes.to_bits((bins >= first) & (bins <= last))
        while bits:
            place = at + lowest_bit(bits)
            places[n_unsure], unsure[n_unsure] = place, entries[place].row
            bits, n_unsure = bits & (bits - 1), n_unsure + 1
    near = _sides_by_value(work, unsure, n_unsure, near)
    for i in range(n_unsure):
        sides[places[i]] = unsure[i]
    return near


@helper
def partition(work: Workspace, start: int, stop: int, block: np.ndarray) -> tuple[int, int, int]:
    """Split a range of the node's entries: left ones to its front, right ones to `work.spare`.

    They keep the range's own offset there, so ranges can run at once. Return the number that went
    left, and the neighbours. `block` is scratch of three rows, each for a block and one lane more.
    """
    is_ordered = work.features[work.splits[work.node.draw].column].n_levels == 0
    entries = work.entries[start:stop]
    spare = work.spare[start - work.node.start :]
    sides = block[0]
    n_left, first, near = 0, 0, (MISSING, LARGEST)
    while first < len(entries):
        moving = entries[first : first + (BLOCK if first else _FIRST_BLOCK)]
        if first and is_ordered:
            near = _sides_by_bin(work, moving, block, near)
        else:
            for i in range(len(moving)):
                sides[i] = moving[i].row
            near = _sides_by_value(work, sides, len(moving), near)
        for i in range(len(moving)):
            # Both sides get a copy and one keeps it, which costs less than a wrong guess.
            spare[first + i - n_left] = moving[i]
            entries[n_left] = moving[i]
            n_left += sides[i]
        first += len(moving)
    return n_left, near[0], near[1]


@inlined
def partition_node(work: Workspace) -> None:
    node = work.node
    node.n_left, node.low, node.high = partition(work, node.start, node.stop, work.block)
    n_right = node.stop - node.start - node.n_left
    copy_records(work.spare[:n_right], work.entries[node.start + node.n_left :])
