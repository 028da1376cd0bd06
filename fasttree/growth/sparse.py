"""Growing from the stored values of a sparse matrix, in place of bins."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from fasttree.data import Table
from fasttree.data.table import Arrays, build_table
from fasttree.runtime import tuning
from fasttree.runtime.limits import require_memory
from fasttree_kernels.grow.classic.frontier import Frontier
from fasttree_kernels.grow.sparse.grow import grow_sparse
from fasttree_kernels.grow.sparse.stored import CELL, STORED_STATE, Stored
from fasttree_kernels.workspace import Workspace

_BYTES_PER_VALUE = 40  # its key and place by row and by column, and its cell
_BYTES_PER_LINE = 32  # the least that the grower keeps for a row or a column

Compressed = tuple[np.ndarray, np.ndarray, np.ndarray]  # starts, indices and keys


class SparseKeys(NamedTuple):
    """The keys other than that of zero."""

    by_column: Compressed
    by_row: Compressed
    zero: int


def is_worth_keeping_sparse(table: Table) -> bool:
    """Searching a stored value costs about ten times as much as counting a binned one."""
    csc = table.sparse
    return csc is not None and csc.nnz <= tuning.TUNING.sparse_share * csc.shape[0] * csc.shape[1]


def sparse_keys(csc: Any) -> SparseKeys:
    n_bytes = csc.nnz * _BYTES_PER_VALUE + sum(csc.shape) * _BYTES_PER_LINE
    job, fix = "A fit on {} rows of {} columns with {} values", "Drop columns that are rare."
    require_memory(n_bytes, job, *csc.shape, csc.nnz, fix=fix)
    values = np.append(csc.data, csc.dtype.type(0))[:, np.newaxis]
    keys = build_table(Arrays(len(values), 1, values, {})).column_keys(0, np.arange(len(values)))
    by_column = sparse.csc_array((keys[:-1], csc.indices, csc.indptr), csc.shape)
    if not csc.data.all():
        kept = np.flatnonzero(csc.data)
        stored = keys[kept], csc.indices[kept], np.searchsorted(kept, csc.indptr)
        by_column = sparse.csc_array(stored, csc.shape)
    return SparseKeys(_arrays_of(by_column), _arrays_of(by_column.tocsr()), int(keys[-1]))


def _arrays_of(matrix: Any) -> Compressed:
    """In the one set of types that the kernel is compiled for."""
    return matrix.indptr.astype(np.int64), matrix.indices.astype(np.uint32), matrix.data


class SparseGrower:
    """Lends `grow_sparse` its scratch, on any number of threads."""

    def __init__(self, keys: SparseKeys, n_classes: int) -> None:
        self._keys, self._n_classes = keys, n_classes
        self._free: list[Stored] = []

    def __call__(self, work: Workspace, roots: np.ndarray, frontier: Frontier) -> int:
        try:
            stored = self._free.pop()
        except IndexError:
            stored = self._make_stored()
        reason = grow_sparse(work, roots, stored, frontier)
        self._free.append(stored)
        return reason

    def _make_stored(self) -> Stored:
        (column_starts, rows, _), (row_starts, _, _) = self._keys.by_column, self._keys.by_row
        n_columns, state = len(column_starts) - 1, np.zeros(1, STORED_STATE)[0]
        state["zero"], state["next_mark"] = self._keys.zero, 1
        return Stored(
            *self._keys.by_column,
            *self._keys.by_row,
            state=state,
            marks=np.zeros(len(row_starts) - 1, np.int64),
            cells=np.empty(len(rows), CELL),
            present=np.empty(n_columns + 1, np.uint32),
            n_cells=np.zeros(n_columns, np.int32),
            cell_ends=np.empty(n_columns, np.int64),
            class_cells=np.empty((2, self._n_classes), np.int64),
        )
