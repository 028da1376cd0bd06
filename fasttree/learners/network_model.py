"""A fitted naive or tree-augmented Bayes classifier."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fasttree.data import ColumnSpec, ColumnType, Schema, Table
from fasttree.data.key_spaces import SIGNED
from fasttree.model.ensemble import Model
from fasttree.probability.coding import Domain
from fasttree.probability.networks.codebook import Codebook
from fasttree.probability.networks.network import BayesNetwork
from fasttree.probability.networks.posterior import Posterior
from fasttree.probability.variables import Variables
from fasttree.runtime.threads import Team, even_ranges

_CELLS_PER_JOB = 2**19  # of codes and probabilities


@dataclass(eq=False)
class NetworkModel(Model):
    """`Posterior` explains the last three fields."""

    codebook: Codebook
    shares: np.ndarray
    parents: np.ndarray
    tables: list[np.ndarray]

    @cached_property
    def _posterior(self) -> Posterior:
        return Posterior(self.shares, self.parents, self.tables)

    def map_rows(
        self, table: Table, finish: Callable[[np.ndarray], np.ndarray], team: Team
    ) -> np.ndarray:
        """What `finish` makes of the rows' class probabilities, a block of rows at a time."""

        def answer(start: int, stop: int) -> np.ndarray:
            return finish(self._posterior.of(self.codebook.code_rows(table, start, stop)))

        n_jobs = 1 + table.n_rows * (len(self.tables) + len(self.shares)) // _CELLS_PER_JOB
        return np.concatenate(team.map(answer, even_ranges(0, table.n_rows, n_jobs)))

    def network(self) -> BayesNetwork:
        """With the class as one more column."""
        n, own, name = self.schema.n_columns, self.codebook, "class"
        while name in (self.schema.names or ()):
            name += "_"
        names = (*(self.schema.names or range(n)), name)
        spec = ColumnSpec(ColumnType.CATEGORY, tuple(self.head.classes.tolist()))
        texts = tuple(map(str, names))
        schema = Schema(n + 1, texts, self.schema.specs | {n: spec}, not self.schema.feature_names)
        domains = [*own.domains, Domain(np.arange(len(self.head.classes)), SIGNED, False)]
        codebook = Codebook(domains, np.append(own.is_cut, False), np.append(own.is_float32, False))
        variables = Variables(codebook.variables(schema, names))
        parents = [(n,) if j < 0 else (n, j) for j in self.parents.tolist()]
        tables = [t[:, 0] if j < 0 else t for j, t in zip(self.parents, self.tables, strict=True)]
        return BayesNetwork(schema, codebook, variables, [*parents, ()], [*tables, self.shares])
