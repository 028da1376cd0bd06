"""Reduced-error pruning."""

from fasttree.model.ensemble import Ensemble
from fasttree.model.tree import Tree
from fasttree.pruning.held_out import Rows, node_weights
from fasttree.pruning.losses import node_losses
from fasttree.pruning.subtrees import best_subtree


def prune_reduced_error(model: Ensemble, rows: Rows, loss: str, n_jobs: int | None) -> Tree:
    """The smallest of the subtrees that lose least on these rows."""
    return best_subtree(model.tree, *node_losses(model, node_weights(model, rows, n_jobs), loss))
