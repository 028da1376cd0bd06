"""The faults that users of other tree libraries have reported, tried on every estimator."""

import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal

import fasttree as ft
from tests.conftest import assert_probabilities, column, make_problem, smooth_problem
from tests.helpers.columns import AWKWARD_TEXT

# Each is set to fit its training rows where it can.
TREES = {
    "tree": ft.DecisionTreeClassifier,
    "id3": ft.ID3Classifier,
    "c45": lambda: ft.C45Classifier(prune=False, min_cases=1),
    "optimal": lambda: ft.OptimalTreeClassifier(2),
}
SPLITTERS = TREES | {
    "rules": lambda: ft.RuleListClassifier(prune=False, min_cases=1),
    "forest": lambda: ft.RandomForestClassifier(3, bootstrap=False, random_state=0),
    "extra_trees": lambda: ft.ExtraTreesClassifier(3, random_state=0),
}
TAKING_LEVELS = SPLITTERS | {
    "joint": ft.JointClassifier,
    "network": lambda: ft.BayesNetworkClassifier(prior=None, max_bins=1000),
}
ALL = TAKING_LEVELS | {"neighbors": lambda: ft.KNeighborsClassifier(1)}
REGRESSORS = {
    "regression_tree": ft.DecisionTreeRegressor,
    "median_tree": lambda: ft.DecisionTreeRegressor(criterion="absolute_error"),
    "regression_forest": lambda: ft.RandomForestRegressor(3, bootstrap=False, random_state=0),
    "regression_extra_trees": lambda: ft.ExtraTreesRegressor(3, random_state=0),
}


def outputs(model, X):
    return getattr(model, "predict_proba", model.predict)(X)


def each_of(kinds):
    return pytest.mark.parametrize("make", kinds.values(), ids=kinds)


@each_of(TAKING_LEVELS | REGRESSORS)
@pytest.mark.parametrize(
    ("low", "high", "dtype"),
    [
        (0, 1e-7, "f8"),
        (1, np.nextafter(1, 2), "f8"),
        (-1e308, 1e308, "f8"),
        (-np.inf, np.inf, "f8"),
        (1_700_000_000, 1_700_000_001, "f8"),
        (2**60, 2**60 + 1, "i8"),
        (2**60, 2**60 + 1, "M8[ns]"),
    ],
)
def test_any_two_values_are_told_apart(make, low, high, dtype):
    X, y = column([low, high] * 5, dtype), [0, 1] * 5
    assert list(make().fit(X, y).predict(X)) == y


@each_of(ALL | REGRESSORS)
def test_negative_zero_equals_zero(make):
    X = column([-0.0, 0.0] * 5)
    answers = outputs(make().fit(X, [0, 1] * 5), X)
    assert_array_equal(answers[0], answers[1])


@each_of(SPLITTERS | REGRESSORS)
def test_a_rare_class_at_the_top_of_a_column_is_found(make):
    X = np.random.default_rng(0).random((20_000, 1))
    y = X[:, 0] >= np.sort(X[:, 0])[-10]
    assert_array_equal(make().fit(X, y).predict(X), y)


@each_of(TAKING_LEVELS)
def test_rows_predict_the_same_however_they_come(make, patients):
    X, y = patients
    X = X.assign(empty=np.nan, age=X["age"].round(-1), dose=X["dose"].round())
    model = make().fit(X, y)
    expected = model.predict_proba(X)
    wards = pd.Categorical(X["ward"], ["west", "attic", "south", "north", "east"])
    assert_array_equal(model.predict_proba(X.assign(ward=wards).iloc[:, ::-1]), expected)
    assert_array_equal([model.predict_proba(X.iloc[[i]])[0] for i in range(9)], expected[:9])
    assert_probabilities(model.predict_proba(X.assign(ward="attic")))
    assert_probabilities(model.predict_proba(X.assign(age=np.nan, empty=1.0)))


@each_of(TAKING_LEVELS)
@pytest.mark.parametrize("levels", [33, 65, 257, 70_000])
def test_many_levels_and_classes(make, levels):
    model = make()
    if levels > 1000 and isinstance(model, ft.OptimalTreeClassifier):
        model.set_params(max_depth=1)  # deeper, it would try each level with every other
    if levels > 1000 and isinstance(model, ft.RuleListClassifier):
        levels = 7000  # each level is a rule, and each row is tried on all of them
    codes = np.arange(4 * levels) % levels
    X, y = pd.DataFrame({"x": pd.Categorical(codes)}), codes % 12
    probabilities = model.fit(X, y).predict_proba(X[:levels])
    assert_probabilities(probabilities)
    if isinstance(model, ft.OptimalTreeClassifier):
        assert model.is_optimal_
    else:
        assert_array_equal(probabilities.argmax(axis=1), y[:levels])


