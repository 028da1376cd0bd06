"""Every kernel against its oracle, on inputs so small that they also run with the JIT off.

`make test-interpreted` measures how much of the kernels these reach. Where a kernel is new or has a
new branch, add a case here.
"""

import dataclasses

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.metrics import mutual_info_score

import fasttree as ft
from fasttree.data import from_arrow, objects, read_training_table
from fasttree.growth.bins import bin_table
from fasttree.learners.neighbors import indexes
from fasttree.prediction import crowns, predictor, walkers
from fasttree.runtime.threads import Team
from fasttree_kernels.predict import turns
from tests.conftest import (
    CRITERIA,
    WEIGHTS,
    Problem,
    assert_identical,
    fit,
    fit_problem,
    make_problem,
    smooth_problem,
)
from tests.distributed.conftest import in_chunks
from tests.helpers import naive, naive_c45
from tests.helpers.boosters import (
    answers,
    assert_equals_naive,
    booster,
    boosting_problem,
    each_loss,
    sparse_problem,
    uneven_weights,
)
from tests.helpers.c45 import assert_same_tree, fit_c45
from tests.helpers.columns import assert_holds, codes
from tests.helpers.forests import SAMPLING, bags_of, grow
from tests.helpers.naive_optimal import best_tree, training_error
from tests.helpers.naive_shapley import assert_follows_the_formula
from tests.helpers.neighbors import SHAPES, assert_same, fit_neighbors, measure_every_pair
from tests.helpers.networks import assert_counts_agree
from tests.helpers.oracle import MODES, assert_equals_oracle, new_rows
from tests.helpers.rule_lists import assert_follows_the_steps
from tests.helpers.subtrees import assert_ccp_alpha_is_cheapest, assert_reduced_error_is_best

# Limits under which a few rows take the paths meant for many.
TIGHT = {
    "max_bins": 4,
    "sample_rows": 5,
    "pairwise_rows": 2,
    "small_rows": 0,
    "max_buckets": 3,
    "subtract_ratio": 0.0,
    "shared_cells": 1,
    "handover_rows": 1,
    "node_buffer": 4,
    "precise_rows": 20,
    "job_bytes": 0,
    "listed_rows": 3,
}


@pytest.fixture
def tighten(monkeypatch):
    def tighten(**limits):
        tuning = dataclasses.replace(ft.runtime.tuning.TUNING, **TIGHT | limits)
        monkeypatch.setattr(ft.runtime.tuning, "TUNING", tuning)

    return tighten


