"""The predictor adds up leaf values in the order of the trees, whatever they stand for."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from fasttree import RandomForestClassifier
from fasttree.model.leaf_values import LeafValues
from fasttree.prediction.predictor import Predictor
from fasttree.prediction.walkers import Wanted


@pytest.mark.parametrize(("width", "n_groups"), [(1, 1), (3, 1), (1, 4), (2, 3)])
@pytest.mark.parametrize("n_leaves", [7, 31, 600])
def test_sums_are_those_of_a_plain_loop(width, n_groups, n_leaves):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 6))
    forest = RandomForestClassifier(12, max_leaf_nodes=n_leaves, random_state=0)
    forest.fit(X, rng.integers(2, size=len(X)))
    trees, schema = [member.tree_ for member in forest.estimators_], forest._fitted().schema
    values = [rng.normal(size=(tree.n_leaves, width)) for tree in trees]
    weights, firsts = rng.random(12), np.arange(12) % n_groups * width
    expected = np.zeros((len(X), width * n_groups))
    for i, nodes in enumerate(forest.apply(X).T):
        reached = values[i][np.searchsorted(trees[i].leaves, nodes)]
        expected[:, firsts[i] : firsts[i] + width] += weights[i] * reached

    predictor = Predictor(trees, schema.n_levels, LeafValues.of(values, weights, firsts))
    for n_rows, n_jobs in [(1, 1), (70, 1), (3000, 1), (3000, 3)]:
        table = schema.read(X[:n_rows], predictor.used_columns)
        sums = predictor.map_rows(table, np.asarray, n_jobs, Wanted.SUMS)
        assert_array_equal(sums, expected[:n_rows])
