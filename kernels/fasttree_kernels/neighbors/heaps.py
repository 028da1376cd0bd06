"""Each query's best rows so far, as a heap with the worst on top.

Rows are ordered by squared distance and then by number, so the order of offers never shows.
"""

import numpy as np

from fasttree_kernels.jit import helper, inlined, kernel, record
from fasttree_kernels.jit.native import reinterpret

NEIGHBOR = record(square=np.float64, row=np.int64)
NO_ROW = 2**31  # after every real one


@inlined
def _is_after(square: float, row: int, other_square: float, other_row: int) -> bool:
    """Floats that are not negative are ordered as their bits, which are quicker to compare."""
    bits, other_bits = reinterpret(square, np.int64(0)), reinterpret(other_square, np.int64(0))
    return bits + (row > other_row) > other_bits


@inlined
def _replace_top(heaps: np.ndarray, query: int, size: int, square: float, row: int) -> None:
    at, child = 0, 1
    while child < size:
        left, right = heaps[query, child], heaps[query, min(child + 1, size - 1)]
        child += _is_after(right.square, right.row, left.square, left.row)
        worse = heaps[query, child]
        if not _is_after(worse.square, worse.row, square, row):
            break
        heaps[query, at] = worse
        at, child = child, 2 * child + 1
    heaps[query, at].square, heaps[query, at].row = square, row


@helper
def clear(heaps: np.ndarray, query: int, bound: float) -> None:
    """From now on, take only rows whose squared distance is at most `bound`."""
    for i in range(heaps.shape[1]):
        heaps[query, i].square, heaps[query, i].row = bound, NO_ROW


@helper
def offer(heaps: np.ndarray, query: int, square: float, row: int) -> bool:
    """Put the row in place of the worst if it is better, and say whether it was."""
    worst = heaps[query, 0]
    is_better = _is_after(worst.square, worst.row, square, row)
    if is_better:
        _replace_top(heaps, query, heaps.shape[1], square, row)
    return is_better


@kernel
def sort_heaps(heaps: np.ndarray) -> None:
    """Turn each heap into a list, nearest first."""
    for query in range(len(heaps)):
        for size in range(heaps.shape[1] - 1, 0, -1):
            square, row = heaps[query, size].square, heaps[query, size].row
            heaps[query, size] = heaps[query, 0]
            _replace_top(heaps, query, size, square, row)
