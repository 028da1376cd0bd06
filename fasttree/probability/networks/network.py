"""A Bayes network, and the questions that it answers."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from fasttree.data import Schema, read_training_table, require_paired
from fasttree.data.weights import UNWEIGHTED, plain_weights
from fasttree.probability.coding import read_weighted
from fasttree.probability.combinations import Combinations, Layout
from fasttree.probability.joint import Event, JointDistribution, impossible
from fasttree.probability.learning import imagined_rows, open_named
from fasttree.probability.measure import Measure, event_masks
from fasttree.probability.networks.codebook import Codebook, learn_codes
from fasttree.probability.networks.counts import Counts
from fasttree.probability.networks.inference import log, log_marginal
from fasttree.probability.networks.pictures import draw_network, network_to_dot
from fasttree.probability.networks.structure import (
    Parents,
    chow_liu,
    hill_climb,
    parents_first,
    parents_from_edges,
)
from fasttree.probability.networks.tables import estimate, fill_table, read_entries, require_room
from fasttree.probability.variables import Variables
from fasttree.runtime import parameters
from fasttree.runtime.limits import require_memory
from fasttree.runtime.threads import Team, count_threads, even_ranges

_CELLS_PER_BLOCK = 2**20
_DRAWS = 2**32  # sampling rounds probabilities to one part in this many


class BayesNetwork:
    """A joint distribution, as the product of each column's probabilities given its parents.

    Make one with `from_data` or `from_tables`. It is never changed once made. Missing is a value of
    its own, and events are those of `JointDistribution`.
    """

    def __init__(
        self,
        schema: Schema,
        codebook: Codebook,
        variables: Variables,
        parents: Parents,
        tables: Sequence[np.ndarray],
    ) -> None:
        self._schema, self._codebook, self._variables = schema, codebook, variables
        self._parents, self._tables = parents, tables

    @classmethod
    def from_data(
        cls,
        table: Any,
        structure: Any = "tree",
        *,
        max_parents: int | None = 3,
        prior: float | None = 2,
        max_bins: int | str | None = "auto",
        sample_weight: Any = None,
        columns: Any = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> Self:
        """Learn the edges and the tables from a table's rows.

        Parameters
        ----------
        table, columns
            As for `JointDistribution.from_data`.
        structure : "tree", "search" or a list of (parent, child)
            "tree" is Chow and Liu's, the likeliest of all trees, with the first column as its root.
            "search" climbs on BIC from no edges, by adding, removing and reversing them.
        max_parents : int or None
            The most that "search" gives a column.
        prior : float or None
            The concentration, at least 1, of a Dirichlet prior on each row of each table. The
            result is its MAP: 2 imagines each value once. None is the MLE.
        max_bins : "auto", int or None
            A column of more distinct numbers or times is cut at so many quantiles. "auto" goes by
            the number of rows, and spares columns that look discrete. None cuts nothing.
        sample_weight : a weight per row, or None
            A weight of k counts as k rows, to the prior and to BIC too.
        n_jobs : int or None
            Threads. None uses every core that the process may use. It never changes a result.
        verbose : bool
            Show a progress bar.
        """
        imagined, most = imagined_rows(prior), parameters.limit("max_parents", max_parents, 1)
        team, verbose = Team(count_threads(n_jobs)), parameters.flag("verbose", verbose)
        require_paired(table, sample_weight=sample_weight)
        source = open_named(table, columns)
        schema, rows, given = read_weighted(source, sample_weight, team)
        weights = plain_weights(given, rows.n_rows)
        codebook, codes = learn_codes(schema, rows, weights, max_bins, team)
        variables = Variables(codebook.variables(schema, source.labels))
        counts = Counts(codes, codebook.sizes, weights, team)
        if isinstance(structure, str) and structure == "tree":
            parents = chow_liu(counts, len(variables), (), verbose)
        elif isinstance(structure, str) and structure == "search":
            parents = hill_climb(counts, most, team, verbose)
        else:
            parents = parents_from_edges(structure, variables)
        require_room(parents, codebook.sizes)
        tables = [estimate(counts, (*own, j), imagined) for j, own in enumerate(parents)]
        return cls(schema, codebook, variables, parents, tables)

    @classmethod
    def from_tables(cls, tables: Mapping[Any, Any]) -> Self:
        """Take the conditional probabilities as given.

        Parameters
        ----------
        tables : a dict from each column to its table
            Without parents, a table is `{value: probability}`. With them, it is the pair
            `(parents, {their values: {value: probability}})`, with tuples for several parents.
            Or it is a pandas frame, as `table` returns.
        """
        if not isinstance(tables, Mapping) or not tables:
            raise TypeError("tables must be a dict from each column to its table.")
        read = {name: read_entries(name, table) for name, table in tables.items()}
        if empty := [name for name, (_, entries) in read.items() if not entries]:
            raise ValueError(f"The table of {empty[0]!r} is empty.")
        values = {name: [entry[-2] for entry in entries] for name, (_, entries) in read.items()}
        length = max(map(len, values.values()))
        padded = {name: own + own[:1] * (length - len(own)) for name, own in values.items()}
        schema, rows = read_training_table(open_named(padded, None))
        codebook, _ = learn_codes(schema, rows, UNWEIGHTED, None, Team(1))
        variables = Variables(codebook.variables(schema, tables))
        edges = [(parent, name) for name, (own, _) in read.items() for parent in own]
        parents = parents_from_edges(edges, variables)
        require_room(parents, codebook.sizes)
        filled = [
            fill_table([variables[i] for i in (*parents[j], j)], entries)
            for j, (_, entries) in enumerate(read.values())
        ]
        return cls(schema, codebook, variables, parents, filled)

    @property
    def columns(self) -> tuple[Any, ...]:
        """The columns' names."""
        return self._variables.names

    @property
    def edges(self) -> list[tuple[Any, Any]]:
        """Each (parent, child), in the order of the children."""
        names = self.columns
        return [(names[parent], names[j]) for j, own in enumerate(self._parents) for parent in own]

    def values(self, column: Any) -> np.ndarray:
        """The values of a `column`, ascending with missing last; of a quantile, its middle."""
        return self._variables[self._variables.position(column)].values.copy()

    def table(self, column: Any, *, name: str = "probability") -> Any:
        """A pandas frame of the parents, the `column`, and as `name`, P(column | parents)."""
        j = self._variables.position(column)
        family = Variables([self._variables[i] for i in (*self._parents[j], j)])
        table = self._tables[j]
        codes = np.unravel_index(np.arange(table.size), table.shape)
        return family.to_frame(codes.__getitem__, {name: table.flatten()})

    def probability(self, event: Event, given: Event | None = None) -> float:
        """P(`event`), or P(`event` | `given`), exactly."""
        known = self._masks(given)
        if (evidence := self._log_marginal(known, [])[0]) == -np.inf:
            raise impossible(given)
        both = self._log_marginal(known + event_masks(self._variables, event), [])[0]
        return min(1.0, math.exp(both - evidence))

    def marginal(self, columns: Any, given: Event | None = None) -> JointDistribution:
        """The distribution of one column, or of a list of `columns`, where `given` holds."""
        positions = self._variables.positions(columns)
        variables = Variables([self._variables[j] for j in positions])
        layout = Layout(tuple(len(variable.values) for variable in variables))
        n_cells, fix = math.prod(layout.sizes), "Ask about fewer columns."
        require_memory(48 * min(n_cells, 2**100), "A table of {} combinations", n_cells, fix=fix)
        logs = self._log_marginal(self._masks(given), positions)
        if logs.max() == -np.inf:
            raise impossible(given)
        weights = np.exp(logs - logs.max())
        (possible,) = weights.nonzero()
        seen = Combinations(layout, possible[None], weights[possible])
        return JointDistribution(Measure(variables, seen, None))

    def log_probability(self, table: Any) -> np.ndarray:
        """The natural logarithm of the probability of each row of a `table`.

        A row with a value that its column lacks gets -inf.
        """
        source, n_columns = open_named(table, None), len(self.columns)
        if source.is_numbered() and self.columns == (*range(source.n_columns - 1), "class"):
            source = open_named(table, self.columns)  # of a classifier fitted on an array
        rows = self._schema.read_exactly(source, "the network", self._codebook.middles)
        logs, results = list(map(log, self._tables)), np.zeros(rows.n_rows)
        n_blocks = 1 + rows.n_rows * n_columns // _CELLS_PER_BLOCK
        for start, stop in even_ranges(0, rows.n_rows, n_blocks):
            codes, block = self._codebook.code_rows(rows, start, stop), results[start:stop]
            for j, own in enumerate(self._parents):
                block += logs[j][tuple(codes[i] for i in (*own, j))]
            block[(codes < 0).any(axis=0)] = -np.inf
        gapped = [j for j, own in enumerate(self._variables) if own.has_missing and own.spec.levels]
        results[self._schema.has_unseen_level(source, gapped)] = -np.inf
        return results

    def sample(self, n: int, random_state: Any = None) -> Any:
        """A pandas frame of `n` independent rows. The same `random_state` gives the same rows."""
        n = parameters.count("n", n, least=0)
        require_memory(24 * n * len(self.columns), "A sample of {} rows", n, fix="Draw fewer.")
        rng = np.random.default_rng(parameters.draw_seed(random_state))
        codes = np.empty((len(self.columns), n), np.int32)
        for j in parents_first(self._parents):
            table = self._tables[j]
            # All the table's rows lie end to end, so that one search serves every combination.
            reached = table.reshape(-1, table.shape[-1]).cumsum(axis=1)
            ends = np.rint(reached / reached[:, -1:] * _DRAWS).astype(np.int64)
            ends += _DRAWS * np.arange(len(ends))[:, None]
            rows = np.ravel_multi_index((*codes[list(self._parents[j])], 0), table.shape)
            draws = rows // table.shape[-1] * _DRAWS + rng.integers(_DRAWS, size=n)
            codes[j] = ends.ravel().searchsorted(draws, "right") - rows
        return self._variables.to_frame(codes.__getitem__, {})

    def plot(self, ax: Any = None) -> Any:
        """Draw the edges with matplotlib, on `ax` or in a new figure. Return the axes."""
        return draw_network(self.columns, self._parents, ax)

    def to_graphviz(self) -> str:
        """The edges in Graphviz's DOT language."""
        return network_to_dot(self.columns, self._parents)

    def __repr__(self) -> str:
        return f"<BayesNetwork of {len(self.columns):,} columns and {len(self.edges):,} edges>"

    def _masks(self, given: Event | None) -> list[tuple[list[int], np.ndarray]]:
        return [] if given is None else event_masks(self._variables, given)

    def _log_marginal(self, masks: list, columns: list[int]) -> np.ndarray:
        return log_marginal(self._parents, self._tables, masks, columns)
