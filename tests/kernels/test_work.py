"""No shape of data costs the kernels more than it should. With the JIT off, work can be counted."""

import numba
import numpy as np
import pytest

from fasttree_kernels.jit import interpreter
from tests.conftest import fit

pytestmark = pytest.mark.skipif(not numba.config.DISABLE_JIT, reason="needs NUMBA_DISABLE_JIT=1")


@pytest.fixture
def operations(monkeypatch):
    """Return a function that counts the arithmetic of a fit."""
    calls = []
    for name, operate in interpreter._OPERATORS.items():
        counted = lambda a, b, operate=operate: calls.append(None) or operate(a, b)  # noqa: E731
        monkeypatch.setitem(interpreter._OPERATORS, name, counted)

    def operations(X, y, **params):
        calls.clear()
        fit(X, y, max_depth=2, n_jobs=1, **params)
        return len(calls)

    return operations


def test_lopsided_columns_cost_no_more_than_random_ones(operations):
    rng = np.random.default_rng(0)
    x, noise = rng.normal(size=(2, 1000))
    shapes = {
        "constant": np.zeros_like(x),
        "two-valued": np.sign(x),
        "sorted": np.sort(x),
        "zero-inflated": np.where(x > 1, x, 0),
        "one outlier": np.append(x[1:], 1e300),
    }
    usual = operations(x[:, None], x > noise)
    ratios = {name: operations(z[:, None], z > noise) / usual for name, z in shapes.items()}
    assert {name: ratio for name, ratio in ratios.items() if ratio > 1.25} == {}


def test_work_is_about_linear_in_the_rows_however_many_levels(operations):
    def work(n_levels):
        codes = np.arange(2 * n_levels) % n_levels
        y = np.random.default_rng(0).integers(5, size=len(codes))
        return operations(codes[:, None], y, categorical_features=[0])

    assert work(300) < 1.25 * 4 * work(75)
