"""Bad input is refused by name, and leaves a fitted model as it was."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.exceptions import NotFittedError

from fasttree import DecisionTreeClassifier
from tests.conftest import fit
from tests.helpers.refusals import BAD_PARAMETERS, refused


@pytest.fixture
def model(patients):
    """A fitted model that must be unchanged when the test ends.

    Its columns and classes differ from those of `patients`, so that a half-done fit would show.
    """
    X, y = patients
    X = X[["ward", "age"]]
    model = fit(X, y == "ill", max_depth=3)
    params, tree = model.get_params(), model.tree_
    labels, probabilities = model.predict(X), model.predict_proba(X)
    yield model
    model.set_params(**params)
    assert model.tree_ is tree
    assert (model.n_features_in_, list(model.feature_names_in_)) == (2, ["ward", "age"])
    assert_array_equal(model.predict(X), labels)
    assert_array_equal(model.predict_proba(X), probabilities)


def replaced(values, row, value):
    values = np.array(values, dtype=float if isinstance(value, float) else object)
    values[row] = value
    return values


@pytest.mark.parametrize(
    ("name", "value"),
    [(name, value) for name, values in BAD_PARAMETERS.items() for value in values],
    ids=lambda value: " ".join(str(value).split()),
)
def test_bad_parameters(model, patients, name, value):
    model.set_params(**{name: value})
    with refused(name):
        model.fit(*patients)


@pytest.mark.parametrize(
    "weights",
    [
        replaced(np.ones(300), 17, -1.0),
        replaced(np.ones(300), 17, np.nan),
        replaced(np.ones(300), 17, np.inf),
        replaced(np.ones(300), 17, "heavy"),
        np.zeros(300),
        np.ones(299),
        np.ones((300, 2)),
    ],
    ids=["negative", "nan", "infinite", "text", "all zero", "too few", "two columns"],
)
def test_bad_weights(model, patients, weights):
    with refused("sample_weight"):
        model.fit(*patients, sample_weight=weights)


@pytest.mark.parametrize(
    "y",
    [
        replaced([0, 1] * 150, 217, np.nan),
        replaced(["a", "b"] * 150, 217, None),
        pd.array(replaced([0, 1] * 150, 217, pd.NA), dtype="Int64"),
        pd.Categorical(replaced(["a", "b"] * 150, 217, None)),
    ],
    ids=["nan", "none", "nullable", "categorical"],
)
def test_a_missing_label_is_reported_with_its_row(model, patients, y):
    with refused(r"\b217\b"):
        model.fit(patients[0], y)


@pytest.mark.parametrize(
    ("y", "pattern"),
    [
        (np.linspace(0, 1, 300), "(?i)continuous|regression"),
        (np.eye(300, 2, dtype=int), "(?i)multi-?output"),
        (np.arange(299) % 2, "299"),
        (None, r"\by\b"),
    ],
    ids=["continuous", "two outputs", "too few", "absent"],
)
def test_bad_labels(model, patients, y, pattern):
    with refused(pattern):
        model.fit(patients[0], y)


@pytest.mark.parametrize(
    ("X", "y", "pattern"),
    [
        (np.empty((0, 2)), [], "row|sample"),
        (np.empty((2, 0)), [0, 1], "column|feature"),
        (np.arange(2), [0, 1], r"\bX\b|2D"),
        (np.zeros((2, 2, 2)), [0, 1], r"\bX\b|dim"),
        ([[1, 2], [3]], [0, 1], r"\bX\b|row"),
        (None, [0, 1], r"\bX\b"),
        (np.array([[1j], [2j]]), [0, 1], "(?i)complex"),
        (pd.DataFrame({"notes": [{"a": 1}, {"b": 2}]}), [0, 1], "notes"),
        (pd.DataFrame([[1, 2], [3, 4]], columns=["twin", "twin"]), [0, 1], "twin"),
    ],
    ids=["no rows", "no columns", "1-d", "3-d", "ragged", "absent", "complex", "dicts", "twins"],
)
def test_bad_tables(model, X, y, pattern):
    with refused(pattern):
        model.fit(X, y)


@pytest.mark.parametrize("method", ["predict", "predict_proba", "apply", "decision_path"])
class TestPredicting:
    def test_an_absent_column(self, model, patients, method):
        with refused("ward"):
            getattr(model, method)(patients[0].drop(columns="ward"))

    def test_text_in_a_numeric_column(self, model, patients, method):
        X, _ = patients
        with refused("age"):
            getattr(model, method)(X.assign(age=replaced(X["age"], 17, "old")))

    @pytest.mark.parametrize("width", [2, 4])
    def test_the_wrong_number_of_columns(self, method, width):
        with refused(f"{width} (features|columns)"):
            getattr(fit(np.eye(3), [0, 1, 1]), method)(np.zeros((5, width)))

    def test_before_fitting(self, method):
        with pytest.raises(NotFittedError):
            getattr(DecisionTreeClassifier(), method)([[0]])


def test_a_failed_first_fit_leaves_the_model_unfitted(patients):
    model = DecisionTreeClassifier(prior=[2, 2, 2])
    with refused("prior"):
        model.fit(*patients)
    with pytest.raises(NotFittedError):
        model.to_text()
