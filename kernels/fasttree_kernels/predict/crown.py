"""Sweeping hundreds of rows through the *crowns* of many trees: their busiest 255 splits at most.

Each value becomes a byte on a few *pages*, once for all trees. A split is then five SIMD
instructions on a page, for all rows, whether they come to it or not; no row takes a step or a
branch of its own. What is left of a row's path is a *label*: 0 at the root, and i + 1 once it has
gone right at the crown's ith split. Going left keeps the label.
"""

from typing import Any, NamedTuple

import numpy as np

from fasttree_kernels.data.columns import MISSING
from fasttree_kernels.data.keys import read_key_range
from fasttree_kernels.jit import byte_lanes, helper, inlined, kernel, lanes, record
from fasttree_kernels.jit.byte_lanes import repeat
from fasttree_kernels.jit.native import choose
from fasttree_kernels.predict.steps import branch_of

ROWS = byte_lanes.WIDTH
MOST_SPLITS = 255

# A page of an ordered column has each value's rank among so many limits, or -1 for missing, which
# the mask either keeps or turns into the highest rank.
LIMITS_PER_PAGE = 126
MASK_MISSING_LEFT, MASK_MISSING_RIGHT = -1, 127
# A page of a categorical column has a bit for each of so many tests, and a word has so many pages.
TESTS_PER_PAGE, PAGES_PER_WORD = 7, 8

# Rows of this label go right if their byte on this page, masked, is over the limit.
SPLIT = record(page=np.int32, label=np.uint8, new_label=np.uint8, mask=np.int8, limit=np.int8)
# How a column becomes pages. Its part of `words` begins at `start`. An ordered column has a
# complete search tree of limits there, with the children of i at 2i and 2i + 1, and MISSING as the
# lowest. A categorical one has [word of pages, level] words, with missing as the first level.
PAGING = record(
    first_page=np.int64, n_pages=np.int64, start=np.int64, depth=np.int64, n_levels=np.int64
)


class Crowns(NamedTuple):
    splits: np.ndarray  # tree by tree, parents before their children
    bounds: np.ndarray  # of each tree's splits
    pagings: np.ndarray
    words: np.ndarray


class Terms(NamedTuple):
    """What each tree adds to each of its outputs: output by output, then tree by tree."""

    bounds: np.ndarray  # of each output's terms
    trees: np.ndarray
    values: np.ndarray  # [term, label], weighted


@kernel
def tabulate_levels(tests: np.ndarray, level_sets: np.ndarray, words: np.ndarray) -> None:
    """Fill in a categorical column's `words`, from the steps that test it."""
    for i in range(len(tests)):
        page = i // TESTS_PER_PAGE
        word, bit = page // PAGES_PER_WORD, 8 * (page % PAGES_PER_WORD) + i % TESTS_PER_PAGE
        for place in range(words.shape[1]):
            level = choose(place > 0, place - 1, int(MISSING))
            words[word, place] |= int(branch_of(tests[i], level, level_sets)) << bit


@inlined
def _below(limits: np.ndarray, node: int, key: int) -> int:
    return 2 * node + (key > limits[node])


@inlined
def _rank(limits: np.ndarray, depth: int, keys: np.ndarray, ranks: np.ndarray) -> None:
    """How many limits are under each key. Four searches at once hide each other's loads."""
    for i in range(0, ROWS, 4):
        a = b = c = d = 1
        for _ in range(depth):
            a, b = _below(limits, a, keys[i]), _below(limits, b, keys[i + 1])
            c, d = _below(limits, c, keys[i + 2]), _below(limits, d, keys[i + 3])
        first = 1 << depth
        ranks[i], ranks[i + 1] = a - first, b - first
        ranks[i + 2], ranks[i + 3] = c - first, d - first


@helper
def _page_ordered(
    paging: Any, limits: np.ndarray, keys: np.ndarray, ranks: np.ndarray, pages: np.ndarray
) -> None:
    _rank(limits, paging.depth, keys, ranks)
    for page in range(paging.n_pages):
        lowest = 1 + page * LIMITS_PER_PAGE
        for i in range(ROWS):
            rank = min(max(np.int32(ranks[i] - lowest), 0), LIMITS_PER_PAGE)
            pages[page, i] = choose(ranks[i] == 0, -1, rank)


