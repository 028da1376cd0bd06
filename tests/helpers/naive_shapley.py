"""Shapley's formula, summed over all subsets of the columns."""

import itertools
from functools import partial
from math import comb

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose


def shapley(worth, n_columns):
    """Return ([row, column, output] values, base) from `worth(mask of the present columns)`."""
    masks = list(itertools.product([False, True], repeat=n_columns))
    worths = {mask: worth(np.array(mask)) for mask in masks}
    values = np.zeros((n_columns, *worths[masks[0]].shape))
    for mask, j in itertools.product(masks, range(n_columns)):
        if not mask[j]:
            gain = worths[(*mask[:j], True, *mask[j + 1 :])] - worths[mask]
            values[j] += gain / (n_columns * comb(n_columns - 1, sum(mask)))
    return np.swapaxes(values, 0, 1), worths[masks[0]]


def outputs(model, X):
    """What `shap_values` explains, as [row, output]."""
    name = next(filter(partial(hasattr, model), ["decision_function", "predict_proba", "predict"]))
    found = getattr(model, name)(X).reshape(X.shape[0], -1)
    return np.log(found) if getattr(model, "loss", None) in ("poisson", "gamma") else found


def interventional(model, X, background):
    """By `predict` alone, on every mixture of a row with a background row."""
    own, other = np.divmod(np.arange(len(X) * len(background)), len(background))

    def worth(is_present):
        if isinstance(X, np.ndarray):
            mixed = np.where(is_present, X[own], background[other])
        else:
            sides = [background.iloc[other], X.iloc[own]]
            names = zip(X.columns, is_present.tolist(), strict=True)
            mixed = pd.DataFrame({name: sides[side][name].array for name, side in names})
        return outputs(model, mixed).reshape(len(X), len(background), -1).mean(axis=1)

    return shapley(worth, X.shape[1])


def _branch(tree, node, value, levels):
    """None where the value goes down every branch."""
    is_missing = pd.isna(value)
    if np.isnan(tree.threshold[node]):
        listed = [levels[k] for k in tree.left_levels(node)]
        is_missing = is_missing or value not in (listed if tree.is_multiway else levels)
        if not is_missing:
            return listed.index(value) if tree.is_multiway else int(value not in listed)
    if is_missing:
        return None if tree.spreads_missing else tree.missing_branch[node]
    return int(value > tree.threshold[node])


def path_dependent(model, X):
    """For columns of numbers and of unordered categories."""
    ensemble, rows = model._fitted(), np.asarray(X, object)
    leaves = ensemble.leaf_values()
    table, firsts = leaves.by_entry(), leaves.first_outputs

    def expected(i, node, row, is_present):
        tree = ensemble.trees[i]
        if not tree.n_children[node]:
            return table[leaves.entries[i][np.searchsorted(tree.leaves, node)]]
        j, first = tree.feature[node], tree.children_left[node]
        branch = _branch(tree, node, row[j], ensemble.schema.levels(j))
        if is_present[j] and branch is not None:
            return expected(i, first + branch, row, is_present)
        shares = tree.node_weights[first : first + tree.n_children[node]] / tree.node_weights[node]
        return sum(s * expected(i, first + k, row, is_present) for k, s in enumerate(shares))

    def worth(is_present):
        sums = np.zeros((len(rows), leaves.n_outputs))
        for (r, row), i in itertools.product(enumerate(rows), range(len(ensemble.trees))):
            first = 0 if firsts is None else firsts[i]
            own = leaves.tree_weights[i] * expected(i, 0, row, is_present)
            sums[r, first : first + leaves.width] += own
        return sums / ensemble.total_weight if ensemble.base is None else sums + ensemble.base

    return shapley(worth, rows.shape[1])


def assert_follows_the_formula(model, X, background=None):
    if background is None:
        values, base = path_dependent(model, X)
    else:
        values, base = interventional(model, X, background)
    result, tolerance = model.shap_values(X, background), 1e-6 * max(abs(values).max(), 0.1)
    assert_allclose(result.values.reshape(values.shape), values, rtol=0, atol=tolerance)
    assert_allclose(result.base_values.reshape(base.shape), base, atol=tolerance)
