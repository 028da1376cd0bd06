"""Values that no estimator takes."""

import numpy as np
import pytest

BAD_PARAMETERS = {
    "criterion": ["squared_error", None],
    "splitter": ["worst"],
    "max_depth": [-1, 2.5, "3"],
    "min_samples_split": [1, 0.0, 1.5],
    "min_samples_leaf": [-1, 1.5],
    "min_weight_fraction_leaf": [-0.1, 0.6, np.nan],
    "max_features": [0, -1, 1.5, "all"],
    "max_leaf_nodes": [0, 2.5],
    "min_impurity_decrease": [-1.0, np.nan],
    "class_weight": ["heavy", {"ill": -1}, {"ill": np.nan}, {"ill": 0, "well": 0}, {"sick": 2}],
    "categorical_features": ["ward", ["height"], [3], [True, False]],
    "max_levels_per_split": [0, 1.5],
    "cost_matrix": [[0, 1], np.ones((3, 3)), [[0, np.nan], [1, 0]], [["a", "b"], ["c", "d"]]],
    "prior": [0.5, [2, 0.5], [2, 2, 2], np.nan, np.inf, "flat"],
    "random_state": ["seed", -1],
    "n_jobs": [0, 1.5],
    "verbose": ["loud"],
    "monotonic_cst": [[1, 0], [0, 1, 0], [2, 0, 0], [True] * 3, "up", 1, {"agee": 1}],
    "level_penalty": ["no"],
}


def refused(pattern):
    return pytest.raises((ValueError, TypeError), match=pattern)
