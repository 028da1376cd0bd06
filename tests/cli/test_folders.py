"""Folders of Parquet files, on Dask's local scheduler and on a cluster."""

import datetime
import re
import socket
from decimal import Decimal
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from distributed import LocalCluster
from pyarrow import parquet

import fasttree
from fasttree.cli import arguments, on_dask, tree_size
from fasttree.cli.reading import folders
from tests.conftest import assert_identical

ROWS = 600
OPTIONS = "--target y --ignore id --categorical code"


def write(path, table=None, **columns):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    parquet.write_table(pa.table(columns) if table is None else table, path, row_group_size=70)


@pytest.fixture
def small_parts(monkeypatch):
    monkeypatch.setattr(folders, "LEAST_CELLS", 1500)


@pytest.fixture
def table(cli):
    """Write one.parquet, and the same rows to the folder many, as Spark would."""
    rng = np.random.default_rng(0)
    days, cents, codes, flags = rng.integers([[90], [999], [4], [3]], size=(4, ROWS))
    words = np.where(np.arange(ROWS) < 300, "a", "b").astype(object) + rng.choice(["x", "y"], ROWS)
    words[:50] = None
    score = (days > 40) * 1 + (cents > 500) + (codes == 2) + (flags == 1) + (words == "bx")
    table = pa.table(
        {
            "id": np.arange(ROWS),
            "day": [datetime.date(2024, 1, 1) + datetime.timedelta(int(day)) for day in days],
            "price": [Decimal(int(cent)) / 100 for cent in cents],
            "code": codes,
            "flag": [(False, True, None)[flag] for flag in flags],
            "word": pa.array(words),
            "y": np.array(["no", "maybe", "yes"])[score.clip(1, 3) - 1],
            "year": np.repeat([9, 10], ROWS // 2),
        }
    )
    write("one.parquet", table)
    rows = table.drop_columns("year")
    write("many/year=9/part.2.parquet", rows[:50].set_column(5, "word", pa.nulls(50)))
    write("many/year=9/part.10.parquet", rows[50:300])
    write("many/year=10/000000_0", rows[300:])
    write("many/year=10/no_rows.parquet", rows[:0])
    write("many/_temporary/0/part.parquet", rows)
    parquet.write_metadata(rows.schema, "many/_metadata")
    for name in ("_SUCCESS", "year=9/no_bytes.parquet"):
        Path("many", name).touch()
    Path("many/year=9/.part.2.parquet.crc").write_text("crc")
    return table


@pytest.fixture(scope="module")
def address():
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with LocalCluster(host="127.0.0.1", **options) as cluster:
        yield cluster.scheduler_address


def test_a_folder_is_read_as_one_file_is(table, small_parts):
    folder = folders.Folder(Path("many"))
    parts = folder.parts(folder.names)
    assert len(parts) > 3
    assert pa.concat_tables(b.table for part in parts for _, b in part.batches()) == table


def test_one_part_gives_the_report_of_one_file(cli, table):
    assert cli(f"fit many {OPTIONS}").out == cli(f"fit one.parquet {OPTIONS}").out
    assert '"rows": 480' in cli("time many --target y --json").out


@pytest.mark.parametrize("source", ["many", "many --scheduler {}", "one.parquet --scheduler {}"])
def test_commands_give_what_they_give_in_memory(cli, table, small_parts, source, request):
    if "{}" in source:
        source = source.format(request.getfixturevalue("address"))
    assert cli(f"rank {source} {OPTIONS}") == cli(f"rank one.parquet {OPTIONS}")
    cli(f"fit one.parquet {OPTIONS} -o one.model")
    report = cli(f"fit {source} {OPTIONS} -o many.model").out
    assert_identical(fasttree.load("many.model"), fasttree.load("one.model"))
    assert {1, 2, 3, 4} <= {1 + j for j in fasttree.load("many.model").tree_.feature}
    n_held = int(report.split("Accuracy on ")[1].split()[0])
    matrix = [line.split("|")[2:-1] for line in report.splitlines() if line.startswith("|")][2:5]
    assert 110 < n_held == np.array(matrix, int).sum() <= ROWS // 5
    assert f"rows: {np.array(matrix, int).trace() / n_held:.1%}" in report
    expected = cli("predict one.model one.parquet --keep id --keep price --proba")
    for model, rows in [("one", source), ("many", "one.parquet")]:
        assert cli(f"predict {model}.model {rows} --keep id --keep price --proba") == expected


@pytest.mark.parametrize("source", ["many", "many --scheduler {}"])
@pytest.mark.parametrize(("target", "metric"), [("y", "Log loss"), ("price", "RMSE")])
def test_a_large_folder_is_fitted_in_parts(
    cli, table, small_parts, monkeypatch, request, source, target, metric
):
    monkeypatch.setattr(tree_size, "SAMPLE_ROWS", 400)
    if "{}" in source:
        source = source.format(request.getfixturevalue("address"))
    report = cli(f"fit {source} --target {target} --categorical code -o m").out
    (line,) = [line for line in report.splitlines() if metric in line]
    loss, baseline = map(float, re.findall(r"\d+\.\d+", line))
    assert loss < 0.95 * baseline
    assert fasttree.load("m").tree_.n_node_samples[0] == ROWS
    assert cli(f"predict m {source}").out == cli("predict m one.parquet").out


def test_a_forest_and_a_folder_that_dask_wrote(cli, loans):
    dd.from_pandas(loans, 3).to_parquet("loans", partition_on=["repaid"], write_metadata_file=True)
    report = cli("fit loans --target repaid --model forest --max-depth 3 -o forest.model").out
    assert "Rows: 200. Columns: 3," in report  # and not the index
    cli("predict forest.model loans --keep repaid -o out.parquet")
    predictions = pd.read_parquet("out.parquet")
    assert predictions["prediction"].tolist() == sorted(loans["repaid"])
    assert predictions["repaid"].tolist() == sorted(loans["repaid"])


def test_the_default_tree_does_not_split_noise(cli, small_samples):
    X = np.random.default_rng(0).random((3, 3000))
    write("noisy/0.parquet", a=X[0], b=X[1], y=(X[0] > 0.5) ^ (X[2] < 0.3))
    assert "Leaves: 2." in cli("fit noisy --target y").out


@pytest.mark.parametrize(
    ("names", "values"),
    [
        (["2", "-1"], [2, -1]),
        (["0.5", "__HIVE_DEFAULT_PARTITION__"], [0.5, None]),
        (["007", "7"], ["007", "7"]),
        (["False", "true"], [False, True]),
        (["2024-01-31"], [datetime.date(2024, 1, 31)]),
        (["2024-01-31 10%3A00%3A00"], [datetime.datetime(2024, 1, 31, 10)]),
        (["a%2Fb", "c=d[1]"], ["a/b", "c=d[1]"]),
    ],
)
def test_values_in_the_names_of_subfolders(tmp_path, names, values):
    for name in names:
        write(tmp_path / f"outer=1/_key={name}/0.parquet", file_row_number=[5])
    folder = folders.Folder(tmp_path / "outer=1")
    table = folder.parts(folder.names)[0].table()
    assert table.to_pydict() == {"file_row_number": [5] * len(names), "_key": values}


def test_types_are_widened_and_other_files_noted(cli):
    write("f/0.parquet", x=pa.array([1], pa.int8()), y=["a"], extra=[1])
    write("f/1.parquet", x=[0.5], y=pa.array(["b"]).dictionary_encode())
    Path("f/README.md").write_text("About")
    outcome = cli("fit f --target y --ignore extra")
    assert "x <= 0.75" in outcome.out
    assert "No accuracy" in outcome.out
    assert "left out as not Parquet: f/README.md" in outcome.err


@pytest.mark.parametrize("name", ["1.csv", "1.CSV.gz", "1.xlsx"])
def test_a_table_in_another_format_is_not_left_out(refusal, name):
    write("f/0.parquet", x=[1, 2], y=["a", "b"])
    Path("f", name).write_text("x,y\n3,a\n")
    assert f"{name} is not Parquet" in refusal("fit f --target y")


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ({"y": [1]}, "f/1.parquet lacks the column 'x'"),
        ({"x": ["a"], "y": [1]}, "'x' is int64 in f/0.parquet and string in f/1.parquet"),
        ({"x": [1, 2], "y": [1, None]}, "1.parquet: the target 'y' is missing in data row 2"),
        ({"x": [1], "y": [0.5]}, "the target 'y' must hold classes"),
        (b"PAR1 and no more", "f/1.parquet: "),
        (b"x,y", "f/1.parquet: not a Parquet file"),
    ],
)
def test_a_file_that_does_not_fit_is_named(refusal, second, message):
    write("f/0.parquet", x=[1], y=[0])
    if isinstance(second, bytes):
        Path("f/1.parquet").write_bytes(second)
    else:
        write("f/1.parquet", **second)
    assert message in refusal("fit f --target y --task classify")


