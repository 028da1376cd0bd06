"""The rows that each tree sees. A bag follows from its seed, so none is ever stored."""

import zlib
from typing import NamedTuple

import numpy as np

from fasttree.growth.sample import Sample, all_rows, entry_dtype
from fasttree.weights import UNWEIGHTED, Weights
from fasttree_kernels.bootstrap import draw_counts, keep_drawn

_NONE = np.zeros(0, np.int64)


class Bagging(NamedTuple):
    """How bags are drawn."""

    bootstrap: bool
    max_samples: float | None  # a number of draws, or as a float a fraction of the rows
    by_class: bool  # the same number of draws from each class


class Bags:
    """With a bootstrap, weights are the chances of being drawn, and trees see only the counts."""

    def __init__(
        self, labels: np.ndarray, n_classes: int, weights: Weights, bagging: Bagging
    ) -> None:
        self._all, self._bootstrap = all_rows(labels, n_classes, weights), bagging.bootstrap
        self._entries, n_rows = self._all.entries[: self._all.n_rows], self._all.n_rows
        self._identity = labels, weights.counts, bagging
        if not bagging.bootstrap:
            return
        wanted = bagging.max_samples or n_rows
        self._n_draws = max(1, round(wanted * n_rows)) if isinstance(wanted, float) else wanted
        reach = np.cumsum(self._entries["weight"], dtype=np.int64)
        self._strata = _strata(self._entries["label"], reach, self._n_draws, bagging.by_class)
        self._reach = self._guide = _NONE
        if self._all.total > n_rows:
            points = np.linspace(0, self._all.total, n_rows, endpoint=False)
            self._reach, self._guide = (
                reach,
                np.searchsorted(reach, points.astype(np.int64), "right"),
            )

    def fingerprint(self) -> int:
        """Equal where the same seeds give the same bags."""
        labels, counts, bagging = self._identity
        return zlib.crc32(repr(bagging).encode(), zlib.crc32(counts, zlib.crc32(labels)))

    def _counts(self, seed: int) -> np.ndarray:
        counts = np.empty(len(self._entries), np.uint32)
        draw_counts(seed, self._strata, self._reach, self._guide, counts)
        return counts

    def draw(self, seed: int, room: np.ndarray | None) -> Sample:
        """A tree's sample. It is written to `room`, the entries of an earlier one, if it fits."""
        if not self._bootstrap:
            entries = np.empty_like(self._entries) if room is None else room
            entries.view(np.int64)[:] = self._entries.view(np.int64)
            return self._all._replace(entries=entries)
        counts = self._counts(seed)
        dtype = entry_dtype(counts.max(), self._n_draws)
        if room is None or room.dtype != dtype:
            room = np.empty(min(len(counts), self._n_draws) + 1, dtype)
        n_rows = keep_drawn(self._entries, counts, room)
        return Sample(room, n_rows, self._n_draws, 1.0, UNWEIGHTED.copy_counts)

    def left_out(self, seed: int) -> np.ndarray:
        """The rows of positive weight that this bag lacks, ascending."""
        return np.sort(self._entries["row"][self._counts(seed) == 0]).astype(np.int64)


def _strata(labels: np.ndarray, reach: np.ndarray, n_draws: int, by_class: bool) -> np.ndarray:
    """Rows of (start, stop, draws), over the running sums of the entries' weights."""
    stops = reach[np.append(np.flatnonzero(np.diff(labels)), -1) if by_class else [-1]]
    draws = np.diff(np.arange(len(stops) + 1) * n_draws // len(stops))
    return np.column_stack([np.append(0, stops[:-1]), stops, draws]).astype(np.int64)
