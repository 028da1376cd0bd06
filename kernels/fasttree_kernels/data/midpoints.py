"""From the two keys on either side of a cut to its threshold: a float64, plus a whole remainder."""

import numpy as np

from fasttree_kernels.data.columns import MISSING
from fasttree_kernels.data.keys import float_key, key_float
from fasttree_kernels.jit import inlined, kernel
from fasttree_kernels.jit.native import choose, reinterpret

# How a column's keys stand for its values. UNSIGNED keys are uint64 values less 2^63 - 1.
FLOAT, SIGNED, UNSIGNED, LEVELS = range(4)

_SPARE_BITS = 2**11 - 1  # of a 64-bit integer, those that a float64 may not hold
_WIDEST_GAP = 2**39  # of floats; a margin beyond it would save no digit


@inlined
def _between_floats(low: float, high: float) -> float:
    middle = low / 2 + high / 2
    return choose((low <= middle) & (middle < high), middle, low)


@inlined
def _between_integers(low: int, high: int, origin: float) -> tuple[float, int]:
    floor = (low >> 1) + (high >> 1) + (low & high & 1)
    base, spare = origin + (floor & ~_SPARE_BITS), (floor & _SPARE_BITS) + ((low ^ high) & 1) / 2
    threshold = base + spare
    if threshold - base > spare:
        threshold = key_float(float_key(threshold) - 1)
    return threshold, int(spare - (threshold - base))


@kernel
def midpoints(
    low: np.ndarray,
    high: np.ndarray,
    spaces: np.ndarray,
    thresholds: np.ndarray,
    remainders: np.ndarray,
) -> None:
    """A threshold is infinite where `high` is MISSING, and NaN for levels."""
    for i in range(len(low)):
        space, is_open = spaces[i], high[i] == MISSING
        shift = int(space == UNSIGNED)
        threshold, remainder = _between_integers(low[i] - shift, high[i] - shift, shift * 2.0**63)
        between_floats = _between_floats(key_float(low[i]), key_float(high[i]))
        threshold = choose(is_open, np.inf, choose(space == FLOAT, between_floats, threshold))
        thresholds[i] = choose(space == LEVELS, np.nan, threshold)
        remainders[i] = remainder * ((space != FLOAT) & (space != LEVELS) & (not is_open))


@kernel
def margins(low: np.ndarray, high: np.ndarray, spaces: np.ndarray, out: np.ndarray) -> None:
    """The bits in the gap between two floats' keys, which are read off its own float's exponent."""
    for i in range(len(low)):
        gap = high[i] - low[i]
        gap = choose(gap < 0, int(_WIDEST_GAP), min(max(gap, 1), _WIDEST_GAP))
        out[i] = ((reinterpret(float(gap), np.int64(0)) >> 52) - 1022) * (spaces[i] == FLOAT)
