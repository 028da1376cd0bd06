"""Time SHAP values against the shap package and XGBoost, each on one thread.

The shap package explains the `to_sklearn()` twin of the same forest. XGBoost explains a forest of
its own of the same depth, with one output, so it is compared per node and row. So is a booster,
against LightGBM's and XGBoost's own, which are what the shap package calls for their models.
"""

import argparse
import os
from functools import partial
from importlib.metadata import version
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import pandas as pd
import shap
import xgboost

import fasttree
from bench import boosting, machine
from fasttree.cli.contenders import FASTTREE
from fasttree.cli.data import Split, dense
from fasttree.cli.measure import best_seconds, timed
from fasttree.cli.tables import figure, markdown_table, ratio

FIT_ROWS, BACKGROUND_ROWS, MOST_ROWS = 20_000, 100, 4000
BOOSTER_ROWS, BOOSTER_ROUNDS = 5000, 10
FILES = {
    "adult": "large",
    "covertype-93k": "large",
    "letter": "small",
    "fashion-mnist": "large",
    "protein": "regression",
}
# Depth and trees. Few will do, since every library's time goes with their number.
FORESTS = {"depth 6": (6, 30), "full depth": (None, 3)}


def load(name):
    """As float32, with categories as their codes, which every library reads."""
    if name == "dense":
        return dense(FIT_ROWS)
    frame = pd.read_parquet(Path(os.environ["FASTTREE_DATA"], FILES[name], f"{name}.parquet"))
    frame = frame.sample(min(len(frame), FIT_ROWS), random_state=0)
    for column in frame.select_dtypes(exclude="number"):
        frame[column] = frame[column].astype("category").cat.codes
    y = frame.pop("target").to_numpy()
    return np.ascontiguousarray(frame.to_numpy(np.float32)), y


def seconds_per_row(explain, X, least_seconds):
    """Over enough rows to take so long, at best of two."""
    n_rows = 4
    while (seconds := timed(explain, X[:n_rows])[1]) < least_seconds and n_rows < MOST_ROWS:
        n_rows = min(MOST_ROWS, int(n_rows * max(1.5, 1.2 * least_seconds / seconds)))
    return min(seconds, timed(explain, X[:n_rows])[1]) / n_rows


def xgboost_seconds_per_node(X, y, depth, n_trees, least_seconds):
    settings = {"max_depth": depth or 0, "num_parallel_tree": n_trees, "lambda": 0, "max_bin": 32}
    settings |= {"subsample": 0.63, "colsample_bynode": X.shape[1] ** -0.5}
    booster = xgboost.train(settings, xgboost.DMatrix(X[:5000], y[:5000]), 1)
    explain, n_nodes = _xgboost_side(booster)
    return seconds_per_row(explain, X, least_seconds) / n_nodes


def _xgboost_side(booster):
    """The function that explains rows, and the number of nodes."""
    booster.set_param("nthread", 1)

    def explain(rows):
        return booster.predict(xgboost.DMatrix(rows, nthread=1), pred_contribs=True)

    return explain, sum(dump.count("\n") for dump in booster.get_dump())


def twin_of(model, X):
    """With a background, shap rounds thresholds to float32, which must not take one past a row."""
    twin = model.to_sklearn(X)
    for thresholds in (tree.tree_.threshold for tree in twin.estimators_):
        near = thresholds.astype(np.float32)
        thresholds[:] = np.where(near > thresholds, np.nextafter(near, -np.inf), near)
    return twin


