"""The weighted rows that one tree is grown from."""

from typing import NamedTuple

import numpy as np

from fasttree.data.weights import Weights
from fasttree.runtime.recycling import recycled
from fasttree_kernels.statistics.entries import HEAVY_ENTRY, LIGHT_ENTRY, make_entries


class Sample(NamedTuple):
    entries: np.ndarray  # of which the first `n_rows` are used; growing reorders them
    n_rows: int
    total: int  # of their weights
    unit: float  # as in `Weights`
    copy_counts: np.ndarray
    targets: np.ndarray | None = None  # [output, row] numbers to predict, in place of the labels

    @property
    def is_uniform(self) -> bool:
        return self.total == self.n_rows

    @property
    def count_dtype(self) -> type:
        return np.int32 if self.entries.dtype == LIGHT_ENTRY and self.targets is None else np.int64


def entry_dtype(heaviest: int, total: int) -> np.dtype:
    return LIGHT_ENTRY if heaviest < 2**16 and total < 2**31 else HEAVY_ENTRY


def all_rows(
    labels: np.ndarray, n_classes: int, weights: Weights, targets: np.ndarray | None = None
) -> Sample:
    """Every row of positive weight."""
    total = len(labels) if weights.is_uniform else int(weights.counts.sum())
    entries = recycled(len(labels), entry_dtype(weights.counts.max(initial=1), total))
    n_rows = make_entries(labels, weights.counts, np.zeros(n_classes, np.int64), entries)
    return Sample(entries, n_rows, total, weights.unit, weights.copy_counts, targets)


def in_heavy_entries(sample: Sample, is_divisible: bool) -> Sample:
    """Where rows will be divided, counts are scaled up as far as their sum stays exact."""
    scale = 1 << max(52 - sample.total.bit_length(), 0) if is_divisible else 1
    entries = sample.entries[: sample.n_rows].astype(HEAVY_ENTRY)
    entries["weight"] *= scale
    copy_counts = sample.copy_counts * scale
    return Sample(entries, sample.n_rows, sample.total * scale, sample.unit / scale, copy_counts)
