"""The pass over a node's rows that fills its histogram."""

import numpy as np

from fasttree_kernels.jit import helper
from fasttree_kernels.statistics import seam
from fasttree_kernels.workspace import Workspace

TILE = 32  # columns counted together: one class's counts of them fit the first-level cache


@helper
def count_bins(
    work: Workspace, start: int, stop: int, histogram: np.ndarray, own: Workspace
) -> None:
    """For a range of the node's entries, with the scratch of this thread's `own` workspace."""
    for first in range(0, work.node.n_counted, TILE):
        tile = work.counted[first : min(first + TILE, work.node.n_counted)]
        seam.count_tile(work, start, stop, tile, histogram, own)
