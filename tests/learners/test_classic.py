"""ID3 on worked examples, and C4.5 against its oracle and against Weka's J48."""

import dataclasses
import itertools
import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.utils.estimator_checks import parametrize_with_checks

import fasttree
from fasttree import C45Classifier, ID3Classifier
from tests.conftest import WEIGHTS, assert_identical, fit_problem, make_problem, pick
from tests.helpers import naive_c45
from tests.helpers.c45 import assert_same_tree, fit_c45
from tests.helpers.oracle import new_rows
from tests.helpers.refusals import BAD_PARAMETERS, refused
from tests.helpers.worked_examples import A, B, errors, table


def j48_results():
    """Weka 3.6.14's results by data set, where FASTTREE_DATA has them."""
    folder = os.environ.get("FASTTREE_DATA")
    return json.loads(Path(folder, "j48.json").read_text()) if folder else {}


J48 = j48_results()

BAD_CLASSIC_PARAMETERS = BAD_PARAMETERS | {
    "categorical_split": ["ternary", None],
    "missing": ["drop", None],
    "confidence": [0, -0.1, 0.6, np.nan, "high", None],
    "min_cases": [0, -1, np.nan, "2", None],
    "prune": ["yes", None],
    "subtree_raising": ["no", None],
}


def test_id3_plays_tennis(load_data):
    X, y = load_data("small/weather.nominal")
    model = ID3Classifier().fit(X, y)
    tree = model.tree_
    assert (tree.node_count, tree.n_leaves) == (8, 5)
    # The root's branches are overcast, rainy and sunny.
    assert list(tree.splits) == [0, 2, 3]
    assert list(X.columns[tree.split_columns]) == ["outlook", "windy", "humidity"]
    assert set(model.predict(X.assign(outlook="overcast"))) == {"yes"}
    assert errors(model, X, y) == 0


def test_one_noisy_day_makes_id3_grow(load_data):
    X, y = load_data("small/weather.nominal")
    windy = X[X["windy"].astype(str).str.lower() == "true"].head(1)
    day = windy.assign(outlook="sunny", temperature="mild", humidity="normal")
    assert ID3Classifier().fit(pd.concat([X, day]), [*y, "no"]).tree_.node_count > 8


def test_id3_sees_what_error_rate_cannot():
    X, y = table("-10 -10 +10 +10 +11 +11 +11 +11")
    assert ID3Classifier(categorical_features=[A, B]).fit(X, y).tree_.feature[0] == B


def test_id3_fits_parity():
    X = np.array(list(itertools.product(["no", "yes"], repeat=6)))
    y = (X == "yes").sum(axis=1) % 2
    model = ID3Classifier().fit(X, y)
    assert (model.get_n_leaves(), errors(model, X, y)) == (64, 0)


@pytest.mark.parametrize("missing", ["learn", "most_common", "class_most_common", "fractional"])
@pytest.mark.parametrize(
    "params", [{}, {"max_depth": 2, "class_weight": "balanced"}, {"min_samples_leaf": 4}], ids=str
)
def test_id3_is_the_multiway_tree_by_entropy(missing, params):
    problem = make_problem(0, 200, levels=[3, 6], missing=0.1, weights="whole")
    model = ID3Classifier(categorical_features=problem.categorical, missing=missing, **params)
    expected = fit_problem(problem, categorical_split="multiway", missing=missing, **params)
    assert_identical(model.fit(*problem[:3]), expected)


@pytest.mark.parametrize("prune", [False, True], ids=["unpruned", "pruned"])
@pytest.mark.parametrize("name", J48)
def test_c45_equals_j48(load_data, name, prune):
    X, y = load_data(f"large/{name}" if name == "adult" else f"small/{name}")
    is_test = np.arange(len(y)) % 7 < 2
    model = C45Classifier(prune=prune).fit(X[~is_test], y[~is_test])
    expected = J48[name] | {"differences": 0}
    if name == "segment":  # J48 does not cut between values under 1e-5 apart, which flips a tie.
        expected |= {"unpruned_nodes": 83, "nodes": 75, "leaves": 38, "differences": 1}
    assert model.tree_.node_count == expected["nodes" if prune else "unpruned_nodes"]
    if prune:
        assert model.get_n_leaves() == expected["leaves"]
        assert errors(model, X[is_test], expected["predicted"]) == expected["differences"]


