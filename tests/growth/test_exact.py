"""The engine grows the oracle's tree, node for node, whatever its limits and threads."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from tests.conftest import (
    CRITERIA,
    WEIGHTS,
    Problem,
    assert_identical,
    fit,
    fit_problem,
    make_problem,
    pick,
    smooth_problem,
)
from tests.helpers import naive
from tests.helpers.oracle import LIMITS, assert_equals_oracle, every_criterion, new_rows


@pytest.fixture
def check(retune):
    """Return a function that checks a problem under the default limits, then under random ones."""

    def check(problem, seed=0, **params):
        X, y, sample_weight, categorical = problem
        oracle = naive.Tree(categorical_features=categorical, **params).fit(X, y, sample_weight)
        model = fit_problem(problem, **params)
        assert_equals_oracle(model, oracle)
        assert_array_equal(model.apply(new_rows(X)), oracle.apply(new_rows(X)))
        for n_jobs in (1, 2, 3):
            retune([seed, n_jobs, CRITERIA.index(oracle.criterion)])
            assert_equals_oracle(fit_problem(problem, n_jobs=n_jobs, **params), oracle)

    return check


@every_criterion
@pytest.mark.parametrize("weights", WEIGHTS)
@pytest.mark.parametrize("missing", [0.0, 0.25])
@pytest.mark.parametrize("classes", [2, 5])
def test_ordered_columns(check, criterion, weights, missing, classes):
    seed = 100 * classes + 10 * list(WEIGHTS).index(weights) + (missing > 0)
    problem = make_problem(seed, 150, classes=classes, ordered=5, missing=missing, weights=weights)
    check(problem, seed, criterion=criterion)


@every_criterion
@pytest.mark.parametrize("weights", WEIGHTS)
@pytest.mark.parametrize("classes", [2, 3, 6])
def test_categorical_columns(check, criterion, weights, classes):
    seed = 100 * classes + list(WEIGHTS).index(weights)
    problem = make_problem(
        seed, 150, classes=classes, ordered=1, levels=[2, 5, 20], missing=0.2, weights=weights
    )
    check(problem, seed, criterion=criterion)


@every_criterion
@pytest.mark.parametrize("limit", LIMITS)
def test_each_limit(check, criterion, limit):
    seed = list(LIMITS).index(limit)
    problem = make_problem(seed, 200, levels=[9], missing=0.2, weights="whole")
    check(problem, seed, criterion=criterion, **{limit: LIMITS[limit][-1]})


@pytest.mark.parametrize("seed", range(200))
def test_anything_at_once(check, seed):
    rng = np.random.default_rng(seed)
    problem = make_problem(
        seed,
        rows=pick(rng, [8, 20, 63, 65, 130, 300]),
        classes=pick(rng, [2, 2, 3, 4, 7]),
        ordered=pick(rng, [1, 2, 6]),
        levels=pick(rng, [[], [], [3], [4, 12], [2, 40]]),
        missing=pick(rng, [0.0, 0.05, 0.5, 1.0]),
        weights=pick(rng, list(WEIGHTS)),
    )
    limits = {name: pick(rng, values) for name, values in LIMITS.items() if rng.random() < 0.25}
    check(problem, seed, criterion=pick(rng, CRITERIA), **limits)


@every_criterion
@pytest.mark.parametrize(("classes", "weights"), [(2, "none"), (2, "real"), (4, "whole")])
def test_thousands_of_rows(check, criterion, classes, weights):
    rng = np.random.default_rng(classes)
    X, y = smooth_problem(3000, columns=3, classes=classes)
    X = X.astype(float)
    X[rng.random(len(y)) < 0.1, 1] = np.nan
    problem = Problem(X, y, WEIGHTS[weights](rng, len(y)), [])
    check(problem, classes, criterion=criterion, max_depth=7)


@every_criterion
def test_pure_noise_where_no_bin_can_be_ruled_out(check, criterion):
    rng = np.random.default_rng(0)
    problem = Problem(rng.normal(size=(1500, 2)), rng.integers(2, size=1500), None, [])
    check(problem, criterion=criterion, max_depth=6)


@every_criterion
@pytest.mark.parametrize(("levels", "classes"), [(255, 2), (256, 2), (257, 2), (400, 5)])
def test_more_levels_than_a_byte_holds(check, criterion, levels, classes):
    rng = np.random.default_rng(levels)
    codes = np.arange(2000) % levels
    y = np.where(rng.random(2000) < 0.2, 0, rng.integers(classes, size=levels)[codes])
    X = np.column_stack([y + rng.normal(scale=2, size=2000), 3.0 * codes])
    X[-50:, 1] = np.nan
    check(Problem(X, y, None, [1]), levels, criterion=criterion, max_depth=3)


@every_criterion
@pytest.mark.parametrize("classes", [40, 300])
def test_many_classes(check, criterion, classes):
    problem = make_problem(classes, 700, classes=classes, ordered=3, levels=[6], missing=0.1)
    check(problem, classes, criterion=criterion, max_depth=5)


@pytest.mark.parametrize("criterion", ["entropy", "gini"])
@pytest.mark.parametrize(
    ("rows", "classes", "total"),
    [(63, 7, 511), (63, 2, 512), (64, 8, 511), (63, 21, 67), (63, 21, 68), (63, 63, 63)],
)
def test_nodes_at_the_limits_of_one_word(check, criterion, rows, classes, total):
    rng = np.random.default_rng(total)
    X = np.column_stack([rng.permutation(rows) for _ in range(3)]).astype(float)
    X[0, 1:] = np.nan
    weights = np.append(np.ones(rows - 1), total - rows + 1)
    check(Problem(X, np.arange(rows) % classes, weights, [2]), criterion=criterion, max_depth=3)


@every_criterion
def test_ties_between_copied_and_mirrored_columns(check, criterion):
    x = np.arange(96.0)
    X = np.column_stack([x // 2, -x, x, x % 8, x % 8])
    check(Problem(X, (x // 3 % 2).astype(int), None, [4]), criterion=criterion)


@every_criterion
def test_ties_between_leaves(check, criterion):
    X = (np.arange(64)[:, None] >> np.arange(6) & 1).astype(float)
    y = (X[:, :4].sum(axis=1) % 2).astype(int)
    check(Problem(X, y, None, []), criterion=criterion, max_leaf_nodes=11)


@pytest.mark.parametrize(
    "dtype", ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8", ">f8", "O"]
)
def test_dtypes(dtype):
    X, y = smooth_problem(400, columns=3)
    kind = np.dtype(dtype).kind
    if kind == "b":
        X = X > 0
    elif kind in "iu":
        span = min(int(np.iinfo(dtype).max), 2**50) - 1
        X = (X - X.min() * (kind == "u")).astype(float)
        X = X / np.abs(X).max() * span
    X = X.astype(dtype)
    oracle = naive.Tree().fit(X, y)
    model = fit(X, y)
    assert_equals_oracle(model, oracle)
    assert_array_equal(model.apply(X), oracle.apply(X))


@pytest.mark.parametrize(
    "convert",
    [
        np.asfortranarray,
        lambda X: np.repeat(X, 2, axis=1)[:, ::2],
        lambda X: X[::-1].copy()[::-1],
        np.ndarray.tolist,
        pd.DataFrame,
        sparse.csr_array,
        sparse.csc_matrix,
    ],
    ids=["fortran", "strided", "reversed", "lists", "pandas", "csr", "csc"],
)
def test_containers(convert):
    X, y = smooth_problem(300, columns=3)
    X = np.where(np.abs(X) < 60, 0.0, X.astype(float))
    oracle = naive.Tree().fit(X, y)
    model = fit(convert(X), y)
    assert_equals_oracle(model, oracle)
    assert_array_equal(model.apply(convert(X)), oracle.apply(X))


@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_text_levels_are_numbered_in_sorted_order(dtype):
    X, y, _, _ = make_problem(0, 200, ordered=0, levels=[12])
    X[:20] = np.nan
    names = [None if np.isnan(code) else f"level {code:03.0f}" for code in X[:, 0]]
    model = fit(pd.DataFrame({"x": pd.Series(names, dtype=dtype)}), y)
    assert_equals_oracle(model, naive.Tree(categorical_features=[0]).fit(X, y))


@every_criterion
@pytest.mark.parametrize(
    "params",
    [
        {},
        {"max_features": 2},
        {"splitter": "random"},
        {"splitter": "random", "max_features": "sqrt"},
        {"max_features": 0.5, "max_leaf_nodes": 50},
        {"class_weight": "balanced", "min_samples_leaf": 3},
    ],
    ids=str,
)
@pytest.mark.parametrize("weights", ["none", "real"])
def test_threads_and_limits_change_no_bit(retune, criterion, params, weights):
    problem = make_problem(5, 3000, ordered=6, levels=[4, 300], missing=0.1, weights=weights)
    params = {"criterion": criterion, "random_state": 7, **params}
    expected = fit_problem(problem, n_jobs=1, **params)
    assert_identical(fit_problem(problem, n_jobs=4, **params), expected)
    for n_jobs in (1, 2, 5):
        retune([n_jobs, *str(params).encode()])
        assert_identical(fit_problem(problem, n_jobs=n_jobs, **params), expected)


@pytest.mark.parametrize("classes", [2, 6])
def test_threads_change_no_bit_of_a_large_tree(classes):
    X, y = smooth_problem(200_000, classes=classes)
    expected = fit(X, y, n_jobs=1)
    for n_jobs in (None, -1, 3):
        model = fit(X, y, n_jobs=n_jobs)
        assert_identical(model, expected)
        assert_array_equal(model.predict(X), y)


@every_criterion
def test_the_order_of_the_rows_changes_no_bit(criterion):
    X, y, weights, categorical = make_problem(3, 2000, levels=[8], missing=0.1, weights="dyadic")
    assert_identical(
        fit_problem(Problem(X[::-1], y[::-1], weights[::-1], categorical), criterion=criterion),
        fit_problem(Problem(X, y, weights, categorical), criterion=criterion),
    )
