"""The oracle itself, against brute force and answers worked by hand."""

import itertools
import math

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier as SklearnTree

from tests.conftest import (
    column,
    make_problem,
    require_exact_peer_for_missing_values,
    smooth_problem,
)
from tests.helpers import naive, naive_c45

COSTS = {
    "entropy": lambda c: sum(c) * math.log2(sum(c)) - sum(k * math.log2(k) for k in c if k),
    "gini": lambda c: sum(c) - sum(k * k for k in c) / sum(c),
    "error_rate": lambda c: sum(c) - max(c),
}


def best_gain(criterion, y, weights, masks):
    def cost(mask):
        return COSTS[criterion](np.bincount(y[mask], weights[mask]))

    everything = np.ones(len(y), dtype=bool)
    return max(cost(everything) - cost(m) - cost(~m) for m in masks if 0 < m.sum() < len(y))


@pytest.mark.parametrize("criterion", COSTS)
@pytest.mark.parametrize("seed", range(5))
def test_finds_the_best_of_all_cuts(criterion, seed):
    X, y, weights, _ = make_problem(seed, 60, missing=0.2, weights="real")
    weights += 0.1
    masks = [mask for x in X.T for value in x for mask in (x <= value, ~(x > value))]
    root = naive.Tree(criterion, max_depth=1).fit(X, y, weights).nodes[0]
    assert root.split.gain == pytest.approx(best_gain(criterion, y, weights, masks))
    chosen = [root.split.route(X[:, root.split.column]) == 0]
    assert root.split.gain == pytest.approx(best_gain(criterion, y, weights, chosen))


@pytest.mark.parametrize("criterion", COSTS)
@pytest.mark.parametrize("seed", range(5))
def test_finds_the_best_of_all_subsets_for_two_classes(criterion, seed):
    X, y, weights, _ = make_problem(
        seed, 80, classes=2, ordered=0, levels=[6], missing=0.2, weights="real"
    )
    weights += 0.1
    levels, codes = np.unique(X[:, 0], return_inverse=True)
    masks = [np.array(s)[codes] for s in itertools.product([False, True], repeat=len(levels))]
    root = naive.Tree(criterion, max_depth=1, categorical_features=[0]).fit(X, y, weights).nodes[0]
    assert root.split.gain == pytest.approx(best_gain(criterion, y, weights, masks))
    assert naive.weight(root.children[0].tally) <= naive.weight(root.children[1].tally)


@pytest.mark.parametrize("criterion", ["entropy", "gini"])
@pytest.mark.parametrize(
    "limits",
    [
        {"min_samples_leaf": 25},
        {"min_weight_fraction_leaf": 0.04},
        {"max_leaf_nodes": 9},
        {"min_impurity_decrease": 0.01},
        {"max_depth": 3, "class_weight": {0: 3.0, 1: 1.0, 2: 0.5}},
    ],
    ids=str,
)
def test_groups_rows_as_scikit_learn_does(criterion, limits):
    require_exact_peer_for_missing_values()
    X, y = smooth_problem(600, classes=3)
    rng = np.random.default_rng(1)
    X[rng.random(X.shape) < 0.05] = np.nan
    weights = rng.uniform(0.5, 2, len(y))
    ours = naive.Tree(criterion, **limits).fit(X, y, weights).apply(X)
    peer = SklearnTree(criterion=criterion, random_state=0, **limits).fit(X, y, weights).apply(X)
    assert len(set(ours)) == len(set(peer)) == len(set(zip(ours, peer, strict=True))) > 4


def test_the_charge_is_the_bits_that_name_a_subset():
    tree = naive.Tree(categorical_features=[0]).fit(column([0, 1, 2, np.nan]), [0, 1, 0, 1])
    assert tree.charge(tree.nodes[0], 0) == pytest.approx(math.log2(7))


def test_each_treatment_of_missing_values_on_a_worked_case():
    X, y = column([0, 0, 0, 1, np.nan]), [0, 0, 0, 1, 1]

    def leaves(missing):
        tree = naive.Tree(missing=missing, max_depth=1).fit(X, y)
        return [list(node.tally[:-1]) for node in tree.nodes[1:]], tree.predict_proba([[np.nan]])[0]

    assert leaves("learn") == ([[3, 0], [0, 2]], pytest.approx([0, 1]))
    assert leaves("most_common") == ([[3, 1], [0, 1]], pytest.approx([0.75, 0.25]))
    assert leaves("class_most_common") == ([[3, 0], [0, 2]], pytest.approx([1, 0]))
    assert leaves("fractional") == ([[3, 0.75], [0, 1.25]], pytest.approx([0.6, 0.4]))


def test_c45_estimates_errors_as_quinlan_does():
    estimates = [naive_c45.estimated_errors(*leaf) for leaf in [(6, 0), (16, 1), (100, 10)]]
    assert estimates == pytest.approx([1.2378, 2.4757, 12.7496], abs=5e-5)