def small_problem(seed, rows=40):
    weights = list(WEIGHTS)[seed // 2 % len(WEIGHTS)]
    shape = {"classes": 2 + seed % 3, "ordered": 2, "levels": [6], "missing": 0.2}
    return make_problem(seed, rows, weights=weights, **shape)


def assert_grows_the_oracles_tree(problem, **params):
    X, y, weights, categorical = problem
    oracle = naive.Tree(categorical_features=categorical, **params).fit(X, y, weights)
    model, rows = fit_problem(problem, n_jobs=2, **params), new_rows(X[:40])
    assert_equals_oracle(model, oracle)
    assert_array_equal(model.apply(rows), oracle.apply(rows))
    assert_allclose(model.predict_proba(rows), oracle.predict_proba(rows), atol=1e-6)


@pytest.mark.parametrize("seed", range(16))
def test_the_grower(seed, tighten):
    if seed % 2:
        tighten(histogram_cells=1 if seed % 3 == 0 else 10**6)
    limits = [{}, {"min_samples_leaf": 3}, {"max_levels_per_split": 2}, {"max_leaf_nodes": 5}]
    params = {"criterion": CRITERIA[seed // 4], "max_depth": 4, **limits[(seed + seed // 4) % 4]}
    assert_grows_the_oracles_tree(small_problem(seed), **params)


@pytest.mark.parametrize("seed", range(15))
def test_regression_and_constraints(seed, tighten):
    if seed % 2:
        tighten(small_rows=8)
    X, y, weights, categorical = small_problem(seed, rows=30)
    y = y + np.random.default_rng(seed).integers(3, size=len(y)) * (y > 0)
    y = np.column_stack([y, 5 - y % 3]) if seed % 5 == 4 else y
    directions = [0 if j in categorical else 1 - 2 * (j % 2) for j in range(X.shape[1])]
    params = [{}, {"min_samples_leaf": 3}, {"monotonic_cst": directions}, {"max_leaf_nodes": 5}, {}]
    criterion = ["squared_error", "poisson", "absolute_error"][seed % 3]
    params = {"criterion": criterion, "categorical_features": categorical, **params[seed % 5]}
    model = ft.DecisionTreeRegressor(max_depth=4, **params).fit(X, y, weights)
    assert_equals_oracle(model, naive.RegressionTree(max_depth=4, **params).fit(X, y, weights))


@pytest.mark.parametrize("direction", [0, 1, -1])
def test_numbers_in_a_sparse_matrix(direction, tighten):
    tighten(sparse_share=1.0)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(30, 3)) * (rng.random((30, 3)) < 0.5)
    y, params = X.sum(axis=1), {"max_depth": 3, "monotonic_cst": [direction] * 3}
    model = ft.DecisionTreeRegressor(**params).fit(sparse.csr_array(X), y)
    assert_equals_oracle(model, naive.RegressionTree(**params).fit(X, y))


@pytest.mark.parametrize("criterion", CRITERIA)
def test_more_values_and_levels_than_bins(criterion):
    X, y = smooth_problem(300, columns=3, classes=3)
    X = np.column_stack([X[:, 0], np.arange(300) % 270])
    assert_grows_the_oracles_tree(Problem(X, y, None, [1]), criterion=criterion, max_depth=2)


@pytest.mark.parametrize("seed", range(len(MODES)))
def test_multiway_splits_and_missing_values(seed, tighten):
    if seed % 2:
        tighten()
    assert_grows_the_oracles_tree(small_problem(seed), max_depth=3, **MODES[seed])


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "sparse"])
def test_dtypes(dtype):
    X = np.random.default_rng(0).integers(5, size=(20, 9))
    y, X = X[:, 0] > X[:, 8], X - 2 * (dtype[0] != "u")
    table = sparse.csc_array(X) if dtype == "sparse" else X.astype(dtype)
    model = fit(table, y)
    assert_equals_oracle(model, naive.Tree().fit(X, y))
    assert_array_equal(model.predict(table), y)


@pytest.mark.parametrize("seed", range(4))
def test_sparse_matrices(seed, tighten):
    X, y, weights, _ = small_problem(seed)
    X[np.random.default_rng(seed).random(X.shape) < 0.6] = 0
    params = [{}, {"min_samples_leaf": 3}, {"splitter": "random"}, {"max_features": 1}][seed]
    params |= {"criterion": CRITERIA[seed], "max_depth": 3, "random_state": 0}
    expected, rows = fit(X, y, weights, **params), sparse.csr_array(X)
    tighten(sparse_share=1.0)
    assert_identical(fit(rows, y, weights, **params), expected)
    assert_array_equal(expected.apply(rows), expected.apply(X))


def test_columns_of_text(monkeypatch):
    for reader in from_arrow, objects:
        monkeypatch.setattr(reader, "MANY_ROWS", 0)
    values = ["a" * size + "b" * (size % 3) for size in range(20)] * 2
    assert_holds(from_arrow.read_column(pa.array(values)), values)
    assert_holds(objects.read_objects(objects.object_array(values)), values)


@pytest.mark.parametrize("dtype", ["u1", "i8"])
def test_small_integers(dtype):
    X = np.random.default_rng(0).integers(5, size=(2300, 1)).astype(dtype)
    expected = mutual_info_score(X[:, 0], X[:, 0] % 2) / np.log(2)
    assert_allclose(ft.mutual_information(X, X[:, 0] % 2), expected)


@pytest.mark.parametrize("seed", [0, 1, 3, 4, 6])
def test_c45(seed):
    problem = small_problem(seed, 110 if seed == 0 else 60)
    oracle = naive_c45.C45(categorical_features=problem.categorical).fit(*problem[:3])
    assert_same_tree(fit_c45(problem).tree_, oracle.to_tree())


