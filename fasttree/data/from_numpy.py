"""Reading NumPy arrays and Python sequences."""

from typing import Any

import numpy as np

from fasttree.data.column import (
    EXACT_FLOAT_LIMIT,
    Coded,
    Column,
    nested_error,
    read_numbers,
    with_missing,
)
from fasttree.data.objects import hash_values, read_objects
from fasttree.data.times import read_times


def as_array(data: Any, name: str) -> np.ndarray:
    """Any array-like as an array with the same values, masked only if some value is."""
    if isinstance(data, list | tuple) and data and isinstance(data[0], np.ma.MaskedArray):
        data = np.ma.array(data)
    if isinstance(data, np.ma.MaskedArray) and data.dtype.names is None and data.mask.any():
        return np.ma.MaskedArray(np.asarray(data), data.mask)
    try:
        array = np.asarray(data)
    except ValueError as error:
        raise ValueError(
            f"{name} is not rectangular. Give every row the same number of single values."
        ) from error
    if isinstance(data, list | tuple) and _may_have_changed_values(data, array):
        # Not from arrays, whose nanoseconds would become integers.
        return np.array([list(row) for row in data] if array.ndim == 2 else data, dtype=object)
    return array


def _may_have_changed_values(data: Any, array: np.ndarray) -> bool:
    """To find one dtype, NumPy makes numbers text or durations, rounds them, and wraps dates."""
    if array.dtype.kind == "M":
        return not np.array_equal(np.array(data, "M8[D]"), array.astype("M8[D]"), equal_nan=True)
    if array.dtype.kind == "f":
        return bool((np.abs(array) >= np.float64(EXACT_FLOAT_LIMIT)).any())
    return array.dtype.kind in "USm"


def read_column(array: np.ndarray) -> Column:
    if isinstance(array, np.ma.MaskedArray):
        return _read_masked(array.data, np.ma.getmaskarray(array))
    kind = array.dtype.kind
    if kind in "biufc":
        return read_numbers(array)
    if kind in "mM":
        return read_times(array)
    if kind == "O":
        return read_objects(array)
    if kind in "UST":
        return hash_values(array.tolist())
    raise nested_error(array.dtype)


def _read_masked(data: np.ndarray, mask: np.ndarray) -> Column:
    if data.dtype.kind == "O":  # what lies under the mask must not decide the type
        return read_objects(np.where(mask, np.array(None), data))
    column = read_column(data)
    if isinstance(column, Coded):
        return Coded(np.where(mask, -1, column.codes), column.levels)
    return with_missing(column, mask)
