"""The binned table, arranged for counting the same rows thousands of times."""

from typing import Any, NamedTuple

import numpy as np

from fasttree.data import Table
from fasttree.data.key_spaces import key_spaces
from fasttree.growth.bins import bin_table, choose_bins, count_jobs, sample_rows
from fasttree.growth.sparse import is_worth_keeping_sparse, stored_keys
from fasttree.learners.boosting.stored import (
    NOT_SPARSE,
    can_split_stored,
    choose_stored_bins,
    of_columns,
    sparse_bins,
)
from fasttree.runtime import tuning
from fasttree.runtime.alignment import aligned
from fasttree.runtime.limits import require_memory
from fasttree.runtime.threads import Team, even_ranges
from fasttree_kernels.boost.bundles import bundle, transpose
from fasttree_kernels.boost.histograms import TILE_ROOM
from fasttree_kernels.boost.state import FEATURE, SparseBins
from fasttree_kernels.data.binning import MAX_BINS
from fasttree_kernels.data.columns import LARGEST, MISSING
from fasttree_kernels.data.midpoints import FLOAT, LEVELS
from fasttree_kernels.jit.lanes import WIDTH

_MOST_WIDE_BINS = 2**16 - 1
_LEAST_LEVEL_ROWS = 3  # in a wide column; a rarer level counts as missing, like an unseen one
_ROWS_PER_CELL = 64  # with fewer, taking a bundle apart costs more than its one add saves
_BLOCK_ROWS = 512


class BoostingTable(NamedTuple):
    """`fasttree_kernels.boost.state.Booster` explains the arrays."""

    table: Table
    spaces: np.ndarray
    features: np.ndarray
    tops: np.ndarray
    mixed: np.ndarray
    has_missing: np.ndarray  # by column
    sparse: SparseBins = NOT_SPARSE
    bins: np.ndarray = np.zeros((0, 0), np.uint8)
    wide_bins: np.ndarray = np.zeros((0, 0), np.uint16)
    wide_levels: np.ndarray = np.zeros((0, 0), np.int64)  # [wide column, bin]
    bundles: np.ndarray = np.zeros((0, 0), np.uint8)
    members: np.ndarray = np.zeros(0, np.int64)
    member_ends: np.ndarray = np.zeros(1, np.int64)

    @property
    def is_sparse(self) -> bool:
        return self.sparse is not NOT_SPARSE

    @property
    def n_cells(self) -> int:
        """The adds that count all rows."""
        return self.bundles.size + len(self.sparse.positions)

    @property
    def width(self) -> int:
        """Of a histogram."""
        return int(padded(self.features["n_bins"]).sum())


