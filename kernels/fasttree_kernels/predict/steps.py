"""Trees packed for prediction: a step for each node, and the branch that a value takes there."""

from typing import Any, NamedTuple

import numpy as np

from fasttree_kernels.data.columns import MISSING
from fasttree_kernels.jit import inlined, record
from fasttree_kernels.jit.native import choose, is_float, rarely, reinterpret, wrapped

# A walk moves to `child`, or to the node after it if its value is over `limit`: a key, or the bits
# of a float64. `test` is the column's number times 8, plus the flags below.
STEP = record(limit=np.int64, child=np.uint32, test=np.uint32)

# A leaf is its own child. Its limit is this NaN plus its *entry*: no float is over that.
LEAF_LIMIT = 0x7FF8 << 48

# Where missing goes right, 1 is taken from the key, which turns the lowest into the highest.
MISSING_RIGHT = 2
# `limit` is a mask of the levels that go right, under a high bit that no level is over.
LEVEL_MASK = 1
MASK_LEVELS = 30  # and then the bit for missing
# `limit` is a place in `level_sets`: the branch for missing, then a number n and n levels that go
# left, ascending; or -1 for n, and a bit for each level that goes left.
LEVEL_SET = 4
# As a list in LEVEL_SET, but the ith level takes branch i, and all others count as missing.
MULTIWAY = LEVEL_SET | LEVEL_MASK

# Where leaves have at most so many values, the table has a row for every entry: `by_entry`.
WRITTEN_OUT = 8

MEMBER = record(root=np.int64, weight=np.float64, first_output=np.int64)


class Packed(NamedTuple):
    """Trees ready for walking."""

    steps: np.ndarray
    shorts: np.ndarray  # the same, as short steps
    test_bits: int  # that a `test` takes in those
    level_sets: np.ndarray
    members: np.ndarray  # one for each tree
    table: np.ndarray  # as in `LeafValues`
    steps_per_turn: int  # between checks for a leaf


@inlined
def index_in_list(level_sets: np.ndarray, place: int, level: int) -> int:
    """-1 if the level is not there."""
    first, size = place + 2, level_sets[place + 1]
    if 0 <= level < size and level_sets[first + level] == level:
        return level
    low, n_left = first, int(size)
    while n_left > 1:  # the only guess is how often
        half = n_left >> 1
        low, n_left = choose(level_sets[low + half] <= level, low + half, low), n_left - half
    return low - first if size and level_sets[low] == level else -1


@inlined
def branch_by_set(level_sets: np.ndarray, place: int, is_multiway: bool, level: int) -> int:
    if level_sets[place + 1] < 0:
        bit = (level_sets[place + 2 + (max(level, 0) >> 5)] >> (level & 31)) & 1
        return choose(level == MISSING, int(level_sets[place]), int(1 - bit))
    if level == MISSING:
        return level_sets[place]
    index = index_in_list(level_sets, place, level)
    if is_multiway:
        return index if index >= 0 else level_sets[place]
    return index < 0


@inlined
def branch_by_limit(step: Any, value: Any) -> int:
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
        return branch_by_set(level_sets, step.limit, step.test & MULTIWAY == MULTIWAY, int(value))
    return branch_by_limit(step, value)


@inlined
def add_leaf(
    table: np.ndarray, entry: int, weight: float, sums: np.ndarray, row: int, first_output: int
) -> None:
    width = table.shape[1]
    if entry < width:
        sums[row, first_output + entry] += weight
    else:
        values = table[entry - width if width > WRITTEN_OUT else entry]
        for k in range(width):
            sums[row, first_output + k] += weight * values[k]
