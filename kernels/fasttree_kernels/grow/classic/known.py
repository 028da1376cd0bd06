"""A column's known values at a node: sorted, or standing in for the missing ones."""

import numpy as np

from fasttree_kernels.data.columns import MISSING
from fasttree_kernels.grow.classic.frontier import Frontier
from fasttree_kernels.grow.search.values import key_range
from fasttree_kernels.jit import helper, inlined
from fasttree_kernels.jit.native import lowest_bit, wrapped
from fasttree_kernels.workspace import CLASS_MOST_COMMON, FIRST_ITEM, Workspace

_FEW = 40  # sorted by insertion
_ANY_CLASS = -1


@inlined
def _insertion_sort(items: np.ndarray, keys: np.ndarray, n: int) -> None:
    for i in range(1, n):
        items[n], key, place = items[i], keys[i], i
        while place and keys[place - 1] > key:
            items[place], keys[place] = items[place - 1], keys[place - 1]
            place -= 1
        items[place], keys[place] = items[n], key


@inlined
def _sort_by_byte(
    work: Workspace, ends: np.ndarray, source: int, n: int, low: int, shift: int
) -> None:
    items, keys, target = work.items, work.keys, 2 - source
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
def sort_items(work: Workspace, frontier: Frontier, n: int) -> int:
    """Sort the first items of buffer 0 by key. Return their buffer, 0 or 2."""
    if n <= _FEW:
        _insertion_sort(work.items[0], work.keys[0], n)
        return 0
    low, differing, buffer = key_range(work.keys[0], 0, n)[0], 0, 0
    for i in range(n):
        differing |= wrapped(np.uint64(work.keys[0, i]) - np.uint64(low))
    while differing:  # a radix sort, over only the bits in which keys differ
        shift = min(lowest_bit(differing), 56)
        _sort_by_byte(work, frontier.digit_ends, buffer, n, low, shift)
        differing, buffer = differing & ~(255 << shift), 2 - buffer
    return buffer


@helper
def sort_known(work: Workspace, frontier: Frontier) -> tuple[int, int]:
    """Sort the entries that have a key in buffer 1. Return their buffer, 0 or 2, and number."""
    entries, keys, n = work.entries[work.node.start : work.node.stop], work.keys[1, FIRST_ITEM:], 0
    for i in range(len(entries)):
        item = work.items[0, n]
        item.label, item.weight, work.keys[0, n] = entries[i].label, entries[i].weight, keys[i]
        n += keys[i] != MISSING
    return sort_items(work, frontier, n), n


@helper
def _most_common(work: Workspace, buffer: int, n: int, label: int) -> int:
    """The middle one of a class's heaviest keys, among sorted items; MISSING if it has none."""
    items, keys, tied = work.items[buffer], work.keys[buffer], work.keys[2 - buffer]
    heaviest, n_tied, weight = 1, 0, 0
    for i in range(n):
        if label in (_ANY_CLASS, int(items[i].label)):
            weight += items[i].weight
        if i + 1 == n or keys[i + 1] != keys[i]:
            if weight > heaviest:
                heaviest, n_tied = weight, 0
            tied[n_tied] = keys[i]
            n_tied, weight = n_tied + (weight == heaviest), 0
    return tied[(n_tied - 1) // 2] if n_tied else MISSING


@helper
def fill_missing(work: Workspace, frontier: Frontier) -> int:
    """Replace the missing keys in buffer 1, and return the most common of all."""
    node, keys = work.node, work.keys[1]
    buffer, n_known = sort_known(work, frontier)
    overall, to_key = _most_common(work, buffer, n_known, _ANY_CLASS), FIRST_ITEM - node.start
    for p in range(node.n_sums if n_known < node.stop - node.start else 0):
        filling = MISSING
        if work.settings.missing == CLASS_MOST_COMMON:
            filling = _most_common(work, buffer, n_known, work.channels[p])
        for i in range(work.statistic.starts[p] + to_key, work.statistic.starts[p + 1] + to_key):
            if keys[i] == MISSING:
                keys[i] = overall if filling == MISSING else filling
    return overall


@helper
def drop_missing(items: np.ndarray, keys: np.ndarray, n: int, missing: int) -> int:
    """Remove the items of this key. Return how many are left."""
    n_known = 0
    for i in range(n):
        items[n_known], keys[n_known] = items[i], keys[i]
        n_known += keys[i] != missing
    return n_known
