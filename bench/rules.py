"""Rule lists against pruned C4.5 trees: `python -m bench.rules [small] [large] [--sets NAME ...]`.

"small" compares size and accuracy on $FASTTREE_DATA/small, and "large" also the time to fit on
$FASTTREE_DATA/large. Rows whose position modulo 7 is 0 or 1 are the test rows.
"""

import argparse
import os
import time
from pathlib import Path

import numpy as np
import pandas as pd

from fasttree import C45Classifier, RuleListClassifier


def split(path):
    X = pd.read_parquet(path)
    y, is_test = X.pop("target").to_numpy(), np.arange(len(X)) % 7 < 2
    return (X[~is_test], y[~is_test]), (X[is_test], y[is_test])


def fastest_fit(model, train, repeats):
    seconds = []
    for _ in range(repeats):
        started = time.perf_counter()
        model.fit(*train)
        seconds.append(time.perf_counter() - started)
    return min(seconds)


def compare(path, repeats):
    """The default counts as a rule."""
    (train, test), tree, rules = split(path), C45Classifier(), RuleListClassifier()
    tree_seconds, rule_seconds = (fastest_fit(model, train, repeats) for model in (tree, rules))
    return {
        "leaves": tree.get_n_leaves(),
        "rules": len(rules.rules_),
        "tree accuracy": tree.score(*test),
        "rule accuracy": rules.score(*test),
        "tree seconds": tree_seconds,
        "rule seconds": rule_seconds,
        "time ratio": rule_seconds / tree_seconds,
    }


def report(size, names, repeats):
    paths = sorted(Path(os.environ["FASTTREE_DATA"], size).glob("*.parquet"))
    results = {
        path.stem: compare(path, repeats) for path in paths if path.stem in (names or [path.stem])
    }
    if not results:
        return
    table = pd.DataFrame.from_dict(results, orient="index")
    print((table if size == "large" else table.iloc[:, :4]).round(4).to_string())
    print(
        f"{len(table)} {size} sets: {table['rules'].sum()} rules against {table['leaves'].sum()} "
        f"leaves; mean accuracy {table['rule accuracy'].mean():.4f} against "
        f"{table['tree accuracy'].mean():.4f}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", default=["small", "large"], help="small, large or both")
    parser.add_argument("--sets", nargs="+", help="only these sets")
    parser.add_argument(
        "--repeats", type=int, default=3, help="fits of each large set, for the best"
    )
    arguments = parser.parse_args()
    if not os.environ.get("FASTTREE_DATA"):
        parser.error("set FASTTREE_DATA to the folder that holds small/ and large/")
    for size in arguments.sizes:
        report(size, arguments.sets, arguments.repeats if size == "large" else 1)


if __name__ == "__main__":
    main()
