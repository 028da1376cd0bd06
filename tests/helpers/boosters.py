"""Boosters with every choice made, and data for each loss."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from fasttree import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from tests.helpers.naive_boosting import NaiveBooster

FIXED = {
    "max_iter": 5,
    "learning_rate": 0.3,
    "max_leaf_nodes": 7,
    "min_samples_leaf": 9,
    "l2_regularization": 0.5,
}
_PLAIN = {"early_stopping": False, "max_features": 1.0, "subsample": 1.0, "random_state": 0}
LOSSES = ["binary", "multiclass", "squared_error", "absolute_error", "quantile", "poisson", "gamma"]
each_loss = pytest.mark.parametrize("loss", LOSSES)


def loss_parameters(loss):
    if loss in ("binary", "multiclass"):
        return {"loss": "log_loss"}
    return {"loss": loss} | ({"quantile": 0.75} if loss == "quantile" else {})


def booster(loss, /, **parameters):
    is_classifier = loss in ("binary", "multiclass")
    kind = HistGradientBoostingClassifier if is_classifier else HistGradientBoostingRegressor
    return kind(**FIXED | _PLAIN | loss_parameters(loss) | parameters)


def targets_for(loss, signal, rng):
    noisy = signal + rng.normal(size=len(signal)) / 2
    if loss in ("binary", "multiclass"):
        return np.digitize(noisy, [0] if loss == "binary" else [-0.8, 0, 0.7])
    if loss == "poisson":
        return rng.poisson(np.exp(signal)).astype(float)
    return np.exp(noisy) if loss == "gamma" else noisy


def boosting_problem(loss, n_rows, n_values=None, seed=0):
    """Five columns with some values missing; the last two are codes of 3 and 6 levels."""
    rng = np.random.default_rng(seed)
    X = rng.random((n_rows, 5))
    X = X if n_values is None else np.floor(X * n_values) / n_values
    X[:, 3:] = rng.integers([3, 6], size=(n_rows, 2))
    signal = 2 * X[:, 0] - 1 + np.sin(7 * X[:, 1]) * X[:, 2] + (X[:, 4] % 2 - 0.5) * X[:, 3] / 2
    X[:, 1::3][rng.random((n_rows, 2)) < 0.1] = np.nan
    return X, targets_for(loss, signal, rng)


def sparse_problem(loss, n_rows, n_values):
    """Values of both signs, some missing, in columns from nearly empty to full."""
    rng, shares = np.random.default_rng(0), np.append(np.geomspace(1e-4, 0.15, 58), [0.5, 1])
    X = np.ceil(rng.uniform(-0.5, 0.5, (n_rows, 60)) * n_values) / n_values
    X *= rng.random(X.shape) < shares
    signal = 3 * X[:, -6:].sum(axis=1)
    X[rng.random(n_rows) < 0.05, -2] = np.nan
    return X, targets_for(loss, signal, rng)


def staged_scores(model, X):
    """[round, row, score]"""
    if hasattr(model, "classes_"):
        return np.array([own.reshape(len(own), -1) for own in model.staged_decision_function(X)])
    predictions = np.array(list(model.staged_predict(X)))[:, :, np.newaxis]
    return np.log(predictions) if model.loss in ("poisson", "gamma") else predictions


def answers(model, X):
    return getattr(model, "predict_proba", model.predict)(X)


def assert_equals_naive(loss, n_rows=300, weights=None, **parameters):
    X, y = boosting_problem(loss, n_rows, n_values=12)
    naive = NaiveBooster(**FIXED | loss_parameters(loss) | parameters)
    every_weight = np.ones(n_rows) if weights is None else weights
    expected = np.array(list(naive.staged_scores(X, y, every_weight)))
    found = staged_scores(booster(loss, **parameters).fit(X, y, weights), X)
    assert np.ptp(expected[-1]) > 0.5
    assert_allclose(found[:, every_weight > 0], expected[:, every_weight > 0], atol=1e-3)


def uneven_weights(n_rows=300):
    """They also break the ties that gradients of only two sizes would have."""
    rng = np.random.default_rng(1)
    return rng.exponential(size=n_rows) * (rng.random(n_rows) > 0.1)
