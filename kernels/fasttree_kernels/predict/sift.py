"""Leaves of one small binary tree that tests many columns, of which a row meets only a few.

Rather than turn every column into keys, it takes lists of rows down the tree, as growing does, and
reads a column only for the rows that come to a test of it.
"""

from typing import Any

import numpy as np

from fasttree_kernels.data.keys import read_keys
from fasttree_kernels.jit import inlined, kernel
from fasttree_kernels.predict.steps import LEVEL_SET, Packed, branch_by_limit, branch_of


@inlined
def _split(packed: Packed, step: Any, column: Any, rows: np.ndarray, keys: np.ndarray) -> int:
    """Move the rows that go left to the front, and return how many do."""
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
        row, goes_right = rows[i], keys[i]
        rows[i - n_right] = keys[n_right] = row  # the keys that have been read make room
        n_right += goes_right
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

    `scratch` is [2, row]. `stack` has room for a (node, start, stop) of each level of the tree.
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
