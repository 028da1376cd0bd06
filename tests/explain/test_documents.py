"""`to_dict`, `to_graphviz` and the display in notebooks."""

import json
import re
import shutil
import subprocess
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose
from sklearn.exceptions import NotFittedError

from fasttree import DecisionTreeClassifier
from fasttree.model.conditions import display
from tests.conftest import fit
from tests.explain.conftest import AWKWARD


def meets(condition, row):
    value = row[condition["column"]]
    if pd.isna(value):
        return condition["missing"]
    return (
        value in condition.get("in", [value])
        and value not in condition.get("not_in", [])
        and ("above" not in condition or value > condition["above"])
        and ("up_to" not in condition or value <= condition["up_to"])
    )


def test_the_dict_is_enough_to_predict(fitted):
    model, X, _ = fitted
    document = json.loads(json.dumps(model.to_dict(), allow_nan=False))
    nodes, X = document["nodes"], X.dropna() if document["spreads_missing"] else X
    reached = []
    for row in X.to_dict("records"):
        node = nodes[0]
        while node["children"]:
            (node,) = (nodes[i] for i in node["children"] if meets(nodes[i]["condition"], row))
        reached.append(node)
    assert [node["label"] for node in reached] == model.predict(X).tolist()
    assert_allclose([node["probabilities"] for node in reached], model.predict_proba(X))


@pytest.mark.parametrize(
    ("values", "limit"),
    [
        (np.array(["2020-01-01", "2020-01-03"], "M8[D]"), "2020-01-02"),
        (pd.Categorical(["low", "high"], ["low", "high"], ordered=True), "low"),
        ([-np.inf, np.inf], "-inf"),
        ([2**60 + 1, 2**60 + 2], 2**60 + 1),
    ],
)
def test_limits_are_in_the_columns_terms(values, limit):
    document = fit(pd.DataFrame({"x": values}), [True, False]).to_dict()
    left = json.loads(json.dumps(document, allow_nan=False))["nodes"][1]
    assert str(left["condition"]["up_to"]).startswith(str(limit))
    assert left["label"] is True


def test_a_deep_tree_is_written_whole_or_cut(deep):
    model = deep[0]
    assert len(json.loads(json.dumps(model.to_dict()))["nodes"]) == 10_001
    assert [node["children"] for node in model.to_dict(max_depth=1)["nodes"]] == [[1, 2], [], []]
    assert model.to_graphviz(max_depth=5000).count(" -> ") == 10_000
    assert "Cut at depth 100 of 5000" in model.to_graphviz()
    assert "Cut at depth 30 of 5000" in model._repr_html_()


def test_dot_has_the_trees_edges(fitted):
    model = fitted[0]
    dot = model.to_graphviz()
    edges = [(int(a), int(b)) for a, b in re.findall(r"(\d+) -> (\d+);", dot)]
    assert edges == [(parent, node) for node, parent in enumerate(model.tree_.parents) if node]
    assert "Cut at" not in dot
    assert ("every branch" in dot) == model.tree_.spreads_missing


def test_an_empty_leaf_says_so(with_empty_leaf):
    assert "second = c\\lP(yes) = 62.5%\\l→ yes, no rows" in with_empty_leaf[0].to_graphviz()


def test_dot_escapes_text(awkward):
    dot = awkward[0].to_graphviz()
    for escaped in (r"back\\N\\", "&amp;lt;", r"'a \"b\"'", r"'two\\nlines'"):
        assert f"= {escaped}\\l" in dot


@pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")
def test_graphviz_shows_text_as_it_is(awkward):
    dot = awkward[0].to_graphviz().encode()
    svg = subprocess.run(["dot", "-Tsvg"], input=dot, capture_output=True, check=True).stdout
    shown = {text.text for text in ElementTree.fromstring(svg).findall(".//{*}text")}
    assert {f"→ {display(label)}, 1 row" for label in AWKWARD} <= shown


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.text = ""
        self.feed(html)

    def handle_data(self, data):
        self.text += data


def test_html_shows_text_as_it_is(awkward):
    model, X = awkward
    for shown in (model, model.leaf_table(), model.explain(X)):
        text = Page(shown._repr_html_()).text
        assert all(f"<i>$a^$ = {display(level)}" in text for level in AWKWARD[:-3])


def test_notebooks_show_every_condition(fitted):
    model = fitted[0]
    text = Page(model._repr_mimebundle_()["text/html"]).text
    assert "all rows" in text
    assert all(node["condition"]["text"] in text for node in model.to_dict()["nodes"][1:])


def test_notebooks_keep_to_scikit_learns_ways(patients):
    assert "all rows" not in DecisionTreeClassifier()._repr_mimebundle_()["text/html"]
    model = fit(*patients)
    with sklearn.config_context(display="text"):
        assert list(model._repr_mimebundle_()) == ["text/plain"]
        assert not hasattr(model, "_repr_html_")


@pytest.mark.parametrize("method", ["to_dict", "to_graphviz", "plot", "leaf_table"])
def test_an_unfitted_tree_says_so(method):
    with pytest.raises(NotFittedError):
        getattr(DecisionTreeClassifier(), method)()


@pytest.mark.parametrize("options", [{"max_depth": -1}, {"node": 10**6}, {"node": "root"}])
def test_bad_arguments_are_named(patients, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        fit(*patients).to_graphviz(**options)
