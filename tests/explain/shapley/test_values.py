"""SHAP values against Shapley's formula, the shap package and the predictions."""

import pickle
import signal
import sys
import time
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats
from scipy.special import roots_sh_legendre
from sklearn.exceptions import NotFittedError

import fasttree as ft
from fasttree.explain.shapley import computing
from fasttree.explain.shapley.planning import count_points
from tests.conftest import make_problem, smooth_problem
from tests.helpers.boosters import booster, boosting_problem, each_loss
from tests.helpers.model_kinds import KINDS, REGRESSORS, mixed_numbers, mixed_table
from tests.helpers.naive_shapley import assert_follows_the_formula, outputs
from tests.helpers.processes import output, python

TREE, FOREST = ft.DecisionTreeClassifier, ft.RandomForestClassifier
MODELS = {
    "tree": lambda **given: TREE(**given),
    "prior": lambda **given: TREE(prior=2, class_weight="balanced", max_depth=5, **given),
    "fractional": lambda **given: TREE(missing="fractional", max_depth=6, **given),
    "id3": lambda **given: ft.ID3Classifier(**given),
    "c45": lambda **given: ft.C45Classifier(prune=False, **given),
    "optimal": lambda **given: ft.OptimalTreeClassifier(2, **given),
    "soft": lambda **given: FOREST(3, random_state=0, **given),
    "hard": lambda **given: FOREST(3, voting="hard", max_depth=4, random_state=0, **given),
    "weighted": lambda **given: FOREST(3, voting="weighted", random_state=0, **given),
    "extra": lambda **given: ft.ExtraTreesClassifier(2, min_samples_leaf=3, **given),
}
EXPLAINED_KINDS = [name for name, make in KINDS.items() if hasattr(make(), "shap_values")]


def assert_adds_up(model, X, background=None):
    result, expected = model.shap_values(X, background), outputs(model, X)
    totals = (result.values.sum(axis=1) + result.base_values).reshape(expected.shape)
    assert_allclose(totals, expected, rtol=0, atol=2e-6 * abs(expected).max())
    return result


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", MODELS)
def test_values_follow_shapleys_formula(kind, seed):
    shape = {"classes": 2 + seed, "ordered": 2, "levels": [5, 40], "missing": 0.2}
    X, y, _, categorical = make_problem(seed, 120, **shape)
    weights = np.linspace(0, 3, 100) if seed == 1 else None
    model = MODELS[kind](categorical_features=categorical).fit(X[:100], y[:100], weights)
    rows = X[-12:].copy()
    rows[0], rows[1, categorical], rows[2, ::2] = np.nan, 1, np.nan  # level 1 is unseen
    assert_follows_the_formula(model, rows[:6])
    assert_follows_the_formula(model, rows, np.vstack([rows[:3], X[:20]]))


@pytest.mark.parametrize("kind", [*EXPLAINED_KINDS, *REGRESSORS])
def test_every_type_of_column(kind):
    X, y = mixed_numbers() if kind in REGRESSORS else mixed_table()
    model = (KINDS | REGRESSORS)[kind]().fit(X, y)
    assert_adds_up(model, X)
    assert_follows_the_formula(model, X[:5], X[5:12])
    shuffled = model.shap_values(X[X.columns[::-1]].assign(extra=1)[:4])
    assert shuffled.feature_names == list(X.columns)
    assert_array_equal(shuffled.values, model.shap_values(X[:4].to_dict("records")).values)


@pytest.mark.parametrize("criterion", ["squared_error", "poisson", "absolute_error"])
@pytest.mark.parametrize("n_outputs", [1, 3])
def test_regressors_follow_shapleys_formula(criterion, n_outputs):
    X, y, _, categorical = make_problem(0, 80, classes=9, ordered=3, levels=[5], missing=0.2)
    y = np.column_stack([y, y % 3, np.ones(80)])[:, :n_outputs].squeeze()
    given = {"criterion": criterion, "categorical_features": categorical, "random_state": 0}
    for model in ft.DecisionTreeRegressor(**given), ft.RandomForestRegressor(2, **given):
        assert model.fit(X, y).shap_values(X).values.shape == (*X.shape, *y.shape[1:])
        assert_follows_the_formula(model, X[:4])
        assert_follows_the_formula(model, X[:9], X[9:30])


@each_loss
def test_boosters_explain_their_raw_scores(loss):
    X, y = boosting_problem(loss, 300)
    model = booster(loss, categorical_features=[3, 4], subsample=0.7).fit(X, y)
    assert assert_adds_up(model, X).values.shape == (300, 5, 4)[: 2 + (loss == "multiclass")]
    assert_follows_the_formula(model, X[:2])
    assert_follows_the_formula(model, X[:9], X[9:30])
    assert_adds_up(model[1], X)


