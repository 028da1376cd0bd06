"""The forests that predict classes."""

from collections.abc import Callable
from dataclasses import replace
from functools import partialmethod
from typing import Any

import numpy as np

from fasttree.data import encode_labels
from fasttree.data.weights import combine_weights
from fasttree.growth.bags import Bagging, Bags, ForestRecord
from fasttree.learners.decision_tree import DecisionTreeClassifier
from fasttree.learners.ensemble_estimator import EnsembleClassifier
from fasttree.learners.forest.base import Forest
from fasttree.learners.forest.out_of_bag import OutOfBag
from fasttree.model.ensemble import Ensemble
from fasttree.model.tree import Tree
from fasttree.runtime import parameters


class ForestClassifier(Forest, EnsembleClassifier):
    """What both kinds of forest do. `RandomForestClassifier` describes the parameters."""

    _tree_class = DecisionTreeClassifier

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "entropy",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = "sqrt",
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = True,
        max_samples: float | None = None,
        oob_score: bool | Callable[..., float] = False,
        voting: str = "soft",
        warm_start: bool = False,
        class_weight: dict[Any, float] | str | None = None,
        ccp_alpha: float = 0.0,
        categorical_features: Any = "from_dtype",
        max_levels_per_split: int | None = None,
        level_penalty: bool = True,
        categorical_split: str = "binary",
        missing: str = "learn",
        cost_matrix: Any = None,
        prior: Any = None,
        monotonic_cst: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self._store_parameters(locals())

    def _bagging(self) -> Bagging:
        is_by_class = self._class_weight("balanced_subsample") == "balanced_subsample"
        parameters.one_of("voting", self.voting, ("soft", "hard", "weighted"))
        bagging = super()._bagging()
        self._require_bootstrap("voting='weighted'", self.voting == "weighted")
        return bagging._replace(by_class=bagging.bootstrap and is_by_class)

    def _weighting(self, bagging: Bagging) -> Any:
        if bagging.by_class:
            return None
        class_weight = self._class_weight("balanced_subsample")
        return "balanced" if class_weight == "balanced_subsample" else class_weight

    def _bags_for(self, y: Any, n_rows: int, sample_weight: Any, bagging: Bagging) -> Bags:
        classes, labels = encode_labels(y, n_rows)
        weights = combine_weights(sample_weight, self._weighting(bagging), classes, labels)
        return Bags(labels, len(classes), weights, bagging)

    def _judges(self, trees: list[Tree], record: ForestRecord) -> bool:
        has_unjudged = self.voting == "weighted" and len(record.accuracies) < len(trees)
        return has_unjudged or super()._judges(trees, record)

    def _weigh_votes(
        self, model: Ensemble, record: ForestRecord, judge: OutOfBag
    ) -> tuple[Ensemble, ForestRecord]:
        if self.voting != "weighted":
            return model, record
        new, seeds = slice(len(record.accuracies), None), record.bag_seeds(len(model.trees))
        accuracies = np.append(record.accuracies, judge.accuracies(model.trees[new], seeds[new]))
        weights = _vote_weights(accuracies)
        return replace(model, tree_weights=weights), record._replace(accuracies=accuracies)


class RandomForestClassifier(ForestClassifier):
    """A forest of exact trees, each on a bootstrap sample and choosing among a few columns a node.

    Parameters
    ----------
    n_estimators : int
        The number of trees.
    max_features : int, float, "sqrt", "log2" or None
        How many columns each node draws. Columns that are constant there do not count.
    bootstrap : bool
        Draw each tree's rows with replacement. Sample and class weights are then the chances of
        being drawn, and trees see only how often a row was.
    max_samples : int, float or None
        The draws per tree, or as a fraction of the rows of positive weight. At least one is made.
    class_weight : dict, "balanced", "balanced_subsample" or None
        "balanced" gives each class the same chance, "balanced_subsample" the same number of draws,
        and at least one.
    oob_score : bool or callable
        Score each training row by the trees that did not see it: by accuracy, or by
        `oob_score(y_true, y_predicted)`.
    voting : {"soft", "hard", "weighted"}
        Average the leaves' probabilities; count each tree's label; or count it with the weight of
        that tree's out-of-bag accuracy.
    warm_start : bool
        Keep the trees of the last fit and add to them, up to `n_estimators`. The columns, their
        levels, the classes and the seed stay those of the first fit.
    random_state : int, RandomState or None
        The same number gives the same forest, for any `n_jobs`.

    The other parameters are as in `DecisionTreeClassifier`. `cost_matrix` applies to the
    forest's probabilities, and `prior` to each leaf.

    Attributes
    ----------
    estimators_ : list of DecisionTreeClassifier
        Views of the trees.
    oob_score_, oob_decision_function_
        With `oob_score`. A row that every tree saw, or of weight 0, has NaN probabilities and is
        not scored.
    classes_, n_classes_, n_features_in_, feature_names_in_, feature_importances_, fit_seconds_
        As for the tree.
    """


class ExtraTreesClassifier(ForestClassifier):
    """A forest whose trees see all rows, and try one random split of each column that they draw.

    The parameters and attributes are those of `RandomForestClassifier`, but `bootstrap` is False.
    """

    _splitter = "random"
    __init__ = partialmethod(ForestClassifier.__init__, bootstrap=False)  # type: ignore[assignment]


def _vote_weights(accuracies: np.ndarray) -> np.ndarray:
    """A tree that could not be judged counts as average; if none is ever right, all alike."""
    judged = accuracies[~np.isnan(accuracies)]
    if not judged.any():
        return np.ones(len(accuracies))
    return np.nan_to_num(accuracies, nan=judged.mean())
