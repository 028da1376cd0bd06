"""The forests that predict numbers."""

from collections.abc import Callable
from functools import partialmethod
from typing import Any

import numpy as np

from fasttree.data.targets import match_targets
from fasttree.data.weights import plain_weights
from fasttree.growth.bags import Bagging, Bags
from fasttree.learners.ensemble_estimator import EnsembleRegressor
from fasttree.learners.forest.base import Forest
from fasttree.learners.regression_tree import DecisionTreeRegressor


class ForestRegressor(Forest, EnsembleRegressor):
    """What both kinds of forest do. `RandomForestRegressor` describes the parameters."""

    _tree_class = DecisionTreeRegressor

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "squared_error",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = 1.0,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = True,
        max_samples: float | None = None,
        oob_score: bool | Callable[..., float] = False,
        warm_start: bool = False,
        ccp_alpha: float = 0.0,
        categorical_features: Any = "from_dtype",
        max_levels_per_split: int | None = None,
        level_penalty: bool = True,
        monotonic_cst: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self._store_parameters(locals())

    def _bags_for(self, y: Any, n_rows: int, sample_weight: Any, bagging: Bagging) -> Bags:
        head, labels = self._fitted().head, np.zeros(n_rows, np.uint16)
        targets = match_targets(y, n_rows, head.n_outputs, head.names).values
        return Bags(labels, 1, plain_weights(sample_weight, n_rows), bagging, targets)


class RandomForestRegressor(ForestRegressor):
    """The mean of exact regression trees, each grown on a bootstrap sample.

    Parameters
    ----------
    max_features : int, float, "sqrt", "log2" or None
        How many columns each node draws. By default, all.
    oob_score : bool or callable
        Score each training row by the trees that did not see it: by R², or by
        `oob_score(y_true, y_predicted)`.

    The other parameters are as in `RandomForestClassifier` and `DecisionTreeRegressor`.

    Attributes
    ----------
    estimators_ : list of DecisionTreeRegressor
        Views of the trees.
    oob_score_, oob_prediction_
        With `oob_score`. A row that every tree saw, or of weight 0, is NaN and is not scored.
    n_outputs_, n_features_in_, feature_names_in_, feature_importances_, fit_seconds_
        As for the tree.
    """


class ExtraTreesRegressor(ForestRegressor):
    """A forest whose trees see all rows, and try one random split of each column that they draw.

    The parameters and attributes are those of `RandomForestRegressor`, but `bootstrap` is False.
    """

    _splitter = "random"
    __init__ = partialmethod(ForestRegressor.__init__, bootstrap=False)  # type: ignore[assignment]
