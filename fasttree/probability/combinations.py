"""Weighted combinations of values, stored only where they occur.

A value's *code* is its position among its column's values. A combination's codes are the digits of
a number of mixed radix, which is cut into as many int64 *words* as it needs.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

_WORD_SPAN = 2**63 - 1


@dataclass(frozen=True)
class Layout:
    """Where each column's digit lies. The first column is the most significant."""

    sizes: tuple[int, ...]

    @cached_property
    def places(self) -> np.ndarray:
        """For each column, its word and what a unit of its digit is worth there."""
        places, word, worth = np.empty((len(self.sizes), 2), np.int64), 0, 1
        for j in reversed(range(len(self.sizes))):
            if worth * self.sizes[j] > _WORD_SPAN:
                word, worth = word - 1, 1
            places[j] = word, worth
            worth *= self.sizes[j]
        places[:, 0] -= word
        return places

    def zeros(self, n_rows: int) -> np.ndarray:
        """[word, row]."""
        return np.zeros((self.places[:, 0].max(initial=0) + 1, n_rows), np.int64)

    def pack(self, codes: Iterable[np.ndarray], n_rows: int) -> np.ndarray:
        """The [word, row] combinations of each column's codes."""
        words = self.zeros(n_rows)
        for own, (word, worth) in zip(codes, self.places, strict=True):
            words[word] += own * worth
        return words


@dataclass(frozen=True, eq=False)
class Combinations:
    """Distinct and ascending, each with a positive weight."""

    layout: Layout
    words: np.ndarray  # [word, combination]
    weights: np.ndarray

    def codes(self, column: int) -> np.ndarray:
        word, worth = self.layout.places[column]
        return self.words[word] // worth % self.layout.sizes[column]

    def where(self, mask: np.ndarray) -> "Combinations":
        return Combinations(self.layout, self.words[:, mask], self.weights[mask])

    def words_of(self, columns: Sequence[int]) -> tuple[Layout, np.ndarray]:
        """Each combination's digits in just these columns."""
        layout = Layout(tuple(self.layout.sizes[j] for j in columns))
        return layout, layout.pack(map(self.codes, columns), len(self.weights))

    def marginal(self, columns: Sequence[int]) -> "Combinations":
        if list(columns) == list(range(len(self.layout.sizes))):
            return self
        return tally(*self.words_of(columns), self.weights)


def tally(layout: Layout, words: np.ndarray, weights: np.ndarray | None) -> Combinations:
    """Add up the weights, or else count the rows, of each combination."""
    if math.prod(layout.sizes) <= 2 * words.shape[1]:  # a counter for each is cheaper than a sort
        totals = np.bincount(words[0], weights)
        distinct = np.flatnonzero(totals)
        return Combinations(layout, distinct[None], totals[distinct].astype(np.float64))
    if weights is None and len(words) == 1:  # sorting values is far faster than sorting rows
        ordered = np.sort(words)
    else:
        order = np.argsort(words[0]) if len(words) == 1 else _order_of(words)
        ordered = words.take(order, axis=1)
    is_first = starts_run(ordered)
    if weights is None:
        totals = np.diff(np.flatnonzero(is_first), append=len(is_first)).astype(np.float64)
    else:  # in the rows' own order, since the order of ties in a sort depends on the processor
        numbers = np.empty(len(order), np.intp)
        numbers[order] = np.cumsum(is_first) - 1
        totals = np.bincount(numbers, weights)
    found = Combinations(layout, ordered.compress(is_first, axis=1), totals)
    return found if totals.all() else found.where(totals > 0)


def _order_of(words: np.ndarray) -> np.ndarray:
    """As `np.lexsort`, but later words are sorted only where earlier ones leave ties."""
    order = np.argsort(words[0])
    is_first = starts_run(words[:1, order])
    for word in words[1:]:
        tied = np.flatnonzero(~is_first | np.append(~is_first[1:], False))
        rows, runs = order[tied], np.cumsum(is_first[tied])
        ranks = np.unique(word[rows], return_inverse=True)[1]
        keys = runs * len(tied) + ranks
        within = np.argsort(keys)
        order[tied], is_first[tied] = rows[within], starts_run(keys[None, within])
    return order


def starts_run(words: np.ndarray) -> np.ndarray:
    """Whether each combination differs from the one before."""
    is_first = np.ones(words.shape[1], bool)
    is_first[1:] = (words[:, 1:] != words[:, :-1]).any(axis=0)
    return is_first


def as_scalars(words: np.ndarray) -> np.ndarray:
    """One item for each combination, which NumPy can search in the same order."""
    if len(words) == 1:
        return words[0]
    return np.ascontiguousarray(words.T, ">i8").view(f"S{8 * len(words)}")[:, 0]
