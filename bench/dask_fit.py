"""Time a depth-10 tree on a cluster of two one-thread worker processes, on loopback.

    python -m bench.dask_fit [--rows N] [--repeats N] [--no-xgboost]

The rows are in the workers' memory before the clock starts, as they are in this process's for the
fit in memory. A second table counts the passes over the rows, and what they sent.
"""

import argparse
import logging
from contextlib import contextmanager

import dask
import dask.array as da
import numpy as np
from distributed import Client, LocalCluster, wait

from bench.machine import describe
from fasttree import DecisionTreeClassifier
from fasttree.cli.arguments import at_least
from fasttree.cli.contenders import FASTTREE, PEERS
from fasttree.cli.data import DENSE_COLUMNS, dense
from fasttree.cli.measure import timed
from fasttree.cli.tables import figure, markdown_table, ratio
from fasttree.distributed.cluster import LOG

LOOPBACK = "127.0.0.1"
DEPTH = 10
PARTITION_ROWS = 500_000


@contextmanager
def two_workers(**options):
    settings = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with LocalCluster(host=LOOPBACK, **settings, **options) as cluster, Client(cluster) as client:
        yield client


def dense_on_workers(n_partitions, rows):
    parts = [dask.delayed(dense, nout=2)(rows, seed=seed) for seed in range(n_partitions)]
    X = da.concatenate([da.from_delayed(X, (rows, DENSE_COLUMNS), np.float32) for X, _ in parts])
    y = da.concatenate([da.from_delayed(y, (rows,), np.int64) for _, y in parts])
    kept = dask.persist(X, y)
    wait(kept)
    return kept


def fit_tree(X, y):
    return DecisionTreeClassifier(max_depth=DEPTH, n_jobs=-1).fit(X, y)


def fit_xgboost(client, X, y):
    from xgboost import collective
    from xgboost import dask as xgboost

    settings = {"objective": "binary:logistic", "max_depth": DEPTH, "eta": 1, "base_score": 0.5}
    tracker = collective.Config(tracker_host_ip=LOOPBACK)
    matrix = xgboost.DaskQuantileDMatrix(client, X, y)
    return xgboost.train(client, settings, matrix, 1, coll_cfg=tracker, verbose_eval=False)[
        "booster"
    ]


class Passes(logging.Handler):
    """The facts of each pass that the fit logs."""

    def __init__(self):
        super().__init__()
        self.facts = []

    def emit(self, record):
        self.facts.append(record.args if isinstance(record.args, dict) else {})


def passes_of(X, y):
    LOG.setLevel(logging.DEBUG)
    LOG.addHandler(passes := Passes())
    fit_tree(X, y)
    sizes = [sum(own.get(name, 0) for own in passes.facts) / 1e6 for name in ("counts", "values")]
    header = ["passes", "counts from each worker, MB", "values to the client, MB"]
    return markdown_table(header, [[str(len(passes.facts)), *map(figure, sizes)]])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=at_least(PARTITION_ROWS), default=10_000_000)
    parser.add_argument("--repeats", type=at_least(1), default=3, help="XGBoost has one")
    parser.add_argument("--no-xgboost", action="store_true")
    args = parser.parse_args()
    X_test, y_test = dense(200_000, seed=10**6)
    with two_workers() as client:
        X, y = dense_on_workers(args.rows // PARTITION_ROWS, PARTITION_ROWS)
        in_memory = dask.compute(X, y)
        fit_tree(X[: 2 * PARTITION_ROWS], y[: 2 * PARTITION_ROWS])  # loads the kernels
        fit_tree(X_test, y_test)
        # Taking turns spreads a noisy spell over both.
        turns = [(timed(fit_tree, X, y), timed(fit_tree, *in_memory)) for _ in range(args.repeats)]
        best = [min(own, key=lambda run: run[1]) for own in zip(*turns, strict=True)]
        runs = dict(zip(["fasttree on Dask", "fasttree in memory"], best, strict=True))
        del in_memory
        if len({model.to_text() for model, _ in runs.values()}) > 1:
            raise SystemExit("The two trees differ.")
        accuracies = [model.score(X_test, y_test) for model, _ in runs.values()]
        if not args.no_xgboost:
            fit_xgboost(client, X[: 2 * PARTITION_ROWS], y[: 2 * PARTITION_ROWS])
            booster, _ = runs["xgboost.dask"] = timed(fit_xgboost, client, X, y)
            accuracies.append(np.mean((booster.inplace_predict(X_test) > 0.5) == y_test))
        passes = passes_of(X, y)
    rows = [
        [name, figure(seconds), ratio(seconds / runs["fasttree on Dask"][1]), f"{accuracy:.3f}"]
        for (name, (_, seconds)), accuracy in zip(runs.items(), accuracies, strict=True)
    ]
    print(
        markdown_table(["fit", "seconds", "vs fasttree on Dask", "accuracy"], rows),
        passes,
        sep="\n\n",
    )
    print(describe([FASTTREE, *(peer for peer in PEERS if peer.module == "xgboost")]))


if __name__ == "__main__":
    main()
