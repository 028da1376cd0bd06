"""The counts and the entropies of sets of coded columns."""

import math
from collections.abc import Sequence

import numpy as np

from fasttree.data.weights import Weights
from fasttree.probability.combinations import Layout, starts_run
from fasttree.runtime.limits import require_memory
from fasttree.runtime.progress import progress_bar
from fasttree.runtime.threads import Team, even_ranges
from fasttree_kernels.statistics.entropies import NAT, WORD, count_by_bits, count_by_rows, mark_rows

_MOST_MARKED = 16  # values of a column that is kept as bits too
_MOST_CELLS = 400  # of a table for which a pass over bits for each cell beats one over the rows
_SHARED_WORDS, _SHARED_ROWS = 2**23, 2**20  # passes that are worth waking a thread for
_WORDS_PER_JOB = 2**28  # so that Ctrl-C is seen


class Counts:
    """Of `codes[column, row]`. Few values of unweighted rows are counted 64 rows at a time."""

    def __init__(
        self, codes: np.ndarray, sizes: Sequence[int], weights: Weights, team: Team
    ) -> None:
        self.sizes, self._codes, self._weights, self._team = np.array(sizes), codes, weights, team
        self._total = codes.shape[1] if weights.is_uniform else int(weights.counts.sum())
        self.weight = self._total * weights.unit
        is_marked = (self.sizes <= _MOST_MARKED) & weights.is_uniform
        # What each column multiplies the cost of counting by bits by.
        self._costs = np.where(is_marked, self.sizes, np.inf)
        self._starts = np.cumsum([0, *self.sizes * is_marked])
        self._bits = np.zeros((self._starts[-1], -(-codes.shape[1] // WORD)), np.int64)
        for j in np.flatnonzero(is_marked).tolist():
            mark_rows(codes[j], self._bits[self._starts[j] : self._starts[j + 1]])
        self._known: dict[frozenset[int], np.ndarray] = {}

    def table(self, columns: Sequence[int]) -> np.ndarray:
        """The weight of each combination, with an axis for each column."""
        shape = self.sizes[list(columns)].tolist()
        if self._cost(columns) <= _MOST_CELLS:
            counts = self._by_bits(columns[:-1], np.array(columns[-1:]))[0]
        else:
            weights = None if self._weights.is_uniform else self._weights.counts
            counts = np.bincount(self._cells(columns)[0], weights, math.prod(shape))
        return counts.reshape(shape) * self._weights.unit

    def entropies(self, base: Sequence[int], others: np.ndarray) -> np.ndarray:
        """In nats, of the `base` columns together with each of the `others`. They are kept."""
        if (known := self._known.get(key := frozenset(base))) is None:
            known = self._known.setdefault(key, np.full(len(self.sizes), np.nan))
        if len(new := others[np.isnan(known[others])]):
            suits_bits = self._costs[new] * self._cost(base) <= _MOST_CELLS
            if len(few := new[suits_bits]):
                known[few] = self._entropies_by_bits(base, few) / NAT
            if len(many := new[~suits_bits]):
                known[many] = self._entropies_by_rows(base, many) / NAT
        return known[others]

    def pair_entropies(self, given: Sequence[int], n_columns: int, verbose: bool) -> np.ndarray:
        """[i, j]: of `given` with any two of the first columns. Each pair is counted once."""
        fix = "Use fewer columns, or a structure that needs no search."
        require_memory(64 * n_columns**2, "Comparing each pair of {} columns", n_columns, fix=fix)
        pairs = np.empty((n_columns, n_columns))
        n_pairs = n_columns * (n_columns + 1) // 2
        with progress_bar(verbose, n_pairs, "pair", "Comparing") as advance:

            def compare(i: int) -> None:
                pairs[i, i:] = pairs[i:, i] = self.entropies([*given, i], np.arange(i, n_columns))
                advance(n_columns - i)

            if n_pairs * self._codes.shape[1] < _SHARED_ROWS:
                for i in range(n_columns):
                    compare(i)
            else:
                self._team.map(compare, zip(range(n_columns)))
        for i in range(n_columns):
            self._known[frozenset([*given, i])][:n_columns] = pairs[i]
        return pairs

    def _cost(self, columns: Sequence[int]) -> float:
        return math.prod(self._costs.item(j) for j in columns)

    def _by_bits(self, base: Sequence[int], others: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        counts = np.zeros((int(self._cost(base)), self.sizes[others].max()), np.int64)
        mask, entropies = np.empty(self._bits.shape[1], np.int64), np.zeros(len(others), np.int64)
        columns = np.array(base, np.int64), others
        count_by_bits(self._bits, self._starts, *columns, self._total, mask, counts, entropies)
        return counts, entropies

    def _entropies_by_bits(self, base: Sequence[int], others: np.ndarray) -> np.ndarray:
        n_words = int(self._cost(base) * self._costs[others].sum()) * self._bits.shape[1]
        if n_words < _SHARED_WORDS:
            return self._by_bits(base, others)[1]
        n_jobs = self._team.size + n_words // _WORDS_PER_JOB
        jobs = [(base, others[start:stop]) for start, stop in even_ranges(0, len(others), n_jobs)]
        return np.concatenate([entropies for _, entropies in self._team.map(self._by_bits, jobs)])

    def _cells(self, columns: Sequence[int]) -> np.ndarray:
        """Each row's combination, as [word, row]."""
        layout = Layout(tuple(self.sizes[list(columns)].tolist()))
        return layout.pack((self._codes[j] for j in columns), self._codes.shape[1])

    def _entropies_by_rows(self, base: Sequence[int], others: np.ndarray) -> np.ndarray:
        cells = self._cells(base)
        cells = cells.astype(np.min_scalar_type(cells.max()))  # NumPy sorts short keys by radix
        order = np.lexsort(cells)
        bounds = np.append(np.flatnonzero(starts_run(cells.take(order, axis=1))), len(order))
        weights = self._weights.counts if self._weights.is_uniform else self._weights.counts[order]

        def entropy(j: int) -> int:
            counts = np.zeros(self.sizes[j], np.int64)
            return count_by_rows(self._codes[j], order, bounds, weights, self._total, counts)

        if len(order) * len(others) < _SHARED_ROWS:
            return np.array(list(map(entropy, others)))
        return np.array(self._team.map(entropy, zip(others)))
