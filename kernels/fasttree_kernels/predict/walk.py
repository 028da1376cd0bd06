"""Prediction: many walks down trees take their steps in turns, so none waits for its own loads.

What is left is the number of instructions in a step, so floats and narrow keys each have their own.
"""

from typing import Any

import numpy as np

from fasttree_kernels.data.keys import read_keys
from fasttree_kernels.jit import helper, inlined, kernel
from fasttree_kernels.jit.hints import keep_apart
from fasttree_kernels.jit.native import (
    address_of,
    choose,
    is_float,
    lowest_bit,
    peek,
    prefetch,
    rarely,
    record_at,
    reinterpret,
)
from fasttree_kernels.predict.narrow import OF_MULTIWAY_SET, OF_SET, SET_PLACE, numbered_level
from fasttree_kernels.predict.steps import (
    MISSING_RIGHT,
    Packed,
    add_leaf,
    branch_by_set,
    branch_of,
    entry_of,
)

# Enough walks to hide a miss, and few enough to keep their steps and rows in the cache.
_IN_FLIGHT = 192
# A walk reads most lines of a short row of floats. They are fetched early, so fewer walks will do.
_CACHE_LINE, _SHORT_ROW, _FEW_IN_FLIGHT = 64, 320, 48
# Walks are marked in a word, since stores to a list that grows by a test hold up later loads.
_BITS = 64
_MANY_MISSING = 64  # in a block, after which the rest are expected
_OUTPUTS_PER_WALK = 6  # that can be looked through in a fraction of its time
_STEP_SHIFT = 4  # either kind of step has 16 bytes

# The rows of the scratch. A walk's place is the distance of its step from the first, in bytes.
_PLACES, _ADDRESSES, _WALKS, _LEAVES, _TIED, _SPARE = range(6)
SCRATCH_ROWS = 6

# The address, rows, row stride and column stride of a matrix.
Cells = tuple[int, int, int, int]
Walks = tuple[np.ndarray, np.ndarray]  # their places, and their rows' addresses
# For narrow keys: the columns that they were made from, and the number of their first row there.
# Then, if the rows have been swept through crowns, [tree, row] labels and [tree, label] exits.
Source = tuple[np.ndarray, int, np.ndarray, np.ndarray]


@inlined
def _compare_floats(
    steps: np.ndarray, walks: Walks, stride: int, like: Any, expects_missing: bool
) -> int:
    (places, addresses), n_missing = walks, 0
    for i in range(len(places) - 1, -1, -1):
        step = record_at(steps, places[i])
        value = peek(addresses[i] + int(step.test >> 3) * stride, like)
        branch = int(value > reinterpret(step.limit, np.float64(0)))
        missing_right = (int(step.test) & MISSING_RIGHT) >> 1
        if expects_missing:
            branch |= int(value != value) & missing_right
        elif rarely(value != value):
            branch, n_missing = missing_right, n_missing + 1
        place = places[i] = (int(step.child) + branch) << _STEP_SHIFT
        prefetch(address_of(steps) + place)  # for this walk's next turn
    return n_missing


@helper
def _step_floats(steps: np.ndarray, walks: Walks, stride: int, like: Any, n_missing: int) -> int:
    """Count on the values that were missing unexpectedly, each at the cost of a wrong guess."""
    keep_apart()
    if n_missing < _MANY_MISSING:
        return n_missing + _compare_floats(steps, walks, stride, like, False)
    return n_missing + _compare_floats(steps, walks, stride, like, True)


@inlined
def _fetch_line(addresses: np.ndarray, line: int) -> None:
    for i in range(len(addresses) - 1, -1, -1):
        prefetch(addresses[i] + line * _CACHE_LINE)


@helper
def _step_narrow(steps: np.ndarray, first: int, stop: int, scratch: np.ndarray) -> int:
    """Walks that tie stay where they are. List them, and return how many there are."""
    keep_apart()
    places, addresses, tied, n_tied = scratch[_PLACES], scratch[_ADDRESSES], scratch[_TIED], 0
    for end in range(stop, first, -_BITS):
        ties = 0
        for i in range(max(end - _BITS, first), end):
            step = record_at(steps, places[i])
            key, limit = peek(addresses[i] + step.offset, np.uint32(0)) & step.mask, step.limit
            place = (int(step.child) + (limit < key)) << _STEP_SHIFT
            ties, place = 2 * ties + (key == limit), choose(key == limit, places[i], place)
            places[i] = place
            prefetch(address_of(steps) + place)
        while ties:
            tied[n_tied], n_tied, ties = end - 1 - lowest_bit(ties), n_tied + 1, ties & (ties - 1)
    return n_tied


