import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss, roc_auc_score

import fasttree
from fasttree.cli.evaluation import ClassTally, held_out_rows
from fasttree.cli.models import MODELS


def table_rows(text):
    lines = [line for line in text.splitlines() if re.match(r"\| [^ -].*\|$", line)]
    return [[cell.strip() for cell in line.strip("|").split("|")] for line in lines]


@pytest.mark.parametrize("kind", MODELS)
def test_every_kind_learns_and_is_saved(cli, loans, kind):
    out = cli(f"fit loans.csv --target REPAID --model {kind} -o m").out
    assert "held-out rows: 100.0%" in out
    assert "income" in out
    assert list(fasttree.load("m").predict(loans)) == list(loans.repaid)


def test_the_report_and_a_model_of_all_rows(cli, loans):
    outcome = cli("fit loans.csv --target repaid --max-depth 0 -o m")
    no, yes = loans.repaid.value_counts().sort_index() // 5
    assert table_rows(outcome.out)[1:] == [["no", "0", str(no)], ["yes", "0", str(yes)]]
    share = f"{yes / (no + yes):.1%}"
    assert f"{no + yes} held-out rows: {share} (always guessing yes: {share})" in outcome.out
    assert "Fitting on all 200 rows" in outcome.err
    assert fasttree.load("m").tree_.n_node_samples[0] == 200


def test_accuracy_is_not_measured_on_fitted_rows(cli):
    flips = np.random.default_rng(0).integers(2, size=1000)
    Path("t.csv").write_text("x,y\n" + "".join(f"{x},{y}\n" for x, y in enumerate(flips)))
    out = cli("fit t.csv --target y --model id3").out
    assert 35 < float(re.search(r"rows: ([\d.]+)%", out)[1]) < 65
    assert len(out.splitlines()) < 45


def test_the_default_tree_does_not_grow_on_noise(cli):
    rows = np.random.default_rng(0).integers([500, 2], size=(2000, 2))
    np.savetxt("t.csv", rows, "%d", ",", header="x,y", comments="")
    assert "Leaves: 1." in cli("fit t.csv --target y").out


def fitted_to(cli, X, y, source):
    """The report of the default tree, from a file or a folder."""
    Path("f").mkdir()
    pd.DataFrame(X).add_prefix("x").assign(y=y).to_parquet("f/0.parquet")
    return cli(f"fit {source} --target y -o m").out


@pytest.fixture(params=["small", "large", "large folder"])
def source(request):
    if "large" in request.param:
        request.getfixturevalue("small_samples")
    return "f" if "folder" in request.param else "f/0.parquet"


def test_the_default_tree_finds_columns_that_matter_only_together(cli, source):
    rng = np.random.default_rng(0)
    X = rng.integers(2, size=(3000, 4))
    out = fitted_to(cli, X, X[:, 0] ^ X[:, 1] ^ (rng.random(3000) < 0.05), source)
    assert float(re.search(r"rows: ([\d.]+)%", out)[1]) > 92


def test_the_default_tree_ranks_the_risk_of_a_rare_class(cli, source):
    rng = np.random.default_rng(0)
    X = rng.random((4000, 3))
    out = fitted_to(cli, X, rng.random(4000) < np.where(X[:, 0] > 0.7, 0.25, 0.03), source)
    assert float(re.search(r"AUC: ([\d.]+)", out)[1]) > 0.7
    assert fasttree.load("m").get_n_leaves() < 6


def test_a_large_table_of_plain_effects_is_stopped_early(cli, small_samples):
    X = np.random.default_rng(0).random((3000, 3))
    fitted_to(cli, X[:, :2], (X[:, 0] > 0.5) ^ (X[:, 2] < 0.2), "f/0.parquet")
    assert (fasttree.load("m").significance, fasttree.load("m").pruning) == (0.05, None)


