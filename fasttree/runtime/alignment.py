"""Arrays for SIMD kernels."""

import ctypes
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from fasttree_kernels.jit.lanes import WIDTH

_CACHE_LINE = 64  # bytes


def address_of(array: np.ndarray) -> int:
    """Of its first element. A writable, contiguous array tells it in a third of the time."""
    if array.flags.carray and array.size:
        return ctypes.addressof(ctypes.c_char.from_buffer(array))  # type: ignore[arg-type]
    return array.ctypes.data


def whole_lanes(count: int) -> int:
    """Rounded up, so that a kernel can take that many numbers a full set of lanes at a time."""
    return count + -count % WIDTH


def aligned(make: Callable[..., np.ndarray], shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """`np.empty` or `np.zeros`, starting on a cache line, so that no lanes straddle two."""
    size, item_size = math.prod(shape), np.dtype(dtype).itemsize
    memory = make(size + _CACHE_LINE // item_size, dtype)
    skipped = -address_of(memory) % _CACHE_LINE // item_size
    return memory[skipped : skipped + size].reshape(shape)
