"""Dropping a rule's conditions one at a time, for as long as its pessimistic rate gets no worse.

Row c of the tallies holds the (hits, errors) of the rows that fail only condition c, and the row
after the last condition those of the rows that fail none. Dropping a condition never adds to a
row's failures, so each row is tallied once, when they first come down to one or none.
"""

from typing import Any, NamedTuple

import numpy as np

from fasttree_kernels.jit import helper, inlined, kernel, lanes, record
from fasttree_kernels.jit.lanes import WIDTH
from fasttree_kernels.jit.native import lowest_bit
from fasttree_kernels.prune.pessimism import upper_errors
from fasttree_kernels.rule_lists.rows import Words, weigh
from fasttree_kernels.statistics.impurity import TOLERANCE

OUTCOME = record(
    label=np.int64, n_conditions=np.int64, hits=np.int64, errors=np.int64, rate=np.float64
)


class Scratch(NamedTuple):
    unseen: np.ndarray  # per word, the rows that are in no tally yet
    needed: np.ndarray  # per lane of words, how many conditions from the first rule those out
    found: np.ndarray  # a lane of words
    tallies: np.ndarray
    rates: np.ndarray  # per condition


@inlined
def _nonzero(words: Any) -> int:
    return lanes.to_bits((words > 0) | (words < 0))


@inlined
def _near_misses(bits: np.ndarray, premise: np.ndarray, word: int, among: Any) -> tuple[Any, int]:
    """Those of a lane of words of rows that fail at most one condition, and the conditions read."""
    none = at_most_one = among
    n_read = 0
    while n_read < len(premise) and _nonzero(at_most_one):
        passing = lanes.load(bits, premise[n_read], word)
        at_most_one = (at_most_one & passing) | none
        none = none & passing
        n_read += 1
    return at_most_one, n_read


@inlined
def _tally_word(
    rows: Words,
    bits: np.ndarray,
    premise: np.ndarray,
    label: int,
    word: int,
    new: Any,
    tallies: np.ndarray,
) -> None:
    is_error = int(rows.classes[word] != label)
    for c in range(len(premise)):
        passing = bits[premise[c], word]
        tallies[c, is_error] += weigh(rows, word, new & ~passing)
        new &= passing
    tallies[len(premise), is_error] += weigh(rows, word, new)


@helper
def _tally_unseen(
    rows: Words, bits: np.ndarray, premise: np.ndarray, label: int, dropped: int, scratch: Scratch
) -> None:
    """After the loss of the condition that was at `dropped`; -1 at the start."""
    unseen, needed, found, tallies, _ = scratch
    for first in range(0, len(unseen), WIDTH):
        if dropped >= needed[first // WIDTH]:
            continue
        near, n_read = _near_misses(bits, premise, first, lanes.load(unseen, first))
        needed[first // WIDTH] = n_read
        lanes.store(near, found, 0)
        pending = _nonzero(near)
        while pending:
            lane = lowest_bit(pending)
            pending &= pending - 1
            unseen[first + lane] ^= found[lane]
            _tally_word(rows, bits, premise, label, first + lane, found[lane], tallies)


@helper
def _rate(hits: int, errors: int, unit: float, limit: tuple[float, float]) -> float:
    """1, the worst, for a rule that covers nothing."""
    covered = (hits + errors) * unit
    if covered < TOLERANCE:
        return 1.0
    return upper_errors(covered, errors * unit, limit[0], limit[1]) / covered


@helper
def _best_drop(
    tallies: np.ndarray, size: int, unit: float, limit: tuple[float, float], rates: np.ndarray
) -> int:
    """The condition whose loss gives the lowest rate, the last on ties; -1 if that is worse."""
    hits, errors, lowest = tallies[size, 0], tallies[size, 1], np.inf
    for c in range(size):
        rates[c] = _rate(hits + tallies[c, 0], errors + tallies[c, 1], unit, limit)
        lowest = min(lowest, rates[c])
    if lowest <= _rate(hits, errors, unit, limit) + TOLERANCE:
        for c in range(size - 1, -1, -1):
            if rates[c] <= lowest + TOLERANCE:
                return c
    return -1


@inlined
def _drop(premise: np.ndarray, dropped: int, tallies: np.ndarray) -> None:
    for side in range(2):
        tallies[len(premise), side] += tallies[dropped, side]
        for c in range(dropped, len(premise)):
            tallies[c, side] = tallies[c + 1, side]
    for c in range(dropped, len(premise) - 1):
        premise[c] = premise[c + 1]


@inlined
def _reset(rows: Words, size: int, scratch: Scratch) -> None:
    for first in range(0, len(rows.present), WIDTH):
        lanes.store(lanes.load(rows.present, first), scratch.unseen, first)
        scratch.needed[first // WIDTH] = size
    for c in range(size + 1):
        scratch.tallies[c, 0] = scratch.tallies[c, 1] = 0


@kernel
def generalise(
    rows: Words,
    bits: np.ndarray,
    starts: np.ndarray,
    numbers: np.ndarray,
    limit: tuple[float, float],
    scratch: Scratch,
    outcomes: np.ndarray,
) -> None:
    """Move the conditions that stay to the front of each rule's `numbers`, and fill in its outcome.

    `limit` sets the upper confidence limit: it is the confidence with its normal quantile.
    """
    tallies, rates = scratch.tallies, scratch.rates
    for rule in range(len(outcomes)):
        outcome, start, size = outcomes[rule], starts[rule], starts[rule + 1] - starts[rule]
        _reset(rows, size, scratch)
        dropped = -1
        while True:
            premise = numbers[start : start + size]
            _tally_unseen(rows, bits, premise, outcome.label, dropped, scratch)
            dropped = _best_drop(tallies, size, rows.unit, limit, rates)
            if dropped < 0:
                break
            _drop(premise, dropped, tallies)
            size -= 1
        outcome.n_conditions = size
        outcome.hits, outcome.errors = tallies[size, 0], tallies[size, 1]
        outcome.rate = _rate(outcome.hits, outcome.errors, rows.unit, limit)
