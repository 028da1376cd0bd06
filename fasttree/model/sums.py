"""The payload of a tree that predicts numbers."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fasttree.model.tree import Payload, Tree

# The criterion of a boosted tree. A node's impurity is the loss that its splits would remove.
NEWTON = 16


@dataclass(frozen=True, eq=False, repr=False)
class Sums(Payload):
    """By node, since neither a median nor a value that was clipped follows from the leaves'."""

    weights: np.ndarray  # multiples of `weight_unit`
    values: np.ndarray  # [node, output]
    impurities: np.ndarray

    def node_weights(self, tree: Tree) -> np.ndarray:
        return self.weights.astype(np.int64)

    def node_values(self, tree: Tree) -> np.ndarray:
        return self.values[:, :, np.newaxis]

    def impurity(self, tree: Tree) -> np.ndarray:
        return self.impurities

    def gains(self, tree: Tree) -> np.ndarray:
        costs = self.impurities * (self.weights / self.weights[0])
        return np.maximum(costs - tree.sum_of_children(costs), 0)[tree.splits]

    def keeping(self, tree: Tree, is_kept: np.ndarray, is_leaf: np.ndarray) -> Self:
        kept = self.weights[is_kept], self.values[is_kept], self.impurities[is_kept]
        return replace(self, weights=kept[0], values=kept[1], impurities=kept[2])