@each_of(ALL)
@pytest.mark.parametrize(
    "labels",
    [
        np.array([True, False]),
        pd.array([7, -1], "Int64"),
        pd.array(["b", "a"], "string"),
        pd.Categorical(["x", "y"], ["y", "unused", "x"]),
        np.array(["only", "only"]),
    ],
    ids=lambda labels: str(labels.dtype),
)
def test_labels_come_back_as_they_went_in(make, labels):
    X, y = column([0.0, 1.0] * 5), pd.Series(labels).iloc[[0, 1] * 5]
    model = make().fit(X, y)
    assert [(type(a), a) for a in model.predict(X).tolist()] == [(type(a), a) for a in y.tolist()]
    assert_array_equal(model.predict_proba(X), y.to_numpy()[:, None] == model.classes_)


@each_of(ALL)
def test_300_classes_and_a_class_of_one_row(make):
    y = np.append(np.repeat(np.arange(299) * 2, 4), 7)
    model = make().fit(column(y, float), y)
    assert_array_equal(model.classes_, np.unique(y))
    probabilities = model.predict_proba(column(y, float))
    assert_probabilities(probabilities)
    assert_array_equal(model.classes_[probabilities.argmax(axis=1)], model.predict(column(y)))


@each_of(ALL)
def test_bad_labels(make):
    with pytest.raises(ValueError, match="continuous"):
        make().fit(column(range(3)), [0.5, 1.5, 2.25])
    with pytest.raises(ValueError, match="row 2"):
        make().fit(column(range(3)), ["a", "b", None])


@each_of(TAKING_LEVELS | REGRESSORS)
@pytest.mark.parametrize("weights", [[1, -1], [1, np.nan], [0, 0]], ids=str)
def test_bad_weights(make, weights):
    with pytest.raises(ValueError, match="sample_weight"):
        make().fit([[0], [1]], [0, 1], weights)


@each_of(TAKING_LEVELS | REGRESSORS)
def test_weight_k_equals_k_copies_and_zero_equals_removal(make):
    X, y, weights, _ = make_problem(0, 200, missing=0.1, weights="whole")
    rows = np.repeat(np.arange(200), weights.astype(int))
    weighted, copied = make().fit(X, y, weights), make().fit(X[rows], y[rows])
    assert_allclose(outputs(weighted, X), outputs(copied, X), atol=1e-9)


@each_of(
    {name: make for name, make in TAKING_LEVELS.items() if name not in ("c45", "rules")}
    | REGRESSORS
)
@pytest.mark.parametrize("scale", [0.01, 1e12])
def test_scaling_the_weights_changes_nothing(make, scale):
    """C4.5 counts its `min_cases` in weight."""
    X, y, weights, _ = make_problem(0, 200, missing=0.1, weights="whole")
    expected = outputs(make().fit(X, y, weights), X)
    assert_allclose(outputs(make().fit(X, y, scale * weights), X), expected, atol=1e-9)


@each_of(TREES)
@pytest.mark.parametrize("text", AWKWARD_TEXT)
def test_awkward_text_stays_text_in_every_view(make, text, tmp_path):
    X, y = pd.DataFrame({text: [text, "other"] * 5}), [text, "no"] * 5
    make().fit(X, y).save(tmp_path / "model")
    model = ft.load(tmp_path / "model")
    assert list(model.predict(X)) == y
    assert (list(model.feature_names_in_), set(model.classes_)) == ([text], {text, "no"})
    assert json.dumps(text) in json.dumps(model.to_dict())
    spellings = [text, repr(text), json.dumps(text, ensure_ascii=False)]
    for view in model.to_text(), model.to_rules(), model.explain(X[:1]), model.leaf_table():
        assert any(spelling in str(view) for spelling in spellings)


@each_of(ALL | REGRESSORS)
def test_inputs_are_never_changed(make):
    X, y = smooth_problem(500)
    frame, labels = pd.DataFrame(X.copy()), y.copy()
    for table in (X, frame):
        outputs(make().fit(table, y), table)
    assert_frame_equal(frame, pd.DataFrame(smooth_problem(500)[0]))
    assert_array_equal(X, frame)
    assert_array_equal(y, labels)


@each_of(ALL | REGRESSORS)
def test_several_python_threads_at_once(make):
    X, y = smooth_problem(2000)
    expected, shared = outputs(make().fit(X, y), X), make().fit(X, y)
    with ThreadPoolExecutor(4) as pool:
        own = pool.map(lambda _: outputs(make().fit(X, y), X), range(4))
        for answers in [*pool.map(outputs, [shared] * 4, [X] * 4), *own]:
            assert_array_equal(answers, expected)