def race(name, X, y, kind, least_seconds):
    """Return the cells that describe the job, and the ratios."""
    depth, n_trees = FORESTS[kind]
    is_regression = FILES.get(name) == "regression"
    learner = fasttree.RandomForestRegressor if is_regression else fasttree.RandomForestClassifier
    model = learner(n_trees, max_depth=depth, max_features="sqrt", random_state=0).fit(X, y)
    model.set_params(n_jobs=1)
    twin, background = twin_of(model, X), X[-BACKGROUND_ROWS:]
    n_nodes = sum(tree.tree_.node_count for tree in twin.estimators_)
    seconds, ratios = [], []
    for data in (None, background):
        ours = partial(model.shap_values, background=data)
        theirs = partial(shap.TreeExplainer(twin, data).shap_values, check_additivity=False)
        scale = np.ptp(y) if is_regression else 1
        np.testing.assert_allclose(ours(X[:2]).values, theirs(X[:2]), atol=1e-5 * scale)
        seconds.append(seconds_per_row(ours, X, least_seconds))
        ratios.append(seconds_per_row(theirs, X, least_seconds) / seconds[-1])
        if data is None:
            one_row = best_seconds(3, theirs, X[:1]) / best_seconds(3, ours, X[:1])
    per_node = seconds[0] / n_nodes
    ratios.insert(1, xgboost_seconds_per_node(X, y, depth, n_trees, least_seconds) / per_node)
    shape = str(X.shape[1]), "-" if is_regression else str(model.n_classes_)
    return [name, kind, *shape, figure(1e9 * per_node)], [*ratios, one_row]


def race_boosters(name, X, y, least_seconds):
    """Each library explains its own booster, of the race's matched settings but fewer rounds."""
    classifies = FILES.get(name) != "regression"
    X, y = X[:BOOSTER_ROWS], y[:BOOSTER_ROWS]
    y = np.unique(y, return_inverse=True)[1] if classifies else y

    def fitted(make, **rounds):
        model, _ = make(Split(X, y, X, y), classifies, matched=True)
        return model.set_params(**rounds).fit(X, y).set_params(n_jobs=1)

    ours = fitted(boosting.ours, max_iter=BOOSTER_ROUNDS)
    light = fitted(boosting.lightgbm, n_estimators=BOOSTER_ROUNDS).booster_
    xgb = fitted(boosting.xgboost, n_estimators=BOOSTER_ROUNDS).get_booster()
    ours.shap_values(X[:4])
    sides = [
        (ours.shap_values, sum(tree.node_count for tree in ours._model.trees)),
        (
            partial(light.predict, pred_contrib=True, num_threads=1),
            sum(2 * tree["num_leaves"] - 1 for tree in light.dump_model()["tree_info"]),
        ),
        _xgboost_side(xgb),
    ]
    own, *peers = (seconds_per_row(explain, X, least_seconds) / n for explain, n in sides)
    return [name, figure(1e9 * own)], [peer / own for peer in peers]


def _table(header, results):
    means = map(geometric_mean, zip(*(ratios for _, ratios in results), strict=True))
    last = ["geometric mean", *[""] * (len(results[0][0]) - 1)], means
    return markdown_table(header, [[*cells, *map(ratio, own)] for cells, own in [*results, last]])


def main():
    parser = argparse.ArgumentParser(prog="python -m bench.explanations", description=__doc__)
    known = ["dense", *(FILES if os.environ.get("FASTTREE_DATA") else ())]
    parser.add_argument("--sets", nargs="+", choices=known, default=known)
    parser.add_argument("--seconds", type=float, default=0.15, help="the least for one timing")
    args = parser.parse_args()
    forests, boosters = [], []
    for name in args.sets:
        X, y = load(name)
        forests += [race(name, X, y, kind, args.seconds) for kind in FORESTS]
        boosters.append(race_boosters(name, X, y, args.seconds))
    header = ["set", "forest", "columns", "classes", "ns a node and row"]
    header += ["shap", "XGBoost", f"shap, {BACKGROUND_ROWS} background rows", "shap, one row"]
    print(
        f"{machine.describe([FASTTREE])} shap {version('shap')}, xgboost {xgboost.__version__}.",
        _table(header, forests),
        _table(["booster on", "ns a node and row", "LightGBM", "XGBoost"], boosters),
        sep="\n\n",
    )


if __name__ == "__main__":
    main()
