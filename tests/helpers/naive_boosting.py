"""A slow, obvious booster. It tries every threshold, so it is the oracle for columns of few values.

Levels are few enough to be split free of charge, so it tries every order's every cut of them too.
"""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import expit, softmax


def weighted_quantile(values, weights, share):
    order = np.argsort(values)
    return values[order][np.argmax(np.cumsum(weights[order]) >= share * weights.sum())]


@dataclass
class Leaf:
    rows: np.ndarray
    path: tuple = ()
    low: float = -np.inf
    high: float = np.inf


@dataclass
class NaiveBooster:
    loss: str
    max_iter: int
    learning_rate: float
    max_leaf_nodes: int
    min_samples_leaf: int
    l2_regularization: float
    quantile: float = 0.5
    max_depth: int = 99
    categorical_features: list = field(default_factory=list)
    monotonic_cst: list | None = None
    interaction_cst: list | None = None

    def staged_scores(self, X, y, weights):
        """The training rows' [row, score] after each round."""
        self.X, self.weights = X, weights
        scores = np.tile(self.start(y), (len(y), 1))
        for _ in range(self.max_iter):
            gradients, hessians = self.slopes(y, scores)
            for k in range(scores.shape[1]):
                self.g, self.h = gradients[:, k] * weights, hessians[:, k] * weights
                for leaf in self.grow():
                    scores[leaf.rows, k] += self.step(leaf, y - scores[:, 0])
            yield scores.copy()

    def start(self, y):
        if self.loss == "log_loss":
            logs = np.log(np.bincount(y, self.weights))
            return logs[1:] - logs[0] if len(logs) == 2 else logs - logs.mean()
        if self.loss in ("absolute_error", "quantile"):
            return [weighted_quantile(y, self.weights, self.quantile)]
        mean = np.average(y, weights=self.weights)
        return [mean if self.loss == "squared_error" else np.log(mean)]

    def slopes(self, y, scores):
        y, ones = y[:, np.newaxis], np.ones_like(scores)
        if self.loss == "log_loss":
            if scores.shape[1] == 1:
                return expit(scores) - y, expit(scores) * expit(-scores)
            shares = softmax(scores, axis=1)
            return shares - (y == np.arange(scores.shape[1])), shares * (1 - shares)
        if self.loss == "poisson":
            return np.exp(scores) - y, np.exp(scores)
        if self.loss == "gamma":
            return 1 - y / np.exp(scores), y / np.exp(scores)
        if self.loss == "squared_error":
            return scores - y, ones
        return (scores > y) * (1 - self.quantile) - (scores < y) * self.quantile, ones

    def step(self, leaf, residuals):
        if self.loss in ("absolute_error", "quantile"):
            own = residuals[leaf.rows], self.weights[leaf.rows]
            return self.learning_rate * weighted_quantile(*own, self.quantile)
        step = self.learning_rate * self.value(leaf, leaf.rows)
        return step if self.loss == "squared_error" else np.clip(step, -2, 2)

    def value(self, leaf, rows):
        newton = -self.g[rows].sum() / (self.h[rows].sum() + self.l2_regularization)
        return np.clip(newton, leaf.low, leaf.high)

    def worth(self, leaf, rows):
        value, size = self.value(leaf, rows), self.h[rows].sum() + self.l2_regularization
        return -2 * self.g[rows].sum() * value - size * value**2

    def grow(self):
        root = Leaf(np.flatnonzero(self.weights))
        leaves = [(root, *self.best_split(root))]
        while len(leaves) < self.max_leaf_nodes:
            best = max(range(len(leaves)), key=lambda i: leaves[i][1])
            if not leaves[best][2]:
                break
            leaves += [(child, *self.best_split(child)) for child in leaves.pop(best)[2]]
        return [leaf for leaf, _, _ in leaves]

    def best_split(self, leaf):
        best = 1e-9, ()
        for column in self.columns_for(leaf):
            direction = self.monotonic_cst[column] if self.monotonic_cst else 0
            for goes_left in self.cuts(leaf.rows, column):
                sides = leaf.rows[goes_left], leaf.rows[~goes_left]
                if min(map(len, sides)) < self.min_samples_leaf:
                    continue
                left, right = (self.value(leaf, rows) for rows in sides)
                gain = sum(self.worth(leaf, rows) for rows in sides) - self.worth(leaf, leaf.rows)
                if gain > best[0] * (1 + 1e-9) and direction * (right - left) >= 0:
                    path = *leaf.path, column
                    children = [Leaf(rows, path, leaf.low, leaf.high) for rows in sides]
                    if direction:
                        under, over = children[::direction]
                        under.high = over.low = (left + right) / 2
                    best = gain, children
        return best

    def columns_for(self, leaf):
        groups = self.interaction_cst or [range(self.X.shape[1])]
        allowed = {j for group in groups if set(leaf.path) <= set(group) for j in group}
        return sorted(allowed) if len(leaf.path) < self.max_depth else []

    def cuts(self, rows, column):
        values = self.X[rows, column]
        if column in self.categorical_features:
            _, levels = np.unique(values, return_inverse=True)
            values = (np.bincount(levels, self.g[rows]) / np.bincount(levels, self.h[rows]))[levels]
        known = np.unique(values[~np.isnan(values)])
        yield from (values <= value for value in known)
        yield from (~(values > value) for value in known)
