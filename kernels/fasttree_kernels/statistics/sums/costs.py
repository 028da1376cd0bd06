"""What a cut of targets gains: exactly, and for the screen. docs/architecture.md has the bounds.

The screen takes the node's weight and the spread of its targets as 1. A side's *excess* is its sum
less what it would have at the node's mean.
"""

import math
from typing import Any

import numpy as np

from fasttree_kernels.jit import inlined, lanes
from fasttree_kernels.jit.lanes import Lanes, maximum, minimum, shift_up
from fasttree_kernels.jit.wide import square_root, to_double
from fasttree_kernels.statistics.cut_lanes import log2, side_sums, sums_within
from fasttree_kernels.workspace import NO_HISTOGRAM, POISSON, Workspace

_SPARE_BITS = 9  # of a sum, beyond the 52 that the screen reads
_TINY = 1e-30
_LN2 = math.log(2)


@inlined
def _place_output(work: Workspace, output: Any, spread: float) -> float:
    """Describe it to the screen, and return its cost. For Poisson that is Pearson's, from above."""
    node = work.node
    least = (output.least - output.centre) * node.scale
    greatest = (output.greatest - output.centre) * node.scale
    rounding = 1.0 if work.settings.is_light else 0.0
    output.below = (least - rounding - output.average) / spread
    output.above = (greatest + rounding - output.average) / spread
    output.height = max((output.centre * node.scale + output.average) / spread, 1e-16)
    error = max(output.error, (greatest - least) * (greatest - least) / 2)
    return error / (output.height * spread) if node.criterion == POISSON else error


@inlined
def price(work: Workspace) -> None:
    node, outputs = work.node, work.statistic.outputs
    spread, node.cost, height = node.spread * node.scale, 0.0, 0.0
    for output in outputs:
        output.cost = _place_output(work, output, spread)
        node.cost, height = node.cost + output.cost, max(height, output.height)
    node.per_amount, node.per_output = node.per_weight / spread, 1 / len(outputs)
    node.per_cost, node.cost_unit = node.per_amount * node.per_output, node.per_output / node.scale
    node.single_margin = 2e-5 * (1 + height)
    if node.criterion != POISSON:
        node.per_cost, node.cost_unit = node.per_cost / spread, node.cost_unit / node.scale
        node.single_margin = 4e-6
    # Noise gains about a row's share of the cost, which the screen should be able to tell.
    node.is_precise = node.cost * node.per_cost < node.single_margin * (node.stop - node.start)
    node.centre = outputs[0].centre
    node.lowest_mean = outputs[0].average + outputs[0].below * spread
    node.highest_mean = outputs[0].average + outputs[0].above * spread
    pending = work.stack[work.progress.top]
    if pending.histogram == NO_HISTOGRAM:
        pending.square_pivot = outputs[0].average
        pending.square_scale = 2.0**30 / (node.cost + node.weight)


@inlined
def _surprise(change: float) -> float:
    """Half the Poisson deviance of 1 + change from 1."""
    if abs(change) < 1e-3:
        return change * change * (1 / 2 - change * (1 / 6 - change * (1 / 12 - change / 20)))
    return (1 + change) * math.log1p(max(change, 2.0**-53 - 1)) - change


@inlined
def _poisson_gain(work: Workspace, k: int, weight: int, amount: int) -> float:
    output, rest = work.statistic.outputs[k], work.node.weight - weight
    mean = output.centre * work.node.scale + output.average
    left = weight * _surprise((amount / weight - output.average) / mean)
    return mean * (
        left + rest * _surprise(((work.totals[k] - amount) / rest - output.average) / mean)
    )


@inlined
def squared_gain(work: Workspace, k: int, weight: int, amount: int) -> float:
    """The same for a cut and its mirror image, to the bit, as Poisson's is."""
    left, right = float(weight), float(work.node.weight - weight)
    gap = amount * right - (work.totals[k] - amount) * left
    return gap * gap / (left * right) * work.node.per_weight


@inlined
def gain_of_cut(work: Workspace, histogram: np.ndarray, at: int, missing_side: int) -> float:
    node, moved, gain = work.node, work.moved[missing_side], 0.0
    weight = histogram[node.n_sums, at] - moved[node.n_sums]
    for k in range(node.n_sums):
        if node.criterion == POISSON:
            gain += _poisson_gain(work, k, weight, histogram[k, at] - moved[k])
        else:
            gain += squared_gain(work, k, weight, histogram[k, at] - moved[k])
    return gain


@inlined
def _excess(work: Workspace, k: int, amount: Lanes, weight: Lanes, like: Lanes) -> Lanes:
    excess = to_double(amount, _SPARE_BITS) - weight * work.statistic.outputs[k].average
    return lanes.convert(excess * work.node.per_amount, like)


