"""Reading Polars columns, without pandas or PyArrow. Imported only for a Polars object."""

import numpy as np
import polars as pl

from fasttree.data.column import (
    Coded,
    Column,
    all_missing,
    checked_codes,
    nested_error,
    read_numbers,
    with_missing,
)
from fasttree.data.objects import hash_values, object_array, read_decimals, read_objects
from fasttree.data.times import read_times

_NUMPY_INTEGERS = {pl.Boolean, pl.Int8, pl.Int16, pl.Int32, pl.Int64}
_NUMPY_INTEGERS |= {pl.UInt8, pl.UInt16, pl.UInt32, pl.UInt64}
_FEW_ROWS = 1_000  # Python hashes so many in the time that Polars takes to plan its queries
_SAMPLE_ROWS = 10_000


def read_column(series: pl.Series) -> Column:
    dtype = series.dtype
    if dtype.is_float():
        return read_numbers(series.to_numpy())
    if dtype.is_nested():
        raise nested_error(dtype)
    if series.null_count() == len(series):
        return all_missing(len(series))
    if type(dtype) in _NUMPY_INTEGERS:
        return _read_integers(series)
    if dtype.is_decimal():
        return _read_decimals(series)
    if dtype == pl.Time:  # which older Polars gives as a class, not an instance
        series = series.to_physical().cast(pl.Duration("ns"))
    if dtype.is_temporal():
        return read_times(series.to_numpy(), getattr(dtype, "time_zone", None))
    if isinstance(dtype, pl.Enum):
        levels = dtype.categories.to_numpy()
        return Coded(checked_codes(_codes(series), len(levels)), levels, ordered=True)
    if isinstance(dtype, pl.Categorical | pl.String) and len(series) <= _FEW_ROWS:
        return hash_values(series.to_list())
    if isinstance(dtype, pl.Categorical):
        return _read_categorical(series)
    if isinstance(dtype, pl.String):
        return _read_text(series)
    return read_objects(object_array(series.to_list()))


def _read_integers(series: pl.Series) -> Column:
    if not series.null_count():
        return read_numbers(series.to_numpy())
    filled = series.fill_null(strategy="zero").to_numpy()
    return with_missing(read_numbers(filled), series.is_null().to_numpy())


def _read_decimals(series: pl.Series) -> Column:
    """By way of text, to get the nearest float as Python does."""
    text = series.cast(pl.String)
    floats, longest = text.cast(pl.Float64).to_numpy(), text.str.len_bytes().top_k(1).item()
    return read_decimals(floats, longest, series.to_list, lambda: text.drop_nulls().n_unique())


def _read_text(series: pl.Series) -> Coded:
    # Most text columns show all their levels in a sample, and are then hashed once, not twice.
    levels = series.gather_every(1 + len(series) // _SAMPLE_ROWS).unique().drop_nulls()
    if 10 * len(levels) < min(len(series), _SAMPLE_ROWS):
        coded = series.cast(pl.Enum(levels), strict=False)
        if coded.null_count() == series.null_count():
            return Coded(_codes(coded), levels.to_numpy())
    levels = series.unique().drop_nulls()
    return Coded(_codes(series.cast(pl.Enum(levels))), levels.to_numpy())


def _read_categorical(series: pl.Series) -> Coded:
    codes = _codes(series)
    n_codes = int(codes.max()) + 1
    # Codes are shared by all the columns of a process, so they can far outnumber the rows.
    if n_codes > max(len(series), 1024):
        return _read_text(series.cast(pl.String))
    # Read each level from a row that has it: several times faster than `unique`.
    row_of_code = np.full(n_codes + 1, -1, np.int32)  # the last entry takes code -1
    row_of_code[codes.astype(np.intp)] = np.arange(len(codes), dtype=np.int32)
    used = np.flatnonzero(row_of_code[:-1] >= 0)
    levels = np.full(n_codes, None)
    levels[used] = series.gather(row_of_code[used]).to_list()
    return Coded(codes, levels)


def _codes(series: pl.Series) -> np.ndarray:
    codes = series.to_physical()
    return (codes.cast(pl.Int32).fill_null(-1) if codes.null_count() else codes).to_numpy()
