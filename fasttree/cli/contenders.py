"""fasttree and its peers, each set up to do the same job as fast as it can.

A peer is imported only when it runs, since none but scikit-learn need be installed.
"""

from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec
from math import isqrt
from typing import Any

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import NDArray

import fasttree
from fasttree.cli.data import Split, is_regression
from fasttree.cli.peer_inputs import with_codes, with_codes_and_no_missing, with_indicators

FOREST_TREES, BOOSTING_ROUNDS = 50, 100
_LEAVES, _RATE, _L2, _LEAF_ROWS = 31, 0.1, 1.0, 20  # of every booster
# A booster sets aside room for every leaf that its depth allows.
_MAX_BOOSTER_DEPTH = 16


@dataclass(frozen=True)
class Job:
    """What to grow: a tree, a bootstrapped forest or a booster. Float targets mean regression."""

    max_depth: int | None = None
    forest_trees: int | None = None
    n_jobs: int | None = None
    search_seconds: float | None = None  # set for an optimal tree alone
    rounds: int | None = None  # set for a booster alone
    absolute_error: bool = False  # in place of squared error

    @property
    def threads(self) -> int:
        return effective_n_jobs(self.n_jobs or -1)


JOBS = {
    "tree10": Job(max_depth=10),
    "tree": Job(),
    "forest": Job(forest_trees=FOREST_TREES),
    "forest8": Job(max_depth=8, forest_trees=FOREST_TREES),
    "absolute10": Job(max_depth=10, absolute_error=True),
}


@dataclass(frozen=True)
class _Adapter:
    """A model from a library whose own `predict` takes or returns something else."""

    predict: Callable[[Any], NDArray[Any]]


@dataclass(frozen=True)
class Contender:
    """A library in the race. `prepare` recodes what it cannot take, and is not timed."""

    name: str
    module: str
    fit: Callable[[Job, Any, NDArray[Any]], Any]
    prepare: Callable[[Split], Split] = lambda split: split
    can_run: Callable[[Job, Split], bool] = lambda job, split: True
    warm_up_rows: int = 2_000

    @property
    def installed(self) -> bool:
        return find_spec(self.module) is not None


