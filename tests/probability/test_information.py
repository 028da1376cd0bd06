"""Entropy and its relatives, against SciPy, scikit-learn and known answers."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.feature_selection import SelectKBest
from sklearn.metrics import mutual_info_score

from fasttree import class_counts, conditional_entropy, entropy, gain_ratio, mutual_information
from tests.conftest import make_problem, smooth_problem
from tests.helpers.columns import codes

MEASURES = [conditional_entropy, mutual_information, gain_ratio]


def plug_in_entropy(x):
    return stats.entropy(np.bincount(codes(x)), base=2)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"y": list("aabb")}, 1),
        ({"y": list("aabc")}, 1.5),
        ({"y": list("abc"), "sample_weight": [0.2, 0.1, 0.1]}, 1.5),
        ({"y": list("abc"), "sample_weight": [1, 1, 0]}, 1),
        ({"y": list("abc"), "base": 3}, 1),
        ({"p": [0.5, 0.5]}, 1),
        ({"p": [0.5, 0, 0.25, 0.25]}, 1.5),
        ({"p": [0.5, 0.5], "base": np.e}, np.log(2)),
    ],
    ids=str,
)
def test_entropy(arguments, expected):
    assert entropy(**arguments) == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(8))
def test_plug_in_estimates_with_missing_as_a_value(seed):
    X, y, _, _ = make_problem(seed, 250, classes=2 + seed, ordered=6, levels=[9], missing=0.2)
    information = np.array([mutual_info_score(codes(x), y) for x in X.T]) / np.log(2)
    spread = np.array([plug_in_entropy(x) for x in X.T])
    remaining = plug_in_entropy(y) - information
    assert_allclose(mutual_information(X, y), information, atol=1e-10)
    assert_allclose(conditional_entropy(X, y), remaining, atol=1e-10)
    assert_allclose(conditional_entropy(X, y, base=4), remaining / 2, atol=1e-10)
    assert_allclose(gain_ratio(X, y), information / np.where(spread > 0, spread, 1), atol=1e-10)


@pytest.mark.parametrize("seed", range(20))
def test_information_lies_between_zero_and_either_entropy(seed):
    X, y, weights, _ = make_problem(seed, 200, levels=[2, 50], weights="real")
    X = np.column_stack([X, y])
    information = mutual_information(X, y, sample_weight=weights)
    spread = np.array([entropy(codes(x), sample_weight=weights) for x in X.T])
    assert (information >= 0).all()
    assert (information <= np.minimum(spread, entropy(y, sample_weight=weights)) + 1e-12).all()


@pytest.mark.parametrize("measure", [mutual_information, gain_ratio])
@pytest.mark.parametrize("weights", ["none", "real"])
def test_a_constant_column_or_a_single_class_gives_exactly_zero(measure, weights):
    X, y, sample_weight, _ = make_problem(0, 997, classes=7, weights=weights)
    constant = pd.DataFrame({"number": np.full(997, 0.1), "text": "a", "missing": np.nan})
    assert_array_equal(measure(constant, y, sample_weight=sample_weight), [0, 0, 0])
    assert_array_equal(measure(X, np.zeros_like(y), sample_weight=sample_weight), [0, 0, 0, 0])
    assert entropy(np.zeros_like(y), sample_weight=sample_weight) == 0


def test_no_overflow_at_ten_million_rows():
    y = np.tile(np.array([0, 1], dtype=np.int8), 5_000_000)
    X = np.column_stack([y, np.sort(y)])
    assert_allclose(mutual_information(X, y), [1, 0], atol=1e-12)
    assert_array_equal(class_counts(y, y).counts, [[5_000_000, 0], [0, 5_000_000]])


@pytest.mark.parametrize("measure", MEASURES)
def test_a_single_column_gives_a_float(patients, measure):
    X, y = patients
    singles = [measure(X[name], y) for name in X]
    assert all(isinstance(value, float) for value in singles)
    assert_allclose(measure(X, y), singles)


@pytest.mark.parametrize("measure", MEASURES)
def test_weight_k_equals_k_copies(measure):
    X, y, weights, _ = make_problem(1, 200, levels=[6], missing=0.2, weights="whole")
    rows = np.repeat(np.arange(200), weights.astype(int))
    expected = measure(X[rows], y[rows])
    assert_allclose(measure(X, y, sample_weight=weights), expected, atol=1e-10)
    assert_allclose(measure(X, y, sample_weight=weights / 100), expected, atol=1e-7)


@pytest.mark.parametrize("measure", MEASURES)
def test_threads_change_no_bit(measure):
    X, y, weights, _ = make_problem(2, 50_000, ordered=8, missing=0.1, weights="real")
    results = [measure(X, y, sample_weight=weights, n_jobs=n_jobs) for n_jobs in (1, 3)]
    assert_array_equal(*results)


def test_continuous_columns_are_cut_at_their_quantiles():
    rng = np.random.default_rng(0)
    x, noise = rng.lognormal(sigma=3, size=20_000), rng.integers(2, size=20_000)
    assert mutual_information(x, noise) < 0.02
    assert mutual_information(x, noise, max_bins=None) == pytest.approx(entropy(noise))
    assert mutual_information(x, x > np.median(x), max_bins=4) == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize(("values", "dtype"), [(256, float), (1000, str)])
def test_256_numbers_or_any_number_of_levels_are_not_cut(values, dtype):
    x = np.append(np.arange(values), np.zeros(5000, dtype=int))
    assert mutual_information(x.astype(dtype), x % 2) == pytest.approx(entropy(x % 2))


def test_conditional_entropy_by_value():
    by_value = conditional_entropy(list("bbaacccc"), [0, 1, 0, 0, 0, 1, 2, 3], by_value=True)
    assert_allclose(by_value, [0, 1, 2], atol=1e-12)


def test_class_counts_of_a_column():
    values, classes, counts = class_counts([2.5, np.nan, -1, 2.5, 2.5], list("yxxxy"))
    assert_array_equal(values, [-1, 2.5, np.nan])
    assert list(classes) == ["x", "y"]
    assert_array_equal(counts, [[1, 0], [1, 2], [1, 0]])


def test_class_counts_of_a_table_with_weights():
    X = pd.DataFrame({"text": ["b", None, "a", "b"], "flag": [True, False, True, True]})
    text, flag = class_counts(X, [0, 1, 1, 0], sample_weight=[0.5, 2, 3, 1])
    assert list(text.values[:2]) == ["a", "b"]
    assert pd.isna(text.values[2])
    assert_allclose(text.counts, [[0, 3], [1.5, 0], [0, 2]])
    assert list(flag.values) == [False, True]
    assert_allclose(flag.counts, [[0, 2], [1.5, 3]])


def test_mutual_information_selects_columns():
    X, y = smooth_problem(5000)
    selector = SelectKBest(mutual_information, k=1).fit(X[:, ::-1], y)
    assert list(selector.get_support(indices=True)) == [4]


@pytest.mark.parametrize(
    ("call", "pattern"),
    [
        (lambda: entropy(), r"\by\b|\bp\b"),
        (lambda: entropy([0, 1], p=[0.5, 0.5]), r"\bp\b"),
        (lambda: entropy(p=[1.5, -0.5]), r"\bp\b"),
        (lambda: entropy(p=[0.5, np.nan]), r"\bp\b"),
        (lambda: entropy([0, 1], base=1), "base"),
        (lambda: entropy([0, 1], sample_weight=[1, -1]), "sample_weight"),
        (lambda: mutual_information([0, 1, 2], [0, 1]), r"\by\b"),
        (lambda: mutual_information([0, 1], [0, 1], max_bins=0), "max_bins"),
        (lambda: mutual_information([0, 1], [0, 1], n_jobs=0), "n_jobs"),
    ],
)
def test_bad_input(call, pattern):
    with pytest.raises((ValueError, TypeError), match=pattern):
        call()


@pytest.mark.parametrize("max_bins", [None, 7])
@pytest.mark.parametrize("n_columns", [1, 8, 21])
@pytest.mark.parametrize("dtype", ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"])
def test_small_integers_count_as_their_floats_do(dtype, n_columns, max_bins):
    rng = np.random.default_rng(0)
    X = rng.integers(256, size=(4000, n_columns)) % rng.integers(1, 300, n_columns)
    X[1234, 5:6], X[2345, 13:14] = 256, -1  # too rare for a sample to show
    X, y = X.astype(dtype), rng.integers(3, size=4000)
    X[X.astype(float) > 2**53] = 2**40 if dtype == "u8" else 0
    frame = pd.DataFrame(X).astype({0: "i2"})
    for table, weights in [(X, None), (X[::-1, ::-1], rng.integers(3, size=4000)), (frame, None)]:
        whole, floats = (
            class_counts(same, y, sample_weight=weights, max_bins=max_bins)
            for same in (table, table.astype(float))
        )
        np.testing.assert_equal(whole, floats)


def test_byte_codes_of_the_same_level_are_added_up():
    codes = pa.array([0, 1, 2, 2, 3] * 2000, pa.int8())
    column = pa.DictionaryArray.from_arrays(codes, ["b", None, "a", "b"])
    values, _, counts = class_counts(column, np.zeros(10_000))
    assert (values.tolist(), counts.tolist()) == (["a", "b", None], [[4000], [4000], [2000]])
