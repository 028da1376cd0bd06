"""Prediction: many rows walk down a tree in turns, so that none waits for its own loads."""

from typing import Any

import numpy as np

from fasttree_kernels.columns import MISSING
from fasttree_kernels.jit import helper, inlined, kernel, record
from fasttree_kernels.jit.native import address_of, choose, is_float, peek, reinterpret
from fasttree_kernels.keys import read_key_range

# A row moves to `child`, or to the node after it. A leaf is its own child, and no value passes its
# limit. `test` is the column's number times 8, plus the flags below.
STEP = record(limit=np.int64, child=np.uint32, test=np.uint32)

MISSING_RIGHT = 1
# `limit` is not a threshold (a key, or a float's bits) but a place in `level_sets`, which holds
LEVEL_BITS = 2  # from that bit on, whether missing and then each level goes right; or
LEVEL_LIST = 4  # from that word on, the number of levels that go left, and then those, ascending

BLOCK = 256  # rows that walk together
_STEPS_PER_TURN = 4  # between checks for a leaf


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
    is_missing = key == MISSING
    if test & LEVEL_LIST and not is_missing:
        return not _is_listed(level_sets, limit, key)
    has_bits = (test & LEVEL_BITS) != 0
    bit = np.uint64(choose(has_bits, limit + 1 + max(key, -1), 0))
    by_level = (np.int64(level_sets[bit >> np.uint64(5)]) >> np.int64(bit & np.uint64(31))) & 1 != 0
    return choose(has_bits, by_level, (key > limit) | (is_missing & (test & MISSING_RIGHT != 0)))


@inlined
def _goes_right(step: Any, value: Any, level_sets: np.ndarray) -> bool:
    if not is_float(value):
        return _key_goes_right(step, np.int64(value), level_sets)  # type: ignore[arg-type]
    limit = reinterpret(step.limit, np.float64(0))
    return (value > limit) | ((value != value) & (step.test & MISSING_RIGHT != 0))


@inlined
def walk_block(
    steps: np.ndarray, level_sets: np.ndarray, root: int, cells: Any, walking: np.ndarray, at: np.ndarray
) -> None:
    """Write each row's leaf to `at`. `cells` is (address, row stride, column stride, a value)."""
    address, row_stride, column_stride, like = cells
    n_walking = np.uint64(len(at))
    for row in range(len(at)):
        walking[row], at[row] = row, root
    while n_walking:
        n_turns, n_walking = n_walking, np.uint64(0)
        for turn in range(np.int64(n_turns)):
            row = np.uint64(walking[turn])
            node, first = np.uint64(at[row]), address + np.int64(row) * row_stride
            for _ in range(_STEPS_PER_TURN):
                step = steps[node]
                value = peek(first + np.int64(step.test >> 3) * column_stride, like)
                node = np.uint64(step.child) + np.uint64(_goes_right(step, value, level_sets))
            at[row], walking[n_walking] = node, row
            n_walking += np.uint64(steps[node].child != node)


@kernel
def walk_matrix(
    steps: np.ndarray,
    level_sets: np.ndarray,
    address: int,
    row_stride: int,
    column_stride: int,
    like: Any,
    scratch: np.ndarray,
    leaves: np.ndarray,
) -> None:
    """Find the leaves of a float matrix's rows, reading only the values that they are tested on."""
    for first in range(0, len(leaves), BLOCK):
        cells = address + first * row_stride, row_stride, column_stride, like
        walk_block(steps, level_sets, 0, cells, scratch, leaves[first : first + BLOCK])


@kernel
def walk_columns(
    steps: np.ndarray,
    level_sets: np.ndarray,
    columns: np.ndarray,
    first_row: int,
    scratch: np.ndarray,
    leaves: np.ndarray,
) -> None:
    """Find the leaves of any table's rows. `scratch` has a row per column, and one more."""
    cells = address_of(scratch), 8, 8 * scratch.shape[1], np.int64(0)
    for first in range(0, len(leaves), BLOCK):
        block = leaves[first : first + BLOCK]
        for j in range(len(columns)):
            read_key_range(columns[j], first_row + first, scratch[j, : len(block)])
        walk_block(steps, level_sets, 0, cells, scratch[len(columns)], block)
