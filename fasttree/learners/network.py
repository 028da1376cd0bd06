"""The classifiers that read P(Y | X) off a Bayes network: naive Bayes, and tree-augmented."""

from collections.abc import Callable, Container
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from fasttree.data import ColumnSpec, ColumnType, Schema, Table, encode_labels, require_paired
from fasttree.data.labels import list_labels
from fasttree.data.weights import plain_weights
from fasttree.learners.joint import CodingClassifier
from fasttree.model.class_head import ClassHead
from fasttree.model.ensemble import Model
from fasttree.probability.coding import Domain, read_weighted
from fasttree.probability.learning import imagined_rows
from fasttree.probability.networks.codebook import Codebook, learn_codes
from fasttree.probability.networks.counts import Counts
from fasttree.probability.networks.inference import Posterior
from fasttree.probability.networks.network import BayesNetwork
from fasttree.probability.networks.structure import Parents, chow_liu
from fasttree.probability.networks.tables import estimate, require_room
from fasttree.probability.variables import Variables
from fasttree.runtime import parameters
from fasttree.runtime.progress import progress_bar
from fasttree.runtime.threads import Team, count_threads, even_ranges
from fasttree_kernels.data.midpoints import SIGNED

_CELLS_PER_JOB = 2**19  # of codes and probabilities


@dataclass(eq=False)
class NetworkModel(Model):
    """`Posterior` explains the last three fields."""

    codebook: Codebook
    shares: np.ndarray
    parents: np.ndarray
    tables: list[np.ndarray]

    @property
    def cut_columns(self) -> Container[int]:
        return self.codebook.middles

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
        spec = ColumnSpec(ColumnType.CATEGORY, tuple(list_labels(self.head.classes)))
        texts = tuple(map(str, names))
        schema = Schema(n + 1, texts, self.schema.specs | {n: spec}, not self.schema.feature_names)
        domains = [*own.domains, Domain(np.arange(len(self.head.classes)), SIGNED, False)]
        codebook = Codebook(domains, own.middles, np.append(own.is_float32, False))
        variables = Variables(codebook.variables(schema, names))
        parents = [(n,) if j < 0 else (n, j) for j in self.parents.tolist()]
        tables = [t[:, 0] if j < 0 else t for j, t in zip(self.parents, self.tables, strict=True)]
        return BayesNetwork(schema, codebook, variables, [*parents, ()], [*tables, self.shares])


class BayesNetworkClassifier(CodingClassifier):
    """Predicts by Bayes' rule from a network in which the class is a parent of every column.

    Missing is a value of its own, where training rows had it. A value that they never had is left
    out of the evidence.

    Parameters
    ----------
    structure : "tree" or "naive"
        "tree" also joins the columns by the tree of most mutual information given the class.
        "naive" takes them to be independent given the class.
    prior : float or None
        The concentration, at least 1, of a Dirichlet prior on each row of each column's table.
        2 imagines each value once, and None is the MLE. The class's own table is always the MLE.
    max_bins : "auto", int or None
        A column of more distinct numbers or times is cut at so many quantiles. "auto" goes by the
        number of rows, and spares columns that look discrete. None cuts nothing.
    n_jobs : int or None
        Threads. None uses every core that the process may use. It never changes a result.
    verbose : bool
        Show a progress bar.

    Attributes
    ----------
    classes_, n_classes_, n_features_in_, feature_names_in_
        As in scikit-learn.
    """

    _model: NetworkModel

    def __init__(
        self,
        structure: str = "tree",
        *,
        prior: float | None = 2,
        max_bins: int | str | None = "auto",
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self._store_parameters(locals())

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn the network of `X` and `y`. If that fails, the estimator stays as it was.

        A row's `sample_weight` of k counts as k copies of it, and 0 as its absence.
        """
        is_tree = parameters.one_of("structure", self.structure, ["tree", "naive"]) == "tree"
        imagined, verbose = imagined_rows(self.prior), parameters.flag("verbose", self.verbose)
        team = Team(count_threads(self.n_jobs))
        require_paired(X, y=y, sample_weight=sample_weight)
        schema, table, given = read_weighted(X, sample_weight, team)
        weights = plain_weights(given, table.n_rows)
        classes, labels = encode_labels(y, table.n_rows)
        codebook, codes = learn_codes(schema, table, weights, self.max_bins, team, len(classes))
        codes[-1], n, sizes = labels, schema.n_columns, [*codebook.sizes, len(classes)]
        counts = Counts(codes, sizes, weights, team)
        parents: Parents = chow_liu(counts, n, [n], verbose) if is_tree else [(n,)] * n
        require_room(parents, sizes)
        tables = []
        with progress_bar(verbose, n, "column", "Counting") as advance:
            for j, own in enumerate(parents):
                given_class = estimate(counts, (*own, j), imagined)
                tables.append(given_class.reshape(len(classes), -1, sizes[j]))
                advance(1)
        others = np.array([own[1] if own[1:] else -1 for own in parents], np.int64)
        head, shares = ClassHead(classes), estimate(counts, [n], 0)
        self._keep(NetworkModel(schema, head, codebook, shares, others, tables))
        return self

    @property
    def network_(self) -> BayesNetwork:
        """The network, to draw or to ask. Its last column is the class, and is named "class"."""
        return self._fitted().network()
