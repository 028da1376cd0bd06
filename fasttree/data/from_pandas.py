"""Reading pandas columns. Imported only once the user has passed a pandas object."""

from operator import attrgetter
from typing import Any

import numpy as np
import pandas as pd

from fasttree.data import from_numpy
from fasttree.data.column import (
    Coded,
    Column,
    checked_codes,
    list_values,
    read_numbers,
    with_missing,
)
from fasttree.data.times import read_times

_NULLABLE = (pd.arrays.IntegerArray, pd.arrays.FloatingArray, pd.arrays.BooleanArray)
_TIMES = (pd.arrays.DatetimeArray, pd.arrays.TimedeltaArray, pd.arrays.PeriodArray)
# Building a Series takes 27 µs a column, against 0.7 for this private method.
_stored_array = getattr(pd.DataFrame, "_get_column_array", lambda frame, j: frame.iloc[:, j].array)
# The public codes are a read-only view, which `argmin` would copy.
_stored_codes = attrgetter("_codes" if hasattr(pd.Categorical, "_codes") else "codes")


def read_frame_column(frame: pd.DataFrame, j: int) -> Column:
    return read_column(_stored_array(frame, j))


def read_labels(frame: pd.DataFrame) -> tuple[Any, ...]:
    labels = frame.columns
    return tuple(list_values(labels) if labels.nlevels == 1 else labels.tolist())


def can_read_only_row(frame: pd.DataFrame) -> bool:
    return len(frame) == 1 and hasattr(getattr(frame, "_mgr", None), "blklocs")


def read_only_row(frame: pd.DataFrame, positions: list[int]) -> list[Any]:
    """The values of a frame of one row, straight from pandas' blocks of like columns."""
    manager, row = frame._mgr, []
    blocks, block_of, place_of = manager.blocks, manager.blknos.item, manager.blklocs.item
    for j in positions:
        values = blocks[block_of(j)].values
        if type(values) is np.ndarray:
            row.append(values.item(place_of(j)))
        elif isinstance(values, _TIMES) and values.ndim == 2:
            row.append(values[place_of(j), 0])
        else:
            row.append(_only_value(values))
    return row


def _only_value(array: Any) -> Any:
    """Raise a ValueError where only `read_column` will do."""
    if type(array) is pd.Categorical:
        levels = array.dtype.categories
        code = checked_codes(_stored_codes(array), len(levels)).item()
        return None if code == -1 else levels[code]
    if type(array) is pd.arrays.ArrowStringArray:
        text = array.__arrow_array__()
        text.validate(full=True)
        return text[0].as_py()
    if isinstance(array, pd.arrays.ArrowExtensionArray):
        raise ValueError("an Arrow value is read with its type")
    return None if (value := array[0]) is pd.NA else value


def read_column(array: Any) -> Column:
    """Read the NumPy or extension array that holds a column."""
    if isinstance(array, np.ndarray):
        return from_numpy.read_column(array)
    if isinstance(array, pd.Categorical):
        dtype, codes = array.dtype, _stored_codes(array)
        levels = dtype.categories
        return Coded(checked_codes(codes, len(levels)), levels, bool(dtype.ordered))
    if isinstance(array, _NULLABLE):
        dtype = array.dtype.numpy_dtype
        filled = array.to_numpy(dtype, na_value=dtype.type())
        return with_missing(read_numbers(filled), array.isna())
    if isinstance(array, pd.arrays.ArrowExtensionArray):
        from fasttree.data import from_arrow

        return from_arrow.read_column(array.__arrow_array__())
    if isinstance(array, pd.arrays.PeriodArray):
        array = array.to_timestamp()
    if isinstance(array, pd.arrays.DatetimeArray):
        return read_times(array.to_numpy(f"M8[{array.unit}]"), array.tz)
    return from_numpy.read_column(np.asarray(array))
