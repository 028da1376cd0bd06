"""C4.5, slowly and obviously: the rules of docs/classic.md, by recursion over weighted rows.

`X` is a float matrix in which NaN is missing. A *case* is a row with the part of its weight that
reached a node.
"""

import math
from dataclasses import dataclass, field
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from fasttree.model.class_counts import LeafCounts
from fasttree.model.tree import Tree, narrowed
from fasttree_kernels.workspace import ENTROPY
from tests.helpers.naive import midpoint

TOLERANCE = 1e-6


def bits(weights):
    """Return the entropy times the total weight, along the last axis; 0 where there is none."""
    weights = np.asarray(weights, dtype=float)
    total = weights.sum(axis=-1, keepdims=True)
    return (xlogy(weights, total) - xlogy(weights, weights)).sum(axis=-1) / math.log(2)


def at_least(a, b):
    return a >= b - TOLERANCE


def first_best(scores):
    """Return the position of the highest score. A later one must be clearly higher to win."""
    best = 0
    for position, score in enumerate(scores):
        if score > scores[best] + TOLERANCE:
            best = position
    return best


def estimated_errors(weight, errors, confidence=0.25):
    """Return the upper confidence limit of a leaf's errors."""
    if weight == 0:
        return 0.0
    if errors < 1:
        at_none = weight * (1 - confidence ** (1 / weight))
        return at_none + errors * (estimated_errors(weight, 1, confidence) - at_none)
    if errors + 0.5 >= weight:
        return weight
    z = NormalDist().inv_cdf(1 - confidence)
    f = (errors + 0.5) / weight
    spread = z * math.sqrt(f * (1 - f) / weight + z**2 / (4 * weight**2))
    return weight * (f + z**2 / (2 * weight) + spread) / (1 + z**2 / weight)


class Cases(NamedTuple):
    rows: np.ndarray
    weights: np.ndarray


@dataclass
class Split:
    column: int
    n_branches: int
    gain: float
    ratio: float
    threshold: float = math.nan  # NaN where the column is categorical

    def branches(self, X):
        """Return each row's branch, NaN where its value is missing."""
        x = X[..., self.column]
        if math.isnan(self.threshold):
            return x
        return np.where(np.isnan(x), np.nan, x > self.threshold)


@dataclass(eq=False)
class Node:
    cases: Cases
    counts: np.ndarray  # the weight of each class
    split: Split | None = None
    children: list["Node"] = field(default_factory=list)

    @property
    def weight(self):
        return self.counts.sum()

    @property
    def errors(self):
        return self.weight - self.counts.max()

    def as_leaf(self):
        return Node(self.cases, self.counts)

    def leaves(self):
        return [leaf for child in self.children for leaf in child.leaves()] or [self]


