"""Fixtures, generated problems and comparisons that the test modules share."""

import dataclasses
import math
import os
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fasttree

CRITERIA = ["entropy", "gini", "error_rate", "gain_ratio"]
SHAPE = ["children_left", "children_right", "feature", "threshold", "missing_go_to_left"]
COUNTS = ["n_node_samples", "weighted_n_node_samples", "class_weights", "impurity", "value"]

# Values of the engine's limits that make small inputs take the paths meant for large ones.
TUNING_CHOICES = {
    "max_bins": [3, 4, 7, 32, 256],
    "sample_rows": [1, 5, 50, 100_000],
    "pairwise_rows": [1, 2, 8, 64],
    "small_rows": [0, 0, 5, 63],
    "max_buckets": [2, 3, 16, 256],
    "histogram_cells": [1, 100, 1_000_000],
    "subtract_ratio": [0.0, 1.0, math.inf],
    "shared_cells": [1, 500, 10**9],
    "handover_rows": [1, 20, 10**9],
    "node_buffer": [4, 5, 64, 4096],
    "precise_rows": [1, 50, 100_000],
    "few_levels": [0, 3],
    "whole_tree_cells": [0],
}


def require_exact_peer_for_missing_values():
    """Older scikit-learn does not always find the best split where values are missing."""
    pytest.importorskip("sklearn", minversion="1.8")


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


@pytest.fixture
def retune(monkeypatch):
    """Return a function that sets the engine's limits at random, from a seed."""

    def retune(seed):
        rng = np.random.default_rng(seed)
        limits = {name: pick(rng, choices) for name, choices in TUNING_CHOICES.items()}
        tuning = dataclasses.replace(fasttree.runtime.tuning.TUNING, **limits)
        monkeypatch.setattr(fasttree.runtime.tuning, "TUNING", tuning)
        print(tuning)  # shown with a failure

    return retune


@pytest.fixture(scope="session")
def load_data():
    """Return a function that reads a set, such as "small/iris", as a frame and its labels."""
    folder = os.environ.get("FASTTREE_DATA")
    if not folder:
        pytest.skip("FASTTREE_DATA does not name a folder of data sets")

    def load_data(name):
        frame = pd.read_parquet(Path(folder) / f"{name}.parquet")
        return frame.drop(columns="target"), frame["target"].to_numpy()

    return load_data


@pytest.fixture
def patients():
    """A small frame with numbers, text and missing values, and labels that depend on them."""
    rng = np.random.default_rng(0)
    age = rng.uniform(20, 80, 300)
    ward = rng.choice(["east", "north", "south", "west"], 300)
    dose = np.where(rng.random(300) < 0.2, np.nan, rng.normal(size=300))
    risk = (age - 50) / 10 + 2 * np.isin(ward, ["east", "south"]) + rng.normal(size=300)
    frame = pd.DataFrame({"age": age, "ward": ward, "dose": dose})
    return frame, np.where(risk > 1, "ill", "well")


class Problem(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    sample_weight: np.ndarray | None
    categorical: list[int]


ORDERED_COLUMNS = [
    lambda rng, n: rng.normal(size=n),
    lambda rng, n: rng.normal(size=n).round(1),
    lambda rng, n: np.sort(rng.lognormal(sigma=5, size=n)),
    lambda rng, n: rng.integers(2, size=n),
    lambda rng, n: rng.integers(-3, 4, size=n),
    lambda rng, n: rng.exponential(size=n) * (rng.random(n) < 0.2),
    lambda rng, n: 1 + rng.integers(40, size=n) * np.finfo(float).eps,
    lambda rng, n: rng.choice([-np.inf, -1e308, -1.0, -0.0, 0.0, 1e308, 1.5e308, np.inf], n),
    lambda rng, n: np.full(n, 7.0),
]

WEIGHTS = {
    "none": lambda rng, n: None,
    "whole": lambda rng, n: rng.integers(5, size=n).astype(float),
    "dyadic": lambda rng, n: rng.integers(9, size=n) / 8,
    "real": lambda rng, n: rng.uniform(0.1, 3, n) * (rng.random(n) > 0.1),
}


def make_problem(seed, rows, *, classes=3, ordered=4, levels=(), missing=0.0, weights="none"):
    """Return awkward columns and noisy labels that depend on them.

    `levels` adds a categorical column of each size, and `missing` is the share of NaN in about
    half of the columns.
    """
    rng = np.random.default_rng(seed)
    columns = [pick(rng, ORDERED_COLUMNS)(rng, rows) for _ in range(ordered)]
    columns += [rng.integers(size, size=rows) * 3 for size in levels]
    signal = rng.normal(scale=0.4, size=rows)
    for j, column in enumerate(columns):
        values, ranks = np.unique(column, return_inverse=True)
        effects = rng.random(len(values))
        signal += rng.normal() * (np.sort(effects) if j < ordered else effects)[ranks]
    y = rng.permutation(classes)[signal.argsort().argsort() * classes // rows]

    order = rng.permutation(len(columns))
    X = np.column_stack(columns).astype(float)[:, order]
    X[rng.random(X.shape) < missing * rng.integers(2, size=X.shape[1])] = np.nan
    sample_weight = WEIGHTS[weights](rng, rows)
    if sample_weight is not None:
        sample_weight[0] = 1  # never all zero
    return Problem(X, y, sample_weight, np.flatnonzero(order >= ordered).tolist())


def smooth_problem(rows, columns=5, classes=2, seed=0):
    """Return continuous float32 columns and noisy labels that depend on the first three."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, columns))
    signal = X[:, 0] + X[:, 1] * X[:, 2] + rng.normal(scale=0.5, size=rows)
    return (100 * X).astype(np.float32), signal.argsort().argsort() * classes // rows


def column(values, dtype=None):
    return np.array(values, dtype=dtype).reshape(-1, 1)


def fit(X, y, sample_weight=None, **params):
    return fasttree.DecisionTreeClassifier(**params).fit(X, y, sample_weight=sample_weight)


def fit_problem(problem, **params):
    X, y, sample_weight, categorical = problem
    return fit(X, y, sample_weight, categorical_features=categorical or "from_dtype", **params)


def leaves(tree):
    return np.flatnonzero(tree.children_left == -1)


def listed_levels(tree):
    return {int(n): list(tree.left_levels(n)) for n in np.flatnonzero(np.isnan(tree.threshold))}


def assert_same_splits(model, other):
    for name in SHAPE:
        assert_array_equal(getattr(model.tree_, name), getattr(other.tree_, name), err_msg=name)
    assert listed_levels(model.tree_) == listed_levels(other.tree_)


def assert_identical(model, other):
    assert_same_splits(model, other)
    for name in COUNTS:
        assert_array_equal(getattr(model.tree_, name), getattr(other.tree_, name), err_msg=name)


def assert_probabilities(probabilities):
    assert (probabilities >= 0).all()
    assert_allclose(probabilities.sum(axis=1), 1)
