"""The estimators of forests."""

import copy
import warnings
from collections.abc import Callable, Iterator
from functools import partialmethod
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.utils import Bunch

from fasttree.data import encode_labels, is_dask
from fasttree.data.weights import check_sample_weight, combine_weights
from fasttree.exports.mixins import ExportsMixin
from fasttree.growth.bags import Bagging, Bags
from fasttree.growth.training import Preparation, Training
from fasttree.learners.decision_tree import DecisionTreeClassifier
from fasttree.learners.estimator import Classifier
from fasttree.learners.forest.model import ForestModel
from fasttree.learners.forest.out_of_bag import OutOfBag, require_room_for_scores
from fasttree.learners.forest.planting import grow_trees, require_room_for_trees, tree_seeds
from fasttree.model.leaves import cheapest_classes
from fasttree.model.tree import Tree
from fasttree.model.tree_model import TreeModel
from fasttree.runtime import parameters
from fasttree.runtime.progress import progress_bar
from fasttree.runtime.threads import Team, count_threads

_OTHER_DATA = (
    "needs every tree's own bag, so the labels, weights and sampling parameters must be those that "
    "all the trees were fitted with, in the same order. A fit on Dask leaves no such bags."
)


class ForestClassifier(ExportsMixin, Classifier):
    """What both kinds of forest do. `RandomForestClassifier` describes the parameters."""

    _model: ForestModel
    _splitter: ClassVar[str]

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "entropy",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = "sqrt",
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = True,
        max_samples: float | None = None,
        oob_score: bool | Callable[..., float] = False,
        voting: str = "soft",
        warm_start: bool = False,
        class_weight: dict[Any, float] | str | None = None,
        ccp_alpha: float = 0.0,
        categorical_features: Any = "from_dtype",
        max_levels_per_split: int | None = None,
        categorical_split: str = "binary",
        missing: str = "learn",
        cost_matrix: Any = None,
        prior: Any = None,
        monotonic_cst: None = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self._store_parameters(locals())

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Grow the trees. If that fails, the estimator stays as it was.

        `X` and `y` are as for a single tree. With `bootstrap`, a row's `sample_weight` is its
        chance of being drawn; without, a weight of k counts as k copies.
        """
        n_trees, bagging = parameters.count("n_estimators", self.n_estimators), self._bagging()
        earlier = self._earlier_model(n_trees)
        alpha = parameters.not_negative("ccp_alpha", self.ccp_alpha)
        require_room_for_trees(n_trees)
        is_random = self._splitter == "random"
        growth = {"random_cuts": is_random, "ties_by_seed": True}
        if is_dask(X):
            from fasttree.distributed.training import ShardedTraining

            shards = ShardedTraining(self, X, y, sample_weight, self._weighting(bagging), **growth)
            model = shards.grow_forest(n_trees, bagging, alpha, is_soft=self.voting == "soft")
            return self._keep_forest(shards, model)
        data = Training(self, X, y, sample_weight, self._weighting(bagging), earlier, **growth)
        if self.oob_score:
            require_room_for_scores(len(data.labels), len(data.classes))
        bags = Bags(data.labels, len(data.classes), data.weights, bagging)
        seed, trees = (earlier.seed, earlier.trees) if earlier else (data.seed, [])
        seeds, fingerprint = tree_seeds(seed, n_trees), bags.fingerprint()
        is_same_data = earlier is None or earlier.fingerprint == fingerprint
        accuracies = earlier.accuracies if earlier else np.zeros(0)
        has_unjudged = self.voting == "weighted" and len(accuracies) < len(trees)
        if not is_same_data and (self.oob_score or has_unjudged):
            raise ValueError(f"With warm_start, judging trees out of bag {_OTHER_DATA}")
        with progress_bar(data.verbose, n_trees - len(trees), "tree") as advance:
            trees = trees + grow_trees(data, bags, seeds[len(trees) :], alpha, advance)

        row_weights = _row_weights(sample_weight, len(data.labels))
        table, n_levels = data.binned.table, data.schema.n_levels
        judge = OutOfBag(table, n_levels, data.labels, row_weights, bags, data.prior, data.team)
        tree_weights = np.ones(n_trees)
        if self.voting == "weighted":
            new = slice(len(accuracies), None)
            accuracies = np.append(accuracies, judge.accuracies(trees[new], seeds[new, 0]))
            tree_weights = _vote_weights(accuracies)
        model = ForestModel(
            *data.shared(),
            trees=trees,
            is_soft=self.voting == "soft",
            tree_weights=tree_weights,
            seed=seed,
            bagging=bagging,
            fingerprint=fingerprint if is_same_data else None,
            accuracies=accuracies,
        )
        scores = (
            self._score_out_of_bag(model, judge, data.labels, row_weights) if self.oob_score else {}
        )
        return self._keep_forest(data, model, **scores)

    def _keep_forest(self, data: Preparation, model: ForestModel, **scores: Any) -> Self:
        facts = {"max_features_": data.growth.max_features, "fit_seconds_": data.seconds()}
        self._keep(model, **facts, **scores)
        return self

    def _bagging(self) -> Bagging:
        class_weight = self._class_weight("balanced_subsample")
        parameters.one_of("voting", self.voting, ("soft", "hard", "weighted"))
        if not callable(self.oob_score):
            parameters.flag("oob_score", self.oob_score)
        bootstrap = parameters.flag("bootstrap", self.bootstrap)
        needing_bootstrap = {
            "max_samples": self.max_samples is not None,
            "oob_score": self.oob_score,
            "voting='weighted'": self.voting == "weighted",
        }
        for name, is_set in needing_bootstrap.items():
            if is_set and not bootstrap:
                raise ValueError(f"{name} needs bootstrap=True, or every tree sees every row.")
        by_class = bootstrap and class_weight == "balanced_subsample"
        return Bagging(bootstrap, parameters.draws("max_samples", self.max_samples), by_class)

    def _weighting(self, bagging: Bagging) -> Any:
        """The class weights that the draw itself does not already apply."""
        if bagging.by_class:
            return None
        class_weight = self._class_weight("balanced_subsample")
        return "balanced" if class_weight == "balanced_subsample" else class_weight

    def _earlier_model(self, n_trees: int) -> ForestModel | None:
        if not parameters.flag("warm_start", self.warm_start) or not hasattr(self, "_model"):
            return None
        if n_trees < (n_grown := len(self._model.trees)):
            raise ValueError(
                f"n_estimators={n_trees} must be at least the {n_grown} trees "
                "that warm_start keeps."
            )
        if self._model.trees[0].spreads_missing != (self.missing == "fractional"):
            raise ValueError("With warm_start, missing cannot change to or from 'fractional'.")
        if n_trees == n_grown:
            message = "Warm-start fitting without increasing n_estimators does not fit new trees."
            warnings.warn(message, UserWarning, stacklevel=3)
        return self._model

    def _score_out_of_bag(
        self, model: ForestModel, judge: OutOfBag, labels: np.ndarray, row_weights: np.ndarray
    ) -> dict[str, Any]:
        shares = judge.probabilities(
            model.trees, model.bag_seeds, model.is_soft, model.tree_weights
        )
        rows = np.flatnonzero(~np.isnan(shares[:, 0]))
        true, predicted = labels[rows], cheapest_classes(shares[rows], model.costs)
        if len(rows) == 0:
            warnings.warn(
                "No row was out of bag, so oob_score_ is NaN. Grow more trees.", stacklevel=3
            )
            score = np.nan
        elif callable(self.oob_score):
            score = self.oob_score(model.classes[true], model.classes[predicted])
        else:
            score = float(np.average(true == predicted, weights=row_weights[rows]))
        return {"oob_score_": score, "oob_decision_function_": shares}

    def predict(self, X: Any) -> np.ndarray:
        """The likeliest label for each row of `X`, or the cheapest under `cost_matrix`."""
        model = self._fitted()
        return self._walk(model, X, model.labels, votes=True)

    def predict_proba(self, X: Any) -> np.ndarray:
        """The classes' shares of the votes for each row of `X`, in the order of `classes_`."""
        model = self._fitted()
        return self._walk(model, X, model.probabilities, votes=True, width=len(model.classes))

    def apply(self, X: Any) -> np.ndarray:
        """The [row, tree] numbers of the leaves that the rows of `X` reach."""
        model = self._fitted()
        return self._walk(model, X, np.asarray, width=len(model.trees))

    def decision_path(self, X: Any) -> tuple[sparse.csr_matrix, np.ndarray]:
        """The trees' [row, node] matrices for `X` side by side, and the bounds of each one."""
        paths = [view.decision_path(X) for view in self.estimators_]
        return sparse.hstack(paths, "csr"), np.cumsum([0, *(path.shape[1] for path in paths)])

    def __len__(self) -> int:
        return len(self._fitted().trees)

    def __getitem__(self, index: Any) -> Any:
        return self.estimators_[index]

    def __iter__(self) -> Iterator[DecisionTreeClassifier]:
        return iter(self.estimators_)

    def __bool__(self) -> bool:
        """Python would ask `__len__`, which fails before the fit."""
        return True

    @property
    def estimator_(self) -> DecisionTreeClassifier:
        """An unfitted tree with the settings of this forest's. The bags apply `class_weight`."""
        self._fitted()
        own, names = self.get_params(), DecisionTreeClassifier._get_param_names()
        settings = {name: own[name] for name in names if name in own and name != "class_weight"}
        return DecisionTreeClassifier(splitter=self._splitter, **settings)

    @property
    def estimators_(self) -> list[DecisionTreeClassifier]:
        """The trees. The forest's own length, indexing and iteration are this list's."""
        fitted = self._snapshot()
        model: ForestModel = fitted._fitted()
        if "views" not in vars(model):
            template = self.estimator_
            views = [copy.copy(template) for _ in model.trees]
            for view, grown in zip(views, model.trees, strict=True):
                tree = grown.without_margins() if model.bagging.bootstrap else grown
                view._keep(
                    TreeModel(*model.shared(), tree), tree_=tree, max_features_=fitted.max_features_
                )
            vars(model)["views"] = views
        return vars(model)["views"]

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
        model = self._fitted()
        _, bags = self._bags_again(model, "estimators_samples", y, len(y), sample_weight)
        return [bags.drawn(seed) for seed in model.bag_seeds.tolist()]

    def _bags_again(
        self, model: ForestModel, purpose: str, y: Any, n_rows: int, sample_weight: Any
    ) -> tuple[np.ndarray, Bags]:
        """The fit's class numbers and bags."""
        bagging = model.bagging
        classes, labels = encode_labels(y, n_rows)
        weights = combine_weights(sample_weight, self._weighting(bagging), classes, labels)
        bags = Bags(labels, len(classes), weights, bagging)
        if bags.fingerprint() != model.fingerprint:
            raise ValueError(f"{purpose} {_OTHER_DATA}")
        return labels, bags

    def oob_permutation_importance(self, X: Any, y: Any, sample_weight: Any = None) -> Bunch:
        """How much accuracy each tree loses on its out-of-bag rows when a column is shuffled.

        The arguments are those that `fit` was given. As with scikit-learn's
        `permutation_importance`, the result has `importances_mean` and `importances_std` by column,
        and `importances` by column and tree.
        """
        model, name = self._fitted(), type(self).__name__
        if not model.bagging.bootstrap:
            raise ValueError(
                "oob_permutation_importance needs a forest fitted with bootstrap=True."
            )
        table = model.schema.read(X, model.predictor.used_columns, estimator_name=name)
        labels, bags = self._bags_again(
            model, "oob_permutation_importance", y, table.n_rows, sample_weight
        )
        row_weights = _row_weights(sample_weight, len(labels))
        team = Team(count_threads(self.n_jobs))
        judge = OutOfBag(table, model.schema.n_levels, labels, row_weights, bags, model.prior, team)
        drops = judge.accuracy_drops(model.trees, model.bag_seeds).T
        if np.isnan(drops).all():
            raise ValueError("No row is out of bag. Grow more trees, or lower max_samples.")
        mean, spread = np.nanmean(drops, axis=1), np.nanstd(drops, axis=1)
        return Bunch(importances_mean=mean, importances_std=spread, importances=drops)


