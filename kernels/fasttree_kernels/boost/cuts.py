"""The best cut of running sums. A side with sums G and H is worth G² / (H + λ)."""

from typing import Any

import numpy as np

from fasttree_kernels.boost.state import GRADIENT, HESSIAN, ROWS, Booster
from fasttree_kernels.jit import helper, inlined, lanes
from fasttree_kernels.jit.hints import keep_apart
from fasttree_kernels.jit.lanes import WIDTH, Lanes

Sums = tuple[int, int, int]

_LARGEST_L2 = 1e15  # in the screen, whose float32 must hold its square


@helper
def value_of(work: Booster, node: Any, gradient: int, hessian: int) -> float:
    """The Newton step of a node or of one of its sides, in the units of the sums."""
    return min(max(-gradient / (hessian + work.tree.l2), node.lowest), node.highest)


@helper
def worth(work: Booster, node: Any, gradient: int, hessian: int) -> float:
    value = value_of(work, node, gradient, hessian)
    return -value * (2 * gradient + (hessian + work.tree.l2) * value)


@helper
def worth_of_sides(work: Booster, node: Any, gradient: int, hessian: int) -> float:
    left = worth(work, node, gradient, hessian)
    return left + worth(work, node, node.gradient - gradient, node.hessian - hessian)


@inlined
def _clipped(node: Any, gradient: Lanes, hessian: Lanes) -> tuple[Lanes, Lanes]:
    """The value and the worth."""
    value = lanes.minimum(lanes.maximum((0 - gradient) / hessian, node.lowest), node.highest)
    return value, (0 - value) * (2 * gradient + hessian * value)


@helper
def best_cut(
    work: Booster,
    node: Any,
    sums: np.ndarray,
    span: tuple[int, int],
    moved: Sums,
    left_rows: tuple[int, int],
    direction: int,
) -> tuple[float, int]:
    """The highest worth of both sides and its first position, or -1.

    `span` is the offset and the width in `sums`. What is `moved` goes right though the sums include
    it. `left_rows` are the least and the most.
    """
    keep_apart()
    (offset, width), least_hessian = span, work.tree.min_hessian
    fewest = max(left_rows[0], work.settings.min_rows) + moved[ROWS]
    most = min(left_rows[1], node.rows - work.settings.min_rows) + moved[ROWS]
    best, positions = lanes.convert(-np.inf, work.ratios), lanes.positions()
    best_positions, l2 = positions, min(work.tree.l2, _LARGEST_L2)
    all_gradient, all_hessian = node.gradient, node.hessian
    is_monotonic = work.settings.is_monotonic
    for at in range(offset, offset + width, WIDTH):
        rows = lanes.load(sums, ROWS, at)
        gradient = lanes.load(sums, GRADIENT, at) - moved[GRADIENT]
        hessian = lanes.load(sums, HESSIAN, at) - moved[HESSIAN]
        other = all_hessian - hessian
        slack = lanes.minimum(rows - fewest, most - rows)
        is_valid = lanes.minimum(slack, lanes.minimum(hessian, other) - least_hessian) >= 0
        left, right = lanes.convert(gradient, best), lanes.convert(all_gradient - gradient, best)
        left_size, right_size = lanes.convert(hessian, best) + l2, lanes.convert(other, best) + l2
        if is_monotonic:
            left_value, left_worth = _clipped(node, left, left_size)
            right_value, right_worth = _clipped(node, right, right_size)
            obeys = (right_value - left_value) * direction >= 0
            scores = lanes.where(obeys, left_worth + right_worth, -np.inf)
        else:
            scores = left * left * right_size + right * right * left_size
            scores = scores / (left_size * right_size)
        scores = lanes.where(is_valid, scores, -np.inf)
        best_positions = lanes.where(scores > best, positions, best_positions)
        best, positions = lanes.maximum(scores, best), positions + WIDTH
    highest = lanes.largest(best)
    position = int(lanes.smallest(lanes.where(best >= highest, best_positions, width)))
    return np.float64(highest), position if highest > -np.inf else -1


@inlined
def sums_at(sums: np.ndarray, position: int) -> Sums:
    return int(sums[GRADIENT, position]), int(sums[HESSIAN, position]), int(sums[ROWS, position])


@helper
def take_left(split: Any, sums: np.ndarray, position: int, moved: Sums) -> None:
    split.gradient = sums[GRADIENT, position] - moved[GRADIENT]
    split.hessian = sums[HESSIAN, position] - moved[HESSIAN]
    split.rows = sums[ROWS, position] - moved[ROWS]


@helper
def clear(sums: np.ndarray, width: int) -> None:
    for channel in range(3):
        for at in range(0, width, WIDTH):
            lanes.store(0, sums, channel, at)


@helper
def accumulate(sums: np.ndarray, width: int) -> None:
    for channel in range(3):
        before = lanes.convert(0, sums)
        for at in range(0, width, WIDTH):
            running = lanes.running_sum(lanes.load(sums, channel, at)) + before
            lanes.store(running, sums, channel, at)
            before = lanes.spread_last(running)
