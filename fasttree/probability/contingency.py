"""Each column's class counts by value, or by quantile where it has too many numbers."""

import copy
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import reduce
from operator import iadd
from typing import NamedTuple

import numpy as np

from fasttree.data import Table, keys_at
from fasttree.data.table import Arrays, Encoded, build_table
from fasttree.data.weights import Weights
from fasttree.growth.bins import count_jobs, rank_scratch, sample_rows
from fasttree.runtime import tuning
from fasttree.runtime.limits import require_memory
from fasttree.runtime.threads import Team, even_ranges
from fasttree_kernels.data.binning import MAX_BINS
from fasttree_kernels.data.columns import INT8, LARGEST, MISSING, SIZES, UINT32
from fasttree_kernels.data.contingency import count_values
from fasttree_kernels.data.small_integers import CELLS, GROUP, count_bytes
from fasttree_kernels.jit.lanes import WIDTH

BLOCK_ROWS = 768  # more than in binning, which also has its bins to keep in cache
ONE_CLASS = object()  # in place of labels, where only the values are to be counted
_EVERY_BYTE = np.arange(256, dtype=np.int64)  # little-endian, so any kind of integer can read it


class Contingency(NamedTuple):
    keys: np.ndarray  # ascending, so MISSING first; of a quantile, its highest
    counts: np.ndarray  # [key, class], with no empty row

    def take(self, rows: np.ndarray | slice) -> "Contingency":
        return Contingency(self.keys[rows], self.counts[rows])


def add_tables(tables: list[Contingency]) -> Contingency:
    """One row for each key, in order, however the keys lie in the tables."""
    keys, counts = map(np.concatenate, zip(*tables, strict=True))
    order = keys.argsort(kind="stable")
    firsts = _first_of_each(ordered := keys[order])
    return Contingency(ordered[firsts], np.add.reduceat(counts.take(order, axis=0), firsts))


