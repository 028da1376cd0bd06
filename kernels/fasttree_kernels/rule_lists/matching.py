"""Which rows meet a condition, and which meet all of a rule's."""

from typing import Any, NamedTuple

import numpy as np

from fasttree_kernels.data.columns import MISSING
from fasttree_kernels.jit import inlined, kernel, lanes, record
from fasttree_kernels.jit.lanes import WIDTH
from fasttree_kernels.jit.native import lowest_bit

WORD = 64  # rows

# A known key passes if it is in (above, up_to]; with `n_levels`, if it is listed or, where the test
# `excludes`, if it is not.
TEST = record(
    column=np.int64,
    above=np.int64,
    up_to=np.int64,
    first_level=np.int64,
    n_levels=np.int64,
    excludes=np.bool_,
    missing=np.bool_,
)


class Tests(NamedTuple):
    records: np.ndarray
    levels: np.ndarray  # each test's, ascending, end to end


@inlined
def _in_range(keys: np.ndarray, start: int, above: int, up_to: int) -> Any:
    bits = np.int64(0)
    for at in range(0, WORD, WIDTH):
        some = lanes.load(keys, start + at)
        bits |= np.int64(lanes.to_bits((some > above) & (some <= up_to))) << at
    return bits


@inlined
def _listed(keys: np.ndarray, start: int, levels: np.ndarray) -> Any:
    bits = np.int64(0)
    for i in range(WORD):
        key, low, size = keys[start + i], 0, len(levels)
        while size > 1:
            low += (size >> 1) * (levels[low + (size >> 1)] <= key)
            size -= size >> 1
        bits |= np.int64(levels[low] == key) << i
    return bits


@inlined
def _passing(test: Any, levels: np.ndarray, keys: np.ndarray, start: int) -> Any:
    """The bits of the word of keys from `start` on."""
    bits = _in_range(keys, start, test.above, test.up_to)
    if test.n_levels:
        listed = _listed(keys, start, levels[test.first_level : test.first_level + test.n_levels])
        bits &= ~listed if test.excludes else listed
    if test.missing:
        bits |= ~_in_range(keys, start, MISSING, ~MISSING)
    return bits


@kernel
def mark_passing(tests: Tests, keys: np.ndarray, slots: np.ndarray, bits: np.ndarray) -> None:
    """Fill in the [slot, word] bits of tests of one column, a stretch of its keys at a time."""
    for first in range(0, bits.shape[1], WIDTH):
        for t in range(len(slots)):
            test, slot = tests.records[t], slots[t]
            for word in range(first, first + WIDTH):
                bits[slot, word] = _passing(test, tests.levels, keys, WORD * word)


@kernel
def intersect(
    present: np.ndarray, bits: np.ndarray, starts: np.ndarray, numbers: np.ndarray, out: np.ndarray
) -> None:
    """Fill in the [rule, word] bits of the rows that pass all of each rule's tests."""
    for rule in range(len(out)):
        for word in range(0, len(present), WIDTH):
            covered = lanes.load(present, word)
            for i in range(starts[rule], starts[rule + 1]):
                covered = covered & lanes.load(bits, numbers[i], word)
            lanes.store(covered, out, rule, word)


@inlined
def _matching(
    tests: Tests, premise: np.ndarray, keys: np.ndarray, start: int, memo: np.ndarray, rows: Any
) -> Any:
    """Those of `rows` that pass. `memo` has the word that each test last saw, and its bits."""
    for t in premise:
        if memo[t, 0] != start:
            test = tests.records[t]
            memo[t, 0], memo[t, 1] = start, _passing(test, tests.levels, keys[test.column], start)
        rows &= memo[t, 1]
        if not rows:
            break
    return rows


@kernel
def find_first_matches(
    tests: Tests,
    starts: np.ndarray,
    numbers: np.ndarray,
    keys: np.ndarray,
    memo: np.ndarray,
    found: np.ndarray,
) -> None:
    """Write each row's first matching rule, if any. The [column, row] keys fill whole words."""
    for start in range(0, len(found), WORD):
        waiting = ~(np.int64(-2) << (min(len(found) - start, WORD) - 1))
        for rule in range(len(starts) - 1):
            premise = numbers[starts[rule] : starts[rule + 1]]
            matched = _matching(tests, premise, keys, start, memo, waiting)
            waiting ^= matched
            while matched:
                found[start + lowest_bit(matched)] = rule
                matched &= matched - 1
            if not waiting:
                break