@helper
def _break_ties(
    packed: Packed, cells: Cells, source: Source, n_tied: int, scratch: np.ndarray
) -> None:
    ties, places, addresses = scratch[_TIED][:n_tied], scratch[_PLACES], scratch[_ADDRESSES]
    steps, level_sets, (columns, first_row, _, _) = packed.narrow_steps, packed.level_sets, source
    for i in ties:  # for a set, its header and its last bits
        start = address_of(level_sets) + 4 * (record_at(steps, places[i]).limit & SET_PLACE)
        prefetch(start)
        prefetch(start + 64)
    for i in ties:
        step = record_at(steps, places[i])
        if step.limit & OF_SET:
            level = numbered_level(peek(addresses[i] + step.offset + cells[3], np.uint32(0)))
            is_multiway = step.limit & OF_MULTIWAY_SET > 0
            branch = branch_by_set(level_sets, step.limit & SET_PLACE, is_multiway, level)
        else:
            exact, key = record_at(packed.steps, places[i]), scratch[_SPARE][:1]
            key[0] = first_row + (addresses[i] - cells[0]) // cells[2]
            read_keys(columns[exact.test >> 3], key)
            branch = branch_of(exact, key[0], level_sets)
        place = places[i] = (int(step.child) + branch) << _STEP_SHIFT
        prefetch(address_of(steps) + place)


@inlined
def _drop_finished(steps: np.ndarray, first: int, stop: int, scratch: np.ndarray) -> int:
    """Note the leaves that walks have reached, and fill their gaps with the last walks."""
    places, addresses, walks = scratch[_PLACES], scratch[_ADDRESSES], scratch[_WALKS]
    for end in range(stop, first, -_BITS):
        finished = 0
        for i in range(max(end - _BITS, first), end):
            is_leaf = record_at(steps, places[i]).child == places[i] >> _STEP_SHIFT
            finished = 2 * finished + is_leaf
        while finished:
            i, finished, stop = end - 1 - lowest_bit(finished), finished & (finished - 1), stop - 1
            scratch[_LEAVES, walks[i]] = places[i] >> _STEP_SHIFT
            places[i], addresses[i], walks[i] = places[stop], addresses[stop], walks[stop]
    return stop


@inlined
def _walk_block(
    packed: Packed, cells: Cells, like: Any, source: Source, n_walking: int, scratch: np.ndarray
) -> None:
    """From each walk's first place and its row's address, find its leaf.

    Only the last few walks are in flight, and each that ends lets in an earlier one.
    """
    row_stride, fetched, n_missing = cells[2], n_walking, 0
    has_short_rows = is_float(like) and _CACHE_LINE <= row_stride <= _SHORT_ROW
    n_in_flight = _FEW_IN_FLIGHT if has_short_rows else _IN_FLIGHT
    if is_float(like) and row_stride > _SHORT_ROW:  # nearly every step misses the cache
        n_in_flight = n_walking
    while n_walking:
        first = max(n_walking - n_in_flight, 0)
        next_up = scratch[_ADDRESSES, max(first - n_in_flight, 0) : min(first, fetched)]
        fetched = max(first - n_in_flight, 0)
        walks = scratch[_PLACES][first:n_walking], scratch[_ADDRESSES][first:n_walking]
        for step in range(packed.steps_per_turn):
            if is_float(like):
                if has_short_rows and step * _CACHE_LINE < row_stride:
                    _fetch_line(next_up, step)
                n_missing = _step_floats(packed.steps, walks, cells[3], like, n_missing)
                continue
            n_tied = _step_narrow(packed.narrow_steps, first, n_walking, scratch)
            if n_tied:
                _break_ties(packed, cells, source, n_tied, scratch)
        if is_float(like):
            n_walking = _drop_finished(packed.steps, first, n_walking, scratch)
        else:
            n_walking = _drop_finished(packed.narrow_steps, first, n_walking, scratch)


