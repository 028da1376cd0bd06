"""Weights as whole numbers of one unit, which all partitions share."""

import math
from typing import Any, NamedTuple

import numpy as np

from fasttree.data.weights import (
    NO_WEIGHT_LEFT,
    UNWEIGHTED,
    Weights,
    class_factors,
    finest_unit,
    in_units,
    read_sample_weight,
)
from fasttree.distributed.census import Census
from fasttree.growth.sample import Sample, entry_dtype
from fasttree.pruning.observations import Observations, observations_in


class Weighing(NamedTuple):
    factors: np.ndarray  # by class
    unit: float
    copy_counts: np.ndarray  # as in `Weights`
    is_uniform: bool
    # The most that a row, and that all rows, can count.
    heaviest: int
    total: int

    @classmethod
    def of(cls, census: Census, has_sample_weight: bool, class_weight: Any) -> "Weighing":
        sums, factors = census.sums.sum(axis=0), np.ones(len(census.classes))
        if not has_sample_weight and class_weight is None:
            return cls(factors, 1.0, UNWEIGHTED.copy_counts, True, 1, census.n_rows)
        if class_weight is not None:
            factors = class_factors(class_weight, census.classes, np.arange(len(sums)), sums)
        if not 0 < (total := float(sums @ factors)) < math.inf:
            raise ValueError(NO_WEIGHT_LEFT)
        are_copies = all(count.is_whole for count in census.headcounts)
        unit = finest_unit(total)
        if are_copies and np.array_equal(factors, np.rint(factors)):
            unit = max(unit, 1.0)
        copy_counts = factors / unit if has_sample_weight and are_copies else UNWEIGHTED.copy_counts
        heaviest = census.heaviest * factors.max()
        return cls(
            factors, unit, copy_counts, False, math.ceil(heaviest / unit), round(total / unit)
        )

    def totals(self, census: Census) -> Sample:
        """Of all rows that have any weight, without their entries."""
        n_rows = int(census.rows[:, self.factors > 0].sum())
        no_entries = np.empty(0, entry_dtype(self.heaviest, self.total))
        return Sample(no_entries, n_rows, self.total, self.unit, self.copy_counts)

    def observations(self, census: Census) -> Observations:
        sums = census.sums.sum(axis=0) * self.factors / self.unit
        squares = census.squares.sum(axis=0) * (census.heaviest * self.factors / self.unit) ** 2
        return observations_in(sums, squares, self.copy_counts, self.unit)

    def weights(self, labels: np.ndarray, sample_weight: Any) -> Weights:
        if self.is_uniform:
            return UNWEIGHTED
        weights = self.factors[labels]
        if sample_weight is not None:
            weights *= read_sample_weight(sample_weight, len(labels))
        return Weights(in_units(weights, self.unit), self.unit, self.copy_counts)
