"""Nearest neighbours, against measuring every pair and against scikit-learn."""

import pickle
import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import neighbors
from sklearn.utils.estimator_checks import parametrize_with_checks

import fasttree
from fasttree import KNeighborsClassifier
from fasttree.learners.neighbors import estimator, indexes
from tests.conftest import column, pick
from tests.helpers.neighbors import SHAPES, assert_same, fit_neighbors, measure_every_pair


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("shape", SHAPES)
def test_equals_measuring_every_pair(shape, seed, monkeypatch):
    rng = np.random.default_rng([seed, list(SHAPES).index(shape)])
    leaf_rows = pick(rng, [1, 5, 33, 200])
    monkeypatch.setattr(indexes, "leaf_rows", lambda _: leaf_rows)
    monkeypatch.setattr(indexes, "_BLOCK_QUERIES", pick(rng, [1, 7, 512]))
    monkeypatch.setattr(indexes, "_ROWS_PER_SPLIT_CALL", pick(rng, [50, 10**6]))
    monkeypatch.setattr(indexes, "_CELLS_PER_FILL_CALL", pick(rng, [5000, 10**6]))
    monkeypatch.setattr(indexes, "_MANY_NEIGHBORS", pick(rng, [5, 100]))
    monkeypatch.setattr(estimator, "_CELLS_PER_PART", pick(rng, [1000, 10**6]))
    n_rows, n_columns = pick(rng, [2, 33, 300, 700]), pick(rng, [1, 2, 5, 16, 17, 40])
    X, queries = np.split(SHAPES[shape](rng, (n_rows + 50, n_columns)), [n_rows])
    k = min(pick(rng, [1, 2, 5, 40, 700]), n_rows - 1)
    stored, asked = (pick(rng, [np.asarray, np.asarray, sparse.csr_array]) for _ in range(2))
    model = fit_neighbors(stored(X), k, n_jobs=pick(rng, [1, 3]))
    few = queries[: indexes.SCANS_PER_TREE]
    assert_same(model.kneighbors(asked(few)), measure_every_pair(X, few, k))
    assert_same(model.kneighbors(asked(queries)), measure_every_pair(X, queries, k))
    assert_same(model.kneighbors(), measure_every_pair(X, X, k, skips_own=True))


def test_a_sample_that_misleads():
    X = np.random.default_rng(0).normal(size=(1000, 2))
    X[:: indexes._SAMPLE_STEP] += 100
    assert_same(fit_neighbors(X, 120).kneighbors(X), measure_every_pair(X, X, 120))


@pytest.mark.parametrize("n_columns", [64, 79, 800])
@pytest.mark.parametrize("shape", ["float32", "ties", "near ties", "far clusters", "underflow"])
def test_wide_rows(shape, n_columns):
    X, queries = np.split(SHAPES[shape](np.random.default_rng(0), (1208, n_columns)), [1200])
    model = fit_neighbors(X, 20)
    scanned, searched = model.kneighbors(queries), model.kneighbors(queries)
    assert_same(searched, scanned)
    # Their terms are added in another order.
    assert_allclose(searched[0], measure_every_pair(X, queries, 20)[0], rtol=1e-13, atol=1e-160)


@pytest.mark.parametrize("weights", ["uniform", None, "distance", lambda d: np.exp(-d)])
def test_scikit_learns_answers(weights):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(3000, 6)), rng.choice(list("abcd"), 3000)
    ours = KNeighborsClassifier(4, weights).fit(X[:2500], y[:2500])
    peer = neighbors.KNeighborsClassifier(4, weights=weights).fit(X[:2500], y[:2500])
    for queries in (X[2400:], None):  # some are at distance 0
        assert_array_equal(ours.predict(queries), peer.predict(queries))
        assert_allclose(ours.predict_proba(queries), peer.predict_proba(queries))
        assert_array_equal(ours.kneighbors(queries, 9, False), peer.kneighbors(queries, 9, False))
        for mode in ("connectivity", "distance"):
            graphs = [model.kneighbors_graph(queries, mode=mode) for model in (ours, peer)]
            assert abs(graphs[0] - graphs[1]).max() < 1e-12


@pytest.mark.parametrize("name", ["large/walking-activity", "small/letter", "large/covertype-93k"])
def test_scikit_learns_distances_on_real_data(load_data, name):
    X = load_data(name)[0].to_numpy(float)
    X, queries = X[np.arange(len(X)) % 100 > 0], X[::100]
    peer = neighbors.NearestNeighbors(algorithm="kd_tree").fit(X)
    assert_allclose(
        fit_neighbors(X).kneighbors(queries)[0], peer.kneighbors(queries)[0], rtol=1e-12
    )


@parametrize_with_checks([KNeighborsClassifier(), KNeighborsClassifier(weights="distance")])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("dtype", "start"),
    [("i8", 2**62), ("i8", -(2**63) + 1), ("u8", 2**64 - 99), ("u8", 0), ("M8[ns]", 17 * 10**17)],
)
def test_long_integers_keep_their_low_digits(dtype, start):
    X, query = (column([start + step for step in steps], dtype) for steps in ([0, 9, 3, 20], [7]))
    assert_same(fit_neighbors(X, 4).kneighbors(query), ([[2, 4, 7, 13]], [[1, 2, 0, 3]]))


