"""Forests among scikit-learn's tools, on disk, in memory, under Ctrl-C and on bad input."""

import pickle
import signal
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn import ensemble
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import train_test_split
from sklearn.utils.estimator_checks import parametrize_with_checks

from fasttree import ExtraTreesClassifier, RandomForestClassifier
from fasttree.prediction import predictor
from tests.conftest import smooth_problem
from tests.helpers.forests import NO_BOOTSTRAP_CAN_MEET, assert_same_forest, both_forests, trees_of
from tests.helpers.processes import output, posix_only, python

# Alternating labels peel off one row a level, so each of the last trees would take many minutes.
INTERRUPTED = """
import signal, sys
import numpy as np
from fasttree import RandomForestClassifier

signal.signal(signal.SIGINT, signal.default_int_handler)
X, y = np.arange(1e6).reshape(-1, 1), np.arange(1_000_000) % 2
model = RandomForestClassifier(2, bootstrap=False, max_depth=3, n_jobs=int(sys.argv[1])).fit(X, y)
model.set_params(max_depth=None).fit(X[:100], y[:100])
try:
    print("fitting", flush=True)
    model.fit(X, y)
except KeyboardInterrupt:
    print("interrupted", model.estimators_[1].get_n_leaves())
"""  # and the process can end only once its threads have stopped


@parametrize_with_checks(
    [RandomForestClassifier(5), ExtraTreesClassifier(5)],
    expected_failed_checks=lambda forest: NO_BOOTSTRAP_CAN_MEET if forest.bootstrap else {},
)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_the_two_forests_are_siblings_that_differ_in_one_default():
    assert not isinstance(ExtraTreesClassifier(), RandomForestClassifier)
    expected = RandomForestClassifier(7, bootstrap=False).get_params()
    assert ExtraTreesClassifier(7).get_params() == expected
    assert repr(clone(ExtraTreesClassifier(bootstrap=True))).endswith("Classifier(bootstrap=True)")


@both_forests
def test_a_pickle_takes_under_32_bytes_a_node_however_the_forest_was_used(Forest):
    X, y = smooth_problem(5000)
    forest = Forest(10).fit(X, y)
    size = len(pickle.dumps(forest))
    assert size < 32 * sum(tree.node_count for tree in trees_of(forest))
    assert_same_forest(pickle.loads(pickle.dumps(forest)), forest, X)
    assert len(pickle.dumps(forest)) == size


@pytest.mark.parametrize(
    "params",
    [{"bootstrap": False}, {"oob_score": True, "voting": "weighted", "class_weight": "balanced"}],
    ids=str,
)
def test_memory_does_not_grow_with_rows_times_trees(params, monkeypatch):
    X, y = smooth_problem(30_000)
    monkeypatch.setattr(predictor, "_WALKS_PER_CALL", 4 * len(y))  # each takes a byte

    def peak_bytes(n_trees):
        tracemalloc.start()
        try:
            forest = RandomForestClassifier(n_trees, max_depth=2, n_jobs=1, **params)
            forest.fit(X, y).predict_proba(X)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak_bytes(1)  # loads the kernels
    assert peak_bytes(64) - peak_bytes(4) < 60 * len(y) / 4


def test_several_python_threads_at_once():
    X, y = smooth_problem(5000)
    expected = RandomForestClassifier(5, oob_score=True, random_state=0, n_jobs=2).fit(X, y)
    with ThreadPoolExecutor(4) as pool:
        probabilities = pool.map(expected.predict_proba, [X] * 4)
        forests = pool.map(lambda _: clone(expected).fit(X, y), range(4))
    for forest, found in zip(forests, probabilities, strict=True):
        assert_same_forest(forest, expected, X)
        assert_array_equal(found, forest.predict_proba(X))


@posix_only
@pytest.mark.parametrize("n_jobs", [2, 4])  # a thread on each tree, or two
def test_ctrl_c_ends_a_fit_and_leaves_the_model_as_it_was(n_jobs):
    with python("-c", INTERRUPTED, n_jobs) as process:
        assert process.stdout.readline() == "fitting\n"
        time.sleep(0.5)
        process.send_signal(signal.SIGINT)
        assert output(process, timeout=30) == "interrupted 100"


