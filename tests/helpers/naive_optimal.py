"""The optimal tree, by trying every tree. Only identical subproblems are shared."""

import functools
from typing import NamedTuple

import numpy as np


class Best(NamedTuple):
    error: float
    n_nodes: int
    leaves: frozenset  # of each leaf's rows


def left_sides(values, is_categorical):
    """In the order that breaks ties."""
    is_missing = np.isnan(values)
    yield is_missing
    for value in np.unique(values[~is_missing]):
        known = values == value if is_categorical else values <= value
        yield known
        yield known | is_missing


def best_tree(X, y, weights, categorical, max_depth, least_rows=1, least_weight=0):
    """The weights' sums must be exact."""

    def is_enough(rows):
        return len(rows) >= least_rows and weights[rows].sum() >= least_weight

    @functools.cache
    def solve(rows, depth):
        at = np.array(rows)
        totals = np.bincount(y[at], weights[at])
        best = Best(totals.sum() - totals.max(), 1, frozenset([rows]))
        for column in range(X.shape[1] if depth and best.error else 0):
            for is_left in left_sides(X[at, column], column in categorical):
                if is_enough(at[is_left]) and is_enough(at[~is_left]):
                    left = solve(tuple(at[is_left].tolist()), depth - 1)
                    right = solve(tuple(at[~is_left].tolist()), depth - 1)
                    cost = left.error + right.error, left.n_nodes + right.n_nodes + 1
                    if cost < best[:2]:
                        best = Best(*cost, left.leaves | right.leaves)
        return best

    return solve(tuple(np.flatnonzero(weights).tolist()), max_depth)


def training_error(model, X, y, weights=None):
    return np.sum((model.predict(X) != y) * (1 if weights is None else weights))
