"""Branch and bound: the cheapest tree of a given depth for one node's rows."""

import hashlib
import threading
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fasttree.learners.optimal.problem import ANY_SIZE, LeafSize, OutOfTime, Problem
from fasttree.learners.optimal.sketches import Cut, Sketch, find_stump, finished, joined, split_at
from fasttree.learners.optimal.splits import Split
from fasttree_kernels.jit.lanes import WIDTH
from fasttree_kernels.optimal.agenda import (
    INTERVAL,
    STATE,
    Agenda,
    is_promising,
    make_best,
    open_columns,
    settle,
    take_cut,
)
from fasttree_kernels.optimal.nodes import Node, mark_cut
from fasttree_kernels.optimal.shallow import search_depth_two

_CACHE_SIZE = 200_000  # answers, of under a kilobyte each
_FIRST_ROOM = 512  # intervals


class Best(NamedTuple):
    """The cheapest tree; or, where none costs less than a limit, only a bound of at least that."""

    cost: int
    is_exact: bool
    tree: Split | Sketch | None = None


class Solver:
    """Remembers its answers, since many paths lead to the same rows.

    A least size of leaves breaks the bounds that rule out cuts: one more row can allow a cheaper
    tree. So cuts are ruled out by the `relaxed` solver's costs, and only the rest are solved.
    """

    def __init__(self, problem: Problem, leaf_size: LeafSize) -> None:
        self.problem, self.leaf_size = problem, leaf_size
        self.limits_leaves = leaf_size != ANY_SIZE
        self._relaxed = Solver(problem, ANY_SIZE) if self.limits_leaves else None
        self._answers: dict[tuple[bytes, int], Best] = {}

    @property
    def relaxed(self) -> "Solver":
        return self._relaxed or self

    def solve(self, node: Node, depth: int, limit: int) -> Best:
        """On the calling thread."""
        key = hashlib.blake2b(node.items[0].data, digest_size=16).digest(), depth
        answer = self._answers.get(key)
        if answer is None or not (answer.is_exact or answer.cost >= limit):
            answer = Search(self, node, depth, limit).run()
            if len(self._answers) >= _CACHE_SIZE:
                self._answers.clear()
            self._answers[key] = answer
        return answer


