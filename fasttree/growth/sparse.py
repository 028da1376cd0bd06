"""Growing from the stored values of a sparse matrix, in place of bins."""

from typing import NamedTuple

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


def stored_keys(table: Table) -> tuple[Compressed, int, np.ndarray]:
    """By column the keys other than zero's; that key; and which columns have a missing value."""
    csc = table.sparse
    table.require_distinct_extremes([0])  # the matrix is checked as a whole
    n_bytes = csc.nnz * _BYTES_PER_VALUE + sum(csc.shape) * _BYTES_PER_LINE
    job, fix = "A fit on {} rows of {} columns with {} values", "Drop columns that are rare."
    require_memory(n_bytes, job, *csc.shape, csc.nnz, fix=fix)
    values = np.append(csc.data, csc.dtype.type(0))[:, np.newaxis]
    keys = build_table(Arrays(len(values), 1, values, {})).column_keys(0, np.arange(len(values)))
    stored = csc.indptr, csc.indices, keys[:-1]
    if not csc.data.all():
        kept = np.flatnonzero(csc.data)
        stored = np.searchsorted(kept, csc.indptr), csc.indices[kept], keys[kept]
    has_missing = np.zeros(csc.shape[1], np.bool_)
    has_missing[np.searchsorted(csc.indptr, np.flatnonzero(np.isnan(csc.data)), "right") - 1] = True
    return _for_kernels(*stored), int(keys[-1]), has_missing


def sparse_keys(by_column: Compressed, zero: int, n_rows: int) -> SparseKeys:
    by_row = sparse.csc_array(by_column[::-1], (n_rows, len(by_column[0]) - 1)).tocsr()
    return SparseKeys(by_column, _for_kernels(by_row.indptr, by_row.indices, by_row.data), zero)


def _for_kernels(starts: np.ndarray, indices: np.ndarray, keys: np.ndarray) -> Compressed:
    return starts.astype(np.int64), indices.astype(np.uint32), keys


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
