"""A fitted tree as flat, read-only arrays. Every learner makes one, and all else reads it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from itertools import pairwise
from math import isclose
from typing import TYPE_CHECKING, Any, Self, cast

import numpy as np

from fasttree.runtime.pickling import PicklesFields
from fasttree_kernels.grow.arrange import sum_up

if TYPE_CHECKING:
    from fasttree.model.class_counts import LeafCounts

# As in scikit-learn.
LEAF = -1
UNDEFINED = -2


def _frozen(array: np.ndarray) -> np.ndarray:
    array.flags.writeable = False
    return array


def narrowed(numbers: np.ndarray) -> np.ndarray:
    """A copy in the smallest dtype that holds these whole numbers, which are not negative."""
    largest = int(numbers.max(initial=0))
    return numbers.astype(np.min_scalar_type(largest) if largest < 2**32 else np.int64)


class _ReadOnly(PicklesFields):
    """For a dataclass whose arrays are never written."""

    def __post_init__(self) -> None:
        for value in vars(self).values():
            if isinstance(value, np.ndarray):
                _frozen(value)

    @property
    def nbytes(self: Any) -> int:
        """Of the fields' arrays."""
        return sum(getattr(getattr(self, field.name), "nbytes", 0) for field in fields(self))


@dataclass(frozen=True, eq=False, repr=False)
class Payload(_ReadOnly, ABC):
    """What a tree knows of its training targets. Each method gets the tree, which caches it."""

    weight_unit: float
    criterion: int

    @abstractmethod
    def node_weights(self, tree: "Tree") -> np.ndarray:
        """Whole multiples of `weight_unit`."""

    def weight_shares(self, tree: "Tree") -> np.ndarray:
        """Each node's part of the root's weight."""
        return tree.node_weights / tree.node_weights[0]

    @abstractmethod
    def node_values(self, tree: "Tree") -> np.ndarray:
        """As scikit-learn's `value`: [node, 1, class] or [node, output, 1]."""

    @abstractmethod
    def impurity(self, tree: "Tree") -> np.ndarray:
        """By node."""

    @abstractmethod
    def gains(self, tree: "Tree") -> np.ndarray:
        """By split, the weighted impurity that it removes, on any scale."""

    @abstractmethod
    def keeping(self, tree: "Tree", is_kept: np.ndarray, is_leaf: np.ndarray) -> Self:
        """For the subtree of the nodes in one mask, whose leaves are those in the other."""


