from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

from fasttree.cli import tree_size
from fasttree.cli.main import main


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Return a function that runs a command line, split at spaces, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def cli(line, status=0):
        outcome = Outcome(main(line.split()), *capsys.readouterr())
        assert outcome.status == status, outcome.err
        return outcome

    return cli


@pytest.fixture
def refusal(cli):
    """Return a function that runs a command which must fail, and returns its one-line message."""

    def refusal(line):
        lines = cli(line, status=1).err.splitlines()
        (message,) = [line for line in lines if not line.endswith(" ...")]
        return message

    return refusal


@pytest.fixture
def small_samples(monkeypatch):
    """So that a table of a few thousand rows counts as large."""
    monkeypatch.setattr(tree_size, "SAMPLE_ROWS", 1000)


@pytest.fixture
def loans(tmp_path):
    """Write loans.csv, where a loan is repaid if the income is high or the borrower has a job."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "income": rng.choice([10.5, 20.5, 70.5, 80.5], 200),
            "work": rng.choice(["job", "none", "student"], 200),
            "noise": rng.integers(5, size=200),
        }
    )
    frame["repaid"] = np.where((frame.income > 50) | (frame.work == "job"), "yes", "no")
    frame.to_csv(tmp_path / "loans.csv", index=False)
    return frame


@pytest.fixture
def fitted(cli, loans):
    """Also write a tree to loans.model."""
    cli("fit loans.csv --target repaid -o loans.model")
    return loans
