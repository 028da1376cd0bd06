"""Regressors beside scikit-learn's: the same splits, attributes and protocol."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import ensemble, tree
from sklearn.metrics import r2_score
from sklearn.utils.estimator_checks import parametrize_with_checks

import fasttree as ft
from tests.conftest import WEIGHTS, require_exact_peer_for_missing_values
from tests.helpers.forests import NO_BOOTSTRAP_CAN_MEET
from tests.helpers.numbers import each_criterion, number_problem
from tests.helpers.peers import count_shared_splits


@pytest.mark.filterwarnings("ignore:cv has no effect")
@parametrize_with_checks(
    [ft.DecisionTreeRegressor(), ft.RandomForestRegressor(5), ft.ExtraTreesRegressor(5)],
    expected_failed_checks=lambda one: NO_BOOTSTRAP_CAN_MEET if vars(one).get("bootstrap") else {},
)
def test_estimator_checks(estimator, check):
    check(estimator)


@each_criterion
@pytest.mark.parametrize(
    ("weights", "missing", "outputs"), [("none", 0.0, 1), ("real", 0.0, 2), ("whole", 0.1, 1)]
)
@pytest.mark.parametrize(
    "limits",
    [
        {"max_depth": 6},
        {"min_samples_leaf": 7, "min_samples_split": 30},
        {"min_weight_fraction_leaf": 0.0137},
        {"min_impurity_decrease": 0.00037},
        {"max_leaf_nodes": 25},
    ],
    ids=str,
)
def test_same_splits_ties_aside(criterion, weights, missing, outputs, limits):
    if missing or criterion == "absolute_error":
        require_exact_peer_for_missing_values()
    X, y = number_problem(800, outputs, missing)
    weights = WEIGHTS[weights](np.random.default_rng(0), len(y))
    ours, peer = (
        kind(criterion=criterion, **limits).fit(X, y, weights).tree_
        for kind in (ft.DecisionTreeRegressor, tree.DecisionTreeRegressor)
    )
    assert count_shared_splits(ours, peer, X if weights is None else X[weights > 0]) >= 10


@each_criterion
def test_the_same_pruning_path_importances_and_score(criterion):
    (X, y), settings = number_problem(2000, 2), {"criterion": criterion, "max_depth": 3}
    ours, peer = ft.DecisionTreeRegressor(**settings), tree.DecisionTreeRegressor(**settings)
    path, expected = (model.cost_complexity_pruning_path(X, y) for model in (ours, peer))
    assert_allclose(path.ccp_alphas, expected.ccp_alphas)
    assert_allclose(path.impurities, expected.impurities)
    for model in (ours, peer):
        model.set_params(ccp_alpha=path.ccp_alphas[2:4].mean()).fit(X, y)
    assert ours.get_n_leaves() == peer.get_n_leaves() < 8
    assert_allclose(ours.feature_importances_, peer.feature_importances_)
    assert ours.score(X, y, y[:, 0]) == pytest.approx(
        r2_score(y, peer.predict(X), sample_weight=y[:, 0])
    )
    assert (ours.n_outputs_, ours.max_features_) == (peer.n_outputs_, peer.max_features_)


@pytest.mark.parametrize(
    "theirs",
    [tree.DecisionTreeRegressor, ensemble.RandomForestRegressor, ensemble.ExtraTreesRegressor],
)
def test_the_same_defaults_and_test_error(theirs):
    ours = getattr(ft, theirs.__name__)
    own, peer = ours().get_params(), theirs().get_params()
    assert {name for name in peer if own[name] != peer[name]} <= {"categorical_features"}
    settings = {"random_state": 0} | ({"n_estimators": 30} if "bootstrap" in own else {})
    train, test = number_problem(1000), number_problem(3000, seed=1)
    score, expected = (kind(**settings).fit(*train).score(*test) for kind in (ours, theirs))
    assert score == pytest.approx(expected, abs=0.03)
