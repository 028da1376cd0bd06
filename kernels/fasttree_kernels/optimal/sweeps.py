"""The weight that a column's best stump gets right, on both sides of sixteen cuts at once.

Each lane is one cut of the node. A row adds its weight to the left side in the lanes of its
`sides`, and to the right side in the others.
"""

from typing import Any

import numpy as np

from fasttree_kernels.jit import helper, inlined
from fasttree_kernels.jit.lanes import (
    Lanes,
    convert,
    from_bits,
    load,
    maximum,
    minimum,
    store,
    where,
)
from fasttree_kernels.optimal.nodes import Node, Scratch, mark_of, value_end

LEFT, RIGHT = range(2)
# Of `Scratch.tables`. Each is followed by its twin for the right side.
TOTAL, PASSED, SWITCHED, N_TABLES = range(0, 8, 2)
# Of `Scratch.stumps`: the side's weight, what its best tree so far gets right, and its column.
WEIGHT, CORRECT, COLUMN, N_FACTS = range(4)


@inlined
def _on_left(mark: Any, weight: int, like: np.ndarray) -> Lanes:
    return where(from_bits(mark.sides), convert(weight, like), 0)


@inlined
def _clear(tables: np.ndarray, table: int) -> None:
    for k in range(len(tables)):
        store(0, tables, k, table + LEFT, 0)
        store(0, tables, k, table + RIGHT, 0)


@helper
def _tally(scratch: Scratch, items: np.ndarray, start: int, stop: int, table: int) -> None:
    """Add these items to a table."""
    marks, tables = scratch.marks, scratch.tables
    while start < stop:
        label, left, weight = mark_of(marks, items[start]).label, convert(0, tables), 0
        while start < stop and mark_of(marks, items[start]).label == label:
            mark = mark_of(marks, items[start])
            left += _on_left(mark, mark.weight, tables)
            start, weight = start + 1, weight + mark.weight
        store(load(tables, label, table, 0) + left, tables, label, table, 0)
        store(load(tables, label, table + 1, 0) + (weight - left), tables, label, table + 1, 0)


@inlined
def _offer(stumps: np.ndarray, side: int, correct: Lanes, column: int) -> None:
    best = load(stumps, side, CORRECT, 0)
    store(where(correct <= best, load(stumps, side, COLUMN, 0), column), stumps, side, COLUMN, 0)
    store(maximum(best, correct), stumps, side, CORRECT, 0)


@helper
def start_with_leaves(scratch: Scratch, node: Node) -> None:
    tables, stumps = scratch.tables, scratch.stumps
    _clear(tables, TOTAL)
    _tally(scratch, node.items[0], 0, node.items.shape[1], TOTAL)
    for side in range(2):
        weight = heaviest = convert(0, tables)
        for k in range(len(tables)):
            total = load(tables, k, TOTAL + side, 0)
            weight, heaviest = weight + total, maximum(heaviest, total)
        store(weight, stumps, side, WEIGHT, 0)
        store(heaviest, stumps, side, CORRECT, 0)
        store(-1, stumps, side, COLUMN, 0)


@helper
def _sweep_two_classes(scratch: Scratch, items: np.ndarray, start: int, column: int) -> None:
    """The best cut is where class 0's lead over class 1 is highest or lowest."""
    marks, tables, lead = scratch.marks, scratch.tables, 0
    left = left_high = left_low = right_high = right_low = convert(0, tables)
    for i in range(start, len(items)):
        item = items[i]
        if item & 1:
            right = lead - left
            left_high, left_low = maximum(left_high, left), minimum(left_low, left)
            right_high, right_low = maximum(right_high, right), minimum(right_low, right)
        mark = mark_of(marks, item)
        step = int(mark.weight) * (1 - 2 * int(mark.label))
        left, lead = left + _on_left(mark, step, tables), lead + step
    right = lead - left  # after the last value, only rows that were skipped remain
    _offer_leads(scratch, LEFT, maximum(left_high, left), minimum(left_low, left), column)
    _offer_leads(scratch, RIGHT, maximum(right_high, right), minimum(right_low, right), column)


