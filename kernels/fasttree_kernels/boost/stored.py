"""The bins of a sparse matrix. Only its stored values have any; the other rows share zero's."""

import numpy as np

from fasttree_kernels.boost.state import Booster
from fasttree_kernels.data.binning import MAX_BINS
from fasttree_kernels.jit import helper, kernel


@kernel
def bin_stored(starts: np.ndarray, keys: np.ndarray, tops: np.ndarray, bins: np.ndarray) -> None:
    for column in range(len(starts) - 1):
        for i in range(starts[column], starts[column + 1]):
            rank, step = 0, MAX_BINS // 2
            while step:
                rank, step = rank + step * (tops[column, rank + step - 1] < keys[i]), step >> 1
            bins[i] = rank


@helper
def spread_bins(work: Booster, feature: int) -> None:
    """Write out the column that is being split, with its zeros."""
    sparse, spread, zero_bin = work.sparse, work.bins[0], work.features[feature].zero_bin
    for row in range(len(spread)):
        spread[row] = zero_bin
    for i in range(sparse.feature_starts[feature], sparse.feature_starts[feature + 1]):
        spread[sparse.rows[i]] = sparse.bins[i]
