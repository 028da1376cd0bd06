"""Each loss: the constant that boosting starts from, and the targets as the kernels want them."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp, xlogy

from fasttree_kernels.boost.state import GAMMA, LOGISTIC, POISSON, QUANTILE, SOFTMAX, SQUARED

REGRESSION_LOSSES = {
    "squared_error": SQUARED,
    "absolute_error": QUANTILE,
    "quantile": QUANTILE,
    "poisson": POISSON,
    "gamma": GAMMA,
}

_LEAST_SHARE = 1e-15  # of a class without weight, whose score must be finite too
_LEAST_RATIO = 1e-12  # to the mean; scores would chase a gamma target past the kernels' range
_LARGEST_LOG_STEP = 2.0  # a rare class has so small a hessian that Newton's step would overshoot


class Scaled(NamedTuple):
    """Targets of about size 1, as float32 needs them. Powers of two scale without rounding."""

    targets: np.ndarray
    base: np.ndarray  # what is left to add to the scores
    score_unit: float = 1.0
    hessian_unit: float = 1.0
    loss_unit: float = 1.0
    loss_terms: np.ndarray | None = None  # by row, what the kernels leave out of its loss


def power_of_two(size: float) -> float:
    """The least that is greater, or 1 for 0."""
    return math.ldexp(1.0, math.frexp(size)[1])


class Loss(NamedTuple):
    code: int
    n_scores: int = 1
    quantile: float = 0.5
    factor: float = 1.0  # the absolute error is twice the pinball loss of the median

    @property
    def max_step(self) -> float:
        return math.inf if self.code <= QUANTILE else _LARGEST_LOG_STEP

    def best_constant(self, targets: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        if self.code in (LOGISTIC, SOFTMAX):
            totals = np.bincount(targets, weights, 2 if self.code == LOGISTIC else self.n_scores)
            logs = np.log(np.maximum(totals / totals.sum(), _LEAST_SHARE))
            return logs[1:] - logs[0] if self.code == LOGISTIC else logs - logs.mean()
        if self.code == QUANTILE:
            return np.quantile(targets, [self.quantile], method="inverted_cdf", weights=weights)
        if self.code == SQUARED:  # about one of them, so that a constant comes back exactly
            origin = targets[0 if weights is None else weights.argmax()]
            return np.array([origin + np.average(targets - origin, weights=weights)])
        mean = np.average(targets, weights=weights)
        return np.log([mean or _LEAST_SHARE * targets.max()])

    def scaled(self, targets: np.ndarray, base: np.ndarray) -> Scaled:
        if self.code in (LOGISTIC, SOFTMAX):
            return Scaled(targets, base)
        if self.code <= QUANTILE:
            residuals = targets - base
            unit = power_of_two(np.abs(residuals).max())
            residuals /= unit
            if self.code == SQUARED:
                return Scaled(residuals, np.zeros(1), unit, 1.0, unit * unit)
            at_zero = residuals * (self.quantile - (residuals < 0))
            return Scaled(residuals, np.zeros(1), unit, 1.0, unit * self.factor, at_zero)
        ratios = targets / (mean := math.exp(base[0]))
        if self.code == POISSON:
            return Scaled(ratios, np.zeros(1), 1.0, mean, mean, xlogy(ratios, ratios) - ratios)
        ratios = np.maximum(ratios, _LEAST_RATIO)
        return Scaled(ratios, np.zeros(1), loss_terms=-1 - np.log(ratios))

    def by_row(self, scores: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Of [row, score] sums with their base, for rows that the kernels do not hold."""
        if self.code == SOFTMAX:
            return logsumexp(scores, axis=1) - scores[np.arange(len(scores)), targets]
        score = scores[:, 0]
        if self.code == LOGISTIC:
            return np.logaddexp(0, np.where(targets, -score, score))
        if self.code == POISSON:
            return xlogy(targets, targets) - targets * (score + 1) + np.exp(score)
        if self.code == GAMMA:
            return score - np.log(targets) + targets * np.exp(-score) - 1
        errors = score - targets
        if self.code == SQUARED:
            return errors * errors / 2
        return self.factor * errors * ((errors > 0) - self.quantile)


def log_loss(n_classes: int) -> Loss:
    return Loss(LOGISTIC) if n_classes == 2 else Loss(SOFTMAX, n_classes)
