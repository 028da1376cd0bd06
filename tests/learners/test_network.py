import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_wine
from sklearn.metrics import mutual_info_score
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import CategoricalNB
from sklearn.utils.estimator_checks import parametrize_with_checks

import fasttree as ft
from tests.helpers.damage import assert_refused, kept
from tests.helpers.model_kinds import mixed_table
from tests.helpers.networks import drawn, skeleton


@parametrize_with_checks([ft.BayesNetworkClassifier(), ft.BayesNetworkClassifier("naive")])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("alpha", [1, 0.25])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_the_naive_form_equals_categorical_nb(alpha, is_weighted):
    rng = np.random.default_rng(0)
    X, weights = rng.integers([2, 5, 40], size=(900, 3)), rng.random(900) if is_weighted else None
    y = (X.sum(axis=1) + rng.integers(9, size=900)) // 20
    ours = ft.BayesNetworkClassifier("naive", prior=alpha + 1).fit(X, y, weights)
    assert_allclose(
        ours.predict_proba(X), CategoricalNB(alpha=alpha).fit(X, y, weights).predict_proba(X)
    )


def test_the_tree_has_most_information_given_the_class():
    X = drawn(0, 5, 500)
    y = X.pop("c2")

    def information(edges):
        parts = [X[y == label] for label in set(y)]
        return sum(len(p) * mutual_info_score(p[a], p[b]) for p in parts for a, b in edges)

    edges = [e for e in ft.BayesNetworkClassifier().fit(X, y).network_.edges if "class" not in e]
    choices = itertools.combinations(itertools.combinations(X, 2), 3)
    trees = [tree for tree in choices if set().union(*tree) == set(X)]
    assert skeleton(edges) == skeleton(max(trees, key=information))


@pytest.mark.parametrize("structure", ["tree", "naive"])
def test_unknown_values_are_summed_out(structure):
    X = drawn(1, 7, 500)
    y = X.pop("c0")
    model = ft.BayesNetworkClassifier(structure).fit(X, y)
    asked = X[:40].mask(np.random.default_rng(0).random((40, 6)) < 0.4).fillna({"c1": 77})
    known = [{k: v for k, v in row.items() if v < 77} for row in asked.to_dict("records")]
    expected = [model.network_.marginal("class", row).to_frame()["probability"] for row in known]
    assert_allclose(model.predict_proba(asked), expected)


def test_a_row_that_no_class_allows_gets_their_shares():
    model = ft.BayesNetworkClassifier("naive", prior=None).fit(
        [[0, 0], [1, 1], [1, 1]], list("abb")
    )
    assert_allclose(model.predict_proba([[0, 1], [0, 0]]), [[1 / 3, 2 / 3], [1, 0]])


def test_measurements_are_learned_with_the_defaults():
    assert cross_val_score(ft.BayesNetworkClassifier(), *load_wine(return_X_y=True)).mean() > 0.85


def test_threads_and_a_progress_bar_change_nothing(capsys):
    X, y = mixed_table(60_000)
    expected = ft.BayesNetworkClassifier(n_jobs=1).fit(X, y).predict_proba(X)
    model = ft.BayesNetworkClassifier(n_jobs=3, verbose=True).fit(X, y)
    assert_array_equal(model.predict_proba(X), expected)
    assert "100%" in capsys.readouterr().err


@pytest.mark.parametrize("wrong", [{"structure": "search"}, {"prior": 0}, {"max_bins": 0}])
def test_a_failed_fit_leaves_the_model(wrong):
    X, y = mixed_table()
    model = ft.BayesNetworkClassifier().fit(X, y)
    expected = model.predict_proba(X)
    with pytest.raises(ValueError, match=next(iter(wrong))):
        model.set_params(**wrong).fit(X[["dose"]], y)
    assert_array_equal(model.predict_proba(X), expected)


def test_a_column_may_be_named_class():
    X, y = mixed_table()
    X = X.rename(columns={"ward": "class"})
    net = ft.BayesNetworkClassifier().fit(X, y).network_
    assert net.columns == (*X, "class_")
    assert np.isfinite(net.log_probability(X.assign(class_=y))).all()


@pytest.mark.parametrize("labels", [None, [7, 3]], ids=str)
def test_the_network_of_columns_without_names_scores_its_own_samples(labels):
    X = np.arange(40).reshape(20, 2) % 3
    X = X if labels is None else pd.DataFrame(X, columns=labels)
    net = ft.BayesNetworkClassifier(prior=None).fit(X, np.arange(20) % 2).network_
    assert np.isfinite(net.log_probability(net.sample(20, 0).iloc[:, ::-1])).all()


def test_a_saved_model_is_whole(tmp_path):
    X, y = mixed_table()
    model = ft.BayesNetworkClassifier(max_bins=4).fit(X, y)
    model.save(tmp_path / "model")
    for other in ft.load(tmp_path / "model"), pickle.loads(pickle.dumps(model)):
        assert_array_equal(other.predict_proba(X), model.predict_proba(X))
        assert other.network_.table("seen").equals(model.network_.table("seen"))


def test_a_damaged_network_is_refused(tmp_path):
    model, path = ft.load(kept("network"))._model, tmp_path / "model"
    assert_refused("network", path, "cycle", parents=np.arange(6))
    assert_refused("network", path, "out of range", parents=model.parents + 9)
    assert_refused("network", path, "tables is not", tables=model.tables[1:])
    assert_refused("network", path, "probabilities", shares=2 * model.shares)
