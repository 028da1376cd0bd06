"""Small cases with known answers.

The truth tables are from the decision-tree lectures of Carnegie Mellon's introductory
machine-learning course (Tom Mitchell; Pat Virtue). A row is its class, then attributes A, B, C.
"""

import itertools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from fasttree import entropy, gain_ratio, mutual_information
from tests.conftest import CRITERIA, fit
from tests.helpers.worked_examples import A, B, errors, table


def test_error_rate_stump():
    X, y = table("-100 -101 -100 +001 +110 +111 +110 +111")
    stump = fit(X, y, criterion="error_rate", max_depth=1)
    assert stump.tree_.feature[0] == B
    assert errors(stump, X, y) == 1
    assert set(fit(X, y, max_depth=0).predict(X)) == {"+"}


def test_greedy_error_rate_takes_splits_of_zero_gain():
    X, y = table("+000 +001 -010 +011 -100 -101 -110 +111")
    model = fit(X, y, criterion="error_rate")
    assert model.tree_.feature[0] == A
    assert model.get_n_leaves() == 6
    assert errors(model, X, y) == 0


def test_information_sees_what_error_rate_cannot():
    X, y = table("-10 -10 +10 +10 +11 +11 +11 +11")
    assert entropy(y) == pytest.approx(0.8113, abs=5e-5)
    assert_allclose(mutual_information(X, y), [0, 0.3113], atol=5e-5)
    assert fit(X, y, max_depth=1).tree_.feature[0] == B
    assert [errors(fit(X[:, [j]], y, criterion="error_rate"), X[:, [j]], y) for j in (A, B)] == [
        2,
        2,
    ]


def test_play_tennis(load_data):
    X, y = load_data("small/weather.nominal")
    X = X[["outlook", "humidity", "windy", "temperature"]]
    assert entropy(y) == pytest.approx(0.9403, abs=5e-5)
    assert_allclose(mutual_information(X, y), [0.2467, 0.1518, 0.0481, 0.0292], atol=1e-4)
    assert_allclose(gain_ratio(X, y), [0.1564, 0.1518, 0.0488, 0.0188], atol=1e-4)
    assert errors(fit(X, y), X, y) == 0
    roots = [fit(X, y, criterion="gini", level_penalty=on).tree_.feature[0] for on in (False, True)]
    assert list(X.columns[roots]) == ["outlook", "humidity"]


@pytest.mark.parametrize("criterion", CRITERIA)
def test_every_boolean_function_of_three_inputs_is_fitted(criterion):
    X = np.array(list(itertools.product([0, 1], repeat=3)))
    for y in itertools.product([0, 1], repeat=8):
        assert errors(fit(X, y, criterion=criterion), X, y) == 0


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("values", [(False, True), ("no", "yes")])
@pytest.mark.parametrize("params", [{}, {"splitter": "random"}, {"max_features": 1}], ids=str)
def test_parity_is_fitted(criterion, values, params):
    X = np.array(list(itertools.product(values, repeat=7)))
    y = (values[1] == X).sum(axis=1) % 2
    model = fit(X, y, criterion=criterion, random_state=0, **params)
    assert model.get_n_leaves() == 128
    assert errors(model, X, y) == 0


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("iris", 4),
        ("glass", 54),
        ("diabetes", 174),
        ("vehicle", 279),
        ("segment", 433),
        ("ionosphere", 27),
        ("letter", 15254),
        ("kr-vs-kp", 306),
        ("tic-tac-toe", 236),
    ],
)
def test_training_errors_of_greedy_entropy_at_depth_three(load_data, name, expected):
    X, y = load_data(f"small/{name}")
    X = pd.get_dummies(X)
    assert errors(fit(X, y, max_depth=3), X, y) == expected