def test_the_progress_bar_counts_trees(capsys, patients):
    RandomForestClassifier(7).fit(*patients)
    assert capsys.readouterr() == ("", "")
    RandomForestClassifier(7, verbose=True).fit(*patients)
    assert "7/7" in capsys.readouterr().err


@both_forests
@pytest.mark.parametrize(
    "params",
    [
        *({"n_estimators": value} for value in (0, 2.5, None, True)),
        *({"max_samples": value, "bootstrap": True} for value in (0, -0.1, np.nan, "all", 1e8)),
        {"max_samples": 0.5, "bootstrap": False},
        {"oob_score": True, "bootstrap": False},
        {"oob_score": "f1", "bootstrap": True},
        {"voting": "weighted", "bootstrap": False},
        {"voting": "loud"},
        {"bootstrap": "no"},
        {"warm_start": None},
        {"class_weight": "even"},
        {"class_weight": {"ill": 0, "well": 0}},
        {"max_features": 0},
        {"criterion": "squared_error"},
        {"monotonic_cst": [2, 0, 0]},
        {"cost_matrix": [[0]]},
        {"prior": 0.5},
        {"n_jobs": 0},
        {"random_state": -1},
    ],
    ids=str,
)
def test_a_bad_parameter_is_named_and_the_model_stays(Forest, patients, params):
    X, y = patients
    forest = Forest(2).fit(X, y)
    trees = trees_of(forest)
    with pytest.raises(ValueError, match=next(iter(params))):
        forest.set_params(**params).fit(X, y)
    assert trees_of(forest) == trees


@both_forests
def test_bad_data_is_named_and_the_model_stays(Forest, patients):
    X, y = patients
    forest, ones = Forest(2).fit(X, y), np.ones(len(y))
    expected = forest.predict_proba(X)
    for arguments, message in [
        ((X[:0], y[:0]), "0 sample"),
        ((X, y[1:]), "299"),
        ((X, ones / 2), "continuous"),
        ((X, np.column_stack([y, y])), "multi-output"),
        ((X, [None, *y[1:]]), "row 0"),
        *(((X, y, bad), "sample_weight") for bad in (-ones, 0 * ones, np.nan * ones, ones[1:])),
    ]:
        with pytest.raises(ValueError, match=message):
            forest.fit(*arguments)
    for bad in (X.drop(columns="age"), X.assign(age="old")):
        with pytest.raises((TypeError, ValueError), match="age"):
            forest.predict(bad)
    assert_array_equal(forest.predict_proba(X), expected)


def test_permutation_importance_needs_the_bags(patients):
    X, y = patients
    with pytest.raises(NotFittedError):
        RandomForestClassifier().oob_permutation_importance(X, y)
    with pytest.raises(ValueError, match="bootstrap=True"):
        ExtraTreesClassifier(2).fit(X, y).oob_permutation_importance(X, y)
    forest = RandomForestClassifier(2).fit(X, y)
    for arguments in [(X[1:], y[1:]), (X[::-1], y[::-1]), (X, y, X["age"])]:
        with pytest.raises(ValueError, match="fitted with"):
            forest.oob_permutation_importance(*arguments)


@pytest.mark.parametrize(
    ("Forest", "name"),
    [
        (RandomForestClassifier, "adult"),
        (RandomForestClassifier, "connect-4"),
        (RandomForestClassifier, "covertype-93k"),
        (ExtraTreesClassifier, "adult"),
    ],
)
def test_accuracy_keeps_up_on_real_data(load_data, Forest, name):
    X, y = load_data(f"large/{name}")
    text = [c for c in X if not pd.api.types.is_numeric_dtype(X[c])]
    X = X.astype(dict.fromkeys(text, "category"))
    codes = X.assign(**{c: X[c].cat.codes for c in text}).to_numpy(dtype=np.float32)
    y = pd.factorize(y)[0]
    train, test = train_test_split(np.arange(len(y)), test_size=0.5, random_state=0)
    ours = Forest(20, random_state=0).fit(X.iloc[train], y[train])
    peer = getattr(ensemble, Forest.__name__)(20, random_state=0, n_jobs=-1)
    floor = peer.fit(codes[train], y[train]).score(codes[test], y[test]) - 0.005
    assert ours.score(X.iloc[test], y[test]) >= floor
