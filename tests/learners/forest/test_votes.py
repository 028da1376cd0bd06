"""What forests predict and report, against slow versions made from their trees."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.metrics import balanced_accuracy_score

from fasttree import RandomForestClassifier
from fasttree.prediction.answers import walk_rows
from fasttree.prediction.walkers import Wanted
from tests.conftest import assert_probabilities, make_problem, smooth_problem
from tests.helpers.forests import SAMPLING, bags_of, both_forests, grow
from tests.helpers.oracle import new_rows

every_voting = pytest.mark.parametrize("voting", ["soft", "hard", "weighted"])


def slow_votes(forest, problem, X):
    """[tree, row, class] votes, each times its tree's weight."""
    shares = np.array([view.predict_proba(X) for view in forest.estimators_])
    if forest.voting == "soft":
        return shares
    votes = np.eye(forest.n_classes_)[shares.argmax(axis=2)]
    if forest.voting == "hard":
        return votes
    X, y, weights, _ = problem
    accuracies = [
        np.average(view.predict_proba(X).argmax(axis=1) == y, weights=weights * (counts == 0))
        for view, counts in zip(forest.estimators_, bags_of(forest, y, weights), strict=True)
    ]
    return votes * np.array(accuracies)[:, None, None]


def as_shares(sums):
    with np.errstate(invalid="ignore"):
        return sums / sums.sum(axis=1, keepdims=True)


@both_forests
@every_voting
@pytest.mark.parametrize("levels", [[], [5, 70]], ids=["matrix", "levels"])
@pytest.mark.parametrize("params", [{}, {"max_depth": 4}, {"prior": [1, 2, 5]}], ids=str)
def test_voting(Forest, voting, levels, params):
    problem = make_problem(0, 400, levels=levels, missing=0.1, weights="real")
    forest = grow(problem, 7, Forest, bootstrap=True, voting=voting, **params)
    X = new_rows(problem.X)
    probabilities = forest.predict_proba(X)
    assert_allclose(probabilities, as_shares(slow_votes(forest, problem, X).sum(axis=0)))
    assert_array_equal(forest.predict(X), probabilities.argmax(axis=1))
    assert_allclose(np.exp(forest.predict_log_proba(X)), probabilities)


@every_voting
def test_costs_set_the_labels_and_leave_the_probabilities(voting):
    problem, costs = make_problem(0, 400), np.array([[0, 1, 1], [7.3, 0, 1], [1, 2.9, 0]])
    plain = grow(problem, 7, max_depth=3, voting=voting)
    forest = grow(problem, 7, max_depth=3, voting=voting, cost_matrix=costs)
    probabilities, labels = plain.predict_proba(problem.X), forest.predict(problem.X)
    assert_array_equal(forest.predict_proba(problem.X), probabilities)
    assert_array_equal(labels, (probabilities @ costs).argmin(axis=1))
    assert (labels != plain.predict(problem.X)).any()


@every_voting
@pytest.mark.parametrize("classes", [2, 3, 12])
@pytest.mark.parametrize("columns", [4, 300], ids=["as keys", "as floats"])
def test_skipping_trees_changes_no_label(voting, classes, columns):
    X, y = smooth_problem(7000, columns=columns, classes=classes)
    forest = RandomForestClassifier(20, min_samples_leaf=2, voting=voting, random_state=0)
    model = forest.fit(X[:5000], y[:5000])._model
    votes, sums = (walk_rows(model, np.asarray, way, 1, X) for way in (Wanted.VOTES, Wanted.SUMS))
    assert (votes != sums).any()
    assert_array_equal(forest.predict(X), forest.predict_proba(X).argmax(axis=1))