def test_a_column_that_is_sorted_to_fill_it_in():
    X, y = smooth_problem(60, columns=3)
    X = np.where(np.arange(60)[:, None] % 9, X[:, :1].astype(float), np.nan)
    assert_grows_the_oracles_tree(Problem(X, y, None, []), max_depth=1, missing="most_common")


@pytest.mark.parametrize("seed", range(2))
def test_pruned_trees(seed):
    assert_reduced_error_is_best(seed)
    assert_ccp_alpha_is_cheapest(seed)


@pytest.mark.parametrize("seed", range(len(SAMPLING)))
def test_forests(seed):
    X, y, weights, _ = problem = small_problem(seed, 64)
    Forest = ft.ExtraTreesClassifier if seed % 3 else ft.RandomForestClassifier
    forest = grow(problem, 5, Forest, max_depth=2, bootstrap=True, **SAMPLING[seed])
    views = forest.estimators_
    assert_allclose(forest.predict_proba(X), np.mean([view.predict_proba(X) for view in views], 0))
    for view, draws in zip(views, bags_of(forest, y, weights), strict=True):
        reached = np.bincount(view.apply(X), draws, view.tree_.node_count)[view.tree_.leaves]
        assert_array_equal(view.tree_.weighted_n_node_samples[view.tree_.leaves], reached)


@pytest.mark.parametrize("most_splits", [2, 255])
def test_crowns(most_splits, monkeypatch):
    monkeypatch.setattr(crowns.crown, "MOST_SPLITS", most_splits)
    X, y = smooth_problem(64, columns=3)
    frame = pd.DataFrame({"number": X[:, 0], "level": list("abcdefgh") * 8})
    forest = ft.RandomForestClassifier(5, max_depth=3, random_state=0).fit(frame, y)
    assert_array_equal(forest.predict_proba(frame)[1:], forest.predict_proba(frame[1:]))


def test_codes_of_one_byte_in_the_order_of_the_fit_and_in_another():
    X, y = smooth_problem(40, columns=3)
    frame = pd.DataFrame({"number": X[:, 0], "level": pd.Categorical(list("abcde") * 8)})
    model = fit(frame, y)
    turned = frame.assign(level=frame["level"].cat.reorder_categories(list("edcba")))
    assert_array_equal(model.predict(frame), y)
    assert_array_equal(model.predict(turned), y)


def test_crowns_of_many_classes():
    X, y = smooth_problem(64, columns=3, classes=9)
    forest = ft.RandomForestClassifier(5, max_depth=3, random_state=0).fit(X, y)
    assert forest.n_classes_ == 9
    assert_array_equal(forest.predict_proba(X)[1:], forest.predict_proba(X[1:]))


def test_rows_whose_vote_is_settled_skip_the_last_trees(monkeypatch):
    monkeypatch.setattr(walkers, "_BLOCK_WALKS", turns.SPARE_PLACES + 16)
    X, y = smooth_problem(30, columns=3, classes=3)
    forest = ft.RandomForestClassifier(9, max_depth=2, random_state=0).fit(X, y)
    assert_array_equal(forest.predict(X), forest.predict_proba(X).argmax(axis=1))


@pytest.mark.parametrize(("dtype", "n_columns"), [("f4", 20), ("f8", 50)])
def test_walking_and_sifting_floats_that_are_often_missing(dtype, n_columns, monkeypatch):
    rng = np.random.default_rng(0)
    X = np.where(rng.random((300, n_columns)) < 0.5, np.nan, rng.random((300, n_columns)))
    X, y = X.astype(dtype), rng.integers(2, size=40)
    model = fit(X[:40], y, max_depth=4, max_features=1, random_state=0)
    walked, tree = model.apply(X), model.tree_
    assert_array_equal(np.bincount(walked[:40])[tree.leaves], tree.leaf_rows)
    monkeypatch.setattr(predictor.Predictor, "_sifting_pays", lambda *_: True)
    monkeypatch.setattr(predictor, "_FEW_WALKS", 0)
    assert_array_equal(model.apply(X), walked)


