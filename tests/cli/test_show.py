import json
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

import fasttree

README = Path(__file__).parents[2] / "README.md"


def test_the_readme_leads_from_a_csv_to_a_picture_and_predictions(cli, loans):
    section = README.read_text(encoding="utf-8").partition("## From a CSV file")[2]
    commands = re.findall(r"^python -m fasttree (.*)", section.partition("\n## ")[0], re.MULTILINE)
    loans.drop(columns="repaid").to_csv("applicants.csv", index=False)
    assert len(commands) == 3
    for command in commands:
        cli(command)
    assert Path("tree.png").read_bytes().startswith(b"\x89PNG")
    assert list(pd.read_csv("predictions.csv").prediction) == list(loans.repaid)


def test_formats_are_the_models_own(cli, fitted):
    model = fasttree.load("loans.model")
    assert cli("show loans.model --max-depth 1").out == f"{model.to_text(max_depth=1)}\n"
    assert cli("show loans.model --format rules").out == f"{model.to_rules()}\n"
    assert cli("show loans.model --format dot").out == f"{model.to_graphviz()}\n"
    cli("show loans.model -o t.json")
    assert json.loads(Path("t.json").read_text()) == model.to_dict()
    cli("show loans.model --format svg -o picture")
    assert "<svg" in Path("picture").read_text()


def test_sql_gives_the_predictions(cli, fitted):
    expression = cli("show loans.model --format sql").out
    with closing(sqlite3.connect(":memory:")) as connection:
        fitted.to_sql("loans", connection)
        labels = connection.execute(f"SELECT {expression} FROM loans").fetchall()
    assert [label for (label,) in labels] == list(fitted.repaid)


def test_a_forest_is_summed_up_or_shown_by_tree(cli, refusal, loans):
    forest = fasttree.RandomForestClassifier(3, random_state=0).fit(loans.iloc[:, :3], loans.repaid)
    forest.save("m")
    assert "A forest of 3 trees" in cli("show m").out
    assert cli("show m --tree 3").out == f"{forest.estimators_[2].to_text()}\n"
    assert "--tree 1" in refusal("show m -o t.png")
    assert "at most 3" in refusal("show m --tree 4")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--format png", "add -o tree.png"),
        ("-o tree.bmp", "add --format"),
        ("--format sql --max-depth 1", "--max-depth is for"),
        ("--dialect duckdb", "--dialect is for"),
        ("--tree 1", "--tree is for forests"),
    ],
)
def test_an_option_that_cannot_apply_is_refused(refusal, fitted, options, message):
    assert message in refusal(f"show loans.model {options}")
