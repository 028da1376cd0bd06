"""onnxruntime gives `predict`'s answers."""

import datetime as dt
import json

import numpy as np
import pandas as pd
import pytest

from fasttree.exports import onnx_model
from tests.conftest import fit
from tests.helpers.export_cases import CASES, assert_agrees, case

onnx, onnxruntime = pytest.importorskip("onnx"), pytest.importorskip("onnxruntime")

REFUSED = {name: "every branch" for name in CASES if name == "c45" or "fractional" in name}
REFUSED["long"] = REFUSED["long_pair"] = "round the integers"


def as_input(X, wanted):
    if wanted.name == "X":
        return X.to_numpy(np.float64)
    column = X[wanted.name]
    if wanted.type == "tensor(string)":
        return column.astype(object).fillna("(missing)").to_numpy()
    if wanted.type == "tensor(int64)":
        if isinstance(column[0], dt.time):
            column = pd.to_timedelta(column.map(str, na_action="ignore")).dt.as_unit("us")
        return column.to_numpy("M8[D]" if column.dtype == object else column.dtype.base).view("i8")
    return column.to_numpy(np.float64)


@pytest.mark.parametrize("name", [n for n in CASES if n not in REFUSED and "rules" not in n])
def test_the_runtime_agrees(name):
    model, X = case(name)
    exported, options = model.to_onnx(), onnxruntime.SessionOptions()
    onnx.checker.check_model(exported, full_check=True)
    options.intra_op_num_threads = 1
    runtime = onnxruntime.InferenceSession(exported.SerializeToString(), options)
    answers = runtime.run(None, {i.name: as_input(X, i) for i in runtime.get_inputs()})
    methods = (
        [model.predict, model.predict_proba] if hasattr(model, "classes_") else [model.predict]
    )
    for answer, method in zip(answers, methods, strict=True):
        assert_agrees(name, answer, method(X))


@pytest.mark.parametrize("name", REFUSED)
def test_refused_models(name):
    with pytest.raises(ValueError, match=REFUSED[name]):
        case(name)[0].to_onnx()


def test_no_fork_has_one_leaf_on_both_sides():
    """onnxruntime 1.26 to 1.29 misreads such a fork."""
    model, _ = case("lone_leaves")
    assert {tree.tree_.n_leaves == 1 for tree in model} == {True, False}
    (node,) = [node for node in model.to_onnx().graph.node if node.op_type == "TreeEnsemble"]
    lists = {attribute.name: attribute.ints for attribute in node.attribute}
    left, right = (
        zip(lists[f"nodes_{side}nodeids"], lists[f"nodes_{side}leafs"], strict=True)
        for side in ("true", "false")
    )
    assert not set(left) & set(right)


def test_metadata():
    days = np.arange(4).astype("M8[s]")
    X = pd.DataFrame({"age": [1, 2, 3, 4], "città": ["b", 'a"', "b", None], "seen": days})
    runtime = onnxruntime.InferenceSession(fit(X, list("nyny")).to_onnx().SerializeToString())
    assert {k: json.loads(v) for k, v in runtime.get_modelmeta().custom_metadata_map.items()} == {
        "columns": ["age", "città", "seen"],
        "levels": {"città": ['a"', "b"]},
        "time_units": {"seen": "s"},
        "classes": ["n", "y"],
    }


def test_the_file_grows_with_the_classes_not_their_square():
    X = np.arange(4000.0)[:, None]
    assert fit(X, np.arange(4000) // 2).to_onnx().ByteSize() < 200_000


def test_what_a_file_or_a_runtime_cannot_hold_is_refused(monkeypatch):
    with pytest.raises(ValueError, match="10,001 deep"):
        fit(np.arange(10_002.0)[:, None], np.arange(10_002) % 2).to_onnx()
    monkeypatch.setattr(onnx_model, "_MOST_BYTES", 100_000)
    with pytest.raises(ValueError, match="a file holds 2"):
        case("deep")[0].to_onnx()


def test_refused_levels_and_labels():
    with pytest.raises(ValueError, match="the levels of 'a'"):
        fit(pd.DataFrame({"a": [1, "b"]}), [0, 1]).to_onnx()
    with pytest.raises(ValueError, match="its labels"):
        fit([[0]], [dt.date(2020, 1, 1)]).to_onnx()


def test_labels_that_are_not_text_name_the_columns():
    X = pd.DataFrame({2024: [0, 0, 1, 1], 7: list("abab")})
    model = fit(X, [0, 0, 0, 1])
    runtime = onnxruntime.InferenceSession(model.to_onnx().SerializeToString())
    inputs = {"2024": X[2024].to_numpy(float), "7": X[7].to_numpy(object)}
    assert runtime.run(["label"], inputs)[0].tolist() == [0, 0, 0, 1]


@pytest.mark.parametrize(("fitted", "given"), [("f4", "f8"), ("f8", "f4")])
def test_levels_in_the_other_size_of_float(fitted, given):
    levels = [0.1, 0.2, 0.3]
    model = fit(pd.DataFrame({"a": pd.Categorical(np.array(levels, fitted))}), [0, 1, 2])
    runtime = onnxruntime.InferenceSession(model.to_onnx().SerializeToString())
    assert runtime.run(None, {"a": np.array(levels, given).astype("f8")})[0].tolist() == [0, 1, 2]
