"""A table with each value also as one byte. It is made once, for any number of trees."""

import functools
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fasttree.data import Table, keys_at
from fasttree.data.key_spaces import key_spaces
from fasttree.growth.settings import GrowthSettings
from fasttree.growth.sparse import SparseKeys, is_worth_keeping_sparse, sparse_keys, stored_keys
from fasttree.runtime import tuning
from fasttree.runtime.limits import require_memory
from fasttree.runtime.recycling import recycled
from fasttree.runtime.threads import Team, even_ranges
from fasttree_kernels.data.assigning import (
    EMPTY_SLOT,
    FULL_CREDIT,
    MEMO_SLOTS,
    Scratch,
    assign_bins,
)
from fasttree_kernels.data.binning import MAX_BINS, place_bins
from fasttree_kernels.data.columns import LARGEST, MISSING
from fasttree_kernels.data.midpoints import LEVELS, SIGNED
from fasttree_kernels.jit.lanes import BYTE_WIDTH
from fasttree_kernels.workspace import FEATURE

_CELLS_PER_THREAD = 50_000  # the least that pays for waking a thread
_CELLS_PER_JOB = 20_000_000  # the most that is done between checks for Ctrl-C
_BLOCK_ROWS = 256
_BYTES_PER_ROW = 16  # its entry, and room to move it
_BYTES_PER_COLUMN = MAX_BINS * 9  # its `tops` and `mixed`


@dataclass(frozen=True)
class BinnedTable:
    """`fasttree_kernels.data.binning` explains the arrays."""

    table: Table
    features: np.ndarray
    bins: np.ndarray
    flat_bins: np.ndarray  # the same memory, with room to read a lane past the last row
    tops: np.ndarray
    mixed: np.ndarray
    spaces: np.ndarray  # of each column's keys
    has_missing: np.ndarray  # by column
    sparse: SparseKeys | None = None  # in place of the bins, whose arrays are then empty


class Bins(NamedTuple):
    tops: np.ndarray
    mixed: np.ndarray
    n_bins: np.ndarray

    def copy(self) -> "Bins":
        return Bins(*(array.copy() for array in self))


def prepare_table(
    table: Table, n_levels: np.ndarray, growth: GrowthSettings, team: Team
) -> BinnedTable:
    """Bin the table, unless trees by these settings grow faster from its stored values."""
    if not is_worth_keeping_sparse(table) or growth.criterion == "absolute_error":
        return bin_table(table, n_levels, team)
    is_c45 = growth.min_cases is not None
    if growth.missing != "learn" and (not is_c45 or np.isnan(table.sparse.data).any()):
        return bin_table(table, n_levels, team)
    by_column, zero, has_missing = stored_keys(table)
    features, bins = np.zeros(len(n_levels), FEATURE), np.zeros((0, len(n_levels)), np.uint8)
    tops, mixed = np.zeros((0, MAX_BINS), np.int64), np.zeros((0, MAX_BINS), np.bool_)
    spaces, keys = key_spaces(table.columns), sparse_keys(by_column, zero, table.n_rows)
    return BinnedTable(table, features, bins, bins.ravel(), tops, mixed, spaces, has_missing, keys)


