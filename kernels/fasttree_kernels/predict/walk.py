"""Prediction: many walks down trees take their steps in turns, so none waits for its own loads.

What is left is the number of instructions in a step, so floats and narrow keys each have their own.
"""

from typing import Any, NamedTuple

import numpy as np

from fasttree_kernels.data.keys import read_keys
from fasttree_kernels.jit import helper, inlined, kernel
from fasttree_kernels.jit.native import address_of, is_float, peek, prefetch, rarely, record_at
from fasttree_kernels.predict.narrow import numbered_level
from fasttree_kernels.predict.steps import (
    LEVEL_SET,
    Packed,
    add_leaf,
    branch_by_limit,
    branch_by_set,
    entry_of,
)

_WALK_BITS = 11
MOST_WALKS = 1 << _WALK_BITS  # in a block; the scratch has a column for each
# Enough walks to hide a miss, and few enough to keep their steps and rows in the cache.
_FLOATS_IN_FLIGHT, _KEYS_IN_FLIGHT = 80, 192
_STEPS_PER_TURN = 5  # between checks for a leaf
_STEP_SHIFT = 4  # either kind of step has 16 bytes

# The rows of the scratch. A walk's place is the distance of its step from the first, in bytes.
_PLACES, _ADDRESSES, _WALKS, _LEAVES, _TIED, _SPARE = range(6)
SCRATCH_ROWS = 6

# The address, rows, row stride and column stride of a matrix.
Cells = tuple[int, int, int, int]


class Source(NamedTuple):
    """Where a matrix of narrow keys comes from, and how best to walk it."""

    columns: np.ndarray
    first_row: int
    ties_often: bool
    # If the rows have been swept through the trees' crowns, walks start at their exits.
    labels: np.ndarray  # [tree, row]
    exits: np.ndarray  # [tree, label]


@inlined
def _step_floats(
    packed: Packed, cells: Cells, like: Any, first: int, stop: int, scratch: np.ndarray
) -> None:
    steps, places, addresses = packed.steps, scratch[_PLACES], scratch[_ADDRESSES]
    for i in range(first, stop):
        step = record_at(steps, places[i])
        value = peek(addresses[i] + int(step.test >> 3) * cells[3], like)
        place = places[i] = (int(step.child) + branch_by_limit(step, value)) << _STEP_SHIFT
        prefetch(address_of(steps) + place)  # for this walk's next turn


@inlined
def _step_narrow(
    packed: Packed, ties_often: bool, first: int, stop: int, scratch: np.ndarray
) -> int:
    """List the walks that tie, each with the place it came from, and return how many did."""
    steps, places, addresses = packed.narrow_steps, scratch[_PLACES], scratch[_ADDRESSES]
    tied, n_tied = scratch[_TIED], 0
    for i in range(first, stop):
        step = record_at(steps, places[i])
        key, limit = peek(addresses[i] + step.offset, np.uint32(0)) & step.mask, step.limit
        if ties_often or rarely(key == limit):  # a wrong guess costs more than a needless note
            tied[n_tied] = places[i] * MOST_WALKS + i
            n_tied += key == limit
        place = places[i] = (int(step.child) + (limit < key)) << _STEP_SHIFT
        prefetch(address_of(steps) + place)
    return n_tied


@helper
def _break_ties(
    packed: Packed, cells: Cells, source: Source, n_tied: int, scratch: np.ndarray
) -> None:
    ties = scratch[_TIED][:n_tied]
    for tie in ties:
        prefetch(address_of(packed.steps) + (tie >> _WALK_BITS))
    for tie in ties:  # for a set, its header and its last bits
        start = (
            address_of(packed.level_sets) + 4 * record_at(packed.steps, (tie >> _WALK_BITS)).limit
        )
        prefetch(start)
        prefetch(start + 64)
    for tie in ties:
        i, step = tie & (MOST_WALKS - 1), record_at(packed.steps, (tie >> _WALK_BITS))
        address, column = scratch[_ADDRESSES, i], int(step.test >> 3)
        if step.test & LEVEL_SET:
            level = numbered_level(peek(address + column * cells[3], np.uint32(0)))
            branch = branch_by_set(step, level, packed.level_sets)
        else:
            scratch[_SPARE, 0] = source.first_row + (address - cells[0]) // cells[2]
            read_keys(source.columns[column], scratch[_SPARE, :1])
            branch = branch_by_limit(step, scratch[_SPARE, 0])
        place = scratch[_PLACES, i] = (int(step.child) + branch) << _STEP_SHIFT
        prefetch(address_of(packed.narrow_steps) + place)


