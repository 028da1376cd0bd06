"""What class weights cost: exactly, and for the screen. docs/architecture.md derives the bounds."""

from typing import Any

import numpy as np

from fasttree_kernels.jit import helper, inlined, lanes
from fasttree_kernels.jit.lanes import Lanes, maximum, minimum, shift_up
from fasttree_kernels.statistics.cut_lanes import log2, side_sums, sums_within
from fasttree_kernels.statistics.impurity import cost_of
from fasttree_kernels.workspace import BALANCE, ENTROPY, ERROR_RATE, GINI, Workspace

_TINY = 1e-30  # keeps an empty side from dividing by zero


@inlined
def price(work: Workspace) -> None:
    node, weights = work.node, work.statistic.sides[0, : work.node.n_sums]
    for p in range(len(weights)):
        weights[p] = work.totals[work.channels[p]]
    node.cost = (
        float(node.weight) if node.criterion == BALANCE else cost_of(node.criterion, weights)
    )
    node.per_cost, node.cost_unit = node.per_weight, 1.0
    node.centre, node.scale, node.lowest_mean, node.highest_mean = 0.0, 1.0, 0.0, 1.0
    node.single_margin = 2e-5 + 1e-6 * node.n_sums  # the series' error, and rounding per class
    node.is_precise = False


@helper
def _small_gini_gain(left: np.ndarray, right: np.ndarray, on_left: int, on_right: int) -> float:
    """From the gaps between the sides' shares, where a difference of costs would round it away."""
    squares = 0.0
    for p in range(len(left)):
        first, second = left[p], right[p]
        if 2 * (first + second) > on_left + on_right:
            first, second = on_left - first, on_right - second
        gap = first / on_left - second / on_right
        squares += gap * gap
    return squares * (float(on_left) * on_right) / (on_left + on_right)


@inlined
def gain_of_cut(work: Workspace, histogram: np.ndarray, at: int, missing_side: int) -> float:
    node, sides, left_weight = work.node, work.statistic.sides, 0
    for p in range(node.n_sums):
        channel = work.channels[p]
        sides[0, p] = histogram[channel, at] - work.moved[missing_side, channel]
        sides[1, p] = work.totals[channel] - sides[0, p]
        left_weight += sides[0, p]
    if node.criterion == BALANCE:
        return float(min(left_weight, node.weight - left_weight))
    left, right = sides[0, : node.n_sums], sides[1, : node.n_sums]
    if node.criterion == GINI and node.cost_share < 2.0**-16:
        return _small_gini_gain(left, right, left_weight, node.weight - left_weight)
    return node.cost - (cost_of(node.criterion, left) + cost_of(node.criterion, right))


@inlined
def _x_log_x(x: Lanes) -> Lanes:
    return x * log2(x)


@inlined
def _shares(work: Workspace, cuts: Any, channel: int) -> tuple[Lanes, Lanes]:
    left, right = side_sums(work, cuts, channel)
    scale = cuts[3]
    return lanes.convert(left, scale) * scale, lanes.convert(right, scale) * scale


@inlined
def _entropy(work: Workspace, cuts: Any, wants_bound: bool) -> tuple[Lanes, Lanes]:
    left, right = _shares(work, cuts, work.settings.size_channel)
    left_cost, right_cost = _x_log_x(left), _x_log_x(right)
    bound = slope = left
    if wants_bound:
        # The sides' sizes add a convex term, which its tangent midway between the cuts replaces.
        bound = log2((right + shift_up(right)) * 0.5)
        slope = log2((left + shift_up(left)) * 0.5) - bound
    for p in range(work.node.n_sums):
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
    for p in range(work.node.n_sums):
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
    for p in range(work.node.n_sums):
        on_left, on_right = _shares(work, cuts, work.channels[p])
        at_cut = _add_to_pairs(at_cut, on_left, on_right)
        between = _add_to_pairs(between, on_left, shift_up(on_right))
    return 1 - at_cut[2], 1 - between[2]


@inlined
def _balance(work: Workspace, cuts: Any) -> tuple[Lanes, Lanes]:
    left, right = _shares(work, cuts, work.settings.size_channel)
    return maximum(left, right), maximum(shift_up(left), right)


@inlined
def costs_and_bounds(work: Workspace, cuts: Any, wants_bound: bool) -> tuple[Lanes, Lanes]:
    if work.node.criterion == ENTROPY:
        return _entropy(work, cuts, wants_bound)
    if work.node.criterion == GINI:
        return _gini(work, cuts)
    if work.node.criterion == ERROR_RATE:
        return _error_rate(work, cuts)
    return _balance(work, cuts)


@inlined
def costs_of_levels(
    work: Workspace, histogram: np.ndarray, at: int, offset: int, size: Lanes
) -> Lanes:
    node, folded = work.node, lanes.convert(0, size)
    for p in range(node.n_sums):
        weight = sums_within(histogram, work.channels[p], at, offset)
        share = lanes.convert(weight, size) * node.per_weight
        if node.criterion == ENTROPY:
            folded += _x_log_x(share)
        elif node.criterion == GINI:
            folded += share * share / maximum(size, _TINY)
        else:
            folded = maximum(folded, share)
    return (_x_log_x(size) if node.criterion == ENTROPY else size) - folded
