"""JointClassifier against a dictionary of rows."""

from collections import defaultdict

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.utils.estimator_checks import parametrize_with_checks

import fasttree as ft
from tests.conftest import pick
from tests.helpers.damage import assert_refused, kept
from tests.helpers.model_kinds import mixed_table
from tests.helpers.naive_joint import random_rows


@parametrize_with_checks([ft.JointClassifier(), ft.JointClassifier(prior=2)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def looked_up(rows, y, weights, prior, asked):
    counts = defaultdict(lambda: np.zeros(y.max() + 1))
    for row, label, weight in zip(rows, y, weights, strict=False):
        counts[row][label] += weight
    everything = sum(counts.values())
    shares = [counts[row] + (prior or 1) - 1 if counts[row].any() else everything for row in asked]
    return shares / np.sum(shares, axis=1, keepdims=True)


@pytest.mark.parametrize("seed", range(30))
def test_agrees_with_a_dictionary(seed):
    rng = np.random.default_rng(seed)
    frame, rows = random_rows(rng, 150)
    y, weights, prior = np.arange(100) % 3, rng.integers(3, size=100), pick(rng, [None, 2.5])
    model = ft.JointClassifier(prior).fit(frame[:100], y, weights)
    expected = looked_up(rows, y, weights, prior, rows)
    assert_allclose(model.predict_proba(frame.iloc[:, ::-1]), expected)
    assert_array_equal(model.predict(frame), expected.argmax(axis=1))


def test_rounding_does_not_break_a_tie():
    assert ft.JointClassifier().fit([[0]] * 3, [0, 1, 1], [0.3, 0.1, 0.2]).predict([[0]]) == 0


@pytest.mark.parametrize("n_columns", [61, 62, 63, 200])
def test_many_boolean_columns(n_columns):
    rng = np.random.default_rng(0)
    X, y = rng.random((400, n_columns)) < 1.5 / n_columns, np.arange(300) % 3
    rows, model = list(map(tuple, X)), ft.JointClassifier().fit(X[:300], y)
    assert_allclose(model.predict_proba(X), looked_up(rows, y, np.ones(300), None, rows))


def test_numbers_are_matched_by_value_in_any_dtype():
    values = [-1, 0, 0.5, 2**53, 2**53 + 1, 2**63 - 1, 2**63, np.inf]
    columns = [
        np.array([-1, 0, 2**53 + 1, 2**63 - 1]),
        np.array([0, 2**53, 2**53 + 1, 2**63], np.uint64),
        np.array([-1, -0.0, 0.5, 2**53, 2**63, np.inf]),
    ]
    for fitted in columns:
        y = np.array([values.index(value) for value in fitted.tolist()])
        model = ft.JointClassifier().fit(fitted[:, None], y)
        for asked in columns:
            found = np.equal.outer([values.index(value) for value in asked.tolist()], y)
            expected = np.where(found.any(axis=1, keepdims=True), found, 1 / len(y))
            assert_allclose(model.predict_proba(asked[:, None]), expected)


def test_a_new_level_is_missing_but_a_new_number_is_not():
    X = pd.DataFrame({"level": ["a", None, "a", "gone"], "number": [1, 1, None, 1]})
    model = ft.JointClassifier().fit(X, [0, 1, 2, 0], [2, 1, 1, 0])
    asked = pd.DataFrame({"level": ["new", "gone", "a"], "number": [1, 1, 7]})
    assert_array_equal(model.predict_proba(asked), [[0, 1, 0], [0, 1, 0], [0.5, 0.25, 0.25]])


def test_a_loaded_model_knows_its_rows(tmp_path):
    X, y = mixed_table()
    ft.JointClassifier(prior=[1, 1.5, 1]).fit(X, y).save(tmp_path / "model")
    assert_array_equal(ft.load(tmp_path / "model").predict(X), y)
    assert_array_equal(ft.load(kept("joint")).predict(X), y)


def test_a_damaged_table_is_refused(tmp_path):
    model, path = ft.load(kept("joint"))._model, tmp_path / "model"
    first, *others = model.domains
    assert_refused("joint", path, "do not ascend", words=model.words[:, ::-1])
    assert_refused("joint", path, "out of range", words=-model.words)
    assert_refused("joint", path, "other columns", words=model.words[[0, 0]])
    assert_refused("joint", path, "not positive", weights=0 * model.weights)
    assert_refused("joint", path, "domain is absent", domains=others)
    descending = first._replace(keys=first.keys[::-1])
    assert_refused("joint", path, "keys do not ascend", domains=[descending, *others])
