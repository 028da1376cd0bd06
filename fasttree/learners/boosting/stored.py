"""Binning the stored values of a sparse matrix, in time and memory that go by their number."""

import numpy as np
from scipy import sparse

from fasttree.growth.bins import Bins
from fasttree.growth.sparse import Compressed
from fasttree.runtime import tuning
from fasttree_kernels.boost.state import SparseBins
from fasttree_kernels.boost.stored import bin_stored
from fasttree_kernels.data.binning import MAX_BINS, place_bins

_ROOM_FOR_ZEROS = 1.1  # in a column's sample: enough of them to get a bin to themselves

_NO_STARTS, _NO_PLACES = np.zeros(0, np.int64), np.zeros(0, np.uint32)
NOT_SPARSE = SparseBins(_NO_STARTS, _NO_PLACES, np.zeros(0, np.uint8), _NO_STARTS, _NO_PLACES)


def can_split_stored(stored: Compressed, n_rows: int, min_rows: int) -> np.ndarray:
    """By column, whether so many rows have another value than its most frequent one."""
    starts, _, keys = stored
    n_others = np.diff(starts)
    for j in np.flatnonzero(n_others > n_rows - min_rows).tolist():
        _, sizes = np.unique(keys[starts[j] : starts[j + 1]], return_counts=True)
        n_others[j] = min(n_others[j], n_rows - sizes.max())
    return n_others >= min_rows


def of_columns(stored: Compressed, is_kept: np.ndarray) -> Compressed:
    starts, rows, keys = stored
    kept = np.repeat(is_kept, np.diff(starts))
    return np.append(0, np.cumsum(np.diff(starts)[is_kept])), rows[kept], keys[kept]


def choose_stored_bins(stored: Compressed, zero: int) -> Bins:
    """From all the values. Columns of about as many are sorted together, filled up with zeros."""
    sizes = np.diff(stored[0])
    widths = 1 << np.frexp(_ROOM_FOR_ZEROS * sizes)[1].astype(np.int64)
    tops, mixed = (np.zeros((len(sizes), MAX_BINS), dtype) for dtype in (np.int64, np.bool_))
    n_bins = np.zeros(len(sizes), np.int64)
    for width in np.unique(widths).tolist():
        chosen = np.flatnonzero(widths == width)
        samples = np.full((len(chosen), width), zero)
        is_stored = np.arange(width) < sizes[chosen, np.newaxis]
        samples[is_stored] = stored[2][np.repeat(widths == width, sizes)]
        samples.sort(axis=1)
        place_bins(samples, False, chosen, tuning.TUNING.max_bins, tops, mixed, n_bins)
    return Bins(tops, mixed, n_bins)


def sparse_bins(
    stored: Compressed, tops: np.ndarray, features: np.ndarray, n_rows: int
) -> SparseBins:
    starts, rows, keys = stored
    bins = np.empty(len(keys), np.uint8)
    bin_stored(starts, keys, tops, bins)
    positions = np.repeat(features["offset"].astype(np.uint32), np.diff(starts)) + bins
    by_row = sparse.csc_array((positions, rows, starts), (n_rows, len(tops))).tocsr()
    return SparseBins(starts, rows, bins, by_row.indptr.astype(np.int64), by_row.data)
