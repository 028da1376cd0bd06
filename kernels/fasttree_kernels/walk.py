"""Prediction: many walks down trees take their steps in turns, so none waits for its own loads."""

from typing import Any, NamedTuple

import numpy as np

from fasttree_kernels.columns import MISSING
from fasttree_kernels.jit import helper, inlined, kernel, record
from fasttree_kernels.jit.native import choose, is_float, peek, reinterpret

# A walk moves to `child`, or to the node after it if its value is over `limit`: a key, or the bits
# of a float64. `test` is the column's number times 8, plus the flags below.
STEP = record(limit=np.int64, child=np.uint32, test=np.uint32)

# A leaf is its own child. Its limit is this NaN plus its *outcome*: no float is over that, nor is
# the zero that leaves read among keys.
LEAF_LIMIT = 0x7FF8 << 48

MISSING_RIGHT = 1
# `limit` is not a threshold but a place in `level_sets`, which holds
LEVEL_BITS = 2  # from that bit on, whether each level goes right; before it, whether missing does
LEVEL_LIST = 4  # from that word on, the number of levels that go left, and then those, ascending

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


@helper
def _is_listed(level_sets: np.ndarray, place: int, level: int) -> bool:
    low, high = place + 1, place + 1 + level_sets[place]
    while high - low > 1:
        middle = (low + high) >> 1
        low, high = (middle, high) if level_sets[middle] <= level else (low, middle)
    return low < high and level_sets[low] == level


@inlined
def _key_goes_right(step: Any, key: int, level_sets: np.ndarray) -> bool:
    test, limit = np.int64(step.test), step.limit
    by_threshold = choose(key == MISSING, test & MISSING_RIGHT != 0, key > limit)
    if len(level_sets) == 0:
        return by_threshold
    if test & LEVEL_LIST and key != MISSING:
        return not _is_listed(level_sets, limit, key)
    has_bits = test & LEVEL_BITS != 0
    bit = choose(has_bits, limit + max(key, -1), 0)
    return choose(has_bits, (level_sets[bit >> 5] >> (bit & 31)) & 1 != 0, by_threshold)


@inlined
def _goes_right(step: Any, value: Any, level_sets: np.ndarray) -> bool:
    if not is_float(value):
        return _key_goes_right(step, np.int64(value), level_sets)  # type: ignore[arg-type]
    limit = reinterpret(step.limit, np.float64(0))
    return choose(value != value, step.test & MISSING_RIGHT != 0, value > limit)


@inlined
def _walk_block(
    packed: Packed, column_stride: int, like: Any, n_walking: int, scratch: np.ndarray
) -> None:
    """From each walk's first node and its row's address, find its leaf."""
    steps, level_sets = packed.steps, packed.level_sets
    nodes, rows, walks, leaves = scratch[0], scratch[1], scratch[2], scratch[3]
    while n_walking:
        for _ in range(_STEPS_PER_TURN):
            for i in range(n_walking):
                step = steps[nodes[i]]
                value = peek(rows[i] + np.int64(step.test >> 3) * column_stride, like)
                nodes[i] = np.int64(step.child) + _goes_right(step, value, level_sets)
        n_before, n_walking = n_walking, 0
        for i in range(n_before):
            node, walk = nodes[i], walks[i]
            leaves[walk] = node
            nodes[n_walking], rows[n_walking], walks[n_walking] = node, rows[i], walk
            n_walking += steps[node].child != node


@inlined
def _add_votes(packed: Packed, tree: int, leaves: np.ndarray, votes: np.ndarray) -> None:
    weight, n_classes = packed.tree_weights[tree], votes.shape[1]
    for row in range(len(leaves)):
        outcome = packed.steps[leaves[row]].limit - LEAF_LIMIT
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

    `cells` is (address, rows, row stride, column stride) of a matrix of floats or keys of the type of
    `like`. Into integers, write [row, tree] leaves; to floats, add [row, class] votes, tree by tree.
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
                    _add_votes(packed, tree, leaves, out[first_row:])
                else:
                    for i in range(n_block):
                        out[first_row + i, tree] = leaves[i] - roots[tree]
