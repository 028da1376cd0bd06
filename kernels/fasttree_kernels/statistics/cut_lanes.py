"""What every statistic needs to screen sixteen cuts at once.

`cuts` is (histogram, first position, missing side, scale). The scale is 1 / the node's weight, and
its type sets the precision.
"""

import math
from typing import Any

import numpy as np

from fasttree_kernels.jit import inlined, lanes
from fasttree_kernels.jit.lanes import Lanes, shift_up
from fasttree_kernels.workspace import Workspace

_TWO_OVER_LN2 = 2 / math.log(2)


@inlined
def log2(x: Lanes) -> Lanes:
    """By ln m = 2 (s + s^3/3 + s^5/5 + ...) for s = (m - 1) / (m + 1), where |s| < 0.172."""
    mantissa, exponent = lanes.split_float(x)
    s = (mantissa - 1) / (mantissa + 1)
    n_terms = 7 if lanes.is_double(x) else 3  # wrong by at most 1e-12, or 2e-6
    series = lanes.convert(_TWO_OVER_LN2 / (2 * n_terms - 1), x)
    for term in range(n_terms - 2, -1, -1):
        series = series * (s * s) + _TWO_OVER_LN2 / (2 * term + 1)
    return exponent + s * series


@inlined
def side_sums(work: Workspace, cuts: Any, channel: int) -> tuple[Lanes, Lanes]:
    """A channel's sums left and right of 16 cuts."""
    histogram, at, missing_side, _ = cuts
    left = lanes.load(histogram, channel, at) - work.moved[missing_side, channel]
    return left, work.totals[channel] - left


@inlined
def sums_within(histogram: np.ndarray, channel: int, at: int, offset: int) -> Lanes:
    """The sum at each of 16 positions, rather than up to it."""
    sums = lanes.load(histogram, channel, at)
    first = histogram[channel, at - 1] if at > offset else 0
    return sums - lanes.where(lanes.positions() > 0, shift_up(sums), first)
