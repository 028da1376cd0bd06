"""C4.5's estimate of what a leaf will get wrong on new rows."""

import math
from typing import NamedTuple

import numpy as np

from fasttree_kernels.jit import helper, inlined, kernel
from fasttree_kernels.statistics.impurity import TOLERANCE


class Pessimism(NamedTuple):
    """How a leaf's weights become an estimate."""

    confidence: float
    z: float  # the normal quantile at 1 - confidence
    margin: float  # by which a smaller tree may be worse, and still be preferred
    costs: np.ndarray  # [true, predicted]; empty where every error costs 1
    error_costs: np.ndarray  # per predicted class, what an error not yet seen costs


@inlined
def _normal_bound(n: float, errors: float, z: float) -> float:
    if errors + 0.5 >= n:
        return n
    f = (errors + 0.5) / n
    width = z * math.sqrt(f * (1 - f) / n + z * z / (4 * n * n))
    return n * (f + z * z / (2 * n) + width) / (1 + z * z / n)


@helper
def upper_errors(n: float, errors: float, confidence: float, z: float) -> float:
    """The upper confidence limit of the errors among a weight of `n`."""
    if n < TOLERANCE:
        return 0.0
    if errors >= 1:
        return _normal_bound(n, errors, z)
    flawless = n * (1 - confidence ** (1 / n))
    return flawless + errors * (_normal_bound(n, 1.0, z) - flawless)


@inlined
def _cheapest(weights: np.ndarray, costs: np.ndarray) -> tuple[int, float]:
    label, least = 0, math.inf
    for predicted in range(len(weights)):
        cost = 0.0
        for true in range(len(weights)):
            cost += weights[true] * costs[true, predicted]
        if cost < least:
            label, least = predicted, cost
    return label, least


@helper
def leaf_estimate(weights: np.ndarray, pessimism: Pessimism) -> float:
    """The estimated errors, or their cost, of a leaf with these class weights."""
    n = heaviest = 0.0
    for weight in weights:
        n, heaviest = n + weight, max(heaviest, weight)
    if len(pessimism.costs) == 0:
        return upper_errors(n, n - heaviest, pessimism.confidence, pessimism.z)
    label, cost = _cheapest(weights, pessimism.costs)
    errors = n - weights[label]
    unseen = upper_errors(n, errors, pessimism.confidence, pessimism.z) - errors
    return cost + unseen * pessimism.error_costs[label]


@kernel
def leaf_estimates(weights: np.ndarray, pessimism: Pessimism, out: np.ndarray) -> None:
    """Of each row of class weights."""
    for node in range(len(weights)):
        out[node] = leaf_estimate(weights[node], pessimism)
