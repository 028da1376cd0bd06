"""The booster against a slow one and scikit-learn's, and against itself on other threads."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import ensemble

from fasttree.runtime import tuning
from tests.helpers.boosters import (
    FIXED,
    answers,
    assert_equals_naive,
    booster,
    boosting_problem,
    each_loss,
    loss_parameters,
    sparse_problem,
    uneven_weights,
)


@each_loss
@pytest.mark.parametrize(
    "parameters",
    [{}, {"categorical_features": [3, 4], "l2_regularization": 0}, {"max_depth": 2}],
    ids=str,
)
def test_every_round_equals_the_naive_one(loss, parameters):
    assert_equals_naive(loss, weights=uneven_weights(), **parameters)


@pytest.mark.parametrize("loss", ["binary", "squared_error", "poisson", "gamma"])
@pytest.mark.parametrize(
    "parameters",
    [{}, {"monotonic_cst": [1, -1, 1, 0, 0]}, {"interaction_cst": [[0, 1], [1, 2], [3, 4]]}],
    ids=str,
)
def test_constraints_without_weights(loss, parameters):
    assert_equals_naive(loss, **parameters)


@pytest.mark.parametrize("loss", ["binary", "squared_error"])
def test_rows_enough_for_bundles_chunks_and_shards(loss):
    assert_equals_naive(loss, 12_000, categorical_features=[4], max_iter=2, learning_rate=0.5)


@pytest.mark.parametrize("loss", ["binary", "multiclass", "squared_error", "poisson", "gamma"])
def test_the_same_as_scikit_learn_on_few_values(loss):
    X, y = boosting_problem(loss, 2000, n_values=20)
    ours = booster(loss).fit(X, y)
    peer = getattr(ensemble, type(ours).__name__)(**FIXED, **loss_parameters(loss)).fit(X, y)
    assert_allclose(answers(ours, X), answers(peer, X), rtol=2e-3)


@each_loss
def test_threads_and_memory_change_nothing(loss, monkeypatch):
    X, y = boosting_problem(loss, 9000)
    X[:, 3] = np.arange(len(X)) * 7 % 400
    options = {"subsample": 0.7, "max_features": 0.7, "categorical_features": [3, 4]}
    options |= {"early_stopping": True, "max_iter": 3}
    weights = uneven_weights(len(X))
    alone = booster(loss, n_jobs=1, **options).fit(X, y, weights)
    limits = {"boosting_shard_cost": 0, "boosting_histogram_bytes": 0}
    monkeypatch.setattr(tuning, "TUNING", replace(tuning.TUNING, **limits))
    for n_jobs in (2, 3, 7):
        shared = booster(loss, n_jobs=n_jobs, **options).fit(X, y, weights)
        assert_array_equal(answers(shared, X), answers(alone, X))
        assert_array_equal(shared.validation_score_, alone.validation_score_)


@each_loss
@pytest.mark.parametrize("subsample", [1.0, 0.5])
def test_the_training_score_is_the_loss_of_the_trees_predictions(loss, subsample):
    """So rows took the ways in training that the thresholds and the lists of levels give them."""
    X, y = boosting_problem(loss, 3000)
    X[:, 3], weights = np.arange(len(X)) ** 2 // 9000, uneven_weights(len(X))
    y = y + (X[:, 3] % 2) * (loss != "binary")
    model = booster(loss, subsample=subsample, categorical_features=[3, 4], early_stopping=True)
    model.fit(X, y, weights, X_val=X, y_val=y, sample_weight_val=weights)
    assert model.n_iter_ == 5
    assert_allclose(model.train_score_, model.validation_score_, rtol=2e-5)


@each_loss
@pytest.mark.parametrize("n_jobs", [1, 3])
def test_a_sparse_matrix_of_few_values_gives_its_dense_copys_model(loss, n_jobs, monkeypatch):
    monkeypatch.setattr(tuning, "TUNING", replace(tuning.TUNING, boosting_shard_cost=0))
    (X, y), weights = sparse_problem(loss, 9000, 20), uneven_weights(9000)
    X[3:, :2] = 7, np.nan  # stored, but too nearly constant to be drawn
    dense, stored = (
        booster(loss, max_features=0.7, subsample=0.8, n_jobs=n_jobs).fit(table, y, weights)
        for table in (X, sparse.csr_array(X))
    )
    assert_array_equal(answers(stored, X), answers(dense, X))


def test_a_step_among_the_many_values_of_a_sparse_column_is_found():
    X, _ = sparse_problem("binary", 9000, 2**40)
    X, y = sparse.csc_array(X), X[:, -3] < -0.123
    model = booster("binary", max_iter=1, learning_rate=1, max_leaf_nodes=2).fit(X, y)
    assert_array_equal(model.apply(X).ravel() == 1, y)


def test_a_sparse_matrix_too_large_to_be_dense():
    rows = np.arange(200_000)
    X = sparse.csr_array((np.ones(len(rows)), (rows, np.where(rows % 3, rows, 0))))
    assert_array_equal(booster("binary").fit(X, rows % 3 == 0).predict(X), rows % 3 == 0)


def test_empty_columns_of_a_sparse_matrix_have_no_bins():
    y, n_columns = np.arange(100) % 2, 2**16
    X = sparse.csr_array((np.ones(100), (np.arange(100), y * 999)), (100, n_columns))
    model = booster("binary").fit(X, y)  # which loads the kernels
    tracemalloc.start()
    model.fit(X, y)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 500 * n_columns
