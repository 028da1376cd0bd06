"""Fitted models, each with rows that try it hard: at thresholds, missing, and of unseen levels."""

import datetime as dt
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose, assert_array_equal

import fasttree as ft
from tests.conftest import fit, make_problem
from tests.helpers.boosters import LOSSES, booster, boosting_problem
from tests.helpers.model_kinds import COSTS, KINDS, REGRESSORS, mixed_numbers, mixed_table

AWKWARD = ["a'b", 'c"d', "e`f", "x\ny", "<b>$x$", "日本語", "\\", "%s ?", "'); --", "true", "label"]


def at_thresholds(model, X):
    """X, and copies of the rows that reach each split of floats, at and beside its threshold."""
    if isinstance(model, ft.RuleListClassifier):  # its limits are those of this tree
        model = ft.C45Classifier(prune=False).fit(*mixed_table())
    values, parts = X.select_dtypes(np.float64), [X]
    for member in model[:2] if hasattr(model, "__len__") else [model]:
        tree, rows = member.tree_, member.decision_path(X).toarray().argmax(axis=0)
        for j in X.columns.get_indexer(values.columns):
            nodes = np.flatnonzero((tree.feature == j) & ~np.isnan(tree.threshold))
            limits = tree.threshold[nodes]
            for near in (np.nextafter(limits, -np.inf), limits, np.nextafter(limits, np.inf)):
                parts.append(X.iloc[rows[nodes]].assign(**{X.columns[j]: near}))
    return pd.concat(parts, ignore_index=True)


def _two_outputs():
    X, y = mixed_numbers()
    return X, np.c_[y.round() - 2, -1e-9 * y]


def _two_classes():
    X, y = mixed_numbers()
    return X, np.where(y > 2.5, "yes", "no")


def _mixed(make, table=mixed_table):
    model, (X, _) = make().fit(*table()), mixed_table(seed=1)
    X.loc[::9, "ward"] = "unseen"
    return model, at_thresholds(model, X)


def _floats(seed):
    problem = make_problem(seed, 150, ordered=6, levels=[4, 70][: seed % 3], missing=0.2)
    X = pd.DataFrame(problem.X).add_prefix("x")
    model = fit(X, problem.y, categorical_features=problem.categorical or None)
    return model, at_thresholds(model, X)


def _alternating(values, **parameters):
    X = pd.DataFrame({"x": values})
    return fit(X, np.arange(len(X)) % 2, **parameters), X


def _awkward():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({name: rng.choice([*AWKWARD, ""], 200) for name in [*AWKWARD, "ft_0"]})
    forest = ft.RandomForestClassifier(2, max_depth=5, random_state=0)
    return forest.fit(X, rng.choice([*AWKWARD[:3], "", "\\"], 200)), X


def _deep_fractional():
    model, X = _alternating(np.arange(30.0), missing="fractional")
    return model, X.mask(X == 7)


def _one_column(model, y):
    X = pd.DataFrame({"x": np.arange(len(y), dtype=float)})
    return model.fit(X, y), X


def _forest(n_trees=6, **parameters):
    return lambda: _mixed(lambda: ft.RandomForestClassifier(n_trees, random_state=0, **parameters))


