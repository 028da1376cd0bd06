"""Sorting items by key, for the few searches that cannot do without."""

import numpy as np

from fasttree_kernels.data.columns import LARGEST
from fasttree_kernels.jit import helper, inlined, lanes
from fasttree_kernels.jit.native import lowest_bit, wrapped
from fasttree_kernels.workspace import Workspace

_FEW = 40  # sorted by insertion


@inlined
def count_lower(keys: np.ndarray, n_keys: int, ranks: np.ndarray) -> None:
    """Rank a few keys by comparing all pairs. Equal ones share a rank."""
    for at in range(0, n_keys, lanes.WIDTH):
        some, n_lower = lanes.load(keys, at), lanes.convert(0, keys)
        for i in range(n_keys):
            n_lower += lanes.where(some > keys[i], lanes.convert(1, keys), 0)
        lanes.store(n_lower, ranks, at)


@inlined
def _insertion_sort(items: np.ndarray, keys: np.ndarray, n: int) -> None:
    for i in range(1, n):
        items[n], key, place = items[i], keys[i], i
        while place and keys[place - 1] > key:
            items[place], keys[place] = items[place - 1], keys[place - 1]
            place -= 1
        items[place], keys[place] = items[n], key


@inlined
def _sort_by_byte(work: Workspace, source: int, n: int, low: int, shift: int) -> None:
    items, keys, target, ends = work.items, work.keys, 2 - source, work.item_ends[0]
    for digit in range(257):
        ends[digit] = 0
    for i in range(n):
        ends[(wrapped(np.uint64(keys[source, i]) - np.uint64(low)) >> shift & 255) + 1] += 1
    for digit in range(256):
        ends[digit + 1] += ends[digit]
    for i in range(n):
        digit = wrapped(np.uint64(keys[source, i]) - np.uint64(low)) >> shift & 255
        items[target, ends[digit]], keys[target, ends[digit]] = items[source, i], keys[source, i]
        ends[digit] += 1


@helper
def sort_items(work: Workspace, n: int) -> int:
    """Sort the first items of buffer 0 by key. Return their buffer, 0 or 2."""
    if n <= _FEW:
        _insertion_sort(work.items[0], work.keys[0], n)
        return 0
    low, differing, buffer = LARGEST, 0, 0
    for i in range(n):
        low = min(low, work.keys[0, i])
    for i in range(n):
        differing |= wrapped(np.uint64(work.keys[0, i]) - np.uint64(low))
    while differing:  # a radix sort, over only the bits in which keys differ
        shift = min(lowest_bit(differing), 56)
        _sort_by_byte(work, buffer, n, low, shift)
        differing, buffer = differing & ~(255 << shift), 2 - buffer
    return buffer
