"""Keys have the order of their values, whatever the dtype and layout, and lead back to them."""

import math
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from fasttree.data import read_training_table
from fasttree.data.key_spaces import key_limits, key_spaces, key_values, thresholds_between
from fasttree_kernels.data.columns import LARGEST, MISSING
from fasttree_kernels.data.keys import read_key_range
from fasttree_kernels.data.midpoints import FLOAT, LEVELS, SIGNED, UNSIGNED
from fasttree_kernels.jit import kernel
from tests.helpers.columns import gathered_keys

DTYPES = ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8"]
DTYPE_OF_SPACE = {FLOAT: "f8", SIGNED: "i8", UNSIGNED: "u8"}


def unaligned(X):
    return np.frombuffer(b"\0" + X.tobytes(), X.dtype, offset=1).reshape(X.shape)


LAYOUTS = {
    "rows": np.ascontiguousarray,
    "columns": np.asfortranarray,
    "strided": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    "rows reversed": lambda X: X[::-1].copy()[::-1],
    "columns reversed": lambda X: X[:, ::-1].copy()[:, ::-1],
    "inside a wider array": lambda X: np.pad(X, 3, constant_values=1)[3:-3, 3:-3],
    "unaligned": unaligned,
    "byte-swapped": lambda X: X.astype(X.dtype.newbyteorder()),
    "frame": pd.DataFrame,
    "sparse": sparse.csc_array,
}


@kernel
def read_ranges(columns, row, words, keys):
    for j in range(len(columns)):
        read_key_range(columns, j, row, words, keys[j])


def awkward_values(dtype):
    dtype, rng = np.dtype(dtype), np.random.default_rng(0)
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind == "f":
        info = np.finfo(dtype)
        sizes = [0, info.smallest_subnormal, info.tiny, 1, 1 + info.eps, info.max, np.inf, np.nan]
        values = np.array([*sizes, *rng.lognormal(sigma=9, size=20)], dtype)
        return np.append(values, -values)
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    ends = [low, low + 1, low + 2, 0, 1, high // 2, high // 2 + 1, high - 2, high - 1, high]
    return np.append(np.array(ends, dtype), rng.integers(low, high, 30, dtype))


def slow_keys(values):
    def key(value):
        if values.dtype.kind == "f":
            size = int(np.float64(abs(value)).view(np.int64))
            return MISSING if math.isnan(value) else -size - 1 if value < 0 else size
        origin = LARGEST if values.dtype == np.uint64 else 0
        return min(max(value - origin, MISSING + 1), LARGEST)

    return np.array([key(value) for value in values.ravel().tolist()]).reshape(values.shape)


def keys_in_range(table, start, stop):
    keys = np.empty((len(table.columns), stop - start), np.int64)
    read_ranges(table.columns, start, np.empty(stop - start, np.int64), keys)
    return keys.T


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", DTYPES)
def test_every_dtype_and_layout(dtype, layout):
    rng = np.random.default_rng(0)
    X = rng.choice(awkward_values(dtype), (70, 19))  # whole words of columns, and some left over
    _, table = read_training_table(LAYOUTS[layout](X))
    expected, rows = slow_keys(X), rng.integers(len(X), size=100)
    assert_array_equal(gathered_keys(table, rows), expected[rows])
    assert_array_equal(keys_in_range(table, 0, 70), expected)
    assert_array_equal(keys_in_range(table, 33, 50), expected[33:50])


@pytest.mark.parametrize("categorical", [[0], [3], [7, 8], [15]])
def test_a_categorical_column_inside_a_packed_word(categorical):
    X = np.random.default_rng(0).choice(np.array([-7, 2, 90], np.int8), (50, 16))
    _, table = read_training_table(X, categorical)
    expected = X.astype(np.int64)
    expected[:, categorical] = np.searchsorted([-7, 2, 90], X[:, categorical])
    assert_array_equal(keys_in_range(table, 0, 50), expected)


def test_levels_and_times_have_missing_keys():
    frame = pd.DataFrame(
        {
            "level": pd.Categorical(["b", None, "a"], categories=["z", "b", "a"]),
            "time": np.array([2**60, "NaT", 2**60 + 1], "M8[ns]"),
        }
    )
    _, table = read_training_table(frame)
    expected = [[1, 2**60], [MISSING, MISSING], [0, 2**60 + 1]]
    assert_array_equal(gathered_keys(table, np.arange(3)), expected)
    assert_array_equal(keys_in_range(table, 0, 3), expected)


def distinct_values(dtype):
    """Ascending, without NaN and the 64-bit extreme that shares its neighbour's key."""
    values = np.unique(awkward_values(dtype))
    return {"i8": values[1:], "u8": values[:-1]}.get(dtype, values[values == values])


@pytest.mark.parametrize("dtype", DTYPES)
def test_keys_ascend_and_give_their_values_back(dtype):
    values = distinct_values(dtype)
    _, table = read_training_table(values[:, None])
    keys = gathered_keys(table, np.arange(len(values)))[:, 0]
    assert (keys[:-1] < keys[1:]).all()
    assert key_values(keys, key_spaces(table.columns)[0]).tolist() == values.tolist()


def thresholds_of_all_pairs(space):
    values = distinct_values(DTYPE_OF_SPACE[space])
    low, high = (values[side] for side in np.triu_indices(len(values), 1))
    spaces = np.full(len(low), space)
    thresholds, remainders = thresholds_between(slow_keys(low), slow_keys(high), spaces)
    exact = [
        threshold if math.isinf(threshold) else Fraction(threshold) + remainder
        for threshold, remainder in zip(thresholds.tolist(), remainders.tolist(), strict=True)
    ]
    return low.tolist(), high.tolist(), exact, thresholds, remainders


@pytest.mark.parametrize("space", DTYPE_OF_SPACE)
def test_a_threshold_lies_between_its_two_values(space):
    for low, high, threshold in zip(*thresholds_of_all_pairs(space)[:3], strict=True):
        assert low <= threshold < high
        if space != FLOAT:
            assert math.floor(threshold) == (low + high) // 2


@pytest.mark.parametrize("predicted", DTYPE_OF_SPACE)
@pytest.mark.parametrize("fitted", DTYPE_OF_SPACE)
def test_a_limit_sends_keys_where_the_threshold_sends_values(fitted, predicted):
    *_, exact, thresholds, remainders = thresholds_of_all_pairs(fitted)
    values = distinct_values(DTYPE_OF_SPACE[predicted])
    limits = key_limits(thresholds, remainders, np.full(len(exact), predicted))
    expected = [[value <= threshold for value in values.tolist()] for threshold in exact[::5]]
    assert_array_equal(slow_keys(values) <= limits[::5, None], expected)


def test_thresholds_that_are_not_midpoints():
    low, high = np.array([5, 5, 5]), np.array([MISSING, MISSING, 6])
    thresholds, remainders = thresholds_between(low, high, np.array([FLOAT, SIGNED, LEVELS]))
    assert_array_equal(thresholds, [np.inf, np.inf, np.nan])
    assert not remainders.any()
