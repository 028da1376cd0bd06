"""Sending a node's entries left or right, keeping their order."""

from typing import Any

import numpy as np

from fasttree_kernels.columns import LARGEST, MISSING
from fasttree_kernels.jit import helper, inlined, kernel
from fasttree_kernels.jit.native import choose
from fasttree_kernels.keys import read_keys
from fasttree_kernels.workspace import Workspace

BLOCK = 256  # keys read at a time


@helper
def read_column(work: Workspace, column: int, keys: np.ndarray) -> None:
    """Replace row numbers by keys: from the bins, which are likelier in cache, where they tell."""
    if work.features[column].is_exact:
        bins, tops = work.bins, work.tops[column]
        for i in range(len(keys)):
            keys[i] = tops[bins[np.uint64(keys[i]), np.uint64(column)]]
    else:
        read_keys(work.columns[column], keys)


@inlined
def _levels_to_keys(work: Workspace, keys: np.ndarray) -> None:
    """Make the left levels 0 and the others 1, so that they can be cut like numbers."""
    goes_left = work.goes_left
    for i in range(len(keys)):
        is_known = keys[i] != MISSING
        side = np.int64(not goes_left[np.uint64(max(keys[i], 0))])
        keys[i] = choose(is_known, side, keys[i])


@inlined
def _neighbours(keys: np.ndarray, limit: int, low: Any, high: Any) -> tuple[int, int]:
    """Narrow the keys on either side of the cut, between which the threshold will lie."""
    for i in range(len(keys)):
        is_left = keys[i] <= limit
        low = max(low, choose(is_left, keys[i], np.int64(MISSING)))
        high = min(high, choose(is_left, np.int64(LARGEST), keys[i]))
    return low, high


@kernel
def partition(work: Workspace, start: int, stop: int, block: np.ndarray) -> tuple[int, int, int]:
    """Split a range of the node's entries: left ones to its front, right ones to `work.spare`.

    They keep the range's own offset there, so ranges can run at once. Return the number that went
    left, and the neighbouring keys.
    """
    split = work.splits[work.node.draw]
    is_categorical = work.features[split.column].n_levels > 0
    limit, missing_left = 0 if is_categorical else split.key, split.missing_left
    entries, spare = work.entries[start:stop], work.spare[start - work.node.start :]
    n_left, low, high = np.uint64(0), np.int64(MISSING), np.int64(LARGEST)
    for first in range(0, len(entries), BLOCK):
        moving = entries[first : first + BLOCK]
        keys = block[: len(moving)]
        for i in range(len(keys)):
            keys[i] = moving[i].row
        read_column(work, split.column, keys)
        if is_categorical:
            _levels_to_keys(work, keys)
        else:
            low, high = _neighbours(keys, limit, low, high)  # type: ignore[assignment]
        for i in range(len(keys)):
            # Both sides get a copy and one keeps it, which costs less than a wrong guess.
            spare[np.uint64(first + i) - n_left] = entries[n_left] = moving[i]
            n_left += np.uint64((keys[i] <= limit) & ((keys[i] != MISSING) | missing_left))
    return np.int64(n_left), low, high  # type: ignore[return-value]
