"""The slow, obvious learner: docs/splits.md, line by line, sorting everything at every node.

`X` is a float matrix in which NaN is missing, and `y` holds class numbers. A *tally* is a vector
of the weight of each class followed by a count of rows, so one sum carries both.
"""

import math
from collections import deque
from dataclasses import dataclass, field

import numpy as np

GAIN_UNITS = 2**36
RATIO_UNITS = 2**20


def cost(criterion, class_weights):
    """Return a node's impurity times its weight. Classes lie along the last axis."""
    c = np.asarray(class_weights, dtype=float)
    total = c.sum(axis=-1)
    if criterion == "gini":
        return total - (c**2).sum(axis=-1) / total
    if criterion == "error_rate":
        return total - c.max(axis=-1)
    return (c * np.log2(total[..., None] / np.where(c > 0, c, 1))).sum(axis=-1)


def whole(gain, node_weight):
    """Return a gain as the whole number by which it is compared."""
    return np.rint(GAIN_UNITS * gain / node_weight).astype(np.int64)


def weight(tally):
    return tally[..., :-1].sum(axis=-1)


def on_a_grid(weights):
    """Round weights up to a grid on which every sum is exact. Whole weights stay as they are."""
    step = 2.0 ** (math.ceil(math.log2(weights.sum())) - 52)
    return np.ceil(weights / step) * step


def midpoint(low, high):
    middle = float(low) / 2 + float(high) / 2
    return middle if middle < high else low


def tally_by_value(x, tallies):
    """Return the distinct values, ascending with NaN last, and the tally of each."""
    values, groups = np.unique(x, return_inverse=True)
    sums = np.zeros((len(values), tallies.shape[1]))
    np.add.at(sums, groups, tallies)
    return values, sums


@dataclass
class Split:
    column: int
    left: np.ndarray  # the tally of the left side
    missing_left: bool | None  # None where the node has no missing values
    threshold: float = math.nan
    levels: np.ndarray | None = None  # those on the left, where the column is categorical
    gain: float = 0.0

    def goes_left(self, X):
        x = X[:, self.column]
        known_left = x <= self.threshold if self.levels is None else np.isin(x, self.levels)
        return np.where(np.isnan(x), self.missing_left, known_left)


@dataclass(eq=False)
class Node:
    path: str  # the turns from the root, such as "LRL"
    rows: np.ndarray
    tally: np.ndarray
    split: Split | None = None
    children: list["Node"] = field(default_factory=list)


