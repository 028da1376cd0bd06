"""What is timed. Each side of an operation takes a `Case` and returns the call to time."""

import copy
import pickle
import subprocess
import sys
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

import lightgbm
import numpy as np
import pandas as pd
import pyarrow as pa
import scipy.stats
import shap
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from sklearn import ensemble, neighbors, tree
from sklearn.base import clone, is_regressor
from sklearn.compose import make_column_transformer
from sklearn.feature_selection import mutual_info_classif
from sklearn.inspection import DecisionBoundaryDisplay
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OrdinalEncoder

import fasttree
from bench import cli_fit
from bench.everything.shapes import SHAPES

_PREDICTORS_ROWS = 5_000  # what the models that predict are fitted on
_TREES, _ROUNDS = 10, 20
_GRID = {"max_depth": [1, 2, 3, 5, None], "min_samples_leaf": [1, 5]}

OUR_TREE = fasttree.DecisionTreeClassifier()
OUR_FOREST = fasttree.RandomForestClassifier(_TREES, random_state=0)
PEER_TREE = tree.DecisionTreeClassifier(criterion="entropy", random_state=0)
_PEER_FORESTS = {"n_estimators": _TREES, "criterion": "entropy", "n_jobs": -1, "random_state": 0}
PEER_FOREST = ensemble.RandomForestClassifier(**_PEER_FORESTS)
OUR_REGRESSOR, PEER_REGRESSOR = fasttree.DecisionTreeRegressor(), tree.DecisionTreeRegressor()
_NUMBER_FORESTS = {"n_estimators": _TREES, "max_features": 1 / 3, "random_state": 0}
OUR_NUMBER_FOREST = fasttree.RandomForestRegressor(**_NUMBER_FORESTS)
PEER_NUMBER_FOREST = ensemble.RandomForestRegressor(n_jobs=-1, **_NUMBER_FORESTS)
_OUR_BOOSTERS = {
    "max_iter": _ROUNDS,
    "learning_rate": 0.1,
    "max_leaf_nodes": 31,
    "min_samples_leaf": 20,
    "l2_regularization": 1,
    "max_features": 1.0,
    "subsample": 1.0,
    "early_stopping": False,
}
_PEER_BOOSTERS = {"n_estimators": _ROUNDS, "reg_lambda": 1, "verbose": -1}
OUR_BOOSTER = fasttree.HistGradientBoostingClassifier(**_OUR_BOOSTERS)
PEER_BOOSTER = lightgbm.LGBMClassifier(**_PEER_BOOSTERS)
OUR_NUMBER_BOOSTER = fasttree.HistGradientBoostingRegressor(**_OUR_BOOSTERS)
PEER_NUMBER_BOOSTER = lightgbm.LGBMRegressor(**_PEER_BOOSTERS)


class Case:
    """A table, and the models that were fitted on it."""

    def __init__(self, shape: str, rows: int, folder: Path) -> None:
        self.shape, self.rows, self.folder = shape, rows, folder
        self.X, self.y, self.weights, self.text = SHAPES[shape].make(rows)
        self._predictors = {}

    def with_rows(self, rows):
        return self if rows >= self.rows else Case(self.shape, rows, self.folder)

    def fit(self, estimator, **parameters):
        """The peers get their text as ordinal codes, and pay for that."""
        estimator = clone(estimator).set_params(**parameters)
        weights = {} if self.weights is None else {"sample_weight": self.weights}
        y = self.numbers if is_regressor(estimator) else self.y
        if self.text and not type(estimator).__module__.startswith("fasttree"):
            encoder = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
            columns = make_column_transformer((encoder, list(self.text)), remainder="passthrough")
            is_arrow = isinstance(self.X, pa.Table)  # which a ColumnTransformer refuses
            steps = [FunctionTransformer(lambda X: X.to_pandas())] if is_arrow else []
            estimator = make_pipeline(*steps, columns, estimator)
        return partial(estimator.fit, self.X, y, **weights)

    def predictor(self, estimator):
        if estimator not in self._predictors:
            self._predictors[estimator] = self.with_rows(_PREDICTORS_ROWS).fit(estimator)()
        return self._predictors[estimator]

    @cached_property
    def numbers(self):
        """A target for regression: the class's number, with noise."""
        noise = np.random.default_rng(2).normal(size=len(self.y))
        return np.unique(self.y, return_inverse=True)[1] + noise / 2

    @cached_property
    def _tree(self):
        return self.fit(OUR_TREE)()

    @property
    def tree(self):
        """A full tree of all the rows, with nothing cached."""
        return copy.deepcopy(self._tree)

    @cached_property
    def twin(self):
        """The same tree in scikit-learn, which would take minutes to grow it."""
        return self.tree.to_sklearn()

    @cached_property
    def levels(self):
        """The numbers as a few whole ones, which scikit-learn can take as discrete."""
        return np.clip(2 * self.X + 8, 0, 15).astype(np.int8)

    @cached_property
    def csv(self):
        return cli_fit.write_csv(self.folder / f"{self.rows}.csv", self.rows)

    @cached_property
    def numbers_csv(self):
        return cli_fit.write_csv(self.folder / f"{self.rows}-numbers.csv", self.rows, regress=True)


