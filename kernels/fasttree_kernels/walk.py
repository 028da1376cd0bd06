"""Prediction: many walks down trees take their steps in turns, so none waits for its own loads."""

from typing import Any, NamedTuple

import numpy as np

from fasttree_kernels.columns import MISSING
from fasttree_kernels.jit import inlined, kernel, record
from fasttree_kernels.jit.native import (
    address_of,
    choose,
    is_float,
    peek,
    prefetch,
    rarely,
    reinterpret,
    wrapped,
)

# A walk moves to `child`, or to the node after it if its value is over `limit`: a key, or the bits
# of a float64. `test` is the column's number times 8, plus the flags below.
STEP = record(limit=np.int64, child=np.uint32, test=np.uint32)

# A leaf is its own child. Its limit is this NaN plus its *outcome*: no float is over that, nor is
# the zero that leaves read among keys.
LEAF_LIMIT = 0x7FF8 << 48

# Where missing goes right, 1 is taken from the key, which turns the lowest into the highest.
MISSING_RIGHT = 2
# `limit` is a mask of the levels that go right, under a high bit that no level is over.
LEVEL_MASK = 1
MASK_LEVELS = 61  # and then the bit for missing
# `limit` is a place in `level_sets`: the branch for missing, then a number n and n levels that go
# left, ascending; or -1 for n, and a bit for each level that goes left.
LEVEL_SET = 4
# As a list in LEVEL_SET, but the ith level takes branch i, and all others count as missing.
MULTIWAY = LEVEL_SET | LEVEL_MASK

SCRATCH_ROWS = 5
_STEP_BYTES = STEP.itemsize
BLOCK = 256  # walks in flight
_STEPS_PER_TURN = 5  # between checks for a leaf


class Packed(NamedTuple):
    """Trees ready for walking."""

    steps: np.ndarray
    level_sets: np.ndarray
    roots: np.ndarray
    # For votes. An outcome under the number of classes is a vote for that class alone; the others
    # number the rows of `shares`, from there on.
    tree_weights: np.ndarray
    shares: np.ndarray


@inlined
def index_in_list(level_sets: np.ndarray, place: int, level: int) -> int:
    """-1 if the level is not there."""
    first, size = place + 2, level_sets[place + 1]
    if 0 <= level < size and level_sets[first + level] == level:
        return level
    low, high = first, first + size
    while high - low > 1:
        middle = (low + high) >> 1
        low, high = (middle, high) if level_sets[middle] <= level else (low, middle)
    return low - first if size and level_sets[low] == level else -1


@inlined
def _branch_by_set(step: Any, level: int, level_sets: np.ndarray) -> int:
    place, is_multiway = step.limit, step.test & MULTIWAY == MULTIWAY
    if level == MISSING:
        return level_sets[place]
    if level_sets[place + 1] < 0:
        return 1 - ((level_sets[place + 2 + (level >> 5)] >> (level & 31)) & 1)
    index = index_in_list(level_sets, place, level)
    if is_multiway:
        return index if index >= 0 else level_sets[place]
    return index < 0


@inlined
def _branch_by_limit(step: Any, value: Any) -> int:
    """For any step without a LEVEL_SET."""
    test, limit = int(step.test), step.limit
    missing_right = (test & MISSING_RIGHT) >> 1
    if is_float(value):
        if rarely(value != value):
            return missing_right
        return int(value > reinterpret(limit, np.float64(0)))
    bit = choose(np.uint64(value) < np.uint64(MASK_LEVELS), int(value), MASK_LEVELS)
    lowered = wrapped(np.uint64(value) - np.uint64(missing_right))
    return (lowered > limit) + ((limit >> bit) & test & LEVEL_MASK)


@inlined
def branch_of(step: Any, value: Any, level_sets: np.ndarray) -> int:
    """The child that a float or a key goes to, counted from the first."""
    if step.test & LEVEL_SET:
        return _branch_by_set(step, int(value), level_sets)
    return _branch_by_limit(step, value)


