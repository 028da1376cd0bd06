"""What every fitted single tree has, whichever estimator grew it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix

from fasttree import parameters
from fasttree.estimator import Classifier, Model
from fasttree.leaves import cheapest_classes, leaf_classes, probabilities_from
from fasttree.predictor import Predictor
from fasttree.text import tree_to_text
from fasttree.training import Training
from fasttree.tree import Tree


@dataclass(eq=False)
class TreeModel(Model):
    """One tree, with what prediction derives from it when first asked."""

    tree: Tree

    @cached_property
    def predictor(self) -> Predictor:
        return Predictor([self.tree], self.schema.n_levels)

    @cached_property
    def _node_probabilities(self) -> np.ndarray:
        return probabilities_from(self.tree.deciding_counts, self.tree.weight_unit, self.prior)

    @cached_property
    def _node_labels(self) -> np.ndarray:
        """Only the leaves' are filled in."""
        numbers = np.zeros(self.tree.node_count, np.intp)
        numbers[self.tree.leaves] = leaf_classes(self.tree, self.prior, self.costs)
        return self.classes.take(numbers)

    def class_numbers(self) -> np.ndarray:
        """What each node would predict as a leaf."""
        return cheapest_classes(self._node_probabilities, self.costs)

    def probabilities(self, leaves: np.ndarray) -> np.ndarray:
        return self._node_probabilities.take(leaves.ravel(), 0)

    def labels(self, leaves: np.ndarray) -> np.ndarray:
        return self._node_labels.take(leaves.ravel())


class TreeClassifier(Classifier):
    """A subclass adds its parameters and a `fit` that ends in `_keep_tree`."""

    _model: TreeModel

    def _keep_tree(self, data: Training, tree: Tree) -> None:
        facts = {"max_features_": data.rules.max_features, "fit_seconds_": data.seconds()}
        self._keep(TreeModel(*data.shared(), tree), tree_=tree, **facts)

    def predict(self, X: Any) -> np.ndarray:
        """Each row's likeliest label, or its cheapest under `cost_matrix`."""
        return self._walk(X, self._fitted().labels)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Each row's class probabilities, in the order of `classes_`."""
        return self._walk(X, self._fitted().probabilities)

    def apply(self, X: Any) -> np.ndarray:
        """The number of the leaf that each row reaches."""
        return self._walk(X, np.ravel)

    def decision_path(self, X: Any) -> csr_matrix:
        """A sparse [row, node] matrix with a 1 for each node that a row passes through."""
        nodes, tree = self.apply(X), self.tree_
        bounds = np.concatenate([[0], np.cumsum(tree.depths[nodes] + 1)])
        passed, places = np.zeros(bounds[-1], np.intp), bounds[1:] - 1
        while len(nodes):  # up from the leaves, all rows a level at a time
            passed[places] = nodes
            nodes, places = tree.parents[nodes[nodes > 0]], places[nodes > 0] - 1
        return csr_matrix(
            (np.ones_like(passed), passed, bounds), (len(bounds) - 1, tree.node_count)
        )

    @property
    def feature_importances_(self) -> np.ndarray:
        return self._fitted().tree.feature_importances()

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
