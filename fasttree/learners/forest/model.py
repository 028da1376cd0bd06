"""A fitted forest, with what prediction derives from it when first asked."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fasttree.growth.bags import Bagging
from fasttree.learners.estimator import Model
from fasttree.learners.forest.planting import tree_seeds
from fasttree.model.leaves import cast_ballots, cheapest_classes, tie_tolerance
from fasttree.model.tree import Tree
from fasttree.prediction.predictor import Predictor


@dataclass(eq=False)
class ForestModel(Model):
    trees: list[Tree]
    is_soft: bool
    tree_weights: np.ndarray
    # What it takes to draw the same bags again, or the next ones.
    seed: int
    bagging: Bagging
    fingerprint: int | None  # of the bags; None where no one table in memory gives them
    accuracies: np.ndarray  # out of bag, of as many of the first trees as have been judged

    @property
    def bag_seeds(self) -> np.ndarray:
        return tree_seeds(self.seed, len(self.trees))[:, 0]

    @cached_property
    def predictor(self) -> Predictor:
        ballots = cast_ballots(self.trees, self.prior, self.is_soft, self.tree_weights)
        return Predictor(self.trees, self.schema.n_levels, ballots)

    @cached_property
    def _total_weight(self) -> float:
        return float(self.tree_weights.sum())

    def probabilities(self, votes: np.ndarray) -> np.ndarray:
        return np.divide(votes, self._total_weight, out=votes)

    def labels(self, votes: np.ndarray) -> np.ndarray:
        tolerance = tie_tolerance(self.trees[0])
        return self.classes.take(cheapest_classes(self.probabilities(votes), self.costs, tolerance))
