"""The classifier that reads P(Y | X) off the joint table."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from fasttree.data import Table, encode_labels, require_paired
from fasttree.growth.bins import count_jobs
from fasttree.learners.estimator import Classifier, require_room_for_answers
from fasttree.model.class_head import ClassHead
from fasttree.model.ensemble import Model
from fasttree.probability.coding import Coder, Domain, find_domains, read_weighted
from fasttree.probability.combinations import Combinations, Layout, as_scalars, starts_run, tally
from fasttree.probability.estimates import mle
from fasttree.runtime.threads import Team, count_threads, even_ranges

_CELLS_PER_JOB = 2**18  # of probabilities
_TIE = 1e-12  # weights are summed as floats, in which 0.1 + 0.2 is above 0.3


@dataclass(eq=False)
class JointModel(Model):
    """The `Combinations` of the columns and, as their last digit, the class."""

    domains: list[Domain]
    words: np.ndarray
    weights: np.ndarray
    cut_columns = ()

    @cached_property
    def combinations(self) -> Combinations:
        return Combinations(_layout(self.domains, self.head.classes), self.words, self.weights)

    @cached_property
    def _class_weights(self) -> tuple[np.ndarray, Any]:
        """The seen combinations of X alone, and a sparse [combination, class] table."""
        labels, words = self.combinations.codes(len(self.domains)), self.words.copy()
        words[-1] -= labels
        firsts = np.flatnonzero(starts_run(words))
        parts = self.weights, labels, np.append(firsts, len(labels))
        shape = len(firsts), len(self.head.classes)
        return as_scalars(words[:, firsts]), sparse.csr_array(parts, shape)

    @cached_property
    def _frequencies(self) -> np.ndarray:
        return mle(self._class_weights[1].sum(axis=0))

    @cached_property
    def _coder(self) -> Coder:
        return Coder(self.domains, self.combinations.layout.places)

    def map_rows(
        self, table: Table, finish: Callable[[np.ndarray], np.ndarray], team: Team
    ) -> np.ndarray:
        """What `finish` makes of the rows' class probabilities, a block of rows at a time."""
        (known, class_weights), zeros = self._class_weights, self.combinations.layout.zeros

        def answer(start: int, stop: int) -> np.ndarray:
            wanted = as_scalars(self._coder.code(table, start, zeros(stop - start)))
            places = np.searchsorted(known, wanted).clip(max=len(known) - 1)
            seen = self.head.probabilities(class_weights[places].toarray(), 1.0)
            return finish(np.where((known[places] == wanted)[:, None], seen, self._frequencies))

        n_jobs = count_jobs(table.n_rows * self._coder.cost, team)
        n_jobs += table.n_rows * len(self.head.classes) // _CELLS_PER_JOB
        return np.concatenate(team.map(answer, even_ranges(0, table.n_rows, n_jobs)))


def _layout(domains: list[Domain], classes: np.ndarray) -> Layout:
    return Layout((*(domain.size for domain in domains), len(classes)))


class CodingClassifier(Classifier):
    """Its model codes the values of every column, and answers through `map_rows`."""

    def predict(self, X: Any) -> np.ndarray:
        """The most probable class for each row of `X`; of several, the first."""
        model = self._fitted()
        return self._answer(model, X, lambda shares: model.head.predictions(shares, _TIE))

    def predict_proba(self, X: Any) -> np.ndarray:
        """P(class | row) for each row of `X`, as in `classes_`."""
        model = self._fitted()
        require_room_for_answers(X, len(model.head.classes))
        return self._answer(model, X, np.asarray)

    def _answer(self, model: Any, X: Any, finish: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        table = model.schema.read_exactly(X, type(self).__name__, model.cut_columns)
        return model.map_rows(table, finish, Team(count_threads(self.n_jobs)))


class JointClassifier(CodingClassifier):
    """Predicts from the training rows that have exactly the same values in every column.

    A combination of values that was never seen gets the class frequencies of all the training rows.
    Each distinct number is a value of its own, and so is missing: cut continuous columns first.

    Parameters
    ----------
    prior : float, one float per class, or None
        The concentrations, each at least 1, of a Dirichlet prior whose posterior mode gives a seen
        combination's probabilities. None gives the shares of its training weight.
    n_jobs : int or None
        Threads. None uses every core that the process may use. It never changes a result.

    Attributes
    ----------
    classes_, n_classes_, n_features_in_, feature_names_in_
        As in scikit-learn.
    """

    _model: JointModel

    def __init__(self, prior: Any = None, *, n_jobs: int | None = None) -> None:
        self._store_parameters(locals())

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Count the combinations of `X` and `y`. If that fails, the estimator stays as it was.

        A row's `sample_weight` of k counts as k copies of it, and 0 as its absence.
        """
        team = Team(count_threads(self.n_jobs))
        require_paired(X, y=y, sample_weight=sample_weight)
        schema, table, weights = read_weighted(X, sample_weight, team)
        classes, labels = encode_labels(y, table.n_rows)
        head = ClassHead.checked(classes, self.prior, None)
        domains = find_domains(schema, table, weights, team)
        layout = _layout(domains, classes)
        coder = Coder(domains, layout.places)
        words = coder.code_training(table, weights, layout.zeros(table.n_rows), team)
        words[-1] += labels
        seen = tally(layout, words, weights)
        self._keep(JointModel(schema, head, domains, seen.words, seen.weights))
        return self
