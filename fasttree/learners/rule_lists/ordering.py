"""Putting the chosen rules in order, with a default, and dropping those that then do harm."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_matrix

from fasttree.learners.rule_lists.bitsets import as_sparse
from fasttree_kernels.rule_lists.ordering import weigh_benefits, weigh_uncovered
from fasttree_kernels.rule_lists.rows import Words


def default_class(uncovered: np.ndarray, totals: np.ndarray) -> int:
    """The class with the most uncovered weight; on ties the more frequent, and then the first."""
    return int(np.where(uncovered == uncovered.max(), totals, -1).argmax())


def order_rules(
    rows: Words, covers: csr_matrix, labels: np.ndarray, totals: np.ndarray
) -> tuple[Sequence[int], int]:
    """Return the numbers of the rules that stay, in order, and the default class.

    The rules come class by class, and each class's rules are in their order already.
    """
    turns, uncovered = _order_classes(rows, covers, labels, len(totals))
    order, default = np.argsort(turns[labels], kind="stable"), default_class(uncovered, totals)
    return order[_harmless(rows, covers[order], labels[order], default)].tolist(), default


def _order_classes(
    rows: Words, covers: csr_matrix, labels: np.ndarray, n_classes: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return each class's turn in the list, and its weight that no rule covers."""
    by_word, turns = as_sparse(covers.tocsc()), np.full(n_classes, -1)
    waiting = np.unique(labels).tolist()
    while True:
        false_positives, uncovered = np.zeros((2, n_classes), np.int64)
        weigh_uncovered(rows, by_word, labels, turns >= 0, false_positives, uncovered)
        if not waiting:
            return turns, uncovered
        turns[waiting.pop(false_positives[waiting].argmin())] = turns.max() + 1


def _harmless(rows: Words, covers: csr_matrix, labels: np.ndarray, default: int) -> np.ndarray:
    by_word, is_kept = as_sparse(covers.tocsc()), np.ones(len(labels), np.bool_)
    while True:
        benefits = np.zeros(len(labels), np.int64)
        weigh_benefits(rows, by_word, labels, is_kept, default, benefits)
        if benefits.min(initial=0) == 0:
            return is_kept
        is_kept[benefits.argmin()] = False
