"""Numbering the strings of bytes in a long column, in order of appearance, where few differ."""

import numpy as np

from fasttree_kernels.jit import inlined, kernel
from fasttree_kernels.jit.native import peek, rarely

SLOT_BITS = 17
MAX_DISTINCT = 2**SLOT_BITS // 2
SLOT = np.dtype([(name, np.int64) for name in ("code", "tail", "size", "address")])  # code from 1

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


@inlined
def _tail(address: int, size: int) -> int:
    """The last 8 bytes, or all of fewer, without reading outside the string."""
    end = address + size
    if size >= 8:
        return peek(end - 8, np.int64(0))
    if size >= 4:
        return int(peek(address, np.uint32(0))) | int(peek(end - 4, np.int32(0))) << 32
    if size == 0:
        return 0
    first, middle = peek(address, np.uint8(0)), peek(address + (size >> 1), np.uint8(0))
    return int(first) | int(middle) << 8 | int(peek(end - 1, np.uint8(0))) << 16


@inlined
def _mixed(state: np.uint64, word: int) -> np.uint64:
    return (state ^ (state >> np.uint64(32)) ^ np.uint64(word)) * _GOLDEN


@inlined
def _same_before_tail(first: int, second: int, size: int) -> bool:
    differences, at = 0, 0
    while at < size - 8:
        differences |= peek(first + at, np.int64(0)) ^ peek(second + at, np.int64(0))
        at += 8
    return differences == 0


@inlined
def _find_slot(address: int, size: int, slots: np.ndarray) -> int:
    """The string's own, or else a free one, which is then filled in but for its code."""
    tail, state, at = _tail(address, size), np.uint64(size), 0
    while at < size - 8:
        state = _mixed(state, peek(address + at, np.int64(0)))
        at += 8
    place = int(_mixed(_mixed(state, tail), 0) >> np.uint64(64 - SLOT_BITS))
    while slots[place]["code"]:
        slot = slots[place]
        is_alike = slot["tail"] == tail and slot["size"] == size
        if is_alike and _same_before_tail(slot["address"], address, size):
            return place
        place = (place + 1) & (len(slots) - 1)
    slots[place]["tail"], slots[place]["size"], slots[place]["address"] = tail, size, address
    return place


@kernel
def number_strings(
    address: int,
    stride: int,
    offsets: int,
    start: int,
    stop: int,
    slots: np.ndarray,
    first_rows: np.ndarray,
    n_found: int,
    codes: np.ndarray,
) -> int:
    """Code rows start to stop, but for those already negative. Return the new `n_found`.

    The strings are Arrow's, whose int64 `offsets` from `address` are given by their own address.
    Where that is 0, they are the pointers of an object array, `stride` apart. `slots` is a hash
    table, all zero at first. Return -1 on finding more than `first_rows` has room for.
    """
    for i in range(stop - start):
        if codes[start + i] < 0:
            continue
        begin, size = i * stride, 8
        if offsets:
            begin = peek(offsets + 8 * i, np.int64(0))
            size = peek(offsets + 8 * i + 8, np.int64(0)) - begin
        slot = slots[_find_slot(address + begin, size, slots)]
        if rarely(slot["code"] == 0):
            if n_found == len(first_rows):
                return -1
            first_rows[n_found] = start + i
            n_found += 1
            slot["code"] = n_found
        codes[start + i] = slot["code"] - 1
    return n_found
