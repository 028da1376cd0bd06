"""Clouds of points, and their nearest neighbors by measuring every pair."""

import numpy as np
from numpy.testing import assert_array_equal

from fasttree import KNeighborsClassifier

SHAPES = {
    "gaussian": lambda rng, size: rng.normal(size=size),
    "float32": lambda rng, size: rng.normal(1000, size=size).astype(np.float32),
    "ties": lambda rng, size: rng.integers(3, size=size) / 10,
    "near ties": lambda rng, size: rng.integers(3, size=size) + rng.normal(size=size) * 1e-9,
    "rare": lambda rng, size: rng.random(size) < 0.01,
    "constant": lambda rng, size: np.full(size, 0.1),
    "far clusters": lambda rng, size: rng.integers(3, size=(size[0], 1)) * 1e12 + rng.random(size),
    "last digit": lambda rng, size: 1 + rng.integers(3, size=size) * np.finfo(float).eps,
    "any size": lambda rng, size: rng.normal(size=size) * 10.0 ** rng.integers(-320, 149, size),
    "any size of row": lambda rng, size: (
        rng.normal(size=size) * 10.0 ** rng.integers(-170, 149, (size[0], 1))
    ),
    "underflow": lambda rng, size: rng.normal(size=size) * 1e-162,
}


def fit_neighbors(X, k=5, **params):
    return KNeighborsClassifier(k, **params).fit(X, np.arange(np.shape(X)[0]) % 3)


def measure_every_pair(X, queries, k, skips_own=False):
    squares = np.zeros((len(queries), len(X)))
    for j in range(X.shape[1]):
        squares += np.subtract.outer(queries[:, j].astype(float), X[:, j].astype(float)) ** 2
    if skips_own:
        np.fill_diagonal(squares, np.inf)
    rows = np.argsort(squares, axis=1, kind="stable")[:, :k]
    return np.sqrt(np.take_along_axis(squares, rows, 1)), rows


def assert_same(found, expected):
    assert_array_equal(found[1], expected[1])
    assert_array_equal(found[0], expected[0])
