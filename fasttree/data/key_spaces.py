"""Between the kernels' keys and a tree's thresholds, which are values of no particular dtype.

A threshold is a float64 plus a whole remainder. That is zero except among integers past 2^53.
"""

from typing import Any

import numpy as np

from fasttree.data.column import ColumnType
from fasttree.data.objects import object_array
from fasttree.data.spec import ColumnSpec
from fasttree_kernels.data import columns as kinds
from fasttree_kernels.data.columns import LARGEST, MISSING
from fasttree_kernels.data.midpoints import FLOAT, SIGNED, UNSIGNED, margins, midpoints

_SPACE_OF_KIND = np.full(kinds.TIME + 1, SIGNED, np.uint8)
_SPACE_OF_KIND[[kinds.FLOAT32, kinds.FLOAT64]] = FLOAT
_SPACE_OF_KIND[kinds.UINT64] = UNSIGNED

ABOVE_ONLY = 64  # added to a margin whose threshold is itself a training value
_UNSIGNED_ORIGIN = np.uint64(LARGEST)


def key_spaces(columns: np.ndarray) -> np.ndarray:
    return _SPACE_OF_KIND[np.where(columns["code_keys"], kinds.INT64, columns["kind"])]


def _flip_negative(bits: np.ndarray) -> np.ndarray:
    return bits ^ ((bits >> 63) & LARGEST)


def key_values(keys: np.ndarray, space: int) -> np.ndarray:
    if space == FLOAT:
        return _flip_negative(keys).view(np.float64)
    return keys.view(np.uint64) + _UNSIGNED_ORIGIN if space == UNSIGNED else keys


def value_keys(values: np.ndarray, space: int) -> np.ndarray:
    """The inverse of `key_values`, for values that the space can hold."""
    if space == FLOAT:
        return _flip_negative((values.astype(np.float64) + 0.0).view(np.int64))
    if space == UNSIGNED:
        return (np.minimum(values.astype(np.uint64), 2**64 - 2) - _UNSIGNED_ORIGIN).view(np.int64)
    return np.maximum(values.astype(np.int64), MISSING + 1)


def convert_keys(keys: np.ndarray, space: int, new_space: int) -> tuple[np.ndarray, np.ndarray]:
    """The new keys of the values that both spaces hold exactly, and their positions in `keys`."""
    if space == new_space:
        return keys, np.arange(len(keys))
    values = key_values(keys, space)
    with np.errstate(invalid="ignore"):
        converted = value_keys(values, new_space)
    # As Python's numbers, since NumPy rounds a large integer to compare it with a float.
    is_exact = key_values(converted, new_space).astype(object) == values.astype(object)
    return converted[is_exact], np.flatnonzero(is_exact)


def column_values(spec: ColumnSpec, keys: np.ndarray, space: int) -> np.ndarray:
    """Missing must be last. It becomes NaN among floats, NaT among times, and otherwise None."""
    if spec.unit is not None:
        return keys.view(f"{'m' if spec.type is ColumnType.DURATION else 'M'}8[{spec.unit}]")
    known = key_values(keys[keys != MISSING], space)
    if spec.levels is not None:
        known = object_array([spec.levels[key] for key in known])
    elif spec.type is ColumnType.BOOLEAN:
        known = known.astype(bool)
    if len(known) == len(keys):
        return known
    return np.append(known, np.array([np.nan if space == FLOAT else None]))


def _for_kernel(low: np.ndarray, high: np.ndarray, spaces: np.ndarray) -> tuple[Any, Any, Any]:
    low, high = (np.require(side, np.int64, ["C", "W"]) for side in (low, high))
    return low, high, spaces.astype(np.uint8)


def thresholds_between(
    low: np.ndarray, high: np.ndarray, spaces: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The midpoints of keys as (threshold, remainder).

    The threshold is infinite where `high` is MISSING, and NaN for levels.
    """
    thresholds, remainders = np.empty(len(low)), np.empty(len(low), np.int16)
    midpoints(*_for_kernel(low, high, spaces), thresholds, remainders)
    return thresholds, remainders


def margins_between(low: np.ndarray, high: np.ndarray, spaces: np.ndarray) -> np.ndarray:
    """How far the midpoints of keys may be rounded in print, and still part them; 0 unless floats.

    With a margin of m, the keys are 2^(m - 1) floats apart or more, so both values are over
    2^(m - 4) of the midpoint's last places away from it.
    """
    out = np.empty(len(low), np.uint8)
    margins(*_for_kernel(low, high, spaces), out)
    return out


def key_limits(threshold: np.ndarray, remainder: np.ndarray, spaces: np.ndarray) -> np.ndarray:
    """The largest key that is at most each threshold."""
    limits = value_keys(threshold, FLOAT)
    for space, lowest, dtype in [(SIGNED, -(2.0**63), np.int64), (UNSIGNED, 0.0, np.uint64)]:
        if len(chosen := np.flatnonzero(spaces == space)):
            floor = np.floor(threshold[chosen])
            is_inside = (floor >= lowest) & (floor < lowest + 2.0**64)
            keys = np.where(is_inside, floor, 0).astype(dtype) + remainder[chosen].astype(dtype)
            if space == UNSIGNED:
                keys = value_keys(keys, UNSIGNED)
            limits[chosen] = np.where(is_inside, keys, np.where(floor < 0, MISSING, LARGEST))
    return limits
