"""The training rows behind the bits, and sparse sets of them."""

from typing import Any, NamedTuple

import numpy as np

from fasttree_kernels.jit import inlined
from fasttree_kernels.jit.bits import count_ones
from fasttree_kernels.jit.native import lowest_bit
from fasttree_kernels.rule_lists.matching import WORD


class Words(NamedTuple):
    """Each word holds rows of one class. The words fill whole lanes."""

    present: np.ndarray  # per word, the bits that stand for rows
    classes: np.ndarray  # per word
    weights: np.ndarray  # per bit, in counts; empty where every row counts once
    unit: float  # what a count weighs


class Sparse(NamedTuple):
    """The words of a [rule, word] matrix that are not zero, either by rule or by word."""

    starts: np.ndarray
    others: np.ndarray  # each entry's word if by rule, and its rule if by word; ascending
    bits: np.ndarray


@inlined
def weigh(rows: Words, word: int, bits: Any) -> int:
    """The counts of these rows of a word."""
    if len(rows.weights) == 0:
        return count_ones(bits)
    total = 0
    while bits:
        total += rows.weights[WORD * word + lowest_bit(bits)]
        bits &= bits - 1
    return total
