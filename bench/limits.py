"""Measure what the race leaves out: latency, information, threads, scale, memory and start-up."""

import argparse
import os
import subprocess
import sys
import timeit
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy.special import rel_entr
from sklearn.feature_selection import mutual_info_classif

import fasttree
from bench import fit_memory, machine
from fasttree.cli.arguments import at_least
from fasttree.cli.contenders import FASTTREE, JOBS, PEERS, Job
from fasttree.cli.data import DENSE_COLUMNS, DENSE_ROWS, dense, dense_split
from fasttree.cli.measure import best_seconds
from fasttree.cli.race import REPEATS, warm_up
from fasttree.cli.tables import figure, markdown_table, ratio

ONE_ROW_FIT_ROWS = 20_000
ONE_ROW_CALLS = 100
LEVELS = 16
SCALE = 10
THREADED = JOBS | {"booster": Job(rounds=20)}

# Nothing but the library under test may be imported, so this cannot use `dense`.
SMALL_PROGRAM = """
import numpy as np
from {module} import DecisionTreeClassifier
X = np.random.default_rng(0).standard_normal((1000, 28), dtype=np.float32)
DecisionTreeClassifier(criterion="entropy").fit(X, X[:, 0] * X[:, 1] > 0).predict(X)
"""
FIRST_USES = [
    "DecisionTreeClassifier(max_depth=10)",
    "RandomForestRegressor(10, max_depth=10)",
    "HistGradientBoostingClassifier(max_iter=10)",
]
FIRST_USE_PROGRAM = """
import fasttree
from fasttree.cli.data import dense
from fasttree.cli.measure import timed
model = fasttree.{name}
X, y = dense({rows}, regress="Regressor" in type(model).__name__)
print(timed(lambda: model.fit(X, y).predict(X))[1])
"""


def one_row(job_name, rows):
    job, split = JOBS[job_name], dense_split(min(rows, ONE_ROW_FIT_ROWS))

    def microseconds(contender):
        call = partial(contender.fit(job, split.X, split.y).predict, split.X_test[:1])
        return 1e6 * min(timeit.repeat(call, number=ONE_ROW_CALLS, repeat=REPEATS)) / ONE_ROW_CALLS

    ours = microseconds(FASTTREE)
    for peer in PEERS:
        if peer.installed and peer.can_run(job, split):
            yield _row(
                f"one row, {job_name}: {peer.name} / fasttree", microseconds(peer), ours, "µs"
            )


def information(rows):
    rng = np.random.default_rng(0)
    X = rng.integers(LEVELS, size=(rows, DENSE_COLUMNS), dtype=np.int8)
    y = (X[:, 0] + rng.integers(LEVELS, size=rows) >= LEVELS).astype(np.int64)
    bits = fasttree.mutual_information(X, y)
    ours = best_seconds(REPEATS, fasttree.mutual_information, X, y)
    for name, peer in (("scikit-learn", _sklearn_bits), ("np.bincount", _bincount_bits)):
        np.testing.assert_allclose(peer(X, y), bits, atol=1e-9)
        theirs = best_seconds(REPEATS, peer, X, y)
        yield _row(f"mutual information, {rows:,} rows: {name} / fasttree", theirs, ours)


def threads(job_names, rows):
    split = dense_split(rows)
    for name in job_names:
        one, two = (_fit_seconds(replace(THREADED[name], n_jobs=n), split) for n in (1, 2))
        yield [f"{name}, {rows:,} rows: one thread / two", "", "", ratio(one / two)]


def scale(rows):
    large, small = (_fit_seconds(JOBS["tree10"], dense_split(n)) for n in (SCALE * rows, rows))
    yield [f"tree10: {SCALE * rows:,} rows / {rows:,}", "", "", ratio(large / small)]


