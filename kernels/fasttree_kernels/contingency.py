"""Class weights by a column's values: the tables that entropy and its relatives are read from."""

import numpy as np

from fasttree_kernels.binning import rank_keys
from fasttree_kernels.jit import inlined, kernel
from fasttree_kernels.keys import read_key_range


@inlined
def _rank_in_range(keys: np.ndarray, lowest: int, highest: int, ranks: np.ndarray) -> bool:
    """Where the tops are every key in a range, subtract. Return whether all keys are in it."""
    is_outside, span = False, np.uint64(highest) - np.uint64(lowest)
    for i in range(len(keys)):
        above = np.uint64(keys[i]) - np.uint64(lowest)
        is_outside |= bool(above > span)
        ranks[i] = above + np.uint64(1)
    return not is_outside


@inlined
def _add_ranked(
    ranks: np.ndarray, labels: np.ndarray, weights: np.ndarray, n_classes: int, counts: np.ndarray
) -> None:
    for i in range(len(ranks)):
        ranks[i] = ranks[i] * n_classes + labels[i]
    for i in range(len(ranks)):
        counts[ranks[i]] += weights[i] if len(weights) else 1


@kernel
def count_values(
    columns: np.ndarray,
    tops: np.ndarray,
    n_tops: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    n_classes: int,
    start: int,
    stop: int,
    scratch: tuple[np.ndarray, np.ndarray, np.ndarray],
    counts: np.ndarray,
    has_others: np.ndarray,
) -> None:
    """Add rows to `counts[column, bin * n_classes + class]`.

    `tops` and bins are as in binning. No weights means all ones. `has_others` is set for a column
    that has a value which is not a top.
    """
    block, words, ranks = scratch
    for first in range(start, stop, len(block)):
        keys = block[: min(len(block), stop - first)]
        for j in range(len(columns)):
            read_key_range(columns, j, first, words, keys)
            lowest, highest = tops[j, 1], tops[j, n_tops[j] - 2]
            is_range = np.uint64(highest) - np.uint64(lowest) == np.uint64(n_tops[j] - 3)
            if not (is_range and _rank_in_range(keys, lowest, highest, ranks)):
                are_tops = rank_keys(block, len(keys), tops[j], n_tops[j], True, ranks)
                if not are_tops:  # only ever set, since threads share it
                    has_others[j] = True
            _add_ranked(ranks[: len(keys)], labels[first:], weights[first:], n_classes, counts[j])