Side = Callable[[Case], Callable[[], object]]


class Operation(NamedTuple):
    ours: Side
    peer: Side | None = None
    most_rows: int = 1_000_000  # in a default run, of the first shape
    most_varied_rows: int = 0  # of the others
    has_slow_peer: bool = False


def _fit(ours, peer, *sizes, **shared):
    sides = (partial(Case.fit, estimator=estimator, **shared) for estimator in (ours, peer))
    return Operation(*sides, *sizes, has_slow_peer=True)


def _fit_and_predict(estimator):
    def side(case):
        fit = case.fit(estimator)
        return lambda: fit().predict(case.X)

    return side


def _poisson_fit(estimator):
    def side(case):
        poisson = clone(estimator).set_params(criterion="poisson", max_depth=10)
        return partial(poisson.fit, case.X, np.floor(np.exp(case.numbers)))

    return side


def _predict(method, ours, peer, *sizes, rows=None):
    def side(estimator, case):
        X = case.X if rows is None else case.X[:rows]
        return partial(getattr(case.predictor(estimator), method), X)

    return Operation(partial(side, ours), None if peer is None else partial(side, peer), *sizes)


def _shap_package(estimator, with_background=False):
    """Both explain the same model, which the shap package gets as its scikit-learn twin."""

    def background(case):
        return case.X[:100] if with_background else None

    def ours(case):
        return partial(case.predictor(estimator).shap_values, case.X, background(case))

    def peer(case):
        explainer = shap.TreeExplainer(case.predictor(estimator).to_sklearn(), background(case))
        return partial(explainer.shap_values, case.X, check_additivity=False)

    return Operation(ours, peer, _SMALL, has_slow_peer=True)


def _of_tree(ours, peer=None, *sizes):
    """For functions of (a fitted tree, its case)."""
    peer_side = peer and (lambda case: partial(peer, case.twin, case))
    return Operation(lambda case: partial(ours, case.tree, case), peer_side, *sizes)


def _of_case(ours, peer=None, *sizes, **options):
    peer_side = peer and (lambda case: partial(peer, case))
    return Operation(lambda case: partial(ours, case), peer_side, *sizes, **options)


def _of_forest(function, *sizes):
    def side(estimator, case):
        return partial(function, copy.deepcopy(case.predictor(estimator)), case)

    return Operation(partial(side, OUR_FOREST), partial(side, PEER_FOREST), *sizes)


def _information(function):
    return Operation(
        lambda case: partial(function, case.levels, case.y),
        lambda case: partial(mutual_info_classif, case.levels, case.y, discrete_features=True),
        has_slow_peer=True,
    )


def _grid_search(estimator):
    return lambda case: partial(GridSearchCV(estimator, _GRID).fit, case.X, case.y)


def _pickle(model, case):
    (case.folder / "pickled").write_bytes(pickle.dumps(model))


def _load(case):
    case.tree.save(case.folder / "saved")
    return partial(fasttree.load, case.folder / "saved")


def _unpickle(case):
    _pickle(case.twin, case)
    return lambda: pickle.loads((case.folder / "pickled").read_bytes())


def _axes():
    return FigureCanvasAgg(Figure()).figure.subplots()


def _regions(estimator, draw):
    def side(case):
        X = case.X[:, :2]
        return partial(draw, clone(estimator).fit(X, case.y), X, case.y, _axes())

    return side


def _peer_regions(model, X, y, ax):
    DecisionBoundaryDisplay.from_estimator(
        model, X, grid_resolution=300, ax=ax, response_method="predict"
    )
    ax.scatter(*X.T, c=y)


