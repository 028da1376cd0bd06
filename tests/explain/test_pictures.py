"""`plot` and `plot_regions`."""

import itertools
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from sklearn.linear_model import LogisticRegression

from fasttree import DecisionTreeClassifier, ID3Classifier, RandomForestClassifier, plot_regions
from fasttree.model.conditions import display
from tests.conftest import fit
from tests.explain.conftest import AWKWARD


def texts(ax):
    return [text.get_text() for text in ax.texts]


def assert_no_overlaps(ax):
    """No two cards or texts meet, and each text is wholly in a card or under them all."""
    ax.figure.draw_without_rendering()
    cards = [patch.get_window_extent() for patch in ax.patches]
    words = [text.get_window_extent() for text in ax.texts if text.get_text()]
    for boxes in (cards, words):
        assert not any(a.fully_overlaps(b) for a, b in itertools.combinations(boxes, 2))
    floor = min(card.y0 for card in cards)
    for word in words:
        holders = [*cards, ax.bbox] if word.y1 < floor else cards
        assert any(box.contains(*word.min) and box.contains(*word.max) for box in holders)


def test_thirty_leaves_on_adult_are_legible(load_data, pyplot):
    ax = fit(*load_data("large/adult"), max_leaf_nodes=30).plot()
    assert_no_overlaps(ax)
    assert len(ax.patches) == 59
    assert min(text.get_fontsize() for text in ax.texts) > 6.9
    assert max(ax.figure.get_size_inches()) < 26
    assert not any("…" in text for text in texts(ax))


def test_every_node_is_drawn_with_its_label(fitted, pyplot):
    model = fitted[0]
    shown = texts(model.plot())
    labels = [text[2:].split(",")[0] for text in shown if text.startswith("→")]
    assert labels == [node["label"] for node in model.to_dict()["nodes"]]


def test_text_is_scaled_to_the_axes_that_are_given(patients, pyplot):
    figure, (ax, _) = pyplot.subplots(1, 2, figsize=(9, 4), dpi=200)
    assert fit(*patients, max_depth=3).plot(ax=ax) is ax
    assert_no_overlaps(ax)
    assert tuple(figure.get_size_inches()) == (9, 4)


def test_a_huge_tree_is_cut_and_says_so(deep, pyplot):
    model = deep[0]
    shown = " ".join(texts(model.plot()))
    assert "Cut at depth 16 of 5000: 33 of 10,001 nodes are shown." in shown
    assert "… splits into 4,985 leaves" in shown
    assert len(model.plot(max_depth=2, node=model.tree_.splits[100]).patches) == 5
    with pytest.raises(ValueError, match="would draw 10,001 nodes"):
        model.plot(max_depth=5000)


def test_a_wide_split_shows_its_heaviest_branches(pyplot):
    levels = np.append(np.arange(300), 299)
    ax = ID3Classifier(categorical_features=[0]).fit(levels[:, None], levels % 2).plot()
    assert {"… 260 lighter branches", "x0 = 1"} <= set(texts(ax))
    assert len(ax.patches) == 42


def test_text_is_not_read_as_a_formula(awkward, pyplot):
    ax = awkward[0].plot()
    assert_no_overlaps(ax)  # "$x^$" is not a valid formula, so drawing it as one would fail
    assert set(map(display, AWKWARD)) <= set(texts(ax))


def test_without_matplotlib_the_error_is_one_line(patients, monkeypatch):
    model = fit(*patients)
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    for draw in (model.plot, lambda: plot_regions(model, *patients)):
        with pytest.raises(ImportError, match=r"^Plots need matplotlib: pip install matplotlib$"):
            draw()


@pytest.mark.parametrize(
    "model", [DecisionTreeClassifier(), RandomForestClassifier(3), LogisticRegression()]
)
def test_regions_have_the_predicted_classes(model, pyplot):
    X = np.random.default_rng(0).normal(size=(200, 2)) * [1, 5]
    y = np.where(X[:, 0] > 0.5, "b", "a")
    mesh, points = plot_regions(model.fit(X, y), X, y, resolution=20).collections
    corners = mesh.get_coordinates()
    centres = (corners[1:, 1:] + corners[:-1, :-1]).reshape(-1, 2) / 2
    assert_array_equal(model.classes_[mesh.get_array().ravel()], model.predict(centres.data))
    assert len(points.get_offsets()) == 200


@pytest.mark.parametrize("convert", [lambda frame: frame, pl.from_pandas])
def test_regions_of_dates_and_levels(convert, pyplot):
    days = pd.date_range("2020-01-01", periods=40, tz="Europe/Paris")
    X = pd.DataFrame({"$day^$": days, "kind": ["$x^$", "b", "c", None] * 10}, index=[7] * 40)
    X, y = convert(X), np.where(X["kind"] == "b", "_$y^$", "z")
    ax = plot_regions(fit(X, y), X, y)
    ax.figure.draw_without_rendering()
    assert_array_equal(ax.collections[0].get_array(), np.repeat([[1], [0], [1]], 40, axis=1))
    assert [tick.get_text() for tick in ax.get_yticklabels()] == ["$x^$", "b", "c"]
    assert ax.get_xticklabels()[0].get_text().startswith("2020-01-01")
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["_$y^$", "z"]


def test_regions_of_numbers_that_are_levels(pyplot):
    X = [[10, 0.5], [20, 1.5], [30, 2.5]]
    ax = plot_regions(fit(X, [0, 1, 0], categorical_features=[0], max_depth=1), X, resolution=4)
    assert_array_equal(ax.collections[0].get_array(), [[0, 1, 0]] * 4)


def test_regions_need_two_columns(patients, pyplot):
    with pytest.raises(ValueError, match="2 columns, not 3"):
        plot_regions(fit(*patients), *patients)


def test_labels_that_are_not_text_name_the_columns():
    tree = DecisionTreeClassifier().fit(pd.DataFrame({7: 0, 2024: [0, 1]}), [0, 1])
    assert "2024" in " ".join(texts(tree.plot()))
