"""Targets on which regression trees are known to go wrong."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import fasttree as ft
from tests.conftest import assert_same_splits, column
from tests.helpers.numbers import each_criterion, number_problem

each_forest = pytest.mark.parametrize("kind", [ft.RandomForestRegressor, ft.ExtraTreesRegressor])


def fit(X, y, sample_weight=None, **parameters):
    return ft.DecisionTreeRegressor(**parameters).fit(X, y, sample_weight)


@each_criterion
@pytest.mark.parametrize("scale", [2.0**-60, 2.0**60, 2.0**-300, 2.0**300])
@pytest.mark.parametrize("limits", [{}, {"max_leaf_nodes": 20}, {"pruning": "cost_complexity"}])
def test_the_targets_scale_changes_no_split(criterion, scale, limits):
    X, y = number_problem(300)
    plain, scaled = (fit(X, y * k, criterion=criterion, **limits) for k in (1, scale))
    assert_same_splits(scaled, plain)
    assert_allclose(scaled.predict(X), plain.predict(X) * scale, rtol=1e-12)
    assert_allclose(scaled.feature_importances_, plain.feature_importances_)


@pytest.mark.parametrize("criterion", ["squared_error", "absolute_error"])
def test_an_offset_changes_no_split(criterion):
    X, y = number_problem(300)
    y = np.rint(10 * y)
    assert_same_splits(fit(X, y + 1e12, criterion=criterion), fit(X, y, criterion=criterion))


@each_criterion
@pytest.mark.parametrize("scale", [1, 1e-8, 1e-100])
def test_a_full_tree_returns_each_rows_target(criterion, scale):
    X, y = number_problem(300)
    assert_array_equal(fit(X, y * scale, criterion=criterion).predict(X), y * scale)


def test_targets_that_underflow_count_as_equal():
    X, y = number_problem(300)
    is_tiny = X[:, 0] < 0
    assert_same_splits(
        fit(X, np.where(is_tiny, y.astype(float) * 1e-320, y)), fit(X, np.where(is_tiny, 0, y))
    )


def test_an_outlier_leaves_the_other_rows_their_tree():
    X, y = number_problem(300)
    y /= 2 * y.max()
    all_rows, all_targets = np.vstack([X, [99, 0, 0, 0]]), np.append(y, 1e15)
    model, new = fit(all_rows, all_targets), number_problem(1000, seed=1)[0]
    assert_array_equal(model.predict(all_rows), all_targets)
    assert_array_equal(model.predict(new), fit(X, y).predict(new))


@pytest.mark.parametrize("criterion", ["squared_error", "absolute_error"])
@pytest.mark.parametrize("value", [0, 1, 0.1])
def test_equal_targets_are_never_split(criterion, value):
    X = number_problem(300)[0]
    model = fit(X, np.full(300, value), np.linspace(0.1, 1, 300), criterion=criterion)
    assert (model.get_n_leaves(), model.predict(X[:1])) == (1, value)
    assert fit(X, np.where(X[:, 1] > 0, value, 0.7), criterion=criterion).get_n_leaves() == 2


@each_criterion
def test_weight_k_equals_k_copies(criterion):
    (X, y), weights = number_problem(200, missing=0.1), np.arange(200) % 4
    rows = np.repeat(np.arange(200), weights)
    weighted = fit(X, y, weights, criterion=criterion, max_depth=6)
    copied = fit(X[rows], y[rows], criterion=criterion, max_depth=6)
    assert_same_splits(weighted, copied)
    assert_allclose(weighted.predict(X), copied.predict(X), rtol=1e-13)


@each_criterion
def test_equal_outputs_give_the_tree_of_one(criterion):
    X, y = number_problem(300)
    one, three = (fit(X, t, criterion=criterion, max_depth=6) for t in (y, np.c_[y, y, y]))
    assert_same_splits(one, three)
    assert_allclose(three.predict(X), np.tile(one.predict(X), (3, 1)).T, rtol=1e-13)


def test_the_weighted_stump_of_absolute_error():
    y, weights = [1, 1, 3, 1, 2], [3, 3, 2, 1, 2]
    model = fit(column(range(1, 6)), y, weights, criterion="absolute_error", max_depth=1)
    assert model.tree_.threshold[0] == 2.5


@pytest.mark.parametrize("splitter", ["best", "random"])
def test_poisson_predicts_no_zero(splitter):
    X, y = number_problem(500, missing=0.2)
    counts = np.random.default_rng(0).poisson(y / 4)
    tree = fit(X, counts, criterion="poisson", splitter=splitter, random_state=0).tree_
    assert tree.n_leaves > 30
    assert tree.value.min() > 0 <= tree.impurity.min()


@each_criterion
def test_an_id_is_not_preferred_to_a_signal(criterion):
    X, y = number_problem(3000)
    ids = np.arange(3000)
    frame = pd.DataFrame({"id": ids.astype(str), "code": (ids % 1000).astype(str), "x": X[:, 2]})
    assert fit(frame, y, criterion=criterion, max_depth=1).tree_.feature[0] == 2
    assert fit(frame, y, criterion=criterion, max_depth=1, level_penalty=False).tree_.feature[0] < 2


@pytest.mark.parametrize("kind", [ft.RandomForestRegressor, ft.RandomForestClassifier])
def test_forests_pass_on_the_level_penalty(kind):
    X, y = number_problem(1000)
    frame = pd.DataFrame({"id": np.arange(1000).astype(str), "x": X[:, 0]})
    for charges in (True, False):
        forest = kind(3, max_features=None, max_depth=1, level_penalty=charges, random_state=0)
        assert forest.fit(frame, y > 1).feature_importances_.argmax() == charges


def test_a_planes_number_is_not_preferred_to_a_signal(load_data):
    X, y = load_data("regression/flight-delay")
    model = fit(X, y, max_depth=6)
    assert model.feature_importances_[X.columns.get_loc("tailnum")] < 0.001


@each_criterion
def test_a_sparse_matrix_gives_the_tree_of_its_values(criterion):
    X, y = number_problem(300, 2)
    X[np.abs(X) < 1.7] = 0
    X = np.hstack([X, np.zeros((300, 40))])
    assert_same_splits(*(fit(t, y, criterion=criterion) for t in (sparse.csr_array(X), X)))


@each_forest
@each_criterion
def test_threads_and_warm_starts_change_nothing(kind, criterion):
    (X, y), settings = number_problem(500, 2, 0.1), {"criterion": criterion, "random_state": 0}
    whole = kind(6, n_jobs=1, **settings).fit(X, y)
    parts = kind(2, n_jobs=3, warm_start=True, **settings).fit(X, y)
    assert_array_equal(parts.set_params(n_estimators=6).fit(X, y).predict(X), whole.predict(X))
    assert_allclose(np.mean([tree.predict(X) for tree in whole], axis=0), whole.predict(X))
    with pytest.raises(ValueError, match="1 columns, but had 2"):
        parts.set_params(n_estimators=7).fit(X, y[:, 0])
