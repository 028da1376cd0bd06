"""Approximate costs of a histogram's cuts, and bounds under the cuts that lie between them.

Everything is a share of the node's weight, and within `node.margin` of the truth. Each lane holds
one cut; its bound covers every way of moving only some of the rows between the cut before it and
itself. docs/architecture.md derives the bounds.
"""

import math
from typing import Any

import numpy as np

from fasttree_kernels.grow.layout import CUTS_PER_STEP
from fasttree_kernels.jit import helper, inlined, lanes
from fasttree_kernels.jit.lanes import Lanes, maximum, minimum, shift_up
from fasttree_kernels.workspace import ENTROPY, ERROR_RATE, GINI, Workspace

_TWO_OVER_LN2 = 2 / math.log(2)
_TINY = 1e-30  # keeps an empty side from dividing by zero


@inlined
def single_margin(n_classes: int) -> float:
    """How wrong a screened cost can be in float32: the series' error, and rounding per class."""
    return 2e-5 + 1e-6 * n_classes


@inlined
def _log2(x: Lanes) -> Lanes:
    """By ln m = 2 (s + s^3/3 + s^5/5 + ...) for s = (m - 1) / (m + 1), where |s| < 0.172."""
    mantissa, exponent = lanes.split_float(x)
    s = (mantissa - 1) / (mantissa + 1)
    n_terms = 7 if lanes.is_double(x) else 3  # wrong by at most 1e-12, or 2e-6
    series = lanes.convert(_TWO_OVER_LN2 / (2 * n_terms - 1), x)
    for term in range(n_terms - 2, -1, -1):
        series = series * (s * s) + _TWO_OVER_LN2 / (2 * term + 1)
    return exponent + s * series


@inlined
def _x_log_x(x: Lanes) -> Lanes:
    return x * _log2(x)


@inlined
def _sums(work: Workspace, cuts: Any, channel: int) -> tuple[Lanes, Lanes]:
    """A channel's sums left and right of 16 cuts."""
    histogram, at, missing_side, _ = cuts
    left = lanes.load(histogram, channel, at) - work.moved[missing_side, channel]
    return left, work.totals[channel] - left


@inlined
def _shares(work: Workspace, cuts: Any, channel: int) -> tuple[Lanes, Lanes]:
    left, right = _sums(work, cuts, channel)
    scale = cuts[3]
    return lanes.convert(left, scale) * scale, lanes.convert(right, scale) * scale


@inlined
def _entropy(work: Workspace, cuts: Any, wants_bound: bool) -> tuple[Lanes, Lanes]:
    left, right = _shares(work, cuts, work.settings.size_channel)
    left_cost, right_cost = _x_log_x(left), _x_log_x(right)
    bound = slope = left
    if wants_bound:
        # The sides' sizes add a convex term, which its tangent midway between the cuts replaces.
        bound = _log2((right + shift_up(right)) * 0.5)
        slope = _log2((left + shift_up(left)) * 0.5) - bound
    for p in range(work.node.n_classes):
        on_left, on_right = _shares(work, cuts, work.channels[p])
        left_term, right_term = _x_log_x(on_left), _x_log_x(on_right)
        left_cost, right_cost = left_cost - left_term, right_cost - right_term
        if wants_bound:
            # What remains is concave in each class alone, and so lowest at one of the two cuts.
            terms = left_term + right_term
            bound += minimum(slope * on_left - terms, slope * shift_up(on_left) - shift_up(terms))
    return left_cost + right_cost, maximum(bound, shift_up(left_cost) + right_cost)


@inlined
def _gini(work: Workspace, cuts: Any) -> tuple[Lanes, Lanes]:
    """The gain is sum((a class's left weight - its even part)^2) / (left * right)."""
    left, right = _shares(work, cuts, work.settings.size_channel)
    left_squares = right_squares = excess_squares = lanes.convert(0, left)
    for p in range(work.node.n_classes):
        on_left, on_right = _shares(work, cuts, work.channels[p])
        left_squares = left_squares + on_left * on_left
        right_squares = right_squares + on_right * on_right
        share, between = on_left + on_right, on_left - shift_up(on_left)
        most = on_left - share * (shift_up(left) + between)
        least = shift_up(on_left) - share * (left - between)
        excess_squares = excess_squares + maximum(most * most, least * least)
    left_cost = left - left_squares / maximum(left, _TINY)
    right_cost = right - right_squares / maximum(right, _TINY)
    narrowest = maximum(minimum(left * right, shift_up(left * right)), _TINY)
    bound = (
        work.node.cost_share - (excess_squares + work.node.margin * work.node.margin) / narrowest
    )
    return left_cost + right_cost, maximum(bound, shift_up(left_cost) + right_cost)


