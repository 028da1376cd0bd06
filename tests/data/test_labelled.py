"""A parameter that has labels is read by them."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import fasttree as ft
from fasttree.probability import Dirichlet, bayes_rule, map_estimate

X = np.repeat([[0], [1]], 10, axis=0)
Y = np.array(["ok"] * 8 + ["fraud"] * 2 + ["ok"] * 10)
ORDER, COSTS = ["ok", "fraud"], [[0, 1], [9, 0]]  # a missed fraud costs 9
LEARNERS = [
    ft.DecisionTreeClassifier(),
    ft.C45Classifier(),
    ft.RuleListClassifier(),
    ft.ExtraTreesClassifier(2, random_state=0),
]


@pytest.mark.parametrize(
    "costs",
    [
        pd.DataFrame(COSTS, ORDER, ORDER),
        pd.DataFrame(COSTS, ORDER, ORDER)[["fraud", "ok"]],
        pd.DataFrame(COSTS, index=ORDER),
        pd.DataFrame(COSTS, columns=ORDER),
        pd.DataFrame([[0, 9], [1, 0]]),
        pd.DataFrame(COSTS, ORDER, ORDER).reindex(["rare", *ORDER], fill_value=5),
        pl.DataFrame({"ok": [0, 9], "fraud": [1, 0]}),
        pl.DataFrame(np.array([[0, 9], [1, 0]])),
        pa.table({"ok": [0, 9], "fraud": [1, 0]}),
        {"ok": {"ok": 0, "fraud": 1}, "fraud": {"ok": 9, "fraud": 0}},
    ],
)
def test_cost_matrix(costs, tmp_path):
    model = ft.DecisionTreeClassifier(cost_matrix=costs).fit(X, Y)
    assert model.predict([[0], [1]]).tolist() == ["fraud", "ok"]
    model.save(tmp_path / "model")
    assert ft.load(tmp_path / "model").fit(X, Y).predict([[0], [1]]).tolist() == ["fraud", "ok"]


@pytest.mark.parametrize(
    "costs",
    [pd.DataFrame([[0, 1], [9, 0]]).loc[[1, 0]], pl.DataFrame({"1": [0, 1], "0": [9, 0]})],
)
def test_costs_of_numbered_classes(costs):
    model = ft.DecisionTreeClassifier(cost_matrix=costs).fit(X, (Y == "fraud").astype(int))
    assert model.predict([[0], [1]]).tolist() == [1, 0]


@pytest.mark.parametrize("learner", LEARNERS, ids=lambda learner: type(learner).__name__)
@pytest.mark.parametrize(
    ("name", "plain"), [("prior", [5, 2]), ("class_weight", {"fraud": 5, "ok": 2})]
)
def test_a_series_by_class(learner, name, plain):
    expected = clone(learner).set_params(**{name: plain}).fit(X, Y).predict_proba(X)
    model = clone(learner).set_params(**{name: pd.Series([2, 5], ORDER)}).fit(X, Y)
    assert_array_equal(model.predict_proba(X), expected)


def test_class_weight_after_the_fit():
    model = ft.DecisionTreeClassifier(class_weight=pd.Series([1, 9], ORDER)).fit(X, Y)
    assert model.prune("reduced_error", X, Y).get_n_leaves() == 2
    assert len(model.split_table(X, Y)) == 1
    assert model.to_sklearn().class_weight == {"ok": 1, "fraud": 9}


@pytest.mark.parametrize(
    ("prior", "match"),
    [
        (pd.Series([2, 5], ["ok", "Fraud"]), "prior is read by its labels.* lacks 'fraud'"),
        (pd.Series([2, 5, 1], ["ok", "fraud", "ok"]), "labels must differ"),
    ],
)
def test_labels_that_do_not_suit(prior, match):
    with pytest.raises(ValueError, match=match):
        ft.JointClassifier(prior).fit(X, Y)


@pytest.mark.parametrize(
    "chosen",
    [
        pd.Series({"b": True, "a": False}),
        {"b": True, "a": False},
        pd.Series([False, True]),
        pd.Series(["b"], [7]),
    ],
)
def test_categorical_features(chosen):
    frame = pd.DataFrame({"a": X[:, 0], "b": X[:, 0]})
    model = ft.DecisionTreeClassifier(categorical_features=chosen).fit(frame, Y)
    assert model.is_categorical_.tolist() == [False, True]


def test_estimates():
    first, second = pd.Series({"a": 3, "b": 1}), pd.Series({"b": 1, "a": 2})
    assert_allclose(bayes_rule(first / 4, second), [6 / 7, 1 / 7])
    assert_allclose(bayes_rule(first / 4, second.to_frame().T), [[6 / 7, 1 / 7]])
    assert_allclose(map_estimate(first, second), [0.8, 0.2])
    assert Dirichlet(first).update(second) == Dirichlet([5, 2])
    assert Dirichlet([1, 1]).update(first).update(second) == Dirichlet([6, 3])
    with pytest.raises(ValueError, match="likelihood has the labels"):
        bayes_rule(first / 4, pd.Series({"a": 1, "c": 1}))
