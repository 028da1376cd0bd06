"""Choosing the subset of a class's rules that describes the class in the fewest bits."""

import functools
import math
from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_matrix
from scipy.special import gammaln

from fasttree.data import Schema
from fasttree.learners.rule_lists.bitsets import Bitsets, as_sparse
from fasttree.learners.rule_lists.generalising import Candidate
from fasttree_kernels.rule_lists.matching import WORD
from fasttree_kernels.rule_lists.subsets import STATE, SubsetSearch, climb, score_all, toggle
from fasttree_kernels.statistics.impurity import TOLERANCE

MOST_EXHAUSTIVE = 10
_TRIALS_PER_CALL = 2_000_000  # the most that is done between checks for Ctrl-C
_TABLE_PER_BIT = 4  # beyond so many counts a row, factorials are computed as they are needed


class Chooser:
    """`totals` has each class's training weight, in counts."""

    def __init__(self, bitsets: Bitsets, schema: Schema, totals: np.ndarray) -> None:
        self._bitsets, self._totals = bitsets, totals
        self._columns = bitsets.tests.records["column"].tolist()
        self._column_bits = functools.cache(functools.partial(_condition_bits, bitsets, schema))
        n_entries = totals.sum() + 1
        if n_entries > _TABLE_PER_BIT * WORD * bitsets.n_words:
            n_entries = 0
        self._log_factorials = gammaln(np.arange(n_entries) * bitsets.rows.unit + 1)

    def choose(self, rules: Sequence[Candidate]) -> tuple[list[Candidate], csr_matrix]:
        """The best subset of one class's rules, by rate, and the rows that each of those covers."""
        covers = self._bitsets.covers([rule.premise for rule in rules])
        search = self._search(rules, covers)
        is_chosen = _try_all(search) if len(rules) <= MOST_EXHAUSTIVE else self._climb(search)
        chosen = sorted(np.flatnonzero(is_chosen).tolist(), key=lambda r: rules[r].rate)
        return [rules[r] for r in chosen], covers[chosen]

    def _rule_bits(self, premise: tuple[int, ...]) -> float:
        bits = sum(self._column_bits(self._columns[number]) for number in premise)
        return bits - math.log2(math.factorial(len(premise)))

    def _search(self, rules: Sequence[Candidate], covers: csr_matrix) -> SubsetSearch:
        """One that stands at the empty subset."""
        state = np.zeros(1, STATE)
        state["label"], state["total"] = rules[0].label, self._totals.sum()
        state["class_total"] = self._totals[rules[0].label]
        return SubsetSearch(
            rows=self._bitsets.rows,
            by_rule=as_sparse(covers),
            by_word=as_sparse(covers.tocsc()),
            rule_bits=np.array([self._rule_bits(rule.premise) for rule in rules]),
            log_factorials=self._log_factorials,
            is_chosen=np.zeros(len(rules), np.bool_),
            changes=np.array([(rule.hits, rule.errors) for rule in rules]),
            n_covering=np.zeros(WORD * self._bitsets.n_words, np.int32),
            state=state,
        )

    def _climb(self, from_empty: SubsetSearch) -> np.ndarray:
        mutable = ("is_chosen", "changes", "n_covering", "state")
        copies = {name: getattr(from_empty, name).copy() for name in mutable}
        from_full, n_rules = from_empty._replace(**copies), len(from_empty.is_chosen)
        team, n_steps = self._bitsets.team, max(1, min(256, _TRIALS_PER_CALL // n_rules))

        def shortest(search: SubsetSearch, n_at_first: int) -> float:
            for start in range(0, n_at_first, n_steps):
                toggle(search, start, min(start + n_steps, n_at_first))
                team.check()
            length = math.inf
            while (shorter := climb(search, n_steps)) < length:
                length = shorter
                team.check()
            return length

        empty, full = team.map(shortest, [(from_empty, 0), (from_full, n_rules)])
        return (from_full if full < empty - TOLERANCE else from_empty).is_chosen


def _condition_bits(bitsets: Bitsets, schema: Schema, column: int) -> float:
    n_choices = int(schema.n_levels[column]) or bitsets.count_cuts(column)
    return math.log2(schema.n_columns * max(n_choices, 1))


def _try_all(search: SubsetSearch) -> np.ndarray:
    """Ties go to the subset that does without the later rules."""
    n_rules = len(search.is_chosen)
    lengths = np.empty(1 << n_rules)
    score_all(search, lengths)
    return (np.argmax(lengths <= lengths.min() + TOLERANCE) >> np.arange(n_rules)) & 1
