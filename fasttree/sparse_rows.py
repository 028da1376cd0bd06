"""Prediction from a CSR matrix, in time that goes with its stored values."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fasttree.inputs import Table
from fasttree.predictor import Predictor
from fasttree.threads import Team, count_threads, even_ranges
from fasttree_kernels.sparse.rows import write_rows

_ROWS_PER_THREAD = 2_000
_BLOCK_CELLS, _FEWEST_ROWS = 2**19, 64


def map_sparse_rows(
    predictor: Predictor, csr: Any, finish: Callable, n_jobs: int | None, votes: bool
) -> np.ndarray:
    """As `Predictor.map_rows`. A block of the used columns is reused, and stays zero elsewhere."""
    (narrow, place_of), n_rows = predictor.narrowed, csr.shape[0]
    width = max(len(predictor.used_columns), 1)
    step = min(max(_BLOCK_CELLS // width, _FEWEST_ROWS), n_rows)
    team = Team(max(1, min(count_threads(n_jobs), n_rows // _ROWS_PER_THREAD)))

    def walk(start: int, stop: int) -> list[np.ndarray]:
        block, parts = np.zeros((step, width)), []
        for first in range(start, stop, step):
            team.check()
            last = min(first + step, stop)
            rows = _stored_in(csr, first, last)
            write_rows(*rows, place_of, False, block)
            table = Table(last - first, block[: last - first])
            parts.append(narrow.map_rows(table, finish, 1, votes))
            write_rows(*rows, place_of, True, block)
        return parts

    shares = team.map(walk, even_ranges(0, n_rows, team.size))
    return np.concatenate([part for parts in shares for part in parts])


def _stored_in(csr: Any, start: int, stop: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Copies of these rows' arrays, in the one set of types that the kernel is compiled for."""
    bounds = csr.indptr[start : stop + 1].astype(np.int64)
    stored = slice(bounds[0], bounds[-1])
    columns, values = csr.indices[stored].astype(np.int32), csr.data[stored].astype(np.float64)
    return bounds - bounds[0], columns, values
