"""Partitions whose columns, labels and weights differ in all the ways that real ones do."""

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fasttree
from tests.conftest import assert_identical, fit, smooth_problem
from tests.distributed.conftest import from_frames
from tests.helpers.partitions import COLUMNS, ROWS


@pytest.mark.parametrize("job_bytes", [0, 10**8])
@pytest.mark.parametrize("kind", COLUMNS)
def test_partitions_that_differ(kind, job_bytes, tune):
    rng = np.random.default_rng(0)
    frames = [
        pd.DataFrame({"x": values, "z": rng.integers(3, size=ROWS), "y": rng.choice(labels, ROWS)})
        for values, labels in zip(COLUMNS[kind](rng), (["b", "c"], ["a", "b"]), strict=True)
    ]
    whole = pd.concat(frames)
    expected = fit(whole[["x", "z"]], whole["y"], max_depth=5)
    tune(job_bytes=job_bytes, pairwise_rows=4)
    lazy = from_frames([frames[0], frames[0].iloc[:0], frames[1]])
    model = fit(lazy[["x", "z"]], lazy["y"], max_depth=5)
    assert 0 in expected.tree_.feature
    assert_identical(model, expected)
    assert model.to_text() == expected.to_text()
    assert_array_equal(model.predict(lazy).compute(), expected.predict(whole))


def test_a_folder_of_parquet_files(tmp_path, patients, tune):
    X, y = patients
    wide = X.assign(y=y, **{f"unused{j}": 0.0 for j in range(20)}).sort_values("y")
    dd.from_pandas(wide, npartitions=9, sort=False).to_parquet(tmp_path, write_index=False)
    frame = dd.read_parquet(tmp_path)
    tune(job_bytes=5_000)
    model = fit(frame[list(X)], frame["y"])
    assert_identical(model, fit(X, y))
    assert model.feature_names_in_.tolist() == list(X)
    assert model.score(frame, frame["y"]) == 1


@pytest.mark.parametrize("form", ["numpy", "list", "other chunks", "same number", "series"])
def test_labels_and_weights_may_be_cut_differently(form):
    X, y = smooth_problem(200)
    weights = np.arange(200) % 4
    convert = {
        "numpy": np.asarray,
        "list": np.ndarray.tolist,
        "other chunks": lambda values: da.from_array(values, 33),
        "same number": lambda values: da.from_array(values, ((10, 0, 150, 40),)),
        "series": lambda values: dd.from_pandas(pd.Series(values), npartitions=3),
    }[form]
    model = fit(da.from_array(X, ((90, 0, 110, 0), 2)), convert(y), convert(weights))
    assert_identical(model, fit(X, y, weights))


@pytest.mark.parametrize("class_weight", [None, "balanced", {0: 0.0, 1: 2.5}])
def test_fractional_weights(class_weight, tune):
    X, y = smooth_problem(500, classes=3)
    weights = np.random.default_rng(0).random(500) * (np.arange(500) >= 100)
    expected = fit(X, y, weights, max_depth=4, class_weight=class_weight)
    tune(job_bytes=0)
    lazy = [da.from_array(array, 100) for array in (X, y, weights)]
    model = fit(*lazy, max_depth=4, class_weight=class_weight)
    assert_array_equal(model.tree_.threshold, expected.tree_.threshold)
    assert_allclose(model.tree_.class_weights, expected.tree_.class_weights)
    assert model.score(*lazy) == pytest.approx(expected.score(X, y, weights))


def _fails():
    raise AssertionError("The data was read.")


def _unreadable():
    return da.from_delayed(dask.delayed(_fails)(), (10, 5), np.float32)


@pytest.mark.parametrize(
    "model",
    [
        fasttree.DecisionTreeClassifier(max_depth=3),
        fasttree.DecisionTreeClassifier(missing="fractional", max_depth=3),
        fasttree.RandomForestClassifier(3, random_state=0),
    ],
)
def test_predictions_are_lazy(model):
    X, y = smooth_problem(100, classes=3)
    model.fit(X, np.array(["a", "bb", "c"])[y])
    array, frame = da.from_array(X, ((60, 0, 40), 2)), dd.from_pandas(pd.DataFrame(X), 3)
    for method in (model.predict, model.predict_proba, model.apply):
        expected = method(X)
        assert (method(array).shape, method(array).dtype) == (expected.shape, expected.dtype)
        assert_array_equal(method(array).compute(), expected)
        assert_array_equal(method(frame).compute(), expected)
        assert isinstance(method(_unreadable()), da.Array)
    assert model.predict_proba(frame).columns.tolist() == ["a", "bb", "c"]
    assert_array_equal(
        frame.assign(label=model.predict(frame)).compute()["label"], model.predict(X)
    )


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("categorical_split", "multiway"),
        ("missing", "fractional"),
        ("max_leaf_nodes", 8),
        ("significance", 0.05),
        ("pruning", "reduced_error"),
        ("pruning", "cost_complexity"),
        ("oob_score", True),
        ("voting", "weighted"),
        ("warm_start", True),
        ("max_depth", -1),
    ],
)
def test_options_are_refused_by_name_before_any_work(name, value):
    models = [fasttree.DecisionTreeClassifier(), fasttree.RandomForestClassifier()]
    models = [model.set_params(**{name: value}) for model in models if name in model.get_params()]
    assert models
    for model in models:
        with pytest.raises(ValueError, match=name):
            model.fit(_unreadable(), np.arange(10))


def test_other_learners_ask_for_the_rows():
    with pytest.raises(TypeError, match="Collect it first"):
        fasttree.C45Classifier().fit(_unreadable(), np.arange(10))


@pytest.mark.parametrize(
    ("y", "weights", "message"),
    [
        (np.arange(9), None, "10 rows and y has 9"),
        (np.r_[np.zeros(9), np.nan], None, "Partition 1: y has a missing label"),
        (np.arange(10), np.zeros(10), "all zero"),
        (np.arange(10), -np.ones(10), "not negative"),
        (None, None, "y is None"),
    ],
)
def test_bad_labels_and_weights(y, weights, message):
    with pytest.raises(ValueError, match=message):
        fit(da.zeros((10, 2), chunks=5), y, weights)


def test_data_that_changes_between_passes_is_an_error(tune):
    rng = np.random.default_rng(0)
    X = da.zeros((400, 2), chunks=200).map_blocks(lambda x: rng.random(x.shape), dtype=float)
    tune(job_bytes=0)
    with dask.config.set({"fasttree.memory": 1}), pytest.raises(ValueError, match="changed"):
        fit(X, np.arange(400) % 2)


def test_a_value_missing_in_one_partition_is_noticed():
    frames = [pd.DataFrame({"a": [1, 2], "b": [1, b], "y": [0, 1]}) for b in (2.0, np.nan)]
    lazy = from_frames(frames)
    assert fit(lazy[["a", "b"]], lazy["y"])._fitted().schema.incomplete == {1}