@inlined
def _start_walks(
    packed: Packed,
    cells: Cells,
    source: Source,
    tree: int,
    rows: np.ndarray,
    first: int,
    scratch: np.ndarray,
) -> None:
    """Give some rows the walks from `first` on, last row first.

    So rows come into flight in the order of their memory, which the processor then reads ahead.
    """
    places, addresses, walks = scratch[_PLACES], scratch[_ADDRESSES], scratch[_WALKS]
    (_, _, labels, exits), root = source, packed.members[tree].root
    for i in range(len(rows)):
        slot = first + len(rows) - 1 - i
        places[slot], walks[slot] = root << _STEP_SHIFT, first + i
        addresses[slot] = cells[0] + rows[i] * cells[2]
    for i in range(len(rows) if len(labels) else 0):
        places[first + len(rows) - 1 - i] = exits[tree, labels[tree, rows[i]]] << _STEP_SHIFT


@inlined
def _entry(packed: Packed, like: Any, leaf: int) -> int:
    return entry_of(packed, leaf) if is_float(like) else packed.narrow_steps[leaf].limit - 1


@inlined
def _deliver(
    packed: Packed, like: Any, tree: int, rows: np.ndarray, leaves: np.ndarray, out: np.ndarray
) -> None:
    member, table = packed.members[tree], packed.table
    root, weight, first = member.root, member.weight, member.first_output
    if not is_float(out[0, 0]):
        for i in range(len(rows)):
            out[rows[i], tree] = leaves[i] - root
        return
    if table.shape[1] == 1:
        for i in range(len(rows)):
            out[rows[i], first] += weight * table[_entry(packed, like, leaves[i]), 0]
    elif table.shape[1] == 2:
        for i in range(len(rows)):
            entry, row = _entry(packed, like, leaves[i]), rows[i]
            one, other = weight * table[entry, 0], weight * table[entry, 1]
            out[row, first] += one
            out[row, first + 1] += other
    else:
        for i in range(len(rows)):
            add_leaf(table, _entry(packed, like, leaves[i]), weight, out, rows[i], first)


@inlined
def _keep_open(rows: np.ndarray, sums: np.ndarray, safe_lead: float) -> int:
    """Keep the rows whose largest sum could still be overtaken, and return how many."""
    n_open = 0
    for row in rows:
        largest = second = 0.0
        for value in sums[row]:
            largest, second = max(largest, value), max(second, min(largest, value))
        rows[n_open] = row
        n_open += largest - second <= safe_lead
    return n_open


@kernel
def walk(
    packed: Packed,
    cells: Cells,
    like: Any,
    source: Source,
    safe_leads: np.ndarray,
    rows: np.ndarray,
    scratch: np.ndarray,
    out: np.ndarray,
) -> None:
    """Walk the rows of a matrix of floats or narrow keys, of the type of `like`, down every tree.

    Into integers, write [row, tree] leaves; to floats, add [row, output] sums, tree by tree. Given
    `safe_leads`, a row skips all trees from the first before which its largest sum has that lead.
    `rows` is scratch, with a place for each.
    """
    n_trees, block, first_tree, next_check = len(packed.members), scratch.shape[1], 0, 0
    for i in range(len(rows)):
        rows[i] = i
    while first_tree < n_trees and len(rows):
        trees = range(first_tree, min(first_tree + max(block // len(rows), 1), n_trees))
        for first_row in range(0, len(rows), block):
            some, n_walking = rows[first_row : first_row + block], 0
            for tree in trees:
                _start_walks(packed, cells, source, tree, some, n_walking, scratch)
                n_walking += len(some)
            if len(source[2]):  # some exits are leaves
                n_walking = _drop_finished(packed.narrow_steps, 0, n_walking, scratch)
            _walk_block(packed, cells, like, source, n_walking, scratch)
            for tree in trees:
                leaves = scratch[_LEAVES, (tree - first_tree) * len(some) :]
                _deliver(packed, like, tree, some, leaves, out)
        first_tree = trees.stop
        if next_check <= first_tree < len(safe_leads) and safe_leads[first_tree] < np.inf:
            rows = rows[: _keep_open(rows, out, safe_leads[first_tree])]
            next_check = first_tree + 2 + out.shape[1] // _OUTPUTS_PER_WALK