def test_every_kind_of_table():
    X = np.random.default_rng(0).integers(-99, 99, (700, 3))
    expected = measure_every_pair(X, X, 5)
    arrays = [X.astype(dtype) for dtype in ("i1", "i4", "f2", ">f8", "O")]
    for table in [*arrays, X.tolist(), np.asfortranarray(X, "f4"), sparse.coo_matrix(X)]:
        assert_same(fit_neighbors(table).kneighbors(table), expected)
    named = dict(zip("abc", X.T.copy(), strict=True))
    reordered = {"note": ["text"] * len(X), **dict(reversed(named.items()))}
    for frame in (pd.DataFrame, pl.DataFrame, pa.table):
        assert_same(fit_neighbors(frame(named)).kneighbors(frame(reordered)), expected)


def test_the_model_keeps_its_own_copy():
    for X in (np.eye(6), sparse.csr_array(np.eye(6)), sparse.csc_array(np.eye(6))):
        model = fit_neighbors(X, 1)
        X *= 3
        assert not model.kneighbors(np.eye(6))[0].any()


@pytest.mark.parametrize(
    ("values", "match"),
    [
        ([1, None], "'b' has a missing value"),
        (pd.array([2**60, None], "Int64"), "'b' has a missing value"),
        (pd.to_datetime(["2020-01-01", None]), "'b'"),
        ([1, -np.inf], "'b' holds -inf"),
        ([1, 1e200], "'b' holds 1e.200"),
        (["x", "y"], "'b'"),
        (pd.Categorical(["x", "y"], ordered=True), "'b'"),
    ],
)
def test_values_without_a_distance_name_their_column(values, match):
    good = pd.DataFrame({"a": [1, 2], "b": [3, 4]})
    with pytest.raises(ValueError, match=match):
        fit_neighbors(good.assign(b=values))
    with pytest.raises(ValueError, match=match):
        fit_neighbors(good, 1).predict(good.assign(b=values))


def test_a_missing_sparse_value_names_its_column():
    with pytest.raises(ValueError, match="'x2' has a missing value"):
        fit_neighbors(sparse.csr_array([[0, 1, 0], [0, 0, np.nan]]))


@pytest.mark.parametrize(
    ("params", "match"),
    [
        ({"k": 0}, "n_neighbors"),
        ({"k": 2.0}, "n_neighbors"),
        ({"k": 7}, "only n_samples = 6"),
        ({"k": 6}, "not its own neighbour"),
        ({"weights": "near"}, "'uniform', 'distance' or a function"),
        ({"weights": np.negative}, "at least 0"),
        ({"weights": np.zeros_like}, "one above 0"),
        ({"weights": np.ravel}, "for each distance"),
    ],
)
def test_bad_parameters(params, match):
    with pytest.raises(ValueError, match=match):
        fit_neighbors(np.eye(6), **params).predict(None)


def peak_bytes(fitted, queries):
    fit_neighbors(fitted).predict(queries[:9])  # compiles
    tracemalloc.start()
    fit_neighbors(fitted, n_jobs=2).predict(queries)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def test_one_hot_columns_do_not_swell_the_tree():
    X = np.eye(1500)
    assert peak_bytes(X, X[:9]) < 2 * X.nbytes


@pytest.mark.parametrize("is_fit_sparse", [False, True])
def test_sparse_rows_are_never_all_dense(is_fit_sparse):
    X = sparse.eye_array(8000, format="csr")  # 512 MB if dense
    assert peak_bytes(X if is_fit_sparse else X[:8].toarray(), X) < 64e6


@pytest.mark.parametrize("table", [np.float32, np.int64, sparse.csr_array, lambda X: X + 2**60])
def test_saving_and_pickling(table, tmp_path):
    X = table(np.random.default_rng(0).integers(9, size=(300, 3)))
    model = fit_neighbors(X, 7, weights="distance")
    model.save(tmp_path / "model")
    for copy in (fasttree.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert (copy.get_params(), copy.n_samples_fit_) == (model.get_params(), 300)
        assert_same(copy.kneighbors(X), model.kneighbors(X))
        assert_array_equal(copy.predict_proba(X), model.predict_proba(X))


def test_a_function_for_weights_is_not_saved(tmp_path):
    with pytest.raises(TypeError, match="Use pickle"):
        fit_neighbors(np.eye(6), weights=np.exp).save(tmp_path / "model")


@pytest.mark.parametrize(
    ("changes", "match"),
    [
        ({"labels": np.array([0, 2])}, "labels is out of range"),
        ({"origins": np.zeros(1)}, "origins"),
        ({"origins": np.full(2, np.nan)}, "an origin"),
        ({"points": np.zeros((2, 3))}, "does not suit"),
        ({"points": np.zeros((2, 2), int)}, "not floats"),
        ({"points": np.full((2, 2), np.nan)}, "missing"),
        ({"points": [np.ones(2), np.array([0, 2]), np.array([0, 1, 2])]}, "columns is out of"),
        ({"points": [np.ones(2), np.array([1, 0]), np.array([0, 2, 2])]}, "columns are out of"),
        ({"points": [np.ones(2), np.array([0, 1]), np.array([0, 2, 1])]}, "bounds are out of"),
    ],
)
def test_a_file_that_does_not_add_up(changes, match, tmp_path):
    model = fit_neighbors(np.eye(2))
    model._model = replace(model._model, **changes)
    model.save(tmp_path / "model")
    with pytest.raises(fasttree.ModelFileError, match=match):
        fasttree.load(tmp_path / "model")
