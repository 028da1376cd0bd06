"""A fitted tree as flat, read-only arrays. Every learner makes one, and everything else reads it."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from fasttree_kernels.impurity import impurities

# As in scikit-learn.
LEAF = -1
UNDEFINED = -2


def _frozen(array: np.ndarray) -> np.ndarray:
    array.flags.writeable = False
    return array


@dataclass(frozen=True, eq=False, repr=False)
class Tree:
    """Nodes are numbered level by level from the root, 0, so a node's children are adjacent.

    Attributes
    ----------
    children_left, children_right : per node; -1 at a leaf.
    feature : the column that a node tests; -2 at a leaf.
    threshold : values up to it go left. NaN at a categorical split, -2 at a leaf.
    threshold_remainder : what to add to a threshold that is an integer too long for a float.
    missing_go_to_left : where missing values and unseen levels go.
    level_ends, levels : the lists that `left_levels` returns, end to end.
    n_node_samples : the training rows of positive weight that reached a node.
    counts, weight_unit : [node, class] weights as whole numbers, and what one of those weighs.
    class_weights : their product. `value` has the same as shares, in scikit-learn's shape.
    """

    children_left: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    threshold_remainder: np.ndarray
    missing_go_to_left: np.ndarray
    level_ends: np.ndarray
    levels: np.ndarray
    n_node_samples: np.ndarray
    counts: np.ndarray
    weight_unit: float
    criterion: int
    n_features: int
    max_depth: int

    def __post_init__(self) -> None:
        for value in vars(self).values():
            if isinstance(value, np.ndarray):
                _frozen(value)

    def __reduce__(self) -> tuple[Any, ...]:
        return Tree, tuple(getattr(self, field.name) for field in fields(self))

    def __repr__(self) -> str:
        return f"<Tree of {self.node_count} nodes, {self.n_leaves} leaves, depth {self.max_depth}>"

    @property
    def node_count(self) -> int:
        return len(self.feature)

    @property
    def n_leaves(self) -> int:
        return self.node_count - len(self.splits)

    @cached_property
    def splits(self) -> np.ndarray:
        """The numbers of the nodes that are not leaves."""
        return _frozen(np.flatnonzero(self.children_left != LEAF))

    @cached_property
    def children_right(self) -> np.ndarray:
        return _frozen(self.children_left + (self.children_left != LEAF))

    @cached_property
    def parents(self) -> np.ndarray:
        """-1 for the root."""
        return _frozen(np.concatenate([[-1], np.repeat(self.splits, 2)]))

    @cached_property
    def depths(self) -> np.ndarray:
        n_splits_before, level_ends = np.cumsum(self.children_left != LEAF), [1]
        for _ in range(self.max_depth):
            level_ends.append(1 + 2 * n_splits_before[level_ends[-1] - 1])
        return _frozen(np.repeat(np.arange(len(level_ends)), np.diff(level_ends, prepend=0)))

    @cached_property
    def class_weights(self) -> np.ndarray:
        return _frozen(self.counts * self.weight_unit)

    @cached_property
    def weighted_n_node_samples(self) -> np.ndarray:
        return _frozen(self.counts.sum(axis=1) * self.weight_unit)

    @cached_property
    def value(self) -> np.ndarray:
        return _frozen((self.counts / self.counts.sum(axis=1, keepdims=True))[:, None, :])

    @cached_property
    def impurity(self) -> np.ndarray:
        out = np.empty(self.node_count)
        impurities(self.criterion, self.counts.astype(np.int64), out)
        return _frozen(out)

    def left_levels(self, node: int) -> np.ndarray:
        """The numbers of the levels that a categorical split sends left, ascending."""
        return self.levels[self.level_ends[node - 1] if node else 0 : self.level_ends[node]]

    def exact_threshold(self, node: int) -> int | float:
        threshold, remainder = float(self.threshold[node]), int(self.threshold_remainder[node])
        return int(threshold) + remainder if 2**53 <= abs(threshold) <= 2**64 else threshold

    def feature_importances(self) -> np.ndarray:
        """Each column's share of the impurity that the splits remove; zeros if they remove none."""
        costs, left = self.impurity * self.counts.sum(axis=1), self.children_left[self.splits]
        gains = np.maximum(costs[self.splits] - costs[left] - costs[left + 1], 0)
        sums = np.bincount(self.feature[self.splits], gains, self.n_features).astype(np.float64)
        return sums / sums.sum() if sums.any() else sums
