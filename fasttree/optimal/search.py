"""Branch and bound: the cheapest tree of a given depth for one node's rows."""

import contextlib
import hashlib
import threading
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fasttree.optimal.problem import OutOfTime, Problem
from fasttree.optimal.sketches import Cut, Sketch, find_stump, finished, joined
from fasttree.optimal.splits import Split
from fasttree_kernels.jit.lanes import WIDTH
from fasttree_kernels.optimal.agenda import INTERVAL, STATE, Agenda, open_columns, settle, take_cut
from fasttree_kernels.optimal.nodes import Node, mark_cut
from fasttree_kernels.optimal.shallow import search_depth_two

_CACHE_SIZE = 200_000  # answers, of under a kilobyte each
_FIRST_ROOM = 512  # intervals


class Answer(NamedTuple):
    """The cheapest tree; or, where none costs less than a limit, only a floor of at least that."""

    cost: int
    is_exact: bool
    tree: Split | Sketch | None = None


class Solver:
    """Remembers its answers, since many paths lead to the same rows."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self._answers: dict[tuple[bytes, int], Answer] = {}

    def solve(self, node: Node, depth: int, limit: int) -> Answer:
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
        self._floor, leaf = problem.floor(node.totals, depth), problem.floor(node.totals, 0)
        self.best = Answer(leaf, True) if leaf < limit else Answer(max(limit, self._floor), False)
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
    ) -> Answer:
        """`undivided` is a floor under the trees a level shallower. `report` is called often."""
        if self.best.cost <= self._floor:
            return self.best
        self._report = report or self._report
        if self._depth == 1:
            self._try_stumps()
        elif self._depth == 2:  # each thread has its own columns
            n_shares = min(n_threads, self._problem.n_columns)
            self._agendas = [self._open(i, n_shares, WIDTH, 0) for i in range(n_shares)]
            self._on_threads(self._try_two_levels, n_shares, n_threads)
        else:
            self._agendas = [self._open(0, 1, n_threads, undivided)]
            self._idle_slots = list(range(1, n_threads))
            self._on_threads(self._try_cuts, 1, n_threads)
        return self.best

    def _open(self, first: int, step: int, n_trials: int, undivided: int) -> Agenda:
        problem, side_leaves = self._problem, 1 << min(self._depth - 1, 31)
        state = 0, 0, self.best.cost, -1, self._floor, undivided, problem.unit, side_leaves
        agenda = Agenda(
            np.empty(2 * problem.n_columns + _FIRST_ROOM, INTERVAL),
            np.empty(n_trials + 1, INTERVAL),
            np.array([(*state, 0, 0, -1, -1)], STATE),
        )
        open_columns(problem.scratch, self._node, agenda, first, step)
        return agenda

    def _on_threads(self, work: Callable[[int], None], n_jobs: int, n_threads: int) -> None:
        if n_threads == 1:
            return work(0)
        self._problem.team.run(self._job(work, i) for i in range(n_jobs))
        if self._is_cut_short:
            raise OutOfTime

    def _job(self, work: Callable[[int], None], number: int) -> Callable[[], None]:
        def job() -> None:
            with contextlib.suppress(OutOfTime):  # so that the team waits for its other jobs
                return work(number)
            self._is_cut_short = True

        return job

    def _try_stumps(self) -> None:
        problem, total = self._problem, int(self._node.totals.sum())
        mark_cut(problem.scratch, self._node, 0, 0, 0, 0)
        for column in range(problem.n_columns):
            problem.team.check()
            correct, stump = find_stump(problem, self._node, column, 0)
            if (cost := (total - correct) * problem.unit + 1) < self.best.cost:
                self.best = Answer(cost, True, stump)

    def _try_two_levels(self, share: int) -> None:
        problem, node = self._problem, self._node
        n_sweeps = problem.columns_per_call(node)
        try:
            while not search_depth_two(problem.scratch, node, self._agendas[share], n_sweeps):
                problem.team.check()
                self._agendas[share] = _with_room(self._agendas[share], 2 * WIDTH)
                self._report()
        finally:
            self._keep_two_levels(self._agendas[share])

    def _keep_two_levels(self, agenda: Agenda) -> None:
        state = agenda.states[0]
        cost, order = int(state["best"]), int(state["best_order"])
        with self._lock:
            if order >= 0 and (cost, order) < (self.best.cost, self._best_order):
                columns = int(state["left_column"]), int(state["right_column"])
                sketch = Sketch(Cut.of(agenda.trials[-1]), *columns)
                self.best, self._best_order = Answer(cost, True, sketch), order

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
                    team.submit(self._job(self._try_cuts, self._idle_slots.pop()))
            cut = Cut.of(trial)
            children = self._problem.divide(self._node, *cut)
            left, right = self._solve_sides(trial, children)
            with self._lock:
                self._agendas[0] = _with_room(self._agendas[0], 2)
                if settle(scratch, self._agendas[0], slot, left.cost, right.cost):
                    self._keep(cut, children, left, right)
                self._slots_in_use.remove(slot)
                self._report()

    def _keep(self, cut: Cut, children: tuple[Node, Node], left: Answer, right: Answer) -> None:
        problem = self._problem
        below = (
            finished(problem, children[0], left.tree),
            finished(problem, children[1], right.tree),
        )
        tree = joined(problem, self._node, cut, *below)
        self.best = Answer(left.cost + right.cost + 1, True, tree)

    def _solve_sides(self, trial: Any, children: tuple[Node, Node]) -> tuple[Answer, Answer]:
        """Costs well over the best are still worth knowing, for the cuts that they rule out."""
        problem, n_left = self._problem, children[0].items.shape[1]
        sides = [Answer(int(trial[floor]), False) for floor in ("left_floor", "right_floor")]
        slack = min(int(trial["reach"]) * problem.mean_cost, problem.highest_cost)
        for side in (0, 1) if 2 * n_left > self._n_rows else (1, 0):  # the larger tells more
            limit = self.best.cost + slack - sides[1 - side].cost
            if limit > sides[side].cost:
                sides[side] = self._solver.solve(children[side], self._depth - 1, limit)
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

    def floor_so_far(self) -> int:
        """Under the cost of every tree, once the search has been cut short."""
        if not self._agendas:
            return self._floor
        problem, intervals = self._problem, self._open_intervals()
        # From either end, the error falls by at most the weight between that end and the cut.
        between = (intervals["stop"] - intervals["start"]) * float(problem.counts.max())
        ends = sum(intervals[end].clip(0) // problem.unit for end in ("start_cost", "stop_cost"))
        errors = (ends - np.minimum(between, ends).astype(np.int64)) // 2
        floors = np.maximum(
            errors * problem.unit, intervals["left_floor"] + intervals["right_floor"]
        )
        return max(self._floor, int(floors.min(initial=self.best.cost - 1)))


def _with_room(agenda: Agenda, n_more: int) -> Agenda:
    state = agenda.states[0]
    if state["tail"] + n_more <= len(agenda.intervals):
        return agenda
    waiting = agenda.intervals[state["head"] : state["tail"]]
    intervals = np.empty(2 * len(waiting) + n_more + _FIRST_ROOM, INTERVAL)
    intervals[: len(waiting)] = waiting
    state["head"], state["tail"] = 0, len(waiting)
    return agenda._replace(intervals=intervals)