@inlined
def _step_all(
    packed: Packed, column_stride: int, like: Any, n_walking: int, scratch: np.ndarray
) -> None:
    """Steps with a level set are put off to a loop of their own, so that neither has to guess."""
    steps, nodes, rows, put_off, n_put_off = packed.steps, scratch[0], scratch[1], scratch[4], 0
    has_sets = len(packed.level_sets) > 0
    for i in range(n_walking):
        step = steps[nodes[i]]
        value = peek(rows[i] + int(step.test >> 3) * column_stride, like)
        if not is_float(like) and has_sets:
            put_off[n_put_off] = nodes[i] * BLOCK + i
            n_put_off += step.test & LEVEL_SET != 0
        node = nodes[i] = int(step.child) + _branch_by_limit(step, value)
        prefetch(address_of(steps) + node * _STEP_BYTES)  # for this walk's next turn
    for place in put_off[:n_put_off]:
        i, step = place & (BLOCK - 1), steps[place // BLOCK]
        level = int(peek(rows[i] + int(step.test >> 3) * column_stride, like))
        nodes[i] = int(step.child) + _branch_by_set(step, level, packed.level_sets)


@inlined
def _walk_block(
    packed: Packed, column_stride: int, like: Any, n_walking: int, scratch: np.ndarray
) -> None:
    """From each walk's first node and its row's address, find its leaf."""
    nodes, rows, walks, leaves = scratch[0], scratch[1], scratch[2], scratch[3]
    while n_walking:
        for _ in range(_STEPS_PER_TURN):
            _step_all(packed, column_stride, like, n_walking, scratch)
        n_before, n_walking = n_walking, 0
        for i in range(n_before):
            node, walk = nodes[i], walks[i]
            leaves[walk] = node
            nodes[n_walking], rows[n_walking], walks[n_walking] = node, rows[i], walk
            n_walking += packed.steps[node].child != node


@inlined
def outcome_of(packed: Packed, leaf: int) -> int:
    return packed.steps[leaf].limit - LEAF_LIMIT


@inlined
def add_vote(packed: Packed, outcome: int, weight: float, votes: np.ndarray, row: int) -> None:
    n_classes = votes.shape[1]
    if outcome < n_classes:
        votes[row, outcome] += weight
    else:
        for k in range(n_classes):
            votes[row, k] += weight * packed.shares[outcome - n_classes, k]


@kernel
def walk(
    packed: Packed,
    cells: tuple[int, int, int, int],
    like: Any,
    scratch: np.ndarray,
    out: np.ndarray,
) -> None:
    """Walk rows down every tree.

    `cells` is (address, rows, row stride, column stride) of a matrix of floats or keys of the type
    of `like`. Into integers, write [row, tree] leaves; to floats, add [row, class] votes, tree by
    tree.
    """
    address, n_rows, row_stride, column_stride = cells
    roots, trees_at_once = packed.roots, max(BLOCK // n_rows, 1)
    for first_tree in range(0, len(roots), trees_at_once):
        trees = range(first_tree, min(first_tree + trees_at_once, len(roots)))
        for first_row in range(0, n_rows, BLOCK):
            n_block, n_walks = min(BLOCK, n_rows - first_row), 0
            for tree in trees:
                for i in range(n_block):
                    scratch[0, n_walks + i], scratch[2, n_walks + i] = roots[tree], n_walks + i
                    scratch[1, n_walks + i] = address + (first_row + i) * row_stride
                n_walks += n_block
            _walk_block(packed, column_stride, like, n_walks, scratch)
            for tree in trees:
                leaves = scratch[3, (tree - first_tree) * n_block :][:n_block]
                if is_float(out[0, 0]):
                    weight = packed.tree_weights[tree]
                    for i in range(n_block):
                        add_vote(packed, outcome_of(packed, leaves[i]), weight, out, first_row + i)
                else:
                    for i in range(n_block):
                        out[first_row + i, tree] = leaves[i] - roots[tree]
