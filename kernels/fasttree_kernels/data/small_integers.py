"""Counting integers that fit in a byte. They index a table as they are, with no keys or ranks."""

from typing import Any

import numpy as np

from fasttree_kernels.data.columns import SIZES
from fasttree_kernels.jit import inlined, kernel
from fasttree_kernels.jit.native import peek, prefetch

GROUP = 4  # columns that take turns, so that an addition seldom waits for the one before
CELLS = 256 + 24  # tables a power of two apart would evict each other from the cache
_BLOCK_ROWS = 256


@inlined
def _add_group(
    group: np.ndarray,
    like: Any,
    start: int,
    stop: int,
    labels: np.ndarray,
    weights: np.ndarray,
    counts: np.ndarray,
) -> bool:
    """Count the lowest bytes. Return whether every value is just that."""
    addresses = group[0]["address"], group[1]["address"], group[2]["address"], group[3]["address"]
    stride, all_bits = group[0]["stride"], 0
    for row in range(start, stop):
        # The processor does not foresee the next block of a row-major matrix.
        prefetch(addresses[0] + (row + _BLOCK_ROWS) * stride)
        first_cell, weight = labels[row] * (GROUP * CELLS), weights[row] if len(weights) else 1
        for j in range(GROUP):
            value = int(peek(addresses[j] + row * stride, like))
            all_bits |= value
            counts[first_cell + j * CELLS + (value & 255)] += weight
    return all_bits >> 8 == 0


@kernel
def count_bytes(
    groups: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    start: int,
    stop: int,
    counts: np.ndarray,
    has_others: np.ndarray,
) -> None:
    """Add rows to `counts[group, (class * GROUP + column) * CELLS + byte]`.

    A group is GROUP dense columns of integers of one size and stride. `has_others` is set for one
    that has a value of several bytes outside 0 to 255.
    """
    for first in range(start, stop, _BLOCK_ROWS):
        last = min(first + _BLOCK_ROWS, stop)
        for g in range(len(groups)):
            group, size, own = groups[g], SIZES[groups[g, 0]["kind"]], counts[g]
            if size == 1:
                fits = _add_group(group, np.uint8(0), first, last, labels, weights, own)
            elif size == 2:
                fits = _add_group(group, np.uint16(0), first, last, labels, weights, own)
            elif size == 4:
                fits = _add_group(group, np.uint32(0), first, last, labels, weights, own)
            else:
                fits = _add_group(group, np.int64(0), first, last, labels, weights, own)
            if not fits:  # only ever set, since threads share it
                has_others[g] = True
