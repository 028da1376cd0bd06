"""Time saving and loading a forest against pickling scikit-learn's, and compare their sizes."""

import argparse
import pickle
import tempfile
import timeit
from pathlib import Path

from sklearn.ensemble import RandomForestClassifier

import fasttree
from bench.sets import load
from fasttree.cli.tables import figure


def pickle_to(model, path):
    with path.open("wb") as file:
        pickle.dump(model, file, pickle.HIGHEST_PROTOCOL)


def unpickle(path):
    with path.open("rb") as file:
        return pickle.load(file)


def table_row(name, model, write, read, repeats):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model")
        saving = min(timeit.repeat(lambda: write(model, path), number=1, repeat=repeats))
        loading = min(timeit.repeat(lambda: read(path), number=1, repeat=repeats))
        size = path.stat().st_size
    n_nodes = sum(member.tree_.node_count for member in model.estimators_)
    cells = (
        *map(figure, (saving, loading)),
        f"{n_nodes:,}",
        *map(figure, (size / 1e6, size / n_nodes)),
    )
    return f"| {name} | {' | '.join(cells)} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--set", default="dense-200k", help="a data set of the race")
    parser.add_argument("--rows", type=int, default=20_000)
    parser.add_argument("--trees", type=int, default=100)
    parser.add_argument("--repeats", type=int, default=5, help="the fastest is reported")
    options = parser.parse_args()
    data = load(options.set, options.rows)
    settings = {"criterion": "entropy", "n_jobs": -1, "random_state": 0}
    print("| | save, s | load, s | nodes | MB | bytes a node |\n|---|---|---|---|---|---|")
    ours = fasttree.RandomForestClassifier
    for name, kind, write, read in [
        ("fasttree", ours, ours.save, fasttree.load),
        ("scikit-learn, pickled", RandomForestClassifier, pickle_to, unpickle),
    ]:
        model = kind(options.trees, **settings).fit(data.X, data.y)
        print(table_row(name, model, write, read, options.repeats), flush=True)


if __name__ == "__main__":
    main()
