"""What both boosters do, whatever they predict."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from fasttree.data import is_dask, require_paired
from fasttree.data.column import named_error
from fasttree.learners.boosting.fitting import Judge, boost
from fasttree.learners.boosting.losses import Loss
from fasttree.learners.boosting.run import Problem, Start
from fasttree.learners.boosting.settings import is_auto, tree_settings
from fasttree.learners.boosting.stages import staged_scores
from fasttree.learners.boosting.stopping import plan_rounds
from fasttree.learners.ensemble_estimator import ManyTrees
from fasttree.learners.regression_tree import DecisionTreeRegressor
from fasttree.model.ensemble import Ensemble
from fasttree.model.tree import Tree
from fasttree.prediction.answers import predictor_of, walk_rows
from fasttree.prediction.walkers import Wanted
from fasttree.runtime import parameters
from fasttree.runtime.plotting import new_axes


class BoostingEstimator(ManyTrees):
    """A subclass adds its parameters, and the steps that depend on the kind of target."""

    def _read(
        self, X: Any, y: Any, sample_weight: Any, earlier: Ensemble | None
    ) -> tuple[Any, Loss, Any]:
        """The training data, the loss and the model's head."""
        raise NotImplementedError

    def _read_validation(
        self, data: Any, y: Any, sample_weight: Any, n_rows: int
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """The targets or class numbers, and the weights."""
        raise NotImplementedError

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
    ) -> Self:
        """Add trees round by round. If that fails, the estimator stays as it was.

        Parameters
        ----------
        X, y, sample_weight
            As for a single tree. A weight multiplies its row's loss.
        X_val, y_val, sample_weight_val
            Rows whose loss tells when to stop, in place of rows held back from `X`.
        """
        if is_dask(X) or is_dask(X_val):
            raise TypeError(
                f"{type(self).__name__} cannot be fitted on Dask. Collect X first, with compute()."
            )
        if (X_val is None) != (y_val is None) or (X_val is None and sample_weight_val is not None):
            raise ValueError("X_val and y_val go together, and sample_weight_val needs both.")
        fitted, is_warm = self._snapshot(), parameters.flag("warm_start", self.warm_start)
        earlier = getattr(fitted, "_model", None) if is_warm else None
        data, loss, head = self._read(X, y, sample_weight, earlier)
        if earlier is not None and earlier.head.link != head.link:
            raise ValueError("With warm_start, loss cannot change to or from 'poisson' or 'gamma'.")
        sizes = np.bincount(
            data.labels if data.weights.is_uniform else data.labels[data.weights.counts > 0]
        )
        settings = tree_settings(
            self, data.schema, data.weights, int(sizes.sum()), loss, data.answers
        )
        if earlier is not None and is_auto(self.learning_rate):
            settings = settings._replace(learning_rate=fitted.learning_rate_)
        n_earlier = fitted.n_iter_ if earlier else 0
        schedule = plan_rounds(self, sizes, settings.learning_rate, X_val is not None, n_earlier)

        def model_of(base: np.ndarray, trees: list[Tree]) -> Ensemble:
            return Ensemble(data.schema, head, trees, np.ones(len(trees)), base)

        judge = start = None
        if X_val is not None:
            judge = self._judge(data, loss, model_of, earlier, X_val, y_val, sample_weight_val)
        if earlier is not None:
            sums = predictor_of(earlier).map_rows(
                data.binned.table, np.asarray, self.n_jobs, Wanted.SUMS
            )
            start = Start(earlier.base, sums, len(earlier.trees))
        problem = Problem(data.binned, loss, data.answers, data.weights, settings, data.seed)
        base, trees, *losses = boost(problem, schedule, data, start, judge)
        train, validation = (-own for own in losses)
        if earlier is not None:
            trees, train = [*earlier.trees, *trees], np.append(fitted.train_score_[:-1], train)
            before = np.append(fitted.validation_score_, np.full(n_earlier, np.nan))[:n_earlier]
            validation = np.append(before, validation) if judge else fitted.validation_score_
        self._keep(
            model_of(base, trees),
            train_score_=train,
            validation_score_=validation,
            do_early_stopping_=schedule.stops_early,
            learning_rate_=settings.learning_rate,
            fit_seconds_=data.seconds(),
        )
        return self

    def _judge(
        self, data: Any, loss: Loss, model_of: Any, earlier: Any, X: Any, y: Any, sample_weight: Any
    ) -> Judge:
        require_paired(X, y_val=y, sample_weight_val=sample_weight)
        name, columns = type(self).__name__, np.arange(data.schema.n_columns)
        try:
            n_rows = data.schema.read(X, columns, estimator_name=name).n_rows
        except (TypeError, ValueError) as error:
            raise named_error("X_val", error) from error
        try:
            targets, weights = self._read_validation(data, y, sample_weight, n_rows)
        except ValueError as error:
            raise ValueError(f"In y_val or sample_weight_val: {error}") from error
        weights = None if weights is None else weights / weights.max()
        sums = np.zeros((n_rows, loss.n_scores))
        if earlier is not None:
            sums += walk_rows(earlier, np.asarray, Wanted.SUMS, self.n_jobs, X, name)

        def judge(base: np.ndarray, trees: list[Tree]) -> list[float]:
            stages = staged_scores(model_of(base, trees), X, self.n_jobs, name, sums)
            each = stages if trees else [sums + base]
            return [np.average(loss.by_row(own, targets), weights=weights) for own in each]

        return judge

    def _attributes_of(self, model: Any) -> dict[str, Any]:
        n_scores = len(model.base)
        sizes = {"n_iter_": len(model.trees) // n_scores, "n_trees_per_iteration_": n_scores}
        return super()._attributes_of(model) | sizes

    def _staged(self, model: Ensemble, X: Any) -> Iterator[np.ndarray]:
        return staged_scores(model, X, self.n_jobs, type(self).__name__)

    def staged_predict(self, X: Any) -> Iterator[np.ndarray]:
        """What `predict` would give for `X` after each round."""
        model = self._fitted()
        outputs = (model.head.outputs(scores, 1.0) for scores in self._staged(model, X))
        return map(model.head.predictions, outputs)

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each column's share of the gains of all splits; zeros if there are none."""
        model = self._fitted()
        sums = np.zeros(model.schema.n_columns)
        for tree in model.copies_of_trees():
            weight = tree.weighted_n_node_samples[0]
            np.add.at(sums, tree.split_columns, tree.payload.gains(tree) * weight)
        return sums / sums.sum() if sums.any() else sums

    def __getitem__(self, index: Any) -> Any:
        """A tree by its number or by (round, class), as a regressor of what it adds to a score."""
        model = self._fitted()
        numbers = np.arange(len(model.trees))
        chosen = (numbers.reshape(-1, len(model.base)) if type(index) is tuple else numbers)[index]
        views = [DecisionTreeRegressor() for _ in chosen.flat]
        for view, number in zip(views, chosen.flat, strict=True):
            view._keep(Ensemble.of_tree(model.schema, model.head, model.trees[number]))
        return views if chosen.ndim else views[0]

    def plot_learning_curve(self, ax: Any = None) -> Any:
        """Draw the loss after each round on the matplotlib axes `ax`, or new ones; return them."""
        fitted = self._snapshot()
        fitted._fitted()
        ax = new_axes() if ax is None else ax
        ax.plot(-fitted.train_score_, label="training")
        if len(fitted.validation_score_):
            ax.plot(-fitted.validation_score_, label="validation")
        ax.set(xlabel="rounds", ylabel="loss")
        ax.legend()
        return ax

    def to_sklearn(self, X: Any = None) -> Any:
        """Refused, whatever `X` is: scikit-learn has no public way to be given boosted trees."""
        raise ValueError("A booster has no equal in scikit-learn. Use to_onnx or to_sql.")
