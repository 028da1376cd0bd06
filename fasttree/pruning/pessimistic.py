"""Pruning by an upper confidence limit on each leaf's training errors."""

from typing import Any

import numpy as np
from scipy.special import ndtri

from fasttree.model.class_head import cheapest_classes
from fasttree.model.ensemble import Ensemble
from fasttree.model.tree import Tree
from fasttree.pruning.losses import best_subtree, regrets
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


def prune_pessimistic(model: Ensemble, confidence: float = DEFAULT_CONFIDENCE) -> Tree:
    """From the leaves up, keep the splits whose estimated errors are clearly below a leaf's."""
    tree, costs = model.tree, model.head.costs
    pessimism, estimates = make_pessimism(tree, confidence, costs), np.empty(tree.node_count)
    weights = tree.counts * float(model.observations_per_count)
    if tree.class_counts.limits is None:
        leaf_estimates(weights, pessimism, estimates)
    else:  # a monotonic constraint may force on a node the label of its minority
        labels = cheapest_classes(tree.value[:, 0], costs)
        estimates = np.choose(labels, [_estimates_as(k, weights, pessimism) for k in (0, 1)])
    return best_subtree(tree, estimates, pessimism.margin)


def _estimates_as(label: int, weights: np.ndarray, pessimism: Pessimism) -> np.ndarray:
    """For leaves that must predict this one of two classes."""
    if not len(pessimism.costs):
        pessimism = pessimism._replace(costs=1 - np.eye(2), error_costs=np.ones(2))
    costs, estimates = pessimism.costs.copy(), np.empty(len(weights))
    costs[:, 1 - label] = costs.max() + 1
    leaf_estimates(weights, pessimism._replace(costs=costs), estimates)
    return estimates
