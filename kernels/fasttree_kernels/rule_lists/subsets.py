"""The description length of subsets of one class's rules.

A search keeps, for each rule, what adding or removing it would change. A step then only visits the
rows of the rule that moves, and a trial costs a few look-ups.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from fasttree_kernels.jit import by_reference, helper, inlined, kernel, record
from fasttree_kernels.jit.native import lowest_bit
from fasttree_kernels.rule_lists.matching import WORD
from fasttree_kernels.rule_lists.rows import Sparse, Words, weigh
from fasttree_kernels.statistics.impurity import TOLERANCE

_LN_2 = math.log(2)

STATE = record(
    label=np.int64,
    total=np.int64,  # the counts of all rows
    class_total=np.int64,
    n_chosen=np.int64,
    bits=np.float64,  # of the chosen rules
    hits=np.int64,  # the counts that they cover of their class
    errors=np.int64,  # and of the others
)


@by_reference
class SubsetSearch(NamedTuple):
    rows: Words
    by_rule: Sparse
    by_word: Sparse
    rule_bits: np.ndarray
    log_factorials: np.ndarray  # natural, of the weight of each count; or empty
    is_chosen: np.ndarray
    changes: np.ndarray  # [rule; hits or errors]: what toggling it would add
    n_covering: np.ndarray  # per bit, the chosen rules that cover its row
    state: np.ndarray  # one STATE


@inlined
def _log_factorial(search: SubsetSearch, count: int) -> float:
    if len(search.log_factorials):
        return search.log_factorials[count]
    return math.lgamma(count * search.rows.unit + 1)


@inlined
def _log_binomial(search: SubsetSearch, n: int, k: int) -> float:
    return _log_factorial(search, n) - _log_factorial(search, k) - _log_factorial(search, n - k)


@inlined
def _exception_bits(search: SubsetSearch, hits: int, errors: int) -> float:
    state, covered = search.state[0], hits + errors
    false_negatives = _log_binomial(search, state.total - covered, state.class_total - hits)
    return (_log_binomial(search, covered, errors) + false_negatives) / _LN_2


@inlined
def _theory_bits(bits: float, n_rules: int) -> float:
    return (bits - math.lgamma(n_rules + 1.0) / _LN_2) / 2


@helper
def _length(search: SubsetSearch) -> float:
    state = search.state[0]
    theory = _theory_bits(state.bits, state.n_chosen)
    return theory + _exception_bits(search, state.hits, state.errors)


@inlined
def _recount(n_covering: np.ndarray, word: int, bits: Any, step: int) -> tuple[Any, Any]:
    """Add `step` to these rows. Return those that pass between 0 and 1, and between 1 and 2."""
    bare = sole = np.int64(0)
    while bits:
        bit = lowest_bit(bits)
        bits &= bits - 1
        before = n_covering[WORD * word + bit]
        n_covering[WORD * word + bit] = before + step
        fewer = min(before, before + step)
        bare |= np.int64(fewer == 0) << bit
        sole |= np.int64(fewer == 1) << bit
    return bare, sole


@inlined
def _update_rules(search: SubsetSearch, word: int, bare: Any, sole: Any, step: int) -> None:
    """A chosen rule would lose the rows that only it covers; another would gain the bare ones."""
    starts, rules, bits = search.by_word
    side = int(search.rows.classes[word] != search.state[0].label)
    for entry in range(starts[word], starts[word + 1]):
        rule = rules[entry]
        moved, sign = (sole, step) if search.is_chosen[rule] else (bare, -step)
        search.changes[rule, side] += sign * weigh(search.rows, word, moved & bits[entry])


@helper
def _toggle(search: SubsetSearch, rule: int) -> None:
    state, step = search.state[0], -1 if search.is_chosen[rule] else 1
    hits, errors = search.changes[rule, 0], search.changes[rule, 1]
    starts, words, bits = search.by_rule
    for entry in range(starts[rule], starts[rule + 1]):
        bare, sole = _recount(search.n_covering, words[entry], bits[entry], step)
        if bare | sole:
            _update_rules(search, words[entry], bare, sole, step)
    search.is_chosen[rule] = step > 0
    search.changes[rule, 0], search.changes[rule, 1] = -hits, -errors
    state.hits, state.errors = state.hits + hits, state.errors + errors
    state.n_chosen, state.bits = state.n_chosen + step, state.bits + step * search.rule_bits[rule]


@kernel
def toggle(search: SubsetSearch, start: int, stop: int) -> None:
    """Add each of these rules to the subset, or remove it."""
    for rule in range(start, stop):
        _toggle(search, rule)


@kernel
def score_all(search: SubsetSearch, lengths: np.ndarray) -> None:
    """Fill in the length of each subset, whose bit r is rule r, in Gray code from the empty one."""
    for i in range(len(lengths)):
        if i:
            _toggle(search, lowest_bit(i))
        lengths[i ^ (i >> 1)] = _length(search)


@helper
def _best_step(search: SubsetSearch) -> int:
    """The rule whose toggling shortens the description most, the first on ties; or -1."""
    state, best, shortest = search.state[0], -1, _length(search)
    more = _theory_bits(state.bits, state.n_chosen + 1)
    fewer = _theory_bits(state.bits, max(state.n_chosen - 1, 0))
    unchanged = _exception_bits(search, state.hits, state.errors)
    for rule in range(len(search.is_chosen)):
        half = search.rule_bits[rule] / 2
        hits, errors = search.changes[rule, 0], search.changes[rule, 1]
        length = fewer - half if search.is_chosen[rule] else more + half
        if hits or errors:
            length += _exception_bits(search, state.hits + hits, state.errors + errors)
        else:
            length += unchanged
        if length < shortest - TOLERANCE:
            best, shortest = rule, length
    return best


@kernel
def climb(search: SubsetSearch, n_steps: int) -> float:
    """Take up to so many best steps, and return the length."""
    for _ in range(n_steps):
        rule = _best_step(search)
        if rule < 0:
            break
        _toggle(search, rule)
    return _length(search)
