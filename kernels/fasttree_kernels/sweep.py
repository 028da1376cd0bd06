"""Votes of lopsided trees, in which most rows take the same few paths.

Rather than walk each row, it sweeps 64 rows down a tree together, as the bits of a mask.
"""

from typing import Any

import numpy as np

from fasttree_kernels.jit import inlined, kernel, lanes
from fasttree_kernels.jit.lanes import WIDTH
from fasttree_kernels.jit.native import lowest_bit, wrapped
from fasttree_kernels.walk import MISSING_RIGHT, MULTIWAY, Packed, add_vote, branch_of, outcome_of

ROWS = 64


@inlined
def _without_lowest(rows: int) -> int:
    return rows & wrapped(np.uint64(rows) - np.uint64(1))


@inlined
def _going_right(packed: Packed, step: Any, keys: np.ndarray, first: int, rows: int) -> int:
    column, right = int(step.test >> 3), 0
    if step.test & MULTIWAY:  # either kind of test of levels
        while rows:
            row, rows = lowest_bit(rows), _without_lowest(rows)
            right |= branch_of(step, keys[column, first + row], packed.level_sets) << row
        return right
    for at in range(0, ROWS, WIDTH):
        lowered = lanes.load(keys, column, first + at) - ((step.test & MISSING_RIGHT) >> 1)
        right |= lanes.to_bits(lowered > step.limit) << at
    return right & rows


@inlined
def _sweep_tree(
    packed: Packed, tree: int, keys: np.ndarray, first: int, stack: np.ndarray, votes: np.ndarray
) -> None:
    node, rows, n_waiting, weight = packed.roots[tree], -1, 0, packed.tree_weights[tree]
    while rows:
        step = packed.steps[node]
        if step.child != node:
            right = _going_right(packed, step, keys, first, rows)
            stack[n_waiting, 0], stack[n_waiting, 1] = step.child + 1, right
            node, rows, n_waiting = int(step.child), rows ^ right, n_waiting + (right != 0)
        else:
            outcome = outcome_of(packed, node)
            while rows:
                add_vote(packed, outcome, weight, votes, first + lowest_bit(rows))
                rows = _without_lowest(rows)
        if rows == 0 and n_waiting:
            n_waiting -= 1
            node, rows = stack[n_waiting, 0], stack[n_waiting, 1]


@kernel
def sweep(packed: Packed, keys: np.ndarray, stack: np.ndarray, votes: np.ndarray) -> None:
    """Add the [row, class] votes of binary trees, tree by tree, as `walk` does.

    `keys` is [column, row], with a multiple of `ROWS` rows. `stack` has room for `ROWS` + 1 pairs.
    """
    for first in range(0, keys.shape[1], ROWS):
        for tree in range(len(packed.roots)):
            _sweep_tree(packed, tree, keys, first, stack, votes)
