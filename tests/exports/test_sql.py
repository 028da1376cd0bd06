"""Real databases give `predict`'s answers. FASTTREE_POSTGRES, a connection string, adds one."""

import contextlib
import datetime as dt
import os
import sqlite3

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fasttree as ft
from fasttree.exports.dialects import DIALECTS
from tests.conftest import fit
from tests.helpers.export_cases import CASES, MANY_LEVELS, assert_agrees, case

POSTGRES = os.environ.get("FASTTREE_POSTGRES")
POSTGRES_TYPES = {"float32": "real", "float64": "float8", "int64": "bigint", "bool": "boolean"}
POSTGRES_TYPES |= {dt.date: "date", dt.time: "time", "uint64": "numeric"}


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def cells(X):
    """Python's values. A missing float is NaN in even rows, and NULL in odd ones."""
    values = X.astype(object).where(X.notna(), None).to_numpy(copy=True)
    is_nan = X.isna().to_numpy() & [dtype.kind == "f" for dtype in X.dtypes]
    values[is_nan & (np.arange(len(X)) % 2 == 0)[:, None]] = np.nan
    return values


def for_sqlite(value):
    if isinstance(value, dt.timedelta):
        return value // dt.timedelta(microseconds=1)
    return value.isoformat() if isinstance(value, dt.date | dt.time) else value


def open_sqlite(X):
    database = sqlite3.connect(":memory:")
    database.execute(f"CREATE TABLE t ({', '.join(map(quoted, X))})")
    rows = [list(map(for_sqlite, row)) for row in cells(X)]
    database.executemany(f"INSERT INTO t VALUES ({', '.join('?' * X.shape[1])})", rows)
    return database


def open_duckdb(X):
    database, table = duckdb.connect(config={"threads": 1}), pa.table(X)
    for j, name in enumerate(X):
        if X[name].dtype == np.float64:
            table = table.set_column(j, name, pa.array(list(cells(X[[name]])[:, 0]), pa.float64()))
    database.from_arrow(table).create("t")
    return database


def postgres_type(column):
    if column.dtype.kind in "mM":
        return (
            "interval"
            if column.dtype.kind == "m"
            else "timestamptz"
            if column.dt.tz
            else "timestamp"
        )
    return POSTGRES_TYPES.get(str(column.dtype)) or POSTGRES_TYPES.get(type(column[0]), "text")


def open_postgresql(X):
    options = "-c jit=off -c IntervalStyle=sql_standard"
    database = pytest.importorskip("psycopg").connect(POSTGRES, options=options)
    columns = ", ".join(f"{quoted(name)} {postgres_type(X[name])}" for name in X)
    database.execute(f"CREATE TEMPORARY TABLE t ({columns})")
    with database.cursor().copy("COPY t FROM STDIN") as copy:
        for row in cells(X):
            copy.write_row(row)
    return database


DATABASES = {"sqlite": open_sqlite, "duckdb": open_duckdb}
DATABASES |= {"postgresql": open_postgresql} if POSTGRES else {}


def select(database, expressions):
    """A column for each expression, or one vector."""
    if isinstance(expressions, str):
        return select(database, [expressions])[:, 0]
    rows = database.execute(f"SELECT {', '.join(expressions)} FROM t ORDER BY n").fetchall()
    return np.array(rows)


@pytest.mark.parametrize("dialect", DATABASES)
@pytest.mark.parametrize("name", CASES)
def test_the_database_agrees(name, dialect):
    if (name, dialect) == ("nanoseconds", "postgresql"):
        pytest.skip("PostgreSQL stores microseconds")
    model, X = case(name)
    X = X[::251].reset_index(drop=True) if name == "deep" else X
    with contextlib.closing(DATABASES[dialect](X.assign(n=range(len(X))))) as database:
        assert_agrees(name, select(database, model.to_sql(dialect)), model.predict(X))
        if name not in ("deep", "many_trees"):
            assert_array_equal(select(database, model.to_sql(dialect, "leaf")), model.apply(X))
        if name not in ("deep", "many_trees") and hasattr(model, "classes_"):
            shares = select(database, model.to_sql(dialect, "proba"))
            assert_allclose(shares, model.predict_proba(X), atol=1e-14)


@pytest.mark.parametrize("dialect", DATABASES)
def test_every_double_is_read_exactly(dialect):
    rng = np.random.default_rng(0)
    values = np.append(rng.integers(-(2**63), 2**63, 500).view(float), rng.random(500).round(6))
    values = values[~np.isnan(values)].tolist()
    with contextlib.closing(DATABASES[dialect](pd.DataFrame({"n": [0]}))) as database:
        assert select(database, list(map(DIALECTS[dialect].double, values)))[0].tolist() == values


