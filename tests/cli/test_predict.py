import csv
import io
import os
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fasttree
from fasttree.cli import predictions
from fasttree.cli.reading.options import ReadOptions


def rows_of(text):
    return list(csv.reader(io.StringIO(text)))


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(predictions, "BATCH_CELLS", 30)


@pytest.fixture
def predict(cli):
    """Return a function that fits on a column with classes a, b, ..., and predicts for cells."""

    def predict(values, cells):
        frame = pd.DataFrame({"x": values})
        fasttree.DecisionTreeClassifier().fit(frame, list("abc")[: len(frame)]).save("m")
        Path("t.csv").write_text("x,other\n" + "".join(f"{cell},0\n" for cell in cells))
        return "".join(label for (label,) in rows_of(cli("predict m t.csv").out)[1:])

    return predict


@pytest.mark.parametrize("name", ["p.csv", "p.tsv", "p.parquet"])
@pytest.mark.parametrize("source", ["t.csv", "t.parquet"])
def test_batches_keep_their_order(cli, fitted, small_batches, source, name):
    new = fitted[["noise", "work", "income"]].rename(columns=str.upper).assign(id=range(200))
    new.to_csv("t.csv", index=False)
    new.to_parquet("t.parquet")
    cli(f"predict loans.model {source} --proba --keep id -o {name}")
    separator = {"p.csv": ",", "p.tsv": "\t"}.get(name)
    written = pd.read_csv(name, sep=separator) if separator else pd.read_parquet(name)
    assert list(written) == ["id", "prediction", "P(no)", "P(yes)"]
    assert list(written.id.astype(int)) == list(range(200))
    assert list(written.prediction) == list(fitted.repaid)
    assert list(written["P(yes)"]) == list(fitted.repaid == "yes")


def test_a_batch_is_predicted_before_the_next_is_parsed(fitted, small_batches):
    with open("loans.csv", "a") as file:
        file.write("lots,job,1,yes\n")
    model = fasttree.load("loans.model")
    tables = predictions.predict_file(predictions.Answerer(model, ReadOptions()), Path("loans.csv"))
    assert next(tables).table.num_rows < 10
    with pytest.raises(ValueError, match="'income', data row 201: 'lots' is not a number"):
        list(tables)


@pytest.mark.parametrize("late", ['10,"a\nb",1,0\n', "10,job,1,0\r\n"])
def test_an_odd_row_in_a_late_block_neither_repeats_nor_drops_rows(cli, fitted, late):
    rows = [f"10,{'x' * 40},1,{i}\n" for i in range(1, 200_000)]  # several blocks
    Path("t.csv").write_text("".join(["income,work,noise,id\n", *rows, late]), newline="")
    cli("predict loans.model t.csv --keep id -o p.csv")
    assert np.array_equal(pd.read_csv("p.csv").id, [*range(1, 200_000), 0])


@pytest.mark.parametrize(
    ("values", "cells", "expected"),
    [
        (["007", "7", "x"], ["7", "007"], "ba"),
        (["True", "False", "Zürich"], ["Zu\u0308rich", "FALSE", "true"], "cba"),
        ([date(2024, 1, 1), date(2024, 1, 2)], ["2024-01-02", "2024-01-01"], "ba"),
        ([" padded", "b"], ["b", "padded"], "ba"),
        (pd.Categorical([3, 1, 2]), ["2", "3.0", "1"], "cab"),
        (pd.Categorical(["low", "high"], ["low", "high"], ordered=True), ["high", "low"], "ba"),
        ([True, False], ["FALSE", "true", "0"], "bab"),
        ([1.0, 2.0, None], ["NA", "", "?"], "ccc"),
        (["a", "b", None], ["", ""], "cc"),
        (pd.to_datetime(["2024-01-01", "2024-03-01"]), ["28/02/2024", "02/01/2024"], "ba"),
        (pd.to_datetime(["2024-01-01", "2024-01-02"], utc=True), ["2024-01-01T13:00+05:00"], "a"),
    ],
)
def test_columns_have_their_types_at_fit(predict, values, cells, expected):
    assert predict(values, cells) == expected


