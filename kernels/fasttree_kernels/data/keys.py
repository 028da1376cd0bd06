"""Values of any dtype as int64 keys of the same order. The grower never sees a dtype."""

from typing import Any

import numpy as np

from fasttree_kernels.data import columns as kinds
from fasttree_kernels.data.columns import LARGEST, MISSING
from fasttree_kernels.jit import helper, inlined
from fasttree_kernels.jit.native import address_of, choose, peek, peek_nth, reinterpret

_ZERO = np.zeros(1, np.int64)


@inlined
def flip_negative(bits: Any) -> Any:
    """Between a float64's bits and its key, either way: negative floats count down."""
    return bits ^ ((bits >> 63) & LARGEST)


@inlined
def float_key(value: float) -> int:
    bits = reinterpret(np.float64(value) + 0.0, np.int64(0))  # adding zero turns -0.0 into 0.0
    return choose(value == value, flip_negative(bits), MISSING)


@inlined
def key_float(key: int) -> float:
    return reinterpret(flip_negative(np.int64(key)), np.float64(0))


@inlined
def _load(address: int, stride: int, are_adjacent: bool, keys: np.ndarray, like: Any) -> None:
    """The values from the address on, or else those in the rows that `keys` holds."""
    for i in range(len(keys)):
        keys[i] = (
            peek_nth(address, i, like) if are_adjacent else peek(address + keys[i] * stride, like)
        )


@inlined
def _load_bits(address: int, stride: int, are_adjacent: bool, keys: np.ndarray, kind: int) -> None:
    if kind == kinds.FLOAT32 or kind == kinds.INT32:
        _load(address, stride, are_adjacent, keys, np.int32(0))
    elif kind == kinds.INT8:
        _load(address, stride, are_adjacent, keys, np.int8(0))
    elif kind == kinds.INT16:
        _load(address, stride, are_adjacent, keys, np.int16(0))
    elif kind == kinds.UINT8:
        _load(address, stride, are_adjacent, keys, np.uint8(0))
    elif kind == kinds.UINT16:
        _load(address, stride, are_adjacent, keys, np.uint16(0))
    elif kind == kinds.UINT32:
        _load(address, stride, are_adjacent, keys, np.uint32(0))
    else:
        _load(address, stride, are_adjacent, keys, np.int64(0))


@helper
def _bits_to_keys(keys: np.ndarray, kind: int) -> None:
    """Apart from the scattered loads, so that these loops vectorise.

    All 2^64 integers and MISSING do not fit in a key, so the two most extreme share one.
    """
    if kind == kinds.FLOAT32:
        for i in range(len(keys)):
            keys[i] = float_key(reinterpret(np.int32(keys[i]), np.float32(0)))
    elif kind == kinds.FLOAT64:
        for i in range(len(keys)):
            keys[i] = float_key(reinterpret(keys[i], np.float64(0)))
    elif kind == kinds.INT64:
        for i in range(len(keys)):
            keys[i] = max(keys[i], MISSING + 1)
    elif kind == kinds.UINT64:
        for i in range(len(keys)):
            keys[i] = min(keys[i] ^ MISSING, LARGEST - 1) + 1


@inlined
def _stored_row(column: Any, place: int) -> int:
    is_stored = place < column["n_stored"]
    return int(peek(column["stored_rows"] + 4 * place, np.int32(0))) if is_stored else LARGEST


@helper
def _first_stored(column: Any, row: int, low: int) -> int:
    """The first place from `low` on that holds this row or a later one. It is often near."""
    high, leap = low, 1
    while _stored_row(column, high) < row:
        low, high, leap = high + 1, high + leap, 2 * leap
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if _stored_row(column, middle) < row else (low, middle)
    return low


@inlined
def _locate_stored(column: Any, keys: np.ndarray) -> None:
    """Replace the row numbers of a sparse column by the addresses of their values.

    Rows mostly ascend, and then only those past a stored one need a search.
    """
    place, last, next_stored = 0, LARGEST, -1
    for i in range(len(keys)):
        row = keys[i]
        if not last <= row <= next_stored:
            place = _first_stored(column, row, place if last <= row else 0)
            next_stored = _stored_row(column, place)
        address = column["address"] + place * column["stride"]
        keys[i], last = choose(row == next_stored, address, address_of(_ZERO)), row


@helper
def read_keys(column: Any, keys: np.ndarray) -> None:
    """Replace the row numbers in `keys` by the keys of those rows' values."""
    address, stride = column["address"], column["stride"]
    if column["n_stored"] >= 0:
        _locate_stored(column, keys)
        address, stride = 0, 1
    _read_at(column, address, stride, False, keys)


@inlined
def _read_at(column: Any, address: int, stride: int, are_adjacent: bool, keys: np.ndarray) -> None:
    _load_bits(address, stride, are_adjacent, keys, column["kind"])
    if column["code_keys"]:
        _load(column["code_keys"] + 8, 8, False, keys, np.int64(0))
    else:
        _bits_to_keys(keys, column["kind"])


@inlined
def _fill_one_word(columns: np.ndarray, first: int, size: int) -> bool:
    """Whether so many columns from `first` on lie side by side in 8 bytes of each row."""
    if first + 8 // size > len(columns):
        return False
    lead = columns[first]
    for j in range(8 // size):
        column = columns[first + j]
        is_alike = column["kind"] == lead["kind"] and column["stride"] == lead["stride"]
        is_plain = column["n_stored"] < 0 and column["code_keys"] == 0
        if not (is_alike and is_plain and column["address"] == lead["address"] + j * size):
            return False
    return True


@helper
def read_key_range(
    columns: np.ndarray, j: int, row: int, words: np.ndarray, keys: np.ndarray
) -> None:
    """Column j's keys from `row` on. Go through the columns in order, with the same `words`.

    In a row-major matrix, one load fetches several columns' values, which `words` keeps for them.
    """
    column, kind = columns[j], columns[j]["kind"]
    size, address, stride = kinds.SIZES[kind], column["address"], column["stride"]
    if stride == size and column["n_stored"] < 0:
        return _read_at(column, address + row * size, size, True, keys)
    place = j % (8 // size)
    if not _fill_one_word(columns, j - place, size):
        for i in range(len(keys)):
            keys[i] = row + i
        read_keys(column, keys)
        return
    for i in range(0 if place else len(keys)):
        words[i] = peek(address + (row + i) * stride, np.int64(0))
    up, down = 64 - 8 * size * (place + 1), 64 - 8 * size  # little-endian
    mask = (1 << 8 * size) - 1 if kinds.UINT8 <= kind <= kinds.UINT32 else -1
    for i in range(len(keys)):
        keys[i] = (words[i] << up >> down) & mask
    _bits_to_keys(keys, kind)
