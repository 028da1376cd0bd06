"""A fitted tree together with its columns, classes, prior and costs."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from fasttree.learners.estimator import Model
from fasttree.model.leaves import (
    cast_ballots,
    cheapest_classes,
    leaf_classes,
    probabilities_from,
    tie_tolerance,
)
from fasttree.model.tree import Tree
from fasttree.prediction.predictor import Predictor


@dataclass(eq=False)
class TreeModel(Model):
    """One tree, with what prediction derives from it when first asked."""

    tree: Tree
    observations_per_weight: float = 1.0  # the evidence in a weight of 1, which pruning asks for

    def with_tree(self, tree: Tree) -> Self:
        return replace(self, tree=tree)

    @property
    def observations_per_count(self) -> float:
        return self.observations_per_weight * self.tree.weight_unit

    @cached_property
    def predictor(self) -> Predictor:
        trees, mixes = [self.tree], self.tree.spreads_missing
        ballots = cast_ballots(trees, self.prior, True, np.ones(1)) if mixes else None
        return Predictor(trees, self.schema.n_levels, ballots)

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
        return cheapest_classes(self._node_probabilities, self.costs, tie_tolerance(self.tree))

    def probabilities(self, leaves: np.ndarray) -> np.ndarray:
        return self._node_probabilities.take(leaves.ravel(), 0)

    def labels(self, leaves: np.ndarray) -> np.ndarray:
        return self._node_labels.take(leaves.ravel())

    def mixed_labels(self, probabilities: np.ndarray) -> np.ndarray:
        """The labels for probabilities that are mixed from several leaves."""
        numbers = cheapest_classes(probabilities, self.costs, tie_tolerance(self.tree))
        return self.classes.take(numbers)
