"""The boosters of the race and its data, at matched settings or each with its defaults.

The loss is RMSE, or log loss plus 0.01 so that sets with almost no error do not rule the mean.
"""

from dataclasses import replace

import numpy as np
import pyarrow.parquet as pq

import fasttree
from bench.sets import files
from fasttree.cli.data import DENSE_ROWS, dense_split, table_split
from fasttree.cli.peer_inputs import common_input, with_codes

ROUNDS, LEAVES, RATE, L2, LEAF_ROWS = 100, 31, 0.1, 1.0, 20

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


PEERS = {
    "lightgbm": lightgbm,
    "lightgbm-quantised": lightgbm_quantised,
    "xgboost": xgboost,
    "scikit-learn": scikit_learn,
    "hessboost": hessboost,
    "bonsai": bonsai,
    "catboost": catboost,
}
MODES = {"matched": list(PEERS)[:-1], "default": ["lightgbm", "xgboost", "catboost"]}


def load(name, rows=None):
    """The split, and whether its targets are classes."""
    if name == "dense-1m":
        return dense_split(min(DENSE_ROWS, rows or DENSE_ROWS)), True
    path = files("large", "regression")[name]
    regress = path.parent.name == "regression"
    split = common_input(table_split(pq.read_table(path), "target", rows, regress=regress))
    if regress:
        return split, False
    # A class that is absent from the fit would stop some peers.
    classes, y = np.unique(split.y, return_inverse=True)
    is_known = np.isin(split.y_test, classes)
    y_test = np.searchsorted(classes, split.y_test[is_known])
    return replace(split, y=y, X_test=split.X_test[is_known], y_test=y_test), True


def loss_of(answers, y):
    if answers.ndim == 1:
        return float(np.sqrt(np.mean((answers - y) ** 2)))
    return float(-np.log(answers[np.arange(len(y)), y].clip(1e-15)).mean() + 0.01)
