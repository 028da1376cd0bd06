"""Quinlan's learners, as settings of the one builder."""

from dataclasses import replace
from functools import partialmethod
from typing import Any, Self

import numpy as np

from fasttree.data import key_spaces
from fasttree.data.weights import Weights
from fasttree.growth.bins import count_jobs
from fasttree.growth.empty_leaves import with_empty_leaves
from fasttree.growth.training import ClassTraining
from fasttree.learners.decision_tree import DecisionTreeClassifier
from fasttree.learners.tree_estimator import TreeClassifier
from fasttree.model.ensemble import Ensemble
from fasttree.model.tree import Tree, narrowed
from fasttree.pruning.c45 import collapse, prune_c45
from fasttree.pruning.pessimistic import check_confidence
from fasttree.runtime import parameters
from fasttree.runtime.threads import even_ranges
from fasttree_kernels.data.binning import sample_keys
from fasttree_kernels.data.midpoints import LEVELS

_FEW_CASES = 100.001  # as percentages add up


class ID3Classifier(DecisionTreeClassifier):
    """Information gain, one branch per level, thresholds on numbers, and no pruning.

    It is `DecisionTreeClassifier` with `categorical_split="multiway"` as the default.
    """

    __init__ = partialmethod(DecisionTreeClassifier.__init__, categorical_split="multiway")  # type: ignore[assignment]


class C45Settings:
    """The tree parameters that C4.5 does not leave to its user."""

    criterion, categorical_split, missing = "gain_ratio", "multiway", "fractional"
    min_samples_split, min_samples_leaf, random_state = 2, 1, 0
    # No `min_weight_fraction_leaf`: scikit-learn's checks set it on whatever has the attribute.
    min_impurity_decrease = 0.0
    max_features = max_leaf_nodes = max_levels_per_split = monotonic_cst = None


def read_for_c45(estimator: Any, X: Any, y: Any, sample_weight: Any) -> ClassTraining:
    """`estimator` has the `C45Settings`."""
    min_cases = parameters.above("min_cases", estimator.min_cases, 0, np.finfo(float).max)
    class_weight = estimator._class_weight()
    data = ClassTraining(estimator, X, y, sample_weight, class_weight, min_cases=min_cases)
    if not data.weights.is_uniform:
        data.weights = _as_cases(data.weights, min_cases)
    return data


def _as_cases(weights: Weights, min_cases: float) -> Weights:
    """Weights that add up to 1, as AdaBoost's do, are shares of the rows."""
    total, n_rows = weights.counts.sum() * weights.unit, np.count_nonzero(weights.counts)
    if abs(total - 1) < 1e-6:
        return weights._replace(unit=weights.unit * n_rows / total)
    if total <= min(_FEW_CASES, n_rows / 4) or total < 2 * min_cases <= n_rows:
        raise ValueError(
            f"C4.5 counts weights as cases, and those of these {n_rows:,} rows add up to only "
            f"{total:.3g}: too few to split. Scale them to a mean of 1."
        )
    return weights


def grow_c45(data: ClassTraining) -> Tree:
    """The unpruned tree, which may lack the empty leaves of columns of many levels."""
    return _with_training_thresholds(collapse(data.grow_tree(), data.head.costs), data)


def _with_training_thresholds(tree: Tree, data: ClassTraining) -> Tree:
    """Lower each threshold to the largest training value that is not above it."""
    table, spaces = data.binned.table, data.binned.spaces[tree.split_columns]
    rows = data.weights.rows(table.n_rows)
    limits = key_spaces.key_limits(tree.split_thresholds, tree.split_remainders, spaces)
    next_keys = limits.copy()
    used = np.unique(tree.split_columns[spaces != LEVELS]).tolist()

    def lower(start: int, stop: int) -> None:
        keys = np.empty((1, len(rows)), np.int64)
        for column in used[start:stop]:
            sample_keys(table.columns[column : column + 1], rows, keys)
            keys.sort()
            splits = tree.split_columns == column
            places = keys[0].searchsorted(limits[splits], "right")
            limits[splits], next_keys[splits] = keys[0, places - 1], keys.take(places, mode="clip")

    # Sorting a value costs several times as much as binning one.
    n_jobs = count_jobs(5 * len(used) * len(rows), data.team)
    data.team.map(lower, even_ranges(0, len(used), n_jobs))
    thresholds, remainders = key_spaces.thresholds_between(limits, limits, spaces)
    margins = key_spaces.margins_between(limits, next_keys, spaces) + key_spaces.ABOVE_ONLY
    return replace(
        tree,
        split_thresholds=thresholds,
        split_remainders=narrowed(remainders),
        split_margins=margins,
    )


class C45Classifier(C45Settings, TreeClassifier):
    """C4.5 Release 8, as Weka's J48 has it. docs/classic.md gives the rules.

    Parameters
    ----------
    confidence : float
        Of the pessimistic estimate of a leaf's errors, up to 0.5. Lower prunes more.
    min_cases : float
        The weight that at least two branches of a split must have.
    prune : bool
        Replace subtrees by leaves where that does not raise the estimated errors.
    subtree_raising : bool
        While pruning, also try replacing a node by its heaviest branch.

    The other parameters, the attributes and the methods are those of `DecisionTreeClassifier`.
    """

    def __init__(
        self,
        confidence: float = 0.25,
        min_cases: float = 2,
        prune: bool = True,
        subtree_raising: bool = True,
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

    # `prune` is both a parameter and every tree's method. The attribute reads as the method, and
    # `get_params` and `set_params` see the parameter.
    @property  # type: ignore[override]
    def prune(self) -> Any:
        """The method of `DecisionTreeClassifier`; `get_params` has the parameter."""
        return super().prune

    @prune.setter
    def prune(self, value: bool) -> None:
        self.__dict__["prune"] = value

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: vars(self)[name] for name in self._get_param_names()}

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Grow and prune the tree. If that fails, the estimator stays as it was.

        `X` and `y` are as for any tree. `sample_weight` counts as cases, so its scale matters.
        """
        confidence = check_confidence(self.confidence)
        prunes = parameters.flag("prune", vars(self)["prune"])
        raises = parameters.flag("subtree_raising", self.subtree_raising)
        data = read_for_c45(self, X, y, sample_weight)
        tree = grow_c45(data)
        tree = prune_c45(tree, data, confidence, raises) if prunes else tree
        tree = with_empty_leaves(tree, data.schema.n_levels)
        return self._keep_fit(data, Ensemble.of_tree(data.schema, data.head, tree))

    def _finished(self, tree: Tree, data: ClassTraining) -> Tree:
        return with_empty_leaves(_with_training_thresholds(tree, data), data.schema.n_levels)
