"""Telling what kind of container the user passed, and opening it."""

import copy
import sys
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from operator import itemgetter
from typing import Any

import numpy as np
from scipy import sparse

from fasttree.data import from_numpy, from_sparse
from fasttree.data.column import Column, as_readable
from fasttree.data.levels import canonical
from fasttree.data.objects import object_array, read_objects
from fasttree.runtime.limits import MAX_COLUMNS, MAX_ROWS, require_at_most, require_memory

_MOST_LISTED = 20  # values in a message
_BYTES_PER_SPARSE_COLUMN = 64  # its bounds, its record for the kernels and its count of levels


@dataclass(slots=True)
class Source:
    """A table whose columns are read on demand."""

    n_rows: int
    n_columns: int
    read_column: Callable[[int], Column]
    labels: tuple[Any, ...] | None = None  # a frame's column labels, of any type
    numbers: Any = None  # X as one readable array or canonical CSC matrix, where it is all numbers
    read_only_row: Callable[[list[int]], list[Any]] | None = None  # the values in these columns
    gaps: dict[int, int] | None = None  # by column, the first record that lacks its key

    def require_complete(self, positions: Sequence[int]) -> None:
        if self.gaps and self.labels and (lacking := self.gaps.keys() & positions):
            j = min(lacking)
            raise ValueError(
                f"Row {self.gaps[j]} of X lacks the key {self.labels[j]!r}. "
                "Add it, with None if its value is missing."
            )

    def names(self, subject: str = "X") -> tuple[str, ...] | None:
        """The labels as text, unless they only count from 0. Repeated names are an error."""
        if self.labels is None or self.is_numbered():
            return None
        names = tuple(map(name_of, self.labels))
        if len(set(names)) < self.n_columns:
            repeated = list_some([name for name, count in Counter(names).items() if count > 1])
            raise ValueError(f"{subject} has duplicate column names: {repeated}. Rename them.")
        return names

    def is_numbered(self) -> bool:
        """Whether it has the labels that pandas gives to an array's columns."""
        labels = self.labels
        if not labels or type(labels[0]) is not int or labels[0]:
            return False
        return labels == tuple(range(self.n_columns))

    def has_nontext_labels(self) -> bool:
        return not all(isinstance(label, str) for label in self.labels or ())


def name_of(label: Any) -> str:
    """A label as text, which is what a file, a database or another library makes of it."""
    return label if type(label) is str else str(_as_python(label))


def _as_python(label: Any) -> Any:
    if isinstance(label, tuple):
        return tuple(map(_as_python, label))
    return canonical(label)


def list_some(values: list[Any]) -> str:
    listed, n_more = ", ".join(map(repr, values[:_MOST_LISTED])), len(values) - _MOST_LISTED
    return f"{listed} and {n_more} more" if n_more > 0 else listed


def find_fitted(subject: str, fitted: Sequence[str], given: Sequence[str]) -> list[int]:
    """The position of each fitted column among the given ones."""
    position_of = {name: j for j, name in enumerate(given)}
    if absent := [name for name in fitted if name not in position_of]:
        lacking = list_some(absent)
        raise ValueError(f"{subject} lacks columns that were there at fit: {lacking}. Add them.")
    return [position_of[name] for name in fitted]


def open_table(X: Any) -> Source:
    refuse_dask(X)
    if isinstance(X, Source):
        source = X
    elif sparse.issparse(X):
        return _open_sparse(X)
    elif (frame := open_frame(X)) is not None:
        source = frame
    else:
        return _open_array(from_numpy.as_array(X, "X"))
    _check_shape((source.n_rows, source.n_columns))
    return source


def is_dask(X: Any) -> bool:
    return hasattr(type(X), "__dask_graph__")


def refuse_dask(X: Any) -> None:
    if is_dask(X):
        raise TypeError(
            "This takes no lazy table. Collect it first, with compute(); or see docs/dask.md for "
            "what runs on Dask."
        )