@pytest.mark.parametrize("classes", [9, 16, 17, 40])
@pytest.mark.parametrize("voting", ["soft", "weighted"])
def test_shallow_trees_of_many_classes_give_a_row_the_same_bits_in_any_batch(classes, voting):
    X, y = smooth_problem(1000, classes=classes)
    forest = RandomForestClassifier(12, max_depth=7, voting=voting, random_state=0).fit(X, y)
    by_few = [forest.predict_proba(rows) for rows in np.split(X, 50)]
    assert_array_equal(forest.predict_proba(X), np.concatenate(by_few))


def test_tied_votes_go_to_the_first_class():
    X, y = smooth_problem(300)
    forest = RandomForestClassifier(2, random_state=0).fit(X, y)
    assert set(forest.predict(X)[forest.predict_proba(X)[:, 0] == 0.5]) == {0}


@pytest.mark.parametrize("n_trees", [1, 7, 300])  # more than there are walks in flight
@pytest.mark.parametrize("convert", [np.asarray, np.asfortranarray, pd.DataFrame, sparse.csr_array])
def test_a_row_predicts_the_same_in_any_batch(n_trees, convert):
    X, y = smooth_problem(2500, classes=3)
    forest = RandomForestClassifier(n_trees, max_depth=5, n_jobs=1).fit(X[:100], y[:100])
    expected = forest.predict_proba(X)
    for n_rows in (1, 2, 100, 129, 257, 2500):
        found = forest.set_params(n_jobs=3).predict_proba(convert(X[-n_rows:]))
        assert_array_equal(found, expected[-n_rows:])


@both_forests
def test_apply_and_decision_path(Forest, patients):
    X, y = patients
    forest = Forest(4).fit(X, y)
    paths, bounds = forest.decision_path(X)
    for i, view in enumerate(forest.estimators_):
        assert_array_equal(forest.apply(X)[:, i], view.apply(X))
        own = paths[:, bounds[i] : bounds[i + 1]].toarray()
        assert_array_equal(own, view.decision_path(X).toarray())
        assert set(view.predict(X)) == {"ill", "well"}


@both_forests
def test_columns_and_levels_are_matched_by_name(Forest, patients):
    X, y = patients
    forest = Forest(10, random_state=0).fit(X, y)
    wards = pd.Categorical(X["ward"], ["west", "attic", "south", "north", "east"])
    other = X.assign(ward=wards, extra=1).iloc[:, ::-1]
    assert_array_equal(forest.predict_proba(other), forest.predict_proba(X))
    unseen = forest.predict_proba(X.assign(ward="attic"))
    assert_array_equal(unseen, forest.predict_proba(X.assign(ward=None)))
    assert_probabilities(unseen)


@both_forests
@pytest.mark.parametrize(
    "y",
    [np.arange(300) < 100, np.array(["a"] * 300), np.arange(300), np.minimum(np.arange(300), 2)],
    ids=["boolean", "one class", "300 classes", "classes of one row"],
)
def test_labels(Forest, y):
    X = smooth_problem(300)[0]
    forest = Forest(30, random_state=0).fit(X, y)
    assert_array_equal(forest.classes_, np.unique(y))
    assert forest.predict(X).dtype == y.dtype
    assert forest.score(X, y) > 0.99
    assert_probabilities(forest.predict_proba(X))


@every_voting
@pytest.mark.parametrize("sampling", SAMPLING, ids=str)
def test_out_of_bag_probabilities_and_score(voting, sampling):
    problem = make_problem(1, 300, levels=[6], missing=0.1, weights="real")
    X, y, weights, _ = problem
    forest = grow(problem, 5, oob_score=True, voting=voting, min_samples_leaf=3, **sampling)
    is_out = (bags_of(forest, y, weights) == 0) & (weights > 0)
    votes = slow_votes(forest, problem, X) * is_out[:, :, None]
    assert_allclose(forest.oob_decision_function_, as_shares(votes.sum(axis=0)))
    is_right = forest.oob_decision_function_.argmax(axis=1) == y
    expected = np.average(is_right, weights=weights * is_out.any(axis=0))
    assert forest.oob_score_ == pytest.approx(expected)