@pytest.mark.parametrize("prune", [False, True], ids=["unpruned", "pruned"])
@pytest.mark.parametrize("seed", range(80))
def test_c45_equals_its_oracle(retune, seed, prune):
    rng = np.random.default_rng(seed)
    problem = make_problem(
        seed,
        rows=pick(rng, [12, 40, 130, 300, 700]),
        classes=pick(rng, [2, 2, 3, 6]),
        ordered=pick(rng, [0, 2, 5]),
        levels=pick(rng, [[3], [2, 3, 4], [4, 12], [2, 5, 60]]),
        missing=pick(rng, [0.0, 0.05, 0.3, 0.3, 1.0]),
        weights=pick(rng, list(WEIGHTS)),
    )
    choices = {
        "confidence": [0.05, 0.5],
        "min_cases": [1, 5],
        "subtree_raising": [False],
        "max_depth": [0, 1, 3],
    }
    params = {name: pick(rng, values) for name, values in choices.items() if rng.random() < 0.25}
    params["prune"] = prune
    oracle = naive_c45.C45(categorical_features=problem.categorical, **params).fit(*problem[:3])
    model, rows = fit_c45(problem, **params), new_rows(problem.X[:100])
    assert_same_tree(model.tree_, oracle.to_tree())
    assert_allclose(model.predict_proba(rows), oracle.predict_proba(rows), atol=1e-6)
    assert_array_equal(model.predict(rows), oracle.predict(rows))
    retune(seed)
    assert_identical(fit_c45(problem, n_jobs=3, **params), model)


@pytest.mark.parametrize("prune", [False, True], ids=["unpruned", "pruned"])
@pytest.mark.parametrize("weights", ["none", "real"])
def test_threads_change_no_bit_of_c45(weights, prune):
    problem = make_problem(1, 30_000, ordered=6, levels=[4, 12], missing=0.1, weights=weights)
    expected = fit_c45(problem, prune=prune, n_jobs=1)
    for n_jobs in (2, 5):
        model = fit_c45(problem, prune=prune, n_jobs=n_jobs)
        assert_identical(model, expected)
        assert_array_equal(model.predict_proba(problem.X), expected.predict_proba(problem.X))


def test_in_c45_a_weight_is_that_many_copies():
    X, y, weights, categorical = make_problem(2, 900, classes=4, levels=[5], weights="whole")
    weights[y < 2] = 0  # whole classes too
    rows = np.repeat(np.arange(len(y)), weights.astype(int))
    weighted = fit_c45((X, y, weights, categorical), prune=False).tree_
    copied = fit_c45((X[rows], y[rows], None, categorical), prune=False).tree_
    assert_array_equal(weighted.threshold, copied.threshold)
    assert_allclose(weighted.class_weights[:, 2:], copied.class_weights)


@parametrize_with_checks([ID3Classifier(), C45Classifier()])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("estimator", "name"),
    [
        (estimator, name)
        for estimator in (ID3Classifier, C45Classifier)
        for name in estimator().get_params()
        if name in BAD_CLASSIC_PARAMETERS
    ],
)
def test_bad_parameters(patients, estimator, name):
    for value in BAD_CLASSIC_PARAMETERS[name]:
        with refused(name):
            estimator(**{name: value}).fit(*patients)


@pytest.mark.parametrize("seed", range(5))
def test_raising_fills_leaves_that_were_left_out(monkeypatch, seed):
    """The root sets level 0 apart. The split by level below it is raised, and then meets it."""
    rng = np.random.default_rng(seed)
    level = rng.choice(12, 400, p=[0.12, *[0.08] * 11])
    X = np.column_stack([level, level == 0, rng.integers(2, size=(400, 6))])
    y = rng.random(400) < np.array([1, 0.8, 0.8, *[0.05] * 9])[level]

    def fit_with(few_levels):
        limits = dataclasses.replace(fasttree.runtime.tuning.TUNING, few_levels=few_levels)
        monkeypatch.setattr(fasttree.runtime.tuning, "TUNING", limits)
        return fasttree.C45Classifier(categorical_features=list(range(8))).fit(X, y)

    assert_identical(fit_with(0), fit_with(12))


def test_c45_takes_weights_that_add_up_to_one_as_shares(patients):
    X, y = patients
    model = C45Classifier().fit(X, y, np.full(len(y), 1 / len(y)))
    assert model.to_text() == C45Classifier().fit(X, y).to_text()
    assert model.get_n_leaves() > 1


@pytest.mark.parametrize("total", [1e-9, 3, 50])
def test_c45_refuses_weights_that_are_too_few_cases(patients, total):
    X, y = patients
    with pytest.raises(ValueError, match="Scale them to a mean of 1"):
        C45Classifier().fit(X, y, np.full(len(y), total / len(y)))


def test_c45_refuses_to_divide_heavy_rows_without_end():
    rng = np.random.default_rng(0)
    X = np.where(rng.random((3000, 8)) < 0.6, np.nan, rng.normal(size=(3000, 8)))
    with pytest.raises(ValueError, match="scale sample_weight to a mean of 1"):
        C45Classifier().fit(X, rng.integers(2, size=len(X)), np.full(len(X), 1e9))
