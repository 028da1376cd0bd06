"""What the views say of probabilities, weights, missing values, names and a row's own values."""

import pickle
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import fasttree as ft
from fasttree.model.class_head import percent
from fasttree.model.conditions import branch_texts, missing_note, shown_condition
from tests.conftest import column, fit

KEPT = Path(__file__).parents[1] / "saving/kept"


def risks(labels=(0, 1), **options):
    """Three groups of 100 rows, of which 0, 10 and 36 have the second label."""
    y = np.array(labels)[(np.arange(100) < np.c_[[0, 10, 36]]).ravel().astype(int)]
    return fit(column(np.repeat([0, 1, 2], 100)), y, **options)


def fills(dot):
    return dict(re.findall(r'= ([\d.]+%)\\l.*fillcolor="(#\w+)"', dot))


@pytest.mark.parametrize("labels", [(0, 1), ("rest", "<30")])
def test_the_rare_class_has_its_share_and_its_colours(labels, pyplot):
    model = risks(labels)
    dot, ax = model.to_graphviz(), model.plot()
    drawn = " ".join(text.get_text() for text in ax.texts)
    for view in model.to_text(), str(model.to_rules()), dot, drawn:
        assert all(f"P({labels[1]}) = {share}%" in view for share in (0, 10, 36))
    assert len(set(fills(dot).values())) == len({p.get_facecolor() for p in ax.patches}) == 5
    key = dict(re.findall(r'key\d \[label="(.*?)\\l".*fillcolor="(#\w+)"', dot))
    for share in "0%", "15.3%", "36%":
        assert key[share] == fills(dot)[share]
        assert key[share] in model._repr_html_()


def test_numbers_are_coloured_by_value():
    X = column(np.arange(40))
    booster = ft.HistGradientBoostingRegressor(max_iter=1, min_samples_leaf=10, learning_rate=1)
    for tree in ft.DecisionTreeRegressor(max_depth=2).fit(X, X[:, 0]), booster.fit(X, X[:, 0])[0]:
        colours = re.findall(r'filled", fillcolor="#(\w+)"', tree.to_graphviz())
        warmth = [int(colour[:2], 16) - int(colour[4:], 16) for colour in colours]
        assert np.argsort(warmth).tolist() == np.argsort(tree.tree_.value.ravel()).tolist()


def test_a_share_is_not_rounded_to_certainty():
    shares = [0, 1e-5, 0.005, 0.1, 0.3641, 0.99996, 1]
    assert list(map(percent, shares)) == ["0%", "0.001%", "0.5%", "10%", "36.4%", "99.996%", "100%"]


@pytest.mark.parametrize("missing", ["learn", "fractional"])
def test_balanced_weights_do_not_pass_for_rows(missing):
    model = risks(class_weight="balanced", missing=missing)
    assert "(300 rows; weights 0: 150, 1: 150)" in model.to_text()
    for view in model.to_text(), model.to_rules(), model.to_graphviz():
        assert not re.search(r"\d\.\d{3}|rows; 0:", str(view))


def test_weights_of_any_size_are_short():
    for model in ft.DecisionTreeClassifier(), ft.DecisionTreeRegressor():
        model.fit(column([0, 1]), [0, 1], [123456.7891, 12345678912.3])
        for view in model.to_text(), str(model.leaf_table()):
            assert "1.235e+10" in view
            assert not re.search(r"\d{7}|\d{3}\.\d{3}", view)


def incomplete(model):
    return model._fitted().schema.incomplete


@pytest.mark.parametrize("n_rows", [50, 1000, 40_003])
@pytest.mark.parametrize("row", [0, -1])
def test_one_missing_value_is_noticed(n_rows, row):
    numbers = np.arange(n_rows)
    X = pd.DataFrame({"x": numbers / 2, "few": numbers % 3 / 1, "many": numbers % 300 / 1})
    X = pd.concat([X, X.add_suffix("?").mask(np.c_[numbers == numbers[row]].repeat(3, 1))], axis=1)
    options = {"categorical_features": [1, 2, 4, 5]}
    booster = ft.HistGradientBoostingRegressor(
        max_iter=1, max_depth=1, early_stopping=False, **options
    )
    for model in ft.DecisionTreeClassifier(max_depth=0, n_jobs=2, **options), booster:
        assert incomplete(model.fit(X, numbers % 2)) == {3, 4, 5}
        assert incomplete(model.fit(X, numbers % 2, numbers != numbers[row])) == set()


def test_missing_values_are_noticed_in_a_sparse_matrix():
    X = np.eye(200)
    X[:, 6], X[0, 7] = 0, np.nan
    assert incomplete(fit(sparse.csr_array(X), np.arange(200) % 2, max_depth=1)) == {7}


def test_a_warm_start_remembers_missing_values():
    forest = ft.RandomForestClassifier(1, warm_start=True).fit([[np.nan, 0, 0], [1, 1, 1]], [0, 1])
    forest.set_params(n_estimators=2).fit([[0, np.nan, 0], [1, 1, 1]], [0, 1])
    assert incomplete(forest) == {0, 1}


def test_only_incomplete_columns_say_or_missing(patients, tmp_path):
    X, y = patients
    model = fit(X.ffill().bfill().assign(dose=X["dose"].mask(X.index % 9 == 0)), y)
    model.save(tmp_path / "model")
    for one in model, ft.load(tmp_path / "model"), pickle.loads(pickle.dumps(model)):
        assert set(re.findall(r"(\w+) [^|]*or missing", one.to_text())) == {"dose"}
        for view in one.to_text(), one.to_rules(), one.leaf_table(), one.to_graphviz():
            assert str(view).count("Where no branch names them") == 1