@both_forests
@pytest.mark.parametrize("sampling", [*SAMPLING, {"voting": "weighted"}], ids=str)
@pytest.mark.parametrize("n_trees", [2, 15])
def test_coin_flips_score_a_half_out_of_bag(Forest, sampling, n_trees):
    rng = np.random.default_rng(0)
    problem = rng.normal(size=(3000, 3)), rng.integers(2, size=3000), None, []
    forest = grow(problem, n_trees, Forest, bootstrap=True, oob_score=True, **sampling)
    assert forest.oob_score_ == pytest.approx(0.5, abs=0.06)


def test_out_of_bag_with_a_metric_and_then_without(patients):
    X, y = patients
    forest = RandomForestClassifier(40, oob_score=balanced_accuracy_score, random_state=0).fit(X, y)
    predicted = forest.classes_[forest.oob_decision_function_.argmax(axis=1)]
    assert forest.oob_score_ == balanced_accuracy_score(y, predicted)
    assert not hasattr(forest.set_params(oob_score=False).fit(X, y), "oob_score_")


def test_no_row_out_of_bag():
    with pytest.warns(UserWarning, match="No row was out of bag"):
        forest = RandomForestClassifier(3, oob_score=True, voting="weighted").fit([[0]], ["a"])
    assert np.isnan(forest.oob_score_)
    assert_array_equal(forest.predict_proba([[1]]), [[1]])
    with pytest.raises(ValueError, match="No row is out of bag"):
        forest.oob_permutation_importance([[0]], ["a"])


@both_forests
def test_impurity_importances_are_the_mean_of_the_trees_that_split(Forest):
    X, y = smooth_problem(200)
    forest = Forest(30, bootstrap=True, max_samples=3, random_state=0).fit(X, y)
    each = [view.feature_importances_ for view in forest.estimators_ if view.get_depth()]
    assert 0 < len(each) < 30
    assert_allclose(forest.feature_importances_, np.mean(each, axis=0))
    assert_array_equal(Forest(2).fit(X, y * 0).feature_importances_, np.zeros(5))


@pytest.mark.parametrize("is_weighted", [False, True])
def test_permutation_importances(is_weighted):
    rng = np.random.default_rng(0)
    X, y = smooth_problem(3000)
    X[:, 3], X[:, 4] = 7, rng.integers(4, size=3000)
    y[X[:, 4] == 2] = 1
    weights = np.where(X[:, 1] > 0, 5.0, 1.0) if is_weighted else None
    forest = grow((X, y, weights, [4]), 12, n_jobs=1)
    drops = np.zeros((5, 12))
    for i, counts in enumerate(bags_of(forest, y, weights)):
        view, rows = forest.estimators_[i], np.flatnonzero(counts == 0)
        truth = y[rows], weights[rows] if is_weighted else None
        for j in range(5):
            shuffled = X[rows]
            rng.shuffle(shuffled[:, j])
            drops[j, i] = view.score(X[rows], *truth) - view.score(shuffled, *truth)
    found = forest.oob_permutation_importance(X, y, weights)
    assert_allclose(found.importances_mean, drops.mean(axis=1), atol=0.02)
    assert (found.importances_mean[[0, 1, 2, 4]] > 0.04).all()
    assert not found.importances[3].any()
    assert_allclose(found.importances_std, found.importances.std(axis=1))
    again = forest.set_params(n_jobs=3).oob_permutation_importance(X, y, weights)
    assert_array_equal(again.importances, found.importances)


def test_noise_has_impurity_importance_but_no_permutation_importance():
    X, y = smooth_problem(3000)
    forest = RandomForestClassifier(20, random_state=0).fit(X, y)
    assert (forest.feature_importances_[3:] > 0.03).all()
    assert_allclose(forest.oob_permutation_importance(X, y).importances_mean[3:], 0, atol=0.01)
