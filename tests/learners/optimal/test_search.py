"""The search finds the tree that brute force does, and the known answers."""

import numpy as np
import pytest

from fasttree import DecisionTreeClassifier, OptimalTreeClassifier
from fasttree.learners.optimal import problem, search, stages
from tests.conftest import assert_identical, make_problem, pick, smooth_problem
from tests.helpers.naive_optimal import best_tree, training_error


def random_problem(seed, rows):
    rng = np.random.default_rng(seed)
    X, y, weights, categorical = make_problem(
        seed,
        rows,
        classes=pick(rng, [2, 2, 3, 6]),
        ordered=pick(rng, [1, 2, 3]),
        levels=pick(rng, [(), (2,), (4,), (1, 7)]),
        missing=pick(rng, [0.0, 0.25]),
        weights=pick(rng, ["none", "whole", "dyadic"]),
    )
    y = np.where(rng.random(rows) < pick(rng, [0.0, 0.4]), rng.permutation(y), y)
    weights = np.ones(rows) if weights is None else weights
    if seed % 7 == 0:  # too heavy for 32-bit lanes
        weights = weights * 2.0**31 + (weights > 0)
    return X, y, weights, categorical


@pytest.fixture
def cramped(monkeypatch):
    """Make small inputs pause, share work and run out of room as large ones do."""
    monkeypatch.setattr(problem, "_CELLS_PER_CALL", 1)
    monkeypatch.setattr(search, "_FIRST_ROOM", 0)
    monkeypatch.setattr(search, "_CACHE_SIZE", 5)
    monkeypatch.setattr(stages, "_SHARED_CELLS", 0)