@pytest.mark.parametrize("dialect", DATABASES)
@pytest.mark.parametrize("dtype", ["int64", "float64", "float32"])
@pytest.mark.parametrize("origin", [2**53, 2**60, -(2**60)])
def test_long_integer_thresholds_on_any_numeric_column(origin, dtype, dialect):
    values = origin + np.array([-257, -256, -129, -3, -1, 0, 1, 3, 129, 200, 255, 256, 257])
    model = fit(pd.DataFrame({"x": values}), np.arange(len(values)) % 2)
    X = pd.DataFrame({"x": np.append(values, [0, -(2**62)]).astype(dtype)})
    with contextlib.closing(DATABASES[dialect](X.assign(n=range(len(X))))) as database:
        assert_array_equal(select(database, model.to_sql(dialect, "leaf")), model.apply(X))


@pytest.mark.parametrize("dialect", DATABASES)
def test_a_long_sum_is_rounded_as_in_predict(dialect):
    model, X = case("long_sum")
    with contextlib.closing(DATABASES[dialect](X.assign(n=range(len(X))))) as database:
        assert_array_equal(select(database, model.to_sql(dialect, "proba")), model.predict_proba(X))


@pytest.mark.parametrize("name", MANY_LEVELS)
def test_the_text_grows_with_the_model_not_its_square(name):
    small, large = (len(MANY_LEVELS[name](n_rows)[0].to_sql()) for n_rows in (400, 3200))
    assert large < 14 * small


def test_the_text_grows_with_the_classes_not_their_square():
    def size(n_classes):
        X = np.random.default_rng(0).random((2 * n_classes, 2))
        forest = ft.ExtraTreesClassifier(2, random_state=0).fit(X, np.arange(len(X)) // 2)
        return len(forest.to_sql("duckdb"))

    assert size(800) < 16 * size(100)


def test_too_many_tests_are_refused(monkeypatch):
    monkeypatch.setattr("fasttree.exports.sql._MOST_TESTS", 10_000)
    model = fit(np.arange(600.0)[:, None], np.arange(600) % 300, prior=2)
    with pytest.raises(ValueError, match="300 outputs would take"):
        model.to_sql(output="proba")


def test_a_small_tree_reads_plainly():
    model = fit([[1.0], [2.0], [2.0]], ["no", "yes", "yes"])
    assert model.to_sql() == "CASE WHEN `x0` <= 1.5 THEN 'no' ELSE 'yes' END"
    assert model.to_sql("postgresql") == "CASE WHEN \"x0\" <= 1.5::float8 THEN 'no' ELSE 'yes' END"


def test_backslashes_stay_text_in_postgresql():
    assert fit([[0]], ["\\'"]).to_sql("postgresql") == "E'\\\\'''"


@pytest.mark.parametrize(
    ("columns", "dialect", "match"),
    [
        ({"a": [0, 1], "A": [0, 0]}, "sqlite", "another column's name"),
        ({"": [0, 1]}, "duckdb", "name is empty"),
        ({"a": ["\0", "b"]}, "postgresql", "NUL"),
        ({"a": [1, "b"]}, "duckdb", "several types"),
        ({"a": pd.cut([0, 1], 2)}, "sqlite", "no literal for Interval"),
        ({"a": np.array(["12000", "13000"], "M8[s]")}, "duckdb", "years 1 to 9999"),
        ({"a": [0, 1]}, "oracle", "dialect"),
    ],
)
def test_refusals(columns, dialect, match):
    with pytest.raises(ValueError, match=match):
        fit(pd.DataFrame(columns), [0, 1]).to_sql(dialect)


def test_too_deep_a_mixture_is_refused():
    model = ft.DecisionTreeClassifier(missing="fractional")
    with pytest.raises(ValueError, match="Set max_depth"):
        model.fit(np.arange(1500.0)[:, None], np.arange(1500) % 2).to_sql()


@pytest.mark.parametrize("dialect", DATABASES)
@pytest.mark.parametrize("ordered", [False, True])
@pytest.mark.parametrize(("fitted", "given"), [("f4", "f8"), ("f8", "f4")])
def test_levels_in_the_other_size_of_float(fitted, given, ordered, dialect):
    levels = [0.1, 0.2, 0.3]
    model = fit(
        pd.DataFrame({"a": pd.Categorical(np.array(levels, fitted), None, ordered)}), [0, 1, 2]
    )
    X = pd.DataFrame({"a": np.array(levels, given), "n": range(3)})
    with contextlib.closing(DATABASES[dialect](X)) as database:
        assert select(database, model.to_sql(dialect)).tolist() == [0, 1, 2]