@helper
def _page_levels(
    paging: Any, words: np.ndarray, levels: np.ndarray, found: np.ndarray, pages: np.ndarray
) -> None:
    for page in range(paging.n_pages):
        if page % PAGES_PER_WORD == 0:
            first_level = 1 + page // PAGES_PER_WORD * (paging.n_levels + 1)
            for i in range(len(levels)):
                found[i] = words[first_level + max(levels[i], -1)]
        shift = 8 * (page % PAGES_PER_WORD)
        for i in range(ROWS):
            pages[page, i] = np.int8(np.uint64(found[i]) >> np.uint64(shift))


@inlined
def _sweep_crown(splits: np.ndarray, pages: np.ndarray) -> Any:
    labels = repeat(0)
    for i in range(len(splits)):
        split = splits[i]
        test = (
            byte_lanes.load(pages, int(split.page), 0),
            repeat(split.mask),
            repeat(split.limit),
        )
        labels = byte_lanes.replace_where_over(
            labels, repeat(split.label), repeat(split.new_label), test[0], test[1], test[2]
        )
    return labels


@kernel
def sweep(
    crowns: Crowns,
    columns: np.ndarray,
    start: int,
    stop: int,
    scratch: tuple[np.ndarray, np.ndarray, np.ndarray],
    labels: np.ndarray,
) -> None:
    """Write these rows' [tree, row] labels, which have room for a multiple of `ROWS` rows.

    The scratch is [3, ROWS] int64, [ROWS] int32 and [page, ROWS] int8.
    """
    longs, ranks, pages = scratch
    for first in range(0, stop - start, ROWS):
        keys = longs[0, : min(ROWS, stop - start - first)]
        for j in range(len(columns)):
            paging = crowns.pagings[j]
            words, own_pages = crowns.words[paging.start :], pages[paging.first_page :]
            read_key_range(columns, j, start + first, longs[1], keys)
            if paging.n_levels:
                _page_levels(paging, words, keys, longs[2], own_pages)
            else:
                _page_ordered(paging, words, longs[0], ranks, own_pages)
        for tree in range(len(labels)):
            splits = crowns.splits[crowns.bounds[tree] : crowns.bounds[tree + 1]]
            byte_lanes.store(_sweep_crown(splits, pages), labels, tree, first)


@inlined
def _add_four(sums: Any, values: np.ndarray, labels: np.ndarray, first: int) -> Any:
    return (
        sums[0] + values[labels[first]],
        sums[1] + values[labels[first + 1]],
        sums[2] + values[labels[first + 2]],
        sums[3] + values[labels[first + 3]],
    )


@kernel
def add_terms(terms: Terms, labels: np.ndarray, out: np.ndarray) -> None:
    """Write the [row, output] sums of trees that are all crown, for a multiple of eight rows."""
    for first in range(0, len(out), 8):
        for output in range(out.shape[1]):
            low = high = 0.0, 0.0, 0.0, 0.0  # in registers
            for term in range(terms.bounds[output], terms.bounds[output + 1]):
                values, own = terms.values[term], labels[terms.trees[term]]
                low = _add_four(low, values, own, first)
                high = _add_four(high, values, own, first + 4)
            for i in range(4):
                out[first + i, output], out[first + 4 + i, output] = low[i], high[i]


@kernel
def add_wide_terms(values: np.ndarray, labels: np.ndarray, out: np.ndarray) -> None:
    """As `add_terms`, from [tree, label, output] values for whole lanes of outputs."""
    for first in range(0, out.shape[1], lanes.WIDTH):
        for row in range(len(out)):
            sums = lanes.convert(0, out)
            for tree in range(len(values)):
                sums += lanes.load(values, tree, labels[tree, row], first)
            lanes.store(sums, out, row, first)
