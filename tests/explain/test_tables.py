"""`explain`, `leaf_table`, `split_table` and the tables that they return."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fasttree import C45Classifier, ID3Classifier
from fasttree.explain.report import Report
from tests.conftest import fit


def test_explanations_end_in_the_prediction(fitted):
    model, X, _ = fitted
    explanations = model.explain(X)
    assert [one.label for one in explanations] == model.predict(X).tolist()
    assert_allclose([one.probabilities for one in explanations], model.predict_proba(X))
    paths = model.decision_path(X)
    for one in explanations[:40]:
        nodes = [step.node for step in one.steps if step.node is not None]
        assert nodes == paths[one.row].indices[: len(nodes)].tolist()


def test_an_explanation_prints_its_steps():
    model = fit(pd.DataFrame({"age": [1, 2, 3, 4]}), list("abbb"))
    assert repr(model.explain(pd.DataFrame({"age": [0]}))).splitlines() == [
        "row 0 -> a",
        "node    P(a)    P(b)  condition   row's value",
        "   0  0.2500  0.7500  all rows",
        "   1  1.0000  0.0000  age <= 1.5  0",
    ]


@pytest.mark.parametrize("level", [None, "unseen"])
def test_an_explanation_says_where_a_row_is_divided(with_empty_leaf, level):
    (one,) = with_empty_leaf[0].explain(pd.DataFrame({"first": ["p"], "second": [level]}))
    assert [step.text for step in one.steps[1:]] == ["first = p", "second is missing: every branch"]
    assert_allclose(one.probabilities, [0, 3 / 8, 5 / 8])


def test_leaf_table_of_the_training_rows_is_the_trees_own(fitted):
    model, X, y = fitted
    weights = None
    if model.class_weight:
        weights = len(y) / 2 / pd.Series(y).map(pd.Series(y).value_counts())
    own, counted = model.leaf_table(), model.leaf_table(X, y, weights)
    pd.testing.assert_frame_equal(own.to_frame(), counted.to_frame())
    assert own["rows"].sum() == pytest.approx(len(X))
    assert sorted(own["leaf"]) == model.tree_.leaves.tolist()


def test_leaf_table_of_new_rows():
    model, X = fit([[0], [1], [2]], list("aba")), [[0], [0], [0], [0], [1]]
    table = model.leaf_table(X, ["a", "a", "b", "new", "b"])
    assert table["rule"].tolist() == ["x0 <= 0.5", "0.5 < x0 <= 1.5", "x0 > 1.5"]
    assert table["rows"].tolist() == [4, 1, 0]
    assert_array_equal(table["share a"], [0.5, 0, np.nan])
    assert model.leaf_table(X).columns == ["leaf", "label", "rows", "rule"]
    with pytest.raises(ValueError, match="without X"):
        model.leaf_table(y=["a"])


def test_an_empty_leaf_has_a_label_and_no_shares(with_empty_leaf):
    table = with_empty_leaf[0].leaf_table()
    (empty,) = table[table["rows"] == 0]
    assert (empty["label"], empty["rule"]) == ("yes", "first = p and second = c")
    assert np.isnan(empty["share yes"])


def test_split_table_has_the_gains_of_play_tennis(load_data):
    X, y = load_data("small/weather.nominal")
    table = ID3Classifier().fit(X, y).split_table(X, y)
    assert table["column"].tolist() == ["outlook", "humidity", "windy", "temperature"]
    assert_allclose(table["gain"], [0.2467, 0.1518, 0.0481, 0.0292], atol=1e-4)
    assert_allclose(table["gain_ratio"], [0.1564, 0.1518, 0.0488, 0.0188], atol=1e-4)
    assert_allclose(table["error"], np.array([4, 4, 5, 5]) / 14)
    assert "entropy 0.9403" in table.title


@pytest.mark.parametrize("n_rows", [30, 300])
def test_a_rival_column_of_numbers_scores_its_gain(n_rows):
    X = np.random.default_rng(0).normal(size=(n_rows, 3))
    X[:, 2], y = 1.0, X[:, 0] + X[:, 1] > 0
    table = fit(X, y).split_table(X, y)
    assert_allclose(table["score"][:2], table["gain"][:2], rtol=1e-6)
    assert table["gain"][0] > table["gain"][1] > 0


def test_split_table_finds_the_trees_own_splits(fitted):
    model, X, y = fitted
    nodes = model.to_dict()["nodes"]
    for node in model.tree_.splits[:8]:
        table = model.split_table(X, y, node)
        (chosen,) = table[table["chosen"]]
        children = nodes[node]["children"]
        wanted = nodes[children[0]]["condition"]["text"]
        assert chosen["split"] == (wanted if len(children) == 2 else f"{len(children)} branches")
        assert table[0]["chosen"] or model.criterion == "gain_ratio"
    assert not model.split_table(X, y, model.tree_.leaves[0])["chosen"].any()


def test_gain_with_missing_values_is_quinlans():
    """The example in chapter 3 of his book on C4.5."""
    outlook = ["sunny"] * 5 + [None] + ["overcast"] * 3 + ["rain"] * 5
    X, y = pd.DataFrame({"outlook": outlook}), list("yynnnyyyynnyyy")
    (row,) = C45Classifier().fit(X, y).split_table(X, y)
    assert_allclose([row["gain"], row["gain_ratio"], row["score"]], [0.199, 0.11, 0.11], atol=1e-3)


def test_the_score_shows_why_an_id_column_loses(patients):
    X, y = patients
    X = X.assign(id=[f"p{row}" for row in X.index], same=1)
    table = fit(X, y, max_depth=1).split_table(X, y)
    assert table["column"][table["gain"][:-1].argmax()] == "id"
    assert table[0]["chosen"]
    assert table[0]["score"] == pytest.approx(table[0]["gain"])
    assert (table[-1]["column"], table[-1]["split"]) == ("same", "no valid split")


def test_weights_count_as_copies(patients):
    X, y = patients
    model, weights = fit(X, y, max_depth=2), np.arange(len(y)) % 3
    rows = np.repeat(np.arange(len(y)), weights)
    weighted, copied = (
        model.split_table(X, y, 1, weights),
        model.split_table(X.iloc[rows], y[rows], 1),
    )
    pd.testing.assert_frame_equal(weighted.to_frame(), copied.to_frame())


def test_split_table_refuses_what_it_cannot_answer():
    model = fit([[0], [1]], ["a", "b"])
    with pytest.raises(ValueError, match="from 0 to 2"):
        model.split_table([[0]], ["a"], node=3)
    with pytest.raises(ValueError, match="No row of X reaches node 2"):
        model.split_table([[0]], ["a"], node=2)
    with pytest.raises(ValueError, match=r"not there before: \['c'\]"):
        model.split_table([[0]], ["c"])


def test_a_deep_tree_has_tables(deep):
    model, X, y = deep
    assert max(len(one.steps) for one in model.explain(X[[0, -1]])) == 5001
    assert len(model.leaf_table(X, y)) == 5001
    assert model.split_table(X, y, model.tree_.splits[-1])[0]["gain"] == pytest.approx(1)


def test_a_report_is_rows_and_columns():
    table = Report({"n": np.arange(100), "name": [f"x{n}" for n in range(100)]})
    assert table[3] == {"n": 3, "name": "x3"}
    assert table[table["n"] > 97].to_dict() == {"n": [98, 99], "name": ["x98", "x99"]}
    assert "40 more" in repr(table)
    assert len(table.to_text().splitlines()) == 101
    assert pd.DataFrame(table).equals(table.to_frame())
    assert table.to_frame("polars").to_dict(as_series=False) == table.to_dict()
    with pytest.raises(KeyError, match="only"):
        table["size"]


def test_a_split_table_matches_times_in_any_unit_and_refuses_other_classes():
    X, days = np.arange(4.0)[:, np.newaxis], np.array([0, 0, 1, 1], "M8[D]")
    model = fit(X, days.astype("M8[s]"))
    finer = model.split_table(X, days.astype("M8[ns]"))
    assert str(finer) == str(model.split_table(X, days.astype("M8[s]")))
    with pytest.raises(ValueError, match="classes that were not there"):
        model.split_table(X, days + 1)
