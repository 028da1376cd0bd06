"""Exact scores for the cuts that pass the screen, and the order that makes one the best."""

from typing import Any

import numpy as np

from fasttree_kernels.grow.search.monotonic import close_positions, forbid_cuts, middle_of_cut
from fasttree_kernels.grow.search.screen import screen
from fasttree_kernels.jit import helper, inlined
from fasttree_kernels.statistics import seam
from fasttree_kernels.statistics.impurity import n_log_n, to_score
from fasttree_kernels.workspace import BALANCE, ERROR_RATE, Workspace


@inlined
def reset_split(split: Any, draw: int, column: int) -> None:
    split.column, split.draw, split.score, split.charge = column, draw, -1, 0
    split.missing_weight, split.ordering, split.bound = 0, 0, -np.inf


@inlined
def cutoff(work: Workspace, split: Any) -> float:
    """The highest screened cost at which a cut of this column could still win or tie."""
    node = work.node
    needed = max(max(node.best_rank + split.charge, split.score), 0)
    return node.cost_share - needed * node.per_score + node.margin


@inlined
def note_missing(work: Workspace, split: Any, histogram: np.ndarray, offset: int) -> None:
    """Take the column's missing values from position 0 of a histogram of all the node's rows."""
    split.missing_weight = histogram[work.settings.size_channel, offset]
    if split.missing_weight:
        for channel in work.channels[: work.node.n_channels]:
            work.moved[1, channel] = histogram[channel, offset]


@inlined
def _wins_tie(work: Workspace, split: Any, known_left: int, missing_side: int) -> bool:
    """The earlier ordering of levels wins, then the lower threshold, then missing on the right."""
    if split.ordering != work.node.ordering:
        return False
    return known_left < split.known_left or (known_left == split.known_left and missing_side == 1)


@inlined
def accept(work: Workspace, split: Any, score: int, gain: float) -> None:
    split.score, split.gain, work.node.has_split = score, gain, True
    if not work.settings.by_gain_ratio:  # which needs every column's own best
        work.node.best_rank = max(work.node.best_rank, score - split.charge)


@inlined
def offer(work: Workspace, split: Any, known_left: int, missing_side: int, gain: float) -> bool:
    """Make this cut the column's best if it is."""
    node, settings = work.node, work.settings
    left_weight = known_left + (0 if missing_side else split.missing_weight)
    score = to_score(node, gain * node.per_cost)
    if score < split.score or (score == 0 and node.criterion == ERROR_RATE):
        return False
    if score == split.score and not _wins_tie(work, split, known_left, missing_side):
        return False
    accept(
        work, split, score, 0.0 if node.criterion == BALANCE else max(gain, 0.0) * node.cost_unit
    )
    split.known_left, split.left_weight, split.ordering = known_left, left_weight, node.ordering
    is_heavier = 2 * left_weight > node.weight
    split.missing_left = missing_side == 0 if split.missing_weight else is_heavier
    if settings.by_gain_ratio:
        split.branch_terms = n_log_n(left_weight) + n_log_n(node.weight - left_weight)
    elif settings.ties_by_draw and score - split.charge >= to_score(node, node.cost_share):
        node.last_useful_draw = min(node.last_useful_draw, split.draw)
    return True


@helper
def _offer_position(
    work: Workspace, split: Any, histogram: np.ndarray, at: int, missing_side: int
) -> bool:
    known_left = histogram[work.settings.size_channel, at] - split.missing_weight
    gain = seam.gain_of_cut(work, histogram, at, missing_side)
    is_best = offer(work, split, known_left, missing_side, gain)
    if is_best and work.directions[split.column]:
        split.middle = middle_of_cut(work, histogram, at, missing_side)
    return is_best


@helper
def examine(
    work: Workspace,
    split: Any,
    histogram: np.ndarray,
    offset: int,
    width: int,
    first_open: int,
    bounds: np.ndarray,
) -> tuple[int, float]:
    """Offer a histogram's best cuts. Return the position that won, or 0, and the lowest bound."""
    node, won, bound = work.node, 0, np.inf
    for side in range(2 if split.missing_weight else 1):
        if node.is_precise:
            double = np.float64(node.per_weight)
            lowest, bound = screen(work, histogram, offset, width, first_open, side, double, bounds)
        else:
            single = np.float32(node.per_weight)
            lowest, bound = screen(work, histogram, offset, width, first_open, side, single, bounds)
        if work.directions[split.column] and lowest <= cutoff(work, split):
            lowest = forbid_cuts(work, split, histogram, offset, width, side)
        if lowest <= cutoff(work, split):
            costs, limit = work.costs, lowest + 2 * node.margin
            for position in range(1, width):
                if costs[position] <= limit and _offer_position(
                    work, split, histogram, offset + position, side
                ):
                    won = position
    if work.directions[split.column] and bound <= cutoff(work, split):
        bound = close_positions(work, split, histogram, offset, width, bounds)
    return won, bound
