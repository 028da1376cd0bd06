"""Stopping where a split could well be chance, by the likelihood-ratio chi-squared test."""

import math
from dataclasses import replace

import numpy as np
from scipy.special import chdtri, gammaincc, gammaln, xlogy

from fasttree.data.observations import Observations
from fasttree.data.weights import Weights
from fasttree.growth.settings import CRITERIA, GrowthSettings
from fasttree.growth.training import ClassTraining
from fasttree.model.tree import Tree
from fasttree.pruning.losses import split_gains
from fasttree_kernels.data.columns import MISSING
from fasttree_kernels.workspace import ENTROPY

_LOG_2 = math.log(2)
_SLACK = 1e-6  # so that rounding never stops a split that the test would pass
_SMALLEST_TAIL = 1e-300


def stopping_early(
    growth: GrowthSettings, significance: float, observations: Observations
) -> GrowthSettings:
    """Settings that stop at gains too low to pass even a column's only split.

    That needs the builder's gain to be the test's statistic: entropy, of classes weighted alike.
    """
    if CRITERIA[growth.criterion] != ENTROPY or not observations.is_even:
        return growth
    gain = least_gain(significance / growth.max_features, observations.total)
    return replace(growth, min_impurity_decrease=max(growth.min_impurity_decrease, gain))


def least_gain(significance: float, n_rows: float) -> float:
    """The `min_impurity_decrease`, in bits, that one split of two classes passes by this chance."""
    return float(chdtri(1, significance) * (1 - _SLACK) / (2 * _LOG_2 * n_rows))


def cut_insignificant(
    tree: Tree,
    significance: float,
    data: ClassTraining,
    weights: Weights,
    observations: Observations,
) -> Tree:
    """From the root down, make a leaf of each split whose corrected p-value is over the limit."""
    table = tree.counts * (tree.payload.weight_unit / weights.unit * observations.per_count)
    sizes, splits = table.sum(axis=1), tree.splits
    costs = xlogy(sizes, sizes) - xlogy(table, table).sum(axis=1)
    statistics = 2 * np.maximum(split_gains(tree, costs)[splits], 0)
    n_branches = tree.sum_of_children(sizes > 0)[splits]
    n_classes = np.count_nonzero(table[splits], axis=1)
    inflation = tree.sum_of_children(_sparseness(tree, table))[splits] / (n_branches * n_classes)
    statistics /= np.where(n_branches > 2, 1 + inflation, 1)
    log_p = _log_tail(statistics, np.maximum((n_branches - 1) * (n_classes - 1), 1))
    log_p += math.log(data.growth.max_features) + _log_tries(tree, data, weights, sizes)
    is_split = np.zeros(tree.node_count, np.bool_)
    is_split[splits] = log_p <= math.log(significance)
    return tree.keeping(is_split)


def _sparseness(tree: Tree, table: np.ndarray) -> np.ndarray:
    """Per node, summed over its cells, a bound on how far chance alone inflates the statistic.

    A cell that expects about one row adds up to 2 ln 2 = 1.39 times its due. Over the thousands of
    branches of an ID column, that would make noise significant.
    """
    sizes = table.sum(axis=1, keepdims=True)
    shares = np.divide(table, sizes, out=np.zeros_like(table), where=sizes > 0)
    expected = sizes * shares[tree.parents]
    return np.where(expected > 0, 0.5 / np.maximum(expected, 1.25), 0).sum(axis=1)


def _log_tail(statistics: np.ndarray, freedom: np.ndarray) -> np.ndarray:
    """The logarithm of the chi-squared tail, also where the tail itself underflows."""
    a, x = freedom / 2, statistics / 2
    tails = gammaincc(a, x)
    logs, is_far = np.log(np.maximum(tails, _SMALLEST_TAIL)), tails < _SMALLEST_TAIL
    a, x = a[is_far], x[is_far]
    logs[is_far] = a * np.log(x) - x - gammaln(a) - np.log(x + 1 - a)
    return logs


def _log_tries(tree: Tree, data: ClassTraining, weights: Weights, sizes: np.ndarray) -> np.ndarray:
    """Per split, the logarithm of the most cuts or subsets that its column can have offered."""
    if data.growth.random_cuts:
        return np.zeros(len(tree.splits))
    n_values, has_missing = _count_values(data, weights, tree.split_columns)
    n_rows = 0 if tree.spreads_missing else tree.n_node_samples  # there, it counts parts of rows
    n_values = np.minimum(n_values, np.maximum(n_rows, np.rint(sizes))[tree.splits])
    n_cuts = np.where(has_missing, 2 * n_values - 1, n_values - 1)
    n_free = np.maximum(n_values + has_missing - 1, 1)
    log_subsets = 0 if tree.is_multiway else n_free * _LOG_2 + np.log1p(-(0.5**n_free))
    is_categorical = data.schema.n_levels[tree.split_columns] > 0
    return np.where(is_categorical, log_subsets, np.log(np.maximum(n_cuts, 1)))


def _count_values(
    data: ClassTraining, weights: Weights, columns: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each of these columns, its distinct known values, and whether any value is missing."""
    rows = weights.rows(len(data.labels))

    def count(j: int) -> tuple[int, bool]:
        keys = data.binned.table.column_keys(j, rows)
        keys.sort()
        has_missing = bool(keys[0] == MISSING)
        return int(np.count_nonzero(keys[1:] != keys[:-1])) + 1 - has_missing, has_missing

    used, places = np.unique(columns, return_inverse=True)
    found = np.array(data.team.map(count, [(j,) for j in used.tolist()]), np.int64).reshape(-1, 2)
    return found[places, 0], found[places, 1]
