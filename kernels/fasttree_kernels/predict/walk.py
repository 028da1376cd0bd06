"""Prediction: many walks down trees take their steps in turns, so none waits for its own loads.

What is left is the number of instructions in a step, so floats and narrow keys each have their own.
"""

from typing import Any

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

MOST_WALKS = 2048  # in flight; the scratch has a column for each
_STEPS_PER_TURN = 5  # between checks for a leaf
_STEP_SHIFT = 4  # either kind of step has 16 bytes

# The rows of the scratch. A walk's place is the distance of its step from the first, in bytes.
_PLACES, _ADDRESSES, _WALKS, _LEAVES, _TIED, _SPARE = range(6)
SCRATCH_ROWS = 6

# The address, rows, row stride and column stride of a matrix.
Cells = tuple[int, int, int, int]
# The columns that a matrix of narrow keys was made from, and the number of its first row there.
Source = tuple[np.ndarray, int]


@inlined
def _step_floats(
    packed: Packed, cells: Cells, like: Any, n_walking: int, scratch: np.ndarray
) -> None:
    steps, places, addresses = packed.steps, scratch[_PLACES], scratch[_ADDRESSES]
    for i in range(n_walking):
        step = record_at(steps, places[i])
        value = peek(addresses[i] + int(step.test >> 3) * cells[3], like)
        place = places[i] = (int(step.child) + branch_by_limit(step, value)) << _STEP_SHIFT
        prefetch(address_of(steps) + place)  # for this walk's next turn


@inlined
def _step_narrow(packed: Packed, ties_often: bool, n_walking: int, scratch: np.ndarray) -> int:
    """List the walks that tie, each with the place it came from, and return how many did."""
    steps, places, addresses = packed.narrow_steps, scratch[_PLACES], scratch[_ADDRESSES]
    tied, n_tied = scratch[_TIED], 0
    for i in range(n_walking):
        step = record_at(steps, places[i])
        key, limit = peek(addresses[i] + step.offset, np.uint32(0)) & step.mask, step.limit
        if ties_often or rarely(key == limit):  # a wrong guess costs more than a needless note
            tied[n_tied] = places[i] * MOST_WALKS + i
            n_tied += key == limit
        place = places[i] = (int(step.child) + (key > limit)) << _STEP_SHIFT
        prefetch(address_of(steps) + place)
    return n_tied


@helper
def _break_ties(
    packed: Packed, cells: Cells, source: Source, n_tied: int, scratch: np.ndarray
) -> None:
    for tie in scratch[_TIED, :n_tied]:
        prefetch(address_of(packed.steps) + tie // MOST_WALKS)
    for tie in scratch[_TIED, :n_tied]:  # for a set, its header and its last bits
        start = address_of(packed.level_sets) + 4 * record_at(packed.steps, tie // MOST_WALKS).limit
        prefetch(start)
        prefetch(start + 64)
    for tie in scratch[_TIED, :n_tied]:
        i, step = tie & (MOST_WALKS - 1), record_at(packed.steps, tie // MOST_WALKS)
        address, column = scratch[_ADDRESSES, i], int(step.test >> 3)
        if step.test & LEVEL_SET:
            level = numbered_level(peek(address + column * cells[3], np.uint32(0)))
            branch = branch_by_set(step, level, packed.level_sets)
        else:
            scratch[_SPARE, 0] = source[1] + (address - cells[0]) // cells[2]
            read_keys(source[0][column], scratch[_SPARE, :1])
            branch = branch_by_limit(step, scratch[_SPARE, 0])
        place = scratch[_PLACES, i] = (int(step.child) + branch) << _STEP_SHIFT
        prefetch(address_of(packed.narrow_steps) + place)


@inlined
def _drop_finished(steps: np.ndarray, n_before: int, scratch: np.ndarray) -> int:
    places, addresses, walks, n_walking = scratch[_PLACES], scratch[_ADDRESSES], scratch[_WALKS], 0
    for i in range(n_before):
        place, address, walk = places[i], addresses[i], walks[i]
        scratch[_LEAVES, walk] = place >> _STEP_SHIFT
        places[n_walking], addresses[n_walking], walks[n_walking] = place, address, walk
        n_walking += record_at(steps, place).child != place >> _STEP_SHIFT
    return n_walking


@inlined
def _walk_block(
    packed: Packed, cells: Cells, like: Any, source: Source, n_walking: int, scratch: np.ndarray
) -> None:
    """From each walk's first place and its row's address, find its leaf."""
    while n_walking:
        for _ in range(_STEPS_PER_TURN):
            if is_float(like):
                _step_floats(packed, cells, like, n_walking, scratch)
            elif len(packed.level_sets):
                _break_ties(
                    packed, cells, source, _step_narrow(packed, True, n_walking, scratch), scratch
                )
            else:
                _break_ties(
                    packed, cells, source, _step_narrow(packed, False, n_walking, scratch), scratch
                )
        if is_float(like):
            n_walking = _drop_finished(packed.steps, n_walking, scratch)
        else:
            n_walking = _drop_finished(packed.narrow_steps, n_walking, scratch)


@inlined
def _deliver(packed: Packed, like: Any, tree: int, leaves: np.ndarray, out: np.ndarray) -> None:
    root, weight = packed.roots[tree], packed.tree_weights[tree]
    table, first = packed.table, packed.first_outputs[tree]
    for i in range(len(leaves)):
        if not is_float(out[0, 0]):
            out[i, tree] = leaves[i] - root
        elif is_float(like):
            add_leaf(table, entry_of(packed, leaves[i]), weight, out, i, first)
        else:
            add_leaf(table, packed.narrow_steps[leaves[i]].limit - 1, weight, out, i, first)


@kernel
def walk(
    packed: Packed, cells: Cells, like: Any, source: Source, scratch: np.ndarray, out: np.ndarray
) -> None:
    """Walk the rows of a matrix of floats or narrow keys, of the type of `like`, down every tree.

    Into integers, write [row, tree] leaves; to floats, add [row, output] sums, tree by tree.
    """
    address, n_rows, row_stride, _ = cells
    roots, block = packed.roots, scratch.shape[1]
    trees_at_once = max(block // n_rows, 1)
    for first_tree in range(0, len(roots), trees_at_once):
        trees = range(first_tree, min(first_tree + trees_at_once, len(roots)))
        for first_row in range(0, n_rows, block):
            n_block, n_walks = min(block, n_rows - first_row), 0
            for tree in trees:
                for i in range(n_block):
                    scratch[_PLACES, n_walks + i] = roots[tree] << _STEP_SHIFT
                    scratch[_ADDRESSES, n_walks + i] = address + (first_row + i) * row_stride
                    scratch[_WALKS, n_walks + i] = n_walks + i
                n_walks += n_block
            _walk_block(packed, cells, like, source, n_walks, scratch)
            for tree in trees:
                leaves = scratch[_LEAVES, (tree - first_tree) * n_block :][:n_block]
                _deliver(packed, like, tree, leaves, out[first_row:])
