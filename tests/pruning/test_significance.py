"""Stopping at splits that are not significant."""

import numpy as np
import pytest
from scipy.stats import chi2_contingency

from fasttree.pruning import fitting
from tests.conftest import assert_same_splits, fit, fit_problem, make_problem

MULTIWAY = {"categorical_features": [0], "categorical_split": "multiway"}
NOISE = {
    "continuous": (lambda rng: rng.normal(size=(500, 5)), 0.5, {}),
    "two values": (lambda rng: rng.integers(2, size=(500, 5)), 0.5, {}),
    "rare class": (lambda rng: rng.normal(size=(500, 5)), 0.02, {}),
    "balanced": (lambda rng: rng.normal(size=(500, 5)), 0.02, {"class_weight": "balanced"}),
    "levels": (lambda rng: rng.integers(12, size=(500, 1)), 0.5, {"categorical_features": [0]}),
    "multiway": (lambda rng: rng.integers(12, size=(500, 1)), 0.5, MULTIWAY),
    "nearly an ID": (lambda rng: rng.integers(300, size=(600, 1)), 0.5, MULTIWAY),
}


@pytest.mark.parametrize("kind", NOISE)
def test_noise_leaves_one_leaf(kind):
    draw, share, params = NOISE[kind]
    rng, n_split = np.random.default_rng(0), 0
    for _ in range(200):
        X = draw(rng)
        n_split += fit(X, rng.random(len(X)) < share, significance=0.05, **params).get_depth() > 0
    assert n_split <= 16  # 10 are due, give or take 3


@pytest.mark.parametrize("params", [{}, {"criterion": "gini"}, {"missing": "fractional"}], ids=str)
def test_the_level_is_the_corrected_p_value(params):
    counts = np.array([[40, 10], [20, 30], [21, 30]])
    X = np.array([[value, 0] for value in range(3) for _ in range(2)])
    y = np.tile([0, 1], 3)
    table = [counts[0], counts[1:].sum(axis=0)]
    p = 2 * 2 * chi2_contingency(table, correction=False, lambda_="log-likelihood").pvalue
    for level, depth in [(p * 1.001, 1), (p * 0.999, 0)]:
        assert fit(X, y, counts.ravel(), significance=level, **params).get_depth() == depth


@pytest.mark.parametrize("seed", range(12))
def test_stopping_early_changes_nothing(monkeypatch, seed):
    problem = make_problem(seed, 600, levels=[5], missing=0.1, weights=["none", "whole"][seed % 2])
    params = {"significance": 0.2, "missing": ["learn", "fractional", "most_common"][seed % 3]}
    model = fit_problem(problem, **params)
    monkeypatch.setattr(fitting, "stopping_early", lambda rules, *_: rules)
    assert model.get_depth() > 0
    assert_same_splits(model, fit_problem(problem, **params))


def test_weights_are_copies():
    X, y, weights, _ = make_problem(0, 300, weights="whole")
    rows = np.repeat(np.arange(300), weights.astype(int))
    assert_same_splits(
        fit(X, y, weights, significance=0.05), fit(X[rows], y[rows], significance=0.05)
    )


def test_strong_signal_among_thousands_of_levels():
    X = np.repeat(np.arange(2000), 10)[:, None]
    assert fit(X, X[:, 0] % 2, significance=0.05, categorical_features=[0]).get_depth() == 1
