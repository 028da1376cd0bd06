"""A faster way to code the long columns of text or objects that have few distinct values."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from fasttree_kernels.data.interning import MAX_DISTINCT, SLOT, SLOT_BITS, number_strings

MANY_ROWS = 100_000  # the least that pays for the hash table


class Chunk(NamedTuple):
    """Rows in memory: text between `offsets` from `address`, or else pointers `stride` apart."""

    n_rows: int
    address: int
    stride: int = 0
    offsets: np.ndarray | None = None


def intern(chunks: Iterable[Chunk], codes: np.ndarray) -> np.ndarray | None:
    """Fill in the int32 `codes` that are not -1, and return each code's first row.

    Return None where there are too many distinct values.
    """
    slots, first_rows = np.zeros(2**SLOT_BITS, SLOT), np.empty(MAX_DISTINCT, np.int64)
    start = n_found = 0
    for n_rows, address, stride, offsets in chunks:
        where = address, stride, 0 if offsets is None else offsets.ctypes.data
        n_found = number_strings(*where, start, start + n_rows, slots, first_rows, n_found, codes)
        if n_found < 0:
            return None
        start += n_rows
    return first_rows[:n_found]
