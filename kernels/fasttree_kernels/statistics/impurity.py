"""The one definition of what class weights cost. The screen only approximates it."""

import math

import numpy as np

from fasttree_kernels.jit import helper, inlined, kernel
from fasttree_kernels.workspace import ENTROPY, GINI

SCORE_UNITS = 2.0**36

_N_LOG_N = np.array([n * math.log2(max(n, 1)) for n in range(1024)])


@inlined
def n_log_n(n: int) -> float:
    return _N_LOG_N[n] if n < len(_N_LOG_N) else n * math.log2(n)


@helper
def cost_of(criterion: int, weights: np.ndarray) -> float:
    """Impurity times total weight; entropy is in bits."""
    total = heaviest = 0
    folded = 0.0
    for weight in weights:
        total += weight
        if criterion == ENTROPY:
            folded += n_log_n(weight)
        elif criterion == GINI:
            folded += np.float64(weight) * weight
        else:
            heaviest = max(heaviest, weight)
    if criterion == ENTROPY:
        return n_log_n(total) - folded
    if criterion == GINI:
        return total - folded / max(total, 1)
    return float(total - heaviest)


@inlined
def to_score(share: float) -> int:
    """A share of the node's weight as a whole number, so that near ties become exact ones."""
    return int(max(share, 0.0) * SCORE_UNITS + 0.5)


@kernel
def impurities(criterion: int, weights: np.ndarray, out: np.ndarray) -> None:
    """Of each row of class weights; 0 for an empty one."""
    for i in range(len(weights)):
        total = 0
        for weight in weights[i]:
            total += weight
        out[i] = max(cost_of(criterion, weights[i]), 0.0) / max(total, 1)