@inlined
def _lightest(like: Lanes) -> float:
    """No side counts as lighter, or the rounding in its excess would be all of its gain."""
    return 1e-11 if lanes.is_double(like) else 1e-7


@inlined
def _poisson_term(output: Any, size: Lanes, excess: Lanes) -> Lanes:
    total = maximum(size * output.height + excess, _TINY)
    return total * log2(total / (maximum(size, _lightest(size)) * output.height)) * _LN2


@inlined
def _gain(work: Workspace, output: Any, left: Lanes, right: Lanes, excess: Lanes) -> Lanes:
    if work.node.criterion == POISSON:
        return _poisson_term(output, left, excess) + _poisson_term(output, right, 0 - excess)
    return excess * excess * (1 / maximum(left * right, _lightest(left)))


@inlined
def _most_between(work: Workspace, output: Any, left: Lanes, right: Lanes, excess: Lanes) -> Lanes:
    """The gains if a position had only extreme targets, the high ones or the low ones first."""
    before, excess_before = shift_up(left), shift_up(excess)
    size, per_span = left - before, 1 / max(output.above - output.below, _TINY)
    high = minimum(maximum((excess - excess_before - size * output.below) * per_span, 0), size)
    first, later, slope, most = high, size - high, output.above, lanes.convert(0, left)
    for _ in range(2):
        gain = _gain(work, output, before + first, right + later, excess_before + first * slope)
        first, later, slope, most = later, first, output.below, maximum(most, gain)
    return most


@inlined
def _squares_within(work: Workspace, cuts: Any, amount: Lanes, weight: Lanes) -> Lanes:
    """The squared excesses of each position's rows, from above."""
    node, pending = work.node, work.stack[work.progress.top]
    mean, pivot = work.statistic.outputs[0].average, pending.square_pivot
    counted = to_double(side_sums(work, cuts, node.n_sums + 2)[0], 0) * (1 / pending.square_scale)
    moved = (to_double(amount, _SPARE_BITS) * 2 - weight * (mean + pivot)) * (mean - pivot)
    squares = lanes.convert((counted - moved) * node.per_cost, cuts[3])
    return squares - shift_up(squares) + 8 * _lightest(squares) * maximum(squares, node.cost_share)


@inlined
def _most_by_squares(left: Lanes, right: Lanes, excess: Lanes, squares: Lanes) -> Lanes:
    """By Cauchy and Schwarz: the tighter of a bound for the middle, and one for the ends."""
    per_sides, step = 1 / maximum(left * right, _lightest(left)), excess - shift_up(excess)
    size = left - shift_up(left) + 4 * _lightest(left)
    stray = square_root(maximum(squares * size - step * step, 0)) * 0.5
    distance = maximum(excess, 0 - excess)
    after, before = distance + stray, shift_up(distance) + stray
    in_middle = maximum(after * after * per_sides, before * before * shift_up(per_sides))
    gain = excess * excess * per_sides
    return minimum(in_middle, shift_up(gain * right) + gain * left + squares)


@inlined
def costs_and_bounds(work: Workspace, cuts: Any, wants_bound: bool) -> tuple[Lanes, Lanes]:
    node, scale = work.node, cuts[3]
    weight = to_double(side_sums(work, cuts, node.n_sums)[0], 0)
    left = lanes.convert(weight, scale) * scale
    right = lanes.convert(float(node.weight) - weight, scale) * scale
    cost = bound = lanes.convert(node.cost_share, scale)
    for k in range(node.n_sums):
        output, (on_left, on_right) = work.statistic.outputs[k], side_sums(work, cuts, k)
        excess = _excess(work, k, on_left, weight, left)
        gain = _gain(work, output, left, right, excess)
        cost = cost - gain * node.per_output
        if wants_bound and work.settings.counts_squares:
            squares = _squares_within(work, cuts, on_left, weight)
            bound = bound - _most_by_squares(left, right, excess, squares)
        elif wants_bound:
            most = maximum(_most_between(work, output, left, right, excess), gain)
            bound = bound - maximum(most, shift_up(gain)) * node.per_output
        if node.criterion == POISSON and output.centre == 0:  # no side may have a mean of zero
            cost = lanes.where(minimum(on_left, on_right) > 0, cost, np.inf)
    return cost, bound


@inlined
def costs_of_levels(
    work: Workspace, histogram: np.ndarray, at: int, offset: int, size: Lanes
) -> Lanes:
    node, cost = work.node, size * work.node.cost_share
    weight = to_double(sums_within(histogram, node.n_sums, at, offset), 0)
    for k in range(node.n_sums):
        excess = _excess(work, k, sums_within(histogram, k, at, offset), weight, size)
        if node.criterion == POISSON:
            gain = _poisson_term(work.statistic.outputs[k], size, excess)
        else:
            gain = excess * excess / maximum(size, _TINY)
        cost = cost - gain * node.per_output
    return cost
