"""The one definition of what class weights cost. The screen only approximates it."""

import math
from typing import Any

import numpy as np

from fasttree_kernels.jit import helper, inlined, kernel
from fasttree_kernels.jit.native import reinterpret
from fasttree_kernels.workspace import ENTROPY, GINI

SCORE_UNITS = 2.0**36
TOLERANCE = 1e-6  # within which C4.5 takes weights, gains and ratios as equal

_N_LOG_N = np.array([n * math.log2(max(n, 1)) for n in range(1024)])
_TERMS = np.array([_N_LOG_N, np.arange(len(_N_LOG_N)) ** 2])  # of entropy, and of the others


@inlined
def n_log_n(n: int) -> float:
    return _N_LOG_N[n] if n < len(_N_LOG_N) else n * math.log2(n)


@inlined
def term_of(criterion: int, weight: int) -> float:
    """What one class adds to the terms of entropy or Gini."""
    if weight < len(_N_LOG_N):
        return _TERMS[int(criterion != ENTROPY), weight]
    return n_log_n(weight) if criterion == ENTROPY else np.float64(weight) * weight


@inlined
def cost_from_terms(criterion: int, total: int, terms: float) -> float:
    return n_log_n(total) - terms if criterion == ENTROPY else total - terms / max(total, 1)


@helper
def _cost_if_nearly_pure(criterion: int, weights: np.ndarray, total: int) -> float:
    """A sum of small terms, where the usual difference of large ones would be all rounding."""
    cost = 0.0
    for weight in weights:
        others = float(total - weight)
        if weight:
            cost += weight * (others / total if criterion == GINI else math.log1p(others / weight))
    return cost if criterion == GINI else cost / math.log(2)


@helper
def cost_of(criterion: int, weights: np.ndarray) -> float:
    """Impurity times total weight; entropy is in bits."""
    total = heaviest = 0
    terms = 0.0
    for weight in weights:
        total, heaviest = total + weight, max(heaviest, weight)
        terms += term_of(criterion, weight)
    if criterion > GINI:
        return float(total - heaviest)
    if total - heaviest < total >> 8:
        return _cost_if_nearly_pure(criterion, weights, total)
    return cost_from_terms(criterion, total, terms)


@inlined
def power_above(number: float) -> float:
    """The least power of two that is greater, and at least 2^-900."""
    bits = reinterpret(max(number, 2.0**-901), np.int64(0))
    return reinterpret(((bits >> 52) + 1) << 52, np.float64(0))


@inlined
def to_score(node: Any, share: float) -> int:
    """As a whole number, so that near ties become exact ones."""
    return int(min(max(share, 0.0) * node.per_share, 2.0**61) + 0.5)


@kernel
def impurities(criterion: int, weights: np.ndarray, out: np.ndarray) -> None:
    """Of each row of class weights; 0 for an empty one."""
    for i in range(len(weights)):
        total = 0
        for weight in weights[i]:
            total += weight
        out[i] = max(cost_of(criterion, weights[i]), 0.0) / max(total, 1)
