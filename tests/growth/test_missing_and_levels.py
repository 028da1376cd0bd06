"""Missing values and categorical columns."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from tests.conftest import CRITERIA, assert_identical, assert_probabilities, column, fit
from tests.helpers.columns import AWKWARD_TEXT


@pytest.mark.parametrize(
    "values",
    [
        [0, 0, 0, np.nan, np.nan],
        [np.inf, np.inf, np.inf, np.nan, np.nan],
        pd.array([0, 0, 0, pd.NA, pd.NA], dtype="Int64"),
        pd.array([True, True, True, pd.NA, pd.NA], dtype="boolean"),
        pd.to_datetime(["2020-01-01"] * 3 + [None] * 2),
        pd.Series(["a", "a", "a", None, np.nan], dtype=object),
    ],
    ids=["nan", "infinite", "integer", "boolean", "date", "text"],
)
def test_a_split_on_missingness(values):
    X, y = pd.DataFrame({"x": values}), [0, 0, 0, 1, 1]
    model = fit(X, y)
    assert list(model.predict(X)) == y
    assert "is missing" in model.to_text()


@pytest.mark.parametrize(("weights", "heavier"), [([2, 1], 0), ([1, 2], 1), ([1, 1], 1)])
def test_nan_first_seen_at_predict_time_goes_to_the_heavier_child(weights, heavier):
    assert list(fit(column([0, 1]), [0, 1], weights).predict([[np.nan]])) == [heavier]


@pytest.mark.parametrize("label", [0, 1])
def test_missing_values_follow_their_class(label):
    model = fit(column([0, 0, 0, 1, 1, 1, np.nan]), [0, 0, 0, 1, 1, 1, label])
    assert model.get_n_leaves() == 2
    assert list(model.predict([[np.nan]])) == [label]


@pytest.mark.parametrize("dtype", [float, object, "string", "category"])
def test_a_column_that_is_all_missing_is_ignored(patients, dtype):
    X, y = patients
    wider = X.assign(empty=pd.Series([None] * len(X), dtype=dtype))
    model = fit(wider, y)
    assert_identical(model, fit(X, y))
    assert_array_equal(model.predict(wider), y)


def test_a_row_predicts_the_same_alone_and_in_a_batch(patients):
    X, y = patients
    model = fit(X, y)
    assert [model.apply(X.iloc[[row]])[0] for row in range(60)] == list(model.apply(X)[:60])


@pytest.mark.parametrize(
    "categories", [["west", "south", "north", "east"], ["attic", "east", "west", "north", "south"]]
)
def test_categories_are_matched_by_value(patients, categories):
    X, y = patients
    recoded = X.assign(ward=pd.Categorical(X["ward"], categories=categories))
    model = fit(X.astype({"ward": "category"}), y)
    assert_array_equal(model.apply(recoded), model.apply(X))
    assert_array_equal(fit(recoded, y).apply(X), model.apply(X))


def test_columns_are_matched_by_name(patients):
    X, y = patients
    model = fit(X, y)
    assert_array_equal(model.apply(X.assign(extra="?").iloc[:, ::-1]), model.apply(X))


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.Table.from_pandas], ids=["polars", "arrow"])
def test_other_tables_give_the_same_tree(patients, convert):
    X, y = patients
    model = fit(convert(X), y)
    assert_identical(model, fit(X, y))
    assert_array_equal(model.apply(X), model.apply(convert(X)))


def test_an_object_array_keeps_its_numbers_ordered(patients):
    X, y = patients
    assert_identical(fit(X.to_numpy(), y), fit(X, y))


def test_ordered_categories_are_cut_in_their_own_order():
    sizes = ["small", "medium", "large"]
    X = pd.DataFrame({"size": pd.Categorical(sizes, categories=sizes, ordered=True)})
    assert [fit(X, y).get_n_leaves() for y in ([0, 0, 1], [0, 1, 1], [0, 1, 0])] == [2, 2, 3]


def test_an_unseen_level_is_treated_as_missing():
    X = pd.DataFrame({"x": ["a", "a", "a", "b", None]})
    model = fit(X, [0, 0, 0, 1, 1])
    assert list(model.predict(pd.DataFrame({"x": ["new", None, "a"]}))) == [1, 1, 0]


def test_a_level_absent_at_a_node_goes_right():
    X = pd.DataFrame({"n": [0, 0, 0, 1, 1, 1, 1], "x": list("abbabbc")})
    model = fit(X, [0, 1, 1, 2, 2, 2, 2])
    rows = pd.DataFrame({"n": [0, 0], "x": ["c", "new"]})
    assert list(model.predict(rows)) == [1, 1]
    assert_probabilities(model.predict_proba(rows))


@pytest.mark.parametrize("levels", [33, 65, 257, 70_000])
@pytest.mark.parametrize("classes", [2, 12])
def test_many_levels(levels, classes):
    codes = np.arange(3 * levels) % levels
    X = pd.DataFrame({"x": np.char.add("level ", codes.astype(str))})
    y = np.random.default_rng(0).integers(classes, size=levels)[codes]
    model = fit(X, y)
    assert model.get_n_leaves() < 2 * classes
    assert_array_equal(model.predict(X), y)


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("signal_type", [int, str])
def test_an_id_column_is_not_preferred_to_real_signal(criterion, signal_type):
    rng = np.random.default_rng(0)
    signal = rng.integers(2, size=2000)
    y = signal ^ (rng.random(2000) < 0.3)
    ids = [rng.bytes(8).hex() for _ in y]
    X = pd.DataFrame({"id": ids, "signal": signal.astype(signal_type)})
    assert fit(X, y, criterion=criterion).tree_.feature[0] == 1


def test_the_charge_never_stops_a_split():
    X, y = column([f"id {row}" for row in range(50)]), np.arange(50) % 7 == 0
    assert_array_equal(fit(X, y).predict(X), y)


@pytest.mark.parametrize("text", AWKWARD_TEXT)
@pytest.mark.parametrize("role", ["column", "level", "label"])
def test_awkward_text_stays_text(text, role):
    names = {"column": "x", "level": "rare", "label": "yes", role: text}
    X = pd.DataFrame({names["column"]: [names["level"], "other", "other", None]})
    y = [names["label"], "no", "no", "no"]
    model = fit(X, y)
    assert list(model.predict(X)) == y
    spellings = [text, repr(text), json.dumps(text, ensure_ascii=False)]
    assert any(spelling in model.to_text() for spelling in spellings)
