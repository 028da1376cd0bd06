"""The cuts of one node that are still in question, as a queue of intervals.

A tree's *cost* is its error times `unit`, plus its splits, which are fewer than `unit`. The least
cost of some rows never falls when rows are added, and rises by at most their weight times `unit`.
So the costs at the two ends of an interval rule out the cuts near them, and often all between.
That holds only where leaves may be of any size, so an agenda's bounds are always for such trees.
"""

from typing import Any, NamedTuple

import numpy as np

from fasttree_kernels.jit import by_reference, helper, inlined, kernel, record
from fasttree_kernels.optimal.nodes import Node, Scratch, mark_of, value_end

UNDIVIDED = -1  # in place of the cost at an end where one side has all the rows

# The cuts that stop strictly between `start` and `stop`, or else the levels from one to the other.
INTERVAL = record(
    column=np.int64,
    with_missing=np.int64,
    start=np.int64,
    stop=np.int64,
    start_cost=np.int64,  # at least, of the two sides together
    stop_cost=np.int64,
    left_bound=np.int64,  # under the left side's cost, at every cut
    right_bound=np.int64,
    # Once it is on trial: the cut, and the most rows between that and another still in question.
    first=np.int64,
    cut=np.int64,
    reach=np.int64,
)

STATE = record(
    head=np.int64,
    tail=np.int64,
    best=np.int64,  # the cost to beat
    best_order=np.int64,  # of the cut that has that cost, or -1
    bound=np.int64,  # under the cost of any tree
    undivided=np.int64,  # under the cost of any shallower tree
    unit=np.int64,
    side_leaves=np.int64,  # the most leaves on one side of a cut
    # The rest serve depth two.
    limits_leaves=np.int64,  # if so, the sweeps' costs are only bounds
    n_trials=np.int64,
    next_column=np.int64,
    left_column=np.int64,  # of the best cut's stumps, or -1 for a leaf
    right_column=np.int64,
)


@by_reference
class Agenda(NamedTuple):
    intervals: np.ndarray
    trials: np.ndarray  # the intervals that have been taken, and after them that of the best cut
    states: np.ndarray  # only one


@inlined
def _order(interval: Any, stop: int) -> int:
    """Ties go to the first column, then the lowest value, then missing values on the right."""
    return (interval.column << 33) + 2 * stop + interval.with_missing


@inlined
def _push(agenda: Agenda, column: int, with_missing: int, start: int, stop: int) -> Any:
    state = agenda.states[0]
    interval = agenda.intervals[state.tail]
    state.tail += 1
    interval.column, interval.with_missing = column, with_missing
    interval.start, interval.stop = start, stop
    interval.start_cost = interval.stop_cost = UNDIVIDED
    interval.left_bound = interval.right_bound = 0
    return interval


@kernel
def open_columns(scratch: Scratch, node: Node, agenda: Agenda, first: int, step: int) -> None:
    """Queue every cut of every `step`th column. It takes up to two intervals a column."""
    n_rows = node.items.shape[1]
    for column in range(first, len(node.items), step):
        n_missing = node.n_missing[column]
        if not n_missing:
            _push(agenda, column, 0, 0, n_rows)
        elif scratch.by_level[column]:
            _push(agenda, column, 0, 0, n_rows)
            _push(agenda, column, 1, n_missing, n_rows)
        else:
            _push(agenda, column, 0, n_missing, n_rows).stop_cost = 0
            _push(agenda, column, 1, 0, n_rows)


@helper
def _ruled_out(
    scratch: Scratch, items: np.ndarray, at: int, step: int, most: int, spare: int, leaves: int
) -> int:
    """How many rows from `at` on can change sides while the error falls by at most `spare`.

    It falls by no more than the weight that their new side gets right, in `leaves` classes.
    """
    marks, counts, weight, heaviest = scratch.marks, scratch.counts, 0, 0
    for k in range(len(counts)):
        counts[k] = 0
    per_class = spare // leaves
    for n_moved in range(most):
        mark = mark_of(marks, items[at + step * n_moved])
        counts[mark.label] += mark.weight
        weight, heaviest = weight + mark.weight, max(heaviest, counts[mark.label])
        if weight > spare and heaviest > per_class:
            return n_moved
    return most


