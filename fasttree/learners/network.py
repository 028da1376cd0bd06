"""The classifiers that read P(Y | X) off a Bayes network: naive Bayes, and tree-augmented."""

from typing import Any, Self

import numpy as np

from fasttree.data import encode_labels, require_paired
from fasttree.learners.joint import CodingClassifier
from fasttree.learners.network_model import NetworkModel
from fasttree.model.class_head import ClassHead
from fasttree.probability.learning import imagined_rows
from fasttree.probability.networks.codebook import learn_codes, read_weighted
from fasttree.probability.networks.counts import Counts
from fasttree.probability.networks.network import BayesNetwork
from fasttree.probability.networks.structure import Parents, chow_liu
from fasttree.probability.networks.tables import estimate, require_room
from fasttree.runtime import parameters
from fasttree.runtime.progress import progress_bar
from fasttree.runtime.threads import Team, count_threads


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
        schema, table, weights = read_weighted(X, sample_weight, team)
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
                if advance:
                    advance(1)
        others = np.array([own[1] if own[1:] else -1 for own in parents], np.int64)
        head, shares = ClassHead(classes), estimate(counts, [n], 0)
        self._keep(NetworkModel(schema, head, codebook, shares, others, tables))
        return self

    @property
    def network_(self) -> BayesNetwork:
        """The network, to draw or to ask. Its last column is the class, and is named "class"."""
        return self._fitted().network()
