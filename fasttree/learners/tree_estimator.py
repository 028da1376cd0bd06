"""What every fitted single tree has, whichever estimator grew it."""

import copy
from typing import Any, ClassVar, Self

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.utils import Bunch

from fasttree.data import is_dask
from fasttree.data.sources import refuse_dask
from fasttree.learners.ensemble_estimator import EnsembleClassifier
from fasttree.learners.prune_fitted import Request, prune_fitted, unpruned_clone
from fasttree.learners.tree_views import TreeViews
from fasttree.model.tree import Tree
from fasttree.pruning.cost_complexity import Path
from fasttree.pruning.fitting import METHODS, Pruning, grow_and_prune, prune_without_rows
from fasttree.runtime import parameters
from fasttree.runtime.limits import require_memory
from fasttree_kernels.grow.arrange import trace_paths


class TreeEstimator(TreeViews):
    _methods: ClassVar[tuple[str, ...]] = METHODS  # of pruning

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Grow the tree. If that fails, the estimator stays as it was.

        Parameters
        ----------
        X : array, list of rows, sparse matrix, or pandas, Polars, Arrow or Dask table
            docs/inputs.md lists the types of columns.
        y : a label for each row; for a regressor a number, or a table of several
        sample_weight : a weight for each row, or None
            A weight of k counts as k copies of the row, and 0 as its absence.
        """
        is_random = parameters.one_of("splitter", self.splitter, ("best", "random")) == "random"
        class_weight, plan = self._class_weight(), Pruning.of(self).check(self._methods)
        data = self._training(X, y, sample_weight, class_weight, random_cuts=is_random)
        if is_dask(X):
            return self._keep_fit(data, prune_without_rows(data.grow_model(), plan))
        model, attributes = grow_and_prune(data, plan)
        return self._keep_fit(data, model, **attributes)

    def _attributes_of(self, model: Any) -> dict[str, Any]:
        return super()._attributes_of(model) | {"tree_": model.tree}

    def _with_tree(self, tree: Tree, **attributes: Any) -> Self:
        """A copy that has another tree over the same columns and classes."""
        other = copy.copy(self)
        other.__dict__.pop("ccp_alpha_", None)
        other.__dict__.update(_model=self._model.with_tree(tree), tree_=tree, **attributes)
        return other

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

    def _pruned(self, method: str, request: Request) -> Self:
        fitted = self._snapshot()
        tree, attributes = prune_fitted(fitted, method, request)
        return fitted._with_tree(tree, **attributes)

    def cost_complexity_pruning_path(self, X: Any, y: Any, sample_weight: Any = None) -> Bunch:
        """Grow an unpruned tree as `fit` would, and list the steps that prune it to its root.

        As in scikit-learn, the result has the ascending `ccp_alphas` and the leaves' total
        `impurities` at each. Under a `cost_matrix`, training costs take the place of impurities.
        """
        model = unpruned_clone(self).fit(X, y, sample_weight)._fitted()
        return Path(model, Pruning.of(self).loss).steps()

    def get_depth(self) -> int:
        """The most splits between the root and a leaf."""
        return self._fitted().tree.max_depth

    def get_n_leaves(self) -> int:
        """The number of leaves."""
        return self._fitted().tree.n_leaves


class TreeClassifier(TreeEstimator, EnsembleClassifier):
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
        return self._pruned(method, request)