@pytest.mark.parametrize(("scale", "offset"), [(2.0**-300, 0), (2.0**300, 0), (1, 1e12)])
def test_the_targets_scale_and_offset_cost_no_precision(scale, offset):
    X, y = smooth_problem(300, 4, 50)[:2]
    plain = ft.DecisionTreeRegressor().fit(X, y)
    moved = ft.DecisionTreeRegressor().fit(X, y * scale + offset)
    for background in (None, X[:10]):
        expected = plain.shap_values(X, background).values
        assert_allclose(assert_adds_up(moved, X, background).values / scale, expected, atol=1e-5)


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize("has_background", [False, True])
def test_values_equal_the_shap_packages(classes, has_background):
    shap = pytest.importorskip("shap")
    X, y = smooth_problem(1500, 14, classes)[:2]
    X = X.astype(np.float32)
    background = X[100:200] if has_background else None
    for model in TREE(max_depth=7), FOREST(3, random_state=0), ft.RandomForestRegressor(2):
        model.set_params(random_state=0).fit(X, y)
        expected = shap.TreeExplainer(model.to_sklearn(X), background)(X[:20])
        result = model.shap_values(X[:20], background)
        assert_allclose(result.values, expected.values, atol=1e-6, strict=True)
        assert_allclose(result.base_values, expected.base_values, atol=1e-6, strict=True)


def test_a_deep_forest_of_sparse_rows_adds_up():
    rng = np.random.default_rng(0)
    X = sparse.random_array((3000, 400), density=0.02, random_state=rng, format="csr")
    model = FOREST(2, random_state=0).fit(X, rng.integers(2, size=3000))
    assert max(tree.get_depth() for tree in model.estimators_) >= 166
    for background in (None, X[100:120]):
        result = assert_adds_up(model, X[:40], background)
        assert_array_equal(result.values, model.shap_values(X[:40].toarray(), background).values)


def test_a_path_that_tests_200_columns():
    X, y = np.eye(400, 200), np.arange(400) < 200
    model = TREE().fit(X, y)
    assert model.get_depth() == 200
    assert_adds_up(model, X[190:210])
    # Of 200 equal columns, each of which alone makes the label, each gets the same part.
    result = assert_adds_up(model, np.ones((1, 200)), np.zeros((1, 200)))
    assert_allclose(result.values[0, :, 1], 1 / 200, rtol=1e-5)


@pytest.mark.parametrize("n_columns", [1, 2, 7, 40, 41, 45, 60, 200, 1500])
def test_the_points_integrate_any_path(n_columns):
    """The integrand is a mean of Bernstein polynomials, weighted by differences of outputs."""
    points, weights = roots_sh_legendre(count_points(n_columns))
    basis = stats.binom.pmf(np.arange(n_columns)[:, np.newaxis], n_columns - 1, points)
    assert abs(basis @ weights - 1 / n_columns).sum() < 1e-8


def test_a_tree_of_100000_nodes_adds_up():
    rng = np.random.default_rng(0)
    X = rng.random((110_000, 6))
    model = TREE(splitter="random", random_state=0).fit(X, rng.integers(2, size=len(X)))
    assert model.tree_.node_count > 100_000
    assert_adds_up(model, X[:30])
    assert_adds_up(model, X[:30], X[30:60])


@pytest.mark.parametrize("background", [None, np.ones((2, 3))])
def test_a_tree_with_no_split(background):
    X = np.zeros((4, 3))
    result = assert_adds_up(TREE().fit(X, [0, 1, 1, 1]), X, background)
    assert_array_equal(result.values, np.zeros((4, 3, 2)), strict=True)
    one_class = assert_adds_up(FOREST(2).fit(X, [7] * 4), X, background)
    assert_array_equal(one_class.values, np.zeros((4, 3)), strict=True)


@pytest.mark.parametrize("has_background", [False, True])
def test_a_column_that_no_tree_tests_gets_zero(has_background):
    X, y = smooth_problem(300, 4, 3)[:2]
    model = FOREST(4, random_state=0).fit(np.insert(X, 2, 0, axis=1), y)
    rows = np.insert(X, 2, X[:, 0], axis=1)
    values = model.shap_values(rows, rows[:9] if has_background else None).values
    assert not values[:, 2].any()
    assert values[:, 3].any()


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int64, np.uint64])
def test_a_row_at_a_threshold_goes_the_way_of_predict(dtype):
    is_float = np.dtype(dtype).kind == "f"
    X = (np.arange(12) / 10 if is_float else 2**60 + 2 * np.arange(12)).astype(dtype)[:, np.newaxis]
    model = TREE().fit(X, np.arange(12) % 2)
    at = model.tree_.split_thresholds.astype(dtype) if is_float else X[:, 0] + 1
    around = [np.nextafter(at, -np.inf), np.nextafter(at, np.inf)] if is_float else [at - 1, at + 1]
    rows = np.concatenate([at, *around])[:, np.newaxis]
    assert_adds_up(model, rows)
    assert_adds_up(model, rows, np.array([[0], [1]], np.int8))  # whose keys are of another kind
    assert_adds_up(model, rows.astype(np.float64), rows)


