import json
import subprocess
import sys

import pytest

from fasttree.cli import arguments, time_command
from fasttree.cli.contenders import FOREST_TREES
from fasttree.cli.main import main


@pytest.fixture
def weather(tmp_path):
    path = tmp_path / "weather.csv"
    rows = [
        f"{'sun' if i % 2 else 'rain'},{i % 7 or ''},{'yes' if i % 2 else 'no'}" for i in range(100)
    ]
    path.write_text("\n".join(["sky,wind,Play", *rows]))
    return str(path)


@pytest.fixture
def report(capsys):
    def report(*argv):
        assert main(["time", "--json", *argv]) == 0
        return json.loads(capsys.readouterr().out)

    return report


def test_generated_data(report):
    result = report("--rows", "2000", "--columns", "12", "--max-depth", "3", "--n-jobs", "1")
    assert list(result["seconds"]) == ["compile", "read", "bin", "grow", "predict"]
    expected = {"rows": 2000, "test_rows": 500, "columns": 12, "depth": 3, "threads": 1}
    assert expected.items() <= result.items()
    assert result["nodes"] == 2 * result["leaves"] - 1
    assert result["accuracy"] > 0.55


def test_a_forest_is_summed_over_its_trees(report):
    result = report("--rows", "200", "--model", "forest", "--max-depth", "1")
    assert (result["trees"], result["nodes"]) == (FOREST_TREES, 3 * FOREST_TREES)


def test_a_booster_is_raced_against_boosters(report):
    result = report("--rows", "1000", "--model", "boost", "--compare", "--n-jobs", "1")
    assert (result["trees"], result["leaves"] <= 3100) == (100, True)
    assert all(abs(each["accuracy"] - result["accuracy"]) < 0.08 for each in result["comparison"])


def test_an_optimal_tree_says_whether_its_search_finished(report, capsys):
    result = report("--rows", "80", "--model", "optimal")
    assert (result["max_depth"], result["is_optimal"]) == (3, True)
    assert main(["time", "--rows", "80", "--model", "optimal", "--time-limit", "0"]) == 0
    assert "Not proved optimal" in capsys.readouterr().out
    assert main(["time", "--time-limit", "1"]) != 0
    assert "only for --model optimal" in capsys.readouterr().err


def test_a_file_with_the_target_in_another_case(report, weather):
    result = report(weather, "--target", "play")
    assert (result["rows"], result["test_rows"], result["columns"]) == (80, 20, 2)
    assert result["accuracy"] == 1


def test_rows_limits_a_file(report, weather):
    assert report(weather, "--target", "Play", "--rows", "40")["rows"] == 40


def test_every_installed_peer_learns_from_categories_and_missing_values(report, weather):
    comparison = report(weather, "--target", "Play", "--compare")["comparison"]
    assert [result["library"] for result in comparison[:2]] == ["fasttree", "scikit-learn"]
    assert all(result["accuracy"] == 1 for result in comparison)


@pytest.mark.parametrize("model", ["tree", "forest", "boost"])
def test_regression_is_scored_by_r2(report, model):
    result = report(
        *f"--task regress --rows 2000 --max-depth 4 --model {model} --compare --n-jobs 1".split()
    )
    assert result["classes"] is None
    assert all(0.05 < each["r2"] < 0.6 for each in [result, *result["comparison"]])


def test_the_text_report(capsys):
    assert main(["time", "--rows", "200", "--compare"]) == 0
    text = capsys.readouterr().out
    assert all(word in text for word in ("grow", "rows/s", "leaves", "accuracy", "scikit-learn"))


@pytest.mark.parametrize(
    ("argv", "message"),
    [
        (["FILE"], "--target"),
        (["--target", "Play"], "FILE"),
        (["FILE", "--target", "rain"], "the columns are 'sky', 'wind', 'Play'"),
        (["FILE", "--target", "wind"], "missing in data row 1"),
        (["FILE", "--target", "Play", "--columns", "20"], "--columns"),
        (["FILE", "--target", "Play", "--encoding", "runes"], "runes"),
        (["absent.csv", "--target", "Play"], "absent.csv"),
    ],
)
def test_an_error_is_one_line(capsys, weather, argv, message):
    assert main(["time", *(weather if word == "FILE" else word for word in argv)]) == 1
    out, err = capsys.readouterr()
    assert (out, err.count("\n")) == ("", 1)
    assert message in err


def test_an_absent_extra_says_what_to_install(capsys, monkeypatch, weather):
    monkeypatch.setattr(arguments, "find_spec", lambda name: None)
    assert main(["time", weather, "--target", "Play"]) == 1
    assert "pip install" in capsys.readouterr().err


def test_an_interrupt_is_not_a_traceback(monkeypatch):
    def interrupt(args):
        raise KeyboardInterrupt

    monkeypatch.setattr(time_command, "run", interrupt)
    assert main(["time"]) == 130


def test_a_usage_error_from_the_real_process_is_one_line():
    command = [sys.executable, "-m", "fasttree", "time", "--rows", "0"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert "--rows" in result.stderr