@dataclass
class Tree:
    criterion: str = "entropy"
    max_depth: int | None = None
    min_samples_split: int = 2
    min_samples_leaf: int = 1
    min_weight_fraction_leaf: float = 0.0
    max_leaf_nodes: int | None = None
    min_impurity_decrease: float = 0.0
    class_weight: dict[int, float] | None = None
    categorical_features: list[int] = field(default_factory=list)
    max_levels_per_split: int | None = None

    def fit(self, X, y, sample_weight=None):
        """Grow the tree and leave it in `nodes`, level by level and left to right."""
        classes, y = np.unique(y, return_inverse=True)
        ones = np.ones(len(y))
        sample_weight = ones if sample_weight is None else np.asarray(sample_weight, dtype=float)
        class_weight = np.array([(self.class_weight or {}).get(c, 1.0) for c in classes])
        weights = on_a_grid(sample_weight * class_weight[y])

        self.X = np.asarray(X, dtype=float)
        self.tallies = np.column_stack([np.eye(len(classes))[y] * weights[:, None], ones])
        self.observations = sample_weight if (sample_weight % 1 == 0).all() else ones
        self.total_weight = weights.sum()
        self.nodes = sorted(self.grow(np.flatnonzero(weights)), key=lambda n: (len(n.path), n.path))
        self.levels = {
            j: np.unique(self.X[(weights > 0) & ~np.isnan(self.X[:, j]), j])
            for j in self.categorical_features
        }
        return self

    def apply(self, X):
        """Return the number of each row's leaf."""
        X = np.array(X, dtype=float)
        for j, levels in self.levels.items():
            X[~np.isin(X[:, j], levels), j] = np.nan
        numbers = np.zeros(len(X), dtype=int)
        waiting = deque([np.arange(len(X))])
        for number, node in enumerate(self.nodes):
            rows = waiting.popleft()
            numbers[rows] = number
            if node.children:
                left = node.split.goes_left(X[rows])
                waiting += [rows[left], rows[~left]]
        return numbers

    def grow(self, rows):
        def urgency(node):
            return -whole(node.split.gain, self.total_weight), len(node.path), node.path

        nodes = [self.new_node("", rows)]
        ready = [node for node in nodes if node.split]
        while ready and (len(nodes) + 1) // 2 != self.max_leaf_nodes:
            node = min(ready, key=urgency) if self.max_leaf_nodes else ready[0]
            ready.remove(node)
            left = node.split.goes_left(self.X[node.rows])
            node.children = [
                self.new_node(node.path + "L", node.rows[left]),
                self.new_node(node.path + "R", node.rows[~left]),
            ]
            nodes += node.children
            ready += [child for child in node.children if child.split]
        return nodes

    def new_node(self, path, rows):
        """Return a leaf that holds the split it would take, if any."""
        node = Node(path, rows, self.tallies[rows].sum(axis=0))
        is_pure = np.count_nonzero(node.tally[:-1]) == 1
        if is_pure or len(path) == self.max_depth or len(rows) < self.min_samples_split:
            return node
        split = self.choose_split(node)
        if split and split.gain / self.total_weight >= self.min_impurity_decrease:
            if split.missing_left is None:
                split.missing_left = weight(split.left) > weight(node.tally - split.left)
            node.split = split
        return node

    def choose_split(self, node):
        """Compare the columns. `max` returns the first of equals, which settles every tie."""
        total = weight(node.tally)
        columns = [splits for j in range(self.X.shape[1]) if (splits := self.valid_splits(node, j))]
        if not columns:
            return None
        finalists = [self.highest_gain(node, splits) for splits in columns]

        def charged_gain(split):
            return whole(split.gain, total) - whole(self.charge(node, split.column), total)

        def sides(split):
            return weight(split.left), total - weight(split.left)

        def information(split):
            return cost("entropy", sides(split)) / total

        if self.criterion == "error_rate":
            finalists = [split for split in finalists if whole(split.gain, total) > 0]
            if not finalists:
                return max(columns[0], key=lambda split: min(sides(split)))

        if self.criterion == "gain_ratio":
            gains = [max(charged_gain(split), 0) for split in finalists]
            ratios = [
                round(RATIO_UNITS * (charged_gain(split) / GAIN_UNITS) / information(split))
                if gain * len(gains) >= sum(gains)
                else -math.inf
                for split, gain in zip(finalists, gains, strict=True)
            ]
            return finalists[np.argmax(ratios)]

        return max(finalists, key=charged_gain)

    def highest_gain(self, node, splits):
        parent = node.tally[:-1]
        left = np.array([split.left[:-1] for split in splits])
        after = cost(self.criterion, left) + cost(self.criterion, parent - left)
        gains = np.maximum(cost(self.criterion, parent) - after, 0.0)
        best = np.argmax(whole(gains, parent.sum()))
        splits[best].gain = gains[best]
        return splits[best]

    def charge(self, node, column):
        """Return what a categorical column pays for its choice of subsets, in units of gain."""
        if column not in self.categorical_features:
            return 0.0
        n_levels = len(np.unique(self.X[node.rows, column]))
        observations = self.observations[node.rows].sum()
        bit = weight(node.tally) / observations
        if self.criterion in ("gini", "error_rate"):
            bit *= min(0.5, cost(self.criterion, node.tally[:-1]) / weight(node.tally))
        return bit * math.log2(2 ** (n_levels - 1) - 1) * (1 + n_levels / observations) / 2

    def valid_splits(self, node, column):
        """Return a column's valid splits, in the order that settles ties."""
        values, tallies = tally_by_value(self.X[node.rows, column], self.tallies[node.rows])
        propose = self.subsets if column in self.categorical_features else self.cuts
        splits = list(propose(column, values, tallies))
        left = np.array([split.left for split in splits]).reshape(-1, len(node.tally))
        valid = self.is_large_enough(left) & self.is_large_enough(node.tally - left)
        return [splits[i] for i in np.flatnonzero(valid)]

    def is_large_enough(self, sides):
        enough_rows = sides[:, -1] >= max(self.min_samples_leaf, 1)
        return enough_rows & (weight(sides) >= self.min_weight_fraction_leaf * self.total_weight)

    def cuts(self, column, values, tallies):
        has_missing = np.isnan(values[-1])
        for low, high, left in zip(values, values[1:], tallies.cumsum(axis=0), strict=False):
            if not has_missing:
                yield Split(column, left, None, midpoint(low, high))
            elif math.isnan(high):
                yield Split(column, left, False, math.inf)
            else:
                yield Split(column, left, False, midpoint(low, high))
                yield Split(column, left + tallies[-1], True, midpoint(low, high))

    def subsets(self, column, levels, tallies):
        classes = tallies[:, :-1].sum(axis=0)
        heaviest = np.argsort(-classes, kind="stable")[: np.count_nonzero(classes)]
        known = ~np.isnan(levels)
        weights = weight(tallies)
        for c in heaviest[: 1 if len(heaviest) == 2 else 4]:
            order = np.argsort(tallies[:, c] / weights, kind="stable")
            for length in range(1, len(order)):
                sides = [
                    side
                    for side in (order[:length], order[length:])
                    if known[side].sum() <= (self.max_levels_per_split or math.inf)
                ]
                if sides:
                    left = min(sides, key=lambda side: weights[side].sum())
                    missing_left = None if known.all() else not known[left].all()
                    listed = levels[left[known[left]]]
                    yield Split(column, tallies[left].sum(axis=0), missing_left, levels=listed)
