"""Describing columns to the kernels, by address."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple, NoReturn

import numpy as np

from fasttree.data.column import merged_error, named_error
from fasttree.runtime.alignment import address_of
from fasttree_kernels.data import columns as kinds
from fasttree_kernels.data.binning import sample_keys
from fasttree_kernels.data.columns import COLUMN

_KIND_OF_DTYPE: dict[np.dtype, int] = {
    np.dtype(np.float32): kinds.FLOAT32,
    np.dtype(np.float64): kinds.FLOAT64,
    np.dtype(np.int8): kinds.INT8,
    np.dtype(np.int16): kinds.INT16,
    np.dtype(np.int32): kinds.INT32,
    np.dtype(np.int64): kinds.INT64,
    np.dtype(np.bool_): kinds.UINT8,
    np.dtype(np.uint8): kinds.UINT8,
    np.dtype(np.uint16): kinds.UINT16,
    np.dtype(np.uint32): kinds.UINT32,
    np.dtype(np.uint64): kinds.UINT64,
}
_FLOATS = frozenset({np.dtype(np.float32), np.dtype(np.float64)})
_DENSE = -1
_SHARING_A_KEY: dict[np.dtype, Any] = {
    np.dtype(np.int64): (np.min, -(2**63), 1 - 2**63),
    np.dtype(np.uint64): (np.max, 2**64 - 1, 2**64 - 2),
}


class Encoded(NamedTuple):
    """A column in the terms of the fit."""

    values: np.ndarray
    has_nat: bool = False
    code_keys: np.ndarray | None = None  # the key of each code, from -1 on


class Arrays(NamedTuple):
    """A table's values: an array or CSC matrix of `numbers`, if any, and columns over it."""

    n_rows: int
    n_columns: int
    numbers: Any
    encoded: dict[int, Encoded]

    @property
    def n_bytes(self) -> int:
        columns = [column.values for column in self.encoded.values()]
        return sum(array.nbytes for array in [self.numbers, *columns] if array is not None)


@dataclass(slots=True, eq=False, repr=False)
class Table:
    """Rows that kernels can read. Its addresses are valid for as long as it is alive.

    `columns` has a `COLUMN` record for each column. `matrix` is X itself where X is an aligned
    float32 or float64 array of plain numbers, and otherwise None. `sparse` is likewise X as a
    canonical CSC matrix.
    """

    n_rows: int
    matrix: np.ndarray | None
    _columns: np.ndarray | None = None
    _buffers: object = None  # whatever keeps the addresses valid
    sparse: Any = None
    _used: tuple[bytes, np.ndarray, np.ndarray] | None = None
    _arrays: Arrays | None = None

    @property
    def columns(self) -> np.ndarray:
        if self._columns is None:  # prediction walks a matrix directly, and never asks
            assert self.matrix is not None
            self._columns = _describe_array(self.matrix)
        return self._columns

    def columns_at(self, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        """Their records, and their key spaces if the table's reader left those ready."""
        if self._used is not None and self._used[0] == positions.tobytes():
            return self._used[1:]
        return self.columns.take(positions), None

    def column_keys(self, column: int, rows: np.ndarray) -> np.ndarray:
        return keys_at(self.columns[column : column + 1], rows)[0]

    def require_distinct_extremes(self, positions: Iterable[int]) -> None:
        """Refuse the two 64-bit integers that share a key, if one of these columns has both.

        That takes a pass, so callers leave out the columns that they know to lack that key.
        """
        if self._arrays is None:
            return
        numbers, encoded = self._arrays.numbers, self._arrays.encoded
        columns = [encoded.get(j) for j in positions]
        blocks = [
            own.values for own in columns if own and not own.has_nat and own.code_keys is None
        ]
        if numbers is not None and not all(columns):
            blocks.append(numbers if isinstance(numbers, np.ndarray) else numbers.data)
        for values in blocks:
            if values.dtype in _SHARING_A_KEY:
                find, extreme, neighbour = _SHARING_A_KEY[values.dtype]
                if find(values, initial=0) == extreme and (values == neighbour).any():
                    raise named_error("X", merged_error(extreme, neighbour))

    def has_missing(self, suspects: np.ndarray, counts: np.ndarray | None = None) -> np.ndarray:
        """Which columns of this mask lack a value in some row, of those with positive `counts`."""
        found = np.zeros_like(suspects)
        if suspects.any():
            rows = np.arange(self.n_rows) if counts is None else np.flatnonzero(counts)
            for j in np.flatnonzero(suspects).tolist():
                found[j] = self.column_keys(j, rows).min(initial=0) == kinds.MISSING
        return found

    def __reduce__(self) -> NoReturn:
        raise TypeError("A Table holds memory addresses and cannot be copied. Read X again.")


def keys_at(columns: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The [column, row] keys of some of a live table's `columns`, at these int64 row numbers."""
    keys = np.empty((len(columns), len(rows)), np.int64)
    sample_keys(columns, rows, keys)
    return keys


def is_float_matrix(X: Any) -> bool:
    return type(X) is np.ndarray and X.ndim == 2 and X.dtype in _FLOATS and X.flags.aligned


def build_table(arrays: Arrays) -> Table:
    n_rows, n_columns, numbers, encoded = arrays
    stored = None
    if numbers is None:
        columns = np.zeros(n_columns, COLUMN)
    elif isinstance(numbers, np.ndarray):
        columns = _describe_array(numbers)
    else:
        stored = numbers.data, np.ascontiguousarray(numbers.indices, np.int32)
        columns = _describe_sparse(*stored, numbers.indptr.astype(np.int64))
    for j, column in encoded.items():
        columns[j] = _describe_column(column)
    is_sparse = stored is not None and not encoded
    return Table(n_rows, None, columns, stored, numbers if is_sparse else None, _arrays=arrays)


def describe_keys(keys: np.ndarray) -> np.ndarray:
    """The columns of a [column, row] array that holds keys already."""
    columns = _describe_array(keys.T)
    columns["kind"] = kinds.TIME
    return columns


def _describe_column(column: Encoded) -> tuple[int, ...]:
    values, has_nat, code_keys = column
    kind = kinds.TIME if has_nat else _KIND_OF_DTYPE[values.dtype]
    keys_address = 0 if code_keys is None else address_of(code_keys)
    return address_of(values), values.strides[0], kind, keys_address, 0, _DENSE


def _describe_array(array: np.ndarray) -> np.ndarray:
    columns = np.zeros(array.shape[1], COLUMN)
    columns["address"] = array.ctypes.data + array.strides[1] * np.arange(len(columns))
    columns["stride"] = array.strides[0]
    columns["kind"] = _KIND_OF_DTYPE[array.dtype]
    columns["n_stored"] = _DENSE
    return columns


def _describe_sparse(data: np.ndarray, rows: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    starts = bounds[:-1]
    columns = np.zeros(len(starts), COLUMN)
    columns["address"] = data.ctypes.data + data.strides[0] * starts
    columns["stride"] = data.strides[0]
    columns["kind"] = _KIND_OF_DTYPE[data.dtype]
    columns["stored_rows"] = rows.ctypes.data + rows.itemsize * starts
    columns["n_stored"] = bounds[1:] - starts
    return columns
