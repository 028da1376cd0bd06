"""The estimator of a single tree that predicts numbers."""

from typing import Any, Self

from fasttree.learners.ensemble_estimator import EnsembleRegressor
from fasttree.learners.prune_fitted import Request
from fasttree.learners.tree_estimator import TreeEstimator
from fasttree.pruning.fitting import METHODS_FOR_NUMBERS


class DecisionTreeRegressor(TreeEstimator, EnsembleRegressor):
    """A regression tree whose numeric splits are the best of all thresholds.

    It takes the tables that a classifier takes, and one target for each row or several.
    docs/regression.md shows it at work.

    Parameters
    ----------
    criterion : {"squared_error", "poisson", "absolute_error"}
        What a split should lower, and what pruning measures. A leaf predicts its rows' mean, or
        under "absolute_error" their median. "poisson" is for counts, and predicts above 0.
    pruning : {"reduced_error", "cost_complexity"} or None
        Prune by held-back rows, or at the alpha that cross-validation finds best.
    validation_fraction : float
        The share of the rows that "reduced_error" holds back from growing.
    cv : int, splitter, or pairs of train and test positions
        The folds of "cost_complexity". A number means that many folds, unshuffled.
    monotonic_cst : list, dict by column name, or None
        For each column: 1 if predictions may only rise along it, -1 if only fall, or 0. It needs
        a `y` of one column.

    The other parameters are as in `DecisionTreeClassifier`.

    Attributes
    ----------
    tree_ : Tree
    n_outputs_, n_features_in_, feature_names_in_, max_features_, feature_importances_
        As in scikit-learn.
    ccp_alpha_, fit_seconds_
        As for the classifier.
    """

    _methods = METHODS_FOR_NUMBERS

    def __init__(
        self,
        *,
        criterion: str = "squared_error",
        splitter: str = "best",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        categorical_features: Any = "from_dtype",
        max_levels_per_split: int | None = None,
        level_penalty: bool = True,
        pruning: str | None = None,
        validation_fraction: float = 1 / 3,
        cv: Any = 5,
        monotonic_cst: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self._store_parameters(locals())

    def prune(
        self,
        method: str,
        X: Any = None,
        y: Any = None,
        sample_weight: Any = None,
        *,
        ccp_alpha: float | None = None,
        cv: Any = None,
    ) -> Self:
        """A copy with a pruned tree. This estimator stays as it is, and so do the parameters.

        It is a classifier's `prune`, without "pessimistic". The `method` "reduced_error" keeps the
        smallest subtree that does best on `X`, `y` and `sample_weight`, by the tree's criterion.
        "cost_complexity" charges each leaf `ccp_alpha`, or else the alpha that does best on them.
        They are rows that the tree was not grown on; but with `cv`, those that it was grown on.
        """
        return self._pruned(method, Request(X, y, sample_weight, None, None, ccp_alpha, cv))