@pytest.mark.parametrize(
    "model",
    [
        ft.DecisionTreeClassifier(),
        ft.DecisionTreeClassifier(missing="most_common"),
        ft.DecisionTreeClassifier(class_weight="balanced"),
        ft.DecisionTreeClassifier(categorical_split="multiway"),
    ],
)
def test_the_note_and_the_conditions_tell_where_missing_values_go(model, patients):
    X, y = patients
    model.fit(X.ffill().bfill(), y)
    tree, nodes = model.tree_, model.to_dict()["nodes"]
    for node in tree.splits:
        children = nodes[node]["children"]
        named = [child for child in children if "missing" in nodes[child]["condition"]["text"]]
        by_level = tree.is_multiway and np.isnan(tree.threshold[node])
        heaviest = max(children[:: 1 if by_level else -1], key=tree.weighted_n_node_samples.item)
        assert (named or [heaviest]) == [children[tree.missing_branch[node]]]


def test_a_file_that_does_not_know_its_complete_columns_names_every_route():
    model = ft.load(KEPT / "tree-format1.fasttree")
    assert model.to_text().count(" missing") >= len(model.tree_.splits)
    assert "Where no branch" not in model.to_text()


@pytest.mark.parametrize("copies", [1, 400])
def test_an_explanation_has_the_rows_own_values(copies):
    X = pd.DataFrame({"age": [1, 1, 2, 2, 2], "ward": [*"ababb"]})
    new = pd.DataFrame({"ward": ["b", "z", None] * copies, "age": [1.50000001, None, 70] * copies})
    explanations = pickle.loads(pickle.dumps(fit(X, [0, 0, 1, 2, 2]).explain(new)))
    steps = [[(s.text, s.value_text) for s in one.steps[1:]] for one in explanations[-3:]]
    assert steps == [
        [("age > 1.5", "1.50000001"), ("ward = b", "b")],
        [("age > 1.5 or missing", "missing"), ("ward = b or missing", "z (unseen level)")],
        [("age > 1.5", "70"), ("ward = b or missing", "missing")],
    ]
    assert [one.steps[-1].is_unseen for one in explanations[:3]] == [False, True, False]


def test_an_explanation_outlasts_a_reused_row():
    row = np.array([[2.5]])
    explanations = risks().explain(row)
    row[0, 0] = 0
    assert explanations[0].steps[1].value == 2.5


def test_a_time_is_shown_in_its_thresholds_zone():
    X = pd.DataFrame({"t": pd.date_range("2020-01-01", periods=2, tz="Europe/Paris")})
    assert fit(X, [0, 1]).explain(X)[0].steps[1].value_text == "2020-01-01 00:00:00+01:00"


@pytest.mark.parametrize(
    "names",
    [
        {"feature_names": ["$a^$"], "class_names": np.array(["0", "ill"])},
        {"feature_names": {"x0": "$a^$"}, "class_names": {1: "ill"}},
        {"feature_names": pd.Series(["$a^$"]), "class_names": pd.Series({1: "ill", 0: "0"})},
    ],
)
def test_other_names_are_only_shown(names, pyplot):
    model = risks()
    before, ax = model.to_text(), model.plot(**names)
    ax.figure.draw_without_rendering()
    drawn = " ".join(text.get_text() for text in ax.texts)
    for view in model.to_text(**names), model.to_graphviz(**names), drawn:
        assert "$a^$ <= 0.5" in view
        assert "P(ill) = 36%" in view
    assert model.to_text() == before


@pytest.mark.parametrize(
    "names",
    [{"feature_names": "a"}, {"feature_names": {"a": "b"}}, {"class_names": ["a"]}],
)
def test_names_that_do_not_fit_are_refused(names):
    with pytest.raises(ValueError, match=next(iter(names))):
        risks().to_text(**names)
    with pytest.raises(ValueError, match="class_names is for classifiers"):
        ft.DecisionTreeRegressor().fit([[0]], [1]).to_text(class_names=["a"])


def test_the_names_of_outputs_stay_on_their_lines():
    model = ft.DecisionTreeRegressor().fit([[0]], pd.DataFrame({"a\nb": [1], "c, d": [2]}))
    assert model.to_text() == "all rows -> ['a\\nb': 1, 'c, d': 2] (1 row; sd 0)"
    assert len(str(model.leaf_table()).splitlines()) == 2


def test_a_boolean_is_worded_by_its_value():
    tree = ft.DecisionTreeClassifier().fit(pd.DataFrame({"windy": [False, True]}), ["yes", "no"])
    assert [line.split(" -> ")[0] for line in tree.to_text().splitlines()[1:3]] == [
        "|   windy = False",
        "|   windy = True",
    ]


@pytest.mark.parametrize("missing", ["learn", "most_common", "fractional"])
def test_the_quick_wording_of_a_whole_tree_is_that_of_each_node(missing):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(200, 2)), columns=["whole", "with, gaps"])
    X.iloc[::7, 1] = np.nan
    X = X.assign(flag=rng.random(200) < 0.5, long=2**60 + rng.integers(9, size=200))
    model = fit(X, rng.integers(3, size=200), missing=missing, max_depth=6)._model
    tree, nodes = model.tree, range(model.tree.node_count)
    slow = [shown_condition(tree, model.schema, node) for node in nodes[1:]]
    quick = branch_texts(tree, model.schema, len(tree.splits))
    assert quick == (list(map(str, slow)), missing_note(tree, slow))
    assert model.nodes.summaries(len(nodes)) == [str(model.nodes.summary(n)) for n in nodes]
