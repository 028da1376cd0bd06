"""Time `fit` on a generated CSV file against pandas and scikit-learn, as whole processes.

    python -m bench.cli_fit [--rows N] [--repeats N]

Each process reads the file, fits an entropy tree on 80% of the rows, scores it on the rest and
saves a model; `fit` also fits a second time, on all rows. Its default tree stops early and is
pruned. With `--model id3` it grows to full depth, as scikit-learn's does.
"""

import argparse
import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa
from pyarrow import csv

from bench.machine import describe
from fasttree.cli.arguments import at_least
from fasttree.cli.contenders import FASTTREE, PEERS
from fasttree.cli.data import DENSE_COLUMNS, DENSE_ROWS, dense
from fasttree.cli.measure import timed
from fasttree.cli.tables import figure, markdown_table, ratio

_WARM_UP_ROWS = 50_000
_PEER_SCRIPT = """
import pickle, sys
import pandas as pd
from sklearn.model_selection import train_test_split
from sklearn.tree import DecisionTreeClassifier

X = pd.read_csv(sys.argv[1])
y = X.pop("y")
X, X_test, y, y_test = train_test_split(X, y, test_size=0.2, random_state=0)
model = DecisionTreeClassifier(criterion="entropy", random_state=0).fit(X, y)
print(f"Accuracy on held-out rows: {model.score(X_test, y_test):.1%}")
with open(sys.argv[2], "wb") as file:
    pickle.dump(model, file)
"""


def write_csv(path: Path, rows: int, regress: bool = False) -> Path:
    X, y = dense(rows, regress=regress)
    csv.write_csv(pa.table({f"x{j}": column for j, column in enumerate(X.T)} | {"y": y}), path)
    return path


def run_python(*arguments: object) -> str:
    """The accuracy that the process prints."""
    command = [sys.executable, *map(str, arguments)]
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    return output.partition("held-out rows: ")[2].split()[0]


def run_fasttree(data: Path, model: str = "tree") -> str:
    options = "--target", "y", "--model", model, "-o", f"{data}.model"
    return run_python("-m", "fasttree", "fit", data, *options)


def run_peer(data: Path) -> str:
    return run_python("-c", _PEER_SCRIPT, data, f"{data}.pickle")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=at_least(100), default=DENSE_ROWS)
    parser.add_argument("--repeats", type=at_least(1), default=1, help="the best is reported")
    args = parser.parse_args()
    sides = {
        "fasttree fit": run_fasttree,
        "fasttree fit --model id3": partial(run_fasttree, model="id3"),
        "pandas and scikit-learn": run_peer,
    }
    with TemporaryDirectory() as folder:
        run_fasttree(write_csv(Path(folder, "small.csv"), min(args.rows, _WARM_UP_ROWS)))
        data = write_csv(Path(folder, "data.csv"), args.rows)
        print(f"{args.rows:,} rows of {DENSE_COLUMNS} columns, {data.stat().st_size / 1e6:.0f} MB")
        best = [
            min((timed(side, data) for _ in range(args.repeats)), key=lambda run: run[1])
            for side in sides.values()
        ]
    rows = [
        [name, figure(seconds), ratio(seconds / best[0][1]), accuracy]
        for name, (accuracy, seconds) in zip(sides, best, strict=True)
    ]
    print(markdown_table(["process", "seconds", "vs fasttree", "accuracy"], rows))
    print(describe([FASTTREE, *(peer for peer in PEERS if peer.module == "sklearn")]))


if __name__ == "__main__":
    main()
