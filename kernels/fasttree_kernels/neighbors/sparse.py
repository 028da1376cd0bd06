"""Neighbours among sparse rows, screened by dot products that touch only the stored values."""

from typing import NamedTuple

import numpy as np

from fasttree_kernels.jit import by_reference, helper, kernel
from fasttree_kernels.neighbors.heaps import clear, offer

_UNDERFLOW = 1e-300  # more than is lost to it


@by_reference
class Lines(NamedTuple):
    """The rows of a CSR matrix, or the columns of a CSC matrix."""

    bounds: np.ndarray
    positions: np.ndarray  # ascending within a line
    values: np.ndarray


@helper
def _measure(queries: Lines, query: int, rows: Lines, row: int) -> float:
    """The squared distance, added up in the order of the columns."""
    a, a_stop = queries.bounds[query], queries.bounds[query + 1]
    b, b_stop = rows.bounds[row], rows.bounds[row + 1]
    square = 0.0
    while a < a_stop or b < b_stop:
        takes_a = b == b_stop or (a < a_stop and queries.positions[a] <= rows.positions[b])
        takes_b = a == a_stop or (b < b_stop and rows.positions[b] <= queries.positions[a])
        difference = (queries.values[a] if takes_a else 0.0) - (rows.values[b] if takes_b else 0.0)
        square += difference * difference
        a, b = a + takes_a, b + takes_b
    return square


@helper
def _screen(queries: Lines, query: int, columns: Lines, screened: np.ndarray) -> float:
    """Take twice each row's dot product from `screened`. Returns the query's squared length."""
    length = 0.0
    for i in range(queries.bounds[query], queries.bounds[query + 1]):
        column, value = queries.positions[i], queries.values[i]
        length += value * value
        for at in range(columns.bounds[column], columns.bounds[column + 1]):
            screened[columns.positions[at]] -= 2 * value * columns.values[at]
    return length


@kernel
def search_sparse(
    rows: Lines,
    columns: Lines,
    lengths: np.ndarray,
    queries: Lines,
    screened: np.ndarray,
    heaps: np.ndarray,
) -> None:
    """Fill the heaps. `lengths` are the rows' squared lengths, and `screened` is scratch."""
    shrink = 1 - (len(columns.bounds) + 8) * 2.0**-50  # a margin for rounding
    for query in range(len(heaps)):
        clear(heaps, query, np.inf)
        for row in range(len(lengths)):
            screened[row] = lengths[row] * shrink
        length = _screen(queries, query, columns, screened) * shrink - _UNDERFLOW
        limit = np.inf
        for row in range(len(lengths)):
            if screened[row] <= limit:
                offer(heaps, query, _measure(queries, query, rows, row), row)
                if heaps[query, 0].square == 0:  # later rows could only tie, and would lose
                    break
                limit = heaps[query, 0].square - length
