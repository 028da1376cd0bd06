"""Each parameter does its job, and a fitted tree describes itself truly."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from tests.conftest import (
    COUNTS,
    CRITERIA,
    SHAPE,
    assert_identical,
    column,
    fit,
    fit_problem,
    leaves,
    listed_levels,
    make_problem,
    smooth_problem,
)


@pytest.fixture
def data():
    return smooth_problem(500, columns=9, classes=3)


@pytest.mark.parametrize(
    ("params", "same_as"),
    [
        ({"criterion": "log_loss"}, {}),
        ({"min_samples_leaf": 0.021}, {"min_samples_leaf": 11}),
        ({"min_samples_split": 0.101}, {"min_samples_split": 51}),
        ({"max_features": "sqrt"}, {"max_features": 3}),
        ({"max_features": "log2"}, {"max_features": 3}),
        ({"max_features": 0.5}, {"max_features": 4}),
        ({"max_features": 0.01}, {"max_features": 1}),
        ({"max_features": 1.0}, {}),
        ({"max_depth": np.int8(3)}, {"max_depth": 3}),
        ({"max_depth": 10**12, "max_leaf_nodes": 10**12}, {}),
        ({"prior": 5, "cost_matrix": 1 - np.eye(3)}, {}),
    ],
    ids=lambda params: ",".join(params) or "default",
)
def test_settings_that_grow_the_same_splits(data, params, same_as):
    tree, other = fit(*data, random_state=0, **params), fit(*data, random_state=0, **same_as)
    assert_array_equal(tree.tree_.threshold, other.tree_.threshold)


@pytest.mark.parametrize("splitter", ["best", "random"])
def test_size_limits(data, splitter):
    def grow(**limits):
        return fit(*data, splitter=splitter, random_state=0, **limits)

    assert grow(max_depth=4).get_depth() == 4
    assert grow(max_leaf_nodes=13).get_n_leaves() == 13
    assert 9 <= grow(min_samples_leaf=9).tree_.n_node_samples.min() < 20
    assert 50 <= grow(min_weight_fraction_leaf=0.1).tree_.weighted_n_node_samples.min() < 250
    tree = grow(min_samples_split=40).tree_
    assert 40 <= tree.n_node_samples[tree.feature >= 0].min() < 80
    assert grow(min_impurity_decrease=2.0).get_n_leaves() == 1


def test_limits_are_inclusive():
    X, y = column([0, 1, 2, 3]), [0, 0, 1, 1]
    limits = {"min_samples_split": 4, "min_samples_leaf": 2, "min_weight_fraction_leaf": 0.5}
    assert fit(X, y, min_impurity_decrease=1.0, **limits).get_n_leaves() == 2


def test_depth_zero_is_the_majority_vote_and_ties_go_to_the_first_class():
    model = fit(column(range(5)), list("cbbca"), max_depth=0)
    assert (model.get_depth(), model.get_n_leaves()) == (0, 1)
    assert list(model.predict([[0]])) == ["b"]
    assert_allclose(model.predict_proba([[0]]), [[0.2, 0.4, 0.4]])
    assert_array_equal(model.feature_importances_, [0])


@pytest.mark.parametrize("params", [{"max_features": 2}, {"splitter": "random"}], ids=str)
def test_random_state_decides_the_draws(data, params):
    def thresholds(random_state):
        return tuple(fit(*data, random_state=random_state, **params).tree_.threshold)

    assert thresholds(1) == thresholds(1) != thresholds(2)
    assert thresholds(np.random.RandomState(1)) == thresholds(np.random.RandomState(1))
    assert thresholds(None) != thresholds(None)


def test_random_state_changes_nothing_where_nothing_is_drawn(data):
    assert_identical(fit(*data, random_state=1), fit(*data, random_state=2))


@pytest.mark.parametrize("params", [{"max_features": 2}, {"splitter": "random"}], ids=str)
def test_draws_depend_only_on_the_path(data, params):
    shallow = fit(*data, random_state=0, max_depth=3, **params).tree_
    deep = fit(*data, random_state=0, **params).tree_
    splits = np.flatnonzero(shallow.feature >= 0)
    assert_array_equal(shallow.threshold[splits], deep.threshold[splits])


def test_max_features_draws_columns_evenly(data):
    stumps = [fit(*data, max_features=1, max_depth=1, random_state=seed) for seed in range(180)]
    counts = np.bincount([stump.tree_.feature[0] for stump in stumps], minlength=9)
    assert 5 < counts.min() <= counts.max() < 40


def test_constant_columns_do_not_use_up_a_draw():
    X = np.zeros((40, 20))
    X[:, 3], X[:, 11] = np.arange(40) % 2, np.arange(40)
    roots = {
        fit(X, X[:, 11] > 19, max_features=2, random_state=s).tree_.feature[0] for s in range(20)
    }
    assert roots == {11}


def test_drawing_goes_on_until_a_split_is_valid():
    X = np.eye(40)[:, :10]  # these columns can only split off one row
    X[:, 6] = np.arange(40)
    for seed in range(10):
        model = fit(X, X[:, 6] > 19, max_features=1, min_samples_leaf=2, random_state=seed)
        assert model.tree_.feature[0] == 6


def test_random_thresholds_are_uniform_between_the_extremes():
    X, y = column([10, 11, 12, 110]), [0, 1, 0, 1]
    cuts = [fit(X, y, splitter="random", random_state=s).tree_.threshold[0] for s in range(200)]
    assert 10 <= min(cuts) <= max(cuts) < 110
    assert_allclose(np.quantile(cuts, [0.25, 0.5, 0.75]), [35, 60, 85], atol=12)


def test_random_subsets_vary():
    X, y = column(list("abcdef")), [0, 1] * 3
    trees = [fit(X, y, splitter="random", random_state=seed).tree_ for seed in range(40)]
    assert len({tuple(tree.left_levels(0)) for tree in trees}) > 10


@pytest.mark.parametrize("splitter", ["best", "random"])
def test_max_levels_per_split(splitter):
    problem = make_problem(0, 400, ordered=0, levels=[20])

    def longest_list(cap):
        model = fit_problem(problem, splitter=splitter, max_levels_per_split=cap, random_state=0)
        return max(map(len, listed_levels(model.tree_).values()))

    assert longest_list(2) <= 2 < longest_list(None)


@pytest.mark.parametrize("chosen", [["age"], [0], [True, False, False]], ids=str)
def test_categorical_features_by_name_position_or_mask(patients, chosen):
    X, _ = patients
    X = X.assign(age=X["age"] // 10, ward=0)
    y = X["age"] % 2 == 0
    assert fit(X, y).get_n_leaves() == 6
    assert fit(X, y, categorical_features=chosen).get_n_leaves() == 2


def test_class_weight_multiplies_sample_weight(data):
    X, y = data
    weights = np.arange(len(y)) % 3 + 1.0
    model = fit(X, np.array(list("abc"))[y], weights, class_weight={"a": 4, "c": 0.5})
    assert_identical(model, fit(X, y, weights * np.array([4, 1, 0.5])[y]))


def test_balanced_classes_weigh_the_same():
    model = fit(column(range(10)), [0] * 7 + [1] * 2 + [2], class_weight="balanced")
    assert_allclose(model.tree_.class_weights[0], [10 / 3] * 3)


@pytest.mark.parametrize(
    ("prior", "expected"),
    [
        (None, [[0.75, 0.25], [0, 1]]),
        (1, [[0.75, 0.25], [0, 1]]),
        (2, [[4 / 6, 2 / 6], [1 / 4, 3 / 4]]),
        ([1, 4.5], [[3 / 7.5, 4.5 / 7.5], [0, 1]]),
    ],
)
def test_prior_gives_the_posterior_mode(prior, expected):
    model = fit(column([0, 0, 1]), [0, 1, 1], [3, 1, 2], prior=prior)
    assert_allclose(model.predict_proba([[0], [1]]), expected)
    assert_array_equal(model.predict([[0], [1]]), np.argmax(expected, axis=1))


def test_cost_matrix_sets_labels_and_leaves_probabilities(data):
    X, y = data
    costs = np.array([[0, 1.1, 1.3], [7.7, 0, 1.9], [2.3, 0.7, 0]])  # [true, predicted]
    plain, costly = fit(X, y, max_depth=3), fit(X, y, max_depth=3, cost_matrix=costs)
    assert_array_equal(costly.predict_proba(X), plain.predict_proba(X))
    assert_array_equal(costly.predict(X), (plain.predict_proba(X) @ costs).argmin(axis=1))
    assert (costly.predict(X) != plain.predict(X)).any()
    assert costly.to_text() != plain.to_text()


def test_only_verbose_prints(data, capfd):
    fit(*data)  # a first fit may announce that it is compiling
    capfd.readouterr()
    quiet = fit(*data)
    assert not any(capfd.readouterr())
    assert_identical(fit(*data, verbose=True), quiet)
    assert any(capfd.readouterr())


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("params", [{}, {"splitter": "random"}, {"max_features": 1}], ids=str)
def test_every_node_counts_the_rows_that_reach_it(criterion, params):
    problem = make_problem(1, 2000, ordered=6, levels=[5, 300], missing=0.2, weights="whole")
    X, y, weights, _ = problem
    model = fit_problem(problem, criterion=criterion, random_state=0, **params)
    tree = model.tree_
    counts = np.zeros((tree.node_count, 3))
    np.add.at(counts, (model.apply(X), y), weights)
    for node in np.flatnonzero(tree.feature >= 0)[::-1]:
        counts[node] = counts[tree.children_left[node]] + counts[tree.children_right[node]]
        assert np.count_nonzero(counts[node]) > 1, "a pure node was split"
    assert_array_equal(tree.class_weights, counts)
    assert_array_equal(tree.n_node_samples, model.decision_path(X).T @ (weights > 0).astype(int))


def test_decision_path_runs_from_the_root_to_the_leaf(patients):
    X, y = patients
    model = fit(X, y)
    tree, paths = model.tree_, model.decision_path(X)
    assert sparse.issparse(paths)
    assert paths.shape == (len(X), tree.node_count)
    assert set(model.apply(X)) == set(leaves(tree))
    for row, leaf in zip(paths.toarray(), model.apply(X), strict=True):
        path = np.flatnonzero(row)
        assert (path[0], path[-1]) == (0, leaf)
        parents, children = path[:-1], path[1:]
        turns_left = tree.children_left[parents] == children
        assert (turns_left | (tree.children_right[parents] == children)).all()


def test_predictions_come_from_the_leaves(patients):
    X, y = patients
    model = fit(X, y, max_depth=4)
    shares = model.tree_.value[model.apply(X), 0]
    assert_allclose(model.predict_proba(X), shares)
    assert_array_equal(model.predict(X), model.classes_[shares.argmax(axis=1)])
    with np.errstate(divide="ignore"):
        assert_allclose(model.predict_log_proba(X), np.log(shares))


def test_importances_are_shares_of_the_gain():
    X = [[0, 5, 0], [0, 5, 1], [1, 5, 0], [1, 5, 1]]
    assert_allclose(fit(X, list("aabc")).feature_importances_, [2 / 3, 0, 1 / 3])


@pytest.mark.parametrize("name", SHAPE + COUNTS)
def test_node_arrays_are_read_only(data, name):
    with pytest.raises(ValueError, match="read-only"):
        getattr(fit(*data).tree_, name)[0] = 0


def test_to_text_names_columns_levels_classes_and_counts(patients):
    X, _ = patients
    y = np.where((X["ward"] == "south") & (X["age"] > 50), "ill", "well")
    text = fit(X.assign(age=np.where(X["age"] > 50, 60, 41)), y).to_text()
    for word in ["age", "50.5", "ward", "south", "ill", "well", str((y == "ill").sum())]:
        assert word in text
    assert "dose" not in text


def test_to_text_shows_weights_where_they_differ_from_rows():
    assert "37.5" in fit(column([0, 0, 1]), [0, 0, 1], [30, 7.5, 1]).to_text()


def test_refitting_forgets_the_first_fit(patients, data):
    model = fit(*patients).fit(*data)
    assert_identical(model, fit(*data))
    assert model.n_features_in_ == 9
    assert not hasattr(model, "feature_names_in_")