def quantile_marks(total: int, max_bins: int) -> np.ndarray:
    """Each quantile is the first value by which so much of the weight is reached.

    In whole numbers, so that the unit of weight has no say.
    """
    steps, (whole, rest) = np.arange(1, max_bins + 1), divmod(total, max_bins)
    return steps * whole - (-steps * rest // max_bins)


def _first_of_each(keys: np.ndarray) -> np.ndarray:
    """Where each distinct one of these sorted keys first stands."""
    return np.flatnonzero(np.concatenate([[True], keys[1:] != keys[:-1]])[: len(keys)])


def _byte_groups(columns: np.ndarray, n_rows: int) -> np.ndarray:
    """The positions of the columns that seem to suit `count_bytes`, a group to a row.

    A short group repeats its last column.
    """
    kinds, rows = columns["kind"], sample_rows(n_rows, 256)
    sample = keys_at(columns, rows)
    is_small = ~(sample >> 8).any(axis=1) & (columns["code_keys"] == 0)
    is_integer = (kinds >= INT8) & (kinds <= UINT32) & (columns["n_stored"] < 0)
    sizes, alike = SIZES[kinds], defaultdict(list)
    for j in np.flatnonzero(is_integer & (is_small | (sizes == 1))).tolist():
        alike[sizes[j], columns["stride"][j]].append(j)
    positions = [j for same in alike.values() for j in same + same[-1:] * (-len(same) % GROUP)]
    return np.array(positions, np.intp).reshape(-1, GROUP)


def _table_of_bytes(column: np.ndarray, counts: np.ndarray) -> Contingency:
    """From `counts[byte, class]`. The bytes that occur get their keys as the column's rows do."""
    stand_in, (used,) = column.copy(), np.nonzero(counts.any(axis=1))
    stand_in["address"], stand_in["stride"] = _EVERY_BYTE.ctypes.data, _EVERY_BYTE.itemsize
    keys = keys_at(stand_in, used)
    return add_tables([Contingency(keys[0], counts[used])])  # two codes may stand for one level


def _has_extreme(keys: np.ndarray) -> bool:
    return MISSING + 1 in keys[:2].tolist() or LARGEST in keys[-1:].tolist()


class Counter:
    """Counts in one pass the columns of small integers, and those whose values a sample shows.

    The others are sorted first.
    """

    def __init__(
        self, table: Table, labels: np.ndarray, n_classes: int, weights: Weights, team: Team
    ) -> None:
        self._table, self._labels, self._n_classes = table, labels, n_classes
        self._weights, self._team = weights.counts, team

    def tables(self, n_levels: np.ndarray, max_bins: int) -> Iterator[Contingency]:
        """One for each column. Only an ordered column is cut, and only past `max_bins` values."""
        limits = np.where(n_levels > 0, LARGEST, max_bins)
        return self._each_column(self._table.columns, limits, self._count_sorted)

    def uncut_table(self, j: int) -> Contingency:
        column = self._table.columns[j : j + 1]
        return next(self._each_column(column, np.array([LARGEST]), self._count_sorted))

    def count_up_to(self, j: int, tops: np.ndarray) -> Contingency:
        """A column in intervals that end at MISSING, at each of the `tops`, and at LARGEST."""
        return self._count(self._table.columns[j : j + 1], [tops], 1)[0][0]

    def narrowed(self, j: int, choose: Callable[[np.ndarray], np.ndarray]) -> "Counter":
        """A counter of one column, in the rows whose keys `choose` marks."""
        rows, keys = self._read_keys(self._table.columns[j : j + 1])
        (chosen,), narrow = choose(keys).nonzero(), copy.copy(self)
        column = Encoded(keys[chosen], has_nat=True)  # such values are their own keys
        narrow._table = build_table(Arrays(len(chosen), 1, None, {0: column}))
        narrow._labels = self._labels[rows[chosen]]
        narrow._weights = self._weights[rows[chosen]] if len(self._weights) else self._weights
        return narrow

    def sorted_keys(self, j: int) -> np.ndarray:
        """A column's distinct keys, by a sort."""
        return self._find_sorted(self._table.columns[j : j + 1], LARGEST).keys

    def distinct_keys(self) -> Iterator[np.ndarray]:
        """The keys of `tables` that cut nothing, without counting the columns that need a sort."""
        limits = np.full(len(self._table.columns), LARGEST)
        tables = self._each_column(self._table.columns, limits, self._find_sorted)
        return (keys for keys, _ in tables)

    def _find_sorted(self, column: np.ndarray, _: int) -> Contingency:
        ordered = np.sort(self._read_keys(column)[1])
        return Contingency(ordered[_first_of_each(ordered)], np.empty(0))

    def _each_column(
        self,
        chosen: np.ndarray,
        limits: np.ndarray,
        last_resort: Callable[[np.ndarray, int], Contingency],
    ) -> Iterator[Contingency]:
        batch = max(self._team.size, tuning.TUNING.histogram_cells // (MAX_BINS * self._n_classes))
        for first in range(0, len(limits), batch):
            columns, own_limits = chosen[first : first + batch], limits[first:].tolist()
            found = self._count_bytes(columns, own_limits)
            if rest := [j for j in range(len(columns)) if j not in found]:
                sampled = self._count_sampled(columns[rest], [own_limits[j] for j in rest])
                found.update({rest[i]: table for i, table in sampled.items()})
            rest = [j for j in rest if j not in found]
            calls = [(columns[j : j + 1], own_limits[j]) for j in rest]
            found.update(zip(rest, self._team.map(last_resort, calls), strict=True))
            if any(_has_extreme(table.keys) for table in found.values()):
                self._table.require_distinct_extremes(range(len(self._table.columns)))
            yield from (found[j] for j in range(len(columns)))

    def _count_bytes(self, columns: np.ndarray, limits: list[int]) -> dict[int, Contingency]:
        n_rows = self._table.n_rows
        if n_rows < 4 * CELLS * self._n_classes:  # the tables would outweigh the rows
            return {}
        positions = _byte_groups(columns, n_rows)
        if not len(positions):
            return {}
        groups, has_others = columns[positions], np.zeros(len(positions), np.bool_)

        def count(start: int, stop: int) -> np.ndarray:
            counts = np.zeros((len(groups), self._n_classes * GROUP * CELLS), np.int64)
            count_bytes(groups, self._labels, self._weights, start, stop, counts, has_others)
            return counts

        counts = self._add_up(count, self._n_jobs(groups.size))
        counts = counts.reshape(len(groups), self._n_classes, GROUP, CELLS)
        tables = {
            j: _table_of_bytes(columns[j : j + 1], counts[g, :, i].T)
            for g in np.flatnonzero(~has_others)
            for i, j in enumerate(positions[g].tolist())
        }
        return {j: table for j, table in tables.items() if len(table.keys) <= limits[j]}

    def _n_jobs(self, n_columns: int) -> int:
        """More than there are threads, so that one that starts late does fewer."""
        return 3 * count_jobs(self._table.n_rows * n_columns, self._team) - 2

    def _add_up(self, count: Callable[[int, int], np.ndarray], n_jobs: int) -> np.ndarray:
        return reduce(iadd, self._team.map(count, even_ranges(0, self._table.n_rows, n_jobs)))

    def _count_sampled(self, columns: np.ndarray, limits: list[int]) -> dict[int, Contingency]:
        n_rows = self._table.n_rows
        rows = sample_rows(n_rows, min(n_rows, 4096))
        samples = keys_at(columns, rows)
        samples.sort(axis=1)
        guesses = {}
        for j, sample in enumerate(samples):
            values, most = sample[_first_of_each(sample)], min(limits[j], MAX_BINS)
            values = values[values != MISSING]
            if len(values) and int(values[-1]) - int(values[0]) < most:
                values = values[0] + np.arange(values[-1] - values[0] + 1)  # ranks need no search
            if len(values) <= most:
                guesses[j] = values
        if not guesses:
            return {}
        n_jobs = self._n_jobs(len(guesses))
        tables, has_others = self._count(columns[list(guesses)], list(guesses.values()), n_jobs)
        return {j: tables[i] for i, j in enumerate(guesses) if not has_others[i]}

    def _read_keys(self, column: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows that have some weight, and their keys."""
        is_weighted = len(self._weights) > 0
        rows = np.flatnonzero(self._weights) if is_weighted else np.arange(self._table.n_rows)
        return rows, keys_at(column, rows)[0]

    def _count_sorted(self, column: np.ndarray, max_bins: int) -> Contingency:
        rows, keys = self._read_keys(column)
        ordered = np.sort(keys)
        n_missing = np.searchsorted(ordered, MISSING, "right")
        known = ordered[n_missing:]
        values = known[_first_of_each(known)]
        if len(values) > max_bins:
            if len(self._weights):
                reached = np.cumsum(self._weights[rows[np.argsort(keys)[n_missing:]]])
                places = np.searchsorted(reached, quantile_marks(int(reached[-1]), max_bins))
            else:
                places = quantile_marks(len(known), max_bins) - 1
            values = np.unique(known[places])
        return self._count(column, [values], 1)[0][0]

    def _count(
        self, columns: np.ndarray, values: list[np.ndarray], n_jobs: int
    ) -> tuple[list[Contingency], np.ndarray]:
        n_tops = np.array([len(known) + 2 for known in values])
        tops = np.full((len(values), n_tops.max() + WIDTH), LARGEST)
        for row, known in zip(tops, values, strict=True):
            row[0], row[1 : 1 + len(known)] = MISSING, known
        has_others, n_cells = np.zeros(len(values), np.bool_), int(n_tops.max()) * self._n_classes
        if n_cells >= 2**31:
            raise ValueError(
                f"A column of {n_tops.max() - 2:,} values and {self._n_classes:,} classes has too "
                "many combinations to count. Lower max_bins, or merge rare levels or classes."
            )
        sizes, fix = (int(n_tops.max()) - 2, self._n_classes), "Merge rare values or classes."
        n_bytes = 8 * len(values) * n_cells * n_jobs
        require_memory(n_bytes, "Counting {} values by {} classes", *sizes, fix=fix)

        def count(start: int, stop: int) -> np.ndarray:
            counts = np.zeros((len(values), n_cells), np.int64)
            rows = self._labels, self._weights, self._n_classes, start, stop
            count_values(columns, tops, n_tops, *rows, rank_scratch(BLOCK_ROWS), counts, has_others)
            return counts.reshape(len(values), -1, self._n_classes)

        counts = self._add_up(count, n_jobs)
        is_used = np.any(counts, axis=2)
        tables = [
            Contingency(tops[j, : len(used)][used], counts[j, used])
            for j, used in enumerate(is_used)
        ]
        return tables, has_others
