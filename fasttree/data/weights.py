"""Weights as whole numbers, so that every sum is exact in any order."""

import math
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from fasttree.data.labels import list_labels

_TOTAL_BITS = 52  # any sum of weights is then exact as a float64 too
_ROUNDING = 1e-14


class Weights(NamedTuple):
    counts: np.ndarray  # int64 per row; empty where every row counts once
    unit: float  # what a count of 1 weighs in the user's terms
    copy_counts: np.ndarray  # per class, the count of one observation; empty if a row is one

    @property
    def is_uniform(self) -> bool:
        return len(self.counts) == 0

    def rows(self, n_rows: int) -> np.ndarray:
        """The numbers of those that have any weight."""
        return np.arange(n_rows) if self.is_uniform else np.flatnonzero(self.counts)


UNWEIGHTED = Weights(np.zeros(0, np.int64), 1.0, np.zeros(0))


ALL_ZERO = "sample_weight is all zero. Give at least one row a non-zero weight."
_NO_WEIGHT_LEFT = "class_weight leaves every row with zero weight, or one overflows."


def check_sample_weight(sample_weight: Any, n_rows: int) -> np.ndarray:
    weights = read_sample_weight(sample_weight, n_rows)
    if not weights.any():
        raise ValueError(ALL_ZERO)
    return weights


def read_sample_weight(sample_weight: Any, n_rows: int) -> np.ndarray:
    try:
        weights = np.asarray(sample_weight, np.float64)
        if np.ma.is_masked(sample_weight):
            weights = np.where(sample_weight.mask, np.nan, weights)
    except (TypeError, ValueError) as error:
        raise ValueError(f"sample_weight must hold numbers: {error}") from error
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise ValueError(
            f"sample_weight has shape {weights.shape}, "
            f"but needs one weight for each of {n_rows} rows."
        )
    if not (weights.min() >= 0 and weights.max() < np.inf):
        row = np.flatnonzero(~((weights >= 0) & (weights < np.inf)))[0]
        raise ValueError(
            f"sample_weight must be finite and not negative, but is {weights[row]} at row {row}."
        )
    return weights


def class_factors(
    class_weight: Any, classes: np.ndarray, labels: np.ndarray, weights: np.ndarray | None
) -> np.ndarray:
    """What `class_weight` multiplies each class's rows by."""
    if isinstance(class_weight, str):  # "balanced"
        totals = np.bincount(labels, weights, len(classes))
        share = totals.sum() / np.count_nonzero(totals)
        return np.divide(share, totals, out=np.ones(len(classes)), where=totals > 0)
    known = list_labels(classes)
    # A fold may lack a class, so unknown labels are an error only beside unweighted classes.
    if (unknown := set(class_weight) - set(known)) and not set(known) <= set(class_weight):
        raise ValueError(f"class_weight names {sorted(map(str, unknown))}, but y has {known[:20]}.")
    try:
        factors = np.array([class_weight.get(label, 1.0) for label in known], np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"class_weight must map labels to numbers: {error}") from error
    if factors.ndim != 1 or not ((factors >= 0) & (factors < np.inf)).all():
        raise ValueError(f"class_weight must be finite and not negative, not {class_weight}.")
    return factors


def combine_weights(
    sample_weight: Any, class_weight: Any, classes: np.ndarray, labels: np.ndarray
) -> Weights:
    if sample_weight is None and class_weight is None:
        return UNWEIGHTED
    given = None if sample_weight is None else check_sample_weight(sample_weight, len(labels))
    factors, weights = _by_class(class_weight, classes, labels, given)
    counts, unit = to_counts(weights)
    return Weights(counts, unit, _copy_counts(factors, unit, given is not None and is_whole(given)))


def plain_weights(sample_weight: Any, n_rows: int) -> Weights:
    """For rows that have no classes."""
    return combine_weights(sample_weight, None, np.zeros(1), np.empty(n_rows, np.uint16))


