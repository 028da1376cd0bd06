"""From the kernels' sums to the result."""

import numpy as np

from fasttree_kernels.jit import kernel


@kernel
def write_values(
    sums: np.ndarray, columns: np.ndarray, scales: np.ndarray, implied: int, values: np.ndarray
) -> None:
    """Scale [used column, output, row] sums into [row, column, output] values.

    The output `implied`, unless it is -1, has no sums: it moves against all the others.
    """
    for row in range(len(values)):
        for j, column in enumerate(columns):
            rest = 0.0
            for output, scale in enumerate(scales):
                value = scale * sums[j, output, row]
                values[row, column, output], rest = value, rest - value
            if implied >= 0:
                values[row, column, implied] = rest
