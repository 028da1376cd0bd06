"""Nearest neighbours against scikit-learn's: `python -m bench.neighbors [CASE ...]`.

Both fit 80% of the rows and predict the others, on every core. scikit-learn's time is that of its
fastest algorithm; a trial on a few rows drops the hopeless. Named sets come from $FASTTREE_DATA.
"""

import argparse
import os
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import neighbors

from fasttree import KNeighborsClassifier
from fasttree.cli.measure import best_seconds, timed
from fasttree.cli.tables import figure, ratio

TRIAL_ROWS = 400
LONG_SECONDS = 1.0  # a run that takes longer is not repeated
SLOWEST_TREE_SECONDS = 10  # brute force takes less in every case
WIDEST_TREE = 100  # columns; beyond them, scikit-learn's trees take minutes


def stored(name, rows=None):
    frame = pd.read_parquet(Path(os.environ["FASTTREE_DATA"], f"{name}.parquet"))
    frame = frame.sample(rows or len(frame), random_state=0)
    y = pd.factorize(frame.pop("target"))[0]
    return np.ascontiguousarray(frame.to_numpy(np.float32)), y


def generated(draw):
    rng = np.random.default_rng(0)
    X = draw(rng)
    return X, rng.integers(3, size=X.shape[0])


def gaussian(rows, columns):
    return generated(lambda rng: rng.normal(size=(rows, columns)))


# The data, and k.
CASES = {
    "walking-activity": (lambda: stored("large/walking-activity"), 5),
    "letter": (lambda: stored("small/letter"), 5),
    "covertype-93k": (lambda: stored("large/covertype-93k"), 5),
    "iris": (lambda: stored("small/iris"), 5),
    "fashion-mnist-20k": (lambda: stored("large/fashion-mnist", rows=20_000), 5),
    "gaussian-28": (lambda: gaussian(50_000, 28), 5),
    "letter-k500": (lambda: stored("small/letter"), 500),
    "gaussian-784-k500": (lambda: gaussian(10_000, 784), 500),
    "duplicates": (lambda: generated(lambda rng: rng.integers(3, size=(100_000, 4)) * 1.0), 5),
    "sparse": (
        lambda: generated(
            lambda rng: sparse.random_array((20_000, 20_000), density=0.002, rng=rng).tocsr()
        ),
        5,
    ),
}


def peer(k, algorithm):
    return neighbors.KNeighborsClassifier(k, algorithm=algorithm, n_jobs=-1)


def promising_algorithms(k, X, y, X_test):
    """Brute force, and the trees whose time, as a trial foretells it, is within twice the best."""
    if sparse.issparse(X) or X.shape[1] > WIDEST_TREE:
        return ["brute"]
    foretold, n_test = {}, len(X_test)
    for algorithm in ("kd_tree", "ball_tree"):
        model, fit_seconds = timed(peer(k, algorithm).fit, X, y)
        one, some = (best_seconds(2, model.predict, X_test[:n]) for n in (1, TRIAL_ROWS))
        foretold[algorithm] = fit_seconds + one + max(some - one, 0) * n_test / TRIAL_ROWS
    limit = min(2 * min(foretold.values()), SLOWEST_TREE_SECONDS)
    return ["brute", *(name for name, seconds in foretold.items() if seconds <= limit)]


def fit_and_predict_seconds(model, X, y, X_test):
    def run():
        model.fit(X, y).predict(X_test)

    first = best_seconds(1, run)
    return first if first > LONG_SECONDS else min(first, best_seconds(2, run))


def compare(name):
    load, k = CASES[name]
    X, y = load()
    cut = len(y) * 4 // 5
    data, ours = (X[:cut], y[:cut], X[cut:]), KNeighborsClassifier(k)
    ours.fit(X[:1000], y[:1000]).predict(X[:10])  # loads the kernels
    peers = {algorithm: peer(k, algorithm) for algorithm in promising_algorithms(k, *data)}
    times = {algorithm: fit_and_predict_seconds(peers[algorithm], *data) for algorithm in peers}
    best, seconds = min(times, key=times.get), fit_and_predict_seconds(ours, *data)
    sample, row = X[cut : cut + TRIAL_ROWS], X[cut : cut + 1]
    distances = [model.kneighbors(sample)[0] for model in (ours, peers[best])]
    np.testing.assert_allclose(*distances, rtol=1e-4, atol=1e-4)
    # For one row, scikit-learn is faster without its threads.
    peer_row = min(
        best_seconds(5, model.set_params(n_jobs=n_jobs).predict, row)
        for model in peers.values()
        for n_jobs in (-1, 1)
    )
    row_ratio = peer_row / best_seconds(5, ours.predict, row)
    once = [fit_and_predict_seconds(m, *data[:2], row) for m in (peer(k, "brute"), ours)]
    ratios = times[best] / seconds, row_ratio, once[0] / once[1]
    return (
        f"| {name} | {len(y):,} x {X.shape[1]:,} | {k} | {figure(seconds)} | "
        f"{figure(times[best])} ({best}) | {' | '.join(map(ratio, ratios))} |"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES), help=", ".join(CASES))
    arguments = parser.parse_args()
    if not os.environ.get("FASTTREE_DATA"):
        parser.error("set FASTTREE_DATA to the folder that holds small/ and large/")
    print("| case | size | k | fasttree, s | scikit-learn, s | ratio | one row | fit and one row |")
    print("|---|---|---|---|---|---|---|---|")
    for name in arguments.cases:
        print(compare(name), flush=True)


if __name__ == "__main__":
    main()
