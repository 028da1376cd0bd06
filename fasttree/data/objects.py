"""Columns of Python objects, whose type is found by looking at the values."""

import datetime as dt
import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Hashable
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import numpy as np

from fasttree.data.column import (
    EXACT_FLOAT_LIMIT,
    NO_COMPLEX,
    Coded,
    Column,
    ColumnType,
    Plain,
    all_missing,
    read_numbers,
    with_missing,
)
from fasttree.data.interning import MANY_ROWS, Chunk, intern
from fasttree.data.times import TIME_CLASSES, read_time_objects, unambiguous

NUMBER_CLASSES = (Real, Decimal, np.bool_)
_FLOAT_DIGITS = 15  # float64 tells apart all decimals of so many
_CASTABLE_TO_FLOAT = {float, int, type(None), np.float64, np.float32, np.int64, np.int32}


def read_objects(objects: np.ndarray) -> Column:
    """Numbers or times where all the known values are such, and otherwise categories."""
    if not isinstance(objects[0], str) and set(map(type, objects.tolist())) <= _CASTABLE_TO_FLOAT:
        floats = _as_exact_floats(objects)
        if floats is not None:
            return Plain(floats)
    coded = _hash_shared_objects(objects) or hash_values(objects.tolist())
    if any(issubclass(cls, complex | np.complexfloating) for cls in set(map(type, coded.levels))):
        raise ValueError(NO_COMPLEX)
    return coded if first_unordered(coded.levels) is not None else decode(coded)


def read_decimals(
    floats: np.ndarray, longest: int, as_list: Callable[[], list[Any]], count: Callable[[], int]
) -> Column:
    """A library's decimals, given the nearest floats and the length of the longest as text."""
    if longest <= _FLOAT_DIGITS:
        return read_numbers(floats)
    if (np.abs(floats) >= EXACT_FLOAT_LIMIT).any():
        return read_objects(object_array(as_list()))
    return Plain(floats, exact=lambda: hash_values(as_list()), count_distinct=count)


def _hash_shared_objects(objects: np.ndarray) -> Coded | None:
    """`hash_values` for many rows that point at few objects, as the text from a parser does."""
    if len(objects) < MANY_ROWS or objects.itemsize != 8:
        return None
    codes = np.zeros(len(objects), np.int32)
    first_rows = intern([Chunk(len(objects), objects.ctypes.data, objects.strides[0])], codes)
    if first_rows is None:
        return None
    distinct = hash_values(objects[first_rows].tolist())
    if len(distinct.levels) < len(first_rows):  # equal values in separate objects
        codes = distinct.codes[codes]
    return Coded(codes, distinct.levels)


def hash_values(values: list[Any]) -> Coded:
    """Number the distinct values in order of appearance."""
    code_of: dict[Any, int] = defaultdict(itertools.count().__next__)
    try:
        codes = np.fromiter(map(code_of.__getitem__, values), np.int32, len(values))
    except TypeError:
        nested = next((value for value in values if not isinstance(value, Hashable)), values[0])
        raise TypeError(
            "each value of the argument must be a string, a number, a time or missing, "
            f"not {type(nested).__name__!r}. Give each part of a nested value its own column."
        ) from None
    levels = list(code_of)
    if dt.datetime in map(type, levels) and any(unambiguous(one) is not one for one in levels):
        return hash_values(list(map(unambiguous, values)))
    return Coded(codes, object_array(levels))


def object_array(values: list[Any]) -> np.ndarray:
    return np.fromiter(values, object, len(values))  # np.array would unpack tuples


def is_missing(value: Any) -> bool:
    # NaN and NaT differ from themselves. pandas' NA is known by name, to leave pandas unimported.
    return value is None or type(value).__name__ == "NAType" or bool(value != value)


def as_json(value: Any) -> Any:
    """The value itself where JSON has its type, and otherwise its text."""
    if isinstance(value, np.generic) and value.dtype.kind in "biufU":
        value = value.item()
    is_finite_float = isinstance(value, float) and math.isfinite(value)
    return value if is_finite_float or isinstance(value, int | str | list | None) else str(value)


def first_unordered(values: np.ndarray) -> Any:
    """The first known value that keeps these from being all numbers or all times, or None."""
    families = set()
    for value in values:
        if is_missing(value):
            continue
        if not isinstance(value, TIME_CLASSES + NUMBER_CLASSES):
            return value
        families.add(isinstance(value, TIME_CLASSES))
        if len(families) > 1:
            return value
    return None


def decode(column: Coded) -> Plain:
    """The value of each row, for levels that are all numbers or all times."""
    levels = column.levels.tolist()
    known = [code for code, level in enumerate(levels) if not is_missing(level)]
    if not known:
        return all_missing(len(column.codes))
    values = [levels[code] for code in known]
    read = read_time_objects if isinstance(values[0], TIME_CLASSES) else _read_number_objects
    positions = np.full(len(levels) + 1, -1)  # the last entry serves code -1
    positions[known] = np.arange(len(known))
    rows = positions[column.codes]
    plain = with_missing(read(values).take(rows), rows < 0)
    if plain.values.dtype.kind == "f" or (plain.zone and plain.type is ColumnType.DURATION):
        plain.exact = lambda: column
    return plain


def _read_number_objects(numbers: list[Any]) -> Plain:
    if all(isinstance(number, bool | np.bool_) for number in numbers):
        return read_numbers(np.array(numbers))
    if all(map(is_whole, numbers)) and not all(map(_is_small_decimal, numbers)):
        integers = [int(number) for number in numbers]
        low, high = min(integers), max(integers)
        for limits in np.iinfo(np.int64), np.iinfo(np.uint64):
            if limits.min <= low and high <= limits.max:
                return Plain(np.array(integers, limits.dtype))
    try:
        return Plain(np.array(numbers, np.float64))
    except OverflowError:
        raise ValueError("a number is too large for float64. Scale the column down.") from None


def is_whole(number: Any) -> bool:
    if isinstance(number, Decimal):
        return number.is_finite() and number.adjusted() < 309 and number == int(number)
    return isinstance(number, Integral) or (isinstance(number, float) and number.is_integer())


def _is_small_decimal(number: Any) -> bool:
    """Such are floats in every library, whole or not."""
    return isinstance(number, Decimal) and abs(number) < EXACT_FLOAT_LIMIT


def _as_exact_floats(objects: np.ndarray) -> np.ndarray | None:
    """The numbers as float64, or None where an integer among them may have been rounded."""
    try:
        floats = objects.astype(np.float64)
    except OverflowError:
        return None
    large = objects[np.abs(floats) >= EXACT_FLOAT_LIMIT]
    return None if any(isinstance(number, Integral) for number in large) else floats
