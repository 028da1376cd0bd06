"""What all of fasttree's estimators share: the scikit-learn protocol around a fitted `Model`."""

import os
from functools import cache
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import NotFittedError

from fasttree.data import is_dask, require_paired
from fasttree.data.labelled import as_mapping
from fasttree.data.labels import encode_labels, find_classes
from fasttree.data.targets import match_targets
from fasttree.data.weights import check_sample_weight
from fasttree.model.ensemble import Model
from fasttree.runtime import parameters
from fasttree.runtime.limits import require_memory


class Estimator(BaseEstimator):
    _model: Any

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    @classmethod
    @cache
    def _get_param_names(cls) -> list[str]:
        """scikit-learn inspects `__init__` thrice for each clone, which outlasts a small fit."""
        return super()._get_param_names()

    def _store_parameters(self, arguments: dict[str, Any]) -> None:
        """Keep the `locals()` of `__init__` as they are: scikit-learn has them checked at fit."""
        given = {name: value for name, value in arguments.items() if value is not self}
        self.__dict__.update(given)

    def _keep(self, model: Model, **attributes: Any) -> None:
        """Replace all that an earlier fit left, in one step, since other threads may read it."""
        state = {name: value for name, value in dict(vars(self)).items() if not is_fitted(name)}
        self.__dict__ = state | {"_model": model} | self._attributes_of(model) | attributes

    def _attributes_of(self, model: Any) -> dict[str, Any]:
        """The fitted attributes that follow from the model, and so are never saved."""
        attributes = {"n_features_in_": model.schema.n_columns}
        if model.schema.feature_names is not None:
            attributes["feature_names_in_"] = np.array(model.schema.feature_names, object)
        return attributes

    def _snapshot(self) -> Self:
        """For a method of several steps: a copy that a fit on another thread leaves alone."""
        snapshot = object.__new__(type(self))
        snapshot.__dict__ = dict(self.__dict__)
        return snapshot

    def _class_weight(self, *other_modes: str) -> Any:
        """The parameter, checked: a mode, a dict, or None, as where the estimator lacks it."""
        value, modes = as_mapping(getattr(self, "class_weight", None)), ("balanced", *other_modes)
        if value is None or isinstance(value, dict) or (isinstance(value, str) and value in modes):
            return value
        wanted = f"None, {', '.join(map(repr, modes))} or a dict from label to weight"
        raise parameters.refuse("class_weight", value, wanted)

    def _fitted(self) -> Any:
        try:
            return self._model
        except AttributeError:
            message = f"This {type(self).__name__} is not fitted yet. Call 'fit' first."
            raise NotFittedError(message) from None

    @property
    def n_outputs_(self) -> int:
        """1, since `y` is one column."""
        self._fitted()
        return 1

    @property
    def is_categorical_(self) -> np.ndarray | None:
        """Whether each column is categorical, or None if none is."""
        mask = self._fitted().schema.n_levels > 0
        return mask if mask.any() else None

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fitted model to `path`, as JSON and plain arrays, for `fasttree.load`.

        If saving fails, a file that is already there stays as it was.
        """
        from fasttree.learners.saved import estimators  # it imports every learner

        estimators.save(self._snapshot(), path)


class Classifier(ClassifierMixin, Estimator):
    def _attributes_of(self, model: Any) -> dict[str, Any]:
        classes = model.head.classes
        return super()._attributes_of(model) | {"classes_": classes, "n_classes_": len(classes)}

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of the rows of `X`, or of their `sample_weight`, that get their label `y`."""
        if not is_dask(X):
            require_paired(X, y=y, sample_weight=sample_weight)
            fitted = self._snapshot()
            return _accuracy(y, fitted.predict(X), fitted.classes_, sample_weight)
        from fasttree.distributed.prediction import score_partitions

        self._fitted()
        return score_partitions(self, X, y, sample_weight)

    def predict_log_proba(self, X: Any) -> np.ndarray:
        """The natural logarithm of `predict_proba(X)`; -inf where that is 0."""
        if not is_dask(shares := self.predict_proba(X)):
            return _log(shares)
        from fasttree.distributed.prediction import map_values

        return map_values(_log, shares)


