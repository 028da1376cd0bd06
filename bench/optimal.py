"""Race OptimalTreeClassifier against ConTree on whole sets of $FASTTREE_DATA/small.

`python -m bench.optimal limit` instead shows how well `time_limit` is kept on generated rows.
"""

import argparse
import os
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import gmean

from fasttree import DecisionTreeClassifier, OptimalTreeClassifier
from fasttree.cli.contenders import FASTTREE, OPTIMAL_PEERS, Job
from fasttree.cli.data import Split, dense
from fasttree.cli.measure import best_seconds, timed
from fasttree.cli.tables import figure, markdown_table, ratio

QUICK_SETS = ["iris", "glass", "tic-tac-toe"]
SETS = [*QUICK_SETS, "diabetes", "vehicle", "segment", "ionosphere", "kr-vs-kp"]
(CONTREE,) = OPTIMAL_PEERS


def load(name):
    X = pd.read_parquet(Path(os.environ["FASTTREE_DATA"], "small", f"{name}.parquet"))
    y = np.unique(X.pop("target"), return_inverse=True)[1]
    return Split(X, y, X, y)


def count_errors(model, X, y):
    return int((model.predict(X) != y).sum())


def race(names, depth):
    """ConTree has one thread, is fitted once, and is not timed for coding the levels."""
    alone, job = (Job(depth, n_jobs=n_jobs, search_seconds=600) for n_jobs in (1, None))
    rows, ratios = [], []
    for name in names:
        ours = load(name)
        theirs = CONTREE.prepare(ours)
        errors = count_errors(FASTTREE.fit(job, ours.X, ours.y), ours.X, ours.y)  # also compiles
        seconds = [best_seconds(3, FASTTREE.fit, each, ours.X, ours.y) for each in (alone, job)]
        CONTREE.fit(Job(1, search_seconds=600), theirs.X, theirs.y)
        peer, peer_seconds = timed(CONTREE.fit, job, theirs.X, theirs.y)
        assert count_errors(peer, theirs.X, theirs.y) == errors, name
        gains = [peer_seconds / each for each in seconds]
        rows.append(
            [name, f"{errors:,}", *map(figure, [peer_seconds, *seconds]), *map(ratio, gains)]
        )
        ratios += [gains] if peer_seconds >= 1 else []
    if ratios:
        rows.append(
            [
                "geometric mean where ConTree takes 1 s or more",
                "",
                "",
                "",
                "",
                *map(ratio, gmean(ratios)),
            ]
        )
    header = ["set", "errors", "ConTree", "one thread", "all cores", "ratio, one", "ratio, all"]
    print(markdown_table(header, rows))


def keep_limits(n_rows, limit):
    (X, y), rows = dense(n_rows), []
    DecisionTreeClassifier(max_depth=3).fit(X, y)
    OptimalTreeClassifier(time_limit=None).fit(X[:100], y[:100])
    for depth in (2, 3, 5, 10, None):
        model, seconds = timed(OptimalTreeClassifier(depth, limit).fit, X, y)
        greedy = DecisionTreeClassifier(max_depth=depth).fit(X, y)
        counts = count_errors(greedy, X, y), count_errors(model, X, y), model.lower_bound_
        rows.append(
            [str(depth or "no limit"), figure(seconds), *(f"{count:,.0f}" for count in counts)]
        )
    print(
        markdown_table(["depth", "seconds", "greedy tree's errors", "errors", "lower bound"], rows)
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", nargs="?", choices=["race", "limit"], default="race")
    parser.add_argument("--sets", nargs="+", default=SETS)
    parser.add_argument("--depth", type=int, default=3)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--time-limit", type=float, default=3.0)
    args = parser.parse_args()
    if args.what == "race":
        race(args.sets, args.depth)
    else:
        keep_limits(args.rows, args.time_limit)
