"""C4.5's own choices: which threshold a column offers and at what price, and which column wins."""

import math
from typing import Any

import numpy as np

from fasttree_kernels.grow.classic.frontier import Frontier
from fasttree_kernels.grow.search.cuts import accept
from fasttree_kernels.jit import helper, inlined
from fasttree_kernels.jit.native import lowest_bit
from fasttree_kernels.statistics.impurity import SCORE_UNITS, TOLERANCE, cost_of, n_log_n, to_score
from fasttree_kernels.workspace import ENTROPY, Workspace

_MEAN_TOLERANCE = 1e-3
_SIDE_SHARE, _LARGEST_SIDE = 0.1, 25


@helper
def items_from_histogram(work: Workspace, histogram: np.ndarray, layout: Any) -> int:
    """Write a counted column's known values to buffer 0, in order, an item per value and class."""
    n, sizes = 0, histogram[work.settings.size_channel]
    for position in range(1, layout.width):
        at = layout.offset + position
        if sizes[at] == sizes[at - 1]:
            continue
        key = work.tops[layout.column, layout.low + position - min(layout.low, 1)]
        for p in range(work.node.n_sums):
            item, label = work.items[0, n], work.channels[p]
            item.label, item.weight = label, histogram[label, at] - histogram[label, at - 1]
            work.keys[0, n] = key
            n += item.weight > 0
    return n


@inlined
def _least_side(work: Workspace, frontier: Frontier, known: int) -> float:
    least, unit = _SIDE_SHARE * known / frontier.state.n_classes, frontier.state.unit_weight
    if least - TOLERANCE * unit <= work.settings.min_side_weight + TOLERANCE * unit:
        return float(work.settings.min_side_weight)
    return min(least, _LARGEST_SIDE * unit) - TOLERANCE * unit


@inlined
def _start_sides(work: Workspace, items: np.ndarray) -> tuple[int, int]:
    """Put all items on the right. Return their weight, and by how many bits the sides are shifted.

    Where no row has been divided, the shift leaves small numbers, whose logarithms are looked up.
    """
    known = used_bits = 0
    for item in items:
        known, used_bits = known + item.weight, used_bits | item.weight
    shift, place_of = lowest_bit(used_bits), work.moved[1]
    for p in range(work.node.n_sums):
        place_of[work.channels[p]], work.statistic.sides[0, p], work.statistic.sides[1, p] = p, 0, 0
    for item in items:
        work.statistic.sides[1, place_of[item.label]] += item.weight >> shift
    return known, shift


@inlined
def _side_cost(frontier: Frontier, weights: np.ndarray, total: int) -> float:
    """`cost_of` for entropy."""
    if total >= len(frontier.n_log_n):
        return cost_of(ENTROPY, weights)
    folded = 0.0
    for weight in weights:
        folded += frontier.n_log_n[weight]
    return frontier.n_log_n[total] - folded


@helper
def offer_threshold(work: Workspace, frontier: Frontier, split: Any, buffer: int, n: int) -> None:
    """Offer the best cut of sorted items, less the bits that it takes to name one of the cuts."""
    if n < 2:
        return
    node, items, keys, place_of = work.node, work.items[buffer], work.keys[buffer], work.moved[1]
    left, right = work.statistic.sides[0, : node.n_sums], work.statistic.sides[1, : node.n_sums]
    known, shift = _start_sides(work, items[:n])
    cost, least = cost_of(ENTROPY, right), _least_side(work, frontier, known)
    best, n_cuts, left_weight = 0.0, 0, 0
    for i in range(n - 1):
        p, weight = place_of[items[i].label], items[i].weight
        left[p], right[p] = left[p] + (weight >> shift), right[p] - (weight >> shift)
        left_weight += weight
        if keys[i] < keys[i + 1] and min(left_weight, known - left_weight) >= least:
            rest = cost - _side_cost(frontier, left, left_weight >> shift)
            rest -= _side_cost(frontier, right, (known - left_weight) >> shift)
            gain = rest * (1 << shift)
            n_cuts += 1
            if gain > best + TOLERANCE * node.weight:
                best, split.key, split.known_left = gain, keys[i], left_weight
    best -= math.log2(max(n_cuts, 1)) * frontier.state.unit_weight
    if best > TOLERANCE * node.weight:
        sides = n_log_n(split.known_left) + n_log_n(known - split.known_left)
        split.branch_terms = sides + n_log_n(node.weight - known)
        accept(work, split, to_score(node, best * node.per_weight), best)


@helper
def winning_column(work: Workspace, frontier: Frontier) -> int:
    """The draw of the highest gain ratio among about average gains or better; -1 for a leaf."""
    splits, weight, total, n_averaged = work.splits[: work.node.n_drawn], work.node.weight, 0.0, 0
    for split in splits:
        if split.score >= 0 and frontier.is_averaged[split.column]:
            total, n_averaged = total + split.score / SCORE_UNITS, n_averaged + 1
    winner, best = -1, 0.0
    for draw in range(len(splits) if n_averaged else 0):
        gain = splits[draw].score / SCORE_UNITS
        if splits[draw].score >= 0 and gain >= total / n_averaged - _MEAN_TOLERANCE:
            ratio = gain * weight / (n_log_n(weight) - splits[draw].branch_terms)
            if ratio > best + TOLERANCE:
                winner, best = draw, ratio
    return winner
