"""Pruning by an upper confidence limit on each leaf's training errors."""

from typing import Any

import numpy as np
from scipy.special import ndtri

from fasttree.model.tree import Tree
from fasttree.pruning.losses import regrets
from fasttree.pruning.subtrees import best_subtree
from fasttree.runtime import parameters
from fasttree_kernels.prune.pessimism import Pessimism, leaf_estimates
from fasttree_kernels.statistics.impurity import TOLERANCE

DEFAULT_CONFIDENCE = 0.25
_MARGIN = 0.1 + TOLERANCE  # in errors


def check_confidence(confidence: Any) -> float:
    return parameters.above("confidence", confidence, 0, 0.5)


def error_costs(tree: Tree, costs: np.ndarray) -> np.ndarray:
    """Per predicted class, the mean cost of being wrong, over the other classes at the root."""
    others = tree.counts[0][:, None] * (1.0 - np.eye(tree.n_classes))
    return (others * regrets(costs)).sum(axis=0) / np.maximum(others.sum(axis=0), 1)


def make_pessimism(tree: Tree, confidence: float, costs: np.ndarray | None) -> Pessimism:
    z = float(-ndtri(confidence))
    if costs is None:
        return Pessimism(confidence, z, _MARGIN, np.zeros((0, 0)), np.zeros(0))
    each = error_costs(tree, costs)
    return Pessimism(confidence, z, _MARGIN * each.min(), regrets(costs).copy(order="C"), each)


def prune_pessimistic(
    tree: Tree, confidence: float, costs: np.ndarray | None, observations_per_count: float
) -> Tree:
    """From the leaves up, keep the splits whose estimated errors are clearly below a leaf's."""
    pessimism, estimates = make_pessimism(tree, confidence, costs), np.empty(tree.node_count)
    leaf_estimates(tree.counts * float(observations_per_count), pessimism, estimates)
    return best_subtree(tree, estimates, pessimism.margin)
