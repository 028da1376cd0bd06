"""Agreement with scikit-learn: its splits, its estimator protocol and its accuracy."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.ensemble import AdaBoostClassifier, BaggingClassifier
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier as SklearnTree
from sklearn.utils.estimator_checks import parametrize_with_checks

from fasttree import DecisionTreeClassifier
from tests.conftest import (
    WEIGHTS,
    assert_identical,
    fit,
    require_exact_peer_for_missing_values,
    smooth_problem,
)
from tests.helpers.peers import count_shared_splits


@pytest.mark.parametrize("criterion", ["entropy", "gini"])
@pytest.mark.parametrize(("weights", "missing"), [("none", 0.0), ("real", 0.0), ("whole", 0.1)])
@pytest.mark.parametrize(
    "limits",
    [
        {},
        {"max_depth": 5},
        {"min_samples_leaf": 7, "min_samples_split": 30},
        {"min_weight_fraction_leaf": 0.0137},
        {"min_impurity_decrease": 0.00137},
        {"max_leaf_nodes": 25},
        {"class_weight": {0: 2.5, 1: 1.0, 2: 0.3}},
    ],
    ids=str,
)
def test_same_splits_ties_aside(criterion, weights, missing, limits):
    if missing:
        require_exact_peer_for_missing_values()
    rng = np.random.default_rng(1)
    X, y = smooth_problem(2000, classes=3)
    X[rng.random(X.shape) < missing] = np.nan
    sample_weight = WEIGHTS[weights](rng, len(y))
    ours = fit(X, y, sample_weight, criterion=criterion, **limits)
    peer = SklearnTree(criterion=criterion, random_state=0, **limits).fit(X, y, sample_weight)
    rows = X if sample_weight is None else X[sample_weight > 0]
    assert count_shared_splits(ours.tree_, peer.tree_, rows) >= 15


@pytest.mark.parametrize(("criterion", "classes"), [("entropy", 2), ("gini", 2), ("entropy", 5)])
def test_same_splits_on_many_rows(criterion, classes):
    X, y = smooth_problem(100_000, columns=4, classes=classes)
    ours = fit(X, y, criterion=criterion, max_depth=6)
    peer = SklearnTree(criterion=criterion, max_depth=6, random_state=0).fit(X, y)
    assert count_shared_splits(ours.tree_, peer.tree_, X) >= 55


@pytest.mark.parametrize("criterion", ["entropy", "gini"])
def test_same_importances_and_probabilities(criterion):
    X, y = smooth_problem(2000, classes=3)
    params = {"criterion": criterion, "max_depth": 3, "class_weight": "balanced"}
    y[:400] = 0
    ours, peer = fit(X, y, **params), SklearnTree(random_state=0, **params).fit(X, y)
    assert_allclose(ours.feature_importances_, peer.feature_importances_, atol=1e-7)
    assert_allclose(ours.predict_proba(X), peer.predict_proba(X), atol=1e-7)


@parametrize_with_checks([DecisionTreeClassifier()])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_defaults_differ_only_in_the_criterion():
    ours, peer = DecisionTreeClassifier().get_params(), SklearnTree().get_params()
    del ours["categorical_features"]  # only some versions of scikit-learn have it
    differing = {name: ours[name] for name in ours.keys() & peer.keys() if ours[name] != peer[name]}
    assert differing == {"criterion": "entropy"}


def test_pipeline():
    X, y = smooth_problem(500)
    pipeline = make_pipeline(StandardScaler(), DecisionTreeClassifier(max_depth=3)).fit(X, y)
    assert_array_equal(pipeline.predict(X), fit(X, y, max_depth=3).predict(X))


def test_grid_search_on_a_frame(patients):
    search = GridSearchCV(DecisionTreeClassifier(), {"max_depth": [0, 3]}, error_score="raise")
    assert search.fit(*patients).best_params_ == {"max_depth": 3}
    assert list(search.best_estimator_.feature_names_in_) == ["age", "ward", "dose"]


@pytest.mark.parametrize("ensemble", [AdaBoostClassifier, BaggingClassifier])
def test_ensembles_improve_on_their_tree(ensemble):
    X, y = smooth_problem(3000)
    X, X_test, y, y_test = train_test_split(X, y, random_state=0)
    tree = DecisionTreeClassifier(max_depth=3 if ensemble is AdaBoostClassifier else None)
    model = ensemble(tree, n_estimators=25, random_state=0).fit(X, y)
    assert model.score(X_test, y_test) > tree.fit(X, y).score(X_test, y_test)


def test_clone_keeps_the_parameters_and_not_the_tree(patients):
    model = fit(*patients, prior=[2, 3], cost_matrix=[[0, 2], [1, 0]], max_levels_per_split=1)
    copy = clone(model)
    assert not hasattr(copy, "tree_")
    assert copy.get_params() == model.get_params()
    assert_identical(copy.fit(*patients), model)


def test_pickle(patients):
    X, y = patients
    model = fit(X, y, prior=2)
    copy = pickle.loads(pickle.dumps(model))
    assert_identical(copy, model)
    assert_array_equal(copy.predict_proba(X), model.predict_proba(X))
    assert copy.to_text() == model.to_text()
    assert not copy.tree_.children_left.flags.writeable


@pytest.mark.parametrize(
    "name",
    [
        "adult",
        "connect-4",
        "covertype-93k",
        "covertype-binary-286k",
        "diabetes-130",
        "fashion-mnist",
        "flights",
        "kddcup99",
        "walking-activity",
    ],
)
def test_accuracy_keeps_up_on_real_data(load_data, name):
    X, y = load_data(f"large/{name}")
    if name == "fashion-mnist":
        X = X.iloc[:, ::13]  # scikit-learn takes most of a minute on every pixel
    text = [c for c in X if not pd.api.types.is_numeric_dtype(X[c])]
    X = X.astype(dict.fromkeys(text, "category"))
    codes = X.assign(**{c: X[c].cat.codes for c in text}).to_numpy(dtype=np.float32)
    y = pd.factorize(y)[0]
    train, test = train_test_split(np.arange(len(y)), test_size=0.2, random_state=0)
    for max_depth, margin in [(10, 0.005), (None, 0.01)]:
        ours = fit(X.iloc[train], y[train], max_depth=max_depth)
        peer = SklearnTree(criterion="entropy", max_depth=max_depth, random_state=0)
        floor = peer.fit(codes[train], y[train]).score(codes[test], y[test]) - margin
        assert ours.score(X.iloc[test], y[test]) >= floor, f"max_depth={max_depth}"
