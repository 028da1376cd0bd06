"""Rows of a CSR matrix as a dense block, for the walk."""

import numpy as np

from fasttree_kernels.jit import kernel


@kernel
def write_rows(
    bounds: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    place_of: np.ndarray,
    clears: bool,
    block: np.ndarray,
) -> None:
    """Add the stored values to a block of zeros, each at its column's place; or clear them."""
    for row in range(len(bounds) - 1):
        cells = block[row]
        for i in range(bounds[row], bounds[row + 1]):
            place = place_of[columns[i]]
            if place >= 0:
                cells[place] = 0.0 if clears else cells[place] + values[i]