def as_table_like(x: Any) -> tuple[Any, bool]:
    """Something that `read_training_table` takes, and whether x was a single column."""
    if (series := open_series(x)) is not None:
        return series, True
    if sparse.issparse(x):
        return (from_sparse.checked(x).reshape((-1, 1)), True) if x.ndim == 1 else (x, False)
    if is_dask(x) or open_frame(x) is not None:
        return x, False
    array = from_numpy.as_array(x, "X")
    return (array[:, np.newaxis], True) if array.ndim == 1 else (array, False)


def open_frame(X: Any) -> Source | None:
    """Open a data frame, through its own library's interface, which is several times faster."""
    if isinstance(X, np.ndarray):
        return None
    if isinstance(X, list | tuple):
        is_records = X and isinstance(_as_record(X[0]), Mapping)
        return _open_records(list(map(_as_record, X))) if is_records else None
    if _is_instance(X, "pandas", "DataFrame"):
        from fasttree.data import from_pandas

        labels = from_pandas.read_labels(X)
        source = Source(len(X), len(labels), partial(from_pandas.read_frame_column, X), labels)
        if from_pandas.can_read_only_row(X):
            source.read_only_row = partial(from_pandas.read_only_row, X)
        return source
    if _is_instance(X, "polars", "DataFrame"):
        from fasttree.data import from_polars

        labels = tuple(X.columns)
        return Source(X.height, X.width, lambda j: from_polars.read_column(X.to_series(j)), labels)
    if _is_instance(X, "pyarrow", "Table", "RecordBatch"):
        from fasttree.data import from_arrow

        labels = tuple(X.schema.names)
        return Source(len(X), len(labels), lambda j: from_arrow.read_column(X.column(j)), labels)
    return _open_other_frame(X)


def _as_record(row: Any) -> Any:
    """A Series or a named tuple as a dict. `itertuples` writes _1 for a name that it has lost."""
    if type(row) is dict:
        return row
    if _is_instance(row, "pandas", "Series") and row.index.is_unique:
        return dict(zip(row.index, row.array, strict=True))
    fields = getattr(row, "_fields", ())
    return row._asdict() if fields and not any(name[0] == "_" for name in fields) else row


def snapshot(X: Any) -> Any:
    """A table that later changes to X leave alone. Arrow's tables never change."""
    if isinstance(X, list | tuple):
        return list(map(copy.copy, X))
    if isinstance(X, np.ndarray):
        return X if isinstance(X, np.memmap) and X.mode == "r" else X.copy("K")
    if _is_instance(X, "pandas", "DataFrame"):  # which copies on write from version 3
        return X.copy(deep=int(sys.modules["pandas"].__version__.partition(".")[0]) < 3)
    return X.copy() if hasattr(X, "copy") else X.clone() if hasattr(X, "clone") else X


def _open_records(records: Sequence[Any]) -> Source:
    keys, n_common = dict.fromkeys(records[0]), len(records[0])
    for row, record in enumerate(records):
        if not isinstance(record, Mapping):
            raise ValueError(f"Row {row} of X is not a dict, as row 0 is. Make them all dicts.")
        if record.keys() != keys.keys():
            keys.update(dict.fromkeys(record))
            n_common = 0
    labels, gaps = tuple(keys), {}
    for j, key in enumerate(labels[n_common:], n_common):
        lacking = (row for row, record in enumerate(records) if key not in record)
        if (first := next(lacking, None)) is not None:
            gaps[j] = first

    def read_column(j: int) -> Column:
        return read_objects(object_array(list(map(itemgetter(labels[j]), records))))

    return Source(len(records), len(labels), read_column, labels, gaps=gaps)


