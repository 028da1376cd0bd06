"""What trees, forests and boosters share: prediction from an `Ensemble`, and its exports."""

from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np

from fasttree.data import is_dask
from fasttree.data.labelled import as_mapping
from fasttree.explain.shapley.result import ShapValues, shap_values
from fasttree.growth.training import ClassTraining, NumberTraining, Preparation
from fasttree.learners.estimator import (
    Classifier,
    Estimator,
    NumberSqlMixin,
    Regressor,
    SqlMixin,
    require_room_for_answers,
)
from fasttree.model.ensemble import Ensemble
from fasttree.prediction.answers import (
    predictor_of,
    walk_rows,
    wanted_for_outputs,
    wanted_for_predictions,
)
from fasttree.prediction.walkers import Wanted
from fasttree.runtime import parameters


class EnsembleEstimator(SqlMixin, Estimator):
    """A subclass adds its parameters and a `fit` that ends in `_keep_fit`."""

    _model: Ensemble
    _splitter: ClassVar[str] = "best"  # where that is no parameter

    def _training(
        self, X: Any, y: Any, sample_weight: Any, class_weight: Any, **options: Any
    ) -> Any:
        """A `Training` of the estimator's kind of target, or its counterpart on Dask."""
        if is_dask(X):
            from fasttree.distributed.training import ShardedTraining

            return ShardedTraining(self, X, y, sample_weight, class_weight, **options)
        if isinstance(self, Classifier):
            return ClassTraining(self, X, y, sample_weight, class_weight, **options)
        return NumberTraining(self, X, y, sample_weight, **options)

    def _keep_fit(self, data: Preparation, model: Ensemble, **attributes: Any) -> Self:
        facts = {"max_features_": data.growth.max_features, "fit_seconds_": data.seconds()}
        self._keep(model, **facts, **attributes)
        return self

    def _walk(
        self,
        model: Ensemble,
        X: Any,
        finish: Callable,
        wanted: Wanted = Wanted.LEAVES,
        width: int = 1,
    ) -> np.ndarray:
        """`finish` makes `width` numbers for each row, from what is `wanted` of the walk."""
        name = type(self).__name__
        if not is_dask(X):
            if width > 1:
                require_room_for_answers(X, width)
            return walk_rows(model, finish, wanted, self.n_jobs, X, name)
        from fasttree.distributed.prediction import Method, map_partitions

        no_rows = finish(predictor_of(model).no_rows(wanted))
        predict = partial(walk_rows, model, finish, wanted, 1, name=name)
        names = model.head.classes if hasattr(model.head, "classes") else model.head.names
        return map_partitions(X, Method(predict, no_rows, names))

    def predict(self, X: Any) -> np.ndarray:
        """For each row of `X`: its number, or its likeliest label or cheapest by `cost_matrix`."""
        model = self._fitted()
        return self._walk(model, X, model.predictions, wanted_for_predictions(model))

    def apply(self, X: Any) -> np.ndarray:
        """The number of the leaf that each row of `X` reaches; of several trees, [row, tree]."""
        model = self._fitted()
        finish = np.ravel if model.is_single_tree else np.asarray
        return self._walk(model, X, finish, width=len(model.trees))

    def shap_values(self, X: Any, background: Any = None) -> ShapValues:
        """Exact SHAP values: how far each column moves the prediction for each row of `X`.

        Trees and forests explain their probabilities or targets, and boosters their raw scores.
        It runs on `n_jobs` threads, with a progress bar if `verbose`.

        Parameters
        ----------
        X : table
        background : table or None
            Rows from which an absent column takes its values, such as 100 of the training rows. By
            default it follows the training weights down both branches of each split.

        Raises
        ------
        MemoryError
            At once, if the result would not fit.
        """
        model, verbose = self._fitted(), parameters.flag("verbose", self.verbose)
        return shap_values(model, X, background, self.n_jobs, verbose, type(self).__name__)

    def to_onnx(self) -> Any:
        """The model as an `onnx.ModelProto`, with the outputs "label" and "probabilities".

        A regressor has the one output "prediction".

        A model of numbers and booleans takes one float64 matrix, "X". Any other takes a vector for
        each column that it tests, by name. Its metadata lists the columns, levels and classes:
        see docs/exports.md. It needs the onnx package.

        Raises
        ------
        ValueError
            With the reason, if ONNX cannot express the model.
        """
        try:
            from fasttree.exports.onnx_model import to_onnx
        except ModuleNotFoundError as error:
            raise ImportError("to_onnx needs onnx: pip install onnx") from error
        return to_onnx(self._fitted())

    def to_sklearn(self, X: Any = None) -> Any:
        """The equal scikit-learn estimator, for SHAP, Treelite or `sklearn.tree.plot_tree`.

        scikit-learn reads its input as float32. Thresholds are placed so that short decimals such
        as 4.9, and all rows of `X`, stay on their sides through that rounding.

        Parameters
        ----------
        X : table or None
            Rows that must reach the same leaves in both, such as the training rows.

        Raises
        ------
        ValueError
            With the reason, if scikit-learn cannot express the model.
        """
        from fasttree.exports.sklearn_model import to_sklearn

        own = {name: as_mapping(value) for name, value in self.get_params(deep=False).items()}
        return to_sklearn(self._fitted(), {"splitter": self._splitter} | own, X)


class ManyTrees(EnsembleEstimator):
    def __len__(self) -> int:
        return len(self._fitted().trees)

    def __bool__(self) -> bool:
        """Python would ask `__len__`, which fails before the fit."""
        return True


class EnsembleClassifier(EnsembleEstimator, Classifier):
    def predict_proba(self, X: Any) -> np.ndarray:
        """The class probabilities of each row of `X`, in the order of `classes_`."""
        model = self._fitted()
        return self._walk(model, X, model.outputs, wanted_for_outputs(model), model.head.n_outputs)


class EnsembleRegressor(NumberSqlMixin, EnsembleEstimator, Regressor):
    # The tree parameters that leave a regressor no choice.
    categorical_split, missing = "binary", "learn"

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