def _command(*arguments):
    """{case} stands for the case, and {model} for a tree that was fitted on its rows."""

    def side(case):
        model = case.folder / "command"
        few = case.with_rows(_PREDICTORS_ROWS)
        clone(OUR_TREE).fit(pd.DataFrame(few.X).add_prefix("x"), few.y).save(model)
        filled = [part.format(case=case, model=model) for part in arguments]
        command = [sys.executable, "-m", "fasttree", *filled]
        return partial(subprocess.run, command, check=True, capture_output=True)

    return side


def _script(text, file="csv"):
    """A program that is given a CSV file and a pickled tree."""

    def side(case):
        _pickle(case.predictor(PEER_TREE), case)
        command = [sys.executable, "-c", text, getattr(case, file), case.folder / "pickled"]
        return partial(subprocess.run, command, check=True, capture_output=True)

    return side


_PREDICT_SCRIPT = """
import pickle, sys, pandas as pd
X = pd.read_csv(sys.argv[1]).drop(columns="y").to_numpy()
pd.Series(pickle.load(open(sys.argv[2], "rb")).predict(X)).to_csv(sys.stdout, index=False)
"""
_RANK_SCRIPT = """
import sys, pandas as pd
from sklearn.feature_selection import mutual_info_classif
X = pd.read_csv(sys.argv[1])
y = X.pop("y")
print(mutual_info_classif(X.rank(pct=True) // (1 / 255), y, discrete_features=True))
"""
_FIT_SCRIPT = """
import pickle, sys, pandas as pd, {module}
from sklearn.model_selection import train_test_split
X = pd.read_csv(sys.argv[1])
y = X.pop("y")
X, X_test, y, y_test = train_test_split(X, y, test_size=0.2, random_state=0)
model = {module}.{estimator}().fit(X, y)
print(model.score(X_test, y_test))
pickle.dump(model, open(sys.argv[2], "wb"))
"""
_EXPLAIN_SCRIPT = """
import pickle, sys, pandas as pd, shap
X = pd.read_csv(sys.argv[1]).drop(columns="y").to_numpy()
model = pickle.load(open(sys.argv[2], "rb"))
reasons = abs(shap.TreeExplainer(model).shap_values(X)[..., 1]).argsort()[:, -3:]
pd.DataFrame(reasons).assign(y=model.predict(X)).to_csv(sys.stdout, index=False)
"""
_SHOW_SCRIPT = """
import pickle, sys
from sklearn.tree import export_text
print(export_text(pickle.load(open(sys.argv[2], "rb")), max_depth=1000))
"""

_SMALL, _LARGE, _HUGE = 10_000, 1_000_000, 10_000_000
_OUR_NEIGHBORS = fasttree.KNeighborsClassifier()
_PEER_NEIGHBORS = neighbors.KNeighborsClassifier(n_jobs=-1)