@inlined
def _spare(state: Any, cost: int, target: int) -> int:
    """The error that a cut of this cost could lose and still not come under `target`."""
    excess = (state.undivided if cost == UNDIVIDED else cost) + 1 - target
    return max(excess, 0) // state.unit


@inlined
def _choose_middle(scratch: Scratch, node: Node, state: Any, interval: Any, target: int) -> bool:
    """Set the cut nearest the middle of those that could cost less than `target`, if any."""
    items, start, stop = node.items[interval.column], interval.start, interval.stop
    spare, leaves = _spare(state, interval.start_cost, target), state.side_leaves
    low = start + 1 + _ruled_out(scratch, items, start, 1, stop - start, spare, leaves)
    spare = _spare(state, interval.stop_cost, target)
    high = stop - 1 - _ruled_out(scratch, items, stop - 1, -1, stop - low, spare, leaves)
    below = (low + high) >> 1
    above = below + 1
    while below >= low or above <= high:
        is_below = below >= low and items[below] & 1 == 1
        if is_below or (above <= high and items[above] & 1 == 1):
            interval.first, interval.cut = node.n_missing[interval.column], above
            if is_below:
                interval.cut = below
            interval.reach = max(interval.cut - low, high - interval.cut)
            return True
        below, above = below - 1, above + 1
    return False


@inlined
def _choose_level(scratch: Scratch, node: Node, state: Any, interval: Any, target: int) -> bool:
    """Set the next level that could cost less than `target`, if any, and move past it."""
    items, spare = node.items[interval.column], _spare(state, UNDIVIDED, target)
    n_missing = node.n_missing[interval.column] * interval.with_missing
    while interval.start < interval.stop:
        first, weight = interval.start, 0
        cut = interval.start = value_end(items, first)
        for i in range(first, cut):
            weight += mark_of(scratch.marks, items[i]).weight
        if (weight > spare or n_missing > 0) and n_missing + cut - first < len(items):
            interval.first, interval.cut, interval.reach = first, cut, 0
            return True
    return False


@kernel
def take_cut(scratch: Scratch, node: Node, agenda: Agenda, slot: int) -> bool:
    """Put on trial the next cut that could beat the best, or tie with it and come first."""
    state = agenda.states[0]
    while state.head < state.tail:
        interval, is_chosen = agenda.intervals[state.head], False
        target = state.best + int(_order(interval, interval.start) < state.best_order)
        if max(interval.left_bound + interval.right_bound + 1, state.bound) >= target:
            state.head += 1
        elif scratch.by_level[interval.column]:
            is_chosen = _choose_level(scratch, node, state, interval, target)
            state.head += int(not is_chosen)
        else:
            is_chosen = _choose_middle(scratch, node, state, interval, target)
            state.head += 1
        if is_chosen:
            agenda.trials[slot] = interval
            return True
    return False


@kernel
def settle(scratch: Scratch, agenda: Agenda, slot: int, left: int, right: int) -> None:
    """Take in lower bounds on a trial's two sides. It takes up to two more intervals."""
    trial = agenda.trials[slot]
    if not scratch.by_level[trial.column]:
        lower = _push(agenda, trial.column, trial.with_missing, trial.start, trial.cut)
        lower.start_cost, lower.stop_cost = trial.start_cost, left + right
        lower.left_bound, lower.right_bound = trial.left_bound, right
        upper = _push(agenda, trial.column, trial.with_missing, trial.cut, trial.stop)
        upper.start_cost, upper.stop_cost = left + right, trial.stop_cost
        upper.left_bound, upper.right_bound = left, trial.right_bound
    trial.left_bound, trial.right_bound = left, right


@kernel
def is_promising(agenda: Agenda, slot: int) -> bool:
    """Whether a trial's bounds beat the best, or tie with it and come first."""
    state, trial = agenda.states[0], agenda.trials[slot]
    cost = trial.left_bound + trial.right_bound + 1
    return cost < state.best + int(_order(trial, trial.cut) < state.best_order)


@kernel
def make_best(agenda: Agenda, slot: int) -> None:
    """For a promising trial whose bounds are its true costs."""
    state, trial = agenda.states[0], agenda.trials[slot]
    state.best = trial.left_bound + trial.right_bound + 1
    state.best_order = _order(trial, trial.cut)
    agenda.trials[len(agenda.trials) - 1] = trial
