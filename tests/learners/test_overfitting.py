"""Accuracy against the size of a tree."""

import numpy as np
import pytest

from fasttree import C45Classifier, DecisionTreeClassifier, ID3Classifier, overfitting_curve
from tests.conftest import fit, smooth_problem

TRAIN, TEST = smooth_problem(600), smooth_problem(600, seed=1)


def test_points_are_trees_that_a_fit_can_give():
    estimator = DecisionTreeClassifier(pruning="pessimistic")
    curve = overfitting_curve(estimator, *TRAIN, *TEST, n_points=8)
    assert (np.diff(curve.growing.n_nodes) > 0).all()
    assert (np.diff(curve.pruning.n_nodes) < 0).all()
    assert curve.growing.n_nodes[0] == curve.pruning.n_nodes[-1] == 1
    assert curve.growing.train[-1] == curve.pruning.train[0] == 1
    assert curve.growing.gap[-1] > 0.1
    for n_leaves, score in zip(curve.growing.n_leaves[1:], curve.growing.test[1:], strict=True):
        assert fit(*TRAIN, max_leaf_nodes=n_leaves).score(*TEST) == score
    assert not hasattr(estimator, "tree_")
    assert curve.fitted.test == estimator.fit(*TRAIN).score(*TEST)


@pytest.mark.parametrize("estimator", [C45Classifier(), DecisionTreeClassifier(max_depth=0)])
def test_plot(estimator):
    axes = pytest.importorskip("matplotlib.figure").Figure().subplots()
    assert len(overfitting_curve(estimator, *TRAIN, *TEST).plot(axes).lines) == 5


def test_bad_arguments():
    with pytest.raises(ValueError, match="estimator"):
        overfitting_curve("tree", *TRAIN, *TEST)
    with pytest.raises(ValueError, match="n_points"):
        overfitting_curve(DecisionTreeClassifier(), *TRAIN, *TEST, n_points=1)


def test_a_multiway_tree_has_fewer_splits_than_leaves():
    X, y = np.array([["a"], ["b"], ["c"], ["d"]], object), [0, 1, 0, 1]
    curve = overfitting_curve(ID3Classifier(), X, y, X, y)
    assert curve.growing.n_leaves.tolist() == [1, 4]
