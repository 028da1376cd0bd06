"""The joint entropy of some `base` columns with each of several `others`.

A *cell* is a combination of the base columns' codes. Entropies are whole numbers of `NAT`s, so
they do not depend on the order of their terms, and equal ones tie exactly.
"""

import math

import numpy as np

from fasttree_kernels.jit import helper, inlined, kernel
from fasttree_kernels.jit.bits import count_ones

WORD = 64
NAT = 2.0**44


@inlined
def _term(count: int, total: int) -> int:
    share = count / total
    return int(0.5 - NAT * share * math.log(share)) if count else 0


@kernel
def mark_rows(codes: np.ndarray, bits: np.ndarray) -> None:
    """Set a bit in `bits[code]`, which starts as zeros, for each row of a column."""
    n_whole = len(codes) // WORD
    for code in range(len(bits)):
        for word in range(n_whole):
            marks = 0
            for i in range(WORD):
                marks |= int(codes[word * WORD + i] == code) << i
            bits[code, word] = marks
    for row in range(n_whole * WORD, len(codes)):
        bits[codes[row], n_whole] |= np.int64(1) << row % WORD


@inlined
def _count_shared(first: np.ndarray, second: np.ndarray) -> int:
    count = 0
    for word in range(len(first)):
        count += count_ones(first[word] & second[word])
    return count


@helper
def _mark_cell(
    bits: np.ndarray, starts: np.ndarray, base: np.ndarray, cell: int, mask: np.ndarray
) -> None:
    for word in range(len(mask)):
        mask[word] = -1
    for i in range(len(base) - 1, -1, -1):
        size = starts[base[i] + 1] - starts[base[i]]
        own, cell = bits[starts[base[i]] + cell % size], cell // size
        for word in range(len(mask)):
            mask[word] &= own[word]


@kernel
def count_by_bits(
    bits: np.ndarray,
    starts: np.ndarray,
    base: np.ndarray,
    others: np.ndarray,
    n_rows: int,
    mask: np.ndarray,
    counts: np.ndarray,
    entropies: np.ndarray,
) -> None:
    """For rows of equal weight, where `bits[starts[column] + code]` marks those with a code.

    `counts[cell, code]`, which starts as zeros, is left with those of the last of the `others`.
    """
    for cell in range(len(counts)):
        _mark_cell(bits, starts, base, cell, mask)
        n_inside = _count_shared(mask, mask) if len(base) else n_rows
        for i in range(len(others) if n_inside else 0):
            first, last, left = starts[others[i]], starts[others[i] + 1] - 1, n_inside
            for value in range(first, last + 1):
                count = _count_shared(mask, bits[value]) if left and value < last else left
                counts[cell, value - first], left = count, left - count
                entropies[i] += _term(count, n_rows)


@inlined
def _take_terms(codes: np.ndarray, rows: np.ndarray, total: int, counts: np.ndarray) -> int:
    """Add up the terms of these rows' counts, and clear them, by the shorter way round."""
    entropy = 0
    for i in range(min(len(rows), len(counts))):
        code = int(codes[rows[i]]) if len(rows) < len(counts) else i
        entropy += _term(counts[code], total)
        counts[code] = 0
    return entropy


@kernel
def count_by_rows(
    codes: np.ndarray,
    order: np.ndarray,
    bounds: np.ndarray,
    weights: np.ndarray,
    total: int,
    counts: np.ndarray,
) -> int:
    """Of one other column, with a zero in `counts` for each code. No table of all cells is made.

    `order` lists the rows by cell, each between two `bounds`. No weights means all ones.
    """
    entropy = 0
    for cell in range(len(bounds) - 1):
        rows = order[bounds[cell] : bounds[cell + 1]]
        for i in range(len(rows)):
            counts[codes[rows[i]]] += weights[bounds[cell] + i] if len(weights) else 1
        entropy += _take_terms(codes, rows, total, counts)
    return entropy