@inlined
def _offer_leads(scratch: Scratch, side: int, high: Lanes, low: Lanes, column: int) -> None:
    zeros, ones = load(scratch.tables, 0, TOTAL + side, 0), load(scratch.tables, 1, TOTAL + side, 0)
    _offer(scratch.stumps, side, maximum(ones + high, zeros - low), column)


@inlined
def _pass_run(tables: np.ndarray, label: int, side: int, weight: Lanes, before: Lanes) -> Lanes:
    """Add rows of one class and value, and return the weight of that class so far."""
    switched = maximum(load(tables, label, SWITCHED + side, 0), before) + weight
    store(switched, tables, label, SWITCHED + side, 0)
    passed = load(tables, label, PASSED + side, 0) + weight
    store(passed, tables, label, PASSED + side, 0)
    return passed


@helper
def _sweep_classes(scratch: Scratch, items: np.ndarray, start: int, column: int) -> None:
    """One pass, in time that does not depend on the number of classes.

    Of the rows so far, PASSED is what one leaf of each class gets right, and SWITCHED is the most
    that two leaves get right if the second is of that class. The pass begins at `start`, and
    wraps around to the items before it.
    """
    marks, tables = scratch.marks, scratch.tables
    _clear(tables, PASSED)
    _clear(tables, SWITCHED)
    left_leaf = right_leaf = left_before = right_before = convert(0, tables)
    for i, stop in ((start, len(items)), (0, start)):
        while i < stop:
            if items[i] & 1:
                left_before, right_before = left_leaf, right_leaf
            mark = mark_of(marks, items[i])
            label, weight, left = mark.label, int(mark.weight), _on_left(mark, mark.weight, tables)
            i += 1
            while i < stop and not items[i] & 1 and mark_of(marks, items[i]).label == label:
                mark = mark_of(marks, items[i])
                left += _on_left(mark, mark.weight, tables)
                i, weight = i + 1, weight + mark.weight
            left_leaf = maximum(left_leaf, _pass_run(tables, label, LEFT, left, left_before))
            passed = _pass_run(tables, label, RIGHT, weight - left, right_before)
            right_leaf = maximum(right_leaf, passed)
    for side in range(2):
        correct = convert(0, tables)
        for k in range(len(tables)):
            correct = maximum(correct, load(tables, k, SWITCHED + side, 0))
        _offer(scratch.stumps, side, correct, column)


@helper
def _sweep_levels(scratch: Scratch, items: np.ndarray, n_missing: int, column: int) -> None:
    """PASSED holds one level at a time, and SWITCHED the missing values."""
    tables, start = scratch.tables, 0
    _clear(tables, SWITCHED)
    while start < len(items):
        stop = value_end(items, start)
        _clear(tables, PASSED)
        _tally(scratch, items, start, stop, PASSED)
        for side in range(2):
            level = rest = with_missing = without = convert(0, tables)
            for k in range(len(tables)):
                inside = load(tables, k, PASSED + side, 0)
                outside = load(tables, k, TOTAL + side, 0) - inside
                missing = load(tables, k, SWITCHED + side, 0)
                level, rest = maximum(level, inside), maximum(rest, outside)
                with_missing = maximum(with_missing, inside + missing)
                without = maximum(without, outside - missing)
            _offer(scratch.stumps, side, maximum(level + rest, with_missing + without), column)
        if start < n_missing:
            _tally(scratch, items, 0, n_missing, SWITCHED)
        start = stop


@inlined
def sweep_column(scratch: Scratch, node: Node, column: int) -> None:
    items, n_missing = node.items[column], int(node.n_missing[column])
    if scratch.by_level[column]:
        _sweep_levels(scratch, items, n_missing, column)
        return
    for turn in range(2 if n_missing else 1):  # missing values on the left, then on the right
        if len(scratch.tables) == 2:
            _sweep_two_classes(scratch, items, turn * n_missing, column)
        else:
            _sweep_classes(scratch, items, turn * n_missing, column)
