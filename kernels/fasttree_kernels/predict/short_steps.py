"""Steps of 8 bytes, which test floats or narrow keys of 32 bits, sixteen walks at a time.

The low half of a short step is its limit, or a leaf's entry. The high half is the `test` of its
exact step, under the *leap*: how far on its first child is, or 0 for a leaf. What 32 bits cannot
decide is a *tie*: a value that equals the limit, a set of levels, or a step that does not fit.
"""

from typing import Any

import numpy as np

from fasttree_kernels.jit import inlined, kernel, lanes
from fasttree_kernels.jit.lane_bits import as_floats, shift_right
from fasttree_kernels.jit.lanes import Lanes
from fasttree_kernels.jit.native import is_float, reinterpret
from fasttree_kernels.predict.narrow import fit_scales, narrow_limit
from fasttree_kernels.predict.steps import (
    LEAF_LIMIT,
    LEVEL_MASK,
    LEVEL_SET,
    MASK_LEVELS,
    MISSING_RIGHT,
    Packed,
)

NO_ROOM = 0xFFFF_FFFF  # the limit of a level set that stands for a step which does not fit
_HALF, _HIGHEST = 32, (1 << 31) - 1
_INFINITY_BITS = 0x7F80_0000


@inlined
def limit_in(short: int) -> int:
    return short & 0xFFFF_FFFF


@inlined
def column_and_flags_in(short: int, test_bits: int) -> int:
    return (short >> _HALF) & ((1 << test_bits) - 1)


@inlined
def leap_in(short: int, test_bits: int) -> int:
    return short >> (_HALF + test_bits)


@inlined
def entry_of(packed: Packed, leaf: int) -> int:
    return limit_in(packed.shorts[np.uint32(leaf)])


@inlined
def _short_limit(step: Any, scales: np.ndarray) -> int:
    if step.test & LEVEL_SET:
        return step.limit
    if step.test & LEVEL_MASK:  # missing is -1, which shifts as 31 does
        return (step.limit & _HIGHEST) | (step.limit >> MASK_LEVELS & 1) << 31
    if len(scales):
        return narrow_limit(step, scales[step.test >> 3])
    return int(reinterpret(np.float32(reinterpret(step.limit, np.float64(0))), np.int32(0)))


@kernel
def shorten(steps: np.ndarray, scales: np.ndarray, test_bits: int, out: np.ndarray) -> None:
    """Write the short steps: for keys, whose `scales` this completes, or without any for floats."""
    if len(scales):
        fit_scales(steps, scales)
    for node in range(len(steps)):
        step = steps[node]
        leap, test = int(step.child) - node, int(step.test)
        limit = _short_limit(step, scales) if leap else step.limit - LEAF_LIMIT
        if leap << test_bits > _HIGHEST or test >> test_bits or limit > NO_ROOM:
            leap, test, limit = 1, LEVEL_SET, NO_ROOM
        out[node] = (leap << test_bits | test) << _HALF | limit_in(limit)


@inlined
def columns_of(shorts: Lanes, test_bits: int) -> Lanes:
    return shift_right(shorts, _HALF + 3) & ((1 << test_bits - 3) - 1)


@inlined
def are_leaves(shorts: Lanes, test_bits: int) -> Lanes:
    return shorts < 1 << (_HALF + test_bits)


@inlined
def _compare_floats(bits: Lanes, limits: Lanes, tests: Lanes) -> tuple[Lanes, Lanes]:
    one = lanes.convert(1, tests)
    branches = lanes.where(as_floats(bits) > as_floats(limits), one, 0)
    is_missing = (bits & _HIGHEST) > _INFINITY_BITS
    branches = lanes.where(is_missing & ((tests & MISSING_RIGHT) > 0), one, branches)
    return branches, as_floats(bits) == as_floats(limits)


@inlined
def _compare_keys(keys: Lanes, limits: Lanes, tests: Lanes) -> tuple[Lanes, Lanes]:
    is_right = (keys > limits) | ((keys < 0) & ((tests & MISSING_RIGHT) > 0))
    branches = lanes.where(is_right, lanes.convert(1, tests), 0)
    branches = lanes.where((tests & LEVEL_MASK) > 0, shift_right(limits, keys & 31) & 1, branches)
    return branches, (keys == limits) & ((tests & LEVEL_MASK) < 1)


@inlined
def decide(shorts: Lanes, values: Lanes, like: Any, test_bits: int) -> tuple[Lanes, Lanes]:
    """How far on each walk moves, and which tie and so stay. `values` are the bits of `like`s."""
    limits = lanes.convert(shorts, np.int32(0))
    tests = lanes.convert(shift_right(shorts, _HALF), limits)
    if is_float(like):
        branches, ties = _compare_floats(values, limits, tests)
    else:
        branches, ties = _compare_keys(values, limits, tests)
    leaps = shift_right(tests, test_bits)
    ties = (ties | ((tests & LEVEL_SET) > 0)) & (leaps > 0)
    return lanes.where(ties | (leaps < 1), lanes.convert(0, leaps), leaps + branches), ties
