"""The best trees of depth one and two."""

from typing import Any

import numpy as np

from fasttree_kernels.jit import helper, inlined, kernel
from fasttree_kernels.jit.lanes import WIDTH
from fasttree_kernels.optimal.agenda import Agenda, settle, take_cut
from fasttree_kernels.optimal.nodes import Node, Scratch, flip_sides, mark_of, set_sides, value_end
from fasttree_kernels.optimal.sweeps import (
    COLUMN,
    CORRECT,
    LEFT,
    RIGHT,
    WEIGHT,
    start_with_leaves,
    sweep_column,
)


@inlined
def _mark_trials(scratch: Scratch, node: Node, trials: np.ndarray) -> None:
    """Each cut visits only the rows of its smaller side."""
    marks, n_rows, mostly_left = scratch.marks, node.items.shape[1], 0
    for lane in range(len(trials)):
        mostly_left |= int(2 * (trials[lane].cut - trials[lane].first) > n_rows) << lane
    set_sides(marks, node.items[0], mostly_left)
    for lane in range(len(trials)):
        trial, bit = trials[lane], 1 << lane
        items, n_missing = node.items[trial.column], node.n_missing[trial.column]
        if mostly_left & bit:
            flip_sides(marks, items, n_missing * trial.with_missing, trial.first, bit)
            flip_sides(marks, items, trial.cut, n_rows, bit)
        else:
            flip_sides(marks, items, 0, n_missing * trial.with_missing, bit)
            flip_sides(marks, items, trial.first, trial.cut, bit)


@inlined
def _side_cost(stumps: np.ndarray, side: int, lane: int, unit: int) -> int:
    error = stumps[side, WEIGHT, lane] - stumps[side, CORRECT, lane]
    return error * unit + int(stumps[side, COLUMN, lane] >= 0)


@inlined
def _settle_trials(scratch: Scratch, agenda: Agenda, state: Any) -> None:
    stumps = scratch.stumps
    for lane in range(state.n_trials):
        left = _side_cost(stumps, LEFT, lane, state.unit)
        if settle(scratch, agenda, lane, left, _side_cost(stumps, RIGHT, lane, state.unit)):
            state.left_column = stumps[LEFT, COLUMN, lane]
            state.right_column = stumps[RIGHT, COLUMN, lane]
    if state.n_trials < WIDTH:  # a lane without a cut has all rows on the right
        state.undivided = _side_cost(stumps, RIGHT, WIDTH - 1, state.unit)
    state.n_trials = 0


@kernel
def search_depth_two(scratch: Scratch, node: Node, agenda: Agenda, n_sweeps: int) -> bool:
    """Work through the agenda, and return whether it is done.

    It pauses after `n_sweeps` columns, or when the agenda needs more room.
    """
    state = agenda.states[0]
    for _ in range(n_sweeps):
        if not state.n_trials:
            if state.tail + 2 * WIDTH > len(agenda.intervals):
                return False
            n_lanes = WIDTH if state.undivided else WIDTH - 1
            while state.n_trials < n_lanes and take_cut(scratch, node, agenda, state.n_trials):
                state.n_trials += 1
            if not state.n_trials:
                return True
            _mark_trials(scratch, node, agenda.trials[: state.n_trials])
            start_with_leaves(scratch, node)
            state.next_column = 0
        sweep_column(scratch, node, state.next_column)
        state.next_column += 1
        if state.next_column == len(node.items):
            _settle_trials(scratch, agenda, state)
    return False


@helper
def _count_side(
    marks: np.ndarray, items: np.ndarray, start: int, stop: int, side: int, counts: np.ndarray
) -> int:
    """Add up by class the rows marked `side`, and return the last of them, or -1."""
    last = -1
    for i in range(start, stop):
        mark = mark_of(marks, items[i])
        if mark.sides == side:
            counts[mark.label] += mark.weight
            last = items[i] >> 1
    return last


@kernel
def best_stump(
    scratch: Scratch, node: Node, column: int, side: int, counts: np.ndarray
) -> tuple[int, int, int]:
    """A column's best cut of the rows marked `side`; `counts` are three rows of zeros by class.

    Return the weight that it gets right, a row of its last value on the left, and `with_missing`.
    """
    marks, items, n_missing = scratch.marks, node.items[column], int(node.n_missing[column])
    totals, missing, left = counts[0], counts[1], counts[2]
    _count_side(marks, items, 0, len(items), side, totals)
    missing_row = _count_side(marks, items, 0, n_missing, side, missing)
    best, start, stop = (-1, -1, 0), 0, n_missing
    while start < len(items):
        row = (
            missing_row if start < n_missing else _count_side(marks, items, start, stop, side, left)
        )
        for with_missing in range(int(start < n_missing), 1 + int(missing_row >= 0)):
            inside = outside = 0
            for k in range(len(totals)):
                weight = left[k] + with_missing * missing[k]
                inside, outside = max(inside, weight), max(outside, totals[k] - weight)
            if row >= 0 and inside + outside > best[0]:
                best = inside + outside, row, with_missing
        for k in range(len(left) if scratch.by_level[column] else 0):
            left[k] = 0
        start, stop = stop, value_end(items, stop)
    return best
