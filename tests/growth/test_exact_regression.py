"""Regression and constrained trees are the oracle's, whatever the engine's limits and threads."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from fasttree import DecisionTreeClassifier, DecisionTreeRegressor
from tests.conftest import CRITERIA, WEIGHTS, assert_same_splits, make_problem, pick
from tests.helpers import naive
from tests.helpers.numbers import each_criterion
from tests.helpers.oracle import LIMITS, assert_equals_oracle

# From ranks that depend on the columns. None is negative, so each suits every criterion.
TARGETS = {
    "smooth": lambda rng, ranks: ranks + rng.random(ranks.shape),
    "whole": lambda rng, ranks: ranks // 2 + rng.integers(2, size=ranks.shape),
    "mostly zero": lambda rng, ranks: (ranks > 4) * rng.integers(4, size=ranks.shape),
    "long tail": lambda rng, ranks: np.exp(ranks / 3 + rng.normal(size=ranks.shape)),
}


def random_case(seed, classes):
    rng = np.random.default_rng(seed)
    problem = make_problem(
        seed,
        rows=pick(rng, [8, 20, 40, 70]),
        classes=classes,
        ordered=pick(rng, [1, 2, 4]),
        levels=pick(rng, [[], [], [3], [2, 12]]),
        missing=pick(rng, [0.0, 0.05, 0.5]),
        weights=pick(rng, list(WEIGHTS)),
    )
    params = {name: pick(rng, values) for name, values in LIMITS.items() if rng.random() < 0.2}
    return rng, problem, params | {"level_penalty": rng.random() < 0.8}


def random_directions(rng, problem):
    n_columns = problem.X.shape[1]
    return [0 if j in problem.categorical else pick(rng, [-1, 0, 1]) for j in range(n_columns)]


@pytest.fixture
def check(retune):
    def check(learner, slow, problem, seed, params):
        X, y, weights, categorical = problem
        oracle = slow(categorical_features=categorical, **params).fit(X, y, weights)
        model = learner(categorical_features=categorical or "from_dtype", **params)
        assert_equals_oracle(model.fit(X, y, weights), oracle)
        for n_jobs in (1, 3):
            retune([seed, n_jobs])
            assert_equals_oracle(model.set_params(n_jobs=n_jobs).fit(X, y, weights), oracle)

    return check


@each_criterion
@pytest.mark.parametrize("seed", range(60))
def test_regression(check, criterion, seed):
    rng, problem, params = random_case(seed, classes=7)
    params.pop("class_weight", None)
    n_outputs = pick(rng, [1, 1, 1, 2, 5])
    ranks = (problem.y[:, None] + 3 * np.arange(n_outputs)) % 7
    y = TARGETS[pick(rng, list(TARGETS))](rng, ranks).astype(float)
    y[0] += 1  # never all zero
    if n_outputs == 1 and seed % 2:
        params["monotonic_cst"] = random_directions(rng, problem)
    params["criterion"] = criterion
    check(DecisionTreeRegressor, naive.RegressionTree, problem._replace(y=y), seed, params)


@pytest.mark.parametrize("seed", range(80))
def test_two_classes_under_constraints(check, seed):
    rng, problem, params = random_case(seed, classes=2)
    params |= {"criterion": pick(rng, CRITERIA), "monotonic_cst": random_directions(rng, problem)}
    check(DecisionTreeClassifier, naive.Tree, problem, seed, params)


@each_criterion
def test_sparse_matrices(criterion):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(90, 12)) * (rng.random((90, 12)) < 0.08)
    y = np.exp(X[:, :4].sum(axis=1) + rng.normal(size=90) / 3)
    model = DecisionTreeRegressor(criterion=criterion).fit(sparse.csr_array(X), y)
    assert_equals_oracle(model, naive.RegressionTree(criterion).fit(X, y))


@pytest.mark.parametrize("criterion", ["squared_error", "poisson"])
@pytest.mark.parametrize("targets", TARGETS)
@pytest.mark.parametrize("weights", ["none", "whole", "real"])
@pytest.mark.parametrize(
    "params",
    [{}, {"max_features": 2}, {"splitter": "random"}, {"min_samples_leaf": 4}, {"rises": True}],
    ids=str,
)
def test_threads_and_limits_change_no_bit(retune, criterion, targets, weights, params):
    """The screen's bounds differ with the limits, so a bound that is too high shows here."""
    X, ranks, sample_weight, categorical = make_problem(
        5, 3000, classes=7, ordered=6, levels=[4, 300], missing=0.1, weights=weights
    )
    y = TARGETS[targets](np.random.default_rng(0), ranks) + 1e6 * (targets == "smooth")
    if "rises" in params:
        params = {"monotonic_cst": [int(j not in categorical) for j in range(X.shape[1])]}

    def fit(n_jobs):
        model = DecisionTreeRegressor(criterion=criterion, random_state=7, n_jobs=n_jobs, **params)
        return model.set_params(categorical_features=categorical).fit(X, y, sample_weight)

    expected = fit(1)
    for n_jobs in (1, 4):
        retune([n_jobs, *str([params, targets, weights]).encode()])
        model = fit(n_jobs)
        assert_same_splits(model, expected)
        assert_array_equal(model.tree_.value, expected.tree_.value)
        assert_array_equal(model.tree_.impurity, expected.tree_.impurity)
