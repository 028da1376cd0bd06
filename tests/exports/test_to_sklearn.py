"""scikit-learn's twin predicts the same, and the tools that are made for it accept it."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import datasets
from sklearn.tree import export_text

import fasttree as ft
from tests.conftest import column, fit, smooth_problem
from tests.helpers.model_kinds import COSTS
from tests.helpers.numbers import number_problem

MODELS = {
    "tree": ft.DecisionTreeClassifier(),
    "prior": ft.DecisionTreeClassifier(prior=3, criterion="gini", class_weight={"a": 3}),
    "forest": ft.RandomForestClassifier(5, min_samples_leaf=3, random_state=0),
    "hard": ft.RandomForestClassifier(5, voting="hard", max_depth=3, random_state=0),
    "extra_trees": ft.ExtraTreesClassifier(5, max_depth=5, random_state=0),
}


def problem(seed=0):
    X, y = smooth_problem(200, classes=3, seed=seed)
    X[np.random.default_rng(seed).random(X.shape) < 0.1] = np.nan
    return pd.DataFrame(X, columns=list("vwxyz")), np.array(["a", "b", "c"])[y]


@pytest.mark.parametrize("name", MODELS)
def test_the_twin_agrees(name):
    model, (X, _) = MODELS[name].fit(*problem()), problem(1)
    tree = getattr(model, "estimators_", [model])[0].tree_
    limits = np.float32(tree.threshold[np.isfinite(tree.threshold)])
    X = pd.concat([X, pd.DataFrame(dict.fromkeys(X, limits))])
    twin = pickle.loads(pickle.dumps(model.to_sklearn(X)))
    assert type(twin).__name__ == type(model).__name__
    assert type(twin).__module__.startswith("sklearn.")
    assert_array_equal(twin.predict(X), model.predict(X))
    assert_array_equal(twin.apply(X), model.apply(X))
    assert_allclose(twin.predict_proba(X), model.predict_proba(X), atol=1e-14)
    assert_allclose(twin.feature_importances_, model.feature_importances_)


@pytest.mark.parametrize("outputs", [1, 2])
@pytest.mark.parametrize(
    "model",
    [
        ft.DecisionTreeRegressor(),
        ft.RandomForestRegressor(3, criterion="poisson"),
        ft.ExtraTreesRegressor(3, max_depth=5),
    ],
    ids=repr,
)
def test_a_regressors_twin_agrees(model, outputs):
    X = number_problem(200, missing=0.1, seed=1)[0]
    twin = model.fit(*number_problem(200, outputs, 0.1)).to_sklearn(X)
    assert (type(twin).__name__, twin.criterion) == (type(model).__name__, model.criterion)
    assert_allclose(twin.predict(X), model.predict(X), rtol=1e-14, strict=True)
    assert_allclose(twin.feature_importances_, model.feature_importances_)


@pytest.mark.parametrize("name", MODELS)
def test_shap_values_add_up_to_the_probabilities(name):
    model, (X, _) = MODELS[name].fit(*problem()), problem(1)
    explainer = pytest.importorskip("shap").TreeExplainer(model.to_sklearn())
    sums = explainer.shap_values(X).sum(axis=1) + explainer.expected_value
    assert_allclose(sums, model.predict_proba(X), atol=1e-9)


@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer"])
@pytest.mark.parametrize("kind", [ft.RandomForestClassifier, ft.ExtraTreesClassifier])
def test_a_midpoint_that_is_also_a_value_stays_on_its_side(name, kind):
    X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    for rows in (X, X.astype(np.float32)):
        model = kind(random_state=0).fit(rows, y)
        for twin in (model.to_sklearn(), model.to_sklearn(rows)):
            assert_array_equal(twin.apply(rows), model.apply(rows))


def test_the_given_rows_stay_on_their_sides_whatever_their_digits():
    X, y = datasets.load_iris(return_X_y=True)
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    model = ft.RandomForestClassifier(random_state=0).fit(X, y)
    assert_array_equal(model.to_sklearn(X).apply(X), model.apply(X))
    with pytest.raises(ValueError, match="Pass the training rows"):
        model.to_sklearn()


def test_random_cuts_among_values_that_float32_crowds():
    rng = np.random.default_rng(0)
    X = 45 + rng.choice(5000, (2000, 1), replace=False) / 1e4  # as latitudes are
    model = ft.ExtraTreesClassifier(5, max_depth=8, random_state=0)
    model.fit(X, rng.integers(2, size=2000))
    with pytest.raises(ValueError, match="Pass the training rows"):
        model.to_sklearn()
    assert_array_equal(model.to_sklearn(X).apply(X), model.apply(X))


def test_a_tree_that_does_not_know_its_gaps():
    X, y = column([1, 1 + 1e-9] * 9), [0, 1] * 9
    with pytest.raises(ValueError, match="Pass the training rows"):
        ft.RandomForestClassifier(1, random_state=0).fit(X, y).estimators_[0].to_sklearn()
    X, y = datasets.load_iris(return_X_y=True)
    tree = ft.RandomForestClassifier(1, random_state=0).fit(X, y).estimators_[0]
    assert_array_equal(tree.to_sklearn().apply(X), tree.apply(X))


def test_export_text():
    text = export_text(fit([[1], [2]], ["no", "yes"]).to_sklearn(), feature_names=["a"])
    assert text == "|--- a <= 1.50\n|   |--- class: no\n|--- a >  1.50\n|   |--- class: yes\n"


@pytest.mark.parametrize("rows", [1, 5001])
def test_no_split_and_5000_deep(rows):
    X, y = column(range(rows)), np.arange(rows) % 2
    assert_array_equal(fit(X, y).to_sklearn().predict(X), y)


@pytest.mark.parametrize(
    ("model", "match"),
    [
        (ft.C45Classifier(), "every branch"),
        (ft.DecisionTreeClassifier(cost_matrix=COSTS, max_depth=2), "cost_matrix"),
        (ft.RandomForestClassifier(2, cost_matrix=COSTS), "cost_matrix"),
        (ft.RandomForestClassifier(3, voting="weighted", random_state=0), "weighted"),
        (ft.DecisionTreeClassifier(categorical_features=list("vwxyz")), "of type 'category'"),
    ],
)
def test_refusals(model, match):
    with pytest.raises(ValueError, match=match):
        model.fit(*problem()).to_sklearn()


def test_values_that_float32_cannot_tell_apart():
    X = column([1.7e9, 1.7e9 + 1, 1.7e9 + 2])
    for model in (fit(X, [0, 1, 0]), fit([[1e300], [2e300]], [0, 1])):
        with pytest.raises(ValueError, match="cannot tell apart the values of 'x0'"):
            model.to_sklearn()
    close = np.append(np.arange(400) / 7, 1 + 1e-9)[:, np.newaxis]  # one split in hundreds
    for model in (
        fit(X, [0, 1, 1]),
        fit([[0.3], [0.1 + 0.2]], [0, 1]),
        fit([[0], [1e-50]], [0, 1]),
        fit(np.array(X, int), [0, 1, 1]),
        fit(close, np.append(np.arange(400) % 2, 0)),
    ):
        with pytest.raises(ValueError, match="may take values of 'x0' across"):
            model.to_sklearn()
    with pytest.raises(ValueError, match="cannot tell row 0 from"):
        fit(X, [0, 1, 1]).to_sklearn(X)


@pytest.mark.parametrize("labels", [list("abcd"), [7, 5, 6, 1], ["a", "b", "c", 2024]])
def test_rows_to_follow_are_matched_by_label(labels):
    X, y = datasets.load_iris(return_X_y=True)
    X[::9, 2] = np.nan
    frame = pd.DataFrame(X, columns=labels)
    model = ft.RandomForestClassifier(10, random_state=0).fit(frame, y)
    twin = model.to_sklearn(frame.iloc[:, ::-1].assign(note="extra"))
    assert_array_equal(twin.apply(frame if labels[3] == "d" else X), model.apply(frame))


def test_crowded_random_cuts_of_float32_need_no_rows():
    rng = np.random.default_rng(0)
    X, y = (50 + rng.normal(size=(5000, 2))).astype(np.float32), rng.integers(2, size=5000)
    forest = ft.ExtraTreesClassifier(10, random_state=0)
    assert_array_equal(forest.fit(X, y).to_sklearn().predict_proba(X), forest.predict_proba(X))
    with pytest.raises(ValueError, match="Pass the training rows"):
        forest.fit(X.astype(float), y).to_sklearn()
