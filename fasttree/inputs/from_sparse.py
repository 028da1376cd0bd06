"""Reading SciPy's sparse matrices."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from fasttree.inputs.column import EXACT_FLOAT_LIMIT, Column, as_readable, magnitude, read_numbers

_BLOCK_CELLS = 2**20
_FEWEST_ROWS = 16


def as_canonical_csc(X: Any) -> sparse.csc_array:
    """X by columns, each with ascending and distinct rows. Shares X's memory if X is so."""
    csc = X.tocsc()
    # A new object, so that no stale flag is trusted and none is set on the user's.
    csc = sparse.csc_array((as_readable(csc.data), csc.indices, csc.indptr), shape=csc.shape)
    if X.format == "csc":  # its constructor does not check the row numbers, and kernels trust them
        try:
            csc.check_format(full_check=True)
        except ValueError as error:
            raise ValueError(f"X is not a valid sparse matrix: {error}. Rebuild it.") from error
    if not csc.has_canonical_format:
        csc = csc.copy()
        csc.sum_duplicates()
    return csc


def read_column(csc: sparse.csc_array, j: int) -> Column:
    """One column made dense, for the few that are categorical."""
    stored = slice(csc.indptr[j], csc.indptr[j + 1])
    values = np.zeros(csc.shape[0], csc.dtype)
    values[csc.indices[stored]] = csc.data[stored]
    return read_numbers(values)


def as_float_rows(X: Any) -> Any:
    """X in CSR format, or None where floats would not hold its values exactly."""
    if X.dtype.kind not in "biuf":
        return None
    csr = X.tocsr()
    if X.dtype.kind in "iu" and magnitude(csr.data) > EXACT_FLOAT_LIMIT:
        return None
    if csr.indices.min(initial=0) < 0 or csr.indices.max(initial=0) >= X.shape[1]:
        raise ValueError("X is not a valid sparse matrix: a column is out of range. Rebuild it.")
    return csr


def dense_blocks(csr: Any, start: int, stop: int) -> Iterator[np.ndarray]:
    """These rows as float matrices, each valid until the next. Only stored values are written."""
    n_columns, dtype = csr.shape[1], np.float32 if csr.dtype == np.float32 else np.float64
    n_rows = min(max(_BLOCK_CELLS // n_columns, _FEWEST_ROWS), stop - start)
    cells, origins = np.zeros(n_rows * n_columns, dtype), np.arange(n_rows) * n_columns
    combine = np.maximum if csr.dtype.kind == "b" else np.add  # a value may be stored in parts
    for first in range(start, stop, n_rows):
        bounds = csr.indptr[first : min(first + n_rows, stop) + 1]
        stored, sizes = slice(bounds[0], bounds[-1]), bounds[1:] - bounds[:-1]
        places = origins[: len(sizes)].repeat(sizes) + csr.indices[stored]
        combine.at(cells, places, csr.data[stored].astype(dtype, copy=False))
        yield cells[: len(sizes) * n_columns].reshape(len(sizes), n_columns)
        cells[places] = 0
