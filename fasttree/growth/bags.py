"""The rows that each tree sees. A bag follows from its seed, so none is ever stored."""

import zlib
from typing import NamedTuple

import numpy as np

from fasttree.data.weights import UNWEIGHTED, Weights, to_counts
from fasttree.growth.sample import Sample, all_rows, entry_dtype
from fasttree.runtime.parameters import UNLIMITED
from fasttree_kernels.data.bootstrap import draw_counts, keep_drawn

_NONE = np.zeros(0, np.int64)


class Bagging(NamedTuple):
    """How bags are drawn."""

    bootstrap: bool
    max_samples: float | None  # a number of draws, or as a float a fraction of the rows
    by_class: bool  # the same number of draws from each class


class ForestRecord(NamedTuple):
    """What it takes to draw a forest's bags again, or the next ones."""

    seed: int
    bagging: Bagging
    fingerprint: int | None  # of the bags; None where no one table in memory gives them
    accuracies: np.ndarray = np.zeros(0)  # out of bag, of as many first trees as have been judged
    directions: tuple[int, ...] = ()  # the monotonic constraints that all the trees keep

    def bag_seeds(self, n_trees: int) -> np.ndarray:
        return tree_seeds(self.seed, n_trees)[:, 0]


def tree_seeds(forest_seed: int, n_trees: int) -> np.ndarray:
    """Per tree, the seeds of its bag and of its root. More trees leave the earlier ones' alone."""
    words = np.random.SeedSequence(forest_seed).generate_state(2 * n_trees, np.uint64)
    return (words >> np.uint64(1)).astype(np.int64).reshape(n_trees, 2)


class Bags:
    """With a bootstrap, weights are the chances of being drawn, and trees see only the counts."""

    def __init__(
        self,
        labels: np.ndarray,
        n_classes: int,
        weights: Weights,
        bagging: Bagging,
        targets: np.ndarray | None = None,
    ) -> None:
        self._all = all_rows(labels, n_classes, weights, targets)
        self._bootstrap = bagging.bootstrap
        self._entries, n_rows = self._all.entries[: self._all.n_rows], self._all.n_rows
        self.labels, self.targets, self._identity = labels, targets, (weights.counts, bagging)
        if not bagging.bootstrap:
            return
        classes, chances = self._entries["label"], self._entries["weight"]
        is_weighted = self._all.total > n_rows
        if is_weighted and bagging.by_class:
            # The guide is even in weight, so it could not tell apart the rows of a light class.
            chances = to_counts(chances / np.bincount(classes, chances)[classes])[0]
        reach = np.cumsum(chances, dtype=np.int64)
        self._strata = _strata(classes, reach, count_draws(bagging, n_rows), bagging.by_class)
        self._reach = self._guide = _NONE
        if is_weighted:
            points = np.linspace(0, reach[-1], n_rows, endpoint=False).astype(np.int64)
            self._reach, self._guide = reach, np.searchsorted(reach, points, "right")

    def fingerprint(self) -> int:
        """Equal where the same seeds give the same bags, of the same labels or targets."""
        labels = self.labels if self.targets is None else self.targets
        counts, bagging = self._identity
        # Saved forests hold the result, so this text must not follow a change of names.
        text = "Bagging(bootstrap={!r}, max_samples={!r}, by_class={!r})".format(*bagging)
        return zlib.crc32(text.encode(), zlib.crc32(counts.data, zlib.crc32(labels.data)))

    def _counts(self, seed: int, strata: np.ndarray) -> np.ndarray:
        counts = np.empty(len(self._entries), np.uint32)
        draw_counts(seed, strata, self._reach, self._guide, counts)
        return counts

    def draw(self, seed: int, room: np.ndarray | None) -> Sample:
        """A tree's sample. It is written to `room`, the entries of an earlier one, if it fits."""
        if not self._bootstrap:
            entries = np.empty_like(self._entries) if room is None else room
            entries.view(np.int64)[:] = self._entries.view(np.int64)
            return self._all._replace(entries=entries)
        return self._draw(seed, self._strata, room)

    def draw_by_class(self, seed: int, draws: np.ndarray) -> Sample:
        """With so many draws from each class. The bagging must be by class."""
        strata = self._strata.copy()
        strata[:, 2] = draws[np.bincount(self._entries["label"], minlength=len(draws)) > 0]
        return self._draw(seed, strata, None)

    def _draw(self, seed: int, strata: np.ndarray, room: np.ndarray | None) -> Sample:
        counts, n_draws = self._counts(seed, strata), int(strata[:, 2].sum())
        dtype = entry_dtype(counts.max(), n_draws)
        if room is None or room.dtype != dtype:
            room = np.empty(min(len(counts), n_draws) + 1, dtype)
        n_rows = keep_drawn(self._entries, counts, room)
        return Sample(room, n_rows, n_draws, 1.0, UNWEIGHTED.copy_counts, self._all.targets)

    def drawn(self, seed: int) -> np.ndarray:
        """This bag's rows, ascending, each as often as it was drawn."""
        counts = self._counts(seed, self._strata) if self._bootstrap else 1
        return np.sort(np.repeat(self._entries["row"], counts)).astype(np.int64)

    def left_out(self, seed: int) -> np.ndarray:
        """The rows of positive weight that this bag lacks, ascending."""
        return np.sort(self._entries["row"][self._counts(seed, self._strata) == 0]).astype(np.int64)


def count_draws(bagging: Bagging, n_rows: int) -> int:
    wanted = bagging.max_samples or n_rows
    if not isinstance(wanted, float):
        return wanted
    if wanted * n_rows >= UNLIMITED:
        raise ValueError(
            f"max_samples={wanted} is a float, so it asks for that many times the {n_rows:,} rows: "
            "2**31 draws or more. Give a number of draws as an int."
        )
    return round(wanted * n_rows)


def draws_by_class(n_draws: int, n_classes: int) -> np.ndarray:
    """Even shares, of at least one draw."""
    return np.diff(np.arange(n_classes + 1) * max(n_draws, n_classes) // n_classes)


def _strata(labels: np.ndarray, reach: np.ndarray, n_draws: int, by_class: bool) -> np.ndarray:
    """Rows of (start, stop, draws), over the running sums of the entries' weights."""
    stops = reach[np.append(np.flatnonzero(np.diff(labels)), -1) if by_class else [-1]]
    draws = draws_by_class(n_draws, len(stops))
    return np.column_stack([np.append(0, stops[:-1]), stops, draws]).astype(np.int64)
