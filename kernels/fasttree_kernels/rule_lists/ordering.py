"""What rules do to the training rows once they stand in a list."""

import numpy as np

from fasttree_kernels.jit import inlined, kernel
from fasttree_kernels.rule_lists.rows import Sparse, Words, weigh


@kernel
def weigh_uncovered(
    rows: Words,
    by_word: Sparse,
    labels: np.ndarray,
    is_placed: np.ndarray,
    false_positives: np.ndarray,
    uncovered: np.ndarray,
) -> None:
    """Per class, among the rows that no placed class's rules cover: its own, and others' it covers.

    The rules of a class are neighbours.
    """
    starts, rules, bits = by_word
    for word in range(len(rows.present)):
        left, actual = rows.present[word], rows.classes[word]
        for entry in range(starts[word], starts[word + 1]):
            if is_placed[labels[rules[entry]]]:
                left &= ~bits[entry]
        uncovered[actual] += weigh(rows, word, left)
        label, unclaimed = -1, left
        for entry in range(starts[word], starts[word + 1]):
            if labels[rules[entry]] != label:
                label, unclaimed = labels[rules[entry]], left
            if label != actual:
                false_positives[label] += weigh(rows, word, unclaimed & bits[entry])
            unclaimed &= ~bits[entry]


@inlined
def _right_without(
    rows: Words, by_word: Sparse, labels: np.ndarray, is_kept: np.ndarray, word: int, entry: int
) -> tuple[np.int64, np.int64]:
    """The rows of a word that the rules after `entry` get right, and those that they leave."""
    starts, rules, bits = by_word
    right, left = np.int64(0), np.int64(-1)
    for later in range(entry + 1, starts[word + 1]):
        if is_kept[rules[later]]:
            if labels[rules[later]] == rows.classes[word]:
                right |= left & bits[later]
            left &= ~bits[later]
    return right, left


@kernel
def weigh_benefits(
    rows: Words,
    by_word: Sparse,
    labels: np.ndarray,
    is_kept: np.ndarray,
    default: int,
    benefits: np.ndarray,
) -> None:
    """Add up, for each kept rule, the weight that the list gets right with it less that without."""
    starts, rules, bits = by_word
    for word in range(len(rows.present)):
        waiting, actual = rows.present[word], rows.classes[word]
        for entry in range(starts[word], starts[word + 1]):
            rule, first = rules[entry], waiting & bits[entry]
            if not (first and is_kept[rule]):
                continue
            waiting ^= first
            right, left = _right_without(rows, by_word, labels, is_kept, word, entry)
            if default == actual:
                right |= left
            if labels[rule] == actual:
                benefits[rule] += weigh(rows, word, first & ~right)
            else:
                benefits[rule] -= weigh(rows, word, first & right)
