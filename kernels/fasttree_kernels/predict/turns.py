"""Many walks down trees take their steps in turns, so that none waits for its own loads.

A step is four loops over the walks. Two only load, their values and then their next short steps, so
many loads are under way at once; the other two do all the arithmetic, in lanes.
"""

from typing import Any, NamedTuple

import numpy as np

from fasttree_kernels.data.columns import MISSING
from fasttree_kernels.data.keys import read_keys
from fasttree_kernels.jit import helper, inlined, lanes
from fasttree_kernels.jit.hints import keep_apart
from fasttree_kernels.jit.lanes import WIDTH
from fasttree_kernels.jit.native import (
    address_of,
    choose,
    highest_bit,
    is_float,
    lowest_bit,
    peek,
    prefetch,
    reinterpret,
)
from fasttree_kernels.predict.short_steps import (
    NO_ROOM,
    are_leaves,
    column_and_flags_in,
    columns_of,
    decide,
    leap_in,
    limit_in,
)
from fasttree_kernels.predict.steps import (
    LEVEL_SET,
    MULTIWAY,
    Packed,
    branch_by_limit,
    branch_by_set,
    branch_of,
)

# Enough walks to hide a miss, and few enough to keep their steps and rows in the cache.
_IN_FLIGHT = 192
# A walk reads most lines of a short row of floats. They are fetched early, so fewer walks will do.
_CACHE_LINE, _SHORT_ROW, _FEW_IN_FLIGHT = 64, 320, 112
# Walks are marked in a word, since stores to a list that grows by a test hold up later loads.
_BITS = 64

SCRATCH_LONGS, SCRATCH_WORDS = 3, 5  # the arrays of `Walks`
SPARE_PLACES = 2 * WIDTH  # in each: to align it, and for the last lanes

# The address, rows, row stride and column stride of a matrix.
Cells = tuple[int, int, int, int]
# For narrow keys: the columns that they were made from, and the number of their first row there.
# Then, if the rows have been swept through crowns, [tree, row] labels and [tree, label] exits.
Source = tuple[np.ndarray, int, np.ndarray, np.ndarray]


class Walks(NamedTuple):
    addresses: np.ndarray  # of their rows
    shorts: np.ndarray  # their next steps
    value_addresses: np.ndarray  # of what those test
    values: np.ndarray  # as 32 bits, like all that follow
    nodes: np.ndarray
    numbers: np.ndarray  # the places of their leaves
    leaves: np.ndarray
    tied: np.ndarray


@inlined
def walks_in(longs: np.ndarray, words: np.ndarray) -> Walks:
    """Each array starts on a cache line."""
    a, b = -address_of(longs) % _CACHE_LINE // 8, -address_of(words) % _CACHE_LINE // 4
    values, nodes, numbers = words[0, b:], words[1, b:], words[2, b:]
    leaves, tied = words[3, b:], words[4, b:]
    return Walks(longs[0, a:], longs[1, a:], longs[2, a:], values, nodes, numbers, leaves, tied)


@inlined
def _fetch_line(addresses: np.ndarray, line: int) -> None:
    for i in range(len(addresses) - 1, -1, -1):
        prefetch(addresses[i] + line * _CACHE_LINE)


@inlined
def _load_shorts(packed: Packed, first: int, stop: int, walks: Walks) -> None:
    for i in range(first, stop):
        walks.shorts[i] = packed.shorts[np.uint32(walks.nodes[i])]


@inlined
def _load_values(
    test_bits: int, stride: int, like: Any, first: int, stop: int, walks: Walks
) -> None:
    for at in range(first, stop, WIDTH):
        offsets = columns_of(lanes.load(walks.shorts, at), test_bits) * stride
        lanes.store(lanes.load(walks.addresses, at) + offsets, walks.value_addresses, at)
    for i in range(first, stop):
        address = walks.value_addresses[i]
        if lanes.is_double(lanes.convert(0, like)):
            walks.values[i] = reinterpret(np.float32(peek(address, like)), np.int32(0))
        else:
            walks.values[i] = peek(address, np.int32(0))


@inlined
def _move(test_bits: int, like: Any, first: int, stop: int, walks: Walks) -> int:
    """Walks that tie stay where they are. List them, and return how many there are."""
    n_tied = 0
    for start in range(first, stop, _BITS):
        bits = 0
        for at in range(start, min(start + _BITS, stop), WIDTH):
            shorts, values = lanes.load(walks.shorts, at), lanes.load(walks.values, at)
            moves, ties = decide(shorts, values, like, test_bits)
            lanes.store(lanes.load(walks.nodes, at) + moves, walks.nodes, at)
            bits |= lanes.to_bits(ties & (lanes.positions() < stop - at)) << (at - start)
        while bits:
            walks.tied[n_tied], n_tied = start + lowest_bit(bits), n_tied + 1
            bits &= bits - 1
    return n_tied