def test_what_is_read_off_a_small_tree_of_many_columns(monkeypatch):
    X, y = smooth_problem(70, columns=20)
    frame = pd.DataFrame(X).assign(level=list("abcdefg") * 10).rename(columns=str)
    model = fit(frame, y, max_depth=4, max_features=1, random_state=0)
    monkeypatch.setattr(predictor.Predictor, "_sifting_pays", lambda *_: True)
    tree, paths = model.tree_, model.decision_path(frame)
    assert_array_equal(paths.sum(axis=0).A1, tree.n_node_samples)
    costs = tree.impurity * tree.n_node_samples
    gains = (costs - costs[tree.children_left] - costs[tree.children_right])[tree.splits]
    expected = np.bincount(tree.split_columns, gains, 21) / gains.sum()
    assert_allclose(model.feature_importances_, expected, atol=1e-12)


@pytest.mark.parametrize("seed", range(3))
def test_rule_lists(seed):
    assert_follows_the_steps(*small_problem(seed, 70), min_cases=1)


def test_the_rules_of_a_tree_match_the_rows_of_their_leaves():
    problem = small_problem(0)
    model = fit_problem(problem, cost_matrix=[[0, 1], [3, 0]], pruning="pessimistic")
    rules = model.to_rules()
    assert_array_equal([rules[r].leaf for r in rules.apply(problem.X)], model.apply(problem.X))


def test_a_class_of_many_rules():
    levels = np.arange(78.0)[:, None] % 26
    assert_follows_the_steps(levels, (levels[:, 0] % 2).astype(int), None, [0])


@pytest.mark.parametrize(
    ("seed", "depth", "rows"), [(0, 1, 20), (1, 2, 20), (2, 2, 20), (3, 3, 11), (4, 3, 11)]
)
def test_optimal_trees(seed, depth, rows):
    X, y, weights, categorical = small_problem(seed, rows)
    model = ft.OptimalTreeClassifier(depth, None, categorical_features=categorical)
    best = best_tree(X, y, np.ones(rows) if weights is None else weights, categorical, depth)
    assert training_error(model.fit(X, y, weights), X, y, weights) == best.error
    assert model.tree_.node_count == best.n_nodes


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(("shape", "k"), [("gaussian", 3), ("float32", 1), ("ties", 8)])
def test_nearest_neighbors(convert, shape, k, monkeypatch):
    monkeypatch.setattr(indexes, "leaf_rows", lambda _: 8)
    monkeypatch.setattr(indexes, "_MANY_NEIGHBORS", 5)
    X = SHAPES[shape](np.random.default_rng(0), (50, 3))
    model = fit_neighbors(convert(X), k)
    for queries in X[:1], X, np.rint(X[:2]).astype(np.int16):
        expected = measure_every_pair(X, queries, k)
        assert_same(model.kneighbors(convert(queries)), expected)


@each_loss
def test_boosting(loss):
    options = {"max_iter": 2, "learning_rate": 0.6, "max_leaf_nodes": 4, "min_samples_leaf": 3}
    if loss in ("binary", "gamma"):
        options |= {"monotonic_cst": [1, -1, 0, 0, 0], "interaction_cst": [[0, 1, 4], [2, 3]]}
    assert_equals_naive(loss, 60, uneven_weights(60), categorical_features=[3, 4], **options)


@pytest.mark.parametrize(("loss", "rows"), [("quantile", 2100), ("multiclass", 800)])
def test_boosting_in_bins_bundles_and_threads(loss, rows, tighten):
    X, y = boosting_problem(loss, rows)
    X[:, 2] = 2 * (np.arange(rows) % 130) + (y > 0)
    X = np.column_stack([X, X[:, 3] > 0, X[:, 3] > 1])
    options = {"max_iter": 1, "max_leaf_nodes": 5, "subsample": 0.6, "early_stopping": True}
    options |= {"categorical_features": [2], "max_features": 0.7, "n_jobs": 2}
    tighten(max_bins=12, sample_rows=200, boosting_shard_cost=0, boosting_histogram_bytes=0)
    model = booster(loss, **options).fit(X, y, X_val=X, y_val=y)
    assert_allclose(model.train_score_, model.validation_score_, rtol=2e-5)
    assert model.train_score_[1] > model.train_score_[0]