def _open_other_frame(X: Any) -> Source | None:
    import narwhals as nw

    frame = nw.from_native(X, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise TypeError(f"A lazy table ({type(X).__name__}) cannot be read. Collect it first.")
    if not isinstance(frame, nw.DataFrame):
        return None
    return open_frame(frame.to_native() if frame is X else frame.to_arrow())


def open_series(x: Any) -> Source | None:
    """Open a frame library's single column as a table of one."""
    if _is_instance(x, "pandas", "Series", "Index"):
        x = x.array
    if _is_instance(x, "pandas.api.extensions", "ExtensionArray"):
        from fasttree.data.from_pandas import read_column
    elif _is_instance(x, "polars", "Series"):
        from fasttree.data.from_polars import read_column  # type: ignore[assignment]
    elif _is_instance(x, "pyarrow", "Array", "ChunkedArray"):
        from fasttree.data.from_arrow import read_column
    else:
        return None
    return Source(len(x), 1, lambda _: read_column(x))


def open_y(
    y: Any, n_rows: int, read: Callable[[np.ndarray], Column], as_array: bool = False
) -> tuple[Source, bool]:
    """Labels or targets, and whether they are a table. An array's columns go through `read`."""
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    if sparse.issparse(y):
        raise ValueError("y is sparse. Pass y.toarray().")
    series = None if as_array or isinstance(y, np.ndarray) else open_series(y)
    source, is_table = series or open_frame(y), series is None
    if source is None:
        array = from_numpy.as_array(y, "y")
        if array.ndim not in (1, 2):
            raise ValueError(f"y should be a 1d array or a table, but has shape {array.shape}.")
        table = array if (is_table := array.ndim == 2) else array[:, np.newaxis]
        source = Source(len(table), table.shape[1], lambda k: read(table[:, k]))
    require_same_rows(n_rows, "y", source.n_rows)
    return source, is_table


def require_same_rows(n_rows: int, name: str, n_own: int) -> None:
    if n_own != n_rows:
        raise ValueError(
            f"Found inconsistent numbers of samples: X has {n_rows} rows and {name} has "
            f"{n_own}. Give one value for each row."
        )


def _is_instance(value: Any, module_name: str, *class_names: str) -> bool:
    """`isinstance` without an import: a library that is not loaded has made no objects."""
    module = sys.modules.get(module_name)
    return isinstance(value, tuple([getattr(module, name, ()) for name in class_names]))


def _open_array(array: np.ndarray) -> Source:
    _check_shape(array.shape)
    numbers = None
    if array.dtype.kind in "biufc" and not isinstance(array, np.ma.MaskedArray):
        numbers = array = as_readable(array)
    n_rows, n_columns = array.shape
    return Source(n_rows, n_columns, lambda j: from_numpy.read_column(array[:, j]), None, numbers)


def _open_sparse(X: Any) -> Source:
    _check_shape(X.shape)
    X = from_sparse.checked(X)
    n_bytes = X.shape[1] * _BYTES_PER_SPARSE_COLUMN + (X.format != "csc") * 12 * X.nnz
    job, fix = "Reading {} sparse columns with {} values", "Drop columns that are empty or rare."
    require_memory(n_bytes, job, X.shape[1], X.nnz, fix=fix)
    csc = from_sparse.as_canonical(X.tocsc())
    n_rows, n_columns = csc.shape
    return Source(n_rows, n_columns, partial(from_sparse.read_column, csc), None, csc)


def _check_shape(shape: tuple[int, ...]) -> None:
    if not shape:
        raise ValueError(
            "X is not a table. Pass a 2D array, a list of rows or of dicts, or a data frame."
        )
    if len(shape) != 2:
        raise ValueError(
            f"Expected a 2D array for X, got a {len(shape)}D array of shape {shape} instead. "
            "Reshape your data to a row for each sample and a column for each feature: "
            "X.reshape(-1, 1) for a single feature, or X.reshape(1, -1) for a single sample."
        )
    for count, noun in zip(shape, ("sample", "feature"), strict=True):
        if count == 0:
            raise ValueError(f"X has 0 {noun}(s) (shape={shape}) while a minimum of 1 is required.")
    check_row_limit(shape[0])
    require_at_most(MAX_COLUMNS, shape[1], "X", "columns", "Drop those that are empty.")


def check_row_limit(n_rows: int) -> None:
    require_at_most(MAX_ROWS, n_rows, "X", "rows", "Pass fewer.")
