"""Judging numbers on rows that a tree has not seen: in pruning, and out of bag."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics
from sklearn.model_selection import KFold

import fasttree as ft
from tests.conftest import assert_same_splits, smooth_problem
from tests.helpers.numbers import each_criterion, number_problem
from tests.helpers.subtrees import all_subtrees

LOSSES = {
    "squared_error": lambda y, value: (y - value) ** 2,
    "poisson": lambda y, value: y * np.log(y / value) - y + value,
    "absolute_error": lambda y, value: np.abs(y - value),
}


@each_criterion
@pytest.mark.parametrize("seed", range(4))
def test_reduced_error_finds_the_best_subtree(criterion, seed):
    (X, y), weights = number_problem(120, 2, 0.1, seed), np.arange(60) % 3
    model = ft.DecisionTreeRegressor(criterion=criterion, max_depth=4).fit(X[:60], y[:60])
    X, y, loss = X[60:], y[60:], LOSSES[criterion]
    by_row = loss(y[:, None], model.tree_.value[:, :, 0]).sum(axis=2)
    losses = weights @ (by_row * model.decision_path(X).toarray())
    best = min((losses[nodes].sum().round(9), len(nodes)) for nodes in all_subtrees(model.tree_))
    pruned = model.prune("reduced_error", X, y, weights)
    found = weights @ loss(y, pruned.predict(X)).sum(axis=1)
    assert (found, pruned.get_n_leaves()) == pytest.approx(best)


@each_criterion
@pytest.mark.parametrize("pruning", ["reduced_error", "cost_complexity"])
def test_pruning_in_the_fit_helps(criterion, pruning):
    X, y = number_problem(4000)
    y = 9 + np.log(y) + np.random.default_rng(0).normal(size=len(y)) / 2
    X, y, test = X[:1500], y[:1500], (X[1500:], y[1500:])
    full = ft.DecisionTreeRegressor(criterion=criterion, random_state=0).fit(X, y)
    pruned = ft.DecisionTreeRegressor(**full.get_params() | {"pruning": pruning}).fit(X, y)
    assert 3 < pruned.get_n_leaves() < full.get_n_leaves() / 5
    assert pruned.score(*test) > full.score(*test) + 0.1


def test_cross_validation_is_the_same_in_the_fit_and_after_it():
    X, y = number_problem(400)
    during = ft.DecisionTreeRegressor(pruning="cost_complexity").fit(X, y)
    after = (
        ft.DecisionTreeRegressor()
        .fit(X, y)
        .prune("cost_complexity", X, y, cv=KFold(5, shuffle=True, random_state=0))
    )
    assert during.ccp_alpha_ == after.ccp_alpha_
    assert_same_splits(during, ft.DecisionTreeRegressor(ccp_alpha=after.ccp_alpha_).fit(X, y))


def test_what_needs_classes_is_refused():
    X, y = number_problem(20)
    for name, value in [("pruning", "pessimistic"), ("criterion", "gini")]:
        with pytest.raises(ValueError, match=name):
            ft.DecisionTreeRegressor(**{name: value}).fit(X, y)
    with pytest.raises(ValueError, match="method"):
        ft.DecisionTreeRegressor().fit(X, y).prune("pessimistic")


@pytest.mark.parametrize("outputs", [1, 2])
def test_out_of_bag_predictions_come_from_the_trees_that_left_a_row_out(outputs):
    (X, y), weights = number_problem(200, outputs), np.arange(200) % 4
    forest = ft.RandomForestRegressor(5, oob_score=True, random_state=0).fit(X, y, weights)
    bags = forest.estimators_samples(y, weights)
    left_out = np.array([~np.isin(np.arange(200), bag) & (weights > 0) for bag in bags])
    each = np.array([tree.predict(X).T for tree in forest]).swapaxes(0, -2)
    with np.errstate(invalid="ignore"):
        expected = ((each * left_out).sum(axis=-2) / left_out.sum(axis=0)).T
    assert_allclose(forest.oob_prediction_, expected, strict=True)
    rows = left_out.any(axis=0)
    score = metrics.r2_score(y[rows], expected[rows], sample_weight=weights[rows])
    assert forest.oob_score_ == pytest.approx(score)
    forest.set_params(oob_score=metrics.mean_absolute_error).fit(X, y, weights)
    assert forest.oob_score_ == pytest.approx(np.abs(y - expected)[rows].mean())


def test_a_regressors_importances():
    X, y = number_problem(1500)
    forest = ft.RandomForestRegressor(8, random_state=0).fit(X, y)
    default, squared = (
        forest.oob_permutation_importance(X, y, scoring=scoring).importances
        for scoring in (None, "neg_mean_squared_error")
    )
    assert_allclose(default * y.var(), squared, atol=1e-12)
    assert_array_equal(np.argsort(-default.mean(axis=1)), range(4))
    with pytest.raises(ValueError, match="same order"):
        forest.oob_permutation_importance(X, y[::-1])


def test_a_classifiers_importances_by_any_score():
    X, y = smooth_problem(1500)
    y, weights = np.array(["common", "rare"])[(X[:, 4] > 200) * 1], np.arange(1500) % 3
    forest = ft.RandomForestClassifier(6, random_state=0).fit(X, y, weights)

    def importances(scoring):
        return forest.oob_permutation_importance(X, y, weights, scoring=scoring).importances_mean

    assert_allclose(importances("accuracy"), importances(None), atol=1e-12)
    recall = metrics.make_scorer(metrics.recall_score, pos_label="rare")
    assert importances(None)[4] < 0.1 < 0.3 < importances("roc_auc")[4] < importances(recall)[4]
    for scoring in ("best", metrics.recall_score):
        with pytest.raises(ValueError, match="scoring"):
            importances(scoring)


def test_a_poisson_tree_never_holds_back_its_only_count():
    X, y = np.arange(12.0)[:, None], np.eye(12)[:, [3, 8]]
    for seed in range(10):
        model = ft.DecisionTreeRegressor(criterion="poisson", pruning="reduced_error")
        assert (model.set_params(random_state=seed).fit(X, y).predict(X) > 0).all()
