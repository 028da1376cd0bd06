"""onnxruntime gives `predict`'s answers."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from tests.conftest import fit
from tests.exports.cases import CASES, case

onnx, onnxruntime = pytest.importorskip("onnx"), pytest.importorskip("onnxruntime")

REFUSED = dict.fromkeys(["c45", "fractional", "deep_fractional"], "every branch")
REFUSED["long"] = "round the integers"


def as_input(X, wanted):
    if wanted.name == "X":
        return X.to_numpy(np.float64)
    column = X[wanted.name]
    if wanted.type == "tensor(string)":
        return column.astype(object).fillna("(missing)").to_numpy()
    if wanted.type == "tensor(int64)":
        return column.to_numpy("M8[D]" if column.dtype == object else column.dtype.base).view("i8")
    return column.to_numpy(np.float64)


@pytest.mark.parametrize("name", [n for n in CASES if n not in REFUSED and "rules" not in n])
def test_the_runtime_agrees(name):
    model, X = case(name)
    exported, options = model.to_onnx(), onnxruntime.SessionOptions()
    onnx.checker.check_model(exported, full_check=True)
    options.intra_op_num_threads = 1
    runtime = onnxruntime.InferenceSession(exported.SerializeToString(), options)
    labels, shares = runtime.run(None, {i.name: as_input(X, i) for i in runtime.get_inputs()})
    assert_array_equal(labels, model.predict(X))
    assert_array_equal(shares, model.predict_proba(X))


@pytest.mark.parametrize("name", REFUSED)
def test_refused_models(name):
    with pytest.raises(ValueError, match=REFUSED[name]):
        case(name)[0].to_onnx()


def test_refused_levels_and_labels():
    with pytest.raises(ValueError, match="the levels of 'a'"):
        fit(pd.DataFrame({"a": [1, "b"]}), [0, 1]).to_onnx()
    with pytest.raises(ValueError, match="its labels"):
        fit([[0]], [dt.date(2020, 1, 1)]).to_onnx()
