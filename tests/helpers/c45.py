"""Comparing a C4.5 tree with that of the slow version."""

from numpy.testing import assert_allclose, assert_array_equal

from fasttree import C45Classifier
from tests.conftest import listed_levels


def fit_c45(problem, **params):
    X, y, sample_weight, categorical = problem
    return C45Classifier(categorical_features=categorical, **params).fit(X, y, sample_weight)


def assert_same_tree(tree, expected):
    for name in ("n_children", "feature", "threshold"):
        assert_array_equal(getattr(tree, name), getattr(expected, name), err_msg=name)
    assert listed_levels(tree) == listed_levels(expected)
    assert_allclose(tree.class_weights, expected.class_weights, atol=1e-6)
