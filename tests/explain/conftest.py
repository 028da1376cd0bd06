"""Trees of every kind, to be read in every way."""

import numpy as np
import pandas as pd
import pytest

from fasttree import C45Classifier, DecisionTreeClassifier, ID3Classifier

KINDS = {
    "binary": lambda: DecisionTreeClassifier(max_depth=4),
    "root": lambda: DecisionTreeClassifier(max_depth=0),
    "gini": lambda: DecisionTreeClassifier(max_depth=3, criterion="gini", min_samples_leaf=20),
    "multiway": lambda: ID3Classifier(max_depth=3),
    "c45": lambda: C45Classifier(prune=False, max_depth=4),
    "fractional": lambda: DecisionTreeClassifier(max_depth=4, missing="fractional"),
    "costs": lambda: DecisionTreeClassifier(max_depth=3, cost_matrix=[[0, 9], [1, 0]], prior=3),
    "weights": lambda: DecisionTreeClassifier(max_depth=3, class_weight="balanced"),
}

AWKWARD = ["<b>x</b>", "$x^$", 'a "b"', "back\\N\\", "&lt;", "two\nlines", "", "_Жук", "a, b"]


@pytest.fixture(params=KINDS)
def fitted(request, patients):
    """A model, and the rows and labels that it was fitted on."""
    X, y = patients
    X = X.assign(ward=X["ward"].mask(X.index % 11 == 0))
    return KINDS[request.param]().fit(X, y), X, y


@pytest.fixture
def awkward():
    """A model whose column, levels and labels all look like markup."""
    X = pd.DataFrame({"<i>$a^$": AWKWARD})
    return ID3Classifier().fit(X, AWKWARD), X


@pytest.fixture
def with_empty_leaf():
    """C4.5 gives "c" a branch under "p", where no row has it."""
    rows = [("p", "a", "yes")] * 5 + [("p", "b", "no")] * 3
    rows += [("q", level, "maybe") for level in "abc" * 4]
    frame = pd.DataFrame(rows, columns=["first", "second", "y"])
    X = frame[["first", "second"]]
    return C45Classifier(prune=False).fit(X, frame["y"]), X, frame["y"]


@pytest.fixture(scope="session")
def deep():
    X, y = np.arange(5001.0)[:, None], np.arange(5001) % 2
    model = DecisionTreeClassifier().fit(X, y)
    assert model.get_depth() == 5000
    return model, X, y


@pytest.fixture
def pyplot():
    pyplot = pytest.importorskip("matplotlib.pyplot")
    pyplot.switch_backend("agg")
    yield pyplot
    pyplot.close("all")
