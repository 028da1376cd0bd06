"""Regressors on shards have the splits and values of those in memory, to the bit."""

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fasttree import DecisionTreeRegressor, ExtraTreesRegressor, RandomForestRegressor, load
from tests.conftest import assert_same_splits, make_problem, pick
from tests.distributed.conftest import OPTIONS, constrained, from_frames, in_chunks, uneven_sizes

# From a signal of about 0 to 6. None is negative.
TARGETS = [
    lambda rng, signal: signal + rng.random(len(signal)),
    lambda rng, signal: rng.poisson(signal / 4),
    lambda rng, signal: 1e12 + signal + rng.random(len(signal)),
    lambda rng, signal: 1e4 ** (signal - 3) * (1 + rng.random(len(signal))),  # grids grow coarse
    lambda rng, signal: np.where(rng.random(len(signal)) < 0.01, 1e9, signal),
]
WEIGHTS = [
    lambda rng, n: None,
    lambda rng, n: None,
    lambda rng, n: rng.integers(4, size=n),
    lambda rng, n: 0.3 * rng.integers(1, 4, size=n),
    lambda rng, n: rng.random(n),
]


def assert_same_tree(model, other):
    assert_same_splits(model, other)
    assert_array_equal(model.tree_.value, other.tree_.value)
    assert_array_equal(model.tree_.n_node_samples, other.tree_.n_node_samples)
    assert_allclose(model.tree_.weighted_n_node_samples, other.tree_.weighted_n_node_samples)
    assert_allclose(model.tree_.impurity, other.tree_.impurity, rtol=1e-6)


@pytest.mark.parametrize("seed", range(72))
def test_any_partitions_give_the_tree_of_one_table(seed, retune_shards):
    rng, options = np.random.default_rng(seed), OPTIONS[seed % len(OPTIONS)]
    n_rows, levels = pick(rng, [150, 600]), pick(rng, [(), (2, 9), (300,)])
    X, signal, _, categorical = problem = make_problem(
        seed, n_rows, classes=7, levels=levels, missing=pick(rng, [0, 0.2])
    )
    n_outputs = 1 if "monotonic_cst" in options else pick(rng, [1, 1, 1, 3])
    y = np.column_stack([pick(rng, TARGETS)(rng, signal) for _ in range(n_outputs)])
    arrays = X, y, pick(rng, WEIGHTS)(rng, n_rows)
    options = constrained(options, problem, rng) | {
        "criterion": pick(rng, ["squared_error", "poisson"]),
        "max_depth": pick(rng, [2, 5]),
        "categorical_features": categorical or "from_dtype",
        "random_state": seed,
    }
    expected = DecisionTreeRegressor(**options).fit(*arrays)
    retune_shards(seed)
    sizes = uneven_sizes(rng, n_rows, int(rng.integers(1, 5)))
    lazy = [in_chunks(array, sizes) for array in arrays]
    assert_same_tree(DecisionTreeRegressor(**options).fit(*lazy), expected)


def smooth_numbers(n_rows):
    rng = np.random.default_rng(0)
    X = rng.random((n_rows, 4))
    return X, 2 * X[:, 0] + X[:, 1] * X[:, 2] + rng.random(n_rows)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", [RandomForestRegressor, ExtraTreesRegressor])
def test_without_a_bootstrap_the_forest_is_the_one_in_memory(kind, seed, retune_shards):
    X, y = smooth_numbers(300)
    options = {"bootstrap": False, "max_depth": 4, "max_features": 2, "random_state": seed}
    expected = kind(3, **options).fit(X, y)
    retune_shards(seed)
    forest = kind(3, **options).fit(in_chunks(X, (100, 0, 200)), y)
    for tree, other in zip(forest.estimators_, expected.estimators_, strict=True):
        assert_same_tree(tree, other)


