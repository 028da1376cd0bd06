"""The views of a regression tree agree with its predictions and its rows."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LinearRegression

import fasttree as ft
from tests.conftest import column
from tests.helpers.model_kinds import mixed_numbers
from tests.helpers.numbers import each_criterion, number_problem

X, RISK = mixed_numbers()
TARGETS = {"one": np.abs(RISK), "two": pd.DataFrame({"risk": np.abs(RISK), "cost": RISK**2})}
WEIGHTS = np.arange(len(X)) % 3


def fitted(criterion, outputs):
    model = ft.DecisionTreeRegressor(criterion=criterion, max_depth=3)
    return model.fit(X, TARGETS[outputs], WEIGHTS), TARGETS[outputs]


def test_a_node_shows_its_value_spread_and_rows():
    model = ft.DecisionTreeRegressor(max_depth=1).fit(column(range(4)), [1, 3, 10, 10])
    assert model.to_text().splitlines()[:-1] == [
        "all rows -> 6 (4 rows; sd 4.062)",
        "|   x0 <= 1.5 -> 2 (2 rows; sd 1)",
        "|   x0 > 1.5 -> 10 (2 rows; sd 0)",
    ]
    model.set_params(criterion="absolute_error", max_depth=0).fit([[0]] * 3, [1, 2, 9], [2, 2, 2])
    assert model.to_text() == "all rows -> 2 (3 rows; mean deviation 2.667, weight 6)"


@pytest.mark.parametrize(
    ("y", "shown"), [(1e12 + np.arange(2), "1000000000001"), ([0, 2e-8], "2e-08")]
)
def test_values_of_any_scale_are_told_apart(y, shown):
    model = ft.DecisionTreeRegressor().fit([[0], [1]], y)
    views = model.to_text(), model.to_rules(), model.leaf_table(), model.explain([[1]])
    for view in (*views, model.to_graphviz(), model._repr_html_()):
        assert shown in str(view)


@each_criterion
@pytest.mark.parametrize("outputs", TARGETS)
def test_views_have_the_predictions(criterion, outputs):
    model, _ = fitted(criterion, outputs)
    predicted, rules = model.predict(X), model.to_rules()
    assert_array_equal([one.prediction for one in model.explain(X)], predicted)
    assert_array_equal(model.explain(X)[0].steps[-1].outputs, predicted[0])
    assert_array_equal([rules[k].value for k in rules.apply(X)], predicted)
    nodes = json.loads(json.dumps(model.to_dict(), allow_nan=False))["nodes"]
    assert_array_equal([nodes[leaf]["value"] for leaf in model.apply(X)], predicted)


@each_criterion
@pytest.mark.parametrize("outputs", TARGETS)
def test_the_leaf_table_of_the_training_rows_is_the_trees_own(criterion, outputs):
    model, y = fitted(criterion, outputs)
    own, counted = model.leaf_table(), model.leaf_table(X, y, WEIGHTS)
    for name in ("leaf", "rows", "weight", "rule"):
        assert_array_equal(own[name], counted[name])
    assert_allclose(counted["error"], own[own.columns[-2]], atol=1e-7)
    leaves, first = model.apply(X), np.asarray(y).reshape(len(X), -1)[:, 0]
    means = [np.average(first, weights=WEIGHTS * (leaves == leaf)) for leaf in own["leaf"]]
    assert_allclose(counted["mean" if outputs == "one" else "mean risk"], means)


@each_criterion
@pytest.mark.parametrize("outputs", TARGETS)
def test_the_split_table_ranks_the_chosen_split_first(criterion, outputs):
    model, y = fitted(criterion, outputs)
    tree = model.tree_
    for node in tree.splits:
        table = model.split_table(X, y, node, WEIGHTS)
        family = [node, tree.children_left[node], tree.children_right[node]]
        before, *after = tree.impurity[family] * tree.weighted_n_node_samples[family]
        expected = np.array([before - sum(after), sum(after)]) / tree.weighted_n_node_samples[node]
        assert table[0]["chosen"]
        assert_allclose([table[0]["gain"], table[0]["impurity"]], expected, atol=1e-9)
        uncharged = table[table["column"] != "ward"]
        assert_allclose(uncharged["score"], uncharged["gain"], atol=1e-7)


def test_the_overfitting_curve_has_r_squared():
    train, test = number_problem(300), number_problem(300, seed=1)
    curve = ft.overfitting_curve(ft.DecisionTreeRegressor(), *train, *test)
    assert curve.growing.train[[0, -1]] == pytest.approx([0, 1])
    assert curve.fitted.test == ft.DecisionTreeRegressor().fit(*train).score(*test)
    assert curve.score_name == "R²"


def test_pictures():
    pyplot = pytest.importorskip("matplotlib.pyplot")
    model, _ = fitted("poisson", "two")
    assert any("deviance" in text.get_text() for text in model.plot().texts)
    rows, y = number_problem(100)
    for model in (ft.DecisionTreeRegressor(max_depth=1), LinearRegression()):
        mesh, _ = ft.plot_regions(model.fit(rows[:, :2], y), rows[:, :2], y).collections
        assert mesh.norm.vmax >= y.max()
        assert mesh.get_array().min() <= model.predict(rows[:, :2]).min() < mesh.get_array().max()
    with pytest.raises(ValueError, match="one output"):
        ft.plot_regions(model.fit(rows[:, :2], np.c_[y, y]), rows[:, :2])
    pyplot.close("all")