@inlined
def _break_ties(
    packed: Packed, cells: Cells, like: Any, source: Source, n_tied: int, walks: Walks
) -> None:
    nodes, shorts, addresses = walks.nodes, walks.shorts, walks.addresses
    ties, level_sets, (columns, first_row, _, _) = walks.tied[:n_tied], packed.level_sets, source
    first_address, _, row_stride, column_stride = cells
    if is_float(like):
        for i in ties:
            step = packed.steps[np.uint32(nodes[i])]
            value = peek(addresses[i] + int(step.test >> 3) * column_stride, like)
            nodes[i] = int(step.child) + branch_by_limit(step, value)
        return
    for i in ties:  # for a set, its header and its last bits
        start = address_of(level_sets) + 4 * limit_in(shorts[i])
        prefetch(start)
        prefetch(start + 64)
    for i in ties:
        test, limit = column_and_flags_in(shorts[i], packed.test_bits), limit_in(shorts[i])
        if test & LEVEL_SET and limit != NO_ROOM:
            level = choose(walks.values[i] < 0, int(MISSING), int(walks.values[i]))
            branch = branch_by_set(level_sets, limit, test & MULTIWAY == MULTIWAY, level)
            nodes[i] += leap_in(shorts[i], packed.test_bits) + branch
        else:
            step = packed.steps[np.uint32(nodes[i])]
            key = walks.value_addresses[:1]  # free until the next step; a row goes in, a key out
            key[0] = first_row + (addresses[i] - first_address) // row_stride
            read_keys(columns[step.test >> 3], key)
            nodes[i] = int(step.child) + branch_of(step, key[0], level_sets)


@inlined
def _drop_finished(test_bits: int, first: int, stop: int, walks: Walks) -> int:
    """Note the leaves that walks have reached, and fill their gaps with the last walks."""
    addresses, shorts, _, _, nodes, numbers, leaves, _ = walks
    for start in range(first + (stop - 1 - first) // _BITS * _BITS, first - 1, -_BITS):
        finished = 0
        for at in range(start, min(start + _BITS, stop), WIDTH):
            found = are_leaves(lanes.load(shorts, at), test_bits) & (lanes.positions() < stop - at)
            finished |= lanes.to_bits(found) << (at - start)
        while finished:
            bit, stop = highest_bit(finished), stop - 1
            i, finished = start + bit, finished ^ (1 << bit)
            leaves[numbers[i]] = nodes[i]
            nodes[i], shorts[i] = nodes[stop], shorts[stop]
            addresses[i], numbers[i] = addresses[stop], numbers[stop]
    return stop


@helper
def find_leaves(
    packed: Packed, cells: Cells, like: Any, source: Source, n_walking: int, walks: Walks
) -> None:
    """From each walk's first node and its row's address, find its leaf.

    Only the last few walks are in flight, and each that ends lets in an earlier one.
    """
    keep_apart()
    _load_shorts(packed, 0, n_walking, walks)
    n_walking = _drop_finished(packed.test_bits, 0, n_walking, walks)
    (_, _, row_stride, column_stride), fetched = cells, n_walking
    has_short_rows = is_float(like) and _CACHE_LINE <= row_stride <= _SHORT_ROW
    n_in_flight = _FEW_IN_FLIGHT if has_short_rows else _IN_FLIGHT
    if is_float(like) and row_stride > _SHORT_ROW:  # nearly every step misses the cache
        n_in_flight = n_walking
    while n_walking:
        first = max(n_walking - n_in_flight, 0) & -WIDTH
        next_up = walks.addresses[max(first - n_in_flight, 0) : min(first, fetched)]
        fetched = max(first - n_in_flight, 0)
        for step in range(packed.steps_per_turn):
            if has_short_rows and step * _CACHE_LINE < row_stride:
                _fetch_line(next_up, step)
            _load_values(packed.test_bits, column_stride, like, first, n_walking, walks)
            n_tied = _move(packed.test_bits, like, first, n_walking, walks)
            if n_tied:
                _break_ties(packed, cells, like, source, n_tied, walks)
            _load_shorts(packed, first, n_walking, walks)
        n_walking = _drop_finished(packed.test_bits, first, n_walking, walks)
