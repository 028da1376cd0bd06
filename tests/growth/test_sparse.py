"""A sparse matrix gives the trees and the predictions of its dense copy."""

import dataclasses
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.base import clone

import fasttree
from tests.conftest import CRITERIA, WEIGHTS, assert_identical, fit, make_problem, pick
from tests.helpers.oracle import LIMITS


@pytest.fixture
def keep_sparse(retune, monkeypatch):
    """Return a function that sets random limits, under which no sparse matrix is binned."""

    def keep_sparse(seed):
        retune(seed)
        limits = dataclasses.replace(fasttree.runtime.tuning.TUNING, sparse_share=1.0)
        monkeypatch.setattr(fasttree.runtime.tuning, "TUNING", limits)

    return keep_sparse


def sparse_problem(seed, missing=0.1):
    """Columns from empty to full, and some stored zeros."""
    rng = np.random.default_rng(seed)
    kinds = {"classes": pick(rng, [2, 5]), "weights": pick(rng, list(WEIGHTS))}
    X, y, weights, _ = make_problem(seed, 300, ordered=12, missing=missing, **kinds)
    X[rng.random(X.shape) >= rng.choice([0, 0.01, 0.1, 0.5, 1], X.shape[1])] = 0
    stored = sparse.csr_array(X)
    stored.data[::17] = 0
    return stored, y, weights


@pytest.mark.parametrize("seed", range(60))
def test_trees(keep_sparse, seed):
    rng, (X, y, weights) = np.random.default_rng(seed), sparse_problem(seed)
    choices = LIMITS | {"max_features": [1, 4], "splitter": ["random"]}
    parameters = {name: pick(rng, some) for name, some in choices.items() if rng.random() < 0.2}
    parameters |= {"criterion": CRITERIA[seed % 4], "random_state": seed, "n_jobs": 1 + seed % 3}
    expected = fit(X.toarray(), y, weights, **parameters)
    keep_sparse(seed)
    assert_identical(fit(X, y, weights, **parameters), expected)


@pytest.mark.parametrize("seed", range(16))
def test_c45(keep_sparse, seed):
    X, y, weights = sparse_problem(seed, missing=0.1 * (seed % 8 == 0))
    model = fasttree.C45Classifier(prune=seed % 2 == 0)
    expected = clone(model).fit(X.toarray(), y, weights)
    keep_sparse(seed)
    assert_identical(model.fit(X, y, weights), expected)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("kind", [fasttree.RandomForestClassifier, fasttree.ExtraTreesClassifier])
def test_forests(keep_sparse, kind, seed):
    X, y, weights = sparse_problem(seed)
    expected = kind(5, random_state=seed).fit(X.toarray(), y, weights)
    keep_sparse(seed)
    model = clone(expected).fit(X, y, weights)
    for ours, theirs in zip(model.estimators_, expected.estimators_, strict=True):
        assert_identical(ours, theirs)
    assert_array_equal(model.predict_proba(X), expected.predict_proba(X.toarray()))


@pytest.mark.parametrize("dtype", ["?", "i1", "u2", "i8", "u8", "f4"])
@pytest.mark.parametrize("layout", ["csr", "csc", "coo"])
def test_dtypes_in_several_blocks(dtype, layout):
    rng = np.random.default_rng(0)
    dense = (
        rng.choice([-9, -5, -1, 0, 1, 2, 8], (2500, 900)) * (rng.random((2500, 900)) < 0.02)
    ).astype(dtype)
    X, y = sparse.csr_array(dense).asformat(layout), (dense[:, :40] > 0).sum(axis=1) % 3
    model = fit(X, y, max_depth=25, n_jobs=2)
    assert_identical(model, fit(dense, y, max_depth=25))
    assert_array_equal(model.apply(X), model.apply(dense))


def test_a_value_stored_in_parts_is_their_sum():
    model = fit([[1.0], [2.0], [3.0]], [0, 1, 2])
    X = sparse.csr_array(([1.0, 2.0, 1.0], [0, 0, 0], [0, 2, 3]), shape=(2, 1))
    assert model.predict(X).tolist() == [2, 0]


def test_a_column_out_of_range_is_refused():
    X = sparse.csr_array(([1.0], [1], [0, 1, 1]), shape=(2, 1))
    with pytest.raises(ValueError, match="not a valid sparse"):
        fit([[1.0], [2.0]], [0, 1]).predict(X)


def test_memory_does_not_go_with_rows_times_columns():
    X, y = sparse.eye(50_000, format="csr"), np.arange(50_000) < 3
    fit(X[:50, :50], y[:50])  # compiling takes memory too
    tracemalloc.start()
    model = fit(X, y, n_jobs=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert model.score(X, y) == 1
    assert peak < X.shape[0] * X.shape[1] / 4


def test_a_very_wide_matrix_draws_its_columns_evenly_and_by_seed():
    """Eight copies of a perfect column among empty ones: the first one drawn wins."""
    y, used = np.arange(20) % 2, np.arange(8) * 1000
    X = sparse.lil_array((20, 8000))
    X[np.ix_(np.flatnonzero(y), used)] = 1
    one, two = (fasttree.ExtraTreesClassifier(400, random_state=0, n_jobs=n) for n in (1, 2))
    roots = [[view.tree_.feature[0] for view in m.fit(X, y).estimators_] for m in (one, two)]
    assert roots[0] == roots[1]
    columns, counts = np.unique(roots[0], return_counts=True)
    assert_array_equal(columns, used)
    assert counts.min() > 25


def test_a_stump_without_columns():
    X = sparse.eye(5, format="csr")
    assert fit(X, [1, 1, 1, 0, 0], max_depth=0).predict(X).tolist() == [1] * 5
