"""Sums of lopsided trees, in which most rows take the same few paths.

Rather than walk each row, it sweeps 64 rows down a tree together, as the bits of a mask.
"""

from typing import Any

import numpy as np

from fasttree_kernels.jit import inlined, kernel, lanes
from fasttree_kernels.jit.lanes import WIDTH
from fasttree_kernels.jit.native import lowest_bit
from fasttree_kernels.predict.steps import MISSING_RIGHT, MULTIWAY, Packed, branch_of, entry_of

ROWS = 64
_ALL_ROWS: Any = np.int64(-1)


@inlined
def _right_of_levels(packed: Packed, step: Any, levels: np.ndarray, rows: int) -> int:
    """One level at a time, since in a lopsided tree few are common."""
    right = 0
    while rows:
        level, alike = levels[lowest_bit(rows)], 0
        for at in range(0, ROWS, WIDTH):
            some = lanes.load(levels, at)
            alike |= lanes.to_bits((some >= level) & (some <= level)) << at
        right |= rows & alike & -branch_of(step, level, packed.level_sets)
        rows &= ~alike
    return right


@inlined
def _going_right(packed: Packed, step: Any, keys: np.ndarray, first: int, rows: int) -> int:
    column, right = int(step.test >> 3), 0
    if step.test & MULTIWAY:  # either kind of test of levels
        return _right_of_levels(packed, step, keys[column, first:], rows)
    for at in range(0, ROWS, WIDTH):
        lowered = lanes.load(keys, column, first + at) - ((step.test & MISSING_RIGHT) >> 1)
        right |= lanes.to_bits(lowered > step.limit) << at
    return right & rows


@inlined
def _add_to_rows(amount: float, rows: int, sums: np.ndarray) -> None:
    for at in range(0, ROWS, WIDTH):
        before = lanes.load(sums, at)
        lanes.store(lanes.where(lanes.from_bits(rows >> at), before + amount, before), sums, at)


@inlined
def _add_leaf(packed: Packed, entry: int, weight: float, rows: int, sums: np.ndarray) -> None:
    """As `add_leaf`, for the rows of a mask, in [output, row] sums."""
    width = packed.table.shape[1]
    if entry < width:
        return _add_to_rows(weight, rows, sums[entry])
    for k in range(width):
        if packed.table[entry - width, k]:
            _add_to_rows(weight * packed.table[entry - width, k], rows, sums[k])


@inlined
def _sweep_tree(
    packed: Packed, tree: int, keys: np.ndarray, first: int, stack: np.ndarray, sums: np.ndarray
) -> None:
    node, rows, n_waiting, weight = packed.roots[tree], _ALL_ROWS, 0, packed.tree_weights[tree]
    while rows:
        step = packed.steps[node]
        if step.child != node:
            right = _going_right(packed, step, keys, first, rows)
            stack[n_waiting, 0], stack[n_waiting, 1] = step.child + 1, right
            node, rows, n_waiting = int(step.child), rows ^ right, n_waiting + (right != 0)
        else:
            _add_leaf(
                packed, entry_of(packed, node), weight, rows, sums[packed.first_outputs[tree] :]
            )
            rows = 0
        if rows == 0 and n_waiting:
            n_waiting -= 1
            node, rows = stack[n_waiting, 0], stack[n_waiting, 1]


@kernel
def sweep(packed: Packed, keys: np.ndarray, stack: np.ndarray, sums: np.ndarray) -> None:
    """Add the [block of rows, output, row] sums of binary trees, tree by tree, as `walk` does.

    `keys` is [column, row], with a multiple of `ROWS` rows. `stack` has room for `ROWS` + 1 pairs.
    """
    for first in range(0, keys.shape[1], ROWS):
        for tree in range(len(packed.roots)):
            _sweep_tree(packed, tree, keys, first, stack, sums[first // ROWS])