def _many_levels(model, n_rows=400, ordered=False):
    rng = np.random.default_rng(0)
    levels = [f"v{i}" for i in range(n_rows // 4)]
    codes = np.where(rng.random(n_rows) < 0.3, -1, rng.integers(len(levels), size=n_rows))
    X = pd.DataFrame(
        {"c": pd.Categorical.from_codes(codes, levels, ordered), "x": rng.random(n_rows)}
    )
    model.fit(X, (codes + (rng.random(n_rows) < 0.2)) % 2)
    X = X.astype({"c": object})
    X.loc[::9, "c"] = "unseen"
    return model, X


def _boosted(loss, **parameters):
    X, y = boosting_problem(loss, 300)
    X = pd.DataFrame(X).add_prefix("x")
    model = booster(loss, categorical_features=["x3", "x4"], **parameters).fit(X, y)
    X.loc[::9, "x4"] = 99
    return model, at_thresholds(model, X)


def _certain(n_classes):
    """With scores far beyond what an exponential can take."""
    model, X = _one_column(booster("binary"), np.arange(30) * n_classes // 30)
    model._model = replace(model._model, tree_weights=np.full(len(model), 900.0))
    return model, X


BOOSTERS = {
    **{f"boosted_{loss}": lambda loss=loss: _boosted(loss) for loss in LOSSES},
    "boosted_long": lambda: _boosted("multiclass", max_iter=210, max_leaf_nodes=2),
    "boosted_mixed": lambda: _mixed(lambda: booster("multiclass")),
    "boosted_levels": lambda: _many_levels(booster("binary")),
    "boosted_many_classes": lambda: _one_column(
        booster("multiclass", max_iter=1, min_samples_leaf=1), np.arange(60) // 2
    ),
    "boosted_tie": lambda: _one_column(booster("binary"), ["b", "a"]),
    "boosted_certain": lambda: _certain(2),
    "boosted_certain_of_three": lambda: _certain(3),
}

MANY_LEVELS = {
    "levels_binary": lambda n: _many_levels(ft.DecisionTreeClassifier(max_levels_per_split=1), n),
    "levels_ordered": lambda n: _many_levels(ft.DecisionTreeClassifier(), n, ordered=True),
    "levels_id3": lambda n: _many_levels(ft.ID3Classifier(), n),
    "levels_fractional": lambda n: _many_levels(
        ft.ID3Classifier(missing="fractional", max_depth=2), n
    ),
}

_TICKS = pd.Series([0, 1, 2, 3, 999_999, 10**6, None, 10**12], dtype="Int64")
_MICROSECONDS = pd.to_timedelta(_TICKS, unit="us").dt.as_unit("us")
_START = pd.Timestamp("2020-05-06 23:59:59").as_unit("us")

CASES = {
    **{kind: lambda make=make: _mixed(make) for kind, make in KINDS.items()},
    **{f"floats{seed}": lambda seed=seed: _floats(seed) for seed in range(4)},
    **{kind: lambda make=make: _mixed(make, mixed_numbers) for kind, make in REGRESSORS.items()},
    **BOOSTERS,
    "outputs": lambda: _mixed(ft.DecisionTreeRegressor, _two_outputs),
    "outputs_forest": lambda: _mixed(REGRESSORS["regression_forest"], _two_outputs),
    "zero": lambda: _one_column(ft.DecisionTreeRegressor(), [0, 0]),
    "monotonic": lambda: _mixed(
        lambda: ft.DecisionTreeClassifier(monotonic_cst={"dose": 1, "visits": -1}), _two_classes
    ),
    "most_common": lambda: _mixed(lambda: ft.ID3Classifier(missing="most_common")),
    "fractional": lambda: _mixed(
        lambda: ft.DecisionTreeClassifier(missing="fractional", max_depth=4, cost_matrix=COSTS)
    ),
    "unpruned_rules": lambda: _mixed(lambda: ft.RuleListClassifier(prune=False, cost_matrix=COSTS)),
    "weighted": _forest(voting="weighted"),
    "costs": _forest(cost_matrix=COSTS),
    "prior": _forest(prior=2, max_depth=3),
    "fractional_forest": _forest(missing="fractional", max_depth=4),
    "fractional_hard": _forest(missing="fractional", voting="hard", max_depth=4),
    "lone_leaves": lambda: _one_column(
        ft.RandomForestClassifier(12, random_state=0), np.arange(40) == 20
    ),
    "long_sum": lambda: _one_column(
        ft.RandomForestClassifier(410, max_depth=1, random_state=0), np.arange(9) % 2
    ),
    "levels_forest": lambda: _many_levels(ft.RandomForestClassifier(2, random_state=0)),
    **{name: lambda make=make: make(400) for name, make in MANY_LEVELS.items()},
    "many_trees": lambda: _one_column(
        ft.RandomForestClassifier(1001, voting="hard", max_depth=1, random_state=0), [0, 0, 1, 1]
    ),
    "many_classes": lambda: _one_column(
        ft.RandomForestClassifier(1, max_depth=2, random_state=0), np.arange(260) // 2
    ),
    "one_class": lambda: _one_column(ft.RandomForestClassifier(2), [True, True]),
    "no_split": lambda: _alternating(["a", "b", "c"], max_depth=0),
    "awkward": _awkward,
    "deep": lambda: _alternating(np.arange(5001.0)),
    "deep_fractional": _deep_fractional,
    "tiny": lambda: _alternating(np.arange(-9, 9) * 5e-324),
    "float32": lambda: _alternating(np.float32(2**60) * (1 + np.arange(9, dtype="f4") / 2**23)),
    "long_pair": lambda: _alternating(2**60 + np.arange(2)),
    "long": lambda: _alternating(2**60 + np.arange(9)),
    "many_levels": lambda: _alternating(
        [f"v{i}" for i in range(300)], categorical_split="multiway"
    ),
    "dates": lambda: _alternating([dt.date(1969, 12, 29) + dt.timedelta(i) for i in range(6)]),
    "times": lambda: _alternating(_START + _MICROSECONDS),
    "nanoseconds": lambda: _alternating(pd.to_datetime(2**60 + np.arange(9))),
    "zoned": lambda: _alternating((_START + _MICROSECONDS).dt.tz_localize("Asia/Kolkata")),
    "times_of_day": lambda: _alternating(
        [dt.time(0), dt.time(9, 30), dt.time(9, 30, 0, 1), dt.time(9, 30, 1), None, dt.time(23, 59)]
    ),
    "durations": lambda: _alternating(_MICROSECONDS - pd.Timedelta(2, "us").as_unit("us")),
}


def assert_agrees(name, actual, expected):
    """Each program rounds an exponential in its own way."""
    if name in BOOSTERS and expected.dtype.kind == "f":
        assert_allclose(actual, expected, rtol=1e-12, atol=1e-200)
    else:
        assert_array_equal(actual, expected)


@cache
def case(name):
    return CASES[name]()
