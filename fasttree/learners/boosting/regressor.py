"""Boosted trees for numbers."""

import warnings
from typing import Any

import numpy as np
from sklearn.exceptions import DataConversionWarning

from fasttree.data.targets import match_targets, require_not_negative
from fasttree.data.weights import check_sample_weight
from fasttree.learners.boosting.base import BoostingEstimator
from fasttree.learners.boosting.losses import REGRESSION_LOSSES, Loss
from fasttree.learners.boosting.training import BoostedNumbers
from fasttree.learners.estimator import NumberSqlMixin, Regressor
from fasttree.model.ensemble import Ensemble
from fasttree.model.number_head import NumberHead
from fasttree.runtime import parameters

_COLUMN_VECTOR = "A column-vector y was passed when a 1d array was expected. Pass y.ravel()."


class HistGradientBoostingRegressor(NumberSqlMixin, BoostingEstimator, Regressor):
    """Boosted trees for one column of numbers.

    The other parameters and the attributes are those of `HistGradientBoostingClassifier`.

    Parameters
    ----------
    loss : {"squared_error", "absolute_error", "poisson", "gamma", "quantile"}
        The model predicts the mean, the median, the mean of counts, the mean of positive amounts,
        or a quantile. With "poisson" and "gamma", every prediction is positive.
    quantile : float or None
        With `loss="quantile"`, the share of the targets that are to lie under the prediction.
    monotonic_cst : list, dict by column name, or None
        For each column: 1 if the prediction may only rise along it, -1 if only fall, or 0.
    """

    def __init__(
        self,
        loss: str = "squared_error",
        *,
        quantile: float | None = None,
        learning_rate: float | str = "auto",
        max_iter: int | str = "auto",
        max_leaf_nodes: int | str | None = "auto",
        max_depth: int | None = None,
        min_samples_leaf: int | str = "auto",
        l2_regularization: float | str = "auto",
        max_features: float | str = "auto",
        subsample: float = 1.0,
        categorical_features: Any = "from_dtype",
        monotonic_cst: Any = None,
        interaction_cst: Any = None,
        early_stopping: bool | str = "auto",
        validation_fraction: float | None = 0.1,
        n_iter_no_change: int | str = "auto",
        tol: float = 1e-7,
        warm_start: bool = False,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self._store_parameters(locals())

    def _read(
        self, X: Any, y: Any, sample_weight: Any, earlier: Ensemble | None
    ) -> tuple[Any, Loss, Any]:
        name = parameters.one_of("loss", self.loss, REGRESSION_LOSSES)
        loss = Loss(REGRESSION_LOSSES[name], factor=2.0 if name == "absolute_error" else 1.0)
        if name == "quantile" or self.quantile is not None:
            quantile = parameters.fraction("quantile", self.quantile)
            loss = loss._replace(quantile=quantile) if name == "quantile" else loss
        data = BoostedNumbers(self, X, y, sample_weight, earlier=earlier)
        if data.head.n_outputs > 1:
            raise ValueError(
                f"y has {data.head.n_outputs} columns, but a booster predicts one. Fit one for "
                "each, as scikit-learn's MultiOutputRegressor does."
            )
        if isinstance(y, np.ndarray) and y.ndim == 2:
            warnings.warn(_COLUMN_VECTOR, DataConversionWarning, stacklevel=3)
        self._require_positive(data.answers)
        return data, loss, NumberHead(1, link="log" if name in ("poisson", "gamma") else "identity")

    def _require_positive(self, targets: np.ndarray) -> None:
        if self.loss == "gamma" and targets[row := targets.argmin()] <= 0:
            raise ValueError(
                f"y is {targets[row]} in row {row}, counting from 0, and 'gamma' takes only "
                "positive targets. Use 'poisson' or 'squared_error'."
            )

    def _read_validation(
        self, data: Any, y: Any, sample_weight: Any, n_rows: int
    ) -> tuple[np.ndarray, np.ndarray | None]:
        targets = match_targets(y, n_rows, 1, None)
        if self.loss == "poisson":
            require_not_negative(targets)
        self._require_positive(targets.values[0])
        weights = None if sample_weight is None else check_sample_weight(sample_weight, n_rows)
        return targets.values[0], weights
