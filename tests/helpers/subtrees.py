"""Checks of pruning against every subtree of a small tree."""

import itertools

import numpy as np
import pytest

from tests.conftest import fit, make_problem

COSTS = np.array([[0, 1, 4], [2, 0, 1], [7, 3, 1]])


def children(tree, node):
    return range(tree.children_left[node], tree.children_right[node] + 1)


def all_subtrees(tree, node=0):
    """Return each subtree as the list of its leaves."""
    if not tree.n_children[node]:
        return [[node]]
    choices = itertools.product(*(all_subtrees(tree, child) for child in children(tree, node)))
    return [[node], *(list(itertools.chain(*choice)) for choice in choices)]


def small_case(seed):
    """Return a small tree, its costs, and other rows with their weights."""
    X, y, weights, categorical = make_problem(seed, 160, levels=[3], missing=0.1, weights="whole")
    costs, is_multiway = COSTS if seed % 2 else None, seed % 3 == 0
    model = fit(
        X[:100],
        y[:100],
        weights[:100],
        max_depth=3 if is_multiway else 4,
        categorical_features=categorical,
        categorical_split="multiway" if is_multiway else "binary",
        cost_matrix=costs,
    )
    return model, 1 - np.eye(3) if costs is None else costs, (X[100:], y[100:], weights[100:])


def assert_reduced_error_is_best(seed):
    model, costs, (X, y, weights) = small_case(seed)
    labels = (model.tree_.counts @ costs).argmin(axis=1)
    reached = model.decision_path(X).toarray()
    losses = (weights[:, None] * reached * costs[y][:, labels]).sum(axis=0)
    best = min((losses[leaves].sum(), len(leaves)) for leaves in all_subtrees(model.tree_))
    pruned = model.prune("reduced_error", X, y, weights)
    assert (weights @ costs[y, pruned.predict(X)], pruned.get_n_leaves()) == best


def assert_ccp_alpha_is_cheapest(seed):
    model, costs, _ = small_case(seed)

    def risks(tree):
        if model.cost_matrix is None:
            return tree.impurity * tree.counts.sum(axis=1) / tree.counts[0].sum()
        return (tree.counts @ costs).min(axis=1) / tree.counts[0].sum()

    risk, subtrees = risks(model.tree_), all_subtrees(model.tree_)
    for alpha in (0.0031, 0.0173, 0.0519, 0.2113):
        best = min(risk[leaves].sum() + alpha * len(leaves) for leaves in subtrees)
        tree = model.prune("cost_complexity", ccp_alpha=alpha).tree_
        assert risks(tree)[tree.leaves].sum() + alpha * tree.n_leaves == pytest.approx(best)
