"""Compile every kernel now, so that no later call waits; for container builds."""

import argparse
from importlib.util import find_spec
from itertools import product
from typing import Any

import numpy as np
from scipy import sparse
from tqdm import tqdm

import fasttree
from fasttree.cli.measure import timed
from fasttree.probability import BayesNetwork

_ROWS = 200


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It takes none."""


def run(args: argparse.Namespace) -> None:
    print(f"The kernels are ready, after {timed(compile_kernels)[1]:.1f} s.")


def compile_kernels() -> None:
    """Do a small job of every kind, since a kernel compiles for the types that it is given."""
    rng = np.random.default_rng(0)
    X = rng.integers(8, size=(_ROWS, 3)).astype(float)
    y = (X.sum(axis=1) + rng.normal(size=_ROWS) > 10).astype(int)
    X[::10, 0] = np.nan
    # Small whole weights and all others are held in different types.
    jobs = [(model, weights) for model in _models() for weights in (None, rng.random(_ROWS))]
    for model, weights in tqdm(jobs, "Compiling", leave=False, disable=None):
        _use(model.fit(X, y, weights), X)
    ones = sparse.eye(_ROWS)
    for weights in (None, rng.random(_ROWS)):
        fasttree.DecisionTreeClassifier().fit(ones, y, weights).predict(ones)
    fasttree.HistGradientBoostingClassifier(max_iter=1).fit(ones, y)
    _compile_regressors(X, y, rng.random(_ROWS))
    of_many_classes = fasttree.RandomForestClassifier(8, max_depth=3, categorical_features=[1])
    of_many_classes.fit(X, np.arange(_ROWS) % 9).predict(X)
    tree = fasttree.DecisionTreeClassifier().fit(X, y)
    tree.decision_path(X)
    tree.shap_values(X)
    tree.shap_values(X, background=X)
    wide = rng.integers(9, size=(_ROWS, 100))  # a small tree reads such a table on demand
    fasttree.DecisionTreeClassifier().fit(wide, y).predict(wide)
    fasttree.mutual_information(X, y)
    # Long columns of objects, and of small integers, have kernels of their own.
    fasttree.JointClassifier().fit(np.full((2**17, 1), "a", object), np.zeros(2**17))
    fasttree.entropy(np.zeros(2**17, np.uint8))
    # Only a class of many rules is searched by climbing: here, one rule for each of 20 levels.
    levels = np.arange(2 * _ROWS)[:, np.newaxis] % 40
    fasttree.RuleListClassifier(categorical_features=[0]).fit(levels, levels[:, 0] % 2)
    _compile_neighbors(np.nan_to_num(X), y)
    _compile_networks()
    if find_spec("dask") and find_spec("distributed"):
        _compile_shards(rng)


def _models() -> list[Any]:
    tree, forest = fasttree.DecisionTreeClassifier, fasttree.RandomForestClassifier
    return [
        tree(),
        *(tree(pruning=way) for way in ("pessimistic", "reduced_error", "cost_complexity")),
        tree(pruning="reduced_error", pruning_loss="log_loss"),
        fasttree.C45Classifier(),
        fasttree.OptimalTreeClassifier(time_limit=None),
        fasttree.RuleListClassifier(),
        fasttree.HistGradientBoostingClassifier(max_iter=8),
        forest(8, max_depth=3, categorical_features=[1]),  # enough to be swept
        forest(2, max_samples=2**17, class_weight={0: 1e6}),
    ]


def _use(model: Any, X: np.ndarray) -> None:
    for rows in (X, X.astype(np.float32), np.nan_to_num(X).astype(np.int64)):
        model.predict_proba(rows)
        model.apply(rows)
    getattr(model, "feature_importances_", None)


def _compile_regressors(X: np.ndarray, y: np.ndarray, heavy: np.ndarray) -> None:
    """Means and medians are kept in different types."""
    for criterion, weights in product(("squared_error", "absolute_error"), (None, heavy)):
        model = fasttree.DecisionTreeRegressor(criterion=criterion, pruning="cost_complexity")
        model.fit(X, y, weights).set_params(pruning=None).fit(sparse.eye(_ROWS), y, weights)


def _compile_neighbors(X: np.ndarray, y: np.ndarray) -> None:
    for rows in (X.astype(np.int16), X.astype(np.int64), sparse.csr_array(X)):
        model = fasttree.KNeighborsClassifier().fit(rows, y)
        model.predict(rows[:1])  # too few to build a tree for
        model.predict(rows)


def _compile_networks() -> None:
    for size in (20, 300):  # codes of one byte, and of four
        rows = np.arange(size)[:, np.newaxis] % [2, size]
        BayesNetwork.from_data(rows, max_bins=None).log_probability(rows)


def _compile_shards(rng: np.random.Generator) -> None:
    import dask
    import dask.array as da

    X, y = da.from_array(rng.random((10 * _ROWS, 2))), rng.integers(2, size=10 * _ROWS)
    # With no memory to spare, no node is small enough to be gathered.
    with dask.config.set({"scheduler": "synchronous", "fasttree.memory": 1}):
        for weights in (None, rng.random(len(y))):
            for tree in (fasttree.DecisionTreeClassifier, fasttree.DecisionTreeRegressor):
                tree(max_depth=2).fit(X, y, weights)
