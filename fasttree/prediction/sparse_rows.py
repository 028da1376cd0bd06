"""Prediction from a CSR matrix, in time that goes with its stored values."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fasttree.runtime.threads import Team, count_threads, even_ranges
from fasttree_kernels.predict.sparse_rows import write_rows

_ROWS_PER_THREAD = 2_000
_BLOCK_CELLS, _FEWEST_ROWS = 2**18, 64


def map_blocks(
    function: Callable[[np.ndarray], np.ndarray],
    csr: Any,
    place_of: np.ndarray,
    width: int,
    n_jobs: int | None,
) -> np.ndarray:
    """`function` of a few rows at a time, as a dense matrix of the columns that have a place.

    The matrix is reused, so its zeros are written only once.
    """
    n_rows = csr.shape[0]
    step = min(max(_BLOCK_CELLS // width, _FEWEST_ROWS), n_rows)
    team = Team(max(1, min(count_threads(n_jobs), n_rows // _ROWS_PER_THREAD)))

    def walk(start: int, stop: int) -> list[np.ndarray]:
        block, parts = np.zeros((step, width)), []
        for first in range(start, stop, step):
            team.check()
            last = min(first + step, stop)
            rows = _stored_in(csr, first, last)
            write_rows(*rows, place_of, False, block)
            parts.append(function(block[: last - first]))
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