class Weighing(NamedTuple):
    """`combine_weights` for rows that come in parts, which must all count in one unit."""

    factors: np.ndarray  # by class
    unit: float
    copy_counts: np.ndarray
    is_uniform: bool

    @classmethod
    def of(
        cls,
        sums: np.ndarray,
        given: bool,
        are_whole: bool,
        class_weight: Any,
        classes: np.ndarray,
        unit: float | None = None,
    ) -> "Weighing":
        """`sums` are each class's sample weights, or its rows if none were `given`."""
        factors, totals = _by_class(class_weight, classes, np.arange(len(classes)), sums)
        if not (total := totals.sum()) < np.inf:
            raise ValueError(_NO_WEIGHT_LEFT)
        unit = max(_finest_unit(total), unit or float(are_whole and is_whole(factors)))
        copy_counts = _copy_counts(factors, unit, given and are_whole)
        return cls(factors, unit, copy_counts, not given and class_weight is None)

    def weights(self, labels: np.ndarray, sample_weight: Any) -> Weights:
        if self.is_uniform:
            return UNWEIGHTED
        given = 1 if sample_weight is None else read_sample_weight(sample_weight, len(labels))
        counts = in_units(self.factors[labels] * given, self.unit)
        return Weights(counts, self.unit, self.copy_counts)


def _by_class(
    class_weight: Any, classes: np.ndarray, labels: np.ndarray, given: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """Each class's factor, and the weights times their factors."""
    if class_weight is None:
        assert given is not None
        return np.ones(len(classes)), given
    factors = class_factors(class_weight, classes, labels, given)
    weights = factors[labels] if given is None else factors[labels] * given
    if not 0 < weights.max() < np.inf:
        raise ValueError(_NO_WEIGHT_LEFT)
    return factors, weights


def is_whole(weights: np.ndarray) -> bool:
    return np.array_equal(weights, np.rint(weights))


def _copy_counts(factors: np.ndarray, unit: float, are_copies: bool) -> np.ndarray:
    return factors / unit if are_copies else UNWEIGHTED.copy_counts


def to_counts(weights: np.ndarray) -> tuple[np.ndarray, float]:
    """Return (counts, unit) with counts * unit = weights, to 52 bits of their sum.

    A positive weight stays positive.
    """
    magnitude = math.frexp(weights.max())[1]
    scaled = np.ldexp(weights, -magnitude)  # exactly, and out of the reach of overflow
    finest = _finest_unit(scaled.sum())
    unit = _common_unit(scaled) if np.count_nonzero(scaled) == np.count_nonzero(weights) else 0.0
    if unit >= finest:
        ratios = scaled / unit
        counts = np.rint(ratios)
        if (np.abs(ratios - counts) <= _ROUNDING * ratios).all():
            return counts.astype(np.int64), math.ldexp(unit, magnitude)
    return np.maximum(in_units(scaled, finest), weights > 0), math.ldexp(finest, magnitude)


def _finest_unit(total: float) -> float:
    return math.ldexp(1.0, math.frexp(total)[1] - _TOTAL_BITS)


def in_units(weights: np.ndarray, unit: float) -> np.ndarray:
    """The nearest counts, but a positive weight stays positive."""
    return np.maximum(np.rint(weights / unit), weights > 0).astype(np.int64)


def _common_unit(weights: np.ndarray) -> float:
    """A guess at a unit that divides all weights, or 0. It keeps 0.1 + 0.2 equal to 0.3."""
    smallest = float(weights.min(where=weights > 0, initial=np.inf))
    if smallest < 2.0**-_TOTAL_BITS:
        return 0.0
    sample = np.unique(weights[:: 1 + len(weights) // 256])
    parts = 1
    for ratio in (sample / smallest).tolist():
        if abs(ratio * parts - round(ratio * parts)) > _ROUNDING * ratio * parts:
            parts = math.lcm(parts, Fraction(ratio).limit_denominator(1000).denominator)
            if parts > 1000:
                return 0.0
    return smallest / parts
