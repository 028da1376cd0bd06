"""The best trees of depth one and two."""

from typing import Any

import numpy as np

from fasttree_kernels.jit import helper, inlined, kernel
from fasttree_kernels.jit.lanes import WIDTH
from fasttree_kernels.optimal import sweeps
from fasttree_kernels.optimal.agenda import Agenda, is_promising, make_best, settle, take_cut
from fasttree_kernels.optimal.nodes import Node, Scratch, flip_sides, mark_of, set_sides, value_end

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
    error = stumps[side, sweeps.WEIGHT, lane] - stumps[side, sweeps.CORRECT, lane]
    return error * unit + int(stumps[side, sweeps.COLUMN, lane] >= 0)


@inlined
def _settle_trials(scratch: Scratch, agenda: Agenda, state: Any) -> None:
    stumps, is_undecided = scratch.stumps, False
    for lane in range(state.n_trials):
        left = _side_cost(stumps, sweeps.LEFT, lane, state.unit)
        settle(scratch, agenda, lane, left, _side_cost(stumps, sweeps.RIGHT, lane, state.unit))
        if not is_promising(agenda, lane):
            continue
        if state.limits_leaves:
            is_undecided = True
        else:
            make_best(agenda, lane)
            state.left_column = stumps[sweeps.LEFT, sweeps.COLUMN, lane]
            state.right_column = stumps[sweeps.RIGHT, sweeps.COLUMN, lane]
    if state.n_trials < WIDTH:  # a lane without a cut has all rows on the right
        state.undivided = _side_cost(stumps, sweeps.RIGHT, WIDTH - 1, state.unit)
    if not is_undecided:
        state.n_trials = 0


@kernel
def search_depth_two(scratch: Scratch, node: Node, agenda: Agenda, n_sweeps: int) -> bool:
    """Work through the agenda, and return whether it is done.

    It pauses after `n_sweeps` columns, or when the agenda needs more room. Where leaves are
    limited, it also pauses at promising trials, which the caller must decide and clear.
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
            sweeps.start_with_leaves(scratch, node)
            state.next_column = 0
        sweeps.sweep_column(scratch, node, state.next_column)
        state.next_column += 1
        if state.next_column == len(node.items):
            _settle_trials(scratch, agenda, state)
            if state.n_trials:
                break
    return False


@helper
def _count_side(
    marks: np.ndarray, items: np.ndarray, start: int, stop: int, side: int, counts: np.ndarray
) -> tuple[int, int, int]:
    """Add up by class the rows marked `side`. Return their number, weight and last row."""
    n_rows = weight = last = 0
    for i in range(start, stop):
        mark = mark_of(marks, items[i])
        if mark.sides == side:
            counts[mark.label] += mark.weight
            n_rows, weight, last = n_rows + 1, weight + int(mark.weight), int(items[i] >> 1)
    return n_rows, weight, last


@helper
def _correct_weight(counts: np.ndarray, with_missing: int) -> int:
    inside = outside = 0
    for k in range(counts.shape[1]):
        weight = counts[_PASSED, k] + with_missing * counts[_MISSING, k]
        inside, outside = max(inside, weight), max(outside, counts[_ALL, k] - weight)
    return inside + outside


@inlined
def _leaves_enough(least: int, left: int, total: int) -> bool:
    return least <= left <= total - least


@kernel
def best_stump(
    scratch: Scratch,
    node: Node,
    column: int,
    side: int,
    least_rows: int,
    least_weight: int,
    counts: np.ndarray,
) -> tuple[int, int, int]:
    """A column's best cut of the rows marked `side`; `counts` are three rows of zeros by class.

    Return the weight that it gets right, a row of its last value on the left, and `with_missing`.
    The weight is 0 if no cut gives both leaves the least rows and weight.
    """
    marks, items, stop = scratch.marks, node.items[column], int(node.n_missing[column])
    all_rows, all_weight, _ = _count_side(marks, items, 0, len(items), side, counts[_ALL])
    missing_rows, missing_weight, row = _count_side(marks, items, 0, stop, side, counts[_MISSING])
    is_allowed = _leaves_enough(least_rows, missing_rows, all_rows)
    is_allowed &= _leaves_enough(least_weight, missing_weight, all_weight)
    best = _correct_weight(counts, 1) * is_allowed, row, 1
    ceiling, passed_rows, passed_weight = all_weight, 0, 0
    while stop < len(items):
        start, stop = stop, value_end(items, stop)
        n_rows, weight, row = _count_side(marks, items, start, stop, side, counts[_PASSED])
        passed_rows, passed_weight = passed_rows + n_rows, passed_weight + weight
        ceiling += weight  # a threshold gains no more than the weight that it passes
        if weight and (ceiling > best[0] or scratch.by_level[column]):
            ceiling = 0
            for with_missing in range(2 if missing_weight else 1):
                correct = _correct_weight(counts, with_missing)
                ceiling = max(ceiling, correct)
                left_rows = passed_rows + with_missing * missing_rows
                left_weight = passed_weight + with_missing * missing_weight
                is_allowed = _leaves_enough(least_rows, left_rows, all_rows)
                is_allowed &= _leaves_enough(least_weight, left_weight, all_weight)
                if is_allowed and correct > best[0]:
                    best = correct, row, with_missing
        if weight and scratch.by_level[column]:
            passed_rows = passed_weight = 0
            for k in range(counts.shape[1]):
                counts[_PASSED, k] = 0
    return best