@dataclass
class C45:
    confidence: float = 0.25
    min_cases: float = 2
    prune: bool = True
    subtree_raising: bool = True
    max_depth: int | None = None
    categorical_features: list[int] = field(default_factory=list)

    def fit(self, X, y, sample_weight=None):
        """Leave the tree in `nodes`, level by level, and the one before pruning in `unpruned`."""
        self.classes, y = np.unique(y, return_inverse=True)
        weights = np.ones(len(y)) if sample_weight is None else np.asarray(sample_weight, float)
        X, self.y, weights = np.asarray(X, float)[weights > 0], y[weights > 0], weights[weights > 0]
        self.levels = {j: np.unique(X[~np.isnan(X[:, j]), j]) for j in self.categorical_features}
        self.X, self.total_weight = self.encoded(X), weights.sum()
        root = self.collapsed(self.grown(Cases(np.arange(len(X)), weights), depth=0))
        self.unpruned = level_by_level(root)
        self.nodes = level_by_level(self.pruned(root)) if self.prune else self.unpruned
        return self

    def encoded(self, X):
        """Return a copy with levels as their numbers, and unseen ones as missing."""
        X = np.array(X, dtype=float)
        for j, levels in self.levels.items():
            X[:, j] = np.where(np.isin(X[:, j], levels), levels.searchsorted(X[:, j]), np.nan)
        return X

    def leaf(self, cases):
        return Node(cases, np.bincount(self.y[cases.rows], cases.weights, len(self.classes)))

    def divided(self, cases, split):
        """Yield the cases of each branch."""
        branches = split.branches(self.X[cases.rows])
        missing = np.isnan(branches)
        known = np.bincount(
            branches[~missing].astype(int), cases.weights[~missing], split.n_branches
        )
        for branch, share in enumerate(known / known.sum()):
            weights = cases.weights * np.where(missing, share, branches == branch)
            yield Cases(cases.rows[weights > 0], weights[weights > 0])

    # Growing

    def grown(self, cases, depth):
        node = self.leaf(cases)
        is_large = at_least(node.weight, 2 * self.min_cases)
        if is_large and node.errors > TOLERANCE and depth != self.max_depth:
            node.split = self.choose_split(cases)
        if node.split:
            node.children = [self.grown(c, depth + 1) for c in self.divided(cases, node.split)]
        return node

    def choose_split(self, cases):
        columns = range(self.X.shape[1])
        splits = [split for j in columns if (split := self.column_split(cases, j))]
        many = [j for j in self.levels if at_least(len(self.levels[j]), 0.3 * self.total_weight)]
        gains = [s.gain for s in splits if s.column not in many or len(many) == len(columns)]
        if not gains:
            return None
        splits = [None, *(split for split in splits if split.gain >= np.mean(gains) - 0.001)]
        return splits[first_best([split.ratio if split else 0.0 for split in splits])]

    def column_split(self, cases, column):
        """Return the column's split, or None where it is not valid."""
        x, total = self.X[cases.rows, column], cases.weights.sum()
        known = ~np.isnan(x)
        values, groups = np.unique(x[known], return_inverse=True)
        table = np.zeros((len(values), len(self.classes)))
        np.add.at(table, (groups, self.y[cases.rows[known]]), cases.weights[known])

        def gain(branches):
            return (bits(table.sum(axis=0)) - bits(branches).sum(axis=-1)) / total

        def information(branches):
            return bits([*branches.sum(axis=-1), cases.weights[~known].sum()]) / total

        if column in self.levels:
            if at_least(table.sum(axis=1), self.min_cases).sum() < 2:
                return None
            ratio = gain(table) / information(table)
            return Split(column, len(self.levels[column]), gain(table), ratio)

        least = 0.1 * table.sum() / len(set(self.y))
        least = self.min_cases if at_least(self.min_cases, least) else min(least, 25)
        lefts, rights = table.cumsum(axis=0)[:-1], table[::-1].cumsum(axis=0)[::-1][1:]
        sides = np.stack([lefts, rights], axis=1)  # [cut, side, class]
        cuts = np.flatnonzero(at_least(sides.sum(axis=2), least).all(axis=1))
        if not len(cuts):
            return None
        cut = cuts[first_best(gain(sides[cuts]))]
        net_gain = gain(sides[cut]) - math.log2(len(cuts)) / total
        if net_gain <= TOLERANCE:
            return None
        everywhere = self.X[:, column]
        threshold = everywhere[everywhere <= midpoint(values[cut], values[cut + 1])].max()
        return Split(column, 2, net_gain, net_gain / information(sides[cut]), threshold)

    def collapsed(self, node):
        if sum(leaf.errors for leaf in node.leaves()) >= node.errors - 0.001:
            return node.as_leaf()
        return Node(node.cases, node.counts, node.split, list(map(self.collapsed, node.children)))

    # Pruning

    def pruned(self, node):
        if not node.children:
            return node
        node = Node(node.cases, node.counts, node.split, list(map(self.pruned, node.children)))
        last_first = node.children[::-1]
        heaviest = last_first[first_best([child.weight for child in last_first])]
        raised = self.recounted(heaviest, node.cases)
        as_leaf, as_is = self.estimate(node.as_leaf()), self.estimate(node)
        as_raised = self.estimate(raised) if self.subtree_raising else math.inf
        if at_least(min(as_is, as_raised) + 0.1, as_leaf):
            return node.as_leaf()
        return self.pruned(raised) if at_least(as_is + 0.1, as_raised) else node

    def estimate(self, node):
        leaves = node.leaves()
        return sum(estimated_errors(leaf.weight, leaf.errors, self.confidence) for leaf in leaves)

    def recounted(self, node, cases):
        """Return a tree with the splits of `node`, and the counts that these cases give it."""
        new = self.leaf(cases)
        if node.children:
            new.split = node.split
            new.children = list(map(self.recounted, node.children, self.divided(cases, node.split)))
        return new

    # Predicting

    def predict_proba(self, X):
        return np.array([self.distribution(self.nodes[0], row) for row in self.encoded(X)])

    def predict(self, X):
        return self.classes[[first_best(shares) for shares in self.predict_proba(X)]]

    def distribution(self, node, row):
        if node.children:
            branch = node.split.branches(row)
            if np.isnan(branch):
                reached = [child for child in node.children if child.weight]
                return sum(c.weight * self.distribution(c, row) for c in reached) / node.weight
            if (child := node.children[int(branch)]).weight:
                return self.distribution(child, row)
        return node.counts / node.weight

    def to_tree(self, unpruned=False):
        """Return the tree as the library stores one."""
        nodes = self.unpruned if unpruned else self.nodes
        inner = [node for node in nodes if node.children]
        leaves = [node for node in nodes if not node.children]
        listed = [range(len(self.levels.get(node.split.column, ()))) for node in inner]
        unit = 2.0 ** (math.ceil(math.log2(nodes[0].weight)) - 52)

        def numbers(values):
            return narrowed(np.array(list(values), dtype=np.int64))

        no_counts = LeafCounts(unit, ENTROPY, None, None, None, len(self.classes))
        return Tree(
            n_children=numbers(len(node.children) for node in nodes),
            split_columns=numbers(node.split.column for node in inner),
            split_thresholds=np.array([node.split.threshold for node in inner], dtype=float),
            split_remainders=np.zeros(len(inner), dtype=np.int16),
            split_missing=numbers(first_best([c.weight for c in n.children]) for n in inner),
            split_n_levels=numbers(map(len, listed)),
            levels=numbers(level for levels in listed for level in levels),
            leaf_rows=numbers(len(leaf.cases.rows) for leaf in leaves),
            payload=no_counts.with_counts(
                np.rint([leaf.counts / unit for leaf in leaves]).astype(np.int64)
            ),
            n_features=self.X.shape[1],
            is_multiway=True,
            spreads_missing=True,
        )


def level_by_level(root):
    nodes = [root]
    for node in nodes:
        nodes += node.children
    return nodes


def as_matrix(frame):
    """Return a pandas frame as floats, with text in sorted order, and where the text was."""
    categorical = [j for j, dtype in enumerate(frame.dtypes) if dtype.kind == "O"]
    columns = [
        x.rank(method="dense") if j in categorical else x for j, (_, x) in enumerate(frame.items())
    ]
    return np.column_stack([x.to_numpy(float, na_value=np.nan) for x in columns]), categorical
