import datetime as dt
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from fasttree.data import as_table_like, read_training_table
from tests.helpers.frames import CASES, FRAMES, TABLE
from tests.helpers.record_reader import fit, predict, read_column

LONGEST = getattr(pl, "Int128", pl.Int64)  # old versions of Polars lack it


def column(values, dtype=None):
    return pd.DataFrame({"a": pd.Series(values, dtype=dtype)})


@pytest.mark.parametrize("library", FRAMES)
@pytest.mark.parametrize("chosen", ["from_dtype", list(CASES)])
def test_libraries_agree(library, chosen):
    schema, columns = fit(FRAMES[library], chosen)
    assert (schema, columns) == fit(TABLE, chosen)
    assert predict(fit(TABLE, chosen)[0], FRAMES[library]) == columns


def test_types_and_values():
    schema, columns = fit(TABLE)
    assert schema.names == tuple(CASES)
    assert [(schema.type(j), columns[j]) for j in range(len(CASES))] == [
        case[1:] for case in CASES.values()
    ]
    assert schema.n_levels.tolist() == [2 * (case[1] == "category") for case in CASES.values()]


@pytest.mark.parametrize("library", ["arrow", "pandas", "polars"])
def test_a_row_reads_the_same_alone(library):
    schema, columns = fit(TABLE)
    for i in range(3):
        assert predict(schema, FRAMES[library][i : i + 1]) == [[keys[i]] for keys in columns]


def test_pandas_columns_are_not_copied():
    frame = pd.DataFrame({"n": [1.0, 2.0], "c": pd.Categorical(["b", "a"])})
    _, table = read_training_table(frame)
    expected = [frame["n"].to_numpy().ctypes.data, frame["c"].array.codes.ctypes.data]
    assert table.columns["address"].tolist() == expected


def test_categories_are_matched_by_value():
    schema, columns = fit(column(["c", "a", None], pd.CategoricalDtype(["c", "unused", "a"])))
    assert (schema.levels(0), columns) == (("a", "c"), [[1, 0, None]])
    rows = ["unused", "a", "new", "c"]
    for X in column(rows, "category"), column(rows), pl.DataFrame({"a": rows}).cast(pl.Enum(rows)):
        assert predict(schema, X) == predict(schema, X) == [[None, 0, None, 1]]
    assert pickle.loads(pickle.dumps(schema)) == schema


@pytest.mark.parametrize("n_levels", [127, 128, 255, 256, 257, 70_000])
def test_many_levels(n_levels):
    names = [f"{i:05}" for i in range(n_levels)]
    rows = [*names[:0:-1], None]
    for X in column(rows, pd.CategoricalDtype(names)), pl.DataFrame({"a": rows}):
        schema, table = read_training_table(X)
        assert schema.levels(0) == tuple(names[1:])
        table.n_rows = 1
        assert read_column(table, 0) == [n_levels - 2]


def test_ordered_categories_keep_the_fitted_order():
    order, rows = ["low", "mid", "high"], ["high", None, "low"]
    frame = column(rows, pd.CategoricalDtype(order, ordered=True))
    for X in frame, pa.table(frame), pl.DataFrame({"a": rows}).cast(pl.Enum(order)):
        schema, columns = fit(X)
        assert (schema.type(0), schema.levels(0)) == ("ordered", tuple(order))
        assert (schema.n_levels[0], columns) == (0, [[2, None, 0]])
        assert predict(schema, column(["mid", "other"], "category")) == [[1, None]]
        assert schema.format_threshold(0, 1.5) == "mid"


def test_arrow_chunks_with_their_own_dictionaries():
    chunks = [pa.array(rows).dictionary_encode() for rows in (["b", "a"], ["c", None, "a"])]
    assert fit(pa.table({"a": pa.chunked_array(chunks)}))[1] == [[1, 0, 2, None, 0]]


def test_columns_are_matched_by_name():
    schema, _ = fit(pd.DataFrame({"a": [1], "b": [2]}))
    assert predict(schema, pd.DataFrame({"extra": [{}], "b": [2.5], "a": [1]})) == [[1], [2.5]]
    table = schema.read(pd.DataFrame({"a": ["unread"], "b": [2]}), np.array([1]))
    assert read_column(table, 1) == [2]
    with pytest.raises(ValueError, match=r"lacks columns.*'b'"):
        schema.read(column([1]), np.array([0]))