@dataclass(frozen=True, eq=False, repr=False)
class Tree(_ReadOnly):
    """Nodes are numbered depth by depth from the root, 0, so a node's children are adjacent.

    The fields hold what cannot be derived, per split or per leaf and in small dtypes. The
    properties are per node, with scikit-learn's names where they apply, made when first read.

    Attributes
    ----------
    node_count, n_leaves, max_depth : int
    children_left, children_right
        The first and the last child, -1 at a leaf. Those between are children too.
    feature, threshold
        -2 at a leaf. A categorical split has the threshold NaN, and `left_levels`.
    missing_go_to_left, missing_branch
        Where missing values and unseen levels go.
    weighted_n_node_samples, impurity
        Of the training rows.
    depths, leaves
        Each node's depth, and the numbers of the nodes that are leaves.
    """

    n_children: np.ndarray

    split_columns: np.ndarray
    split_thresholds: np.ndarray  # values up to it go left; NaN at a categorical split
    split_remainders: np.ndarray  # what to add to a threshold that is too long for a float
    split_missing: np.ndarray  # the branch of missing values and unseen levels; 0 is the left
    split_n_levels: np.ndarray
    levels: np.ndarray  # each split's listed levels, ascending, end to end

    leaf_rows: np.ndarray
    payload: Payload

    n_features: int
    # A categorical split sends its ith level down branch i, and treats all others as missing; they
    # may have a last branch of their own. Otherwise it sends the listed levels left.
    is_multiway: bool = False
    # A missing value goes down every branch, in the shares of the training weight.
    spreads_missing: bool = False
    # How far each threshold may be rounded in print: see `margins_between`. By default, not at all.
    split_margins: np.ndarray = field(default_factory=lambda: np.zeros(0, np.uint8))

    def __post_init__(self) -> None:
        if not len(self.split_margins):
            object.__setattr__(self, "split_margins", np.zeros(len(self.split_columns), np.uint8))
        super().__post_init__()

    def __repr__(self) -> str:
        return f"<Tree of {self.node_count} nodes, {self.n_leaves} leaves, depth {self.max_depth}>"

    def copy(self) -> "Tree":
        """The same fields without the properties made so far, for a passing look at those."""
        return replace(self)

    def without_margins(self) -> "Tree":
        """For a tree grown on only some training rows: the others may be just at a threshold."""
        return replace(self, split_margins=np.zeros_like(self.split_margins))

    @property
    def node_count(self) -> int:
        return len(self.n_children)

    @property
    def n_leaves(self) -> int:
        return len(self.leaf_rows)

    @cached_property
    def max_depth(self) -> int:
        return len(self.depth_ends()) - 1

    @cached_property
    def splits(self) -> np.ndarray:
        """The numbers of the nodes that are not leaves."""
        return _frozen(np.flatnonzero(self.n_children))

    @cached_property
    def leaves(self) -> np.ndarray:
        return _frozen(np.flatnonzero(self.n_children == 0))

    def _by_node(self, by_split: np.ndarray, at_leaves: Any, dtype: type) -> np.ndarray:
        values: np.ndarray = np.full(self.node_count, at_leaves, dtype)
        values[self.splits] = by_split
        return _frozen(values)

    @cached_property
    def children_right(self) -> np.ndarray:
        return self._by_node(np.cumsum(self.n_children[self.splits], dtype=np.intp), LEAF, np.intp)

    @cached_property
    def children_left(self) -> np.ndarray:
        return _frozen(self.children_right - self.n_children + (self.n_children > 0))

    @cached_property
    def parents(self) -> np.ndarray:
        """-1 for the root."""
        return _frozen(np.append(-1, np.repeat(np.arange(self.node_count), self.n_children)))

    def depth_ends(self) -> list[int]:
        """For each depth, one more than the number of its last node."""
        last_children, ends = self.n_children.cumsum(dtype=np.intp), [1]
        while ends[-1] < len(last_children):
            ends.append(1 + last_children.item(ends[-1] - 1))
        return ends

    @cached_property
    def depths(self) -> np.ndarray:
        sizes = np.diff(self.depth_ends(), prepend=0)
        return _frozen(np.repeat(np.arange(len(sizes)), sizes))

    @cached_property
    def feature(self) -> np.ndarray:
        return self._by_node(self.split_columns, UNDEFINED, np.intp)

    @cached_property
    def threshold(self) -> np.ndarray:
        return self._by_node(self.split_thresholds, UNDEFINED, np.float64)

    @cached_property
    def missing_go_to_left(self) -> np.ndarray:
        return self._by_node(self.split_missing == 0, False, np.bool_)

    @cached_property
    def missing_branch(self) -> np.ndarray:
        return self._by_node(self.split_missing, 0, np.intp)

    @cached_property
    def margin(self) -> np.ndarray:
        """How far each node's threshold may be rounded in print."""
        return self._by_node(self.split_margins, 0, np.uint8)

    def exact_threshold(self, node: int) -> int | float:
        """The `threshold` of a `node`, but an integer where a float would lose digits."""
        threshold = self.threshold.item(node)
        if not 2**53 <= abs(threshold) <= 2**64:
            return threshold
        return int(threshold) + int(self.split_remainders[np.searchsorted(self.splits, node)])

    @cached_property
    def _level_bounds(self) -> np.ndarray:
        return np.append(0, np.cumsum(self._by_node(self.split_n_levels, 0, np.intp)))

    def left_levels(self, node: int) -> np.ndarray:
        """The numbers of the levels that a categorical split `node` lists, ascending."""
        return self.levels[self._level_bounds[node] : self._level_bounds[node + 1]].astype(np.intp)

    def summed_up(self, values: np.ndarray) -> np.ndarray:
        """Fill in, in place, the splits' numbers or rows, of `values` that only leaves have."""
        sum_up(self.n_children.astype(np.int64), values.reshape(len(values), -1))
        return _frozen(values)

    def sum_of_children(self, values: np.ndarray) -> np.ndarray:
        """Per node, the sum of its children's `values`."""
        return np.bincount(self.parents[1:], values[1:], self.node_count)

    def least_on_path(self, values: np.ndarray) -> np.ndarray:
        """Per node, the least of the `values` from the root to it; of a mask, whether all hold."""
        least = values.copy()
        for start, stop in pairwise(self.depth_ends()):
            np.minimum(values[start:stop], least[self.parents[start:stop]], out=least[start:stop])
        return least

    @cached_property
    def n_node_samples(self) -> np.ndarray:
        """The training rows of positive weight that reached each node."""
        rows = np.zeros(self.node_count, np.int64)
        rows[self.leaves] = self.leaf_rows
        return self.summed_up(rows)

    @property
    def node_weights(self) -> np.ndarray:
        """Each node's training weight, as a multiple of the payload's `weight_unit`."""
        return self.payload.node_weights(self)

    @cached_property
    def weighted_n_node_samples(self) -> np.ndarray:
        return _frozen(self.node_weights * self.payload.weight_unit)

    def whole_rows(self, node: int) -> int | None:
        """The training rows at a `node`, or None where some may be fractions of rows."""
        n_rows = self.n_node_samples.item(node)
        is_whole = not self.spreads_missing or isclose(self.weighted_n_node_samples[node], n_rows)
        return n_rows if is_whole else None

    @property
    def tie_tolerance(self) -> float:
        """Within which outputs tie. Parts of rows are rounded, so theirs are never exact."""
        return 1e-6 if self.spreads_missing else 0.0

    @cached_property
    def value(self) -> np.ndarray:
        """[node, 1, class] shares of the weight, or [node, output, 1] means or medians."""
        return _frozen(self.payload.node_values(self))

    @cached_property
    def impurity(self) -> np.ndarray:
        return _frozen(self.payload.impurity(self))

    def feature_importances(self) -> np.ndarray:
        """Each column's share of the impurity that the splits remove; zeros if they remove none."""
        gains = self.payload.gains(self)
        sums = np.bincount(self.split_columns, gains, self.n_features).astype(np.float64)
        return sums / sums.sum() if sums.any() else sums

    @property
    def class_counts(self) -> "LeafCounts":
        """The payload of a classifier's tree. Only such a tree has the next four properties."""
        return cast("LeafCounts", self.payload)

    @property
    def n_classes(self) -> int:
        """A number, and not an array as in scikit-learn."""
        return self.class_counts.n_classes

    @cached_property
    def counts(self) -> np.ndarray:
        """[node, class] weights, as multiples of the payload's `weight_unit`."""
        return self.class_counts.node_counts(self)

    @cached_property
    def deciding_counts(self) -> np.ndarray:
        """`counts`, but a leaf that no training row reached has its parent's."""
        if self.class_counts.leaf_n_classes.all():
            return self.counts
        nodes = np.where(self.counts.any(axis=1), np.arange(self.node_count), self.parents)
        return _frozen(self.counts[nodes])

    @cached_property
    def class_weights(self) -> np.ndarray:
        """[node, class] weights, in the user's units."""
        return _frozen(self.counts * self.payload.weight_unit)

    def split_fields(self, chosen: np.ndarray) -> dict[str, Any]:
        """The fields that have an entry per split, for the `chosen` mask or positions of splits."""
        names = [field.name for field in fields(self) if field.name.startswith("split_")]
        return {name: getattr(self, name)[chosen] for name in names}

    def keeping(self, is_split: np.ndarray) -> "Tree":
        """The subtree in which a node is split only if it and all above it are in `is_split`."""
        is_split = self.least_on_path(is_split & (self.n_children > 0))
        is_kept = np.append(True, is_split[self.parents[1:]])
        stays, is_leaf = is_split[self.splits], is_kept & ~is_split
        return replace(
            self,
            n_children=(self.n_children * is_split)[is_kept],
            levels=self.levels[np.repeat(stays, self.split_n_levels)],
            leaf_rows=narrowed(self.n_node_samples[is_leaf]),
            payload=self.payload.keeping(self, is_kept, is_leaf),
            **self.split_fields(stays),
        )
