"""Comparing a tree with that of the slow version, and the settings under which to do so."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.conftest import (
    CRITERIA,
)
from tests.helpers import naive

every_criterion = pytest.mark.parametrize("criterion", CRITERIA)

# The fractions are awkward so that no node sits exactly on a limit, where rounding would decide.
LIMITS = {
    "max_depth": [0, 1, 3, 6],
    "min_samples_split": [3, 10, 30],
    "min_samples_leaf": [2, 3, 12],
    "min_weight_fraction_leaf": [0.01371, 0.10093],
    "max_leaf_nodes": [2, 5, 12, 40],
    "min_impurity_decrease": [0.00137, 0.01093],
    "class_weight": [{0: 3.0}, {0: 0.25, 1: 2.0}],
    "max_levels_per_split": [1, 2, 4],
}


def assert_equals_oracle(model, oracle):
    tree = model.tree_
    numbers = {node: number for number, node in enumerate(oracle.nodes)}
    for node, number in numbers.items():
        where = f"node {number}, at {node.path!r}, with {len(node.rows)} rows"
        # Where rows are divided, a split's count is the sum of its leaves', also once cut back.
        if not (tree.spreads_missing and node.split):
            assert tree.n_node_samples[number] == len(node.rows), where
        ours = tree.feature[number], tree.threshold[number]
        if not node.children:
            assert ours == (-2, -2.0), where
            assert tree.children_left[number] == tree.children_right[number] == -1, where
            continue
        split = node.split
        if split.levels is None:
            assert ours == (split.column, split.threshold), where
        else:
            assert ours[0] == split.column, where
            assert np.isnan(ours[1]), where
            listed = np.searchsorted(oracle.levels[split.column], np.sort(split.levels))
            assert list(tree.left_levels(number)) == list(listed), where
        assert tree.missing_branch[number] == split.missing_branch, where
        assert tree.missing_go_to_left[number] == (split.missing_branch == 0), where
        children = list(range(tree.children_left[number], tree.children_right[number] + 1))
        assert children == [numbers[child] for child in node.children], where

    assert tree.node_count == len(oracle.nodes)
    assert tree.n_leaves == sum(not node.children for node in oracle.nodes)
    assert tree.max_depth == len(oracle.nodes[-1].path)
    if isinstance(oracle, naive.RegressionTree):
        _assert_same_sums(tree, oracle)
    else:
        _assert_same_counts(tree, oracle)


def _assert_same_sums(tree, oracle):
    weights = np.array([node.tally[0] for node in oracle.nodes])
    values = [np.clip(oracle.centres(node), *node.limits) for node in oracle.nodes]
    impurities = np.array([oracle.costs(node).mean() for node in oracle.nodes]) / weights
    assert_allclose(tree.weighted_n_node_samples, weights, rtol=1e-6)
    assert_allclose(tree.value[:, :, 0], values, rtol=1e-9, atol=1e-9)
    assert_allclose(tree.impurity, impurities, rtol=1e-7, atol=1e-9)


def _assert_same_counts(tree, oracle):
    class_weights = np.array([node.tally[:-1] for node in oracle.nodes])
    weights = class_weights.sum(axis=1)
    assert_allclose(tree.class_weights, class_weights, rtol=1e-6)
    assert_allclose(tree.weighted_n_node_samples, weights, rtol=1e-6)
    if oracle.monotonic_cst:
        values = [np.clip(oracle.value(node), *node.limits) for node in oracle.nodes]
        assert_allclose(tree.value[:, 0, 1], values, atol=1e-9)
    else:
        assert_allclose(tree.value[:, 0], class_weights / weights[:, None], rtol=1e-6)
    assert_allclose(tree.impurity, naive.cost(oracle.criterion, class_weights) / weights, atol=1e-6)


def new_rows(X):
    """Return the training rows, then mixtures of them with missing and unseen values."""
    rng = np.random.default_rng(0)
    mixed = rng.permuted(X, axis=0)
    mixed[rng.random(X.shape) < 0.1] = np.nan
    mixed[rng.random(X.shape) < 0.1] = 1.0  # never a level
    return np.vstack([X, mixed])


# All but the default, which test_exact.py covers.
MODES = [
    {"categorical_split": split, "missing": missing}
    for split in ("binary", "multiway")
    for missing in ("learn", "most_common", "class_most_common", "fractional")
][1:]