@pytest.mark.parametrize("criterion", ["squared_error", "poisson"])
def test_a_forest_is_as_good_as_in_memory_whatever_the_room(criterion, tune, tmp_path):
    X, y = smooth_numbers(12_000)
    order = np.argsort(y[:2_000])
    lazy = da.from_array(X[order], 700), da.from_array(y[order], 700)
    forest = RandomForestRegressor(10, criterion=criterion, max_depth=5, random_state=0)
    expected = forest.fit(X[order], y[order]).score(X[2_000:], y[2_000:])
    forest.fit(*lazy).save(tmp_path / "forest")
    assert forest.score(X[2_000:], y[2_000:]) == pytest.approx(expected, abs=0.02)
    tune(job_bytes=40_000)
    assert_array_equal(forest.fit(*lazy).predict(X), load(tmp_path / "forest").predict(X))


@pytest.mark.parametrize("targets", ["age", ["age", "years", "one"]])
def test_frames_are_fitted_predicted_and_scored(targets, patients):
    frame = patients[0].assign(years=lambda f: 1e9 + f.age // 10, one=0.1)
    frame["weight"] = np.arange(len(frame)) // 100  # the first partition has none
    lazy = from_frames([frame[:70], frame[:0], frame[70:]])
    own, arguments = ([f[["ward", "dose"]], f[targets], f["weight"]] for f in (frame, lazy))
    expected = DecisionTreeRegressor(max_depth=3).fit(*own)
    model = DecisionTreeRegressor(max_depth=3).fit(*arguments)
    assert model.to_text() == expected.to_text()
    predicted = model.predict(arguments[0])
    assert isinstance(predicted, dd.Series) or list(predicted.columns) == targets
    assert_array_equal(predicted.compute(), expected.predict(own[0]))
    assert model.score(*arguments) == pytest.approx(expected.score(*own), rel=1e-6)


def test_outputs_may_lie_in_chunks_of_their_own():
    X, y = smooth_numbers(200)
    y = np.c_[y, X[:, 3]]
    lazy = da.from_array(X, (60, 2)), da.from_array(y, (45, 1))
    model, expected = (DecisionTreeRegressor(max_depth=3).fit(*both) for both in (lazy, (X, y)))
    assert_array_equal(model.predict(lazy[0]).compute(), expected.predict(X))
    assert model.score(*lazy) == pytest.approx(expected.score(X, y))


@pytest.mark.parametrize(("value", "score"), [(0.1, 1), (0.3, 0)])
def test_a_constant_target_scores_one_or_zero(value, score):
    X = da.zeros((30, 1), chunks=7)
    model = DecisionTreeRegressor().fit(X, np.full(30, 0.1))
    assert model.score(X, np.full(30, value)) == score


@pytest.mark.parametrize(
    ("last", "criterion", "message"),
    [
        (np.nan, "squared_error", "Partition 1.*is missing"),
        (np.inf, "squared_error", "Partition 1.*infinity"),
        ("high", "squared_error", "Partition 1.*'high', which is not a number"),
        (1e-200, "squared_error", "too small to square"),
        (-1, "poisson", "Partition 1.*no negative target"),
        (5, "poisson", "0 in every row that has weight"),
    ],
)
def test_bad_targets_are_refused(last, criterion, message):
    X = da.arange(4, chunks=2)[:, np.newaxis]
    model = DecisionTreeRegressor(criterion=criterion).fit(X, [1, 2, 3, 4])
    with pytest.raises(ValueError, match=message):
        model.fit(X, pd.Series([0, 0, 0, last]), [1, 1, 1, 0])
    assert list(model.predict(X).compute()) == [1, 2, 3, 4]


@pytest.mark.parametrize(
    ("kind", "name", "value"),
    [
        (DecisionTreeRegressor, "criterion", "absolute_error"),
        (DecisionTreeRegressor, "pruning", "reduced_error"),
        (DecisionTreeRegressor, "max_leaf_nodes", 5),
        (RandomForestRegressor, "criterion", "absolute_error"),
        (RandomForestRegressor, "oob_score", True),
    ],
)
def test_what_cannot_be_distributed_is_refused_by_name(kind, name, value):
    with pytest.raises(ValueError, match=f"{name}={value!r} cannot be distributed"):
        kind(**{name: value}).fit(da.zeros((4, 1)), np.arange(4))
