"""Reading SciPy's sparse matrices."""

from typing import Any

import numpy as np
from scipy import sparse

from fasttree.inputs.column import Column, as_readable, read_numbers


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
