"""What all of fasttree's classifiers share: the scikit-learn protocol around a fitted `Model`."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError

from fasttree.inputs import Schema


@dataclass(eq=False)
class Model:
    """All that a fit leaves behind, in one object, so that a failed fit replaces none of it."""

    schema: Schema
    classes: np.ndarray
    prior: np.ndarray | None
    costs: np.ndarray | None

    def shared(self) -> tuple[Schema, np.ndarray, np.ndarray | None, np.ndarray | None]:
        """The fields of this base class."""
        return self.schema, self.classes, self.prior, self.costs

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(getattr(self, field.name) for field in fields(self))  # no caches


class Classifier(ClassifierMixin, BaseEstimator):
    _model: Any

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def _store_parameters(self, arguments: dict[str, Any]) -> None:
        """Keep the `locals()` of `__init__` as they are: scikit-learn has them checked at fit."""
        self.__dict__.update(
            {name: value for name, value in arguments.items() if value is not self}
        )

    def _keep(self, model: Model, **attributes: Any) -> None:
        """Replace all that an earlier fit left."""
        for name in [name for name in vars(self) if name.endswith("_") and name[0] != "_"]:
            delattr(self, name)
        self._model, self.n_features_in_ = model, model.schema.n_columns
        self.classes_, self.n_classes_ = model.classes, len(model.classes)
        if model.schema.names is not None:
            self.feature_names_in_ = np.array(model.schema.names, object)
        self.__dict__.update(attributes)

    def _fitted(self) -> Any:
        try:
            return self._model
        except AttributeError:
            message = f"This {type(self).__name__} is not fitted yet. Call 'fit' first."
            raise NotFittedError(message) from None

    def _walk(
        self, X: Any, finish: Callable[[np.ndarray], np.ndarray], votes: bool = False
    ) -> np.ndarray:
        model = self._fitted()
        predictor = model.predictor
        table = model.schema.read(X, predictor.used_columns, estimator_name=type(self).__name__)
        return predictor.map_rows(table, finish, self.n_jobs, votes)

    def predict_log_proba(self, X: Any) -> np.ndarray:
        """The natural logarithm of `predict_proba`; -inf where that is 0."""
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))
