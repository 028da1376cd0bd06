"""The rule list: against the naive steps, against its tree, and as an estimator."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.utils.estimator_checks import parametrize_with_checks

from fasttree import C45Classifier, RuleListClassifier
from fasttree.learners.rule_lists import bitsets, subsets
from tests.conftest import assert_probabilities, column, make_problem, smooth_problem
from tests.helpers.rule_lists import assert_follows_the_steps


@pytest.mark.parametrize("weights", ["none", "whole", "dyadic", "real"])
@pytest.mark.parametrize("seed", range(12))
def test_follows_the_naive_steps(seed, weights):
    shape = {"classes": 2 + seed % 4, "levels": (2, 3, 6), "missing": 0.15 * (seed % 2)}
    problem = make_problem(seed, 40 + 45 * seed, weights=weights, **shape)
    assert_follows_the_steps(*problem, [0.25, 0.05, 0.5][seed % 3], 1 + seed // 6)


@pytest.mark.parametrize("classes", [2, 6])
def test_batches_jobs_and_pauses_change_nothing(classes, monkeypatch):
    monkeypatch.setattr(bitsets, "MOST_WORDS", 600)
    monkeypatch.setattr(bitsets, "_WORDS_PER_JOB", 50)
    monkeypatch.setattr(subsets, "_TRIALS_PER_CALL", 1)
    X, y = smooth_problem(1500, classes=classes)
    assert_follows_the_steps(X.astype(float), y, None)


def test_threads_change_nothing():
    X, y = smooth_problem(30_000, classes=3)
    one, three = (RuleListClassifier(n_jobs=n_jobs).fit(X, y) for n_jobs in (1, 3))
    assert one.to_text() == three.to_text()
    assert_array_equal(one.predict_proba(X), three.predict_proba(X))
    assert_array_equal(one.predict(X), one.predict_proba(X).argmax(axis=1))


@pytest.mark.parametrize("settings", [{}, {"prior": 3}, {"cost_matrix": [[0, 1], [4, 0]]}])
def test_unpruned_rules_predict_as_their_tree(patients, settings):
    X, y = patients
    rules = RuleListClassifier(prune=False, **settings).fit(X, y)
    tree = C45Classifier(prune=False, **settings).fit(X, y)
    assert len(rules.rules_) == tree.get_n_leaves() + 1
    assert_array_equal(rules.predict(X.dropna()), tree.predict(X.dropna()))
    assert_allclose(rules.predict_proba(X.dropna()), tree.predict_proba(X.dropna()))
    assert_probabilities(rules.predict_proba(X))


@pytest.mark.parametrize("prune", [True, False])
def test_missing_values_and_unseen_levels_reach_the_default(patients, prune):
    model = RuleListClassifier(prune=prune).fit(*patients)
    unknown = pd.DataFrame({"dose": np.nan, "ward": ["attic", None], "age": np.nan})
    assert list(model.apply(unknown)) == [len(model.rules_) - 1] * 2
    assert model.to_text().splitlines()[-1].startswith("otherwise -> ")
    assert_probabilities(model.predict_proba(unknown))


def test_weights_count_as_copies(patients):
    X, y = patients
    weights = np.random.default_rng(0).integers(4, size=len(y))
    copies = np.repeat(np.arange(len(y)), weights)
    weighted = RuleListClassifier().fit(X, y, weights)
    copied = RuleListClassifier().fit(X.iloc[copies], y[copies])
    assert [r.conditions for r in weighted.rules_] == [r.conditions for r in copied.rules_]
    assert_allclose(weighted.predict_proba(X), copied.predict_proba(X))


@pytest.mark.parametrize("scale", [0.5, 1e12])
def test_extreme_weights_give_probabilities(patients, scale):
    X, y = patients
    weights = scale * np.random.default_rng(0).uniform(1, 2, len(y))
    assert_probabilities(RuleListClassifier().fit(X, y, weights).predict_proba(X))


@pytest.mark.parametrize("prune", [True, False])
@pytest.mark.parametrize("y", [[0] * 6, [0, 1, 1, 0, 1, 1]])
def test_nothing_to_split_leaves_only_the_default(y, prune):
    model = RuleListClassifier(prune=prune).fit(column([7] * 6), y)
    assert [rule.conditions for rule in model.rules_] == [()]
    assert list(model.predict(column([7, 8]))) == [y[-1]] * 2


def test_integers_past_the_floats_stay_apart():
    X = column([2**62 + 1] * 20 + [2**62 + 2] * 20 + [2**62 + 3] * 20)
    y = np.repeat([0, 1, 2], 20)
    assert_array_equal(RuleListClassifier().fit(X, y).predict(X), y)


@pytest.mark.parametrize(
    "setting",
    [
        {"confidence": 0.001},
        {"min_cases": 40},
        {"prune": False},
        {"max_depth": 1},
        {"class_weight": {"ill": 9}},
        {"categorical_features": ["ward", "age"]},
        {"cost_matrix": [[0, 100], [1, 0]]},
        {"prior": [500, 1]},
    ],
    ids=str,
)
def test_each_parameter_does_something(patients, setting):
    plain = RuleListClassifier().fit(*patients)
    assert RuleListClassifier(**setting).fit(*patients).to_text() != plain.to_text()


def test_costs_leave_the_probabilities(patients):
    X, y = patients
    costly = RuleListClassifier(cost_matrix=[[0, 100], [1, 0]]).fit(X, y)
    assert_array_equal(costly.predict_proba(X), RuleListClassifier().fit(X, y).predict_proba(X))


def test_verbose_shows_the_pruning(patients, capsys):
    RuleListClassifier(verbose=True).fit(*patients)
    assert "Pruning" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("confidence", 0),
        ("confidence", 0.6),
        ("confidence", "high"),
        ("min_cases", 0),
        ("prune", "yes"),
        ("max_depth", -1),
        ("class_weight", "even"),
        ("cost_matrix", [[1]]),
        ("prior", 0.5),
        ("n_jobs", 0),
    ],
)
def test_a_bad_parameter_is_named_and_leaves_the_model(patients, name, value):
    model = RuleListClassifier().fit(*patients)
    before = model.to_text()
    with pytest.raises(ValueError, match=name):
        model.set_params(**{name: value}).fit(*patients)
    assert model.to_text() == before


def test_pickles_with_its_rules(patients):
    X, y = patients
    model = RuleListClassifier().fit(X, y)
    copy = pickle.loads(pickle.dumps(model))
    assert copy.to_rules() is copy.rules_
    assert copy.to_text() == model.to_text()
    assert_array_equal(copy.predict(X[X.columns[::-1]]), model.predict(X))


def test_finds_the_concept_of_the_first_monk(load_data):
    model = RuleListClassifier().fit(*load_data("small/monks-1-train"))
    assert model.score(*load_data("small/monks-1-test")) == 1


@parametrize_with_checks([RuleListClassifier(), RuleListClassifier(prune=False)])
def test_is_a_scikit_learn_estimator(estimator, check):
    check(estimator)
