"""Scratch memory that is kept for the next call.

The system clears each fresh page when it is first touched, which can be a third of a short fit.
"""

import math
import weakref
from collections import defaultdict
from typing import Any

import numpy as np

MOST_KEPT = 2**27  # bytes, most of which are never touched
_SMALLEST, _LARGEST = 2**17, MOST_KEPT // 4

_kept: defaultdict[int, list[np.ndarray]] = defaultdict(list)  # by size


def recycled(shape: int | tuple[int, ...], dtype: Any = float) -> np.ndarray:
    """As `np.empty`. Its memory is used again once the array and all its views are gone."""
    length = math.prod(shape) if isinstance(shape, tuple) else shape
    n_bytes = int(length) * np.dtype(dtype).itemsize
    if not _SMALLEST <= n_bytes <= _LARGEST:
        return np.empty(shape, dtype)
    size = n_bytes + -n_bytes % (1 << n_bytes.bit_length() - 3)  # so that like tables share it
    try:
        memory = _kept[size].pop()
    except IndexError:
        memory = np.empty(size, np.uint8)
    # Made from a buffer, it is the base of its views, and so outlives them.
    array = np.frombuffer(memory.data, dtype, length)
    weakref.finalize(array, _keep, memory).atexit = False  # a fit may still be running then
    return array.reshape(shape)


def _keep(memory: np.ndarray) -> None:
    """It takes no lock, since the collector may call it at any moment."""
    if len(memory) + sum(size * len(own) for size, own in _kept.copy().items()) > MOST_KEPT:
        _kept.clear()
    _kept[len(memory)].append(memory)
