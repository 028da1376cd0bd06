"""Finding each value's bin.

Most columns repeat a few values, so each has a *memo*: a hash table from a value's own bits to its
bin. Only what that misses is turned into keys and ranked. A column that often misses gives it up.
"""

from typing import Any, NamedTuple

import numpy as np

from fasttree_kernels.data.binning import MAX_BINS, rank_keys
from fasttree_kernels.data.columns import SIZES
from fasttree_kernels.data.keys import read_key_range, read_keys
from fasttree_kernels.jit import atomics, helper, inlined, kernel
from fasttree_kernels.jit.native import peek, prefetch, rarely

# The top bits of a hash choose the slot, which keeps all the others, a 0, and the bin. No two
# values have the same hash, so a match is certain.
_SLOT_BITS = 9
MEMO_SLOTS, EMPTY_SLOT = 1 << _SLOT_BITS, MAX_BINS
# By kind: an odd number near 2^bits over the golden ratio, shifted so that it drops the other
# bytes of a word that starts with the value.
_FACTORS = np.array([(0x9E3779B97F4A7C15 >> s | 1) << s for s in (64 - 8 * SIZES).tolist()], "u8")

FULL_CREDIT = 300  # a memo pays one for each miss, and earns a quarter for each row
_WORD_BITS, _WORD_BYTES, _CACHE_LINE = 64, 8, 64


class Scratch(NamedTuple):
    keys: np.ndarray  # of a block; these three are as for `read_key_range` and `rank_keys`
    words: np.ndarray
    ranks: np.ndarray
    missed: np.ndarray  # rows
    memos: np.ndarray  # [column, slot]
    credits: np.ndarray  # by column; 0 unless its values lie at ascending addresses


@inlined
def _slot_and_rest(address: int, factor: Any) -> tuple[Any, Any]:
    hashed = peek(address, np.uint64(0)) * factor
    return hashed >> np.uint64(_WORD_BITS - _SLOT_BITS), hashed << np.uint64(_SLOT_BITS)


@helper
def _recall(column: Any, memo: np.ndarray, first: int, bins: np.ndarray, missed: np.ndarray) -> int:
    """Bin rows from `first` on by the memo. List those that it misses, and return how many."""
    stride, factor, n_missed = column["stride"], _FACTORS[column["kind"]], 0
    address = column["address"] + first * stride
    for i in range(len(bins)):
        slot, rest = _slot_and_rest(address + i * stride, factor)
        found = memo[slot] ^ rest
        bins[i] = found & np.uint64(MAX_BINS - 1)
        if rarely(found >= np.uint64(MAX_BINS)):
            missed[n_missed], n_missed = first + i, n_missed + 1
    return n_missed


@inlined
def _remember(
    column: Any, memo: np.ndarray, rows: np.ndarray, ranks: np.ndarray, bins: np.ndarray
) -> None:
    address, stride, factor = column["address"], column["stride"], _FACTORS[column["kind"]]
    for i in range(len(rows)):
        slot, rest = _slot_and_rest(address + rows[i] * stride, factor)
        memo[slot], bins[rows[i]] = rest | np.uint64(ranks[i]), ranks[i]


@inlined
def _fetch_block(column: Any, j: int, first: int, n_rows: int) -> None:
    """The processor foresees no block. In a row-major matrix, column j fetches the jth part."""
    size, stride = SIZES[column["kind"]], column["stride"]
    start = column["address"] + first * stride + (stride != size) * j * size * (n_rows - 1)
    for offset in range(0, n_rows * size, _CACHE_LINE):
        prefetch(start + offset)


@inlined
def _lowest(ranks: np.ndarray, n_ranks: int) -> int:
    lowest = ranks[0]
    for i in range(n_ranks):
        lowest = min(lowest, ranks[i])
    return lowest


@inlined
def _assign_block(
    columns: np.ndarray,
    by_column: tuple[np.ndarray, ...],
    first: int,
    n_rows: int,
    scratch: Scratch,
    bins: np.ndarray,
) -> None:
    tops, mixed, n_bins, may_be_exact, has_missing = by_column
    keys, words, ranks, missed, memos, credits = scratch
    has_whole_words = first + n_rows + _WORD_BYTES <= len(bins)
    lead = 0  # the columns from this one on have been read in order, and so share their `words`
    for j in range(len(columns)):
        if n_bins[j] == 0:
            continue
        column, own = columns[j], bins[first : first + n_rows, j]
        has_memo, n_keys = has_whole_words and credits[j] > 0, n_rows
        _fetch_block(column, j, first + n_rows, n_rows)
        if has_memo:
            n_keys, lead = _recall(column, memos[j], first, own, missed), j + 1
            credits[j] = min(credits[j] + n_rows // 4 - n_keys, FULL_CREDIT)
            if n_keys == 0:
                continue
            for i in range(n_keys):
                keys[i] = missed[i]
            read_keys(column, keys[:n_keys])
        else:
            read_key_range(columns[lead:], j - lead, first, words, keys[:n_rows])
        if not rank_keys(keys, n_keys, tops[j], n_bins[j], may_be_exact[j], ranks):
            for i in range(n_keys):
                if keys[i] != tops[j, ranks[i]]:
                    mixed[j, ranks[i]] = True
        if not has_missing[j] and _lowest(ranks, n_keys) == 0:
            has_missing[j] = True
        if has_memo:
            _remember(column, memos[j], missed[:n_keys], ranks, bins[:, j])
        else:
            for i in range(n_rows):
                own[i] = ranks[i]


@kernel
def assign_bins(
    columns: np.ndarray,
    by_column: tuple[np.ndarray, ...],
    cursor: np.ndarray,
    stop: int,
    stretch: int,
    scratch: Scratch,
    bins: np.ndarray,
) -> None:
    """Bin the rows from the `cursor` to `stop`, of which each thread takes a `stretch` at a time.

    `by_column` is (tops, mixed, n_bins, whether no bin is mixed yet, whether a value is missing).
    A column of no bins is skipped.
    """
    start, block = atomics.add(cursor, 0, stretch), len(scratch.keys)
    while start < stop:
        end = min(start + stretch, stop)
        for first in range(start, end, block):
            _assign_block(columns, by_column, first, min(block, end - first), scratch, bins)
        start = atomics.add(cursor, 0, stretch)
