"""Cuts of a column along which predictions may only rise, or only fall.

They are judged by each side's mean: of the only output, or of 1 for the second class and 0 for the
first. Means are on the node's grid here, and its limits in the user's units.
"""

from typing import Any

import numpy as np

from fasttree_kernels.jit import helper, inlined
from fasttree_kernels.workspace import Workspace

_TOLERANCE = 2.0**-36  # of the targets' spread


@inlined
def _left_of(work: Workspace, histogram: np.ndarray, at: int, missing_side: int) -> tuple[int, int]:
    """The weight and the sum."""
    sizes, moved = work.settings.size_channel, work.moved[missing_side]
    return histogram[sizes, at] - moved[sizes], histogram[sizes - 1, at] - moved[sizes - 1]


@inlined
def _means(
    work: Workspace, histogram: np.ndarray, at: int, missing_side: int
) -> tuple[float, float]:
    weight, amount = _left_of(work, histogram, at, missing_side)
    rest = work.totals[work.settings.size_channel - 1] - amount
    return amount / weight, rest / (work.node.weight - weight)


@inlined
def obeys(work: Workspace, direction: int, left: float, right: float) -> bool:
    node, pending = work.node, work.stack[work.progress.top]
    slack = _TOLERANCE * (node.highest_mean - node.lowest_mean)
    return (
        direction * (right - left) >= -slack
        and min(left, right) >= (pending.min_value - node.centre) * node.scale - slack
        and max(left, right) <= (pending.max_value - node.centre) * node.scale + slack
    )


@inlined
def middle_of(work: Workspace, left: float, right: float) -> float:
    """The value that all below the cut stay under on one side, and over on the other."""
    pending, middle = work.stack[work.progress.top], (left + right) / 2 / work.node.scale
    return min(max(work.node.centre + middle, pending.min_value), pending.max_value)


@helper
def middle_of_cut(work: Workspace, histogram: np.ndarray, at: int, missing_side: int) -> float:
    left, right = _means(work, histogram, at, missing_side)
    return middle_of(work, left, right)


@helper
def forbid_cuts(
    work: Workspace, split: Any, histogram: np.ndarray, offset: int, width: int, missing_side: int
) -> float:
    """Give the screened cuts that disobey an infinite cost, and return the lowest that is left."""
    lowest = np.inf
    for position in range(1, width):
        if work.costs[position] < np.inf:
            left, right = _means(work, histogram, offset + position, missing_side)
            if obeys(work, work.directions[split.column], left, right):
                lowest = min(lowest, work.costs[position])
            else:
                work.costs[position] = np.inf
    return lowest


@inlined
def _may_hide_obedient(
    work: Workspace, direction: int, histogram: np.ndarray, at: int, missing_side: int
) -> bool:
    """Whether the left mean could be on the right side of the node's, within this position."""
    node, (weight, amount) = work.node, _left_of(work, histogram, at - 1, missing_side)
    size, within = _left_of(work, histogram, at, missing_side)
    size, within, span = size - weight, within - amount, node.highest_mean - node.lowest_mean
    mean = work.totals[work.settings.size_channel - 1] * node.per_weight
    high = (within - size * node.lowest_mean) / span  # its weight at the highest target, at most
    gain = (
        (size - high) * (mean - node.lowest_mean)
        if direction > 0
        else high * (node.highest_mean - mean)
    )
    return direction * (weight * mean - amount) + gain >= -4 * _TOLERANCE * span * node.weight


@helper
def close_positions(
    work: Workspace, split: Any, histogram: np.ndarray, offset: int, width: int, bounds: np.ndarray
) -> float:
    """Give an infinite bound to those in which every cut disobeys. Return the lowest left."""
    lowest, direction = np.inf, work.directions[split.column]
    for position in range(1, width):
        is_open = False
        for side in range((2 if split.missing_weight else 1) * (bounds[position] < np.inf)):
            is_open |= _may_hide_obedient(work, direction, histogram, offset + position, side)
        bounds[position] = bounds[position] if is_open else np.inf
        lowest = min(lowest, bounds[position])
    return lowest
