"""The bins as boosting reads them: by column to partition by, and in bundles to count."""

import numpy as np

from fasttree_kernels.jit import kernel

_BLOCK_ROWS = 256


@kernel
def transpose(bins: np.ndarray, start: int, stop: int, by_column: np.ndarray) -> None:
    for first in range(start, stop, _BLOCK_ROWS):
        for j in range(len(by_column)):
            for row in range(first, min(first + _BLOCK_ROWS, stop)):
                by_column[j, row] = bins[row, j]


@kernel
def bundle(
    by_column: np.ndarray,
    members: np.ndarray,
    member_ends: np.ndarray,
    start: int,
    stop: int,
    block: np.ndarray,
    bundles: np.ndarray,
) -> None:
    """`members` are the features' records. `block` is scratch for some rows' bytes."""
    for first in range(start, stop, len(block)):
        n_rows = min(len(block), stop - first)
        for b in range(len(member_ends) - 1):
            for i in range(n_rows):
                block[i] = 0
            for member in members[member_ends[b] : member_ends[b + 1]]:
                bins, lowest, stride = by_column[member.column], member.lowest_bin, member.stride
                for i in range(n_rows):
                    block[i] += (bins[first + i] - lowest) * stride
            for i in range(n_rows):
                bundles[first + i, b] = block[i]
