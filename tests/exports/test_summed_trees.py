"""Exports of trees that are added to a base and passed through a link, each for one output."""

import sqlite3
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

import fasttree as ft
from fasttree.model.number_head import LINKS, NumberHead
from tests.helpers.numbers import number_problem

X, Y = number_problem(50)


class Alternating(NumberHead):
    def leaf_values(self, trees, tree_weights):
        first_outputs = np.arange(len(trees)) % self.n_outputs
        return super().leaf_values(trees, tree_weights)._replace(first_outputs=first_outputs)


@pytest.fixture(params=LINKS)
def summed(request):
    """A model, and what it should predict."""
    model = ft.RandomForestRegressor(4, max_depth=2, random_state=0).fit(X, Y)
    each, base = np.transpose([tree.predict(X) for tree in model]), np.array([-1.0, 2.0])
    model._model = replace(model._model, head=Alternating(2, link=request.param), base=base)
    sums = base + each[:, :2] + each[:, 2:]
    return model, np.exp(sums) if request.param == "log" else sums


def test_predict_and_sql(summed):
    model, expected = summed
    assert_allclose(model.predict(X), expected)
    database = sqlite3.connect(":memory:")
    query = f"SELECT {', '.join(model.to_sql())} FROM (SELECT ? x0, ? x1, ? x2, ? x3)"
    assert_allclose([database.execute(query, row).fetchone() for row in X.tolist()], expected)
    database.close()


def test_onnx(summed):
    model, expected = summed
    pytest.importorskip("onnx")
    runtime = pytest.importorskip("onnxruntime").InferenceSession(
        model.to_onnx().SerializeToString()
    )
    assert_allclose(runtime.run(None, {"X": X.astype(float)})[0], expected)