class Search:
    """For one node. `best` is up to date throughout, so it outlasts `OutOfTime`.

    Of equally cheap trees it finds the one whose cuts come first, so neither the limit nor the
    order in which threads finish can change the answer.
    """

    def __init__(self, solver: Solver, node: Node, depth: int, limit: int) -> None:
        problem = self._problem = solver.problem
        self._solver, self._node, self._n_rows = solver, node, node.items.shape[1]
        self._bound, leaf = problem.bound(node.totals, depth), problem.bound(node.totals, 0)
        self.best = Best(leaf, True) if leaf < limit else Best(max(limit, self._bound), False)
        self._best_order = -1
        # A tree is no deeper than it has splits, and they are part of its cost.
        self._depth = min(depth, self._n_rows - 1, self.best.cost - 1)
        self._agendas: list[Agenda] = []
        self._slots_in_use: set[int] = set()  # of the agenda's trials, one for each thread
        self._idle_slots: list[int] = []
        self._lock, self._is_cut_short = threading.Lock(), False
        self._report: Callable[[], object] = lambda: None

    def run(
        self, n_threads: int = 1, undivided: int = 0, report: Callable[[], object] | None = None
    ) -> Best:
        """`undivided` is a lower bound on all shallower trees. `report` is called often."""
        if self.best.cost <= self._bound or not self._solver.leaf_size.fits_in(self._node, 2):
            return self.best
        self._report = report or self._report
        if self._depth == 1:
            self._try_stumps()
        elif self._depth == 2:  # each thread has its own columns
            n_shares = min(n_threads, self._problem.n_columns)
            self._agendas = [self._open(i, n_shares, WIDTH, 0) for i in range(n_shares)]
            self._on_threads(self._try_depth_two, n_shares, n_threads)
        else:
            self._agendas = [self._open(0, 1, n_threads, undivided)]
            self._idle_slots = list(range(1, n_threads))
            self._on_threads(self._try_cuts, 1, n_threads)
        return self.best

    def _open(self, first: int, step: int, n_trials: int, undivided: int) -> Agenda:
        problem, side_leaves = self._problem, 1 << min(self._depth - 1, 31)
        state = 0, 0, self.best.cost, -1, self._bound, undivided, problem.unit, side_leaves
        agenda = Agenda(
            np.empty(2 * problem.n_columns + _FIRST_ROOM, INTERVAL),
            np.empty(n_trials + 1, INTERVAL),
            np.array([(*state, self._solver.limits_leaves, 0, 0, -1, -1)], STATE),
        )
        open_columns(problem.scratch, self._node, agenda, first, step)
        return agenda

    def _on_threads(self, work: Callable[[int], None], n_jobs: int, n_threads: int) -> None:
        if n_threads == 1:
            return work(0)
        self._problem.team.run(partial(self._run_job, work, i) for i in range(n_jobs))
        if self._is_cut_short:
            raise OutOfTime

    def _run_job(self, work: Callable[[int], None], number: int) -> None:
        try:
            work(number)
        except OutOfTime:  # raised later, so that the team waits for its other jobs
            self._is_cut_short = True

    def _try_stumps(self) -> None:
        problem, total = self._problem, int(self._node.totals.sum())
        mark_cut(problem.scratch, self._node, 0, 0, 0, 0)
        for column in range(problem.n_columns):
            problem.team.check()
            stump = find_stump(problem, self._node, column, 0, self._solver.leaf_size)
            if (cost := (total - stump.correct) * problem.unit + 1) < self.best.cost:
                split = split_at(problem, column, stump.row, stump.with_missing)
                self.best = Best(cost, True, split)

    def _try_depth_two(self, share: int) -> None:
        problem, node = self._problem, self._node
        n_sweeps = problem.columns_per_call(node)
        try:
            while not search_depth_two(problem.scratch, node, self._agendas[share], n_sweeps):
                problem.team.check()
                if self._solver.limits_leaves:
                    self._decide_swept_trials(self._agendas[share])
                self._agendas[share] = _with_room(self._agendas[share], 2 * WIDTH)
                self._report()
        finally:
            self._keep_depth_two(self._agendas[share])

    def _decide_swept_trials(self, agenda: Agenda) -> None:
        state = agenda.states[0]
        if state["next_column"] == self._problem.n_columns:
            for slot in range(state["n_trials"]):
                self._decide(agenda, slot)
            state["n_trials"] = 0

    def _keep_depth_two(self, agenda: Agenda) -> None:
        state = agenda.states[0]
        cost, order = int(state["best"]), int(state["best_order"])
        with self._lock:
            if order >= 0 and (cost, order) < (self.best.cost, self._best_order):
                columns = int(state["left_column"]), int(state["right_column"])
                sketch = Sketch(Cut.of(agenda.trials[-1]), *columns)
                self.best, self._best_order = Best(cost, True, sketch), order

    def _try_cuts(self, slot: int) -> None:
        """Take cuts from the one agenda until it is empty, and call in idle threads."""
        scratch, team = self._problem.scratch, self._problem.team
        trial = self._agendas[0].trials[slot]
        while True:
            with self._lock:
                if not take_cut(scratch, self._node, self._agendas[0], slot):
                    self._idle_slots.append(slot)
                    return
                self._slots_in_use.add(slot)
                if self._idle_slots:
                    team.submit(partial(self._run_job, self._try_cuts, self._idle_slots.pop()))
            children = self._problem.divide(self._node, *Cut.of(trial))
            slack = min(int(trial["reach"]) * self._problem.mean_cost, self._problem.highest_cost)
            left, right = self._solve_sides(self._solver.relaxed, trial, children, slack)
            with self._lock:
                self._agendas[0] = _with_room(self._agendas[0], 2)
                settle(scratch, self._agendas[0], slot, left.cost, right.cost)
            if self._solver.limits_leaves:
                self._decide(self._agendas[0], slot)
            else:
                self._offer(self._agendas[0], slot, children, left, right)
            with self._lock:
                self._slots_in_use.remove(slot)
                self._report()

    def _decide(self, agenda: Agenda, slot: int) -> None:
        """Solve a settled trial with leaves of the least size, if its bounds give it a chance."""
        trial = agenda.trials[slot]
        with self._lock:
            if not is_promising(agenda, slot):
                return
        children = self._problem.divide(self._node, *Cut.of(trial))
        if all(map(self._solver.leaf_size.fits_in, children)):
            left, right = self._solve_sides(self._solver, trial, children, 0)
            trial["left_bound"], trial["right_bound"] = left.cost, right.cost
            self._offer(agenda, slot, children, left, right)

    def _offer(
        self, agenda: Agenda, slot: int, children: tuple[Node, Node], left: Best, right: Best
    ) -> None:
        """Keep a trial's tree if it is the best. Its bounds are these answers' costs."""
        problem, cost = self._problem, left.cost + right.cost + 1
        with self._lock:
            if not is_promising(agenda, slot):
                return
            make_best(agenda, slot)
            order = int(agenda.states[0]["best_order"])
            if (cost, order) < (self.best.cost, self._best_order):  # another agenda's may be better
                below = map(partial(finished, problem), children, (left.tree, right.tree))
                tree = joined(problem, self._node, Cut.of(agenda.trials[slot]), *below)
                self.best, self._best_order = Best(cost, True, tree), order

    def _solve_sides(
        self, solver: Solver, trial: Any, children: tuple[Node, Node], slack: int
    ) -> tuple[Best, Best]:
        """Costs up to `slack` over the best are worth knowing, for the cuts that they rule out."""
        sides = [Best(int(trial[bound]), False) for bound in ("left_bound", "right_bound")]
        is_left_larger = 2 * children[0].items.shape[1] > self._n_rows
        for side in (0, 1) if is_left_larger else (1, 0):  # the larger tells more
            limit = self.best.cost + slack - sides[1 - side].cost
            if limit > sides[side].cost:
                sides[side] = solver.solve(children[side], self._depth - 1, limit)
        return sides[0], sides[1]

    def _open_intervals(self) -> np.ndarray:
        parts = [np.zeros(0, INTERVAL)]
        for intervals, trials, (state,) in self._agendas:
            on_trial = [*range(state["n_trials"]), *self._slots_in_use]
            parts += [intervals[state["head"] : state["tail"]], trials[on_trial]]
        return np.concatenate(parts)

    def share_done(self) -> float:
        """Of the node's cuts."""
        intervals = self._open_intervals()
        n_open = (intervals["stop"] - intervals["start"]).sum()
        return 1 - n_open / (self._n_rows * (self._node.n_missing.clip(max=1) + 1).sum())

    def bound_so_far(self) -> int:
        """Under the cost of every tree, once the search has been cut short."""
        if not self._agendas:
            return self._bound
        problem, intervals = self._problem, self._open_intervals()
        # From either end, the error falls by at most the weight between that end and the cut.
        between = (intervals["stop"] - intervals["start"]) * float(problem.counts.max())
        ends = sum(intervals[end].clip(0) // problem.unit for end in ("start_cost", "stop_cost"))
        errors = (ends - np.minimum(between, ends).astype(np.int64)) // 2
        sides = intervals["left_bound"] + intervals["right_bound"]
        bounds = np.maximum(errors * problem.unit, sides)
        return max(self._bound, int(bounds.min(initial=self.best.cost - 1)))


def _with_room(agenda: Agenda, n_more: int) -> Agenda:
    state = agenda.states[0]
    if state["tail"] + n_more <= len(agenda.intervals):
        return agenda
    waiting = agenda.intervals[state["head"] : state["tail"]]
    intervals = np.empty(2 * len(waiting) + n_more + _FIRST_ROOM, INTERVAL)
    intervals[: len(waiting)] = waiting
    state["head"], state["tail"] = 0, len(waiting)
    return agenda._replace(intervals=intervals)
