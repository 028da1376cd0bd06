"""Race the boosters against other libraries', at matched settings or each with its defaults.

The loss is RMSE, or log loss plus 0.01 so that sets with almost no error do not rule the mean.
"""

import argparse
import os
import sys
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow.parquet as pq

import fasttree
from bench import machine
from fasttree.cli.arguments import at_least
from fasttree.cli.contenders import FASTTREE
from fasttree.cli.data import DENSE_ROWS, dense_split, table_split
from fasttree.cli.measure import best_seconds, timed
from fasttree.cli.peer_inputs import common_input, with_codes
from fasttree.cli.tables import figure, markdown_table, ratio

ROUNDS, LEAVES, RATE, L2, LEAF_ROWS = 100, 31, 0.1, 1.0, 20
LONG_SECONDS = 5  # a fit that takes longer is not repeated

SKLEARN = {
    "max_iter": ROUNDS,
    "max_leaf_nodes": LEAVES,
    "learning_rate": RATE,
    "l2_regularization": L2,
    "min_samples_leaf": LEAF_ROWS,
    "max_features": 1.0,
    "early_stopping": False,
}
LIGHTGBM = {"n_estimators": ROUNDS, "num_leaves": LEAVES, "learning_rate": RATE, "reg_lambda": L2}
XGBOOST = {
    "n_estimators": ROUNDS,
    "max_leaves": LEAVES,
    "max_depth": 0,
    "grow_policy": "lossguide",
    "learning_rate": RATE,
    "reg_lambda": L2,
}


def _kind(module, prefix, classifies):
    return getattr(module, prefix + ("Classifier" if classifies else "Regressor"))


def ours(split, classifies, matched):
    settings = SKLEARN | {"subsample": 1.0} if matched else {}
    return _kind(fasttree, "HistGradientBoosting", classifies)(random_state=0, **settings), split


def lightgbm(split, classifies, matched, **more):
    import lightgbm

    settings = LIGHTGBM if matched else {}
    return _kind(lightgbm, "LGBM", classifies)(verbose=-1, **settings, **more), split


def lightgbm_quantised(split, classifies, matched):
    return lightgbm(split, classifies, matched, use_quantized_grad=True)


def xgboost(split, classifies, matched):
    import xgboost

    settings = XGBOOST if matched else {}
    return _kind(xgboost, "XGB", classifies)(enable_categorical=True, **settings), split


def scikit_learn(split, classifies, matched):
    from sklearn import ensemble

    if any(len(split.X[name].cat.categories) > 255 for name in _categories(split.X)):
        split = with_codes(split)
    return _kind(ensemble, "HistGradientBoosting", classifies)(**SKLEARN if matched else {}), split


def hessboost(split, classifies, matched):
    from hessboost import sklearn

    settings = XGBOOST if matched else {}
    return _kind(sklearn, "Hessboost", classifies)(**settings), with_codes(split)


def bonsai(split, classifies, matched):
    import bonsai

    settings = {"n_iters": ROUNDS, "max_leaves": LEAVES, "learning_rate": RATE}
    settings |= {"max_depth": LEAVES - 1, "params": {"tree.lambda_l2": L2}}
    return _kind(bonsai, "Bonsai", classifies)(**settings if matched else {}), with_codes(split)


def catboost(split, classifies, matched):
    import catboost

    names, quiet = _categories(split.X), {"verbose": False, "allow_writing_files": False}
    if names:  # it takes no missing level
        codes = with_codes(split)
        split = codes.converted(lambda X: X.astype(dict.fromkeys(names, np.int32)))
    return _kind(catboost, "CatBoost", classifies)(cat_features=names or None, **quiet), split


def _categories(X):
    return [] if isinstance(X, np.ndarray) else list(X.select_dtypes("category"))


# Each peer's distribution, and how it is set up.
PEERS = {
    "lightgbm": ("lightgbm", lightgbm),
    "lightgbm-quantised": ("lightgbm", lightgbm_quantised),
    "xgboost": ("xgboost-cpu" if sys.platform == "linux" else "xgboost", xgboost),
    "scikit-learn": ("scikit-learn", scikit_learn),
    "hessboost": ("hessboost", hessboost),
    "bonsai": ("bonsai-gbt", bonsai),
    "catboost": ("catboost", catboost),
}
MODES = {"matched": list(PEERS)[:-1], "default": ["lightgbm", "xgboost", "catboost"]}


