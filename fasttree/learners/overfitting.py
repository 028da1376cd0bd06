"""Training and test accuracy against the size of a tree."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone, is_regressor

from fasttree.learners.prune_fitted import unpruned_clone
from fasttree.learners.tree_estimator import TreeEstimator
from fasttree.model.tree import Tree
from fasttree.pruning.cost_complexity import Path
from fasttree.pruning.fitting import Pruning
from fasttree.pruning.losses import split_gains
from fasttree.runtime import parameters
from fasttree.runtime.plotting import new_axes


class Accuracies(NamedTuple):
    """One entry per tree of a sequence. A regressor's accuracy is its R²."""

    n_nodes: np.ndarray
    n_leaves: np.ndarray
    train: np.ndarray
    test: np.ndarray

    @property
    def gap(self) -> np.ndarray:
        """Training less test accuracy."""
        return self.train - self.test


@dataclass(frozen=True)
class OverfittingCurve:
    """What `overfitting_curve` found.

    Attributes
    ----------
    growing : Accuracies
        From the root to the whole tree, as the least gain that a split needs is lowered.
    pruning : Accuracies
        From the whole tree to the root, along the cost-complexity path.
    fitted : Accuracies
        The one tree that the estimator's own parameters give.
    score_name : str
        "accuracy", or "R²".
    """

    growing: Accuracies
    pruning: Accuracies
    fitted: Accuracies
    score_name: str = "accuracy"

    def plot(self, ax: Any = None) -> Any:
        """Draw the curves on the matplotlib axes `ax`, or on new ones, and return the axes."""
        ax = new_axes() if ax is None else ax
        for stage, style in [("growing", "-"), ("pruning", "--")]:
            curve = getattr(self, stage)
            ax.plot(curve.n_nodes, curve.train, style, color="C0", label=f"training, {stage}")
            ax.plot(curve.n_nodes, curve.test, style, color="C1", label=f"test, {stage}")
        ax.plot(self.fitted.n_nodes, self.fitted.test, "ko", label="test, as fitted")
        ax.set(xscale="log", xlabel="nodes", ylabel=self.score_name)
        ax.legend()
        return ax


def overfitting_curve(
    estimator: Any,
    X: Any,
    y: Any,
    X_test: Any,
    y_test: Any,
    *,
    sample_weight: Any = None,
    test_weight: Any = None,
    n_points: int = 40,
) -> OverfittingCurve:
    """Grow one tree, and score subtrees of it of all sizes.

    Parameters
    ----------
    estimator : DecisionTreeClassifier, DecisionTreeRegressor, ID3Classifier or C45Classifier
        Only its parameters are used; it need not be fitted, and is not changed.
    X, y, sample_weight
        The rows to grow on.
    X_test, y_test, test_weight
        Other rows.
    n_points : int
        The most sizes on each curve, at least 2. They are spread evenly on a logarithmic scale.
    """
    if not isinstance(estimator, TreeEstimator):
        raise parameters.refuse("estimator", estimator, "one of fasttree's single trees")
    parameters.count("n_points", n_points, least=2)

    def measure(models: Iterable[Any]) -> Accuracies:
        points = [
            (
                model.tree_.node_count,
                model.tree_.n_leaves,
                model.score(X, y, sample_weight),
                model.score(X_test, y_test, test_weight),
            )
            for model in models
        ]
        return Accuracies(*map(np.array, zip(*points, strict=True)))

    fitted = measure([clone(estimator).fit(X, y, sample_weight)])
    grown = unpruned_clone(estimator).fit(X, y, sample_weight)
    tree = grown.tree_
    gains = tree.least_on_path(split_gains(tree, tree.impurity * tree.weighted_n_node_samples))
    alphas = Path(grown._fitted(), Pruning.of(estimator).loss).node_alphas
    growing, regrowing = (
        measure(map(grown._with_tree, _nested_subtrees(tree, strengths, n_points)))
        for strengths in (gains, alphas)
    )
    pruning = Accuracies(*(part[::-1] for part in regrowing))
    return OverfittingCurve(growing, pruning, fitted, "R²" if is_regressor(grown) else "accuracy")


def _nested_subtrees(tree: Tree, strengths: np.ndarray, n_points: int) -> Iterator[Tree]:
    """From the root alone to the whole tree, taking in ever weaker splits."""
    descending = np.sort(strengths[tree.splits])[::-1]
    sizes = np.rint(np.geomspace(len(descending) or 1, 1, n_points - 1)).astype(np.intp)
    steps = np.unique(descending[sizes - 1])[::-1] if len(descending) else descending
    for least in [np.inf, *steps]:
        yield tree.keeping(strengths >= least)
