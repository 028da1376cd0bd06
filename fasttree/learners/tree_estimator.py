"""What every fitted single tree has, whichever estimator grew it."""

import copy
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.utils import Bunch

from fasttree.data.sources import refuse_dask
from fasttree.explain.mixin import TreeViews
from fasttree.explain.text import tree_to_text
from fasttree.exports.mixins import ExportsMixin
from fasttree.growth.training import Preparation
from fasttree.learners.rule_lists.rules import RuleList, tree_rules
from fasttree.model.tree import Tree
from fasttree.model.tree_model import TreeModel
from fasttree.pruning.afterwards import Request, prune_fitted, unpruned_clone
from fasttree.pruning.cost_complexity import Path
from fasttree.pruning.fitting import Plan
from fasttree.runtime import parameters
from fasttree.runtime.limits import require_memory
from fasttree_kernels.grow.arrange import trace_paths


class TreeClassifier(ExportsMixin, TreeViews):
    """A subclass adds its parameters and a `fit` that ends in `_keep_tree`."""

    _model: TreeModel

    def _keep_tree(self, data: Preparation, tree: Tree) -> None:
        self._keep_model(data, TreeModel(*data.shared(), tree))

    def _keep_model(self, data: Preparation, model: TreeModel, **attributes: Any) -> None:
        facts = {"max_features_": data.growth.max_features, "fit_seconds_": data.seconds()}
        self._keep(model, tree_=model.tree, **facts, **attributes)

    def _with_tree(self, tree: Tree, **attributes: Any) -> Self:
        """A copy that has another tree over the same columns and classes."""
        other = copy.copy(self)
        other.__dict__.pop("ccp_alpha_", None)
        other.__dict__.update(_model=self._model.with_tree(tree), tree_=tree, **attributes)
        return other

    def predict(self, X: Any) -> np.ndarray:
        """The likeliest label for each row of `X`, or the cheapest under `cost_matrix`."""
        model = self._fitted()
        if model.tree.spreads_missing:
            return self._walk(model, X, model.mixed_labels, votes=True)
        return self._walk(model, X, model.labels)

    def predict_proba(self, X: Any) -> np.ndarray:
        """The class probabilities of each row of `X`, in the order of `classes_`."""
        model = self._fitted()
        if model.tree.spreads_missing:
            return self._walk(model, X, np.asarray, votes=True, width=len(model.classes))
        return self._walk(model, X, model.probabilities, width=len(model.classes))

    def apply(self, X: Any) -> np.ndarray:
        """The number of the leaf that each row of `X` reaches."""
        return self._walk(self._fitted(), X, np.ravel)

    def decision_path(self, X: Any) -> csr_matrix:
        """A sparse [row, node] matrix with a 1 for each node that a row of `X` passes through."""
        refuse_dask(X)
        model = self._fitted()
        leaves, tree = self._walk(model, X, np.ravel), model.tree
        bounds = np.zeros(len(leaves) + 1, np.int64)
        np.cumsum(tree.depths.take(leaves) + 1, out=bounds[1:])
        n_steps, fix = int(bounds[-1]), "Ask for fewer rows at a time."
        require_memory(12 * n_steps, "Paths of {} steps in all", n_steps, fix=fix)
        passed = np.empty(bounds[-1], np.int32)
        trace_paths(tree.parents, leaves, bounds, passed)
        ones = np.ones(len(passed), np.intp)
        return csr_matrix((ones, passed, bounds), (len(leaves), tree.node_count))

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each column's share of the impurity that the splits remove."""
        return self._fitted().tree.feature_importances()

    def prune(
        self,
        method: str,
        X: Any = None,
        y: Any = None,
        sample_weight: Any = None,
        *,
        pruning_loss: str | None = None,
        confidence: float | None = None,
        ccp_alpha: float | None = None,
        cv: Any = None,
    ) -> Self:
        """A copy with a pruned tree. This estimator stays as it is, and so do the parameters.

        An argument that the method does not use is refused. docs/pruning.md compares the methods.

        Parameters
        ----------
        method : {"reduced_error", "pessimistic", "cost_complexity"}
            Keep the smallest subtree that does best on X and y; judge each leaf by an upper limit
            on its training errors, with no rows; or charge each leaf an alpha, which is
            `ccp_alpha` or else the one that does best on X and y.
        X, y, sample_weight
            Rows that the tree was not grown on; but with `cv`, those that it was grown on.
            `class_weight` applies to them as at fit.
        pruning_loss : {"error", "log_loss"} or None
            What is measured on the rows. None means the estimator's own, or else "error".
        confidence : float or None
            For "pessimistic": over 0 and at most 0.5, and lower prunes more. None means 0.25.
        ccp_alpha : float or None
            For "cost_complexity" without rows.
        cv : int, splitter, pairs of positions, or None
            For "cost_complexity": choose alpha by cross-validation, which grows a tree per fold.
        """
        request = Request(X, y, sample_weight, pruning_loss, confidence, ccp_alpha, cv)
        fitted = self._snapshot()
        tree, attributes = prune_fitted(fitted, method, request)
        return fitted._with_tree(tree, **attributes)

    def cost_complexity_pruning_path(self, X: Any, y: Any, sample_weight: Any = None) -> Bunch:
        """Grow an unpruned tree as `fit` would, and list the steps that prune it to its root.

        As in scikit-learn, the result has the ascending `ccp_alphas` and the leaves' total
        `impurities` at each. Under a `cost_matrix`, training costs take the place of impurities.
        """
        model = unpruned_clone(self).fit(X, y, sample_weight)._fitted()
        return Path(model, Plan.of(self).loss).steps()

    def get_depth(self) -> int:
        """The most splits between the root and a leaf."""
        return self._fitted().tree.max_depth

    def get_n_leaves(self) -> int:
        """The number of leaves."""
        return self._fitted().tree.n_leaves

    def to_text(self, max_depth: int | None = None) -> str:
        """A line per node, down to `max_depth`: its condition, label and class counts."""
        model, depth = self._fitted(), parameters.limit("max_depth", max_depth, 0)
        return tree_to_text(model.tree, model.schema, model.classes, model.class_numbers(), depth)

    def to_rules(self) -> RuleList:
        """A rule for each leaf, from left to right, with its conditions on one column merged."""
        model = self._fitted()
        return tree_rules(model, model.tree, model.class_numbers())