class RandomForestClassifier(ForestClassifier):
    """A forest of exact trees, each on a bootstrap sample and choosing among a few columns a node.

    Parameters
    ----------
    n_estimators : int
        The number of trees.
    max_features : int, float, "sqrt", "log2" or None
        How many columns each node draws. Columns that are constant there do not count.
    bootstrap : bool
        Draw each tree's rows with replacement. Sample and class weights are then the chances of
        being drawn, and trees see only how often a row was.
    max_samples : int, float or None
        The draws per tree, or as a fraction of the rows of positive weight. At least one is made.
    class_weight : dict, "balanced", "balanced_subsample" or None
        "balanced" gives each class the same chance, "balanced_subsample" the same number of draws,
        and at least one.
    oob_score : bool or callable
        Score each training row by the trees that did not see it: by accuracy, or by
        `oob_score(y_true, y_predicted)`.
    voting : {"soft", "hard", "weighted"}
        Average the leaves' probabilities; count each tree's label; or count it with the weight of
        that tree's out-of-bag accuracy.
    warm_start : bool
        Keep the trees of the last fit and add to them, up to `n_estimators`. The columns, their
        levels, the classes and the seed stay those of the first fit.
    random_state : int, RandomState or None
        The same number gives the same forest, for any `n_jobs`.

    The other parameters are as in `DecisionTreeClassifier`. `cost_matrix` applies to the
    forest's probabilities, and `prior` to each leaf.

    Attributes
    ----------
    estimators_ : list of DecisionTreeClassifier
        Views of the trees.
    oob_score_, oob_decision_function_
        With `oob_score`. A row that every tree saw, or of weight 0, has NaN probabilities and is
        not scored.
    classes_, n_classes_, n_features_in_, feature_names_in_, feature_importances_, fit_seconds_
        As for the tree.
    """

    _splitter = "best"


class ExtraTreesClassifier(ForestClassifier):
    """A forest whose trees see all rows, and try one random split of each column that they draw.

    The parameters and attributes are those of `RandomForestClassifier`, but `bootstrap` is False.
    """

    _splitter = "random"
    __init__ = partialmethod(ForestClassifier.__init__, bootstrap=False)  # type: ignore[assignment]


def _row_weights(sample_weight: Any, n_rows: int) -> np.ndarray:
    if sample_weight is None:
        return np.broadcast_to(1.0, n_rows)
    weights = check_sample_weight(sample_weight, n_rows)
    return weights / weights.max()


def _vote_weights(accuracies: np.ndarray) -> np.ndarray:
    """A tree that could not be judged counts as average; if none is ever right, all alike."""
    judged = accuracies[~np.isnan(accuracies)]
    return (
        np.nan_to_num(accuracies, nan=judged.mean()) if judged.any() else np.ones(len(accuracies))
    )
