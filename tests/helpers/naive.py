"""The slow, obvious learner: docs/splits.md, line by line, sorting everything at every node.

`X` is a float matrix in which NaN is missing, and `y` holds class numbers. A *tally* is a vector
of the weight of each class followed by a count of rows, so one sum carries both.
"""

import math
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress

import numpy as np
from scipy.special import xlogy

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


def on_a_grid(weights, total):
    """Round weights up to a grid on which every sum is exact. Whole weights stay as they are."""
    step = 2.0 ** (math.ceil(math.log2(total)) - 52)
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


def most_common(x, tallies):
    """Return the heaviest known value, the middle one on ties; NaN where none is known."""
    values, sums = tally_by_value(x[~np.isnan(x)], tallies[~np.isnan(x)])
    tied = values[weight(sums) == weight(sums).max(initial=0)]
    return tied[(len(tied) - 1) // 2] if len(tied) else math.nan


@dataclass
class Split:
    column: int
    branches: np.ndarray  # their tallies, without rows that go down all of them
    missing_branch: int | None  # None until chosen, where the search met no missing value
    threshold: float = math.nan
    levels: np.ndarray | None = None  # those on the left, or one a branch if `is_multiway`
    is_multiway: bool = False
    gain: float = 0.0

    def is_missing(self, x):
        return ~np.isin(x, self.levels) if self.is_multiway else np.isnan(x)

    def route(self, x):
        """Return the branch of each value."""
        if self.is_multiway:
            branches = np.searchsorted(self.levels, x)
        else:
            branches = x > self.threshold if self.levels is None else ~np.isin(x, self.levels)
        return np.where(self.is_missing(x), self.missing_branch or 0, branches)

    def shares(self, x, spread_missing):
        """Return the [value, branch] part of each value's row that goes down each branch."""
        shares = np.eye(len(self.branches))[self.route(x)]
        if spread_missing:
            shares[self.is_missing(x)] = weight(self.branches) / weight(self.branches).sum()
        return shares


@dataclass(eq=False)
class Node:
    path: tuple[int, ...]  # the branches taken from the root
    rows: np.ndarray
    tallies: np.ndarray  # one a row, with the part of its weight that came this way
    split: Split | None = None
    limits: tuple[float, float] = (-math.inf, math.inf)  # of its value, from monotonic splits
    children: list["Node"] = field(default_factory=list)

    @cached_property
    def tally(self):
        return self.tallies.sum(axis=0)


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
    categorical_split: str = "binary"
    missing: str = "learn"
    monotonic_cst: list[int] | None = None
    level_penalty: bool = True

    def fit(self, X, y, sample_weight=None):
        """Grow the tree and leave it in `nodes`, level by level and left to right."""
        classes, self.y = np.unique(y, return_inverse=True)
        ones = np.ones(len(y))
        sample_weight = ones if sample_weight is None else np.asarray(sample_weight, dtype=float)
        class_weight = np.array([(self.class_weight or {}).get(c, 1.0) for c in classes])
        weights = sample_weight * class_weight[self.y]
        weights = on_a_grid(weights, weights.sum())
        tallies = np.column_stack([np.eye(len(classes))[self.y] * weights[:, None], ones])

        self.X = np.asarray(X, dtype=float)
        self.observations = sample_weight if (sample_weight % 1 == 0).all() else ones
        self.total_weight = weights.sum()
        self.least_weight = self.min_weight_fraction_leaf * self.total_weight
        if self.missing == "fractional":
            row = max(weights[weights > 0].min(), weights[weights > 0].mean() / 10)
            self.least_weight = max(self.least_weight, self.min_samples_leaf * row) * (1 - 1e-9)
        root = self.new_node((), np.flatnonzero(weights), tallies[weights > 0])
        self.nodes = sorted(self.grow(root), key=lambda node: (len(node.path), node.path))
        self.levels = {
            j: np.unique(self.X[(weights > 0) & ~np.isnan(self.X[:, j]), j])
            for j in self.categorical_features
        }
        return self

    def apply(self, X):
        """Return the number of each row's leaf."""
        return self.arrivals(X, spread_missing=False).argmax(axis=1)

    def predict_proba(self, X):
        shares = [node.tally[:-1] / weight(node.tally) for node in self.nodes]
        return self.arrivals(X, self.missing == "fractional") @ shares

    def arrivals(self, X, spread_missing):
        """Return the [row, node] part of each row that ends at each node."""
        X = np.array(X, dtype=float)
        for j, levels in self.levels.items():
            X[~np.isin(X[:, j], levels), j] = np.nan
        parts = {self.nodes[0]: np.ones(len(X))}
        for node in self.nodes:
            if node.children:
                shares = node.split.shares(X[:, node.split.column], spread_missing)
                parts.update(zip(node.children, parts[node] * shares.T, strict=True))
        return np.column_stack([parts[node] * (not node.children) for node in self.nodes])

    def grow(self, root):
        def urgency(node):
            return -self.rounded_gain(node), len(node.path), node.path

        nodes, n_leaves = [root], 1
        ready = [root] if root.split else []
        while ready:
            node = min(ready, key=urgency) if self.max_leaf_nodes else ready[0]
            ready.remove(node)
            if n_leaves + len(node.split.branches) - 1 <= (self.max_leaf_nodes or math.inf):
                node.children = list(self.children(node))
                n_leaves += len(node.children) - 1
                nodes += node.children
                ready += [child for child in node.children if child.split]
        return nodes

    def rounded_gain(self, node):
        return whole(node.split.gain, self.total_weight)

    def children(self, node):
        x = self.values(node, node.split.column)
        for branch, shares in enumerate(node.split.shares(x, self.missing == "fractional").T):
            here = shares > 0
            tallies = node.tallies[here]
            tallies[:, :-1] = on_a_grid(tallies[:, :-1] * shares[here, None], self.total_weight)
            limits = self.limits_of_branch(node, branch)
            yield self.new_node((*node.path, branch), node.rows[here], tallies, limits)

    def direction(self, column):
        return self.monotonic_cst[column] if self.monotonic_cst else 0

    def sides(self, node, split):
        """Return the masks of the node's rows that go left and right."""
        goes_left = split.route(self.X[node.rows, split.column]) == 0
        return goes_left, ~goes_left

    def value(self, node, rows=slice(None)):
        """Return the share of the second class among some of a node's rows."""
        tally = node.tallies[rows].sum(axis=0)
        return tally[1] / weight(tally)

    def obeys(self, node, split):
        left, right = (self.value(node, side) for side in self.sides(node, split))
        (low, high), rise = node.limits, self.direction(split.column) * (right - left)
        return min(rise, min(left, right) - low, high - max(left, right)) >= -1e-12

    def limits_of_branch(self, node, branch):
        if not (direction := self.direction(node.split.column)):
            return node.limits
        values = [self.value(node, side) for side in self.sides(node, node.split)]
        middle, is_lower = np.clip(np.mean(values), *node.limits), (direction > 0) == (branch == 0)
        return (node.limits[0], middle) if is_lower else (middle, node.limits[1])

    def is_pure(self, node):
        return np.count_nonzero(node.tally[:-1]) == 1

    def values(self, node, column):
        """Return the column at a node, with missing values filled in where `missing` says so."""
        x, y = self.X[node.rows, column], self.y[node.rows]
        filled = x.copy()
        if self.missing == "class_most_common":
            for c in set(y[np.isnan(x)]):
                filled[np.isnan(x) & (y == c)] = most_common(x[y == c], node.tallies[y == c])
        if self.missing in ("most_common", "class_most_common"):
            filled[np.isnan(filled)] = most_common(x, node.tallies)
        return filled

    def new_node(self, path, rows, tallies, limits=Node.limits):
        """Return a leaf that holds the split it would take, if any."""
        node = Node(path, rows, tallies, limits=limits)
        if self.is_pure(node) or len(path) == self.max_depth or len(rows) < self.min_samples_split:
            return node
        split = self.choose_split(node)
        if split and split.gain / self.total_weight >= self.min_impurity_decrease:
            if split.missing_branch is None:
                split.missing_branch = self.default_branch(node, split)
            node.split = split
        return node

    def default_branch(self, node, split):
        """Return the branch of missing values, where the search has not placed them."""
        if self.missing in ("most_common", "class_most_common"):
            return int(split.route(most_common(self.X[node.rows, split.column], node.tallies)))
        weights = weight(split.branches)
        if split.is_multiway or self.missing == "fractional":
            return weights.argmax()
        return 0 if weights[0] > weights[1] else 1

    def score_scale(self, node):
        """Return the node's weight, or less where its cost is a small part of that."""
        share = cost(self.criterion, node.tally[:-1]) / weight(node.tally)
        return weight(node.tally) * min(2.0 ** math.frexp(4 * share)[1], 1)

    def choose_split(self, node):
        """Compare the columns. `max` returns the first of equals, which settles every tie."""
        total, scale = weight(node.tally), self.score_scale(node)
        columns = [splits for j in range(self.X.shape[1]) if (splits := self.valid_splits(node, j))]
        if not columns:
            return None
        finalists = [self.highest_gain(node, splits) for splits in columns]

        def charged_gain(split):
            return whole(split.gain, scale) - whole(self.charge(node, split.column), scale)

        def information(split):
            weights = weight(split.branches)
            return cost("entropy", [*weights, total - weights.sum()]) / total

        if self.criterion == "error_rate":
            finalists = [split for split in finalists if whole(split.gain, scale) > 0]
            if not finalists:
                return max(columns[0], key=lambda split: weight(split.branches).min())

        if self.criterion == "gain_ratio":
            gains = [max(charged_gain(split), 0) for split in finalists]
            ratios = [
                round(
                    RATIO_UNITS
                    * (charged_gain(split) / GAIN_UNITS * scale / total)
                    / information(split)
                )
                if gain * len(gains) >= sum(gains)
                else -math.inf
                for split, gain in zip(finalists, gains, strict=True)
            ]
            return finalists[np.argmax(ratios)]

        return max(finalists, key=charged_gain)

    def gains(self, node, splits):
        branches = np.array([split.branches[:, :-1] for split in splits])
        return cost(self.criterion, branches.sum(axis=1)) - cost(self.criterion, branches).sum(
            axis=1
        )

    def highest_gain(self, node, splits):
        gains = np.maximum(self.gains(node, splits), 0.0)
        best = np.argmax(whole(gains, self.score_scale(node)))
        splits[best].gain = gains[best]
        return splits[best]

    def charge(self, node, column):
        """Return what a categorical column pays for its choice of subsets, in units of gain."""
        is_charged = self.level_penalty and self.categorical_split == "binary"
        if column not in self.categorical_features or not is_charged:
            return 0.0
        n_levels = len(self.searched(node, column)[0])
        observations = self.observations[node.rows].sum()
        return math.log2(2 ** (n_levels - 1) - 1) * self.price_of_bit(node, n_levels, observations)

    def price_of_bit(self, node, n_levels, observations):
        bit = weight(node.tally) / observations
        if self.criterion in ("gini", "error_rate"):
            bit *= min(0.5, cost(self.criterion, node.tally[:-1]) / weight(node.tally))
        return bit * (1 + n_levels / observations) / 2

    def searched(self, node, column):
        """Return the distinct values that a split must tell apart, and their tallies."""
        values, tallies = tally_by_value(self.values(node, column), node.tallies)
        if self.missing == "fractional":
            return values[~np.isnan(values)], tallies[~np.isnan(values)]
        return values, tallies

    def valid_splits(self, node, column):
        """Return a column's valid splits, in the order that settles ties."""
        values, tallies = self.searched(node, column)
        if len(values) < 2:
            return []
        grouped = self.multiway if self.categorical_split == "multiway" else self.subsets
        propose = grouped if column in self.categorical_features else self.cuts
        splits = list(propose(node, column, values, tallies))
        if self.direction(column):
            splits = [split for split in splits if self.obeys(node, split)]
        return splits and list(compress(splits, self.are_large_enough(splits)))

    def are_large_enough(self, splits):
        branches = np.array([split.branches for split in splits])
        enough_rows = branches[..., -1] >= max(self.min_samples_leaf, 1)
        return (enough_rows & (weight(branches) >= self.least_weight)).all(axis=1)

    def cuts(self, node, column, values, tallies):
        has_missing = np.isnan(values[-1])
        lefts = tallies.cumsum(axis=0)
        cuts = np.stack([lefts, lefts[-1] - lefts], axis=1)
        for low, high, sides in zip(values, values[1:], cuts, strict=False):
            if not has_missing:
                yield Split(column, sides, None, midpoint(low, high))
            elif math.isnan(high):
                yield Split(column, sides, 1, math.inf)
            else:
                yield Split(column, sides, 1, midpoint(low, high))
                yield Split(column, sides + np.outer([1, -1], tallies[-1]), 0, midpoint(low, high))

    def multiway(self, node, column, levels, tallies):
        missing_branch = len(levels) - 1 if np.isnan(levels[-1]) else None
        listed = levels[~np.isnan(levels)]
        yield Split(column, tallies, missing_branch, levels=listed, is_multiway=True)

    def orderings(self, node, column, levels, tallies):
        """Yield the keys that order the levels, one way after another."""
        classes = tallies.sum(axis=0)[:-1]
        heaviest = np.argsort(-classes, kind="stable")[: np.count_nonzero(classes)]
        for c in heaviest[: 1 if len(heaviest) == 2 else 4]:
            yield tallies[:, c] / weight(tallies)

    def subsets(self, node, column, levels, tallies):
        total, known, weights = tallies.sum(axis=0), ~np.isnan(levels), weight(tallies)
        for keys in self.orderings(node, column, levels, tallies):
            order = np.argsort(keys, kind="stable")
            for length in range(1, len(order)):
                sides = [
                    side
                    for side in (order[:length], order[length:])
                    if known[side].sum() <= (self.max_levels_per_split or math.inf)
                ]
                if sides:
                    left = min(sides, key=lambda side: weights[side].sum())
                    tally = tallies[left].sum(axis=0)
                    branches = np.array([tally, total - tally])
                    missing_branch = None if known.all() else int(known[left].all())
                    yield Split(column, branches, missing_branch, levels=levels[left[known[left]]])


def median(y, weights, averages=True):
    """Return the lowest target with half of the weight up to it, or midway to the next at a tie."""
    order = np.argsort(y)
    passed, half = np.cumsum(weights[order]), weights.sum() / 2
    middle = y[order][[np.argmax(passed >= half), np.argmax(passed > half)]]
    return middle.mean() if averages else middle[0]


@dataclass
class RegressionTree(Tree):
    """The same with numbers in `y`. All rows are of one class, so a tally is (weight, rows)."""

    criterion: str = "squared_error"

    def fit(self, X, y, sample_weight=None):
        self.targets = np.asarray(y, dtype=float).reshape(len(y), -1)
        return super().fit(X, np.zeros(len(y)), sample_weight)

    def value(self, node, rows=slice(None)):
        return self.centres(node, rows)[0]

    def centres(self, node, rows=slice(None), averages=True):
        y, weights = self.targets[node.rows[rows]], node.tallies[rows, 0]
        if self.criterion == "absolute_error":
            return np.array([median(output, weights, averages) for output in y.T])
        return np.average(y, 0, weights)

    def costs(self, node, rows=slice(None)):
        """Return each output's, for some of a node's rows."""
        y, centres = self.targets[node.rows[rows]], self.centres(node, rows)
        if self.criterion == "poisson":
            with np.errstate(invalid="ignore"):
                return node.tallies[rows, 0] @ xlogy(y, y / centres)
        return node.tallies[rows, 0] @ abs(y - centres) ** (1 + (self.criterion == "squared_error"))

    def rough_costs(self, node):
        """Return what scales scores and charges: for Poisson, Pearson's statistic."""
        if self.criterion != "poisson":
            return self.costs(node)
        y, means = self.targets[node.rows], self.centres(node)
        return node.tallies[:, 0] @ (y - means) ** 2 / means

    def is_pure(self, node):
        return not np.ptp(self.targets[node.rows], axis=0).any()

    def score_scale(self, node):
        spread = np.ptp(self.targets[node.rows], axis=0).max()
        most = weight(node.tally) * spread ** (1 + (self.criterion == "squared_error"))
        return most * min(2.0 ** math.frexp(4 * self.rough_costs(node).mean() / most)[1], 1)

    def rounded_gain(self, node):
        fraction, exponent = math.frexp(node.split.gain)
        return math.ldexp(round(fraction * 2**32), exponent)

    def gains(self, node, splits):
        after = [
            sum(self.costs(node, side) for side in self.sides(node, split)) for split in splits
        ]
        return np.mean(self.costs(node) - after, axis=1)

    def valid_splits(self, node, column):
        def has_no_zero_mean(split):
            return all(self.centres(node, side).all() for side in self.sides(node, split))

        splits = super().valid_splits(node, column)
        return list(filter(has_no_zero_mean, splits)) if self.criterion == "poisson" else splits

    def price_of_bit(self, node, n_levels, observations):
        return self.rough_costs(node).mean() / observations / (1 + (self.criterion == "poisson"))

    def orderings(self, node, column, levels, tallies):
        x, y = self.X[node.rows, column], self.targets[node.rows]
        masks = [np.isnan(x) if np.isnan(level) else x == level for level in levels]
        centres = np.array([self.centres(node, mask, averages=False) for mask in masks])
        costs = whole(self.rough_costs(node) / y.shape[1], self.score_scale(node)) >> 8
        for k in np.argsort(-costs, kind="stable")[
            : 1 if self.criterion == "absolute_error" else 4
        ]:
            yield np.rint((centres[:, k] - y[:, k].min()) / (np.ptp(y[:, k]) or 1) * 2**31)