def files(*folders):
    root = Path(os.environ.get("FASTTREE_DATA", "."))
    return {path.stem: path for own in folders for path in sorted((root / own).glob("*.parquet"))}


def load(name):
    """The split, and whether its targets are classes."""
    if name == "dense-1m":
        return dense_split(DENSE_ROWS), True
    path = files("large", "regression", "small")[name]
    regress = path.parent.name == "regression"
    split = common_input(table_split(pq.read_table(path), "target", None, regress=regress))
    if regress:
        return split, False
    # A class that is absent from the fit would stop some peers.
    classes, y = np.unique(split.y, return_inverse=True)
    is_known = np.isin(split.y_test, classes)
    y_test = np.searchsorted(classes, split.y_test[is_known])
    return replace(split, y=y, X_test=split.X_test[is_known], y_test=y_test), True


class Result(NamedTuple):
    fit: float
    predict: float
    loss: float


def loss_of(answers, y):
    if answers.ndim == 1:
        return float(np.sqrt(np.mean((answers - y) ** 2)))
    return float(-np.log(answers[np.arange(len(y)), y].clip(1e-15)).mean() + 0.01)


def measure(make, split, classifies, matched, repeats):
    model, split = make(split, classifies, matched)
    seconds = timed(model.fit, split.X, split.y)[1]
    if seconds < LONG_SECONDS and repeats > 1:
        seconds = min(seconds, best_seconds(repeats - 1, model.fit, split.X, split.y))
    predict = model.predict_proba if classifies else model.predict
    loss = loss_of(np.asarray(predict(split.X_test), np.float64), split.y_test)
    return Result(seconds, best_seconds(repeats, predict, split.X_test), loss)


def ratios(own, peers, mode):
    """Times of the fastest peer or of CatBoost over ours, and our loss over some peers'."""
    rivals = peers.values() if mode == "matched" else [peers.get("catboost")]
    found = {}
    for job in ("fit", "predict") if peers and all(rivals) else ():
        found[job] = min(getattr(peer, job) for peer in rivals) / getattr(own, job)
    compared = ["lightgbm"] if mode == "matched" else MODES[mode]
    return found | {f"loss / {k}'s": own.loss / peers[k].loss for k in compared if k in peers}


def main():
    parser = argparse.ArgumentParser(prog="python -m bench.boosting", description=__doc__)
    usual = [*files("large", "regression"), "dense-1m"]
    parser.add_argument("--mode", choices=MODES, default="matched")
    parser.add_argument("--sets", nargs="+", choices=[*usual, *files("small")], default=usual)
    parser.add_argument("--peers", nargs="*", choices=PEERS, help="by default, those of the mode")
    parser.add_argument("--repeats", type=at_least(1), default=3, help="the fastest is reported")
    args = parser.parse_args()
    names = MODES[args.mode] if args.peers is None else args.peers
    makers = {"fasttree": ours} | {name: PEERS[name][1] for name in names}
    for make in makers.values():  # imports and compiles
        measure(make, dense_split(400), True, True, 1)
    versions = dict.fromkeys(f"{PEERS[name][0]} {version(PEERS[name][0])}" for name in names)
    print(f"{machine.describe([FASTTREE])} {', '.join(versions)}.\n")
    by_set = {}
    for name in args.sets:
        task = *load(name), args.mode == "matched", args.repeats
        results = {library: measure(make, *task) for library, make in makers.items()}
        rows = [[k, figure(r.fit), figure(r.predict), f"{r.loss:.5g}"] for k, r in results.items()]
        print(markdown_table([name, "fit, s", "predict, s", "loss"], rows), end="\n\n", flush=True)
        by_set[name] = ratios(results.pop("fasttree"), results, args.mode)
    headings = list(next(iter(by_set.values())))
    means = np.exp(np.log([list(own.values()) for own in by_set.values()]).mean(axis=0))
    by_set["geometric mean"] = dict(zip(headings, means, strict=True))
    rows = [
        [name, *(f"{x:.3f}" if "loss" in heading else ratio(x) for heading, x in own.items())]
        for name, own in by_set.items()
    ]
    print(markdown_table(["set", *headings], rows))


if __name__ == "__main__":
    main()