class Regressor(RegressorMixin, Estimator):
    @property
    def n_outputs_(self) -> int:
        """The number of columns of `y`."""
        return self._fitted().head.n_outputs

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R²: the share of the variance of `y` that the predictions for `X` explain.

        Rows count by their `sample_weight`, and several outputs' scores are averaged.
        """
        if is_dask(X):
            from fasttree.distributed.prediction import r_squared_of_partitions

            self._fitted()
            return r_squared_of_partitions(self, X, y, sample_weight)
        require_paired(X, y=y, sample_weight=sample_weight)
        fitted = self._snapshot()
        predicted, head = fitted.predict(X), fitted._model.head
        true = match_targets(y, len(predicted), head.n_outputs, head.names).values.T
        if sample_weight is not None:
            sample_weight = check_sample_weight(sample_weight, len(predicted))
        return r_squared(true, predicted, sample_weight)


class SqlMixin:
    _fitted: Any

    def to_sql(self, dialect: str = "sqlite", output: str = "label") -> Any:
        """The model as a SQL expression over the columns' names: `x0`, `x1`, ... if they had none.

        Parameters
        ----------
        dialect : {"sqlite", "duckdb", "postgresql"}
        output : {"label", "proba", "leaf"}
            "label" gives one expression, for `predict`. "proba" gives a list, one for each of
            `classes_`. "leaf" gives one for `apply`, or a list, one for each of many trees.

        Raises
        ------
        ValueError
            With the reason, if the dialect cannot express the model.
        """
        from fasttree.exports.sql import to_sql

        return to_sql(self._fitted(), dialect, output)


class NumberSqlMixin(SqlMixin):
    def to_sql(self, dialect: str = "sqlite", output: str = "value") -> Any:
        """The model as a SQL expression over the columns' names: `x0`, `x1`, ... if they had none.

        Parameters
        ----------
        dialect : {"sqlite", "duckdb", "postgresql"}
        output : {"value", "leaf"}
            "value" gives one expression, for `predict`, or a list if there are several outputs.
            "leaf" gives one for `apply`, or a list, one for each of many trees.
        """
        return super().to_sql(dialect, output)


def load(path: str | os.PathLike[str]) -> Any:
    """Read the model that `save` wrote to `path`. No code is run, and every index is checked.

    Raises
    ------
    ModelFileError
        If the file is not a model, is truncated or altered, or is of a newer format.
    """
    from fasttree.learners.saved.estimators import restore
    from fasttree.saving.files import read_file

    return read_file(path, restore)


def is_fitted(attribute: str) -> bool:
    """Whether its name marks it, for scikit-learn, as the result of a fit."""
    return attribute.endswith("_") and not attribute.startswith("_")


def _log(shares: np.ndarray) -> np.ndarray:
    with np.errstate(divide="ignore"):
        return np.log(shares)


def require_room_for_answers(X: Any, width: int) -> None:
    """For `width` numbers a row, which are made in parts and then joined."""
    n_rows = len(X) if isinstance(X, list | tuple) else (getattr(X, "shape", None) or [0])[0]
    if isinstance(n_rows, int):  # what is no table is refused when it is read
        job, fix = "An answer of {} rows by {}", "Ask for fewer rows at a time."
        require_memory(16 * n_rows * width, job, n_rows, width, fix=fix)


def _accuracy(y: Any, predicted: np.ndarray, known: np.ndarray, sample_weight: Any) -> float:
    """`y` is read as `fit` reads it, and a class that is not `known` is never right."""
    is_alike = isinstance(y, np.ndarray) and y.shape == predicted.shape
    if is_alike and y.dtype.kind == predicted.dtype.kind in "biuU" and sample_weight is None:
        return int(np.count_nonzero(y == predicted)) / len(y)
    classes, labels = encode_labels(y, len(predicted))
    numbers = find_classes(classes, known)[labels]
    if sample_weight is not None:
        sample_weight = check_sample_weight(sample_weight, len(predicted))
        sample_weight = sample_weight / sample_weight.max()  # so that their sum is finite
    return float(np.average((numbers >= 0) & (known[numbers] == predicted), weights=sample_weight))


def r_squared(true: np.ndarray, predicted: np.ndarray, weights: np.ndarray | None) -> float:
    from sklearn.metrics import r2_score  # it takes longer to import than a small fit

    return float(r2_score(true, predicted, sample_weight=weights))
