"""Labels come back as they went in, and weights act as copies."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.tree import DecisionTreeClassifier as SklearnTree

from tests.conftest import (
    CRITERIA,
    Problem,
    assert_identical,
    assert_same_splits,
    column,
    fit,
    fit_problem,
    make_problem,
)


@pytest.mark.parametrize(
    "y",
    [
        np.array([True, False, True]),
        np.array([5, -3, 5], dtype=np.int8),
        np.array([2**64 - 1, 0, 2**64 - 2], dtype=np.uint64),
        np.array([2.0, 1.0, 2.0], dtype=np.float32),
        np.array(["pear", "fig", "apple"]),
        np.array(["10", "9", "10"], dtype=object),
    ],
    ids=lambda y: str(y.dtype),
)
def test_array_labels_keep_their_dtype(y):
    X = column(range(3))
    model = fit(X, y)
    assert_array_equal(model.predict(X), y, strict=True)
    assert_array_equal(model.classes_, np.unique(y), strict=True)


@pytest.mark.parametrize(
    "y",
    [
        pd.Series([2**60 + 1, 2**60, 3], dtype="Int64"),
        pd.Series([True, False, True], dtype="boolean"),
        pd.Series(["b", "a", "c"], dtype="string"),
        pd.Series(pd.Categorical(["b", "a", "b"], categories=["z", "b", "a"])),
        pd.Series([30, 10, 20], dtype="category"),
    ],
    ids=lambda y: str(y.dtype),
)
def test_pandas_labels_keep_their_values_and_types(y):
    X = column(range(3))
    model = fit(X, y)
    assert repr(model.predict(X).tolist()) == repr(y.tolist())
    assert list(model.classes_[model.predict_proba(X).argmax(axis=1)]) == y.tolist()


@pytest.mark.parametrize("rows", [1, 50])
def test_one_class(rows):
    model = fit(column(range(rows)), ["only"] * rows)
    assert model.get_n_leaves() == 1
    assert list(model.predict([[7]])) == ["only"]
    assert_array_equal(model.predict_proba([[7]]), [[1]])


@pytest.mark.parametrize("criterion", CRITERIA)
def test_300_classes_and_a_class_of_one_row(criterion):
    rng = np.random.default_rng(0)
    y = np.append(rng.permutation(np.arange(3000) % 299) * 2, 7)
    X = rng.normal(size=(len(y), 3))
    model = fit(X, y, criterion=criterion)
    assert_array_equal(model.classes_, np.unique(y))
    assert_array_equal(model.predict_proba(X), y[:, None] == model.classes_)


def test_a_class_of_weight_zero_keeps_its_column():
    model = fit(column(range(3)), list("abc"), [1, 0, 1])
    assert list(model.classes_) == list("abc")
    assert_array_equal(model.predict_proba([[0], [2]]), [[1, 0, 0], [0, 0, 1]])


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("seed", range(3))
def test_weight_k_equals_k_copies(criterion, seed):
    problem = make_problem(seed, 600, levels=[3, 15], missing=0.1, weights="whole")
    rows = np.repeat(np.arange(600), problem.sample_weight.astype(int))
    copies = Problem(problem.X[rows], problem.y[rows], None, problem.categorical)
    weighted, copied = (fit_problem(p, criterion=criterion) for p in (problem, copies))
    assert_same_splits(weighted, copied)
    assert_array_equal(weighted.tree_.class_weights, copied.tree_.class_weights)


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("params", [{}, {"min_samples_leaf": 4}, {"splitter": "random"}], ids=str)
def test_weight_zero_equals_removal(criterion, params):
    problem = make_problem(4, 600, levels=[5], missing=0.1, weights="dyadic")
    X, y, weights, categorical = problem
    kept = weights > 0
    removed = Problem(X[kept], y[kept], weights[kept], categorical)
    params = {"criterion": criterion, "random_state": 0, **params}
    assert_identical(fit_problem(problem, **params), fit_problem(removed, **params))


def test_a_level_seen_only_at_weight_zero_is_unseen():
    X = pd.DataFrame({"x": ["a", "a", "a", None, "ghost"]})
    assert list(fit(X, [0, 0, 0, 1, 0], [1, 1, 1, 1, 0]).predict(X)) == [0, 0, 0, 1, 1]


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("weights", ["none", "whole", "real"])
@pytest.mark.parametrize("scale", [0.01, 1e12, 1e-200, 1e200])
def test_scaling_the_weights_changes_nothing(criterion, weights, scale):
    X, y, sample_weight, _ = make_problem(2, 600, missing=0.1, weights=weights)
    scaled = scale * (np.ones(len(y)) if sample_weight is None else sample_weight)
    model = fit(X, y, scaled, criterion=criterion)
    expected = fit(X, y, sample_weight, criterion=criterion)
    assert_same_splits(model, expected)
    assert_allclose(model.tree_.class_weights, scale * expected.tree_.class_weights, rtol=1e-6)


def test_a_tiny_weight_is_not_zero():
    X, y = column(range(3)), [0, 1, 0]
    assert list(fit(X, y, [1e15, 1e-15, 1e15]).predict(X)) == y


@pytest.mark.parametrize("criterion", ["entropy", "gini"])
def test_weights_of_very_different_sizes_give_about_scikit_learns_tree(criterion):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(20_000, 4))
    y, weights = X[:, 0] + rng.normal(size=len(X)) > 0, 10 ** rng.uniform(-6, 6, len(X))
    ours = fit(X, y, weights, criterion=criterion)
    theirs = SklearnTree(criterion=criterion, random_state=0).fit(X, y, weights)
    assert ours.get_depth() < 1.5 * theirs.get_depth()
    assert ours.get_n_leaves() < 1.1 * theirs.get_n_leaves()
    assert_array_equal(ours.predict(X), y)