OPERATIONS = {
    "tree10-fit": _fit(OUR_TREE, PEER_TREE, _HUGE, _LARGE, max_depth=10),
    "tree-fit": _fit(OUR_TREE, PEER_TREE, _LARGE, _SMALL),
    "fit-and-predict": Operation(*map(_fit_and_predict, (OUR_TREE, PEER_TREE)), 150, 150),
    "predict": _predict("predict", OUR_TREE, PEER_TREE, _HUGE, _LARGE),
    "predict-one": _predict("predict", OUR_TREE, PEER_TREE, _SMALL, 150, rows=1),
    "forest-fit": _fit(OUR_FOREST, PEER_FOREST, _SMALL, _SMALL),
    "forest-predict": _predict("predict", OUR_FOREST, PEER_FOREST, _LARGE, _SMALL),
    "regression10-fit": _fit(OUR_REGRESSOR, PEER_REGRESSOR, _HUGE, _LARGE, max_depth=10),
    "regression-fit": _fit(OUR_REGRESSOR, PEER_REGRESSOR, _LARGE, _SMALL),
    "regression-predict": _predict("predict", OUR_REGRESSOR, PEER_REGRESSOR, _HUGE, _SMALL),
    "regression-poisson-fit": Operation(
        *map(_poisson_fit, (OUR_REGRESSOR, PEER_REGRESSOR)), has_slow_peer=True
    ),
    "regression-absolute-fit": _fit(
        OUR_REGRESSOR, PEER_REGRESSOR, criterion="absolute_error", max_depth=10
    ),
    "regression-forest-fit": _fit(OUR_NUMBER_FOREST, PEER_NUMBER_FOREST, _SMALL, _SMALL),
    "regression-forest-predict": _predict("predict", OUR_NUMBER_FOREST, PEER_NUMBER_FOREST),
    "boost-fit": _fit(OUR_BOOSTER, PEER_BOOSTER, _HUGE, _SMALL),
    "boost-predict": _predict("predict_proba", OUR_BOOSTER, PEER_BOOSTER, _HUGE, _SMALL),
    "boost-predict-one": _predict("predict_proba", OUR_BOOSTER, PEER_BOOSTER, _SMALL, rows=1),
    "boost-regression-fit": _fit(OUR_NUMBER_BOOSTER, PEER_NUMBER_BOOSTER),
    "boost-regression-predict": _predict("predict", OUR_NUMBER_BOOSTER, PEER_NUMBER_BOOSTER),
    "shap-tree": _shap_package(OUR_TREE),
    "shap-regression-forest": _shap_package(OUR_NUMBER_FOREST),
    "shap-background": _shap_package(OUR_TREE, with_background=True),
    "shap-boost": Operation(
        lambda case: partial(case.predictor(OUR_BOOSTER).shap_values, case.X),
        lambda case: partial(case.predictor(PEER_BOOSTER).predict, case.X, pred_contrib=True),
        _LARGE,
        _SMALL,
        has_slow_peer=True,
    ),
    "id3-fit": _fit(fasttree.ID3Classifier(), PEER_TREE, _LARGE, 0),
    "c45-fit": _fit(fasttree.C45Classifier(), PEER_TREE, _SMALL, _SMALL),
    "grid-search": Operation(_grid_search(OUR_TREE), _grid_search(PEER_TREE), 150, 0),
    "gini-fit": _fit(OUR_TREE, PEER_TREE, _SMALL, criterion="gini"),
    "random-splitter-fit": _fit(OUR_TREE, PEER_TREE, splitter="random"),
    "best-first-fit": _fit(OUR_TREE, PEER_TREE, max_leaf_nodes=50),
    "ccp-alpha-fit": _fit(OUR_TREE, PEER_TREE, _SMALL, ccp_alpha=0.001),
    **{
        f"{value.replace('_', '-')}-fit": _fit(
            fasttree.DecisionTreeClassifier(**{name: value}), PEER_TREE, _SMALL
        )
        for name, value in [
            ("criterion", "gain_ratio"),
            ("criterion", "error_rate"),
            ("pruning", "reduced_error"),
            ("pruning", "pessimistic"),
            ("pruning", "cost_complexity"),
        ]
    },
    "significance-fit": _fit(fasttree.DecisionTreeClassifier(significance=0.05), PEER_TREE, _SMALL),
    "rule-list-fit": _fit(fasttree.RuleListClassifier(), PEER_TREE, _SMALL),
    "extra-trees-fit": _fit(
        fasttree.ExtraTreesClassifier(_TREES, random_state=0),
        ensemble.ExtraTreesClassifier(**_PEER_FORESTS),
        _SMALL,
    ),
    "out-of-bag-fit": _fit(OUR_FOREST, PEER_FOREST, _SMALL, oob_score=True),
    "optimal-fit": _fit(fasttree.OptimalTreeClassifier(), PEER_TREE, _SMALL, max_depth=2),
    "joint-fit": _of_case(
        lambda case: fasttree.JointClassifier().fit(case.levels[:, :6], case.y),
        lambda case: pd.DataFrame(case.levels[:, :6]).assign(y=case.y).value_counts(),
    ),
    "neighbors-fit": _fit(_OUR_NEIGHBORS, _PEER_NEIGHBORS),
    "predict-proba": _predict("predict_proba", OUR_TREE, PEER_TREE),
    "apply": _predict("apply", OUR_TREE, PEER_TREE),
    "decision-path": _predict("decision_path", OUR_TREE, PEER_TREE),
    "explain": _predict("explain", OUR_TREE, None),
    "c45-predict": _predict("predict", fasttree.C45Classifier(), PEER_TREE),
    "rule-list-predict": _predict("predict", fasttree.RuleListClassifier(), PEER_TREE),
    "neighbors-predict": _predict("predict", _OUR_NEIGHBORS, _PEER_NEIGHBORS, _SMALL),
    "forest-predict-one": _predict("predict", OUR_FOREST, PEER_FOREST, _SMALL, rows=1),
    "forest-apply": _predict("apply", OUR_FOREST, PEER_FOREST),
    "forest-decision-path": _predict("decision_path", OUR_FOREST, PEER_FOREST, _SMALL),
    "forest-importances": _of_forest(lambda model, _: model.feature_importances_, _SMALL),
    "score": _of_tree(*[lambda model, case: model.score(case.X, case.y)] * 2),
    "importances": _of_tree(*[lambda model, _: model.feature_importances_] * 2),
    "pruning-path": Operation(
        lambda case: partial(OUR_TREE.cost_complexity_pruning_path, case.X, case.y),
        lambda case: partial(PEER_TREE.cost_complexity_pruning_path, case.X, case.y),
        has_slow_peer=True,
    ),
    "prune-pessimistic": _of_tree(lambda model, _: model.prune("pessimistic")),
    "prune-reduced-error": _of_tree(lambda model, c: model.prune("reduced_error", c.X, c.y)),
    "prune-cost-complexity": _of_tree(lambda model, c: model.prune("cost_complexity", c.X, c.y)),
    "to-text": _of_tree(
        lambda model, _: model.to_text(), lambda model, _: tree.export_text(model, max_depth=1000)
    ),
    "to-graphviz": _of_tree(
        lambda model, _: model.to_graphviz(8),
        lambda model, _: tree.export_graphviz(model, max_depth=8),
    ),
    "plot": _of_tree(
        lambda model, _: model.plot(3, _axes()),
        lambda model, _: tree.plot_tree(model, max_depth=3, ax=_axes()),
    ),
    "to-dict": _of_tree(lambda model, _: model.to_dict()),
    "to-rules": _of_tree(lambda model, _: model.to_rules()),
    "leaf-table": _of_tree(lambda model, _: model.leaf_table()),
    "split-table": _of_tree(lambda model, case: model.split_table(case.X, case.y)),
    "to-sql": _of_tree(lambda model, _: model.to_sql("postgresql")),
    "to-onnx": _of_tree(lambda model, _: model.to_onnx()),
    "to-sklearn": _of_tree(lambda model, _: model.to_sklearn()),
    "save": _of_tree(lambda model, case: model.save(case.folder / "saved"), _pickle),
    "load": Operation(_load, _unpickle),
    "overfitting-curve": _of_case(
        lambda case: fasttree.overfitting_curve(OUR_TREE, case.X, case.y, case.X, case.y),
        None,
        _SMALL,
    ),
    "plot-regions": Operation(
        _regions(OUR_TREE, lambda model, X, y, ax: fasttree.plot_regions(model, X, y, ax=ax)),
        _regions(PEER_TREE, _peer_regions),
        _SMALL,
    ),
    "entropy": _of_case(
        lambda case: fasttree.entropy(case.y),
        lambda case: scipy.stats.entropy(np.unique(case.y, return_counts=True)[1], base=2),
        _HUGE,
    ),
    "mutual-information": _information(fasttree.mutual_information),
    "conditional-entropy": _information(fasttree.conditional_entropy),
    "gain-ratio": _information(fasttree.gain_ratio),
    "class-counts": _information(fasttree.class_counts),
    "cli-fit": _of_case(
        lambda case: cli_fit.run_fasttree(case.csv), lambda case: cli_fit.run_peer(case.csv), _SMALL
    ),
    "cli-regression-fit": Operation(
        _command("fit", "{case.numbers_csv}", "--target", "y", "-o", "{model}"),
        _script(
            _FIT_SCRIPT.format(module="sklearn.tree", estimator="DecisionTreeRegressor"),
            "numbers_csv",
        ),
        _SMALL,
    ),
    "cli-boost-fit": Operation(
        _command("fit", "{case.csv}", "--target", "y", "--model", "boost", "-o", "{model}"),
        _script(_FIT_SCRIPT.format(module="lightgbm", estimator="LGBMClassifier")),
        _SMALL,
    ),
    "cli-explain": Operation(
        _command("predict", "{model}", "{case.csv}", "--explain", "3"),
        _script(_EXPLAIN_SCRIPT),
        _SMALL,
    ),
    "cli-predict": Operation(
        _command("predict", "{model}", "{case.csv}"), _script(_PREDICT_SCRIPT)
    ),
    "cli-rank": Operation(
        _command("rank", "{case.csv}", "--target", "y"), _script(_RANK_SCRIPT), has_slow_peer=True
    ),
    "cli-show": Operation(_command("show", "{model}"), _script(_SHOW_SCRIPT), 100),
}
