"""Problems for regressors."""

import numpy as np
import pytest

each_criterion = pytest.mark.parametrize(
    "criterion", ["squared_error", "poisson", "absolute_error"]
)


def number_problem(rows, outputs=1, missing=0.0, seed=0):
    """Return four continuous float32 columns, and positive targets that depend on three."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 4)).astype(np.float32)
    signal = X[:, :1] + np.sin(2 * X[:, 1:2]) + X[:, 2:3] * np.arange(1, outputs + 1) / 3
    y = np.exp((signal + rng.normal(size=(rows, outputs)) / 2) / 2)
    X[rng.random(X.shape) < missing] = np.nan
    return X, y[:, 0] if outputs == 1 else y
