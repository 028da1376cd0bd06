"""The estimator of an optimal tree."""

import math
import time
from typing import Any, Self

from fasttree.data.observations import count_observations
from fasttree.growth.training import ClassTraining
from fasttree.learners.tree_estimator import TreeClassifier
from fasttree.model.ensemble import Ensemble
from fasttree.model.tree import Tree
from fasttree.runtime import parameters


class OptimalTreeClassifier(TreeClassifier):
    """The tree of at most `max_depth` with the least training error, and then the fewest nodes.

    It searches every threshold of an ordered column and every level of a categorical one against
    the rest, with missing values on either side. The time grows steeply with the depth;
    docs/optimal.md says what is within reach.

    Parameters
    ----------
    max_depth : int or None
        The most splits between the root and a leaf.
    time_limit : float or None
        Seconds from the start of `fit`, after which it returns the best tree so far.
    min_samples_leaf, min_weight_fraction_leaf
        The tree is the best of those within both limits, and the search takes longer.

    The other parameters, and those two, are as in `DecisionTreeClassifier`. `class_weight` weighs
    the errors, the search ignores `prior`, and `n_jobs` never changes a finished search.

    Attributes
    ----------
    is_optimal_ : bool
        Whether the search finished, which proves the tree optimal.
    lower_bound_ : float
        No tree within the limits misclassifies less training weight; unweighted, fewer rows.
        It is the tree's own error where `is_optimal_`.

    The other attributes and the methods are those of `DecisionTreeClassifier`.
    """

    # The settings of the greedy tree that the search starts from, and of `split_table`.
    criterion, categorical_split, missing = "entropy", "binary", "learn"
    min_samples_split, max_levels_per_split = 2, 1
    min_impurity_decrease, random_state = 0.0, 0
    max_features = max_leaf_nodes = monotonic_cst = cost_matrix = None

    def __init__(
        self,
        max_depth: int | None = 3,
        time_limit: float | None = 60.0,
        *,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        class_weight: dict[Any, float] | str | None = None,
        categorical_features: Any = "from_dtype",
        prior: Any = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self._store_parameters(locals())

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Search for the best tree for `X` and `y`. If that fails, the estimator stays as it was.

        A row's `sample_weight` of k counts as k copies of it, and 0 as its absence.
        """
        from fasttree.learners.optimal.stages import find_tree

        seconds = math.inf if self.time_limit is None else self.time_limit
        deadline = time.perf_counter() + parameters.not_negative("time_limit", seconds)
        data = ClassTraining(self, X, y, sample_weight, self._class_weight())
        tree, is_optimal, lower_bound = find_tree(data, deadline)
        evidence = count_observations(data.labels, len(data.classes), data.weights).per_weight
        model = Ensemble.of_tree(data.schema, data.head, tree, evidence)
        return self._keep_fit(data, model, is_optimal_=is_optimal, lower_bound_=lower_bound)

    def _with_tree(self, tree: Tree, **attributes: Any) -> Self:
        is_optimal = self.is_optimal_ and tree.node_count == self.tree_.node_count
        return super()._with_tree(tree, is_optimal_=is_optimal, **attributes)
