"""Growing forests, and looking at their bags and trees."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from fasttree import ExtraTreesClassifier, RandomForestClassifier
from fasttree.data.weights import combine_weights
from fasttree.growth.bags import Bags, tree_seeds
from tests.conftest import (
    assert_identical,
)

FORESTS = [RandomForestClassifier, ExtraTreesClassifier]
_OTHER_BAGS = "Copies of a row change the number of draws and who gets each, so the bags differ."
NO_BOOTSTRAP_CAN_MEET = {
    "check_sample_weight_equivalence_on_dense_data": _OTHER_BAGS,
    "check_sample_weight_equivalence_on_sparse_data": _OTHER_BAGS,
}

both_forests = pytest.mark.parametrize("Forest", FORESTS)
SAMPLING = [
    {},
    {"max_samples": 0.3},
    {"max_samples": 2.0},
    {"class_weight": "balanced"},
    {"class_weight": "balanced_subsample"},
    {"class_weight": {0: 3, 1: 1}, "max_samples": 100},
]


def grow(problem, n_trees, Forest=RandomForestClassifier, **params):
    X, y, weights, categorical = problem
    params = {"random_state": 0, "categorical_features": categorical or "from_dtype", **params}
    return Forest(n_trees, **params).fit(X, y, weights)


def bags_of(forest, y, sample_weight=None):
    """How often each tree drew each row."""
    model, (classes, labels) = forest._model, np.unique(y, return_inverse=True)
    weights = combine_weights(
        sample_weight, forest._weighting(forest._record.bagging), classes, labels
    )
    bags = Bags(labels.astype(np.uint16), len(classes), weights, forest._record.bagging)
    seeds = tree_seeds(forest._record.seed, len(model.trees))[:, 0].tolist()
    return np.array([drawn_counts(bags, seed, len(y)) for seed in seeds])


def trees_of(forest):
    return [view.tree_ for view in forest.estimators_]


def assert_same_forest(forest, other, X):
    for view, other_view in zip(forest.estimators_, other.estimators_, strict=True):
        assert_identical(view, other_view)
    assert_array_equal(forest.predict_proba(X), other.predict_proba(X))
    assert_array_equal(forest.feature_importances_, other.feature_importances_)
    if forest.oob_score:
        assert_array_equal(forest.oob_decision_function_, other.oob_decision_function_)
        assert forest.oob_score_ == other.oob_score_


def drawn_counts(bags, seed, n_rows):
    sample, counts = bags.draw(seed, None), np.zeros(n_rows, np.int64)
    entries = sample.entries[: sample.n_rows]
    counts[entries["row"]] = entries["weight"]
    assert sample.total == counts.sum()
    return counts