def bin_table(
    table: Table, n_levels: np.ndarray, team: Team, chosen: Bins | None = None
) -> BinnedTable:
    """In the `chosen` bins, whose `mixed` it adds to, or else in bins of its own."""
    n_rows, n_columns = table.n_rows, len(n_levels)
    n_bytes = n_rows * (n_columns + _BYTES_PER_ROW) + n_columns * _BYTES_PER_COLUMN
    fix = "Fit on fewer, or on a Dask collection."
    require_memory(n_bytes, "A fit on {} rows of {} columns", n_rows, n_columns, fix=fix)
    if chosen is None:
        n_samples = min(n_rows, tuning.TUNING.sample_rows, max(1024, n_rows // 32))
        chosen = choose_bins(
            table, n_levels, team, sample_rows(n_rows, n_samples), n_samples < n_rows
        )
    tops, mixed, n_bins = chosen
    flat_bins = recycled(n_rows * n_columns + BYTE_WIDTH, np.uint8)
    bins = flat_bins[:-BYTE_WIDTH].reshape(n_rows, n_columns)
    has_missing = _assign(table.columns, chosen, team, bins)
    has_missing |= table.has_missing(n_bins == 0)  # those columns have no bytes
    features = np.zeros(n_columns, FEATURE)
    features["n_bins"], features["n_levels"] = n_bins, n_levels
    features["first_level"] = np.cumsum(n_levels) - n_levels
    features["is_exact"] = ~mixed.any(axis=1)
    spaces = np.where(n_levels, LEVELS, key_spaces(table.columns))
    if table.matrix is None:
        lacks_extremes = features["is_exact"] & (tops[:, 1] > MISSING + 1) & (spaces == SIGNED)
        table.require_distinct_extremes(np.flatnonzero(~lacks_extremes).tolist())
    return BinnedTable(table, features, bins, flat_bins, tops, mixed, spaces, has_missing)


def missing_among(binned: Any, counts: np.ndarray) -> np.ndarray:
    """By column, whether a row of positive weight lacks its value."""
    if not binned.has_missing.any() or counts.all():
        return binned.has_missing
    return binned.table.has_missing(binned.has_missing, counts)


def _assign(columns: np.ndarray, chosen: Bins, team: Team, bins: np.ndarray) -> np.ndarray:
    """Write the bins, and return which columns have a missing value in them."""
    n_threads = max(1, min(team.size, bins.size // _CELLS_PER_THREAD))
    n_rows, may_be_exact = len(bins) // n_threads, ~chosen.mixed.any(axis=1)
    stretch = min(_BLOCK_ROWS * min(1 + n_rows // (16 * _BLOCK_ROWS), 16), 1 + n_rows)
    # Trying a memo on a column of many values costs more, and pays less often.
    has_memo = n_rows >= tuning.TUNING.memo_rows * np.where(may_be_exact, 1, 8)
    has_memo &= (columns["stride"] > 0) & (columns["n_stored"] < 0)
    has_missing = np.zeros(len(columns), np.bool_)
    by_column: tuple[Any, ...] = *chosen, may_be_exact, has_missing

    def assign(cursor: np.ndarray, stop: int) -> None:
        missed, credits = np.empty(_BLOCK_ROWS, np.int64), FULL_CREDIT * has_memo
        memos = np.full((len(columns) * has_memo.any(), MEMO_SLOTS), EMPTY_SLOT, np.uint64)
        scratch = Scratch(*rank_scratch(), missed, memos, credits)
        assign_bins(columns, by_column, cursor, stop, stretch, scratch, bins)

    for start, stop in even_ranges(0, len(bins), 1 + bins.size // (n_threads * _CELLS_PER_JOB)):
        team.map(assign, [(np.array([start], np.int64), stop)] * n_threads)
    return has_missing


def rank_scratch(n_rows: int = _BLOCK_ROWS) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Room for a block of keys, the words that they are read from, and their ranks."""
    keys, words = np.empty((2, n_rows), np.int64)
    return keys, words, np.empty(n_rows, np.int32)


def count_jobs(n_cells: int, team: Team) -> int:
    n_threads = max(1, min(team.size, n_cells // _CELLS_PER_THREAD))
    return n_threads * (1 + n_cells // (n_threads * _CELLS_PER_JOB))


@functools.lru_cache(maxsize=8)
def sample_rows(n_rows: int, n_samples: int) -> np.ndarray:
    """One row from each of equal stretches, at places that no period in the data keeps up with."""
    numbers = np.arange(n_samples)
    jitter = numbers * 0.6180339887498949 % 1
    return np.minimum(((numbers + jitter) * (n_rows / n_samples)).astype(np.int64), n_rows - 1)


def choose_bins(
    table: Table, n_levels: np.ndarray, team: Team, rows: np.ndarray, is_partial: bool = False
) -> Bins:
    """From a sample of the rows. If it `is_partial`, spare bins are kept for what it missed."""
    limits = tuning.TUNING
    # A bin for each level, where they fit.
    n_bins = np.where(n_levels < limits.max_bins, n_levels + 1, 0)
    tops = np.empty((len(n_levels), MAX_BINS), np.int64)
    mixed, ordered = np.zeros(tops.shape, np.bool_), np.flatnonzero(n_levels == 0)
    if len(ordered) < len(n_levels):
        has_levels, level_of_bin = n_levels > 0, np.arange(-1, MAX_BINS - 1)
        is_level = level_of_bin < n_levels[has_levels, np.newaxis]
        tops[has_levels], tops[:, 0] = np.where(is_level, level_of_bin, LARGEST), MISSING
        mixed[n_bins == 0] = True  # whatever their bytes happen to hold

    def place(start: int, stop: int) -> None:
        chosen = ordered[start:stop]
        samples = keys_at(table.columns.take(chosen), rows)
        samples.sort(axis=1)
        place_bins(samples, is_partial, chosen, limits.max_bins, tops, mixed, n_bins)

    # Sorting a value costs several times as much as binning one.
    team.map(place, even_ranges(0, len(ordered), count_jobs(5 * len(ordered) * len(rows), team)))
    return Bins(tops, mixed, n_bins)