@pytest.mark.parametrize("n_background", [0, 7, 300])
@pytest.mark.parametrize("kind", ["soft", "fractional"])
def test_a_row_gets_the_same_values_in_any_company(kind, n_background, monkeypatch):
    X, y, _, categorical = make_problem(1, 1100, levels=[4], missing=0.1)
    model = MODELS[kind](categorical_features=categorical, n_jobs=1).fit(X, y)
    background = X[:n_background] if n_background else None
    together = assert_adds_up(model, X, background).values
    for rows in (slice(0, 1), slice(1099, None), slice(5, 90)):
        assert_array_equal(model.shap_values(X[rows], background).values, together[rows])
    monkeypatch.setattr(computing, "_WORK_PER_THREAD", 1)
    monkeypatch.setattr(computing, "_WORK_PER_CALL", 1000)
    assert_array_equal(model.set_params(n_jobs=3).shap_values(X, background).values, together)


def test_many_classes_and_many_levels():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.integers(300, size=2000), rng.integers(9, size=2000)])
    y = (X[:, 0] + X[:, 1] // 3 + (rng.random(2000) < 0.1)) % 70
    for model in ft.ID3Classifier(), TREE(categorical_features=[0], min_samples_leaf=20):
        assert_follows_the_formula(model.fit(X, y), X[:3])
        assert_follows_the_formula(model, X[:5], X[5:40])


def test_memory_beyond_the_result_does_not_grow_with_the_rows():
    X, y = smooth_problem(200_000, 4)[:2]
    model, extras = TREE(max_depth=4, n_jobs=1).fit(X[:500], y[:500]), []
    for background in (None, X[:5]):
        model.shap_values(X[:1], background)
        tracemalloc.start()
        size = model.shap_values(X, background).values.nbytes
        extras.append(tracemalloc.get_traced_memory()[1] - size)
        tracemalloc.stop()
    assert max(extras) < 4 * len(X)


def test_a_result_that_cannot_fit_is_refused_first(monkeypatch):
    X = sparse.eye_array(20_000, format="csr")
    model = TREE(max_depth=2).fit(X, np.arange(20_000) % 2)
    monkeypatch.setenv("FASTTREE_MAX_BYTES", "1e9")
    with pytest.raises(MemoryError, match=r"20,000 rows by 20,000 columns would take about 6.4 GB"):
        model.shap_values(X)


def test_bad_input_is_named(patients):
    X, y = patients
    with pytest.raises(NotFittedError):
        TREE().shap_values(X)
    model = TREE().fit(X, y)
    with pytest.raises(ValueError, match=r"background: X lacks columns.*'ward'"):
        model.shap_values(X, X[["age", "dose"]])
    with pytest.raises(ValueError, match=r"background: .*0 sample"):
        model.shap_values(X, X[:0])
    dask_frames = pytest.importorskip("dask.dataframe")
    with pytest.raises(TypeError, match="compute"):
        model.shap_values(dask_frames.from_pandas(X, 2))


def test_a_refitted_or_restored_model_is_explained_afresh(patients, tmp_path):
    X, y = patients
    model = TREE(max_depth=1).fit(X, y)
    assert_adds_up(model, X)
    result = assert_adds_up(model.set_params(max_depth=5).fit(X, y), X)
    model.save(tmp_path / "model")
    for restored in ft.load(tmp_path / "model"), pickle.loads(pickle.dumps(model)):
        assert_array_equal(restored.shap_values(X).values, result.values)
    expected = result.to_frame()
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(result)).to_frame(), expected)


def test_verbose_shows_a_progress_bar(patients, capsys):
    X, y = patients
    model = TREE().fit(X, y)
    model.shap_values(X)
    assert capsys.readouterr().err.count("Explaining") == 0
    model.set_params(verbose=True).shap_values(X, X)
    assert "Explaining: 100%" in capsys.readouterr().err


INTERRUPTED = """
import signal
import numpy as np
from fasttree import RandomForestClassifier

signal.signal(signal.SIGINT, signal.default_int_handler)
X = np.random.default_rng(0).random((200_000, 8))
model = RandomForestClassifier(20, n_jobs=2).fit(X[:9000], np.arange(9000) % 2)
model.shap_values(X[:1], X[:1])
try:
    print("explaining", flush=True)
    model.shap_values(X, X[:5000])
except KeyboardInterrupt:
    print("interrupted", model.shap_values(X[:1], X[:1]).values.shape)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
def test_ctrl_c_ends_it():
    with python("-c", INTERRUPTED) as process:
        assert process.stdout.readline() == "explaining\n"
        time.sleep(0.5)
        process.send_signal(signal.SIGINT)
        assert output(process, timeout=15) == "interrupted (1, 8, 2)"
