"""The weight that a prior adds to every combination, held without listing the combinations."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import entr

from fasttree.probability.combinations import Combinations

MAX_LISTED = 2**22


class Factor(NamedTuple):
    columns: tuple[int, ...]
    weights: np.ndarray  # an axis for each column

    @classmethod
    def over(cls, columns: Sequence[int], sizes: Sequence[int], weights: np.ndarray) -> "Factor":
        """From a weight for each combination of `columns`, ascending. `sizes` are by column."""
        varying = tuple(j for j in columns if sizes[j] > 1)
        return cls(varying, weights.reshape([sizes[j] for j in varying]))

    def along(self, columns: Sequence[int]) -> np.ndarray:
        """The weights with an axis for each of `columns`, of length 1 for those that it lacks."""
        size_of = dict(zip(self.columns, self.weights.shape, strict=True))
        in_order = self.weights.transpose([self.columns.index(j) for j in columns if j in size_of])
        return in_order.reshape([size_of.get(j, 1) for j in columns])


@dataclass(frozen=True, eq=False)
class Imagined:
    """A combination weighs `scale` times its entry in each factor.

    Columns start in factors of their own, which merge only where an event ties them together. A
    column of a single value is in none, or enough of those would use up an array's axes.
    `scale` and `total` are fractions because a thousand columns overflow a float.
    """

    scale: Fraction
    factors: tuple[Factor, ...]

    @classmethod
    def uniform(cls, weight: float, sizes: Sequence[int]) -> "Imagined":
        factors = (Factor((j,), np.ones(size)) for j, size in enumerate(sizes) if size > 1)
        return cls(Fraction(weight), tuple(factors))

    @cached_property
    def total(self) -> Fraction:
        return self.scale * math.prod(int(factor.weights.sum()) for factor in self.factors)

    def where(self, masks: Sequence[Factor]) -> "Imagined":
        """Only the combinations that pass all of these masks."""
        scale, factor_of = self.scale, {j: own for own in self.factors for j in own.columns}
        for mask in masks:
            if not mask.columns:
                scale *= bool(mask.weights)
                continue
            touched = list({factor_of[j].columns: factor_of[j] for j in mask.columns}.values())
            columns = tuple(j for factor in touched for j in factor.columns)
            merged = Factor(columns, _product([*touched, mask], columns))
            factor_of.update(dict.fromkeys(columns, merged))
        factors = {factor.columns: factor for factor in factor_of.values()}
        return Imagined(scale, tuple(factors.values()))

    def marginal(self, columns: Sequence[int]) -> "Imagined":
        """Summed over all other columns, with these numbered from 0."""
        number_of, factors, multiple = {j: i for i, j in enumerate(columns)}, [], 1
        for own, weights in self.factors:
            summed = weights.sum(tuple(i for i, j in enumerate(own) if j not in number_of))
            if kept := tuple(number_of[j] for j in own if j in number_of):
                factors.append(Factor(kept, summed))
            else:
                multiple *= int(summed)
        return Imagined(self.scale * multiple, tuple(factors))

    def shares(self) -> np.ndarray:
        """Every combination's share of the total, in ascending order of combinations."""
        factors = self._normalised()
        return _product(factors, sorted(j for factor in factors for j in factor.columns)).ravel()

    def shares_at(self, combinations: Combinations) -> np.ndarray:
        shares = np.ones(len(combinations.weights))
        for columns, weights in self._normalised():
            shares *= weights.ravel()[combinations.words_of(columns)[1][0]]
        return shares

    def entropy(self) -> float:
        """Of the shares, in nats. The factors are independent, so theirs add up."""
        return math.fsum(entr(factor.weights).sum() for factor in self._normalised())

    def _normalised(self) -> list[Factor]:
        return [Factor(columns, weights / weights.sum()) for columns, weights in self.factors]


def check_listable(sizes: Sequence[int]) -> None:
    if math.prod(sizes) > max([MAX_LISTED, *sizes]):
        raise ValueError(
            f"The prior gives some probability to every combination, and this needs a list of all "
            f"those of {len(sizes)} columns, which is over the limit of {MAX_LISTED:,}. Use fewer "
            "columns (an event that is a dict may have any number), or learn with prior=None."
        )


def _product(factors: Sequence[Factor], columns: Sequence[int]) -> np.ndarray:
    """A table with an axis for each of `columns`, in that order."""
    size_of = {j: n for own, weights in factors for j, n in zip(own, weights.shape, strict=True)}
    check_listable([size_of[j] for j in columns])
    product = np.ones(())
    for factor in factors:
        product = product * factor.along(columns)
    return product
