"""Ordered columns at the edges of their types, and signals that bins would hide."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from tests.conftest import CRITERIA, column, fit, smooth_problem

LARGEST = np.finfo(float).max


@pytest.mark.parametrize("splitter", ["best", "random"])
@pytest.mark.parametrize(
    ("low", "high", "dtype"),
    [
        (0, 1e-7, "f8"),
        (0, 5e-324, "f8"),
        (-5e-324, 0, "f8"),
        (1, np.nextafter(1, 2), "f8"),
        (np.nextafter(1, 0), 1, "f8"),
        (1, np.nextafter(np.float32(1), np.float32(2)), "f4"),
        (-1e308, 1e308, "f8"),
        (1e308, LARGEST, "f8"),
        (-LARGEST, -1e308, "f8"),
        (-np.inf, np.inf, "f8"),
        (-np.inf, np.inf, "f4"),
        (-np.inf, 0, "f8"),
        (LARGEST, np.inf, "f8"),
        (1_700_000_000, 1_700_000_001, "f8"),
    ],
)
def test_any_two_floats_can_be_split(low, high, dtype, splitter):
    X = column([low, high], dtype)
    model = fit(X, [0, 1], splitter=splitter, random_state=0)
    assert float(X[0, 0]) <= model.tree_.threshold[0] < float(X[1, 0])
    assert list(model.predict(X)) == [0, 1]


@pytest.mark.parametrize("container", [np.asarray, pd.DataFrame])
@pytest.mark.parametrize(
    ("start", "dtype"),
    [
        (2**53, "i8"),
        (2**63 - 600, "i8"),
        (1 - 2**63, "i8"),
        (2**64 - 601, "u8"),
        (1_700_000_000 * 10**9, "M8[ns]"),
        (2**60, "m8[ns]"),
    ],
)
def test_large_integers_that_differ_by_one_can_be_split(start, dtype, container):
    X = container(column([start + step for step in range(600)], dtype))
    y = np.isin(np.arange(600), [1, 300, 302, 599])
    assert_array_equal(fit(X, y).predict(X), y)


def test_neighbours_can_be_split_in_a_column_that_spans_int64():
    X = column([-(2**63), -(2**63) + 2, 0, 1, 2**63 - 2, 2**63 - 1], "i8")
    assert list(fit(X, [0, 1] * 3).predict(X)) == [0, 1] * 3


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_negative_zero_equals_zero(dtype):
    assert fit(column([-0.0, 0.0], dtype), [0, 1]).get_n_leaves() == 1
    model = fit(column([-1, 1], dtype), [0, 1])
    assert list(model.predict(column([-0.0, 0.0], dtype))) == [0, 0]


@pytest.mark.parametrize("dtype", ["f4", "i1", "i8"])
def test_a_float64_is_routed_by_its_own_value(dtype):
    model = fit(column([1, 2], dtype), [0, 1])
    assert list(model.predict(column([1.5 - 1e-12, 1.5, 1.5 + 1e-12, 1e300]))) == [0, 0, 1, 1]


def test_a_float32_is_not_compared_with_a_rounded_threshold():
    model = fit(column([1 - 3e-12, 1 - 1e-12]), [0, 1])
    assert list(model.predict(column([1], "f4"))) == [1]


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize(("rows", "rare"), [(100_000, 50), (1_000_000, 5)])
def test_a_rare_class_at_the_top_of_a_column_is_found(criterion, rows, rare):
    X = np.random.default_rng(0).standard_normal((rows, 3), dtype=np.float32)
    y = X[:, 1] >= np.sort(X[:, 1])[-rare]
    assert_array_equal(fit(X, y, criterion=criterion, max_depth=1).predict(X), y)


def test_five_rare_rows_in_the_middle_of_a_million_are_found():
    x = np.random.default_rng(0).permutation(1_000_000)
    y = (x >= 612_345) & (x < 612_350)
    assert list(fit(column(x), y).tree_.threshold[[0, 2]]) == [612_344.5, 612_349.5]


def test_error_rate_stays_shallow_on_noisy_rows():
    X, y = smooth_problem(16_000)
    model = fit(X, y, criterion="error_rate")
    assert model.get_depth() < 100
    assert model.score(X, y) == 1


@pytest.mark.parametrize(
    "reshape",
    [
        np.sign,
        np.sort,
        lambda x: np.where(x > 2, x, 0),
        lambda x: np.append(x[1:], 1e300),
        lambda x: 1e9 + x * 1e-3,
    ],
    ids=["two-valued", "sorted", "zero-inflated", "one outlier", "far from zero"],
)
def test_lopsided_columns_are_cut_exactly(reshape):
    x = reshape(np.random.default_rng(0).normal(size=100_000))
    values = np.unique(x)
    low, high = values[len(values) // 3 :][:2]
    model = fit(np.column_stack([np.zeros_like(x), x]), x > low)
    assert list(model.tree_.feature) == [1, -2, -2]
    assert low <= model.tree_.threshold[0] < high


def test_constant_columns_give_one_leaf():
    assert fit(np.ones((1000, 3)), np.arange(1000) % 2).get_n_leaves() == 1
