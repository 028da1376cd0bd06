"""No prediction moves the wrong way along a constrained column."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import tree
from sklearn.base import clone, is_regressor

import fasttree as ft
from tests.helpers.model_kinds import mixed_numbers
from tests.helpers.numbers import number_problem

DIRECTIONS = {"a": 1, "b": -1}
Tree, Numbers = ft.DecisionTreeClassifier, ft.DecisionTreeRegressor
MODELS = [
    *(Numbers(criterion=name) for name in ("squared_error", "poisson", "absolute_error")),
    *(Tree(criterion=name) for name in ("entropy", "gini", "gain_ratio", "error_rate")),
    *(
        kind(pruning=way)
        for kind in (Tree, Numbers)
        for way in ("reduced_error", "cost_complexity")
    ),
    *(kind(max_leaf_nodes=30) for kind in (Tree, Numbers)),
    *(kind(ccp_alpha=0.001) for kind in (Tree, Numbers)),
    Tree(pruning="pessimistic"),
    Tree(significance=0.5),
    Tree(prior=[2, 9], class_weight="balanced"),
    Tree(cost_matrix=[[0, 1], [3, 0]]),
    *(ft.RandomForestClassifier(4, voting=way) for way in ("soft", "hard", "weighted")),
    ft.ExtraTreesClassifier(4, prior=3),
    ft.RandomForestRegressor(4, ccp_alpha=0.0001),
    ft.ExtraTreesRegressor(4),
]


def problem(model, seed=0, missing=0.1):
    """The target rises and falls along b, so its constraint binds."""
    X, y = number_problem(600, missing=missing, seed=seed)
    return pd.DataFrame(X, columns=list("abcd")), y if is_regressor(model) else y > 1


def assert_monotonic(predict, X):
    grid = np.linspace(-3, 3, 60)
    rows = X.iloc[np.repeat(np.arange(150), len(grid))]
    for name, direction in DIRECTIONS.items():
        answers = predict(rows.assign(**{name: np.tile(grid, 150)})).astype(float)
        steps = np.diff(answers.reshape(150, -1)) * direction
        assert steps.min() >= 0
        assert name == "b" or steps.max() > 0


@pytest.mark.parametrize("model", MODELS, ids=lambda model: " ".join(repr(model).split()))
@pytest.mark.parametrize("seed", range(2))
def test_predictions_go_one_way(model, seed, tmp_path):
    X, y = problem(model, seed)
    X["d"] = pd.Categorical(X["d"].round(), ordered=False)
    model = clone(model).set_params(monotonic_cst=DIRECTIONS, random_state=seed)
    model.fit(X, y, np.linspace(0.1, 1, len(y)) if seed else None).save(tmp_path / "model")
    for one in (model, ft.load(tmp_path / "model")):
        assert_monotonic(one.predict, X)
        if not is_regressor(one):
            assert_monotonic(lambda rows, one=one: one.predict_proba(rows)[:, 1], X)
            assert_monotonic(lambda rows, one=one: -one.predict_proba(rows)[:, 0], X)


@pytest.mark.parametrize("kind", [Tree, Numbers])
def test_a_sparse_matrix(kind):
    X, y = problem(kind(), missing=0)
    X = X.where(X.abs() > 1.2, 0)
    padded = sparse.hstack([sparse.csr_array(X.to_numpy()), sparse.csr_array((600, 50))])
    model = kind(monotonic_cst={0: 1, 1: -1}).fit(padded, y)
    assert_monotonic(lambda rows: model.predict(np.pad(rows, [(0, 0), (0, 50)])), X)


@pytest.mark.parametrize("name", ["DecisionTreeClassifier", "DecisionTreeRegressor"])
def test_the_tree_is_scikit_learns(name):
    ours, theirs = getattr(ft, name), getattr(tree, name)
    settings = theirs(max_depth=4, min_samples_leaf=20, monotonic_cst=[1, -1, 0, 0]).get_params()
    settings = {
        key: settings[key]
        for key in ("criterion", "max_depth", "min_samples_leaf", "monotonic_cst")
    }
    X, y = problem(ours(), missing=0)
    own, peer = (kind(**settings).fit(X, y).tree_.value.ravel() for kind in (ours, theirs))
    assert_allclose(np.sort(own), np.sort(peer), atol=1e-12)


def test_every_view_has_the_clipped_probabilities():
    X, y = problem(Tree())
    model = Tree(monotonic_cst=DIRECTIONS).fit(X, y)
    shares, leaves, counts = model.predict_proba(X), model.apply(X), model.tree_.counts
    assert (shares.argmax(axis=1) != counts[leaves].argmax(axis=1)).any()
    assert_array_equal(model.tree_.value[leaves, 0], shares)
    assert_array_equal([one.probabilities for one in model.explain(X)], shares)
    rules = model.to_rules()
    assert_array_equal([rules[k].probabilities for k in rules.apply(X)], shares)
    assert_array_equal([rules[k].label for k in rules.apply(X)], model.predict(X))
    nodes = model.to_dict()["nodes"]
    assert_array_equal([nodes[leaf]["probabilities"] for leaf in leaves], shares)


@pytest.mark.parametrize("model", [Tree(), Numbers(), ft.RandomForestClassifier(3)], ids=repr)
def test_the_scikit_learn_twin(model):
    X, y = problem(model, missing=0)
    twin = model.set_params(monotonic_cst=DIRECTIONS).fit(X, y).to_sklearn(X)
    assert twin.monotonic_cst == [1, -1, 0, 0]
    assert_monotonic(twin.predict, X)


def test_pessimism_judges_the_label_that_a_leaf_must_predict():
    X, y = problem(Tree())
    model = Tree(monotonic_cst=DIRECTIONS, pruning="pessimistic").fit(X, y)
    nodes = model.tree_
    labels, left, right = (
        nodes.value[:, 0].argmax(axis=1),
        nodes.children_left,
        nodes.children_right,
    )
    last = [n for n in nodes.splits if left[n] in nodes.leaves and right[n] in nodes.leaves]
    assert last
    assert (labels[left[last]] != labels[right[last]]).all()


@pytest.mark.parametrize("kind", [Tree, Numbers])
def test_the_split_table_offers_only_splits_that_obey(kind):
    X, y = problem(kind(), missing=0)
    free, bound = (kind(monotonic_cst=c).fit(X, y).split_table(X, y) for c in (None, {"a": -1}))
    assert (free[0]["column"], free[0]["chosen"], bound[0]["chosen"]) == ("a", True, True)
    assert bound[0] == free[1] | {"chosen": True}


def test_every_way_to_give_them():
    X, y = mixed_numbers()
    ways = [[1, 0, 0, -1, 0, 0], np.array([1.0, 0, 0, -1, 0, 0]), {0: 1, "size": -1}]
    ways.append(pd.Series({"size": -1, "ward": 0, "dose": 1}))
    texts = {Numbers(monotonic_cst=way).fit(X, y).to_text() for way in ways}
    assert len(texts) == 1
    assert Numbers(monotonic_cst=[0] * 6).fit(X, y).to_text() == Numbers().fit(X, y).to_text()
    assert Tree(monotonic_cst={"dose": 1}).fit(X, y * 0).predict_proba(X[:1]) == [[1]]


def test_what_cannot_be_kept_is_refused():
    (X, y), rising = mixed_numbers(), {"monotonic_cst": {"dose": 1}}
    for model, target, match in [
        (Numbers(monotonic_cst={"ward": 1}), y, "categorical columns.*'ward'"),
        (Numbers(**rising), np.c_[y, y], "one output, but y has 2"),
        (Tree(**rising), np.digitize(y, [2, 3]), "two classes, but y has 3"),
        (ft.ID3Classifier(**rising), y > 2, "'multiway'"),
        (ft.RandomForestClassifier(missing="fractional", **rising), y > 2, "'fractional'"),
    ]:
        with pytest.raises(ValueError, match=f"monotonic_cst .*{match}"):
            model.fit(X, target)


def test_a_warm_start_cannot_add_a_constraint(tmp_path):
    X, y = mixed_numbers()
    forest = ft.RandomForestRegressor(2, warm_start=True, monotonic_cst={"dose": 1})
    forest.fit(X, y).save(tmp_path / "model")
    forest = ft.load(tmp_path / "model").set_params(n_estimators=3).fit(X, y)
    with pytest.raises(ValueError, match="monotonic_cst cannot change"):
        forest.set_params(n_estimators=4, monotonic_cst={"dose": -1}).fit(X, y)
