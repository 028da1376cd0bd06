"""From the user's table to points: rows of finite floats, in an array or a CSR matrix."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from fasttree.data import Schema, Table, read_training_table
from fasttree.data.column import EXACT_FLOAT_LIMIT
from fasttree.data.sources import Source, list_some, open_table
from fasttree.runtime.limits import require_memory
from fasttree.runtime.threads import Team, even_ranges
from fasttree_kernels.data import columns as kinds
from fasttree_kernels.neighbors.coordinates import read_coordinates

Points = Any  # a C-ordered array of float32 or float64, or a canonical csr_array of float64

LARGEST = 1e150  # sums of squares stay finite
_FIT_IN_FLOAT32 = {kinds.FLOAT32, kinds.INT8, kinds.INT16, kinds.UINT8, kinds.UINT16}
_LONG_INTEGERS = {kinds.INT64, kinds.UINT64, kinds.TIME}
_CELLS_PER_CALL = 2**18
_ROWS_IN_CACHE = 256


def read_training_points(X: Any, team: Team) -> tuple[Schema, np.ndarray, Points]:
    """The schema, each column's origin, and a copy of the rows less those origins."""
    source = open_table(X)
    schema, table = read_training_table(source)
    require_no_categories(schema)
    origins = np.zeros(schema.n_columns)
    if sparse.issparse(source.numbers):
        return schema, origins, _sparse_rows(source, schema)
    column_kinds = set(table.columns["kind"].tolist())
    if column_kinds & _LONG_INTEGERS:
        origins = _find_origins(table)
    dtype = np.float32 if column_kinds <= _FIT_IN_FLOAT32 else np.float64
    shape = table.n_rows, schema.n_columns
    n_bytes = shape[0] * shape[1] * (np.dtype(dtype).itemsize + 4)  # the index holds float32
    require_memory(n_bytes, "Keeping {} rows of {} columns", *shape, fix="Fit on fewer.")
    points = np.empty(shape, dtype)

    def read(start: int, stop: int) -> None:
        _read_rows(table, origins, start, points[start:stop])
        require_finite(points[start:stop], schema)

    team.map(read, even_ranges(0, table.n_rows, points.size // _CELLS_PER_CALL))
    return schema, origins, points


def open_queries(
    X: Any, schema: Schema, origins: np.ndarray, estimator_name: str
) -> tuple[int, Callable[[int, int], Points]]:
    """The number of rows, and a function that reads a range of them as the fit read its own."""
    source = open_table(X)
    table = schema.read_exactly(source, estimator_name)
    rows = _sparse_rows(source, schema) if sparse.issparse(source.numbers) else None

    def read(start: int, stop: int) -> Points:
        if rows is not None:
            return rows[start:stop].toarray() - origins if origins.any() else rows[start:stop]
        points = np.empty((stop - start, schema.n_columns))
        _read_rows(table, origins, start, points)
        require_finite(points, schema)
        return points

    return table.n_rows, read


def require_no_categories(schema: Schema) -> None:
    if names := [schema.name(j) for j in schema.specs if schema.levels(j) is not None]:
        raise ValueError(
            f"Categories and text have no distances, and X has them in {list_some(names)}. "
            "Drop such columns, or turn them into numbers, for example with OneHotEncoder."
        )


def require_finite(points: Points, schema: Schema) -> None:
    values = points.data if sparse.issparse(points) else points.ravel()
    if not len(values) or -LARGEST <= float(values.min()) <= float(values.max()) <= LARGEST:
        return
    at = int(np.argmin(np.abs(values) <= np.float64(LARGEST)))
    name = schema.name(points.indices[at] if sparse.issparse(points) else at % schema.n_columns)
    if np.isnan(values[at]):
        raise ValueError(
            f"Column {name!r} has a missing value (NaN, None or null), which has no distance. "
            "Drop such rows, or fill them in, for example with SimpleImputer."
        )
    raise ValueError(
        f"Column {name!r} holds {values[at]}, and distances need values of at most {LARGEST} in "
        "size. Drop such rows, or rescale the column."
    )


def _sparse_rows(source: Source, schema: Schema) -> Points:
    rows = source.numbers.tocsr().astype(np.float64, copy=False)
    require_finite(rows, schema)
    return rows


def _read_rows(table: Table, origins: np.ndarray, start: int, out: np.ndarray) -> None:
    if table.matrix is not None and not origins.any():
        out[:] = table.matrix[start : start + len(out)]
    else:
        read_coordinates(table.columns, origins, start, np.empty(_ROWS_IN_CACHE, np.int64), out)


def _find_origins(table: Table) -> np.ndarray:
    """A typical value for integers that float64 would round, such as nanoseconds; otherwise 0."""
    sample = np.empty((min(table.n_rows, _ROWS_IN_CACHE), len(table.columns)))
    _read_rows(table, np.zeros(sample.shape[1]), 0, sample)
    typical = np.sort(sample, axis=0)[len(sample) // 2]
    is_long = np.isin(table.columns["kind"], list(_LONG_INTEGERS))
    return np.where(is_long & (np.abs(typical) >= EXACT_FLOAT_LIMIT), typical, 0.0)
