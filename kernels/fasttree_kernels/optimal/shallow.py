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

_ALL, _MISSING, _PASSED = range(3)  # the rows of `best_stump`'s counts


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
) -> tuple[int, int]:
    """Add up by class the rows marked `side`. Return their weight, and the last of them."""
    weight = last = 0
    for i in range(start, stop):
        mark = mark_of(marks, items[i])
        if mark.sides == side:
            counts[mark.label] += mark.weight
            weight, last = weight + int(mark.weight), int(items[i] >> 1)
    return weight, last


@helper
def _correct_weight(counts: np.ndarray, with_missing: int) -> int:
    inside = outside = 0
    for k in range(counts.shape[1]):
        weight = counts[_PASSED, k] + with_missing * counts[_MISSING, k]
        inside, outside = max(inside, weight), max(outside, counts[_ALL, k] - weight)
    return inside + outside


@kernel
def best_stump(
    scratch: Scratch, node: Node, column: int, side: int, counts: np.ndarray
) -> tuple[int, int, int]:
    """A column's best cut of the rows marked `side`; `counts` are three rows of zeros by class.

    Return the weight that it gets right, a row of its last value on the left, and `with_missing`.
    """
    marks, items, stop = scratch.marks, node.items[column], int(node.n_missing[column])
    ceiling, _ = _count_side(marks, items, 0, len(items), side, counts[_ALL])
    missing_weight, row = _count_side(marks, items, 0, stop, side, counts[_MISSING])
    best = _correct_weight(counts, 1), row, 1
    while stop < len(items):
        start, stop = stop, value_end(items, stop)
        weight, row = _count_side(marks, items, start, stop, side, counts[_PASSED])
        ceiling += weight  # a threshold gains no more than the weight that it passes
        if weight and (ceiling > best[0] or scratch.by_level[column]):
            ceiling = 0
            for with_missing in range(2 if missing_weight else 1):
                correct = _correct_weight(counts, with_missing)
                ceiling = max(ceiling, correct)
                if correct > best[0]:
                    best = correct, row, with_missing
        for k in range(counts.shape[1] if weight and scratch.by_level[column] else 0):
            counts[_PASSED, k] = 0
    return best
