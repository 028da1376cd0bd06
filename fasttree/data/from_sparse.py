"""Reading SciPy's sparse matrices."""

from typing import Any

import numpy as np
from scipy import sparse

from fasttree.data.column import (
    EXACT_FLOAT_LIMIT,
    Column,
    are_within,
    as_readable,
    magnitude,
    read_numbers,
)


def checked(X: Any) -> Any:
    """X, or a copy in another format, with every index in range.

    SciPy checks few when it builds a matrix, and its conversions trust them as our kernels do.
    """
    try:
        if X.format == "dia":
            X = sparse.dia_array((X.data, X.offsets), shape=X.shape)
        elif X.format == "lil":
            lengths = list(map(len, X.rows))
            if len(lengths) != X.shape[0] or lengths != list(map(len, X.data)):
                raise ValueError("its rows and its data differ in length")
        if X.format in ("dia", "lil", "dok"):
            X = X.tocoo() if X.format == "dok" else X.tocsr()
        if not (_has_valid_coordinates(X) if X.format == "coo" else _has_valid_ranges(X)):
            raise ValueError("an index is out of range")
    except (OverflowError, ValueError) as error:
        raise ValueError(f"X is not a valid sparse matrix: {error}. Rebuild it.") from error
    return X


def _are_indices(array: np.ndarray, stop: int) -> bool:
    return array.ndim == 1 and array.dtype.kind in "iu" and are_within(array, 0, stop)


def _has_valid_coordinates(coo: Any) -> bool:
    return all(
        axis.shape == coo.data.shape and _are_indices(axis, size)
        for axis, size in zip(coo.coords, coo.shape, strict=True)
    )


def _has_valid_ranges(X: Any) -> bool:
    """Of a CSR, CSC or BSR matrix."""
    bounds, shape = X.indptr, (1, *X.shape)[-2:]
    if X.data.ndim != (3 if X.format == "bsr" else 1):
        return False
    if X.format == "bsr":
        if np.remainder(shape, X.blocksize).any():
            return False
        shape = tuple(np.floor_divide(shape, X.blocksize))
    n_ranges, width = shape[::-1] if X.format == "csc" else shape
    if bounds.shape != (n_ranges + 1,) or bounds.dtype.kind not in "iu" or bounds[0] != 0:
        return False
    fits = bounds[-1] <= min(len(X.indices), len(X.data)) and (bounds[:-1] <= bounds[1:]).all()
    return bool(fits) and _are_indices(X.indices[: bounds[-1]], width)


def as_canonical(X: Any) -> Any:
    """A `checked` CSR or CSC matrix with ascending, distinct indices. It may share X's memory."""
    # A new object, so that no stale flag is trusted and none is set on the user's.
    build = sparse.csc_array if X.format == "csc" else sparse.csr_array
    X = build((as_readable(X.data), X.indices, X.indptr), shape=X.shape)
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    return X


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
    csr = checked(X).tocsr()
    if X.dtype.kind in "iu" and magnitude(csr.data) > EXACT_FLOAT_LIMIT:
        return None
    # The kernel adds up an entry's duplicates in float64, which narrower dtypes do otherwise.
    if X.dtype.itemsize < 8 and _may_repeat_entries(csr):
        return as_canonical(csr)
    return csr


def _may_repeat_entries(csr: Any) -> bool:
    columns = csr.indices[: csr.indptr[-1]]
    rises = np.ones(len(columns) + 1, bool)
    np.less(columns[:-1], columns[1:], out=rises[1:-1])
    rises[csr.indptr] = True
    return not rises.all()
