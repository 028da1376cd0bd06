"""C4.5's own choices: which threshold a column offers and at what price, and which column wins."""

import math
from typing import Any

import numpy as np

from fasttree_kernels.classic.level import Level
from fasttree_kernels.impurity import SCORE_UNITS, cost_of, n_log_n, to_score
from fasttree_kernels.jit import helper, inlined
from fasttree_kernels.layout import top_bin
from fasttree_kernels.search.cuts import accept
from fasttree_kernels.workspace import ENTROPY, Workspace

TOLERANCE = 1e-6  # on weights, gains and ratios
_MEAN_TOLERANCE = 1e-3
_SIDE_SHARE, _LARGEST_SIDE = 0.1, 25


@helper
def items_from_table(work: Workspace, table: np.ndarray, layout: Any) -> int:
    """Write a counted column's known values to buffer 0, in order, an item per value and class."""
    n = 0
    for position in range(1, layout.width):
        at, key = layout.offset + position, work.tops[layout.column, top_bin(layout, position)]
        for p in range(work.node.n_classes):
            item, label = work.items[0, n], work.planes[p]
            item.label, item.weight = label, table[label, at] - table[label, at - 1]
            work.keys[0, n] = key
            n += item.weight > 0
    return n


@inlined
def _least_side(work: Workspace, level: Level, known: int) -> float:
    least, unit = _SIDE_SHARE * known / level.state.n_classes, level.state.unit_weight
    if least - TOLERANCE * unit <= work.settings.min_side_weight + TOLERANCE * unit:
        return float(work.settings.min_side_weight)
    return min(least, _LARGEST_SIDE * unit) - TOLERANCE * unit


@helper
def offer_threshold(work: Workspace, level: Level, split: Any, buffer: int, n: int) -> None:
    """Offer the best cut of sorted items, less the bits that it takes to name one of the cuts."""
    node, items, keys, place_of = work.node, work.items[buffer], work.keys[buffer], work.moved[1]
    left, right = work.sides[0, : node.n_classes], work.sides[1, : node.n_classes]
    for p in range(node.n_classes):
        place_of[work.planes[p]], left[p], right[p] = p, 0, 0
    known = 0
    for i in range(n):
        right[place_of[items[i].label]] += items[i].weight
        known += items[i].weight
    cost, least = cost_of(ENTROPY, right), _least_side(work, level, known)
    best, n_cuts, left_weight = 0.0, 0, 0
    for i in range(n - 1):
        p, weight = place_of[items[i].label], items[i].weight
        left[p], right[p], left_weight = left[p] + weight, right[p] - weight, left_weight + weight
        if keys[i] < keys[i + 1] and min(left_weight, known - left_weight) >= least:
            gain, n_cuts = cost - cost_of(ENTROPY, left) - cost_of(ENTROPY, right), n_cuts + 1
            if gain > best + TOLERANCE * node.weight:
                best, split.key, split.left_weight = gain, keys[i], left_weight
    best -= math.log2(max(n_cuts, 1)) * level.state.unit_weight
    if best > TOLERANCE * node.weight:
        sides = n_log_n(split.left_weight) + n_log_n(known - split.left_weight)
        split.branch_terms, split.known_left = (
            sides + n_log_n(node.weight - known),
            split.left_weight,
        )
        accept(work, split, to_score(best * node.per_weight), best)


@helper
def winning_column(work: Workspace, level: Level) -> int:
    """The draw of the highest gain ratio among about average gains or better; -1 for a leaf."""
    splits, weight, total, n_averaged = work.splits[: work.node.n_drawn], work.node.weight, 0.0, 0
    for split in splits:
        if split.score >= 0 and level.is_averaged[split.column]:
            total, n_averaged = total + split.score / SCORE_UNITS, n_averaged + 1
    winner, best = -1, 0.0
    for draw in range(len(splits) if n_averaged else 0):
        gain = splits[draw].score / SCORE_UNITS
        if splits[draw].score >= 0 and gain >= total / n_averaged - _MEAN_TOLERANCE:
            ratio = gain * weight / (n_log_n(weight) - splits[draw].branch_terms)
            if ratio > best + TOLERANCE:
                winner, best = draw, ratio
    return winner
