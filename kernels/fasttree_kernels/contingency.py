"""Class weights by a column's values: the tables that entropy and its relatives are read from."""

import numpy as np

from fasttree_kernels.binning import rank_keys
from fasttree_kernels.columns import MISSING
from fasttree_kernels.jit import inlined, kernel
from fasttree_kernels.jit.native import choose
from fasttree_kernels.keys import read_key_range


@inlined
def _rank_consecutive(keys: np.ndarray, lowest: int, highest: int, ranks: np.ndarray) -> bool:
    """Ranks by subtraction, among tops that are MISSING and then every key in a range."""
    is_outside = False
    for i in range(len(keys)):
        key = keys[i]
        is_outside |= (key != MISSING) & ((key < lowest) | (key > highest))
        ranks[i] = choose(key == MISSING, 0, min(max(key, lowest), highest) - lowest + 1)
    return not is_outside


@kernel
def count_values(
    columns: np.ndarray,
    tops: np.ndarray,
    n_tops: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    start: int,
    stop: int,
    scratch: tuple[np.ndarray, np.ndarray],
    counts: np.ndarray,
    has_others: np.ndarray,
) -> None:
    """Add rows to `counts[column, value, class]`, each under the lowest top that is not below it.

    `tops` are as in binning. No weights means all ones. `has_others` is set for a column that has a
    value which is not a top.
    """
    block, ranks = scratch
    for first in range(start, stop, len(block)):
        keys = block[: min(len(block), stop - first)]
        some_labels, some_weights = labels[first:], weights[first:]
        for j in range(len(columns)):
            read_key_range(columns[j], first, keys)
            lowest, highest = tops[j, 1], tops[j, n_tops[j] - 2]
            if np.uint64(highest) - np.uint64(lowest) == np.uint64(n_tops[j] - 3):
                are_tops = _rank_consecutive(keys, lowest, highest, ranks)
            else:
                are_tops = rank_keys(keys, tops[j], n_tops[j], True, ranks)
            if not are_tops:
                has_others[j] = True
            table = counts[j]
            for i in range(len(keys)):
                weight = some_weights[i] if len(weights) else 1
                table[ranks[i], some_labels[i]] += weight
