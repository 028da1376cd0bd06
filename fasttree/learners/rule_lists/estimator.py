"""The estimator of an ordered list of rules."""

import copy
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self

import numpy as np

from fasttree.growth.training import ClassTraining
from fasttree.learners.classic import C45Settings, grow_c45, read_for_c45
from fasttree.learners.estimator import Classifier, SqlMixin, require_room_for_answers
from fasttree.learners.rule_lists.learning import pruned_list, unpruned_list
from fasttree.prediction.rules import RuleList, RuleListModel
from fasttree.pruning.pessimistic import check_confidence
from fasttree.runtime import parameters


def _without_costs(data: ClassTraining) -> ClassTraining:
    """Rules are pruned by their errors, so they start from the splits that lower those."""
    plain = copy.copy(data)
    plain.head = replace(data.head, costs=None)
    return plain


class RuleListClassifier(SqlMixin, C45Settings, Classifier):
    """A C4.5 tree turned into rules, which are pruned one by one, then chosen and put in order.

    The first rule that a row matches decides, and a missing value fails a condition. docs/rules.md
    gives the steps.

    Parameters
    ----------
    confidence : float
        Of the pessimistic estimate of a rule's errors, up to 0.5. Lower drops more conditions.
    min_cases : float
        The weight that at least two branches of each of the tree's splits must have.
    prune : bool
        False keeps the rules of the unpruned tree as they are, one for each leaf.
    max_depth : int or None
        Of the tree, and so the most conditions that a rule has.

    The other parameters are as in `DecisionTreeClassifier`, with rules for leaves. `cost_matrix`
    sets the rules' labels, not their probabilities or how they are pruned.

    Attributes
    ----------
    rules_ : RuleList
        In order. The last is the default, which has no conditions.
    classes_, n_classes_, n_features_in_, feature_names_in_
        As in scikit-learn.
    fit_seconds_ : dict
        The time that the fit spent to "read", "bin", "grow" and make the "rules".
    """

    _model: RuleListModel

    def __init__(
        self,
        confidence: float = 0.25,
        min_cases: float = 2,
        prune: bool = True,
        *,
        max_depth: int | None = None,
        class_weight: dict[Any, float] | str | None = None,
        categorical_features: Any = "from_dtype",
        cost_matrix: Any = None,
        prior: Any = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self._store_parameters(locals())

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn rules for `y` from `X`. If that fails, the estimator stays as it was.

        A row's `sample_weight` of k counts as k copies of it, and 0 as its absence.
        """
        confidence = check_confidence(self.confidence)
        prunes = parameters.flag("prune", self.prune)
        data = read_for_c45(self, X, y, sample_weight)
        tree = grow_c45(_without_costs(data) if prunes else data)
        seconds, grown = data.seconds(), time.perf_counter()
        rules = pruned_list(data, tree, confidence) if prunes else unpruned_list(data, tree)
        seconds["rules"] = time.perf_counter() - grown
        self._keep(RuleListModel(data.schema, data.head, rules), fit_seconds_=seconds)
        return self

    def _attributes_of(self, model: Any) -> dict[str, Any]:
        return super()._attributes_of(model) | {"rules_": model.rules}

    def predict(self, X: Any) -> np.ndarray:
        """The label of the first rule that each row of `X` matches."""
        model = self._fitted()
        return self._match(model, X, model.labels.take)

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probabilities of the first rule that each row of `X` matches, as in `classes_`."""
        model = self._fitted()
        require_room_for_answers(X, len(model.head.classes))
        return self._match(model, X, lambda firsts: model.probabilities.take(firsts, 0))

    def apply(self, X: Any) -> np.ndarray:
        """The position in `rules_` of the first rule that each row of `X` matches."""
        return self._match(self._fitted(), X, np.ravel)

    def to_rules(self) -> RuleList:
        """`rules_`."""
        return self._fitted().rules

    def to_text(self) -> str:
        """A line per rule, in order: its conditions, label and class counts."""
        return str(self._fitted().rules)

    def _match(
        self, model: RuleListModel, X: Any, finish: Callable[[np.ndarray], np.ndarray]
    ) -> np.ndarray:
        matcher, name = model.rules.matcher, type(self).__name__
        table = model.schema.read(X, matcher.used_columns, estimator_name=name)
        return matcher.map_rows(table, finish, self.n_jobs)
