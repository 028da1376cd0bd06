"""A regressor's y, in every container and with every fault."""

from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from fasttree import DecisionTreeRegressor, RandomForestRegressor
from fasttree.data.targets import match_targets, read_targets
from tests.conftest import column

Y = [1, 0, 3]
FROZEN = np.array(Y, float)
FROZEN.flags.writeable = False


@pytest.mark.parametrize(
    "y",
    [
        *(np.array(Y, dtype) for dtype in ["u1", "i8", "u8", "f2", "f4", "g", ">f8", "O"]),
        *(pd.Series(Y, dtype=dtype) for dtype in ["Int64", "Float32", "category", "int8[pyarrow]"]),
        *(Y, tuple(Y), FROZEN, column(Y), np.ma.array(Y), list(map(Decimal, Y)), pd.Index(Y)),
        *(pl.Series(Y), pl.Series(Y, dtype=pl.Decimal(9, 2)), pa.chunked_array([Y[:1], Y[1:]])),
        *(pd.DataFrame({"y": Y}), pl.DataFrame({"y": Y}), pa.table({"y": Y})),
        pd.Categorical(Y, [0, 1, 3, "unused"]),
    ],
    ids=lambda y: f"{type(y).__name__}-{getattr(y, 'dtype', '')}",
)
def test_any_numbers_in_any_container(y):
    values, names = read_targets(y, 3)
    assert_array_equal(values, [FROZEN], strict=True)
    assert (values.flags.c_contiguous, values.flags.writeable, names) == (True, True, None)


def test_several_columns_are_matched_by_name():
    frame = pd.DataFrame({"a": Y, "b": [True, False, True]})
    values, names = read_targets(frame, 3)
    assert (values.tolist(), names) == ([Y, [1, 0, 1]], ("a", "b"))
    for y in (frame.assign(c=9)[["c", "b", "a"]], values.T):
        assert_array_equal(match_targets(y, 3, 2, names).values, values)
    with pytest.raises(ValueError, match="lacks columns that were there at fit: 'b'"):
        match_targets(frame.rename(columns={"b": "c"}), 3, 2, names)
    with pytest.raises(ValueError, match="1 columns, but had 2"):
        match_targets(Y, 3, 2, names)


@pytest.mark.parametrize("make", [DecisionTreeRegressor, lambda: RandomForestRegressor(2)])
@pytest.mark.parametrize(
    ("y", "match"),
    [
        ([1, "2", 3], "row 1, .* '2', which is not a number"),
        (np.array(["1.5", "2", "3"]), "row 0, .* not a number"),
        (pl.Series([None, None, "a"]), "row 2, .* not a number"),
        ([1, 2, np.nan], "row 2, .* missing"),
        ([1, None, 3], "row 1, .* missing"),
        (pd.array([2**60, None, 3], "Int64"), "row 1, .* missing"),
        (pd.Categorical([1, None, 3]), "row 1, .* missing"),
        (np.ma.array(Y, mask=[0, 0, 1]), "row 2, .* missing"),
        (pd.DataFrame({"a": Y, "b": [1, -np.inf, 3]}), "Column 'b' of y: row 1, .* infinity"),
        ([1, 2, -1e300], "row 2, .* limit"),
        ([0, 1e-200, 0], "too small"),
        ([1, 2, 10**400], "too large"),
        ([1, 2j, 3], "Complex"),
        (np.arange(3).astype("M8[D]"), "times"),
        ([1, 2], "X has 3 rows and y has 2"),
        (np.zeros((3, 0)), "no column"),
        (np.zeros((3, 1, 1)), "1d array or a table"),
        (pd.DataFrame(np.eye(3), columns=list("aab")), "duplicate"),
        (sparse.eye(3), "sparse"),
        (None, "y is None"),
    ],
    ids=range(20),
)
def test_a_bad_target_is_named_and_leaves_the_model_alone(make, y, match):
    model = make().fit([[0, 0], [1, 1]], [5, 5])
    with pytest.raises(ValueError, match=match):
        model.fit(column(range(3)), y)
    assert model.predict([[0, 0]]) == [5]


def test_poisson_needs_counts():
    model, X = DecisionTreeRegressor(criterion="poisson"), column(range(3))
    with pytest.raises(ValueError, match=r"-1\.0 in row 2"):
        model.fit(X, [1, 2, -1])
    with pytest.raises(ValueError, match="Column 1 of y is 0 in every row that has weight"):
        model.fit(X, [[1, 0], [1, 0], [1, 5]], [1, 1, 0])
    with pytest.raises(ValueError, match="negative"):
        model.fit(X, Y).prune("reduced_error", X, [1, 2, -1])


def test_a_shuffled_index_is_refused():
    X, y = pd.DataFrame({"x": Y}, list("abc")), pd.Series(Y, list("bca"))
    forest = RandomForestRegressor(2).fit(X, Y)
    for method in (forest.fit, forest.score, forest.oob_permutation_importance):
        with pytest.raises(ValueError, match="another order"):
            method(X, y)