def test_refusals(refusal, loans, table, monkeypatch):
    assert "--model c45 cannot be distributed" in refusal("fit many --target y --model c45")
    assert "no column is named 'z'" in refusal("rank many --target y --categorical z")
    assert "would become part of many" in refusal("fit many --target y -o many/model")
    Path("empty").mkdir()
    assert "no Parquet files" in refusal("rank empty --target y")
    Path("empty/_delta_log").mkdir()
    assert "Delta" in refusal("rank empty --target y")
    monkeypatch.setattr(on_dask, "CONNECT_SECONDS", 0.2)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        option = f"--scheduler tcp://127.0.0.1:{unused.getsockname()[1]}"
        assert "loans.csv is not Parquet" in refusal(f"fit loans.csv --target repaid {option}")
        assert "no Dask scheduler answered" in refusal(f"rank many {OPTIONS} {option}")
    monkeypatch.setattr(arguments, "find_spec", lambda name: name != "distributed")
    assert "`dask` extra" in refusal("rank many --target y")


def test_a_late_failure_leaves_the_output_as_it_was(cli, refusal, fitted, monkeypatch):
    monkeypatch.setattr(folders, "LEAST_CELLS", 1)
    for i, income in enumerate(["1"] * 9 + ["much"]):
        write(f"f/{i}.parquet", income=[income], work=["new"], noise=[0])
    Path("out.csv").write_text("old")
    message = refusal("predict loans.model f -o out.csv")
    assert "9.parquet: column 'income', data row 1: 'much'" in message
    assert Path("out.csv").read_text() == "old"
    Path("f/9.parquet").unlink()
    assert cli("predict loans.model f -o out.csv").err.count("has not seen") == 1


@pytest.mark.parametrize("address", ["", "8786", "tcp://:1", "tcp://127.0.0.1:99999"])
def test_an_address_must_be_whole(cli, capsys, address):
    with pytest.raises(SystemExit):
        cli(f"rank absent --target y --scheduler={address}")
    assert "tcp://HOST:PORT" in capsys.readouterr().err
