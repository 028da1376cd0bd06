"""What each node would lose as a leaf, on any rows, and so which splits are worth keeping."""

import numpy as np
from scipy.special import kl_div

from fasttree.model.ensemble import Ensemble
from fasttree.model.tree import Tree
from fasttree_kernels.prune.subtrees import keep_better_splits
from fasttree_kernels.workspace import ABSOLUTE_ERROR, POISSON

LOSSES = ("error", "log_loss")
ROUNDING = 1e-12  # relative; within it, sums of equal losses may come apart

_IMAGINED_ROWS = 1.0


def regrets(costs: np.ndarray) -> np.ndarray:
    """Costs over the least that each true class must pay. They rank all trees as the costs do."""
    return costs - costs.min(axis=1, keepdims=True)


def training_risks(model: Ensemble, loss: str) -> np.ndarray:
    """Each node's impurity times its share of the weight, as in scikit-learn.

    Where a cost matrix prices the errors that `loss` counts, it is their cost on the training rows.
    """
    tree = model.tree
    if loss == "error" and getattr(model.head, "costs", None) is not None:
        return node_losses(model, tree.counts / tree.counts[0].sum(), loss)
    return tree.impurity * tree.payload.weight_shares(tree)


def node_losses(model: Ensemble, weights: np.ndarray, loss: str) -> np.ndarray:
    """For rows with these [node, class] weights, where the nodes predict what they learned."""
    if loss == "log_loss":
        prices = -np.log(_smoothed_probabilities(model))
    elif model.head.costs is None:
        prices = np.arange(len(model.head.classes)) != model.nodes.class_numbers[:, None]
    else:
        prices = regrets(model.head.costs).T[model.nodes.class_numbers]
    return (weights * prices).sum(axis=1)


def row_losses(tree: Tree, nodes: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """By the tree's criterion, for rows of [row, output] targets that get these nodes' values."""
    values, criterion = tree.value[nodes, :, 0], tree.payload.criterion
    if criterion == POISSON:  # a tree of only zeros must not make every sum infinite
        return kl_div(targets, np.maximum(values, np.finfo(float).tiny)).mean(axis=1)
    return (np.abs if criterion == ABSOLUTE_ERROR else np.square)(targets - values).mean(axis=1)


def number_losses(
    tree: Tree, leaves: np.ndarray, targets: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """For rows that end at these leaves. They climb to the root together."""
    values, nodes = np.zeros(tree.node_count), leaves
    while len(nodes):
        np.add.at(values, nodes, weights * row_losses(tree, nodes, targets))
        if not (climbs := nodes > 0).all():
            nodes, targets, weights = nodes[climbs], targets[climbs], weights[climbs]
        nodes = tree.parents[nodes]
    return values


def _smoothed_probabilities(model: Ensemble) -> np.ndarray:
    """With imagined rows in the root's shares, so that one surprise does not cost infinitely."""
    tree, probabilities = model.tree, model.nodes.outputs
    sizes = tree.deciding_counts.sum(axis=1, keepdims=True) * model.observations_per_count
    weights = sizes * probabilities + _IMAGINED_ROWS * probabilities[0]
    smoothed = weights / (sizes + _IMAGINED_ROWS)
    # A class that the root lacks costs the same in every subtree.
    return np.where(probabilities[0] > 0, smoothed, 1.0)


def split_gains(tree: Tree, losses: np.ndarray) -> np.ndarray:
    """Per node, its loss less those of its children; 0 at a leaf."""
    return np.where(tree.n_children > 0, losses - tree.sum_of_children(losses), 0.0)


def best_subtree(tree: Tree, losses: np.ndarray, margins: np.ndarray | float) -> Tree:
    """The smallest subtree whose leaves have the least loss, where a margin counts as a tie."""
    is_split = np.empty(tree.node_count, np.bool_)
    n_children, margins = tree.n_children.astype(np.int64), np.full(tree.node_count, margins)
    keep_better_splits(n_children, losses.astype(np.float64), margins, is_split)
    return tree.keeping(is_split)
