import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.exceptions import DataConversionWarning

from fasttree.data import encode_labels


@pytest.mark.parametrize(
    "y",
    [
        np.array([True, False, True]),
        np.array([True, True]),
        np.array([127, -128, 0], np.int8),
        np.array([2, 1, 2], np.uint64),
        np.array([2**64 - 1, 2**64 - 2], np.uint64),
        np.array([2**63 - 1, -(2**63)]),
        np.array([-1.0, 1.0], np.float32),
        np.array([1e300, 0.0]),
        np.array(["b", "aa", "b"]),
        np.array(["b", "a"], object),
        np.array(["2020-01-02", "2020-01-01"], "M8[ns]"),
        np.arange(65_535)[::-1] - 5,
        np.arange(50_000) % 300 * 2,
    ],
)
def test_arrays_equal_numpy_unique(y):
    classes, codes = encode_labels(y, len(y))
    expected_classes, expected_codes = np.unique(y, return_inverse=True)
    np.testing.assert_array_equal(classes, expected_classes, strict=True)
    np.testing.assert_array_equal(codes, expected_codes.astype(np.uint16), strict=True)


@pytest.mark.parametrize(
    ("y", "expected", "dtype"),
    [
        (["b", "a"], ["a", "b"], "U1"),
        (["a", 1], [1, "a"], object),
        (pd.Series(["b", "a"]), ["a", "b"], object),
        (pd.Series([5, 2], dtype="Int8"), [2, 5], np.int8),
        (pd.Series([5, 2], dtype=object), [2, 5], object),
        (pd.Series([True, False], dtype="boolean"), [False, True], bool),
        (pd.Categorical(["b", "a"], ["b", "unused", "a"], ordered=True), ["a", "b"], object),
        (pd.Categorical([5, 2]), [2, 5], np.int64),
        (pl.Series(["b", "a"], dtype=pl.Categorical), ["a", "b"], object),
        (pa.array([5, 2], pa.int16()).dictionary_encode(), [2, 5], np.int16),
    ],
)
def test_containers(y, expected, dtype):
    classes, codes = encode_labels(y, 2)
    np.testing.assert_array_equal(classes, np.array(expected, dtype), strict=True)
    assert codes.tolist() == [1, 0]


@pytest.mark.parametrize(
    "y",
    [
        [1.0, np.nan],
        ["a", np.nan],
        [1, None],
        pd.Series([1, None], dtype="Int64"),
        pd.Categorical(["a", None]),
        pl.Series([True, None]),
        pa.array(["a", None]),
        np.ma.masked_array([1, 2], [0, 1]),
    ],
)
def test_a_missing_label_gives_its_row(y):
    with pytest.raises(ValueError, match=r"missing label .* in row 1"):
        encode_labels(y, 2)


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([0.5, 1], "Unknown label type: continuous"),
        ([np.inf, 1], "Unknown label type: continuous"),
        (np.array([0.5, 1], object), "Unknown label type: continuous"),
        ([1j, 2], "Complex data not supported"),
        ([[1, 2], [3, 4]], "multi-output"),
        (pd.DataFrame([[1, 2], [3, 4]]), "multi-output"),
        (None, "requires y to be passed"),
        (3, "y should be a 1d array"),
        ([1, 2, 3], "X has 2 rows and y has 3"),
    ],
)
def test_bad_labels(y, message):
    with pytest.raises(ValueError, match=message):
        encode_labels(y, 2)


def test_too_many_classes():
    with pytest.raises(ValueError, match="the limit is 65,535"):
        encode_labels(np.arange(65_536), 65_536)


@pytest.mark.parametrize("make", [np.array, pd.DataFrame])
def test_a_column_vector_warns(make):
    with pytest.warns(DataConversionWarning, match="A column-vector y was passed"):
        assert encode_labels(make([[5], [2]]), 2)[1].tolist() == [1, 0]
