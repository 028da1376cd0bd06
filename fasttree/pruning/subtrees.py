"""What all pruners do with one number per node."""

import numpy as np

from fasttree.model.tree import Tree
from fasttree_kernels.prune.subtrees import cap_by_parents, keep_better_splits


def split_gains(tree: Tree, losses: np.ndarray) -> np.ndarray:
    """Per node, its loss less those of its children; 0 at a leaf."""
    below = np.bincount(tree.parents[1:], losses[1:], tree.node_count)
    return np.where(tree.n_children > 0, losses - below, 0.0)


def best_subtree(tree: Tree, losses: np.ndarray, margins: np.ndarray | float) -> Tree:
    """The smallest subtree whose leaves have the least loss, where a margin counts as a tie."""
    is_split = np.empty(tree.node_count, np.bool_)
    n_children, margins = tree.n_children.astype(np.int64), np.full(tree.node_count, margins)
    keep_better_splits(n_children, losses.astype(np.float64), margins, is_split)
    return tree.keeping(is_split)


def least_on_path(tree: Tree, values: np.ndarray) -> np.ndarray:
    """Per node, the least of its own value and those above it."""
    values = values.astype(np.float64)
    cap_by_parents(tree.n_children.astype(np.int64), values)
    return values
