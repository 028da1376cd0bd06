"""Pruning each rule on its own, and discarding those that are then of no use."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from fasttree.learners.rule_lists.bitsets import Bitsets
from fasttree.prediction.matching import Premises
from fasttree.runtime.progress import Advance
from fasttree_kernels.jit.lanes import WIDTH
from fasttree_kernels.rule_lists.generalising import OUTCOME, Scratch, generalise
from fasttree_kernels.statistics.impurity import TOLERANCE


class Candidate(NamedTuple):
    premise: tuple[int, ...]  # conditions, by number
    label: int
    hits: int  # the weight that it covers of its own class, in counts
    errors: int  # and of the others
    rate: float  # pessimistic


def pruned_rules(
    bitsets: Bitsets,
    premises: Sequence[Sequence[int]],
    labels: np.ndarray,
    confidence: float,
    advance: Advance,
) -> Iterator[Candidate]:
    """Each rule without the conditions that do not lower its pessimistic error rate."""
    for run, batch in bitsets.batches(premises):
        outcomes = _prune_batch(bitsets, batch, labels[run], confidence)
        advance(len(outcomes))
        numbers = bitsets.held[batch.numbers].tolist()
        rules = zip(batch.starts.tolist(), labels[run].tolist(), outcomes.tolist(), strict=False)
        for start, label, outcome in rules:
            yield Candidate(tuple(numbers[start : start + outcome[0]]), label, *outcome[1:])


def _prune_batch(
    bitsets: Bitsets, premises: Premises, labels: np.ndarray, confidence: float
) -> np.ndarray:
    outcomes, longest = np.zeros(len(labels), OUTCOME), np.diff(premises.starts).max()
    outcomes["label"], pessimism = labels, (confidence, float(-ndtri(confidence)))

    def prune(start: int, stop: int) -> None:
        scratch = Scratch(
            unseen=np.empty(bitsets.n_words, np.int64),
            needed=np.empty(bitsets.n_words // WIDTH, np.int64),
            found=np.empty(WIDTH, np.int64),
            tallies=np.empty((longest + 1, 2), np.int64),
            rates=np.empty(longest),
        )
        own = premises.part(start, stop)
        generalise(bitsets.rows, bitsets.bits, *own, pessimism, scratch, outcomes[start:stop])

    bitsets.team.map(prune, bitsets.jobs(len(labels)))
    return outcomes[["n_conditions", "hits", "errors", "rate"]]


def useful_by_class(rules: Iterator[Candidate], totals: np.ndarray) -> list[list[Candidate]]:
    """Each class's distinct rules that have conditions and do better than guessing that class."""
    limits = (1 - totals / totals.sum() - TOLERANCE).tolist()
    distinct: list[dict[frozenset[int], Candidate]] = [{} for _ in limits]
    for rule in rules:
        if rule.premise and rule.rate < limits[rule.label]:
            distinct[rule.label].setdefault(frozenset(rule.premise), rule)
    return [list(own.values()) for own in distinct]