def _columns_drawn(job: Job, X: Any, y: NDArray[Any]) -> int:
    """At each node: all, but in a forest their square root, or for regression a third."""
    n_columns: int = X.shape[1]
    if not job.forest_trees:
        return n_columns
    return max(1, n_columns // 3 if is_regression(y) else isqrt(n_columns))


def _estimator(library: Any, family: str, y: NDArray[Any]) -> Any:
    return getattr(library, family + ("Regressor" if is_regression(y) else "Classifier"))


def _fit_estimator(library: Any, job: Job, X: Any, y: NDArray[Any], **extra: Any) -> Any:
    """Fit the tree or forest of a library that uses scikit-learn's names."""
    settings = {"max_depth": job.max_depth, "random_state": 0, **extra}
    if job.forest_trees:
        settings["max_features"] = _columns_drawn(job, X, y)
        return _estimator(library, "RandomForest", y)(job.forest_trees, **settings).fit(X, y)
    if is_regression(y):
        criterion = "absolute_error" if job.absolute_error else "squared_error"
        return library.DecisionTreeRegressor(criterion=criterion, **settings).fit(X, y)
    return library.DecisionTreeClassifier(criterion="entropy", **settings).fit(X, y)


def _fit_booster(library: Any, job: Job, X: Any, y: NDArray[Any], **extra: Any) -> Any:
    """Of a library that uses scikit-learn's names, without sampling or early stopping."""
    return _estimator(library, "HistGradientBoosting", y)(
        max_iter=job.rounds,
        max_leaf_nodes=_LEAVES,
        max_depth=job.max_depth,
        learning_rate=_RATE,
        l2_regularization=_L2,
        min_samples_leaf=_LEAF_ROWS,
        max_features=1.0,
        early_stopping=False,
        random_state=0,
        **extra,
    ).fit(X, y)


def _fit_fasttree(job: Job, X: Any, y: NDArray[Any]) -> Any:
    if job.rounds:
        return _fit_booster(fasttree, job, X, y, subsample=1.0, n_jobs=job.n_jobs)
    if job.search_seconds is not None:
        model = fasttree.OptimalTreeClassifier(job.max_depth, job.search_seconds, n_jobs=job.n_jobs)
        return model.fit(X, y)
    return _fit_estimator(fasttree, job, X, y, n_jobs=job.n_jobs)


def _fit_sklearn(job: Job, X: Any, y: NDArray[Any]) -> Any:
    from sklearn import ensemble, tree

    if job.forest_trees:
        return _fit_estimator(ensemble, job, X, y, n_jobs=job.threads)
    return _fit_estimator(tree, job, X, y)


def _fit_onedal(job: Job, X: Any, y: NDArray[Any]) -> Any:
    from sklearnex import ensemble

    # Any criterion but the default hands the fit to scikit-learn.
    model = _estimator(ensemble, "RandomForest", y)(
        job.forest_trees or 1,
        max_depth=job.max_depth,
        max_features=_columns_drawn(job, X, y),
        bootstrap=bool(job.forest_trees),
        n_jobs=job.threads,
        random_state=0,
    ).fit(X, y)
    if not hasattr(model, "_onedal_estimator") and np.ptp(y):
        raise RuntimeError("oneDAL handed the fit to scikit-learn, so the time is not its own")
    return model


def _fit_ydf(job: Job, X: Any, y: NDArray[Any]) -> _Adapter:
    import ydf

    def columns(X: Any, **more: Any) -> Any:
        return {"x": X, **more} if isinstance(X, np.ndarray) else X.assign(**more)

    # A forest of one, sorting in the node, measured faster than CartLearner and than presorting;
    # binning paid only in trees of limited depth.
    model = ydf.RandomForestLearner(
        label="y",
        task=ydf.Task.REGRESSION if is_regression(y) else ydf.Task.CLASSIFICATION,
        num_trees=job.forest_trees or 1,
        bootstrap_training_dataset=bool(job.forest_trees),
        num_candidate_attributes=_columns_drawn(job, X, y) if job.forest_trees else -1,
        max_depth=-1 if job.max_depth is None else job.max_depth + 1,  # It counts the root.
        min_examples=1,
        sorting_strategy="IN_NODE",
        discretize_numerical_columns=job.max_depth is not None,
        compute_oob_performances=False,
        num_threads=job.threads,
    ).train(columns(X, y=y), verbose=0)
    if is_regression(y):
        return _Adapter(lambda X: model.predict(columns(X), num_threads=job.threads))
    classes = np.array(model.label_classes(), dtype=np.int64)

    def predict(X: Any) -> NDArray[Any]:
        shares = model.predict(columns(X), num_threads=job.threads)
        return classes[shares.argmax(axis=1) if shares.ndim == 2 else (shares > 0.5).astype(int)]

    return _Adapter(predict)


def _one_round(predict: Callable[[Any], Any], y: NDArray[Any]) -> _Adapter:
    return _Adapter(predict if is_regression(y) else lambda X: predict(X) > 0.5)


# One unshrunk round of squared error on 0 and 1 is a Gini tree with class shares in its leaves.
# A round of log loss costs no less, and mislabels leaves when the classes are uneven.
def _fit_lightgbm(job: Job, X: Any, y: NDArray[Any]) -> _Adapter:
    import lightgbm

    settings = {
        "objective": "l2",
        "learning_rate": 1.0,
        "max_depth": job.max_depth,
        "num_leaves": 2 ** (job.max_depth or 0),
        "min_data_in_leaf": 1,
        "force_col_wise": True,  # Saves timing both layouts, which one tree never earns back.
        "num_threads": job.threads,
        "verbose": -1,
    }
    model = lightgbm.train(settings, lightgbm.Dataset(X, y), 1, keep_training_booster=True)
    return _one_round(lambda X: model.predict(X, num_threads=job.threads), y)


def _fit_xgboost(job: Job, X: Any, y: NDArray[Any]) -> _Adapter:
    import xgboost

    settings = {
        "objective": "reg:squarederror",
        "eta": 1.0,
        "lambda": 0.0,
        "max_depth": job.max_depth,
        "tree_method": "hist",
        "nthread": job.threads,
    }
    data = xgboost.QuantileDMatrix(X, y, enable_categorical=True, nthread=job.threads)
    model = xgboost.train(settings, data, 1)
    return _one_round(model.inplace_predict, y)


def _boost_sklearn(job: Job, X: Any, y: NDArray[Any]) -> _Adapter:
    from sklearn import ensemble
    from threadpoolctl import ThreadpoolController

    on_threads = ThreadpoolController().wrap(limits=job.threads, user_api="openmp")
    return _Adapter(on_threads(on_threads(_fit_booster)(ensemble, job, X, y).predict))


def _boosting_settings(job: Job) -> dict[str, Any]:
    """Those that LightGBM and XGBoost name alike. For both, a depth of 0 is no limit."""
    size = {"n_estimators": job.rounds, "max_depth": job.max_depth or 0}
    return size | {"learning_rate": _RATE, "reg_lambda": _L2, "n_jobs": job.threads}


def _boost_lightgbm(job: Job, X: Any, y: NDArray[Any]) -> Any:
    import lightgbm

    own = {"num_leaves": _LEAVES, "min_child_samples": _LEAF_ROWS, "verbose": -1}
    return _estimator(lightgbm, "LGBM", y)(**_boosting_settings(job), **own).fit(X, y)


def _boost_xgboost(job: Job, X: Any, y: NDArray[Any]) -> Any:
    import xgboost

    own = {"max_leaves": _LEAVES, "grow_policy": "lossguide", "enable_categorical": True}
    model = _estimator(xgboost, "XGB", y)(**_boosting_settings(job), **own)
    if is_regression(y):
        return model.fit(X, y)
    classes, labels = np.unique(y, return_inverse=True)  # It allows no gap among the codes.
    model.fit(X, labels)
    return _Adapter(lambda X: classes[model.predict(X)])


def _fit_contree(job: Job, X: Any, y: NDArray[Any]) -> Any:
    from pycontree import ConTree

    return ConTree(job.max_depth, time_limit=job.search_seconds).fit(X, y)


def _has_a_split(job: Job, split: Split) -> bool:
    return job.max_depth != 0 and split.n_classes != 1


def _has_the_criterion(job: Job, split: Split) -> bool:
    return _has_a_split(job, split) and not job.absolute_error


def _is_one_boosting_round(job: Job, split: Split) -> bool:
    shallow = 0 < (job.max_depth or 0) <= _MAX_BOOSTER_DEPTH
    return shallow and not (job.forest_trees or job.absolute_error) and split.n_classes in (2, None)


# Its warm-up must be large enough to compile the kernels that only large nodes use.
FASTTREE = Contender("fasttree", "fasttree", _fit_fasttree, warm_up_rows=120_000)

PEERS = [
    Contender("scikit-learn", "sklearn", _fit_sklearn, with_codes, _has_a_split),
    Contender("oneDAL", "sklearnex", _fit_onedal, with_codes_and_no_missing, _has_the_criterion),
    Contender("YDF", "ydf", _fit_ydf, can_run=_has_the_criterion),
    Contender("LightGBM", "lightgbm", _fit_lightgbm, can_run=_is_one_boosting_round),
    Contender("XGBoost", "xgboost", _fit_xgboost, can_run=_is_one_boosting_round),
]
BOOSTING_PEERS = [
    Contender("scikit-learn", "sklearn", _boost_sklearn, with_codes, _has_a_split),
    Contender("LightGBM", "lightgbm", _boost_lightgbm, can_run=_has_a_split),
    Contender("XGBoost", "xgboost", _boost_xgboost, can_run=_has_a_split),
]
OPTIMAL_PEERS = [Contender("ConTree", "pycontree", _fit_contree, with_indicators, _has_a_split)]
