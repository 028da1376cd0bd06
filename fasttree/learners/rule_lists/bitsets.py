"""Sets of training rows as bits: those that meet a condition, and those that a rule covers."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.sparse import csr_matrix, vstack

from fasttree.growth.training import ClassTraining
from fasttree.model.conditions import Condition
from fasttree.prediction.matching import Premises, pack_tests
from fasttree.runtime.alignment import whole_lanes
from fasttree.runtime.threads import even_ranges
from fasttree_kernels.data.columns import MISSING
from fasttree_kernels.rule_lists.matching import WORD, Tests, intersect, mark_passing
from fasttree_kernels.rule_lists.rows import Sparse, Words

MOST_WORDS = 2**25  # 256 MB, for the bits of the conditions that are held at once
_WORDS_PER_JOB = 200_000  # enough to pay for waking a thread, and little enough for Ctrl-C


class Bitsets:
    """Gives each training row of positive weight a bit, in words that hold one class each.

    Within a class, rows are in the order of their `ranks`. Where similar rows are neighbours,
    a rule's rows fill few words, and the others are skipped.

    `bits[slot]` holds the rows that meet condition `held[slot]`. If not all conditions fit, they
    take turns; there is always room for those of a rule of `longest` conditions.
    """

    def __init__(
        self, data: ClassTraining, ranks: np.ndarray, conditions: Sequence[Condition], longest: int
    ) -> None:
        self.team, self._table = data.team, data.binned.table
        self._row_at, self.rows = _lay_out(data, ranks)
        self.n_words = len(self.rows.present)
        columns = [condition.column for condition in conditions]
        self.tests = pack_tests(conditions, data.binned.spaces[columns])
        n_slots = min(len(conditions), max(longest, MOST_WORDS // self.n_words))
        self.bits, self.held = np.empty((n_slots, self.n_words), np.int64), np.full(n_slots, -1)

    def keys(self, column: int) -> np.ndarray:
        """A column's key for each bit. A bit that stands for no row repeats one that does."""
        return self._table.column_keys(column, self._row_at)

    def count_cuts(self, column: int) -> int:
        """The gaps between a column's distinct known values."""
        keys = np.sort(self.keys(column))
        return int(np.count_nonzero((keys[1:] != keys[:-1]) & (keys[:-1] != MISSING)))

    def jobs(self, n_bitsets: int) -> list[tuple[int, int]]:
        """Ranges of so many rules or conditions, for the team."""
        return even_ranges(0, n_bitsets, n_bitsets * self.n_words // _WORDS_PER_JOB)

    def batches(self, rules: Sequence[Sequence[int]]) -> Iterator[tuple[slice, Premises]]:
        """In order, runs of rules whose conditions are held, each with its premises as slots."""
        (starts, numbers), stack = Premises.of(rules), [slice(0, len(rules))]
        while stack:
            run = stack.pop()
            own = starts[run.start : run.stop + 1]
            used, positions = np.unique(numbers[own[0] : own[-1]], return_inverse=True)
            if len(used) > len(self.held):
                middle = (run.start + run.stop) // 2
                stack += [slice(middle, run.stop), slice(run.start, middle)]
            else:
                yield run, Premises(own - own[0], self._hold(used)[positions])

    def covers(self, rules: Sequence[Sequence[int]]) -> csr_matrix:
        """The [rule, word] bits of the rows that each rule covers."""
        parts = []
        for run, premises in self.batches(rules):
            jobs = self.jobs(run.stop - run.start)
            parts += self.team.map(self._cover, [(premises.part(*job),) for job in jobs])
        return parts[0] if len(parts) == 1 else vstack(parts, "csr")

    def _cover(self, premises: Premises) -> csr_matrix:
        dense = np.empty((len(premises.starts) - 1, self.n_words), np.int64)
        intersect(self.rows.present, self.bits, *premises, dense)
        cells = np.flatnonzero(dense != 0)
        starts = np.searchsorted(cells, np.arange(len(dense) + 1) * self.n_words).astype(np.int32)
        words = (cells % self.n_words).astype(np.int32)
        return csr_matrix((dense.take(cells), words, starts), dense.shape)

    def _hold(self, used: np.ndarray) -> np.ndarray:
        """Return the slots of these conditions, after giving one to each that has none."""
        new = used[~np.isin(used, self.held)]
        free = np.flatnonzero(~np.isin(self.held, used))
        slots = free[np.argsort(self.held[free] >= 0, kind="stable")[: len(new)]]  # empty first
        self.held[slots] = new
        if len(new):
            self.team.map(self._mark, [(slots[start:stop],) for start, stop in self.jobs(len(new))])
        order = np.argsort(self.held)
        return order[np.searchsorted(self.held, used, sorter=order)]

    def _mark(self, slots: np.ndarray) -> None:
        """Conditions are numbered by column, so a job reads few columns."""
        records = self.tests.records[self.held[slots]]
        for column in np.unique(records["column"]).tolist():
            is_own = records["column"] == column
            tests = Tests(records[is_own], self.tests.levels)
            mark_passing(tests, self.keys(column), slots[is_own], self.bits)


def as_sparse(matrix: csr_matrix) -> Sparse:
    """A matrix that is compressed by row or by column, as kernels take it."""
    indices = matrix.indices.astype(np.int32, copy=False)
    return Sparse(matrix.indptr.astype(np.int64), indices, matrix.data)


def _lay_out(data: ClassTraining, ranks: np.ndarray) -> tuple[np.ndarray, Words]:
    """Return the row that each bit stands for, and the kernels' view of them."""
    counts = data.weights.counts
    rows = data.weights.rows(len(ranks))
    labels = data.labels[rows].astype(np.int64)
    rows = rows[np.argsort(labels << 32 | ranks[rows])]
    sizes = np.bincount(labels)
    words_of = -(-sizes // WORD)
    gaps = WORD * words_of - sizes
    places = np.arange(len(rows)) + np.repeat(np.cumsum(gaps) - gaps, sizes)
    n_words = whole_lanes(int(words_of.sum()))
    row_at, is_present = np.full(WORD * n_words, rows[0]), np.zeros(WORD * n_words, np.bool_)
    row_at[places], is_present[places] = rows, True
    present = np.packbits(is_present, bitorder="little").view(np.int64)
    classes = data.labels[row_at[::WORD]].astype(np.int64)
    weights = counts if data.weights.is_uniform else counts[row_at]
    return row_at, Words(present, classes, weights, float(data.weights.unit))