@inlined
def _add_to_pairs(best: Any, on_left: Lanes, on_right: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """Track the heaviest class on the left, on the right, and the heaviest pair of two."""
    left, right, pair = best
    pair = maximum(pair, maximum(on_left + right, left + on_right))
    return maximum(left, on_left), maximum(right, on_right), pair


@inlined
def _error_rate(work: Workspace, cuts: Any) -> tuple[Lanes, Lanes]:
    """Sides that predict the same class gain nothing, so only different ones are costed."""
    never = lanes.convert(-1, cuts[3])
    at_cut = between = never, never, never
    for p in range(work.node.n_classes):
        on_left, on_right = _shares(work, cuts, work.channels[p])
        at_cut = _add_to_pairs(at_cut, on_left, on_right)
        between = _add_to_pairs(between, on_left, shift_up(on_right))
    return 1 - at_cut[2], 1 - between[2]


@inlined
def _balance(work: Workspace, cuts: Any) -> tuple[Lanes, Lanes]:
    left, right = _shares(work, cuts, work.settings.size_channel)
    return maximum(left, right), maximum(shift_up(left), right)


@inlined
def _costs_and_bounds(work: Workspace, cuts: Any, wants_bound: bool) -> tuple[Lanes, Lanes]:
    if work.node.criterion == ENTROPY:
        return _entropy(work, cuts, wants_bound)
    if work.node.criterion == GINI:
        return _gini(work, cuts)
    if work.node.criterion == ERROR_RATE:
        return _error_rate(work, cuts)
    return _balance(work, cuts)


@inlined
def _large_enough(work: Workspace, cuts: Any, channel: int, least: int) -> tuple[Lanes, Lanes]:
    """Whether each cut leaves enough on both sides, and whether one just before it might."""
    left, right = _sums(work, cuts, channel)
    return minimum(left, right) >= least, minimum(left, shift_up(right)) > least


@inlined
def _valid(work: Workspace, cuts: Any, width_left: int, base: int) -> tuple[Lanes, Lanes]:
    settings = work.settings
    at_cut, between = _large_enough(work, cuts, settings.size_channel, settings.min_side_weight)
    if settings.min_side_rows:
        by_rows = _large_enough(work, cuts, settings.size_channel + 1, settings.min_side_rows)
        at_cut, between = at_cut & by_rows[0], between & by_rows[1]
    sizes = lanes.load(cuts[0], settings.size_channel, cuts[1])
    step = sizes - shift_up(sizes)  # negative where cuts are not in order
    in_histogram = lanes.positions() < width_left
    is_new = in_histogram & (sizes > base) & (maximum(step, 0 - step) > 0)
    return at_cut & is_new, between & in_histogram & (step > 1)


@helper
def screen(
    work: Workspace,
    histogram: np.ndarray,
    offset: int,
    width: int,
    first_open: int,
    missing_side: int,
    scale: Any,
    bounds: np.ndarray,
) -> tuple[float, float]:
    """Write `work.costs` and `bounds` by position, and return the lowest of each.

    Positions below `first_open` hold one value each, so no cut lies within them. `missing_side` 1
    moves the missing values right, and only lowers the bounds. `scale` is 1 / the node's weight;
    its type sets the precision.
    """
    lowest_cost = lowest_bound = lanes.convert(np.inf, scale)
    base, wants_bound = histogram[work.settings.size_channel, offset], first_open < width
    # Downward, so that the last lane of each step overwrites the idle first lane of the next.
    for first in range((width - 2) // CUTS_PER_STEP * CUTS_PER_STEP, -1, -CUTS_PER_STEP):
        cuts = histogram, offset + first, missing_side, scale
        cost, bound = _costs_and_bounds(work, cuts, wants_bound)
        is_cut, hides_cuts = _valid(work, cuts, width - first, base)
        cost = lanes.where(is_cut, cost, np.inf)
        lanes.store(cost, work.costs, first)
        lowest_cost = minimum(lowest_cost, cost)
        if wants_bound:
            bound = lanes.where(
                hides_cuts & (lanes.positions() >= first_open - first), bound, np.inf
            )
            if missing_side:
                bound = minimum(bound, lanes.load(bounds, first))
            lanes.store(bound, bounds, first)
            lowest_bound = minimum(lowest_bound, bound)
    return float(lanes.smallest(lowest_cost)), float(lanes.smallest(lowest_bound))


@inlined
def _within_levels(histogram: np.ndarray, channel: int, at: int, offset: int, scale: Any) -> Lanes:
    """The share at each of 16 positions, rather than up to it."""
    sums = lanes.load(histogram, channel, at)
    is_later = lanes.positions() > 0
    before = lanes.where(is_later, shift_up(sums), histogram[channel, at - 1] if at > offset else 0)
    return lanes.convert(sums - before, scale) * scale


@helper
def screen_levels(
    work: Workspace, histogram: np.ndarray, offset: int, width: int, scale: Any
) -> tuple[float, int]:
    """The cost of one branch per level, which no two groups can beat, and the levels present."""
    node, n_present = work.node, 0
    cost = lanes.convert(0, scale)
    for at in range(offset, offset + width, lanes.WIDTH):
        size = _within_levels(histogram, work.settings.size_channel, at, offset, scale)
        n_present += lanes.count(size > 0)
        folded = lanes.convert(0, scale)
        for p in range(node.n_classes):
            share = _within_levels(histogram, work.channels[p], at, offset, scale)
            if node.criterion == ENTROPY:
                folded += _x_log_x(share)
            elif node.criterion == GINI:
                folded += share * share / maximum(size, _TINY)
            else:
                folded = maximum(folded, share)
        cost += (_x_log_x(size) if node.criterion == ENTROPY else size) - folded
    return float(lanes.total(cost)), n_present
