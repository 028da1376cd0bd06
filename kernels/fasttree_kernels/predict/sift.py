"""Leaves of one binary tree, for many more rows than it has nodes.

Rather than turn every column into keys, it takes lists of rows down the tree, as growing does, and
reads a column only for the rows that come to a test of it.
"""

from typing import Any

import numpy as np

from fasttree_kernels.data.columns import FLOAT32, FLOAT64
from fasttree_kernels.data.keys import key_float, read_keys
from fasttree_kernels.jit import inlined, kernel
from fasttree_kernels.jit.native import peek
from fasttree_kernels.predict.steps import (
    LEVEL_MASK,
    LEVEL_SET,
    MISSING_RIGHT,
    Packed,
    branch_by_limit,
    branch_of,
)


@inlined
def _put(
    row: int, i: int, goes_right: int, n_right: int, rows: np.ndarray, keys: np.ndarray
) -> int:
    """Rows that go right wait in the place of keys that have been read."""
    rows[i - n_right] = keys[n_right] = row
    return n_right + goes_right


@inlined
def _split_floats(like: Any, step: Any, column: Any, rows: np.ndarray, keys: np.ndarray) -> int:
    address, stride, n_right = column["address"], column["stride"], 0
    if step.test & MISSING_RIGHT:
        limit = key_float(step.limit + 1)
        for i in range(len(rows)):
            is_left = peek(address + rows[i] * stride, like) <= limit
            n_right = _put(rows[i], i, not is_left, n_right, rows, keys)
    else:
        limit = key_float(step.limit)
        for i in range(len(rows)):
            is_right = peek(address + rows[i] * stride, like) > limit
            n_right = _put(rows[i], i, is_right, n_right, rows, keys)
    return n_right


@inlined
def _split_keys(packed: Packed, step: Any, column: Any, rows: np.ndarray, keys: np.ndarray) -> int:
    for i in range(len(rows)):
        keys[i] = rows[i]
    read_keys(column, keys)
    if step.test & LEVEL_SET:
        for i in range(len(rows)):
            keys[i] = branch_of(step, keys[i], packed.level_sets)
    else:  # in a loop of its own, this becomes SIMD
        for i in range(len(rows)):
            keys[i] = branch_by_limit(step, keys[i])
    n_right = 0
    for i in range(len(rows)):
        n_right = _put(rows[i], i, keys[i], n_right, rows, keys)
    return n_right


@inlined
def _split(packed: Packed, step: Any, column: Any, rows: np.ndarray, keys: np.ndarray) -> int:
    """Move the rows that go left to the front, and return how many do."""
    is_plain = column["n_stored"] < 0 and not step.test & (LEVEL_SET | LEVEL_MASK)
    if is_plain and column["kind"] == FLOAT32:
        n_right = _split_floats(np.float32(0), step, column, rows, keys)
    elif is_plain and column["kind"] == FLOAT64:
        n_right = _split_floats(np.float64(0), step, column, rows, keys)
    else:
        n_right = _split_keys(packed, step, column, rows, keys)
    for i in range(n_right):
        rows[len(rows) - n_right + i] = keys[i]
    return len(rows) - n_right


@kernel
def sift(
    packed: Packed,
    columns: np.ndarray,
    first_row: int,
    scratch: np.ndarray,
    stack: np.ndarray,
    leaves: np.ndarray,
) -> None:
    """Write the leaves of the rows from `first_row` on.

    `scratch` is [2, row]. `stack` has room for a (node, start, stop) of each depth of the tree.
    """
    rows, keys, n_waiting = scratch[0], scratch[1], 1
    for i in range(len(leaves)):
        rows[i] = first_row + i
    stack[0, 0], stack[0, 1], stack[0, 2] = 0, 0, len(leaves)
    while n_waiting:
        n_waiting -= 1
        node, start, stop = stack[n_waiting, 0], stack[n_waiting, 1], stack[n_waiting, 2]
        while start < stop and packed.steps[node].child != node:
            step = packed.steps[node]
            column, waiting = columns[step.test >> 3], stack[n_waiting]
            middle = start + _split(packed, step, column, rows[start:stop], keys[start:stop])
            waiting[0], waiting[1], waiting[2] = step.child + 1, middle, stop
            node, stop, n_waiting = int(step.child), middle, n_waiting + (middle < stop)
        for row in rows[start:stop]:
            leaves[row - first_row] = node
