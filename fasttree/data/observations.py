"""How much evidence weighted rows hold, for the methods that rest on sample sizes."""

from typing import NamedTuple

import numpy as np

from fasttree.data.weights import Weights


class Observations(NamedTuple):
    """The training rows as a sample."""

    per_count: np.ndarray  # by class, the observations that a count of `weights` stands for
    total: float
    per_weight: float  # over all classes, for a weight of 1 in the user's units
    is_even: bool  # whether `per_count` is the same for all classes that have rows


def count_observations(labels: np.ndarray, n_classes: int, weights: Weights) -> Observations:
    """Whole sample weights are copies. Others have Kish's effective size, sum(w)^2 / sum(w^2).

    That is taken class by class, so that `class_weight` adds no evidence.
    """
    if weights.is_uniform:
        return Observations(np.ones(n_classes), len(labels), 1.0, True)
    counts = weights.counts.astype(np.float64)
    sums, squares = (np.bincount(labels, terms, n_classes) for terms in (counts, counts**2))
    return observations_in(sums, squares, weights.copy_counts, weights.unit)


def observations_in(
    sums: np.ndarray, squares: np.ndarray, copy_counts: np.ndarray, unit: float
) -> Observations:
    """From each class's sum of counts, and of their squares."""
    is_present, per_count = sums > 0, np.zeros(len(sums))
    if len(copy_counts):
        np.divide(1, copy_counts, out=per_count, where=is_present)
    else:
        np.divide(sums, squares, out=per_count, where=is_present)
    total, is_even = float(sums @ per_count), bool(np.ptp(per_count[is_present]) == 0)
    return Observations(per_count, total, float(total / sums.sum() / unit), is_even)