def test_truths_in_parquet_match_truths_in_csv(cli):
    frame = pd.DataFrame({"x": [True, False] * 5, "y": list("ab") * 5})
    frame.to_csv("t.csv", index=False)
    frame.to_parquet("t.parquet")
    cli("fit t.csv --target y -o m")
    assert rows_of(cli("predict m t.parquet").out)[1:] == [["a"], ["b"]] * 5


def test_day_and_month_cannot_swap_between_batches(predict, refusal, small_batches):
    days = pd.to_datetime(["2024-01-01", "2024-02-01"])
    assert predict(days, ["30/01/2024"] * 20 + ["03/01/2024"] * 20) == "b" * 20 + "a" * 20
    Path("t.csv").write_text("x,y\n" + "30/01/2024,0\n" * 11 + "01/30/2024,0\n" * 11)
    assert "data row 12: '01/30/2024'" in refusal("predict m t.csv")


def test_an_unseen_level_is_pointed_out(cli, fitted):
    Path("t.csv").write_text("income,work,noise\n80,Job,1\n")
    outcome = cli("predict loans.model t.csv")
    assert rows_of(outcome.out) == [["prediction"], ["yes"]]
    assert "'work' has values that the model has not seen, such as 'Job'" in outcome.err


def test_a_model_without_names_takes_columns_in_order(cli, refusal, loans):
    fasttree.DecisionTreeClassifier().fit([[0, 0], [0, 1]], [5, 6]).save("m")
    Path("t.csv").write_text("p,q\n0,1\n1,0\n")
    assert cli("predict m t.csv") == (0, '"prediction"\n6\n5\n', "")
    assert "2 columns without names" in refusal("predict m loans.csv")


def test_text_cannot_run_as_a_formula(cli):
    labels = ["=1+1", "@SUM(A1)", "-2+3", "+cmd|x", "-", "-1", "<=50K", 'a,"b"']
    frame = pd.DataFrame({"x": range(8), "=id": labels})
    frame.to_csv("t.csv", index=False)
    fasttree.DecisionTreeClassifier().fit(frame[["x"]], labels).save("m")
    safe = [f"'{label}" for label in labels[:4]] + labels[4:]
    expected = [["'=id", "prediction"], *([label, label] for label in safe)]
    assert rows_of(cli("predict m t.csv --keep =id").out) == expected
    cli("predict m t.csv -o p.parquet")
    assert list(pd.read_parquet("p.parquet").prediction) == labels


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("loans.model bad.csv -o p.csv", "data row 201: 'lots'"),
        ("loans.model narrow.csv -o p.csv", "no column is named 'work'"),
        ("loans.csv loans.csv -o p.csv", "loans.csv"),
        ("absent loans.csv -o p.csv", "absent"),
        ("loans.model loans.csv -o p.xlsx", "must end in .csv"),
        ("loans.model p.csv -o p.csv", "also an input"),
    ],
)
def test_a_failure_leaves_the_folder_as_it_was(refusal, fitted, small_batches, line, message):
    Path("bad.csv").write_text(Path("loans.csv").read_text() + "lots,job,1,yes\n")
    Path("narrow.csv").write_text("income,noise\n1,2\n")
    Path("p.csv").write_text("earlier")
    before = sorted(os.listdir())
    assert message in refusal(f"predict {line}")
    assert (sorted(os.listdir()), Path("p.csv").read_text()) == (before, "earlier")


def test_an_interruption_leaves_the_output(cli, fitted, small_batches, monkeypatch):
    def interrupted(*arguments):
        yield next(predict_file(*arguments))
        raise KeyboardInterrupt

    predict_file = predictions.predict_file
    monkeypatch.setattr(predictions, "predict_file", interrupted)
    Path("p.csv").write_text("earlier")
    assert cli("predict loans.model loans.csv -o p.csv", 130).err == "fasttree: interrupted\n"
    assert Path("p.csv").read_text() == "earlier"
