"""How forests grow: their bags, their trees, their seeds and their weights."""

import dataclasses
import pickle
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fasttree import ExtraTreesClassifier, RandomForestClassifier
from tests.conftest import (
    CRITERIA,
    assert_probabilities,
    column,
    make_problem,
    pick,
    smooth_problem,
)
from tests.helpers import naive
from tests.helpers.forests import (
    FORESTS,
    SAMPLING,
    assert_same_forest,
    bags_of,
    both_forests,
    grow,
    trees_of,
)
from tests.helpers.oracle import LIMITS, assert_equals_oracle, new_rows


@dataclasses.dataclass
class TieFollower(naive.Tree):
    """The oracle, but where columns tie it takes the one that `tree` took."""

    tree: object = None

    def valid_splits(self, node, place):
        number = 0
        for turn in node.path:
            number = self.tree.children_left[number] + turn
        first = self.tree.feature[number]
        order = sorted(range(self.X.shape[1]), key=lambda column: column != first)
        return super().valid_splits(node, order[place])


@pytest.mark.parametrize("seed", range(24))
def test_each_tree_is_the_oracles_on_its_bag(retune, seed):
    rng = np.random.default_rng(seed)
    weights = pick(rng, ["none", "whole", "real"])
    problem = make_problem(seed, 120, levels=[7], missing=pick(rng, [0, 0.2]), weights=weights)
    X, y, sample_weight, categorical = problem
    names = [name for name in LIMITS if name not in ("class_weight", "max_leaf_nodes")]
    rules = {name: pick(rng, LIMITS[name]) for name in names if rng.random() < 0.2}
    rules["criterion"] = CRITERIA[seed % 4]
    retune(seed)
    forest = grow(problem, 3, max_features=None, n_jobs=2, **rules, **SAMPLING[seed // 4])
    rows = X if sample_weight is None else X[sample_weight > 0]
    levels = {j: np.unique(rows[~np.isnan(rows[:, j]), j]) for j in categorical}
    for view, counts in zip(forest.estimators_, bags_of(forest, y, sample_weight), strict=True):
        # A row that is drawn twice is one observation, as it is under weights that are not whole.
        tree = dataclasses.replace(
            view.tree_, payload=dataclasses.replace(view.tree_.payload, weight_unit=1 / 1024)
        )
        oracle = TieFollower(categorical_features=categorical, tree=tree, **rules)
        oracle.fit(X, y, counts / 1024).levels = levels
        assert_equals_oracle(SimpleNamespace(tree_=tree), oracle)
        assert_array_equal(view.apply(new_rows(X)), oracle.apply(new_rows(X)))


@pytest.mark.parametrize("criterion", CRITERIA)
def test_without_a_bootstrap_trees_see_the_weights(criterion):
    problem = make_problem(1, 120, levels=[7], missing=0.2, weights="real")
    rules = {"criterion": criterion, "class_weight": {0: 3.0}}
    for view in grow(problem, 2, bootstrap=False, max_features=None, **rules).estimators_:
        oracle = TieFollower(categorical_features=problem.categorical, tree=view.tree_, **rules)
        assert_equals_oracle(view, oracle.fit(*problem[:3]))


@both_forests
@pytest.mark.parametrize("limits", [{}, {"max_leaf_nodes": 9}, {"min_samples_leaf": 4}], ids=str)
def test_leaves_hold_the_draws_that_reach_them(Forest, limits):
    problem = make_problem(2, 500, ordered=6, levels=[5, 300], missing=0.1, weights="real")
    X, y, weights, _ = problem
    forest = grow(problem, 5, Forest, bootstrap=True, **limits)
    bags = bags_of(forest, y, weights)
    for tree, leaves, counts in zip(trees_of(forest), forest.apply(X).T, bags, strict=True):
        expected = np.zeros((tree.node_count, 3))
        np.add.at(expected, (leaves, y), counts)
        assert_array_equal(tree.class_weights[tree.leaves], expected[tree.leaves])
        assert (tree.impurity[tree.splits] > 0).all()
        assert tree.n_leaves == limits.get("max_leaf_nodes", tree.n_leaves)
        assert tree.n_node_samples.min() >= limits.get("min_samples_leaf", 1)


@both_forests
@pytest.mark.parametrize(
    "params",
    [
        {},
        {"bootstrap": True, "oob_score": True, "voting": "weighted", "criterion": "gain_ratio"},
        {"bootstrap": True, "class_weight": "balanced_subsample", "max_leaf_nodes": 30},
    ],
    ids=str,
)
def test_threads_and_limits_change_no_bit(retune, Forest, params):
    problem = make_problem(5, 3000, ordered=6, levels=[4, 300], missing=0.1, weights="real")
    expected = grow(problem, 6, Forest, n_jobs=1, min_samples_leaf=2, **params)
    for n_jobs in (None, 4, 15):  # the last has several threads on each tree
        forest = grow(problem, 6, Forest, n_jobs=n_jobs, min_samples_leaf=2, **params)
        assert_same_forest(forest, expected, problem.X)
        retune(n_jobs or 0)


@both_forests
def test_seeds_and_trees_differ(Forest):
    X, y = smooth_problem(200)
    forests = [Forest(3, random_state=seed).fit(X, y) for seed in (0, 1, None, None)]
    assert len({tree.threshold.tobytes() for each in forests for tree in trees_of(each)}) == 12


@both_forests
@pytest.mark.parametrize("voting", ["soft", "weighted"])
def test_50_trees_and_50_more_are_100(Forest, voting):
    problem = make_problem(0, 150, levels=[6], missing=0.1, weights="whole")
    params = {"bootstrap": True, "oob_score": True, "voting": voting, "warm_start": True}
    forest = grow(problem, 50, Forest, **params)
    forest.predict(problem.X)  # what this prepares must not outlive the next fit
    forest = pickle.loads(pickle.dumps(forest))
    first = forest._model.trees
    forest.set_params(n_estimators=100).fit(*problem[:3])
    assert forest._model.trees[:50] == first
    assert_same_forest(forest, grow(problem, 100, Forest, **params), problem.X)


def test_warm_start_on_other_rows(patients):
    X, y = patients
    forest = RandomForestClassifier(2, warm_start=True).fit(X, y)
    forest.set_params(n_estimators=3).fit(X[y == "well"].iloc[:, ::-1], y[y == "well"])
    assert_array_equal(forest.estimators_[2].predict_proba(X[:1]), [[0, 1]])
    with pytest.raises(ValueError, match="own bag"):
        forest.oob_permutation_importance(X, y)
    with pytest.raises(ValueError, match="own bag"):
        forest.set_params(n_estimators=4, oob_score=True).fit(X, y)
    with pytest.raises(ValueError, match="cured"):
        forest.set_params(oob_score=False).fit(X, np.where(y == "ill", y, "cured"))
    with pytest.raises(ValueError, match="n_estimators=2"):
        forest.set_params(n_estimators=2).fit(X, y)
    with pytest.warns(UserWarning, match="without increasing"):
        forest.set_params(n_estimators=3).fit(X, y)
    assert len(forest.estimators_) == 3


@pytest.mark.parametrize(
    ("max_samples", "n_draws"),
    [(None, 200), (0.5, 100), (1.0, 200), (1.5, 300), (1, 1), (37, 37), (1e-4, 1)],
)
def test_max_samples(max_samples, n_draws):
    X, y = smooth_problem(200)
    forest = RandomForestClassifier(4, max_samples=max_samples).fit(X, y)
    assert [tree.weighted_n_node_samples[0] for tree in trees_of(forest)] == [n_draws] * 4
    assert_probabilities(forest.predict_proba(X))


def test_a_bootstrap_holds_63_percent_of_the_rows_and_extra_trees_see_all():
    X, y = smooth_problem(20_000)
    for Forest, share in zip(FORESTS, [1 - 1 / np.e, 1], strict=True):
        trees = trees_of(Forest(3, max_depth=0, random_state=0).fit(X, y))
        assert_allclose([tree.n_node_samples[0] / len(y) for tree in trees], share, atol=0.01)


def test_balanced_draws():
    X, y = smooth_problem(3000)[0], np.repeat([0, 1, 2], [2700, 290, 10])

    def draws(**params):
        forest = RandomForestClassifier(9, max_depth=0, random_state=0, **params).fit(X, y)
        return np.array([tree.class_weights[0] for tree in trees_of(forest)])

    assert_allclose(draws(class_weight="balanced"), 1000, atol=120)
    assert_array_equal(draws(class_weight="balanced_subsample"), 1000)
    assert_array_equal(draws(class_weight="balanced_subsample", max_samples=2), 1)
    assert_allclose(draws(class_weight="balanced_subsample", bootstrap=False), 1000)


@both_forests
def test_max_features_draws_evenly_and_skips_constant_columns(Forest):
    y = np.arange(40) % 2
    X = np.zeros((40, 30))
    X[:, 4], X[:, 11], X[:, 29] = y, np.arange(40) < 9, np.arange(40) < 13

    def root_shares(max_features):
        forest = Forest(300, max_features=max_features, max_depth=1, random_state=0).fit(X, y)
        roots = np.array([tree.feature[0] for tree in trees_of(forest)])
        return (roots[:, None] == [4, 11, 29]).mean(axis=0)

    assert_allclose(root_shares(1), 1 / 3, atol=0.1)
    assert root_shares(2)[0] == pytest.approx(2 / 3, abs=0.1)
    assert root_shares(3)[0] == 1


def test_ties_between_columns_go_by_seed():
    X, y = smooth_problem(100)
    forest = RandomForestClassifier(200, max_features=None, max_depth=1, random_state=0)
    assert_allclose(forest.fit(X[:, [0] * 4], y).feature_importances_, 0.25, atol=0.1)


def test_extra_trees_draw_thresholds_evenly():
    x = np.linspace(0, 1, 1000)
    forest = ExtraTreesClassifier(300, max_depth=1, random_state=0).fit(column(x), x > 0.9)
    thresholds = np.sort([tree.threshold[0] for tree in trees_of(forest)])
    assert_allclose(thresholds, np.linspace(0, 1, 300), atol=0.1)


@both_forests
@pytest.mark.parametrize(
    "pair",
    [
        column([0, 1e-7]),
        column([1, np.nextafter(1, 2)]),
        column([-1e308, 1e308]),
        column([-np.inf, np.inf]),
        column([0, np.nan]),
        column([2**62, 2**62 + 1]),
        column([2**64 - 3, 2**64 - 2], "u8"),
        column([2**60, 2**60 + 1], "M8[ns]"),
    ],
    ids=lambda pair: str(pair.ravel()),
)
def test_any_two_values_can_be_split(Forest, pair):
    forest = Forest(5, random_state=0).fit(np.repeat(pair, 20, axis=0), np.repeat([0, 1], 20))
    assert_array_equal(forest.predict_proba(pair), np.eye(2))


@both_forests
@pytest.mark.parametrize(("n_rows", "n_rare"), [(100_000, 50), (1_000_000, 5)])
def test_a_rare_class_at_the_top_of_a_column_is_found(Forest, n_rows, n_rare):
    X = np.random.default_rng(0).random((n_rows, 2))
    y = X[:, 1] >= np.partition(X[:, 1], -n_rare)[-n_rare]
    assert_array_equal(Forest(9, max_features=None, random_state=0).fit(X, y).predict(X), y)


def test_a_rare_class_is_found_among_drawn_columns():
    X = np.random.default_rng(0).random((100_000, 4))
    forest = RandomForestClassifier(15, random_state=0).fit(X, X[:, 3] > 0.9995)
    X[:, 3] = np.tile([0.999, 0.9998], 50_000)
    assert forest.score(X, X[:, 3] > 0.9995) > 0.99


def test_weighting_a_rare_class_raises_its_recall():
    rng = np.random.default_rng(0)
    y = (np.arange(10_000) % 50 == 0).astype(int)
    X, rare = rng.normal(size=(10_000, 4)) + y[:, None] / 2, rng.normal(size=(1000, 4)) + 0.5

    def recall(weight):
        forest = RandomForestClassifier(20, class_weight={1: weight}, random_state=0)
        return forest.fit(X, y).predict(rare).mean()

    assert recall(1) < 0.01 < recall(500) < 0.7 < recall(5000)


@both_forests
def test_without_a_bootstrap_weight_k_equals_k_copies(Forest):
    problem = make_problem(4, 300, levels=[9], missing=0.1, weights="whole")
    X, y, weights, categorical = problem
    rows = np.repeat(np.arange(300), weights.astype(int))
    copied = grow((X[rows], y[rows], None, categorical), 5, Forest, bootstrap=False)
    weighted = grow(problem, 5, Forest, bootstrap=False)
    assert_array_equal(weighted.predict_proba(new_rows(X)), copied.predict_proba(new_rows(X)))


@both_forests
@pytest.mark.parametrize("bootstrap", [False, True])
@pytest.mark.parametrize("scale", [1, 0.01, 1e12])
def test_weight_zero_equals_removal_at_any_scale(Forest, bootstrap, scale):
    X, y, weights, _ = make_problem(4, 300, missing=0.1, weights="whole")
    kept = weights > 0
    forest = grow((X, y, weights * scale, []), 5, Forest, bootstrap=bootstrap)
    without = grow((X[kept], y[kept], weights[kept], []), 5, Forest, bootstrap=bootstrap)
    assert_array_equal(forest.predict_proba(X), without.predict_proba(X))
