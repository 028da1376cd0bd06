"""What every forest does, whatever it predicts."""

import copy
import warnings
from collections.abc import Iterator
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.utils import Bunch

from fasttree.data import is_dask, require_paired
from fasttree.growth.bags import Bagging, Bags, ForestRecord, tree_seeds
from fasttree.learners.ensemble_estimator import ManyTrees
from fasttree.learners.forest.growing import gather_trees, grow_trees, require_room_for_trees
from fasttree.learners.forest.out_of_bag import OutOfBag, require_room_for_scores
from fasttree.learners.tree_estimator import TreeEstimator
from fasttree.model.ensemble import Ensemble
from fasttree.model.tree import Tree
from fasttree.prediction.answers import predictor_of
from fasttree.runtime import parameters
from fasttree.runtime.progress import progress_bar
from fasttree.runtime.threads import Team, count_threads

_OTHER_DATA = (
    "needs every tree's own bag, so y, the weights and the sampling parameters must be those that "
    "all the trees were fitted with, in the same order. A fit on Dask leaves no such bags."
)


class Forest(ManyTrees):
    """A subclass adds its parameters, and the steps that depend on the kind of target."""

    _record: ForestRecord
    _tree_class: ClassVar[type[TreeEstimator]]

    def _bags_for(self, y: Any, n_rows: int, sample_weight: Any, bagging: Bagging) -> Bags:
        raise NotImplementedError

    def _weighting(self, bagging: Bagging) -> Any:
        """The class weights that the draw itself does not already apply."""
        return None

    def _weigh_votes(
        self, model: Ensemble, record: ForestRecord, judge: OutOfBag
    ) -> tuple[Ensemble, ForestRecord]:
        return model, record

    def _judges(self, trees: list[Tree], record: ForestRecord) -> bool:
        """Whether the fit will need the bags of these earlier trees."""
        return bool(self.oob_score)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Grow the trees. If that fails, the estimator stays as it was.

        `X` and `y` are as for a single tree. With `bootstrap`, a row's `sample_weight` is its
        chance of being drawn; without, a weight of k counts as k copies.
        """
        n_trees, bagging = parameters.count("n_estimators", self.n_estimators), self._bagging()
        earlier, record = self._earlier_fit(n_trees)
        alpha = parameters.not_negative("ccp_alpha", self.ccp_alpha)
        require_room_for_trees(n_trees)
        fixed = {"random_cuts": self._splitter == "random", "ties_by_seed": True}
        class_weight = self._weighting(bagging)
        data = self._training(X, y, sample_weight, class_weight, earlier=earlier, **fixed)
        if is_dask(X):
            trees = gather_trees(data, data.grow_trees(n_trees, bagging), n_trees, alpha)
            model = Ensemble(data.schema, data.head, trees, np.ones(n_trees))
            record = ForestRecord(data.seed, bagging, None, directions=data.growth.directions)
            return self._keep_fit(data, model, _record=record)
        if self.oob_score:
            require_room_for_scores(len(data.labels), data.head)
        bags, trees = data.bags(bagging), list(earlier.trees) if earlier else []
        fingerprint = bags.fingerprint()
        first = ForestRecord(data.seed, bagging, fingerprint, directions=data.growth.directions)
        record = (record or first)._replace(bagging=bagging)
        if record.directions != first.directions:
            raise ValueError("With warm_start, monotonic_cst cannot change: earlier trees stay.")
        if record.fingerprint != fingerprint:
            if self._judges(trees, record):
                raise ValueError(f"With warm_start, judging trees out of bag {_OTHER_DATA}")
            record = record._replace(fingerprint=None)
        seeds = tree_seeds(record.seed, n_trees)[len(trees) :]
        with progress_bar(data.verbose, len(seeds), "tree") as advance:
            trees += grow_trees(data, bags, seeds, alpha, advance)
        model = Ensemble(data.schema, data.head, trees, np.ones(n_trees))
        judge = OutOfBag(model, data.binned.table, bags, sample_weight, data.team)
        model, record = self._weigh_votes(model, record, judge)
        scores = judge.scores(model, record.bag_seeds(n_trees), self.oob_score)
        return self._keep_fit(data, model, _record=record, **scores)

    def _bagging(self) -> Bagging:
        if not callable(self.oob_score):
            parameters.flag("oob_score", self.oob_score)
        bootstrap = parameters.flag("bootstrap", self.bootstrap)
        self._require_bootstrap("max_samples", self.max_samples is not None)
        self._require_bootstrap("oob_score", self.oob_score)
        return Bagging(bootstrap, parameters.draws("max_samples", self.max_samples), False)

    def _require_bootstrap(self, name: str, is_set: Any) -> None:
        if is_set and not self.bootstrap:
            raise ValueError(f"{name} needs bootstrap=True, or every tree sees every row.")

    def _earlier_fit(self, n_trees: int) -> tuple[Ensemble, ForestRecord] | tuple[None, None]:
        if not parameters.flag("warm_start", self.warm_start) or not hasattr(self, "_model"):
            return None, None
        model, record = self._fitted_with_record()
        if n_trees < (n_grown := len(model.trees)):
            raise ValueError(
                f"n_estimators={n_trees} must be at least the {n_grown} trees "
                "that warm_start keeps."
            )
        if model.trees[0].spreads_missing != (self.missing == "fractional"):
            raise ValueError("With warm_start, missing cannot change to or from 'fractional'.")
        if n_trees == n_grown:
            message = "Warm-start fitting without increasing n_estimators does not fit new trees."
            warnings.warn(message, UserWarning, stacklevel=3)
        return model, record

    def _fitted_with_record(self) -> tuple[Ensemble, ForestRecord]:
        fitted = self._snapshot()
        return fitted._fitted(), fitted._record

    def decision_path(self, X: Any) -> tuple[sparse.csr_matrix, np.ndarray]:
        """The trees' [row, node] matrices for `X` side by side, and the bounds of each one."""
        paths = [view.decision_path(X) for view in self.estimators_]
        return sparse.hstack(paths, "csr"), np.cumsum([0, *(path.shape[1] for path in paths)])

    def __getitem__(self, index: Any) -> Any:
        return self.estimators_[index]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.estimators_)

    @property
    def estimator_(self) -> Any:
        """An unfitted tree with the settings of this forest's. The bags apply `class_weight`."""
        self._fitted()
        own, names = self.get_params(), self._tree_class._get_param_names()
        settings = {name: own[name] for name in names if name in own and name != "class_weight"}
        return self._tree_class(splitter=self._splitter, **settings)

    @property
    def estimators_(self) -> list[Any]:
        """The trees. The forest's own length, indexing and iteration are this list's."""
        fitted = self._snapshot()
        model: Ensemble = fitted._fitted()
        if "estimators" not in model.derived:
            template = self.estimator_
            views = [copy.copy(template) for _ in model.trees]
            for view, grown in zip(views, model.trees, strict=True):
                tree = grown.without_margins() if fitted._record.bagging.bootstrap else grown
                alone = Ensemble.of_tree(model.schema, model.head, tree)
                view._keep(alone, max_features_=fitted.max_features_)
            model.derived["estimators"] = views
        return model.derived["estimators"]

    @property
    def feature_importances_(self) -> np.ndarray:
        """The mean of the trees' own, over those that remove any impurity."""
        calls = [(tree,) for tree in self._fitted().trees]
        each = Team(count_threads(self.n_jobs)).map(Tree.feature_importances, calls)
        sums = np.sum(each, axis=0)
        return sums / sums.sum() if sums.any() else sums

    @property
    def estimators_samples_(self) -> list[np.ndarray]:
        """Absent, with an error that leads to `estimators_samples`."""
        raise AttributeError(
            "estimators_samples_ follows from the training labels, which a model does not keep. "
            "Call estimators_samples(y, sample_weight) with those of the fit."
        )

    def estimators_samples(self, y: Any, sample_weight: Any = None) -> list[np.ndarray]:
        """The rows that each tree was grown on, ascending, each as often as it was drawn.

        `y` and `sample_weight` are those that `fit` was given.
        """
        model, record = self._fitted_with_record()
        bags = self._bags_again(record, "estimators_samples", y, len(y), sample_weight)
        return [bags.drawn(seed) for seed in record.bag_seeds(len(model.trees)).tolist()]

    def oob_permutation_importance(
        self, X: Any, y: Any, sample_weight: Any = None, *, scoring: Any = None
    ) -> Bunch:
        """How much each tree's score on its out-of-bag rows falls when a column is shuffled.

        As with scikit-learn's `permutation_importance`, the result has `importances_mean` and
        `importances_std` by column, and `importances` by column and tree.

        Parameters
        ----------
        X, y, sample_weight
            Those that `fit` was given.
        scoring : str, scorer or None
            The name of one of scikit-learn's scores, such as "roc_auc", or a result of its
            `make_scorer`. None means accuracy, or R² against the variance of all of `y`.
        """
        require_paired(X, y=y, sample_weight=sample_weight)
        fitted, name = self._snapshot(), "oob_permutation_importance"
        model, record = fitted._fitted_with_record()
        if not record.bagging.bootstrap:
            raise ValueError(f"{name} needs a forest fitted with bootstrap=True.")
        used = predictor_of(model).used_columns
        table = model.schema.read(X, used, estimator_name=type(self).__name__)
        bags = fitted._bags_again(record, name, y, table.n_rows, sample_weight)
        judge = OutOfBag(model, table, bags, sample_weight, Team(count_threads(self.n_jobs)))
        drops = judge.score_drops(model.trees, record.bag_seeds(len(model.trees)), scoring).T
        if np.isnan(drops).all():
            raise ValueError(
                "No row is out of bag, or too few to score. Grow more trees, or lower max_samples."
            )
        mean, spread = np.nanmean(drops, axis=1), np.nanstd(drops, axis=1)
        return Bunch(importances_mean=mean, importances_std=spread, importances=drops)

    def _bags_again(
        self, record: ForestRecord, purpose: str, y: Any, n_rows: int, sample_weight: Any
    ) -> Bags:
        bags = self._bags_for(y, n_rows, sample_weight, record.bagging)
        if bags.fingerprint() != record.fingerprint:
            raise ValueError(f"{purpose} {_OTHER_DATA}")
        return bags