def test_names_on_one_side_only_warn():
    with pytest.warns(UserWarning, match="X does not have valid feature names"):
        predict(fit(column([1]))[0], np.ones((1, 1)))
    with pytest.warns(UserWarning, match="X has feature names"):
        predict(fit(pd.DataFrame([[1]]))[0], column([1]))


@pytest.mark.parametrize("chosen", [["b"], [1], np.array([False, True])])
def test_categorical_features_overrides_dtypes(chosen):
    schema, columns = fit(pd.DataFrame({"a": pd.Categorical([5, 3]), "b": [9, 4]}), chosen)
    assert (schema.n_levels.tolist(), columns) == ([0, 2], [[5, 3], [1, 0]])


@pytest.mark.parametrize("chosen", ["a", 0, ["b"], [1], [-1], [True, False], [0.5], ["a", 0]])
def test_bad_categorical_features(chosen):
    with pytest.raises(ValueError, match="categorical_features"):
        fit(column([1]), chosen)


def test_text_in_a_numeric_column():
    with pytest.raises(ValueError, match=r"Column 'a'.*'n/a'.*categorical_features"):
        fit(column([1, "n/a"]), None)
    with pytest.raises(ValueError, match=r"Column 'a'.*'n/a'.*categorical_features"):
        predict(fit(column([1]))[0], column([1, "n/a"]))


def test_bad_frames():
    with pytest.raises(ValueError, match="duplicate column names: 'a'"):
        fit(pd.DataFrame([[1, 2]], columns=["a", "a"]))
    for X in pa.table({"a": [[1]]}), pl.DataFrame({"a": [[1]]}), column([[1]]):
        with pytest.raises(TypeError, match=r"Column 'a'.*nested"):
            fit(X)
    with pytest.raises(TypeError, match="Collect it first"):
        fit(pl.LazyFrame({"a": [1]}))
    with pytest.raises(ValueError, match="out of range"):
        fit(pa.table({"a": pa.DictionaryArray.from_arrays([5], ["x"], safe=False)}))


DAY_OF_A_PERIOD = 86_400 * 10 ** (9 if pd.__version__.startswith("2.") else 6)


@pytest.mark.parametrize(
    ("X", "expected"),
    [
        (column([1.5, None], "Float32"), [1.5, None]),
        (column([0, 2], "Sparse[int]"), [0, 2]),
        (column(["b", None], "string[python]"), [0, None]),
        (column(["1970-01-02", None], "period[D]"), [DAY_OF_A_PERIOD, None]),
        (column(pd.cut([5, 1], [0, 2, 9])), [1, 0]),
        (pl.DataFrame({"a": [2**60 + 1, None]}).cast(LONGEST), [2**60 + 1, None]),
        (pl.DataFrame({"a": [dt.time(0, 0, 1), None]}), [10**9, None]),
        (pa.table({"a": [dt.time(0, 0, 1), None]}), [10**9, None]),
        (pa.table({"a": pa.array(["b", None, "a"], pa.string_view())}), [1, None, 0]),
        (pa.table({"a": pa.array(["b", None]).dictionary_encode("encode")}), [0, None]),
    ],
)
def test_rarer_dtypes(X, expected):
    assert fit(X)[1] == [expected]


@pytest.mark.parametrize("make", [list, np.array, pd.Series, pd.Categorical, pl.Series, pa.array])
def test_single_columns(make):
    X, is_single = as_table_like(make(["b", "a"]))
    assert is_single
    assert fit(X)[1] == [[1, 0]]


def test_tables_are_not_single_columns():
    assert not any(as_table_like(X)[1] for X in (TABLE, [[1, 2]]))


def test_polars_needs_no_other_frame_library():
    script = """
import sys
sys.modules["pandas"] = sys.modules["pyarrow"] = None
import datetime, polars as pl
from fasttree.data import encode_labels, read_training_table
X = pl.DataFrame({"s": ["a", None], "n": [1, None], "d": [datetime.date.today(), None]})
X = X.with_columns(c=pl.col("s").cast(pl.Categorical), e=pl.col("s").cast(pl.Enum(["a"])))
read_training_table(X)
encode_labels(pl.Series(["a", "b"]), 2)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