@inlined
def _drop_finished(steps: np.ndarray, first: int, stop: int, scratch: np.ndarray) -> int:
    places, addresses, walks, n_walking = (
        scratch[_PLACES],
        scratch[_ADDRESSES],
        scratch[_WALKS],
        first,
    )
    for i in range(first, stop):
        place, address, walk = places[i], addresses[i], walks[i]
        scratch[_LEAVES, walk] = place >> _STEP_SHIFT
        places[n_walking], addresses[n_walking], walks[n_walking] = place, address, walk
        n_walking += record_at(steps, place).child != place >> _STEP_SHIFT
    return n_walking


@inlined
def _walk_block(
    packed: Packed, cells: Cells, like: Any, source: Source, n_walking: int, scratch: np.ndarray
) -> None:
    """From each walk's first place and its row's address, find its leaf.

    Only the last few walks are in flight, and each that ends lets in an earlier one.
    """
    while n_walking:
        first = max(n_walking - (_FLOATS_IN_FLIGHT if is_float(like) else _KEYS_IN_FLIGHT), 0)
        for _ in range(_STEPS_PER_TURN):
            if is_float(like):
                _step_floats(packed, cells, like, first, n_walking, scratch)
                continue
            if source.ties_often:  # a constant in each call, so that each has a loop of its own
                n_tied = _step_narrow(packed, True, first, n_walking, scratch)
            else:
                n_tied = _step_narrow(packed, False, first, n_walking, scratch)
            _break_ties(packed, cells, source, n_tied, scratch)
        if is_float(like):
            n_walking = _drop_finished(packed.steps, first, n_walking, scratch)
        else:
            n_walking = _drop_finished(packed.narrow_steps, first, n_walking, scratch)


@inlined
def _entry(packed: Packed, like: Any, leaf: int) -> int:
    return entry_of(packed, leaf) if is_float(like) else packed.narrow_steps[leaf].limit - 1


@inlined
def _deliver(packed: Packed, like: Any, tree: int, leaves: np.ndarray, out: np.ndarray) -> None:
    if not is_float(out[0, 0]):
        for i in range(len(leaves)):
            out[i, tree] = leaves[i] - packed.roots[tree]
        return
    table, weight, first = packed.table, packed.tree_weights[tree], packed.first_outputs[tree]
    if table.shape[1] == 1:
        for i in range(len(leaves)):
            out[i, first] += weight * table[_entry(packed, like, leaves[i]), 0]
    elif table.shape[1] == 2:
        for i in range(len(leaves)):
            entry = _entry(packed, like, leaves[i])
            one, other = weight * table[entry, 0], weight * table[entry, 1]
            out[i, first] += one
            out[i, first + 1] += other
    else:
        for i in range(len(leaves)):
            add_leaf(table, _entry(packed, like, leaves[i]), weight, out, i, first)


@kernel
def walk(
    packed: Packed, cells: Cells, like: Any, source: Source, scratch: np.ndarray, out: np.ndarray
) -> None:
    """Walk the rows of a matrix of floats or narrow keys, of the type of `like`, down every tree.

    Into integers, write [row, tree] leaves; to floats, add [row, output] sums, tree by tree.
    """
    address, n_rows, row_stride, _ = cells
    roots, block = packed.roots, scratch.shape[1]
    labels, exits = source.labels, source.exits
    trees_at_once = max(block // n_rows, 1)
    for first_tree in range(0, len(roots), trees_at_once):
        trees = range(first_tree, min(first_tree + trees_at_once, len(roots)))
        for first_row in range(0, n_rows, block):
            n_block, n_walks = min(block, n_rows - first_row), 0
            for tree in trees:
                for i in range(n_block):
                    node = exits[tree, labels[tree, first_row + i]] if len(labels) else roots[tree]
                    scratch[_PLACES, n_walks + i] = node << _STEP_SHIFT
                    scratch[_ADDRESSES, n_walks + i] = address + (first_row + i) * row_stride
                    scratch[_WALKS, n_walks + i] = n_walks + i
                n_walks += n_block
            if len(labels):
                n_walks = _drop_finished(packed.narrow_steps, 0, n_walks, scratch)
            _walk_block(packed, cells, like, source, n_walks, scratch)
            for tree in trees:
                leaves = scratch[_LEAVES, (tree - first_tree) * n_block :][:n_block]
                _deliver(packed, like, tree, leaves, out[first_row:])
