"""What all of fasttree's classifiers share: the scikit-learn protocol around a fitted `Model`."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError

from fasttree.inputs import Schema


class Model:
    """All that a fit leaves behind, in one object, so that a failed fit replaces none of it."""

    def __init__(
        self, schema: Schema, classes: np.ndarray, prior: np.ndarray | None, costs: np.ndarray | None
    ) -> None:
        self.schema, self.classes, self.prior, self.costs = schema, classes, prior, costs

    def shared(self) -> tuple[Any, ...]:
        """The arguments of this base class."""
        return self.schema, self.classes, self.prior, self.costs


class Classifier(ClassifierMixin, BaseEstimator):
    _model: Any

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def _keep(self, model: Model, max_features: int) -> None:
        self._model, self.max_features_ = model, max_features
        self.classes_, self.n_classes_ = model.classes, len(model.classes)
        self.n_features_in_ = model.schema.n_columns
        vars(self).pop("feature_names_in_", None)
        if model.schema.names is not None:
            self.feature_names_in_ = np.array(model.schema.names, object)

    def _fitted(self) -> Any:
        try:
            return self._model
        except AttributeError:
            message = f"This {type(self).__name__} is not fitted yet. Call 'fit' first."
            raise NotFittedError(message) from None

    def predict_log_proba(self, X: Any) -> np.ndarray:
        """The natural logarithm of `predict_proba`; -inf where that is 0."""
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))