def memory(rows):
    X, numbers = dense(SCALE * rows, regress=True)
    targets = {"classes": (numbers > 0).astype(np.int64), "numbers": numbers}
    with TemporaryDirectory() as folder:
        path = Path(folder, "dense.npz")
        np.savez(path, X=X, **targets)
        for name, (job, target) in fit_memory.FITS.items():
            FASTTREE.fit(job, X[:rows], targets[target][:rows])  # Compiling takes memory too.
            beyond = int(_python("-m", "bench.fit_memory", path, name))
            label = f"{name}, {len(X):,} rows: peak memory beyond the input / input"
            yield _row(label, beyond / 1e6, X.nbytes / 1e6, "MB")


def cold_start(rows):
    for name in FIRST_USES:
        program = FIRST_USE_PROGRAM.format(name=name, rows=min(rows, FASTTREE.warm_up_rows))
        with TemporaryDirectory() as empty:
            cold, warm = (float(_python("-c", program, NUMBA_CACHE_DIR=empty)) for _ in range(2))
        yield _row(f"{name}: nothing compiled / cached", cold, warm)


def warm_start(rows):
    def seconds(module):
        program = SMALL_PROGRAM.format(module=module)
        with TemporaryDirectory() as bytecode:  # which pip writes, and a checkout may lack
            run = partial(_python, PYTHONDONTWRITEBYTECODE="", PYTHONPYCACHEPREFIX=bytecode)
            run("-c", program)
            return best_seconds(REPEATS, run, "-c", program)

    label = "new process, 1,000 rows: fasttree / scikit-learn"
    yield _row(label, seconds("fasttree"), seconds("sklearn.tree"))


MEASURES = {
    "one-row-tree": partial(one_row, "tree"),
    "one-row-forest": partial(one_row, "forest"),
    "information": information,
    "threads-tree": partial(threads, ["tree10", "tree", "booster"]),
    "threads-forest": lambda rows: threads(["forest"], rows // 5),
    "scale": scale,
    "memory": memory,
    "cold-start": cold_start,
    "warm-start": warm_start,
}


def _row(label, first, second, unit="s"):
    return [label, f"{figure(first)} {unit}", f"{figure(second)} {unit}", ratio(first / second)]


def _fit_seconds(job, split):
    warm_up(FASTTREE, job, split)
    return best_seconds(REPEATS, FASTTREE.fit, job, split.X, split.y)


def _python(*arguments, **environment):
    """What a new interpreter prints."""
    command = [sys.executable, *arguments]
    return subprocess.check_output(command, env=os.environ | environment, text=True)


def _sklearn_bits(X, y):
    return mutual_info_classif(X, y, discrete_features=True, n_jobs=-1) / np.log(2)


def _bincount_bits(X, y):
    offsets = y * LEVELS
    counts = [np.bincount(offsets + column, minlength=2 * LEVELS) for column in X.T]
    joint = np.reshape(counts, (-1, 2, LEVELS)) / len(y)
    independent = joint.sum(axis=1, keepdims=True) * joint.sum(axis=2, keepdims=True)
    return rel_entr(joint, independent).sum(axis=(1, 2)) / np.log(2)


def main():
    parser = argparse.ArgumentParser(prog="python -m bench.limits", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(MEASURES)} (default: all)")
    parser.add_argument(
        "--rows",
        type=at_least(1),
        default=DENSE_ROWS,
        help=f"scale and memory use {SCALE} times as many (default: %(default)s)",
    )
    args = parser.parse_args()
    if unknown := set(args.names) - set(MEASURES):
        parser.error(f"no such measure: {', '.join(sorted(unknown))}")
    rows = []
    for name in args.names or MEASURES:
        print(name, file=sys.stderr)
        rows += MEASURES[name](args.rows)
    print(
        machine.describe([FASTTREE, *(peer for peer in PEERS if peer.installed)]),
        f"Times are the best of {REPEATS} after a warm-up, but for the first fit, which runs once.",
        markdown_table(["measure: A / B", "A", "B", "ratio"], rows),
        sep="\n\n",
    )


if __name__ == "__main__":
    main()
