"""Reading SciPy's sparse matrices."""

from typing import Any

import numpy as np
from scipy import sparse

from fasttree.data.column import EXACT_FLOAT_LIMIT, Column, as_readable, magnitude, read_numbers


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
    bounds, columns = csr.indptr, csr.indices  # its constructor does not check, and kernels trust
    is_inside = bounds[0] == 0 and bounds[-1] <= min(len(columns), len(csr.data))
    is_inside = is_inside and len(bounds) == X.shape[0] + 1 and (bounds[:-1] <= bounds[1:]).all()
    if not (is_inside and 0 <= columns.min(initial=0) <= columns.max(initial=0) < X.shape[1]):
        raise ValueError("X is not a valid sparse matrix: an index is out of range. Rebuild it.")
    return csr
