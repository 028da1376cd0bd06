"""From the kernels' sums to the result."""

import numpy as np

from fasttree_kernels.jit import kernel


@kernel
def write_values(
    sums: np.ndarray, columns: np.ndarray, scales: np.ndarray, implied: int, values: np.ndarray
) -> None:
    """Scale [used column, output, row] sums into [row, column, output] values, and clear them.

    The output `implied`, unless it is -1, has no sums: it moves against all the others.
    """
    for j, column in enumerate(columns):
        for row in range(len(values)):
            rest = 0.0
            for output, scale in enumerate(scales):
                value = scale * sums[j, output, row]
                values[row, column, output], rest = value, rest - value
            if implied >= 0:
                values[row, column, implied] = rest
        for output in range(len(scales)):
            for row in range(sums.shape[2]):
                sums[j, output, row] = 0
