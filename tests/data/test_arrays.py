import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from fasttree.data import read_training_table
from tests.helpers.record_reader import fit, predict, read_columns

ROWS = [[1, 0, 3], [0, 0, 6], [7, 0, 0], [1, 0, 2]]
COLUMNS = np.transpose(ROWS).tolist()


@pytest.mark.parametrize("dtype", [*"bhilqBHILQefdgO", ">f8", ">i2", ">f2"])
@pytest.mark.parametrize("order", "CF")
def test_every_numeric_dtype(dtype, order):
    X = np.array(ROWS, dtype, order=order)
    schema, columns = fit(X)
    assert columns == predict(schema, X) == COLUMNS
    assert (schema.names, schema.name(2), schema.type(2)) == (None, "x2", "number")
    assert schema.n_levels.tolist() == [0, 0, 0]


def test_float_arrays_are_read_in_place():
    X = np.arange(24.0).reshape(4, 6)[::-1, ::2]
    X.flags.writeable = False
    schema, table = read_training_table(X)
    assert table.matrix is X
    assert schema.read(X, np.arange(3)).matrix is X
    assert table.columns["address"][0] == X.ctypes.data
    assert read_columns(table) == X.T.tolist()


def test_only_aligned_plain_floats_are_a_matrix():
    unaligned = np.zeros(97, np.uint8)[1:].view(np.float64).reshape(4, 3)
    unaligned[:] = ROWS
    _, table = read_training_table(unaligned)
    assert table.matrix is None
    assert read_columns(table) == COLUMNS
    assert read_training_table(np.array(ROWS))[1].matrix is None
    schema, _ = read_training_table(np.array(ROWS, float), [0])
    assert schema.read(np.array(ROWS, float), np.arange(3)).matrix is None


def test_lists_keep_their_values():
    schema, columns = fit([[1.5, "b", 2**53 + 1, True], [10, "a", 2**53, False]])
    assert [schema.type(j) for j in range(4)] == ["number", "category", "number", "boolean"]
    assert columns == [[1.5, 10], [1, 0], [2**53 + 1, 2**53], [1, 0]]
    assert fit([[0.5, 2**53 + 1]])[1] == [[0.5], [2**53 + 1]]


@pytest.mark.parametrize(
    ("values", "column_type", "expected"),
    [
        ([1, None, 2.5, pd.NA, np.nan], "number", [1, None, 2.5, None, None]),
        ([2**60 + 1, np.nan, 2**60], "number", [2**60 + 1, None, 2**60]),
        ([2**63 + 1, 1], "number", [2**63 + 1, 1]),
        ([Decimal("0.1"), Decimal("NaN")], "number", [0.1, None]),
        ([None, None], "number", [None, None]),
        ([True, None], "boolean", [1, None]),
        ([dt.date(1970, 1, 3), pd.NaT], "date", [2, None]),
        ([pd.Timestamp(5), np.nan], "datetime", [5, None]),
        ([dt.timedelta(seconds=1), None], "duration", [10**6, None]),
        (["b", 10, "a", 2, None, np.nan, pd.NA], "category", [3, 1, 2, 0, None, None, None]),
        (["1", ""], "category", [1, 0]),
    ],
)
def test_object_columns(values, column_type, expected):
    X = np.array(values, object)[:, None]
    schema, columns = fit(X)
    assert schema.type(0) == column_type
    assert columns == predict(schema, X) == [expected]
    assert [predict(schema, X[[i]])[0][0] for i in range(len(X))] == expected


@pytest.mark.parametrize("dtype", ["i8", "f2", "O", "U", "T", "m8[s]"])
def test_masked_values_are_missing(dtype):
    X = np.ma.masked_array(np.array([[0], [5], [1]]).astype(dtype), [[0], [1], [0]])
    assert fit(X)[1] == [[0, None, 1]]


@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "lil", "dok", "dia", "bsr"])
@pytest.mark.parametrize("dtype", [np.float32, np.int64, bool])
def test_sparse_equals_dense(layout, dtype):
    dense = np.array(ROWS, dtype)
    X = sparse.csr_matrix(dense).asformat(layout)
    for chosen in None, [0]:
        schema, columns = fit(X, chosen)
        assert (schema, columns) == fit(dense, chosen)
        assert predict(schema, X) == columns


def test_sparse_duplicates_are_summed_in_a_copy():
    X = sparse.csc_array(([1.0, 2.0, 4.0], np.array([2, 0, 2]), np.array([0, 3])), shape=(3, 1))
    assert fit(X)[1] == [[2, 0, 5]]
    assert (X.indices.tolist(), X.data.tolist()) == ([2, 0, 2], [1, 2, 4])


@pytest.mark.parametrize(
    "values",
    [[-128, 127, 0], [3, 255, 5], [-1.0, 7.0, 2.0], [-0.5, np.inf, 0], [-(2**62), 2**62, 1]],
)
def test_numbers_as_categories(values):
    schema, columns = fit(np.array(values)[:, None], [0])
    assert schema.levels(0) == tuple(sorted(values))
    assert columns == [[0, 2, 1]]
    assert predict(schema, [[values[1]], [None], [99]]) == [[2, None, None]]


@pytest.mark.parametrize(
    ("X", "error", "message"),
    [
        ([1, 2], ValueError, "Reshape your data"),
        (np.zeros((2, 2, 2)), ValueError, "got a 3D array"),
        (None, ValueError, "not a table"),
        (np.zeros((0, 3)), ValueError, "0 sample"),
        (np.zeros((3, 0)), ValueError, r"0 feature\(s\) \(shape=\(3, 0\)\) while a minimum of 1"),
        (np.broadcast_to(0.0, (2**31, 1)), ValueError, "the limit is 2,147,483,647"),
        ([[1, 2], [3]], ValueError, "not rectangular"),
        ([[1j]], ValueError, "Complex data not supported"),
        ([["a", 1j]], ValueError, "'x1': Complex data not supported"),
        ([[1, {}]], TypeError, "'x1'.*argument must be .* string.* number"),
        (sparse.csc_array(([1.0], [9], [0, 1]), shape=(3, 1)), ValueError, "not a valid sparse"),
    ],
)
def test_bad_tables(X, error, message):
    with pytest.raises(error, match=message):
        read_training_table(X)


def test_wrong_shape_at_predict():
    schema, _ = fit(np.zeros((2, 4)))
    with pytest.raises(ValueError, match="X has 3 features, but Tree is expecting 4 features"):
        schema.read(np.zeros((2, 3)), np.arange(1), estimator_name="Tree")
    with pytest.raises(ValueError, match="0 sample"):
        predict(schema, np.zeros((0, 4)))
