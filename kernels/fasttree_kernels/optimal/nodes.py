"""A node's rows in the order of every column, and dividing them between two sides.

An *item* is twice a row's number, plus one if the row is the first of its value. Missing values
come first. A *cut* sends left the items from `first` up to `stop`, with or without the missing.
"""

from typing import Any, NamedTuple

import numpy as np

from fasttree_kernels.jit import by_reference, inlined, kernel, record

# Bit i of `sides` is set where the ith cut on trial sends the row left.
LIGHT_MARK = record(sides=np.uint16, label=np.uint16, weight=np.int32)
HEAVY_MARK = record(sides=np.uint16, label=np.uint16, weight=np.int64)


@by_reference
class Node(NamedTuple):
    items: np.ndarray  # [column, position]
    n_missing: np.ndarray  # by column
    totals: np.ndarray  # the weight of each class


@by_reference
class Scratch(NamedTuple):
    """What one thread works in."""

    marks: np.ndarray  # by row
    by_level: np.ndarray  # by column: whether a cut takes one value, not all up to it
    counts: np.ndarray  # by class
    tables: np.ndarray  # [class, table, lane], of the weights' type
    stumps: np.ndarray  # [side, fact, lane], of the weights' type


@inlined
def mark_of(marks: np.ndarray, item: int) -> Any:
    return marks[item >> 1]


@inlined
def value_end(items: np.ndarray, position: int) -> int:
    """The position after the last item that has this one's value."""
    position += 1
    while position < len(items) and not items[position] & 1:
        position += 1
    return position


@inlined
def flip_sides(marks: np.ndarray, items: np.ndarray, start: int, stop: int, bits: int) -> None:
    for i in range(start, stop):
        mark_of(marks, items[i]).sides ^= bits


@inlined
def set_sides(marks: np.ndarray, items: np.ndarray, bits: int) -> None:
    for i in range(len(items)):
        mark_of(marks, items[i]).sides = bits


@kernel
def mark_cut(
    scratch: Scratch, node: Node, column: int, first: int, stop: int, with_missing: int
) -> int:
    """Set the rows' sides to 1 on the left and 0 on the right. Return the rows on the left."""
    marks, items = scratch.marks, node.items[column]
    n_missing = node.n_missing[column] * with_missing
    set_sides(marks, items, 0)
    flip_sides(marks, items, 0, n_missing, 1)
    flip_sides(marks, items, first, stop, 1)
    return n_missing + stop - first


@inlined
def _keep_items(marks: np.ndarray, items: np.ndarray, side: int, kept: np.ndarray) -> None:
    i = n_kept = is_new = 0
    while n_kept < len(kept):
        item = items[i]
        is_kept = int(mark_of(marks, item).sides == side)
        is_new |= item & 1
        kept[n_kept] = item | is_new
        i, n_kept, is_new = i + 1, n_kept + is_kept, is_new & ~is_kept


@kernel
def keep_side(scratch: Scratch, node: Node, side: int, child: Node, start: int, stop: int) -> None:
    """Fill in these columns of the child that has the rows marked `side`."""
    marks = scratch.marks
    for column in range(start, stop):
        items, n_missing = node.items[column], 0
        _keep_items(marks, items, side, child.items[column])
        for i in range(node.n_missing[column]):
            n_missing += int(mark_of(marks, items[i]).sides == side)
        child.n_missing[column] = n_missing
    if start == 0:
        for item in child.items[0]:
            mark = mark_of(marks, item)
            child.totals[mark.label] += mark.weight
