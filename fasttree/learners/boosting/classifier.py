"""Boosted trees for classes."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from fasttree.data.labels import number_labels
from fasttree.data.weights import check_sample_weight, class_factors
from fasttree.learners.boosting.base import BoostingEstimator
from fasttree.learners.boosting.losses import Loss, log_loss
from fasttree.learners.boosting.training import BoostedClasses
from fasttree.learners.ensemble_estimator import EnsembleClassifier
from fasttree.model.ensemble import Ensemble
from fasttree.model.score_head import ScoreHead
from fasttree.prediction.walkers import Wanted
from fasttree.runtime import parameters


class HistGradientBoostingClassifier(BoostingEstimator, EnsembleClassifier):
    """Small trees, each fitted to what those before it got wrong. See docs/boosting.md.

    Parameters
    ----------
    loss : {"log_loss"}
    learning_rate : float or "auto"
        The share of its best values that each tree adds. Here and below, "auto" goes by the size
        of the data.
    max_iter : int or "auto"
        The most rounds. A round adds one tree, or with more than two classes one for each.
        "auto" leaves it to early stopping, up to 50 / `learning_rate`.
    max_leaf_nodes : int, None or "auto"
        Of a tree, whose splits of highest gain are made first.
    max_depth : int or None
    min_samples_leaf : int or "auto"
        The fewest rows in a leaf.
    l2_regularization : float or "auto"
        It is added to a leaf's hessian, which draws small leaves toward 0. "auto" is the median
        weight of a row, so 1 without weights; for "poisson", at most that of weight times target.
    max_features : float or "auto"
        The share of the columns that is drawn for each split.
    subsample : float
        Each row's chance of being used for a tree.
    categorical_features
        As for `DecisionTreeClassifier`. A column may have any number of levels.
    monotonic_cst : list, dict by column name, or None
        For each column: 1 if the probability of the second of two classes may only rise along it,
        -1 if only fall, or 0.
    interaction_cst : lists of columns, "pairwise", "no_interactions" or None
        The columns on a path from a root are all in one list, or are at most two, or one. Columns
        that no list names form a list of their own.
    class_weight : dict, "balanced" or None
    early_stopping : bool or "auto"
        Find the number of rounds from the loss of `X_val` or of held-back rows. In the second case
        the trees are then grown again on all rows. "auto" does so if `max_iter` is "auto", `X_val`
        is given or there are over 10,000 rows.
    validation_fraction : float, int or None
        The share or number of rows that are held back. None stops on the training loss.
    n_iter_no_change : int or "auto"
        The rounds without improvement after which the search ends.
    tol : float
        The least improvement that counts, as a share of the improvement so far.
    warm_start : bool
        Keep the trees of the last fit, and add rounds up to `max_iter`.
    random_state : int, RandomState or None
        Draws the rows and columns, and the rows that are held back.
    n_jobs : int or None
        The threads; None uses every core. The model is the same for any number.
    verbose : bool
        Show a progress bar with the loss.

    Attributes
    ----------
    n_iter_, n_trees_per_iteration_, learning_rate_, do_early_stopping_
    train_score_, validation_score_
        The negative loss before the first round and after each. The second is empty unless early
        stopping had validation rows.
    """

    prior = cost_matrix = None  # the parameters of a tree's head that a booster lacks

    def __init__(
        self,
        loss: str = "log_loss",
        *,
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
        class_weight: Any = None,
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
        parameters.one_of("loss", self.loss, ["log_loss"])
        data = BoostedClasses(self, X, y, sample_weight, self._class_weight(), earlier=earlier)
        return data, log_loss(len(data.classes)), ScoreHead(data.classes)

    def _read_validation(
        self, data: Any, y: Any, sample_weight: Any, n_rows: int
    ) -> tuple[np.ndarray, np.ndarray | None]:
        labels = number_labels(y, n_rows, data.classes, "Drop those rows.")
        weights = check_sample_weight(1 if sample_weight is None else sample_weight, n_rows)
        if (class_weight := self._class_weight()) is not None:
            weights = weights * class_factors(class_weight, data.classes, labels, weights)[labels]
        return labels, check_sample_weight(weights, n_rows)

    def decision_function(self, X: Any) -> np.ndarray:
        """For each row of `X`, the log odds of the second of two classes, or each class's score."""
        model = self._fitted()
        return self._walk(model, X, partial(_scores, model.base), Wanted.SUMS, len(model.base))

    def staged_decision_function(self, X: Any) -> Iterator[np.ndarray]:
        """What `decision_function` would give for `X` after each round."""
        return map(partial(_scores, 0.0), self._staged(self._fitted(), X))

    def staged_predict_proba(self, X: Any) -> Iterator[np.ndarray]:
        """What `predict_proba` would give for `X` after each round."""
        model = self._fitted()
        return (model.head.outputs(scores, 1.0) for scores in self._staged(model, X))


def _scores(base: np.ndarray | float, sums: np.ndarray) -> np.ndarray:
    scores = sums + base
    return scores[:, 0] if scores.shape[1] == 1 else scores
