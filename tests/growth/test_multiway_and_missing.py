"""Multiway splits and each treatment of missing values give the oracle's tree and predictions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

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
from tests.helpers.oracle import LIMITS, MODES, assert_equals_oracle, every_criterion, new_rows

every_mode = pytest.mark.parametrize("mode", MODES, ids=lambda mode: "-".join(mode.values()))


@pytest.fixture
def check(retune):
    """Return a function that checks a problem under the default limits, then under random ones."""

    def check(problem, seed=0, **params):
        X, y, sample_weight, categorical = problem
        oracle = naive.Tree(categorical_features=categorical, **params).fit(X, y, sample_weight)
        model, rows = fit_problem(problem, **params), new_rows(X)
        assert_equals_oracle(model, oracle)
        assert_array_equal(model.apply(rows), oracle.apply(rows))
        assert_allclose(model.predict_proba(rows), oracle.predict_proba(rows), atol=1e-6)
        for n_jobs in (1, 3):
            retune([seed, n_jobs])
            assert_identical(fit_problem(problem, n_jobs=n_jobs, **params), model)

    return check


@every_mode
@every_criterion
@pytest.mark.parametrize("weights", ["none", "real"])
def test_mixed_columns(check, mode, criterion, weights):
    seed = 10 * MODES.index(mode) + CRITERIA.index(criterion)
    problem = make_problem(seed, 90, ordered=2, levels=[2, 5, 9], missing=0.2, weights=weights)
    check(problem, seed, criterion=criterion, max_depth=6, **mode)


@every_mode
@pytest.mark.parametrize("limit", [name for name in LIMITS if name != "max_levels_per_split"])
def test_each_limit(check, mode, limit):
    seed = list(LIMITS).index(limit)
    problem = make_problem(seed, 90, ordered=2, levels=[3, 6], missing=0.15, weights="real")
    check(problem, seed, **{limit: LIMITS[limit][-1]}, **mode)


@pytest.mark.parametrize("seed", range(140))
def test_anything_at_once(check, seed):
    rng, mode = np.random.default_rng(seed), MODES[seed % len(MODES)]
    problem = make_problem(
        seed,
        rows=pick(rng, [8, 20, 63, 65, 130]),
        classes=pick(rng, [2, 2, 3, 4, 7]),
        ordered=pick(rng, [0, 1, 3]),
        levels=pick(rng, [[3], [2, 3, 4], [4, 12], [2, 40]]),
        missing=pick(rng, [0.0, 0.05, 0.3, 0.3, 1.0]),
        weights=pick(rng, list(WEIGHTS)),
    )
    limits = {name: pick(rng, values) for name, values in LIMITS.items() if rng.random() < 0.25}
    if mode["categorical_split"] == "multiway":
        limits.pop("max_levels_per_split", None)
    check(problem, seed, criterion=pick(rng, CRITERIA), **limits, **mode)


@every_mode
def test_more_values_and_levels_than_a_byte_holds(check, mode):
    rng = np.random.default_rng(0)
    codes = np.arange(1200) % 300
    y = np.where(rng.random(1200) < 0.2, 0, rng.integers(3, size=300)[codes])
    X = np.column_stack([y + rng.normal(size=1200), 3.0 * codes])
    X[rng.random(X.shape) < 0.02] = np.nan
    check(Problem(X, y, WEIGHTS["real"](rng, 1200), [1]), max_depth=2, **mode)


@every_mode
@pytest.mark.parametrize(
    "params",
    [{}, {"max_features": 2}, {"splitter": "random"}, {"max_leaf_nodes": 50}],
    ids=str,
)
def test_threads_and_limits_change_no_bit(retune, mode, params):
    problem = make_problem(5, 3000, ordered=5, levels=[4, 12], missing=0.1, weights="real")
    params = {"random_state": 7, "max_depth": 10, **params, **mode}
    expected, rows = fit_problem(problem, n_jobs=1, **params), new_rows(problem.X)
    for n_jobs in (4, 1, 2, 5):
        model = fit_problem(problem, n_jobs=n_jobs, **params)
        assert_identical(model, expected)
        assert_array_equal(model.predict_proba(rows), expected.predict_proba(rows))
        retune([n_jobs, *str(params).encode()])


def test_one_light_row_does_not_let_the_others_be_divided_to_dust():
    X, y = smooth_problem(300, columns=10)
    X[np.random.default_rng(0).random(X.shape) < 0.3] = np.nan
    weights = np.append(1e-6, np.ones(299))
    assert fit(X, y, weights, missing="fractional").get_n_leaves() <= 10 * len(y)


def test_a_cap_on_listed_levels_is_refused_for_multiway_splits(patients):
    with pytest.raises(ValueError, match="max_levels_per_split"):
        fit(*patients, categorical_split="multiway", max_levels_per_split=2)