def padded(size: np.ndarray | int, unit: int = WIDTH) -> np.ndarray:
    return -(-np.asarray(size) // unit) * unit


def boosting_table(
    table: Table, n_levels: np.ndarray, directions: tuple[int, ...], min_rows: int, team: Team
) -> BoostingTable:
    """Its features are the columns that could give `min_rows` rows to each side of a split."""
    features, spaces = np.zeros(len(n_levels), FEATURE), key_spaces(table.columns)
    features["column"], features["wide"] = np.arange(len(n_levels)), -1
    features["direction"], features["has_levels"] = directions or 0, n_levels > 0
    features["is_float"] = spaces == FLOAT
    if is_worth_keeping_sparse(table):
        fields = _of_stored_values(table, features, min_rows)
    else:
        fields = _of_all_values(table, features, n_levels, min_rows, team)
    return BoostingTable(table, np.where(n_levels, LEVELS, spaces), **fields)


def _laid_out(features: np.ndarray) -> np.ndarray:
    features["offset"] = np.cumsum(padded(features["n_bins"])) - padded(features["n_bins"])
    return features


def _of_stored_values(table: Table, features: np.ndarray, min_rows: int) -> dict[str, Any]:
    stored, zero, has_missing = stored_keys(table)
    is_useful = can_split_stored(stored, table.n_rows, min_rows)
    stored, features = of_columns(stored, is_useful), features[is_useful]
    tops, mixed, features["n_bins"] = choose_stored_bins(stored, zero)
    features["zero_bin"] = np.count_nonzero(tops < zero, axis=1)
    sparse = sparse_bins(stored, tops, _laid_out(features), table.n_rows)
    arrays = {"tops": tops, "mixed": mixed, "has_missing": has_missing, "sparse": sparse}
    return arrays | {"features": features}


def _of_all_values(
    table: Table, features: np.ndarray, n_levels: np.ndarray, min_rows: int, team: Team
) -> dict[str, Any]:
    n_rows, n_columns = table.n_rows, len(n_levels)
    job, fix = "Boosting on {} rows of {} columns", "Fit on fewer."
    require_memory(2 * n_rows * n_columns, job, n_rows, n_columns, fix=fix)
    # Here the bins decide between columns, so they come from a larger sample than a tree's.
    sampled = sample_rows(n_rows, min(n_rows, tuning.TUNING.sample_rows))
    chosen = choose_bins(table, n_levels, team, sampled)
    tops, mixed, n_bins = chosen
    seemed_exact = ~mixed.any(axis=1)
    binned, bins = bin_table(table, n_levels, team, chosen), np.empty((n_columns, n_rows), np.uint8)
    ranges = even_ranges(0, n_rows, count_jobs(bins.size, team))
    team.map(transpose, [(binned.bins, *rows, bins) for rows in ranges])
    arrays = {"has_missing": binned.has_missing, "bins": bins}
    del binned
    for j in np.flatnonzero(seemed_exact & mixed.any(axis=1)).tolist():
        _part_rare_values(table, j, bins[j], tops[j], mixed[j])

    wide = np.flatnonzero(n_bins == 0)
    arrays["wide_bins"], arrays["wide_levels"] = _bin_wide_columns(table, wide, n_levels[wide])
    features["wide"][wide], is_useful = np.arange(len(wide)), np.empty(n_columns, np.bool_)
    for own, at in (bins, slice(None)), (arrays["wide_bins"], wide):
        features["lowest_bin"][at], features["n_bins"][at] = own.min(axis=1), own.max(axis=1)
        is_useful[at] = _can_split(own, min_rows)
    features["n_bins"], features["narrow"] = features["n_bins"] + 1, features["column"]
    features = _laid_out(features[is_useful])
    arrays["tops"], arrays["mixed"] = tops[is_useful], mixed[is_useful]

    members, ends = _plan_bundles(features, min(MAX_BINS, n_rows // _ROWS_PER_CELL))
    memory = aligned(np.empty, (n_rows * (len(ends) - 1) + TILE_ROOM,), np.uint8)
    bundles, listed = memory[:-TILE_ROOM].reshape(n_rows, len(ends) - 1), features[members]
    jobs = zip(ranges, np.empty((len(ranges), _BLOCK_ROWS), np.uint8), strict=True)
    team.map(bundle, [(bins, listed, ends, *rows, block, bundles) for rows, block in jobs])
    by_bundle = {"bundles": bundles, "members": members, "member_ends": ends}
    return arrays | by_bundle | {"features": features}


def _can_split(bins: np.ndarray, min_rows: int) -> np.ndarray:
    """By column, whether so many rows lie outside any one bin. The first rows settle most."""
    first = np.sort(bins[:, : 16 * min_rows])
    usual = first[:, first.shape[1] // 2, np.newaxis]  # that bin, if there is one
    found = np.count_nonzero(first != usual, axis=1) >= min_rows
    for j in np.flatnonzero(~found).tolist():
        found[j] = np.count_nonzero(bins[j] != usual[j]) >= min_rows
    return found


def _part_rare_values(
    table: Table, column: int, bins: np.ndarray, tops: np.ndarray, mixed: np.ndarray
) -> None:
    """Give the values that the sample missed bins of their own, if there is room for all."""
    rows = np.flatnonzero(mixed[bins])
    keys = table.column_keys(column, rows)
    strays = keys[keys != tops[bins[rows]]]
    new_tops = np.union1d(tops[tops < LARGEST], strays)
    if len(new_tops) < MAX_BINS:
        bins[:] = np.searchsorted(new_tops, tops).astype(np.uint8)[bins]
        bins[rows] = np.searchsorted(new_tops, keys)
        tops[: len(new_tops)], mixed[:] = new_tops, False


def _bin_wide_columns(
    table: Table, columns: np.ndarray, n_levels: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For columns of more levels than a byte holds: each row's bin, and each bin's level."""
    bins = np.empty((len(columns), table.n_rows), np.uint16)
    levels = np.zeros((len(columns), 1 + min(n_levels.max(initial=0), _MOST_WIDE_BINS)), np.int64)
    for i, (column, n) in enumerate(zip(columns, n_levels, strict=True)):
        keys = table.column_keys(column, np.arange(table.n_rows))
        keys[keys == MISSING] = n
        sizes = np.bincount(keys, minlength=n + 1)[:n]
        kept = np.argsort(-sizes, kind="stable")[:_MOST_WIDE_BINS]
        kept = np.sort(kept[sizes[kept] >= _LEAST_LEVEL_ROWS])
        bin_of = np.zeros(n + 1, np.uint16)
        bin_of[kept], levels[i, 1 : 1 + len(kept)] = 1 + np.arange(len(kept)), kept
        bins[i] = bin_of[keys]
    return bins, levels


def _plan_bundles(features: np.ndarray, most_cells: int) -> tuple[np.ndarray, np.ndarray]:
    """Set the features' digits. Return the bundles' members, then the wide ones, and the ends.

    Each bundle starts with the largest feature left, and fills up with the smallest.
    """
    sizes, narrow = features["n_bins"] - features["lowest_bin"], features["wide"] < 0
    order = np.flatnonzero(narrow)[np.argsort(sizes[narrow], kind="stable")].tolist()
    members: list[int] = []
    ends, first, radices, strides = [0], 0, sizes.tolist(), [1] * len(features)
    while first < len(order):
        own = [order.pop()]
        n_cells = radices[own[0]]
        while first < len(order) and n_cells * radices[order[first]] <= most_cells:
            own.append(order[first])
            strides[order[first]], n_cells = n_cells, n_cells * radices[order[first]]
            first += 1
        if len(own) == 1:
            features["lowest_bin"][own[0]] = 0
        members += reversed(own)
        ends.append(len(members))
    features["stride"] = strides
    return np.array([*members, *np.flatnonzero(~narrow)], np.int64), np.array(ends, np.int64)
