"""`fit`, `predict` and `show` where the target is a number."""

import io
import json
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import metrics

import fasttree
from fasttree.cli.evaluation import NumberTally


@pytest.fixture
def homes(cli):
    """Write homes.csv, sorted by price."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"area": rng.integers(30, 200, 400), "town": rng.choice(["Bern", "Chur", "Zug"], 400)}
    )
    frame["price"] = (frame.area + 80 * (frame.town == "Zug") + rng.normal(0, 5, 400)).round(2)
    frame = frame.sort_values("price", ignore_index=True)
    frame.to_csv("homes.csv", index=False)
    return frame


def write_target(values):
    Path("t.csv").write_text("x,y\n" + "".join(f"{i % 3},{y}\n" for i, y in enumerate(values)))


@pytest.mark.parametrize("kind", ["tree", "forest", "boost"])
def test_every_kind_learns_predicts_and_exports(cli, refusal, homes, kind):
    out = cli(f"fit homes.csv --target price --model {kind} -o m").out
    assert "Regression, since the target has fractions" in out
    assert float(re.search(r"R2 +\| +([\d.]+)", out)[1]) > 0.95
    expected = fasttree.load("m").predict(homes)
    assert_allclose(pd.read_csv(io.StringIO(cli("predict m homes.csv").out)).prediction, expected)
    assert "--proba is for classes" in refusal("predict m homes.csv --proba")
    assert "area" in cli("show m").out
    with closing(sqlite3.connect(":memory:")) as database:
        homes.to_sql("homes", database)
        query = f"SELECT {cli('show m --format sql').out} FROM homes"
        assert_allclose(np.ravel(database.execute(query).fetchall()), expected)
    assert "-o model.onnx" in refusal("show m --format onnx")
    pytest.importorskip("onnx")
    cli("show m -o m.onnx")
    runtime = pytest.importorskip("onnxruntime").InferenceSession("m.onnx")
    inputs = {"area": homes.area.to_numpy(float), "town": homes.town.to_numpy(object)}
    assert_allclose(runtime.run(None, inputs)[0], expected)


@pytest.mark.parametrize(("kind", "choice"), [("tree", ""), ("boost", "--tree 2")])
def test_a_tree_in_every_format(cli, homes, kind, choice):
    cli(f"fit homes.csv --target price --model {kind} --max-depth 2 -o m")
    for form in ("text", "rules", "dot"):
        assert "area" in cli(f"show m {choice} --format {form}").out
    assert "area" in str(json.loads(cli(f"show m {choice} --format json").out))
    pytest.importorskip("matplotlib")
    cli(f"show m {choice} -o m.svg")
    assert "area" in Path("m.svg").read_text()


def test_several_outputs_get_a_column_each(cli, homes):
    fasttree.DecisionTreeRegressor().fit(homes[["town"]], homes[["area", "price"]]).save("m")
    assert cli("predict m homes.csv").out.startswith('"prediction area","prediction price"\n')


def test_the_metrics_of_parts_are_those_of_all_rows(homes):
    X, y = homes[["area"]], homes.price + 1e9
    model = fasttree.DecisionTreeRegressor(max_depth=2).fit(X, y)
    parts = [NumberTally.of(1e9, model, X[rows], y[rows]) for rows in (slice(9), slice(9, None))]
    lines = NumberTally.sum(parts).report().splitlines()[2:]
    measures = metrics.root_mean_squared_error, metrics.mean_absolute_error, metrics.r2_score
    for line, measure in zip(lines, measures, strict=True):
        expected = [measure(y, guess) for guess in (model.predict(X), np.full(400, 1e9))]
        assert list(map(float, line.split("|")[2:4])) == pytest.approx(expected, rel=2e-3)


@pytest.mark.parametrize(
    ("values", "options", "regresses"),
    [
        ([1.5, 2, 2], "", True),
        (["$1.50", "$2", "$2"], "", True),
        (range(1000, 1900, 30), "", True),
        ([*range(150), *range(150), *range(150), 999], "", True),
        ([*range(150), *range(150), *range(150), 150], "", False),
        ([*range(0, 450, 3)] * 3, "", False),
        ([f"{i:03}" for i in range(30)], "", False),
        (["250.1", "250.10", "3"], "", False),
        (["250.1", "V45", "3"], "", False),
        ([1, 2, 3] * 9, "", False),
        ([1, 2, 3] * 9, "--task regress", True),
        ([7] * 20, "--task regress", True),
        ([1.5, 2, 2], "--categorical y", False),
        (range(1000, 1900, 30), "--task classify", False),
        (range(1000, 1900, 30), "--model c45", False),
    ],
)
def test_the_choice_of_task(cli, values, options, regresses):
    write_target(values)
    out = cli(f"fit t.csv --target y -o m {options}").out
    assert hasattr(fasttree.load("m"), "classes_") != regresses
    assert ("Classes: " in out) != regresses


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        ([*np.arange(30) + 0.5, "ask"], "", "row 31: 'ask' is not a number as regression needs"),
        ([*np.arange(30) + 0.5, "-"], "", "missing in data row 31"),
        ([1.5, "inf"], "--task regress", "inf"),
        (["low", "high"], "--task regress", "'low' is not a number"),
        ([1, 2], "--task regress --categorical y", "is text, and regression needs numbers"),
        ([1, 2], "--task regress --model c45", "--model c45 only predicts classes"),
        ([1, 2], "--task regress --class-weight balanced", "--class-weight is not for regression"),
    ],
)
def test_refusals(refusal, values, options, message):
    write_target(values)
    assert message in refusal(f"fit t.csv --target y {options}")


@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
@pytest.mark.parametrize("others", [{"town": "Total"}, {"town": "Zug", "area": 50, "age": 1}])
def test_a_last_row_of_totals_is_not_learned(cli, homes, name, others):
    total = pd.DataFrame([{"price": homes.price.sum(), **others}])
    frame = pd.concat([homes.assign(age=2), total], ignore_index=True)
    frame.to_csv(name, index=False) if name == "t.csv" else frame.to_parquet(name)
    assert "a row of totals" in cli(f"fit {name} --target price -o m").err
    assert fasttree.load("m").tree_.value[0, 0, 0] == pytest.approx(homes.price.mean())
    assert "Rows: 401." in cli(f"fit {name} --target price --all-rows").out


def test_a_folder_with_totals_is_refused(cli, refusal, homes):
    Path("f").mkdir()
    homes.to_parquet("f/1.parquet")
    assert cli("fit f --target price").out == cli("fit homes.csv --target price").out
    homes.loc[400] = 0, "all", homes.price.sum()
    homes.to_parquet("f/0.parquet")
    assert "0.parquet: the last row's 'price' is the total" in refusal("fit f --target price")
    assert "Rows: 801." in cli("fit f --target price --all-rows").out
