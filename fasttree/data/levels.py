"""Finding, naming and ordering the distinct values of a column."""

from numbers import Real
from typing import Any

import numpy as np

from fasttree.data.column import EXACT_FLOAT_LIMIT, Coded, Column, ColumnType, Plain
from fasttree.data.matching import is_rounded
from fasttree.data.objects import is_missing, object_array
from fasttree.data.times import as_time_objects

# NumPy widens indices to 8 bytes; a block at a time, that copy stays in cache.
BLOCK_ROWS = 1 << 14


def as_coded(column: Column) -> Coded:
    if isinstance(column, Coded):
        return column
    given = column.exact() if column.exact else None
    if given and (column.unit or any(map(is_rounded, given.levels.tolist()))):
        return given
    coded = _code_by_offset(column) or _code_by_search(column)
    if column.unit is not None:
        distinct = Plain(coded.levels, column.type, column.unit, column.zone)
        coded.levels = object_array(as_time_objects(distinct))
    elif column.type is ColumnType.BOOLEAN:
        coded.levels = coded.levels.astype(bool)
    return coded


def _code_by_offset(column: Plain) -> Coded | None:
    """Code whole numbers of a narrow range without sorting; small ones are their own codes."""
    values = column.values
    if column.has_nat:
        return None
    if values.dtype.kind == "b":
        return Coded(values.view(np.uint8), np.array([False, True]))
    low, high = values.min().item(), values.max().item()
    max_levels = min(max(len(values), 256), 1 << 16)
    if not (high - low < max_levels and max(-low, high) < EXACT_FLOAT_LIMIT):  # NaN fails too
        return None
    if values.dtype.kind == "f":
        if not np.array_equal(values, np.floor(values)):
            return None
    elif low >= 0 and high < max_levels:
        codes = values.view(np.int64) if values.itemsize == 8 else values
        return Coded(codes, np.arange(high + 1).astype(values.dtype))
    codes = np.empty(len(values), np.uint16)
    np.subtract(values, int(low), out=codes, dtype=np.int64, casting="unsafe")
    return Coded(codes, np.arange(int(low), int(high) + 1).astype(values.dtype))


def _code_by_search(column: Plain) -> Coded:
    missing = column.is_missing()
    levels = np.unique(column.values[~missing])
    codes = np.searchsorted(levels, column.values).astype(np.int32)
    codes[missing] = -1
    return Coded(codes, levels)


def used_codes(column: Coded) -> np.ndarray:
    """The codes of the levels that some row has, ascending."""
    codes, n_levels = column.codes, len(column.levels)
    if n_levels < 256:  # code -1 becomes byte 255
        # A search for one byte runs at memory speed and ends at the first hit.
        data = (codes if codes.itemsize == 1 else codes.astype(np.uint8)).tobytes()
        return np.array([code for code in range(n_levels) if code in data], np.intp)
    is_used = np.zeros(n_levels + 1, bool)  # the last entry takes code -1
    block_rows = max(BLOCK_ROWS, n_levels)
    for start in range(0, len(codes), block_rows):
        is_used[codes[start : start + block_rows].astype(np.intp, copy=False)] = True
        if is_used[:-1].all():
            break
    return np.flatnonzero(is_used[:-1])


def distinct_levels(levels: list[Any]) -> list[Any]:
    """The known levels, once each, and spelt alike whichever library or dtype they came from."""
    if set(map(type, levels)) != {str}:
        levels = [canonical(level) for level in levels if not is_missing(level)]
    return list(dict.fromkeys(levels))


def canonical(level: Any) -> Any:
    if isinstance(level, np.generic) and level.dtype.kind not in "mM":
        level = level.item()
    # Integers turn into floats where a column has missing values.
    if isinstance(level, float) and level.is_integer() and abs(level) <= EXACT_FLOAT_LIMIT:
        return int(level)
    return level


def sort_levels(levels: list[Any]) -> list[Any]:
    """Sort by value. Of mixed types, numbers come first, then text, then the rest."""
    try:
        return sorted(levels)
    except TypeError:
        return sorted(levels, key=_mixed_order)


def _mixed_order(level: Any) -> tuple[int, Any]:
    if isinstance(level, Real):
        return 0, level
    return (1, level) if isinstance(level, str) else (2, repr(level))
