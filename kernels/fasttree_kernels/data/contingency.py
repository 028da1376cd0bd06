"""Class weights by a column's values, and the cell of each row in a joint table."""

import numpy as np

from fasttree_kernels.data.binning import rank_keys
from fasttree_kernels.data.keys import read_key_range
from fasttree_kernels.jit import helper, inlined, kernel
from fasttree_kernels.jit.lanes import WIDTH


@inlined
def _rank_in_range(keys: np.ndarray, lowest: int, highest: int, ranks: np.ndarray) -> bool:
    """Where the tops are every key in a range, subtract. Return whether all keys are in it."""
    is_outside, span = False, np.uint64(highest) - np.uint64(lowest)
    for i in range(len(keys)):
        above = np.uint64(keys[i]) - np.uint64(lowest)
        is_outside |= bool(above > span)
        ranks[i] = above + np.uint64(1)
    return not is_outside


@helper
def _rank_block(
    block: np.ndarray, n_keys: int, tops: np.ndarray, n_tops: int, ranks: np.ndarray
) -> bool:
    """Put each key in its bin. Return whether they are all tops."""
    lowest, highest = tops[1], tops[n_tops - 2]
    is_range = n_tops > 2 and np.uint64(highest) - np.uint64(lowest) == np.uint64(n_tops - 3)
    if is_range and _rank_in_range(block[:n_keys], lowest, highest, ranks):
        return True
    return rank_keys(block, n_keys, tops, n_tops, True, ranks)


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
            if not _rank_block(block, len(keys), tops[j], n_tops[j], ranks):
                has_others[j] = True  # only ever set, since threads share it
            _add_ranked(ranks[: len(keys)], labels[first:], weights[first:], n_classes, counts[j])


@kernel
def write_codes(
    columns: np.ndarray,
    tops: np.ndarray,
    terms: np.ndarray,
    bounds: np.ndarray,
    word_of: np.ndarray,
    is_cut: np.ndarray,
    start: int,
    stop: int,
    scratch: tuple[np.ndarray, np.ndarray, np.ndarray],
    packed: np.ndarray,
    first_row: int,
) -> None:
    """Write to `packed[word, row - first_row]` the sum of the terms of that word's columns.

    A column's tops, with a lane of padding, lie between its `bounds`, and so do their terms. In a
    column that is cut, a value has the term of the next top. In any other, a value that is no top
    makes its word negative, as a negative term does.
    """
    block, words, ranks = scratch
    for first in range(start, stop, len(block)):
        keys = block[: min(len(block), stop - first)]
        for j in range(len(columns)):
            read_key_range(columns, j, first, words, keys)
            own_tops, own_terms = tops[bounds[j] : bounds[j + 1]], terms[bounds[j] :]
            are_tops = _rank_block(block, len(keys), own_tops, len(own_tops) - WIDTH, ranks)
            sums = packed[word_of[j], first - first_row :]
            if j == 0 or word_of[j] != word_of[j - 1]:
                for i in range(len(keys)):
                    sums[i] = own_terms[ranks[i]]
            else:
                for i in range(len(keys)):
                    term = own_terms[ranks[i]]
                    sums[i] = -1 if (sums[i] | term) < 0 else sums[i] + term
            for i in range(0 if are_tops or is_cut[j] else len(keys)):
                if own_tops[ranks[i]] != keys[i]:
                    sums[i] = -1
