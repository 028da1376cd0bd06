"""Columns of any dtype as floats."""

import numpy as np

from fasttree_kernels.data import columns as kinds
from fasttree_kernels.data.columns import MISSING
from fasttree_kernels.data.keys import key_float, read_keys
from fasttree_kernels.jit import inlined, kernel

_LOW_BITS = 2**11 - 1  # without these, a float64 holds any 64-bit integer


@inlined
def _coordinate(key: int, kind: int, origin: float) -> float:
    if key == MISSING:
        return np.nan
    if kind <= kinds.FLOAT64:
        return key_float(key) - origin
    if kind == kinds.UINT64:
        whole = (key - 1) ^ MISSING
        return (np.float64(np.uint64(whole & ~_LOW_BITS)) - origin) + (whole & _LOW_BITS)
    return (np.float64(key & ~_LOW_BITS) - origin) + (key & _LOW_BITS)


@kernel
def read_coordinates(
    columns: np.ndarray, origins: np.ndarray, start: int, keys: np.ndarray, out: np.ndarray
) -> None:
    """The rows from `start` on, less the origins, and NaN where missing. `keys` is scratch."""
    for first in range(0, len(out), len(keys)):
        part = keys[: min(len(keys), len(out) - first)]
        for j in range(len(columns)):
            for i in range(len(part)):
                part[i] = start + first + i
            read_keys(columns[j], part)
            for i in range(len(part)):
                out[first + i, j] = _coordinate(part[i], columns[j]["kind"], origins[j])