def leaf_limits(seed):
    """The least rows and share of the weight. Two seeds in five have none."""
    rows, share = [(1, 0.0), (1, 0.0), (2 + seed % 3, 0.0), (1, 0.125), (2, 0.1875)][seed // 2 % 5]
    return {"min_samples_leaf": rows, "min_weight_fraction_leaf": share}


@pytest.mark.parametrize("seed", range(40))
@pytest.mark.parametrize(("depth", "rows"), [(0, 9), (1, 60), (2, 45), (3, 20), (4, 13), (None, 8)])
def test_it_equals_brute_force(request, depth, rows, seed):
    if seed % 2:
        request.getfixturevalue("cramped")
    X, y, weights, categorical = random_problem(seed + 100 * rows, rows)
    limits = leaf_limits(seed)
    model = OptimalTreeClassifier(
        depth, None, categorical_features=categorical, n_jobs=1 + seed % 3, **limits
    )
    leaves = np.where(weights > 0, model.fit(X, y, weights).apply(X), -1)
    least = limits["min_samples_leaf"], limits["min_weight_fraction_leaf"] * weights.sum()
    best = best_tree(X, y, weights, categorical, rows if depth is None else depth, *least)
    assert model.is_optimal_
    assert training_error(model, X, y, weights) == best.error
    assert model.lower_bound_ == pytest.approx(best.error, rel=1e-12)
    assert model.tree_.node_count == best.n_nodes
    assert {tuple(np.flatnonzero(leaves == leaf)) for leaf in model.tree_.leaves} == best.leaves
    counted = np.bincount(leaves[weights > 0], weights[weights > 0])[model.tree_.leaves]
    np.testing.assert_allclose(model.tree_.weighted_n_node_samples[model.tree_.leaves], counted)


@pytest.mark.parametrize(
    ("name", "errors"),
    [
        ("iris", (6, 1)),
        ("glass", (71, 45)),
        ("diabetes", (171, 151)),
        ("vehicle", (317, 242)),
        ("segment", (990, 278)),
        ("ionosphere", (29, 19)),
        ("letter", (17116, 14927)),
        ("kr-vs-kp", (418, 198)),
        ("tic-tac-toe", (282, 216)),
    ],
)
def test_it_has_the_errors_that_contree_has(load_data, name, errors):
    X, y = load_data(f"small/{name}")
    for depth, expected in zip((2, 3), errors, strict=True):
        model = OptimalTreeClassifier(depth, None).fit(X, y)
        assert training_error(model, X, y) == model.lower_bound_ == expected


def test_it_finds_the_four_leaves_that_greedy_search_misses():
    rows = ["+000", "+001", "-010", "+011", "-100", "-101", "-110", "+111"]
    X, y = [list(map(int, row[1:])) for row in rows], [row[0] for row in rows]
    model = OptimalTreeClassifier().fit(X, y)
    assert DecisionTreeClassifier(criterion="error_rate").fit(X, y).get_n_leaves() == 6
    assert model.tree_.feature.tolist() == [1, 0, 2, -2, -2, -2, -2]
    assert model.score(X, y) == 1


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(("depth", "rows"), [(2, 3000), (3, 200), (4, 50)])
def test_threads_change_nothing(monkeypatch, depth, rows, seed):
    monkeypatch.setattr(stages, "_SHARED_CELLS", 0)
    X, y, weights, categorical = random_problem(seed, rows)
    model = OptimalTreeClassifier(depth, None, categorical_features=categorical)
    model.set_params(min_samples_leaf=(1, 1, 3)[seed % 3])
    one, many = (type(model)(**model.get_params() | {"n_jobs": n}) for n in (1, 5))
    assert_identical(one.fit(X, y, weights), many.fit(X, y, weights))


def test_weights_are_copies_and_class_weights_multiply_them():
    X, y = smooth_problem(120, 3, classes=3)
    copies = np.random.default_rng(0).integers(4, size=120)
    weighted = OptimalTreeClassifier(class_weight={0: 3}).fit(X, y, copies)
    copies = copies * np.where(y == 0, 3, 1)
    copied = OptimalTreeClassifier().fit(X.repeat(copies, axis=0), y.repeat(copies))
    assert weighted.lower_bound_ == copied.lower_bound_
    np.testing.assert_array_equal(weighted.tree_.threshold, copied.tree_.threshold)


def test_real_weights_do_not_overflow_in_a_deep_search():
    X = np.arange(6000)[:, np.newaxis] % 6
    rng = np.random.default_rng(0)
    y, weights = (X[:, 0] + (rng.random(6000) < 0.1)) % 2, rng.random(6000)
    model = OptimalTreeClassifier(None, None).fit(X, y, weights)
    assert model.get_n_leaves() == 6
    assert model.lower_bound_ == pytest.approx(training_error(model, X, y, weights))


@pytest.mark.usefixtures("cramped")
@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize(("depth", "rows"), [(1, 100), (2, 300), (3, 70), (4, 30)])
def test_a_search_that_is_cut_short_tells_the_truth(monkeypatch, depth, rows, seed):
    """The clock advances by one each time that it is read."""
    X, y, weights, categorical = random_problem(seed, rows)
    model = OptimalTreeClassifier(
        depth, None, categorical_features=categorical, n_jobs=1 + seed % 2
    )
    model.set_params(min_samples_leaf=3 if seed >= 4 and depth < 4 else 1)
    n_looks, allowed = 0, np.inf

    def check(team):
        nonlocal n_looks
        n_looks += 1
        if n_looks > allowed:
            raise problem.OutOfTime

    monkeypatch.setattr(problem.TimedTeam, "check", check)
    least = training_error(model.fit(X, y, weights), X, y, weights)
    for share in np.array([0, 0.03, 0.1, 0.3, 0.6, 0.8, 0.95]) * n_looks:
        n_looks, allowed = 0, share
        model.fit(X, y, weights)
        assert model.is_optimal_ == (n_looks <= allowed)
        assert model.lower_bound_ * (1 - 1e-12) <= least <= training_error(model, X, y, weights)
        assert model.get_depth() <= depth


def test_the_best_tree_so_far_beats_the_greedy_one_and_has_a_bound(monkeypatch):
    X, y = smooth_problem(400, 8)
    calls = iter(range(50))

    def settle(*arguments, original=search.settle):
        if next(calls, None) is None:
            raise problem.OutOfTime
        return original(*arguments)

    monkeypatch.setattr(search, "settle", settle)
    model = OptimalTreeClassifier(time_limit=None, n_jobs=1).fit(X, y)
    greedy = DecisionTreeClassifier(max_depth=3).fit(X, y)
    assert not model.is_optimal_
    assert 0 < model.lower_bound_ < training_error(model, X, y) < training_error(greedy, X, y)


@pytest.mark.parametrize("depth", [5, 30, None])
def test_a_hopeless_search_ends_at_its_time_limit(depth):
    X, y = smooth_problem(3000, 8)
    model = OptimalTreeClassifier(depth, time_limit=0.2).fit(X, y)
    assert not model.is_optimal_
    assert model.lower_bound_ <= training_error(model, X, y) < 1500
