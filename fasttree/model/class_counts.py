"""The payload of a classifier's tree."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np

from fasttree.model.tree import Payload, Tree, narrowed
from fasttree.runtime.limits import require_memory
from fasttree_kernels.statistics.importances import removed_impurities
from fasttree_kernels.statistics.impurity import impurities


def zero_counts(n_nodes: int, n_classes: int) -> np.ndarray:
    """A [node, class] table, if there is also room for the one that is usually derived from it."""
    job, fix = "Counting {1} classes at each of {0} nodes", "Grow smaller trees, or merge classes."
    require_memory(16 * n_nodes * n_classes, job, n_nodes, n_classes, fix=fix)
    return np.zeros((n_nodes, n_classes), np.int64)


def within_limits(shares: np.ndarray, limits: np.ndarray | None) -> np.ndarray:
    """Clip [node, class] probabilities, in place, to what monotonic splits leave to them."""
    if limits is not None:
        shares[:, 1] = shares[:, 1].clip(*limits.T)
        shares[:, 0] = 1 - shares[:, 1]  # everywhere, or rounding could make it go both ways
    return shares


@dataclass(frozen=True, eq=False, repr=False)
class LeafCounts(Payload):
    """The weight of each class that a leaf has. The splits' follow from those."""

    leaf_n_classes: np.ndarray
    leaf_classes: np.ndarray  # each leaf's classes, ascending, end to end
    leaf_counts: np.ndarray  # their weights, as multiples of `weight_unit`
    n_classes: int
    # [node, 2]: what monotonic splits leave to the second class's probability.
    limits: np.ndarray | None = None

    def with_counts(self, counts: np.ndarray) -> Self:
        """For other leaves, which have these [leaf, class] counts."""
        cells = np.count_nonzero(counts, axis=1), counts.nonzero()[1], counts[counts > 0]
        sizes, classes, weights = map(narrowed, cells)
        return type(self)(self.weight_unit, self.criterion, sizes, classes, weights, self.n_classes)

    def node_counts(self, tree: Tree) -> np.ndarray:
        counts = zero_counts(tree.node_count, self.n_classes)
        counts[np.repeat(tree.leaves, self.leaf_n_classes), self.leaf_classes] = self.leaf_counts
        return tree.summed_up(counts)

    def node_weights(self, tree: Tree) -> np.ndarray:
        return tree.counts.sum(axis=1)

    def weight_shares(self, tree: Tree) -> np.ndarray:
        return (tree.counts / tree.counts[0].sum()).sum(axis=1)

    def node_values(self, tree: Tree) -> np.ndarray:
        shares = tree.deciding_counts / tree.deciding_counts.sum(axis=1)[:, None]
        return within_limits(shares, self.limits)[:, None]

    def impurity(self, tree: Tree) -> np.ndarray:
        out = np.empty(tree.node_count)
        impurities(self.criterion, tree.counts.copy(), out)
        return out

    def gains(self, tree: Tree) -> np.ndarray:
        """Without the [node, class] table: only two depths' counts are held at a time."""
        room = 2 << max(b - a for a, b in pairwise([0, *tree.depth_ends()])).bit_length()
        rings = np.empty((room, self.n_classes), np.int64), np.empty(room)
        gains = np.empty(len(tree.split_columns))
        cells = self.leaf_n_classes, self.leaf_classes, self.leaf_counts
        n_children, sizes, classes, counts = (a.astype(np.int64) for a in (tree.n_children, *cells))
        removed_impurities(self.criterion, n_children, (sizes, classes, counts), *rings, gains)
        return gains

    def keeping(self, tree: Tree, is_kept: np.ndarray, is_leaf: np.ndarray) -> Self:
        kept = self.with_counts(tree.counts[is_leaf])
        return kept if self.limits is None else replace(kept, limits=self.limits[is_kept])