def test_the_metrics_of_batches_are_those_of_all_rows(monkeypatch):
    monkeypatch.setattr("fasttree.cli.evaluation._BATCH_CELLS", 100)
    rng = np.random.default_rng(0)
    X = rng.random((600, 2))
    y = np.where(rng.random(600) < X[:, 0] ** 2, "late", "due")
    model = fasttree.DecisionTreeClassifier(max_depth=4).fit(X[:300], y[:300])
    report, shares = ClassTally.of(model, X, y).report(model.classes_), model.predict_proba(X)
    guess = np.full(600, np.mean(y == "late"))
    assert f"Log loss: {log_loss(y, shares):.4f} (" in report
    assert f"shares: {log_loss(y, guess):.4f})" in report
    assert f"AUC: {roc_auc_score(y, shares[:, 1]):.3f}" in report


def test_class_weights_and_leaf_sizes(cli, loans):
    cli("fit loans.csv --target repaid --class-weight balanced --min-leaf 60 -o m")
    tree = fasttree.load("m").tree_
    assert tree.value[0, 0] == pytest.approx([0.5, 0.5])
    assert tree.node_count > 1
    assert tree.n_node_samples.min() >= 60
    cli("fit loans.csv --target repaid --model c45 --min-leaf 9 -o m")
    assert fasttree.load("m").min_cases == 9


def test_a_fifth_of_each_class_is_held_out():
    labels = np.repeat([2, 0, 1], [4, 100, 14])
    assert np.bincount(labels[held_out_rows(labels)], minlength=3).tolist() == [20, 2, 0]


def test_many_classes_share_a_row():
    labels = np.arange(40)
    model = fasttree.DecisionTreeClassifier().fit(X := labels[:, None], labels)
    rows = table_rows(ClassTally.of(model, X, labels).report(labels))
    assert rows[-1] == ["(28 more)", *["0"] * 12, "28"]


def test_a_tiny_file_is_fitted_without_a_score(cli):
    Path("t.csv").write_text("x,y\n1,a\n2,b\n")
    assert "No accuracy" in cli("fit t.csv --target y").out


def test_an_id_is_pointed_out_and_can_be_ignored(cli, loans):
    loans.assign(id=[f"r{i}" for i in range(200)]).to_csv("t.csv", index=False)
    assert "--use 'id'" in cli("fit t.csv --target repaid").err
    assert "note" not in cli("fit t.csv --target repaid --ignore ID -o m").err
    assert list(fasttree.load("m").feature_names_in_) == ["income", "work", "noise"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("absent.csv --target repaid -o m", "absent.csv: No such file"),
        ("loans.csv --target paid -o m", "no column is named 'paid'; the columns are 'income'"),
        ("loans.csv --target income --task classify -o m", "'income' must hold classes"),
        ("loans.csv --target repaid -o nowhere/m", "no folder nowhere"),
        ("loans.csv --target repaid -o loans.csv", "also an input"),
    ],
)
def test_a_failure_is_one_line_and_leaves_the_output(refusal, loans, line, message):
    Path("m").write_text("earlier")
    assert message in refusal(f"fit {line}")
    assert Path("m").read_text() == "earlier"


@pytest.mark.parametrize("command", ["fit", "rank"])
def test_two_spellings_of_a_level_are_pointed_out(cli, command):
    Path("t.csv").write_text("city,y\nOslo,a\nOSLO.,b\nBern,b\n")
    assert "both 'OSLO.' and 'Oslo'" in cli(f"{command} t.csv --target y").err


def test_rank_gives_the_known_information(cli):
    rows = ["1,0,-"] * 2 + ["1,0,+"] * 2 + ["1,1,+"] * 4
    Path("t.csv").write_text("\n".join(["A,B,y", *rows]))
    out = cli("rank t.csv --target y").out
    assert table_rows(out)[1:] == [["B", "0.3113", "0.3113"], ["A", "0.0000", "0.0000"]]
    assert "0.8113 bits" in out
