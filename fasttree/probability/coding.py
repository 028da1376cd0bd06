"""From a table's rows to the words of their combinations."""

from collections.abc import Container, Sequence
from typing import Any, NamedTuple

import numpy as np

from fasttree.data import ColumnType, Schema, Table, read_training_table
from fasttree.data.key_spaces import convert_keys, key_limits, key_spaces, key_values, value_keys
from fasttree.data.matching import float32_twins
from fasttree.data.schema import with_levels_of
from fasttree.data.weights import UNWEIGHTED, check_sample_weight
from fasttree.growth.bins import count_jobs, rank_scratch
from fasttree.probability.contingency import BLOCK_ROWS, Counter
from fasttree.runtime.threads import Team, even_ranges
from fasttree_kernels.data.binning import MAX_BINS
from fasttree_kernels.data.columns import LARGEST, MISSING
from fasttree_kernels.data.contingency import write_codes
from fasttree_kernels.data.midpoints import FLOAT
from fasttree_kernels.jit.lanes import WIDTH

_Coding = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]


class Domain(NamedTuple):
    """The values that a column can take. They are coded in this order, with missing last."""

    keys: np.ndarray  # of the known values, ascending
    space: int
    has_missing: bool

    @property
    def size(self) -> int:
        return len(self.keys) + self.has_missing

    def spelt_in(self, space: int) -> tuple[np.ndarray, np.ndarray]:
        """The ascending keys of a new table that stand for these values, and their codes."""
        if not space == self.space == FLOAT:
            return convert_keys(self.keys, self.space, space)
        twins = value_keys(float32_twins(key_values(self.keys, FLOAT)), FLOAT)
        keys, places = np.unique(np.append(self.keys, twins), return_index=True)
        return keys, places % max(len(twins), 1)

    def cut_in(self, space: int) -> tuple[np.ndarray, np.ndarray]:
        """The same, where each value is the highest of a quantile, and the last has no end."""
        limits = self.keys[:-1]
        if space != self.space:
            values = key_values(limits, self.space).astype(np.float64)
            limits = key_limits(values, np.zeros_like(limits), np.full_like(limits, space))
        # As whole numbers, 0.2 and 0.7 both become 0.
        tops, codes = np.unique(np.append(limits, LARGEST), return_index=True)
        return tops[tops != MISSING], codes[tops != MISSING]

    def padded(self, keys: np.ndarray, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """These keys as a kernel's tops, and the code of each top, or -1 if it has none."""
        missing = len(self.keys) if self.has_missing else -1
        tops = np.concatenate([[MISSING], keys, np.full(1 + WIDTH, LARGEST)])
        return tops, np.concatenate([[missing], codes, np.full(1 + WIDTH, -1)])


def row_weights(sample_weight: object, n_rows: int) -> np.ndarray | None:
    if sample_weight is None:
        return None
    weights = check_sample_weight(sample_weight, n_rows)
    with np.errstate(over="ignore"):
        if np.isinf(weights.sum()):
            raise ValueError("The sum of sample_weight overflows. Scale the weights down.")
    return weights


def read_weighted(X: Any, sample_weight: Any, team: Team) -> tuple[Schema, Table, Any]:
    """Levels that only rows of no weight have are forgotten."""
    schema, table = read_training_table(X, team=team)
    weights = row_weights(sample_weight, table.n_rows)
    if weights is not None and schema.n_levels.any() and not weights.all():
        schema = with_levels_of(schema, table, np.flatnonzero(weights))
        table = schema.read(X, np.arange(schema.n_columns))
    return schema, table, weights


def find_domains(
    schema: Schema, table: Table, weights: np.ndarray | None, team: Team
) -> list[Domain]:
    """The values that rows of some weight have, and those that a column's type declares."""
    counted = UNWEIGHTED
    if weights is not None and not weights.all():
        counted = UNWEIGHTED._replace(counts=(weights > 0).astype(np.int64))
    counter = Counter(table, np.zeros(table.n_rows, np.uint16), 1, counted, team)
    spaces, domains = key_spaces(table.columns).tolist(), []
    for j, keys in enumerate(counter.distinct_keys()):
        known = keys[keys != MISSING]
        if schema.type(j) is ColumnType.BOOLEAN:
            known = value_keys(np.arange(2), spaces[j])
        elif schema.type(j) is ColumnType.ORDERED:
            known = np.arange(len(schema.levels(j) or ()))
        domains.append(Domain(known, spaces[j], bool(keys[0] == MISSING)))
    return domains


class Coder:
    """Writes rows' codes as the digits of [word, row] numbers, at the `places` of a `Layout`.

    A value outside its domain makes its word negative. The columns in `cut` have quantiles.
    """

    def __init__(self, domains: Sequence[Domain], places: np.ndarray, cut: Container = ()) -> None:
        self._domains, (self._word_of, self._worths) = domains, places.T.copy()
        self.is_cut = np.array([j in cut for j in range(len(domains))])
        self._by_spaces: dict[bytes, _Coding] = {}
        # Of a row, in cells of few values. A search among many misses the cache.
        self.cost = sum(1 if domain.size <= MAX_BINS else 20 for domain in domains)

    def code(self, table: Table, start: int, out: np.ndarray) -> np.ndarray:
        """Fill `out` with the rows of a new table, from `start` on."""
        spaces, stop = key_spaces(table.columns), start + out.shape[1]
        if (coding := self._by_spaces.get(spaces.tobytes())) is None:
            coding = self._by_spaces[spaces.tobytes()] = self._coding(spaces)
        write_codes(table.columns, *coding, start, stop, rank_scratch(BLOCK_ROWS), out, start)
        return out

    def code_training(self, table: Table, weights: Any, out: np.ndarray, team: Team) -> np.ndarray:
        """Fill `out` with the rows of the table that gave the domains."""
        coding = self._coding(None)

        def write(start: int, stop: int) -> None:
            write_codes(table.columns, *coding, start, stop, rank_scratch(BLOCK_ROWS), out, 0)

        team.map(write, even_ranges(0, table.n_rows, count_jobs(table.n_rows * self.cost, team)))
        if weights is not None:  # a row of no weight may have values that no other row has
            out[:, np.flatnonzero(weights == 0)] = 0
        return out

    def _coding(self, spaces: np.ndarray | None) -> _Coding:
        """What `write_codes` needs to know of the columns, for a new table's keys or their own."""
        tops, terms = [], []
        for j, domain in enumerate(self._domains):
            own = domain.keys, np.arange(len(domain.keys))
            if spaces is not None:
                own = (domain.cut_in if self.is_cut[j] else domain.spelt_in)(spaces[j])
            own_tops, codes = domain.padded(*own)
            tops.append(own_tops)
            terms.append(codes * self._worths[j])
        bounds = np.cumsum([0, *map(len, tops)])
        return np.concatenate(tops), np.concatenate(terms), bounds, self._word_of, self.is_cut