def test_boosting_on_stored_values():
    X, y = sparse_problem("squared_error", 80, 6)
    dense, stored = (
        booster("squared_error", max_iter=1).fit(table, y) for table in (X, sparse.csr_array(X))
    )
    assert_array_equal(stored.predict(X), dense.predict(X))


@pytest.mark.parametrize("columns", [*range(1, 13), 25])
def test_boosting_finds_a_step_in_the_last_of_any_number_of_columns(columns, tighten):
    X = np.random.default_rng(0).permuted(np.tile(np.arange(40), (columns, 1)), axis=1).T
    tighten(max_bins=10, sample_rows=40)
    y, options = X[:, -1] > 16, {"max_iter": 1, "learning_rate": 1, "l2_regularization": 0}
    assert_allclose(answers(booster("squared_error", **options).fit(X, y), X), y, atol=1e-5)


def test_networks_count_and_code():
    assert_counts_agree(70, is_weighted=False)
    assert_counts_agree(20, is_weighted=True)
    rows = np.column_stack([np.arange(20) / 3, np.arange(20) % 2])
    net = ft.probability.BayesNetwork.from_data(rows, [], prior=None, max_bins=10)
    assert_allclose(np.exp(net.log_probability([[0.1, 1], [0.1, 0.5]])), [0.05, 0])


@pytest.mark.parametrize(
    ("seed", "params"),
    [(0, {}), (1, {"missing": "fractional"}), (2, {"categorical_split": "multiway"})],
)
def test_shap_values(seed, params):
    problem = small_problem(seed)
    model = fit_problem(problem, max_depth=4, **params)
    assert_follows_the_formula(model, problem.X[:5])
    assert_follows_the_formula(model, problem.X[:3], problem.X[3:8])


@pytest.mark.parametrize("seed", range(2))
def test_information_and_joint_tables(seed):
    X, y, weights, _ = small_problem(2 * seed)
    copies = np.repeat(np.arange(len(y)), 1 if weights is None else weights.astype(int))
    expected = [mutual_info_score(codes(x), y[copies]) / np.log(2) for x in X[copies].T]
    assert_allclose(ft.mutual_information(X, y, sample_weight=weights), expected, atol=1e-10)
    twice = X[:, [0, 0]]  # two digits of one word
    shares = ft.JointClassifier().fit(twice, y).predict_proba(twice)
    assert_allclose(shares, pd.crosstab(codes(X[:, 0]), y, normalize="index").iloc[codes(X[:, 0])])


@pytest.mark.parametrize(
    ("seed", "params"),
    [
        (0, {}),
        (1, {"criterion": "gain_ratio"}),
        (2, {"splitter": "random"}),
        (3, {"max_features": 1}),
    ],
)
def test_shards(seed, params, tighten):
    problem, params = small_problem(seed), params | {"max_depth": 2, "random_state": 0}
    expected = fit_problem(problem, **params)
    tighten()
    shards = Problem(*(in_chunks(array, (15, 25)) for array in problem[:3]), problem.categorical)
    assert_identical(fit_problem(shards, **params), expected)


@pytest.mark.parametrize(("criterion", "n_outputs"), [("squared_error", 2), ("poisson", 1)])
def test_shards_of_numbers(criterion, n_outputs, tighten):
    X, y = smooth_problem(40, columns=3, classes=9)
    y = np.c_[y, X[:, 1]][:, :n_outputs]
    model = ft.DecisionTreeRegressor(criterion=criterion, max_depth=2)
    expected = model.fit(X, y).tree_
    tighten()
    tree = model.fit(in_chunks(X, (15, 25)), y).tree_
    assert_array_equal(tree.value, expected.value)
    assert_allclose(tree.impurity, expected.impurity)


def test_bins_from_memos(tighten):
    tighten(memo_rows=0, max_bins=256, sample_rows=100)
    rng = np.random.default_rng(0)
    X = np.c_[rng.integers(3, size=800), rng.normal(size=800)].astype(np.float32)
    binned = bin_table(read_training_table(X)[1], np.zeros(2, np.int64), Team(1))
    for j, tops in enumerate(binned.tops):
        keys = binned.table.column_keys(j, np.arange(len(X)))
        assert_array_equal(binned.bins[:, j], np.searchsorted(tops, keys))
