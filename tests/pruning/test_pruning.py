"""Pruning, against brute force and scikit-learn."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold, StratifiedKFold, train_test_split
from sklearn.tree import DecisionTreeClassifier as SklearnTree

from fasttree import C45Classifier, DecisionTreeClassifier, DecisionTreeRegressor
from fasttree.prediction.answers import predictor_of
from fasttree.pruning import c45
from fasttree.pruning.pessimistic import make_pessimism
from fasttree_kernels.prune.pessimism import leaf_estimates
from tests.conftest import assert_identical, fit, fit_problem, make_problem, smooth_problem
from tests.helpers.subtrees import assert_ccp_alpha_is_cheapest, assert_reduced_error_is_best

METHODS = ["reduced_error", "pessimistic", "cost_complexity"]


@pytest.mark.parametrize("seed", range(24))
def test_reduced_error_finds_the_smallest_best_subtree(seed):
    assert_reduced_error_is_best(seed)


@pytest.mark.parametrize("seed", range(24))
def test_ccp_alpha_finds_the_smallest_cheapest_subtree(seed):
    assert_ccp_alpha_is_cheapest(seed)


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
@pytest.mark.parametrize("seed", range(4))
def test_the_path_is_scikit_learns(criterion, seed):
    rng = np.random.default_rng(seed)
    X, y = rng.permutation(400)[:, None], rng.integers(3, size=400)  # one column, so no ties
    weights = rng.integers(2**15, 2**17, 400) / 2**16  # or rounding has it split pure nodes
    ours, peer = DecisionTreeClassifier(criterion=criterion), SklearnTree(criterion=criterion)
    path, expected = (m.cost_complexity_pruning_path(X, y, weights) for m in (ours, peer))
    assert_allclose(path.ccp_alphas, expected.ccp_alphas, atol=1e-10)
    assert_allclose(path.impurities, expected.impurities, atol=1e-10)
    for alpha in path.ccp_alphas[::25] * 1.0001:
        for model in (ours, peer):
            model.set_params(ccp_alpha=alpha).fit(X, y, weights)
        assert_allclose(ours.predict_proba(X), peer.predict_proba(X), atol=1e-10)


@pytest.mark.parametrize("cv", [3, KFold(4, shuffle=True, random_state=0)], ids=["3", "KFold"])
def test_cross_validation_picks_the_alpha_of_fewest_errors(cv):
    X, y = smooth_problem(300)
    model = fit(X, y, pruning="cost_complexity", cv=cv)
    splits = (StratifiedKFold(cv, shuffle=True, random_state=0) if cv == 3 else cv).split(X, y)
    folds = [(fit(X[train], y[train]), test) for train, test in splits]

    def errors(alpha):
        pruned = [(tree.prune("cost_complexity", ccp_alpha=alpha), test) for tree, test in folds]
        return sum((tree.predict(X[test]) != y[test]).sum() for tree, test in pruned)

    ends = np.unique(model.cost_complexity_pruning_path(X, y).ccp_alphas)[1:]
    assert errors(model.ccp_alpha_) == min(map(errors, np.sqrt(ends[:-1] * ends[1:])))
    assert_identical(model, fit(X, y, ccp_alpha=model.ccp_alpha_))
    assert_identical(model, fit(X, y).prune("cost_complexity", X, y, cv=cv))


@pytest.mark.parametrize("Tree", [DecisionTreeClassifier, DecisionTreeRegressor])
def test_cross_validation_keeps_the_splits_of_a_sorted_table(Tree):
    X = np.repeat(np.arange(10), 20)[:, np.newaxis]
    y = X[:, 0] % 2
    assert Tree(pruning="cost_complexity").fit(X, y).score(X, y) == 1
    assert Tree(pruning="cost_complexity", cv=KFold(5)).fit(X, y).score(X, y) < 1


def test_alpha_by_held_out_rows():
    (X, y), held = smooth_problem(400), smooth_problem(400, seed=1)
    model = fit(X, y)
    alphas = model.cost_complexity_pruning_path(X, y).ccp_alphas * 1.0001
    best = max(model.prune("cost_complexity", ccp_alpha=alpha).score(*held) for alpha in alphas)
    assert model.prune("cost_complexity", *held).score(*held) == best


def test_upper_limits_of_errors():
    weights, out = np.array([[6.0, 0], [15, 1], [90, 10], [0, 0]]), np.empty(4)
    leaf_estimates(weights, make_pessimism(fit([[0], [1]], [0, 1]).tree_, 0.25, None), out)
    assert_allclose(out, [1.2378, 2.4757, 12.7496, 0], atol=1e-4)


@pytest.mark.parametrize("method", METHODS)
def test_what_changes_no_pruned_tree(method):
    X, y = smooth_problem(600)
    weights = np.random.default_rng(0).uniform(0.5, 2, 600) * (np.arange(600) % 5 > 0)
    params, kept = {"pruning": method, "random_state": 0}, weights > 0
    model = fit(X, y, weights, **params)
    assert 1 < model.tree_.node_count < fit(X, y, weights).tree_.node_count
    assert_identical(model, fit(X, y, weights, n_jobs=3, **params))
    assert_identical(model, pickle.loads(pickle.dumps(model)))
    for other in (
        fit(X, y, weights / 1024, **params),
        fit(X[kept], y[kept], weights[kept], **params),
    ):
        assert_array_equal(other.tree_.threshold, model.tree_.threshold)


@pytest.mark.parametrize("method", METHODS)
def test_costs_keep_the_splits_that_find_a_dear_class(method):
    rng = np.random.default_rng(0)
    X = rng.integers(2, size=(3000, 1))
    y = rng.random(3000) < np.where(X[:, 0], 0.3, 0.01)
    assert fit(X, y, pruning=method).get_n_leaves() == 1
    for scale in (1, 1e-6):
        costs = scale * np.array([[0, 1], [10, 0]])
        assert_array_equal(fit(X, y, pruning=method, cost_matrix=costs).predict(X), X[:, 0])
    assert C45Classifier(cost_matrix=costs).fit(X, y).get_n_leaves() == 2


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("missing", ["learn", "fractional"])
def test_multiway_trees_are_pruned(method, missing):
    problem = make_problem(1, 500, levels=[4, 9], missing=0.2, weights="real")
    params = {"categorical_split": "multiway", "missing": missing, "random_state": 0}
    model = fit_problem(problem, pruning=method, **params)
    assert 1 < model.get_n_leaves() < fit_problem(problem, **params).get_n_leaves()
    assert_allclose(model.predict_proba(problem.X).sum(axis=1), 1)


def test_held_out_rows_spread_as_training_rows_do():
    X, y, _, _ = problem = make_problem(2, 700, levels=[4], missing=0.3)
    model = fit_problem(problem, missing="fractional", max_depth=5)._model
    table = model.schema.read(X, predictor_of(model).used_columns)
    weights = predictor_of(model).weigh_leaves(
        table, y.astype(np.uint16), np.ones(700), model.head.n_outputs, None
    )
    assert_allclose(model.tree.summed_up(weights), model.tree.class_weights, atol=1e-6)


def test_raising_finds_more_room(monkeypatch):
    X, y, _, categorical = make_problem(3, 600, levels=[4, 9], missing=0.3)
    expected = C45Classifier(categorical_features=categorical).fit(X, y)
    monkeypatch.setattr(c45, "_PARTS_PER_ROW", 1)
    assert_identical(C45Classifier(categorical_features=categorical).fit(X, y), expected)


def test_pruning_leaves_the_estimator_alone(patients):
    model = fit(*patients)
    tree, pruned = model.tree_, model.prune("pessimistic")
    assert model.tree_ is tree
    assert_identical(pruned, fit(*patients, pruning="pessimistic"))
    assert model.prune("pessimistic", confidence=0.001).get_n_leaves() < pruned.get_n_leaves()


def test_rows_of_an_unknown_class_do_not_count(patients):
    X, y = patients
    model, other = fit(X[:200], y[:200]), np.where(np.arange(300) < 200, "new", y)
    expected = model.prune("reduced_error", X[200:], y[200:])
    assert_identical(model.prune("reduced_error", X, other), expected)


def test_a_tree_5000_deep():
    X, y = np.arange(5001)[:, None], np.arange(5001) % 2
    model = fit(X, y)
    assert model.prune("reduced_error", X, y).get_depth() == model.get_depth() == 5000
    assert model.prune("cost_complexity", X, y).get_depth() == 5000
    assert model.prune("pessimistic").get_depth() < 5000


BAD_PARAMETERS = {
    "pruning": ["best", True],
    "pruning_loss": ["auc", None],
    "validation_fraction": [0, 1, "a third"],
    "cv": [1, "five", None, 2.5, 1000, [], [([0], [300])]],
    "ccp_alpha": [-1, np.nan, None],
    "significance": [0, 1, np.nan, "5%"],
}


@pytest.mark.parametrize("name", BAD_PARAMETERS)
def test_bad_parameters_are_named(patients, name):
    model = fit(*patients)
    tree = model.tree_
    for value in BAD_PARAMETERS[name]:
        with pytest.raises(ValueError, match=name):
            model.set_params(**{"pruning": "cost_complexity", name: value}).fit(*patients)
    assert model.tree_ is tree


def test_what_would_be_ignored_is_not(patients):
    with pytest.warns(UserWarning, match="pruning_loss has no effect"):
        model = fit(*patients, pruning_loss="log_loss")
    with pytest.raises(ValueError, match="does not use X"):
        model.prune("pessimistic", *patients)
    with pytest.raises(ValueError, match="does not use confidence"):
        model.prune("reduced_error", *patients, confidence=0.1)
    with pytest.raises(ValueError, match="needs X and y"):
        model.prune("cost_complexity")


def test_gains_on_adult(load_data):
    X, X_test, y, y_test = train_test_split(*load_data("large/adult"), random_state=0)
    whole = fit(X, y)
    for method, gain, share in zip(METHODS, [0.03, 0.02, 0.03], [0.2, 0.5, 0.1], strict=True):
        model = fit(X, y, pruning=method, random_state=0)
        assert model.score(X_test, y_test) > whole.score(X_test, y_test) + gain
        assert model.tree_.node_count < share * whole.tree_.node_count


@pytest.mark.parametrize("method", ["reduced_error", "cost_complexity"])
def test_log_loss_keeps_a_tree_for_a_rare_class(load_data, method):
    X, y = load_data("large/diabetes-130")
    X, X_test, y, y_test = train_test_split(X, y == "<30", random_state=0)
    model = fit(X, y, pruning=method, pruning_loss="log_loss", random_state=0)
    assert roc_auc_score(y_test, model.predict_proba(X_test)[:, 1]) > 0.63
