"""Steps and keys of 32 bits, with which one mask and one comparison make any test.

An ordered key becomes an odd number of 31 bits that keeps its order but may lose its last digits; a
level becomes one bit; missing, the top bit. Where the masked key *equals* the limit, 32 bits cannot
tell, and the walk takes the exact step. A column of many levels has two cells: one of all ones,
with which its tests always tie, and the level's number.
"""

from typing import Any

import numpy as np

from fasttree_kernels.data.columns import LARGEST, MISSING
from fasttree_kernels.data.keys import read_key_range
from fasttree_kernels.jit import inlined, kernel, record
from fasttree_kernels.jit.native import choose
from fasttree_kernels.predict.steps import (
    LEAF_LIMIT,
    LEVEL_MASK,
    LEVEL_SET,
    MASK_LEVELS,
    MISSING_RIGHT,
)

# `offset` is in bytes from the row's first key. A leaf's limit is 1 more than its entry.
NARROW_STEP = record(limit=np.uint32, mask=np.uint32, child=np.uint32, offset=np.uint32)

# How a column's keys are narrowed. An ordered one is clipped to the range of the limits that test
# it, and shifted. A test that no known value passes has a limit of `top` or more.
SCALE = record(
    kind=np.int64, cell=np.int64, top=np.int64, low=np.int64, high=np.int64, shift=np.int64
)
ORDERED, ONE_BIT, NUMBERED = range(3)

# The mask and the limit of a test of many levels are its place in `level_sets`, with these flags.
OF_SET, OF_MULTIWAY_SET = 1 << 31, 1 << 30
SET_PLACE = OF_MULTIWAY_SET - 1

_MISSING_BIT = 1 << 31
_KNOWN_BITS = _MISSING_BIT - 1
_LONGEST_SPAN = (1 << 30) - 4


@inlined
def _bucket(key: int, shift: int) -> int:
    """Round floats are likely limits, so each ends a bucket. Negative ones do as they are."""
    return (key - ((key >= 0) & (shift > 0))) >> shift


@inlined
def _narrowed(key: int, low: int, high: int, shift: int) -> int:
    return 2 * (_bucket(min(max(key, low), high), shift) - _bucket(low, shift)) + 1


@inlined
def _highest_left(step: Any) -> int:
    return step.limit + ((step.test & MISSING_RIGHT) >> 1)


@inlined
def _fit_scales(steps: np.ndarray, scales: np.ndarray) -> None:
    for scale in scales:
        scale.low, scale.high, scale.shift = LARGEST, MISSING, 0
    for node in range(len(steps)):
        step = steps[node]
        if step.child != node and _highest_left(step) < scales[step.test >> 3].top:
            scale, limit = scales[step.test >> 3], _highest_left(step)
            scale.low, scale.high = min(scale.low, limit), max(scale.high, limit + 1)
    for scale in scales:
        scale.low = min(scale.low, scale.high)
        span = np.uint64(scale.high) - np.uint64(scale.low)
        while span >> np.uint64(scale.shift) > np.uint64(_LONGEST_SPAN):
            scale.shift += 1


@inlined
def _narrow_test(step: Any, scale: Any) -> tuple[int, int]:
    """The mask and the limit."""
    if step.test & LEVEL_SET:
        if scale.kind != NUMBERED or step.limit > SET_PLACE:
            return 0, 0
        both = step.limit | OF_SET | OF_MULTIWAY_SET * (step.test & LEVEL_MASK)
        return both, both
    if step.test & LEVEL_MASK:
        return (step.limit << 1) & (_MISSING_BIT | _KNOWN_BITS), 1
    mask = _KNOWN_BITS | _MISSING_BIT * (step.test & MISSING_RIGHT > 0)
    highest = _highest_left(step)
    if highest >= scale.top:
        return mask, _KNOWN_BITS - 1
    limit = _narrowed(highest, scale.low, scale.high, scale.shift)
    return mask, limit + (_narrowed(highest + 1, scale.low, scale.high, scale.shift) > limit)


@kernel
def narrow_steps(
    steps: np.ndarray, scales: np.ndarray, column_stride: int, out: np.ndarray
) -> None:
    """Complete the scales, given their `kind`, `cell` and `top`, and narrow the steps."""
    _fit_scales(steps, scales)
    for node in range(len(steps)):
        step, narrow = steps[node], out[node]
        narrow.child, narrow.offset = step.child, scales[step.test >> 3].cell * column_stride
        if step.child == node:
            narrow.mask, narrow.limit = 0, step.limit - LEAF_LIMIT + 1
        else:
            narrow.mask, narrow.limit = _narrow_test(step, scales[step.test >> 3])


@inlined
def _narrow_keys(scale: Any, keys: np.ndarray) -> None:
    low, high, shift = scale.low, scale.high, scale.shift
    if scale.kind == ORDERED:
        for i in range(len(keys)):
            keys[i] = choose(
                keys[i] == MISSING, int(_MISSING_BIT), _narrowed(keys[i], low, high, shift)
            )
    elif scale.kind == ONE_BIT:
        for i in range(len(keys)):
            keys[i] = 2 << choose(keys[i] == MISSING, int(MASK_LEVELS), keys[i])
    else:
        for i in range(len(keys)):
            keys[i] = choose(keys[i] == MISSING, int(_MISSING_BIT), keys[i])


@inlined
def numbered_level(narrow_key: int) -> int:
    return choose(narrow_key == _MISSING_BIT, int(MISSING), int(narrow_key))


@kernel
def narrow_rows(
    columns: np.ndarray,
    scales: np.ndarray,
    start: int,
    stop: int,
    scratch: np.ndarray,
    out: np.ndarray,
    strides: tuple[int, int],
) -> None:
    """Write these rows' keys, so many places apart by row and by column, a scratch at a time."""
    block, words = scratch[0], scratch[1]
    for first in range(0, stop - start, len(block)):
        keys = block[: min(len(block), stop - start - first)]
        for j in range(len(columns)):
            read_key_range(columns, j, start + first, words, keys)
            _narrow_keys(scales[j], keys)
            column = out[first * strides[0] + scales[j].cell * strides[1] :]
            if scales[j].kind == NUMBERED:
                for i in range(len(keys)):
                    column[i * strides[0]] = _MISSING_BIT | _KNOWN_BITS
                column = column[strides[1] :]
            for i in range(len(keys)):
                column[i * strides[0]] = keys[i]
