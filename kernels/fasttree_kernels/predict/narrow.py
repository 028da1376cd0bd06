"""Keys of 32 bits, for short steps.

A level stays as it is, and missing becomes -1. An ordered key becomes an odd number of 31 bits that
keeps its order but may lose its last digits. Where it *equals* a limit, 32 bits cannot tell.
"""

from typing import Any

import numpy as np

from fasttree_kernels.data.columns import INT8, LARGEST, MISSING
from fasttree_kernels.data.keys import read_key_range
from fasttree_kernels.jit import inlined, kernel, record
from fasttree_kernels.jit.native import choose, peek_nth
from fasttree_kernels.predict.steps import MISSING_RIGHT

# How an ordered column's keys are narrowed: clipped to the range of the limits that test it, and
# shifted. A test that no known value passes has a limit of `top` or more.
SCALE = record(is_ordered=np.int64, top=np.int64, low=np.int64, high=np.int64, shift=np.int64)

_OVER_ALL_KEYS = (1 << 31) - 2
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
def fit_scales(steps: np.ndarray, scales: np.ndarray) -> None:
    """Complete the scales, given their `top`."""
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
def narrow_limit(step: Any, scale: Any) -> int:
    """It is even, so that no key ties, unless keys on both sides of the test become alike."""
    highest = _highest_left(step)
    if highest >= scale.top:
        return _OVER_ALL_KEYS
    limit = _narrowed(highest, scale.low, scale.high, scale.shift)
    return limit + (_narrowed(highest + 1, scale.low, scale.high, scale.shift) > limit)


@inlined
def _narrow_keys(scale: Any, keys: np.ndarray, out: np.ndarray, stride: int) -> None:
    low, high, shift = scale.low, scale.high, scale.shift
    if scale.is_ordered:
        for i in range(len(keys)):
            keys[i] = choose(keys[i] == MISSING, -1, _narrowed(keys[i], low, high, shift))
    for i in range(len(keys)):
        out[i * stride] = max(keys[i], -1)


@inlined
def _copy_codes(column: Any, row: int, n_rows: int, out: np.ndarray, stride: int) -> bool:
    """Categories of one byte are mostly numbered as they were at fit. If so, copy their codes."""
    are_adjacent = column["stride"] == 1 and column["n_stored"] < 0
    if not (column["code_keys"] and column["kind"] == INT8 and are_adjacent):
        return False
    codes, highest = column["address"] + row, np.int8(-1)
    for i in range(n_rows):
        code = out[i * stride] = peek_nth(codes, i, highest)
        highest = choose(code > highest, code, highest)
    for level in range(highest + 1):
        if peek_nth(column["code_keys"], level + 1, np.int64(0)) != level:
            return False
    return peek_nth(column["code_keys"], 0, np.int64(0)) == MISSING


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
    block, words, (by_row, by_column) = scratch[0], scratch[1], strides
    for first in range(0, stop - start, len(block)):
        keys = block[: min(len(block), stop - start - first)]
        for j in range(len(columns)):
            row, cells = start + first, out[first * by_row + j * by_column :]
            if scales[j].is_ordered or not _copy_codes(columns[j], row, len(keys), cells, by_row):
                read_key_range(columns, j, row, words, keys)
                _narrow_keys(scales[j], keys, cells, by_row)
