"""What all of fasttree's classifiers share: the scikit-learn protocol around a fitted `Model`."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cache, partial
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError

from fasttree.data import Schema, is_dask, require_paired
from fasttree.data.labelled import as_mapping
from fasttree.runtime import parameters
from fasttree.runtime.limits import require_memory
from fasttree.saving.mixin import SaveMixin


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


class Classifier(SaveMixin, ClassifierMixin, BaseEstimator):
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
        self.__dict__.update(
            {name: value for name, value in arguments.items() if value is not self}
        )

    def _keep(self, model: Model, **attributes: Any) -> None:
        """Replace all that an earlier fit left, in one step, since other threads may read it."""
        state = {k: v for k, v in dict(vars(self)).items() if k[0] == "_" or k[-1] != "_"}
        state |= {"classes_": model.classes, "n_classes_": len(model.classes)}
        if model.schema.feature_names is not None:
            state["feature_names_in_"] = np.array(model.schema.names, object)
        self.__dict__ = (
            state | {"_model": model, "n_features_in_": model.schema.n_columns} | attributes
        )

    def _snapshot(self) -> Self:
        """For a method of several steps: a copy that a fit on another thread leaves alone."""
        snapshot = object.__new__(type(self))
        snapshot.__dict__ = dict(self.__dict__)
        return snapshot

    def _class_weight(self, *other_modes: str) -> Any:
        """The parameter, checked: None, a mode or a dict."""
        value, modes = as_mapping(self.class_weight), ("balanced", *other_modes)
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

    def _walk(
        self, model: Any, X: Any, finish: Callable, votes: bool = False, width: int = 1
    ) -> np.ndarray:
        """`finish` makes `width` numbers for each row, from its leaves or from its votes."""
        name = type(self).__name__
        if not is_dask(X):
            if width > 1:
                require_room_for_answers(X, width)
            return _walk_rows(model, name, finish, self.n_jobs, votes, X)
        from fasttree.distributed.prediction import Method, map_partitions

        no_rows = finish(model.predictor.no_rows(votes))
        predict = partial(_walk_rows, model, name, finish, 1, votes)
        return map_partitions(X, Method(predict, no_rows, model.classes))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of the rows of `X`, or of their `sample_weight`, that get their label `y`."""
        if not is_dask(X):
            require_paired(X, y=y, sample_weight=sample_weight)
            return _accuracy(y, self.predict(X), sample_weight)
        from fasttree.distributed.prediction import score_partitions

        self._fitted()
        return score_partitions(self, X, y, sample_weight)

    def predict_log_proba(self, X: Any) -> np.ndarray:
        """The natural logarithm of `predict_proba(X)`; -inf where that is 0."""
        if not is_dask(shares := self.predict_proba(X)):
            return _log(shares)
        from fasttree.distributed.prediction import map_values

        return map_values(_log, shares)


def _log(shares: np.ndarray) -> np.ndarray:
    with np.errstate(divide="ignore"):
        return np.log(shares)


def require_room_for_answers(X: Any, width: int) -> None:
    """For `width` numbers a row, which are made in parts and then joined."""
    n_rows = len(X) if isinstance(X, list | tuple) else (getattr(X, "shape", None) or [0])[0]
    if isinstance(n_rows, int):  # what is no table is refused when it is read
        job, fix = "An answer of {} rows by {}", "Ask for fewer rows at a time."
        require_memory(16 * n_rows * width, job, n_rows, width, fix=fix)


def _accuracy(y: Any, predicted: np.ndarray, sample_weight: Any) -> float:
    """scikit-learn sorts the labels to check them, which takes far longer than to predict them."""
    is_alike = isinstance(y, np.ndarray) and y.shape == predicted.shape
    if is_alike and y.dtype.kind == predicted.dtype.kind in "biuU" and sample_weight is None:
        return int(np.count_nonzero(y == predicted)) / len(y)
    from sklearn.metrics import accuracy_score

    return accuracy_score(y, predicted, sample_weight=sample_weight)


def _walk_rows(
    model: Any, name: str, finish: Callable, n_jobs: int | None, votes: bool, X: Any
) -> np.ndarray:
    if type(X) is not np.ndarray and (rows := model.schema.read_sparse_rows(X)) is not None:
        return model.predictor.map_sparse_rows(rows, finish, n_jobs, votes)
    table = model.schema.read(X, model.predictor.used_columns, estimator_name=name)
    return model.predictor.map_rows(table, finish, n_jobs, votes)
