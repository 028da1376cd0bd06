"""A forest's trees and bags, and the other attributes that scikit-learn's users look for."""

import inspect
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_array_equal
from sklearn import ensemble, neighbors, tree
from sklearn.exceptions import NotFittedError

import fasttree
from fasttree import DecisionTreeClassifier, ExtraTreesClassifier, RandomForestClassifier

RNG = np.random.default_rng(0)
X, Y, WEIGHTS = RNG.normal(size=(90, 3)), RNG.integers(0, 3, 90), RNG.integers(0, 3, 90)


def test_a_forest_is_a_sequence_of_its_trees():
    forest = ExtraTreesClassifier(3, max_depth=2)
    assert forest
    with pytest.raises(NotFittedError):
        len(forest)
    forest.fit(X, Y)
    assert len(forest) == 3
    assert list(forest) == [forest[0], *forest[1:]] == forest.estimators_
    assert forest.estimator_.get_params() == forest[0].get_params()
    assert (forest.estimator_.splitter, forest.estimator_.max_depth) == ("random", 2)
    assert not hasattr(forest.estimator_, "tree_")


@pytest.mark.parametrize(
    ("settings", "weights"),
    [
        ({}, None),
        ({"max_samples": 40}, WEIGHTS),
        ({"class_weight": "balanced_subsample"}, None),
        ({"bootstrap": False}, WEIGHTS > 0),
    ],
)
def test_each_trees_samples_fill_its_leaves(settings, weights):
    forest = RandomForestClassifier(3, random_state=0, **settings).fit(X, Y, weights)
    for member, rows in zip(forest, forest.estimators_samples(Y, weights), strict=True):
        counts, leaves = np.zeros_like(member.tree_.class_weights), member.tree_.leaves
        np.add.at(counts, (member.apply(X[rows]), Y[rows]), 1)
        assert_array_equal(counts[leaves], member.tree_.class_weights[leaves])


def test_samples_need_the_labels_of_the_fit():
    forest = RandomForestClassifier(2).fit(X, Y)
    with pytest.raises(ValueError, match="same order"):
        forest.estimators_samples(Y[::-1])
    with pytest.raises(AttributeError, match=r"estimators_samples\(y"):
        _ = forest.estimators_samples_


def test_is_categorical_marks_columns_of_levels():
    model = DecisionTreeClassifier()
    assert not hasattr(model, "is_categorical_")
    assert not hasattr(model, "n_outputs_")
    assert model.fit(X, Y).is_categorical_ is None
    model.fit(pd.DataFrame({"a": [1, 2], "b": ["x", "y"]}), [0, 1])
    assert (model.is_categorical_.tolist(), model.n_outputs_) == ([False, True], 1)


def public(thing):
    return {name for name in dir(thing) if name[0] != "_" and hasattr(thing, name)}


@pytest.mark.parametrize(
    "theirs",
    [
        tree.DecisionTreeClassifier,
        ensemble.RandomForestClassifier,
        ensemble.ExtraTreesClassifier,
        tree.DecisionTreeRegressor,
        ensemble.RandomForestRegressor,
        ensemble.ExtraTreesRegressor,
        neighbors.KNeighborsClassifier,
    ],
)
def test_the_page_of_differences_names_all_that_scikit_learn_has_besides(theirs):
    page = (Path(__file__).parents[2] / "docs/scikit-learn.md").read_text(encoding="utf-8")
    major, minor, *_ = sklearn.__version__.split(".")
    if f"from scikit-learn {major}.{minor}," not in page:
        pytest.skip("the page is about another version of scikit-learn")
    theirs, ours = theirs().fit(X, Y), getattr(fasttree, theirs.__name__)().fit(X, Y)
    absent = public(theirs) - public(ours)
    for name in public(theirs) & public(ours):
        if inspect.ismethod(method := getattr(theirs, name)):
            own = inspect.signature(getattr(ours, name)).parameters
            absent |= inspect.signature(method).parameters.keys() - own.keys()
    if hasattr(theirs, "tree_"):
        absent |= public(theirs.tree_) - public(ours.tree_)
    assert {name for name in absent if f"`{name}`" not in page} == set()
