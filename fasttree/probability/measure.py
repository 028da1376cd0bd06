"""The weight of every combination: what was seen, plus what a prior imagines."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import entr

from fasttree.probability.combinations import Combinations, Layout
from fasttree.probability.imagined import Factor, Imagined, check_listable
from fasttree.probability.variables import Columns, Variables, as_mask


class _Unlisted(BaseException):
    """A function read a column that is not listed yet. Its `except Exception` must miss this."""


@dataclass(frozen=True, eq=False)
class Measure:
    """Weights are not normalised, so those of rare events do not underflow."""

    variables: Variables
    seen: Combinations
    imagined: Imagined | None

    @cached_property
    def total(self) -> Fraction:
        return Fraction(self.seen.weights.sum()) + (self.imagined.total if self.imagined else 0)

    def where(self, event: Any) -> "Measure":
        """Only the combinations in the event. Their total may be 0."""
        if self.imagined is None and callable(event):
            mask = as_mask(event(Columns(self.variables, self.seen.codes)), len(self.seen.weights))
            return Measure(self.variables, self.seen.where(mask), None)
        tests = event_masks(self.variables, event)
        seen, imagined = self.seen, self.imagined
        for columns, mask in tests:
            seen = seen.where(mask[seen.words_of(columns)[1][0]])
        if imagined is not None:
            sizes = seen.layout.sizes
            imagined = imagined.where([Factor.over(own, sizes, mask) for own, mask in tests])
        return Measure(self.variables, seen, imagined if imagined and imagined.total else None)

    def marginal(self, columns: Sequence[int]) -> "Measure":
        return Measure(
            Variables([self.variables[j] for j in columns]),
            self.seen.marginal(columns),
            self.imagined.marginal(columns) if self.imagined else None,
        )

    def evaluate(self, function: Callable[[Columns], Any]) -> tuple[Any, np.ndarray]:
        """The function's result on some combinations, and their probabilities, of sum 1."""
        if self.imagined is None:
            return function(Columns(self.variables, self.seen.codes)), self._seen_shares()
        columns, _, result = _call_on_grid(self.variables, function)
        return result, self.marginal(columns)._all_probabilities()

    def listed(self, seen_only: bool) -> Combinations:
        """The possible combinations, or the seen ones, with their probabilities as weights."""
        layout = self.seen.layout
        if seen_only or self.imagined is None:
            shares = self._seen_shares() + self._imagined_shares_of_seen()
            return Combinations(layout, self.seen.words, shares)
        words, probabilities = _every_combination(layout.sizes).words, self._all_probabilities()
        return Combinations(layout, words, probabilities).where(probabilities > 0)

    def entropy(self) -> float:
        """In nats: that of the imagined weight alone, corrected at the seen combinations."""
        imagined = self._imagined_shares_of_seen()
        nats = (entr(self._seen_shares() + imagined) - entr(imagined)).sum()
        if self.imagined is not None:
            nats += entr(self._imagined_share) + self._imagined_share * self.imagined.entropy()
        return max(0.0, float(nats))

    def _all_probabilities(self) -> np.ndarray:
        assert self.imagined is not None
        probabilities = self._imagined_share * self.imagined.shares()
        probabilities[self.seen.words[0]] += self._seen_shares()
        return probabilities

    @cached_property
    def _imagined_share(self) -> float:
        return float(self.imagined.total / self.total) if self.imagined else 0.0

    def _seen_shares(self) -> np.ndarray:
        seen_total = self.seen.weights.sum()
        return self.seen.weights / seen_total * float(Fraction(seen_total) / self.total)

    def _imagined_shares_of_seen(self) -> np.ndarray | float:
        return self._imagined_share * self.imagined.shares_at(self.seen) if self.imagined else 0.0


def event_masks(variables: Variables, event: Any) -> list[tuple[list[int], np.ndarray]]:
    """The tests that make up an event: some columns, and a mask of their combinations."""
    if isinstance(event, Mapping):
        tests = zip(map(variables.position, event), event.values(), strict=True)
        return [([j], variables[j].matches(wanted)) for j, wanted in tests]
    if not callable(event):
        raise TypeError(
            "An event is a dict from columns to values, or a function from the columns to a "
            f"mask, not {event!r}."
        )
    columns, grid, result = _call_on_grid(variables, event)
    return [(columns, as_mask(result, len(grid.weights)))]


def _call_on_grid(
    variables: Variables, function: Callable[[Columns], Any]
) -> tuple[list[int], Any, Any]:
    """Call a function on every combination of just the columns that it turns out to read.

    Return those columns, the combinations and the result.
    """
    columns: list[int] = []

    def codes(j: int) -> np.ndarray:
        if j not in columns:
            columns.append(j)
            raise _Unlisted
        return grid.codes(columns.index(j))

    while True:
        grid = _every_combination([len(variables[j].values) for j in columns])
        try:
            return columns, grid, function(Columns(variables, codes))
        except _Unlisted:
            continue


def _every_combination(sizes: Sequence[int]) -> Combinations:
    check_listable(sizes)
    count = math.prod(sizes)
    return Combinations(Layout(tuple(sizes)), np.arange(count)[None], np.broadcast_to(1.0, count))
