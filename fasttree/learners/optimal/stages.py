"""From the greedy tree to the optimal one, in stages that each leave a tree no worse."""

import contextlib
from dataclasses import replace

import numpy as np

from fasttree.growth.training import ClassTraining
from fasttree.learners.optimal.problem import OutOfTime, Problem, TimedTeam
from fasttree.learners.optimal.search import Best, Search, Solver
from fasttree.learners.optimal.sketches import finished
from fasttree.learners.optimal.splits import Split, from_tree, to_tree
from fasttree.model.tree import Tree
from fasttree.runtime.progress import progress_bar
from fasttree_kernels.optimal.nodes import Node

_GREEDY_DEPTHS = 2, 8  # grown before a deeper one, which may not finish in time
_GREEDY_GRACE = 0.3  # seconds past the deadline
# The most rows times depth, and splits, of a tree that `to_tree` rebuilds well within a second.
_REBUILT_ROWS, _REBUILT_SPLITS = 12_000_000, 1024
_MENDED_DEPTH = 32  # the deepest tree that is improved subtree by subtree
_SHARED_CELLS = 5_000  # in a smaller node, threads would mostly wait for the GIL


def find_tree(data: ClassTraining, deadline: float) -> tuple[Tree, bool, float]:
    """Also return whether it is optimal, and a lower bound. `deadline` is a `perf_counter` time."""
    stages = _Stages(data, deadline)
    with contextlib.suppress(OutOfTime):
        stages.run()
    return stages.outcome()


class _Stages:
    def __init__(self, data: ClassTraining, deadline: float) -> None:
        self._data, self._verbose = data, data.verbose
        self._problem = Problem(data, TimedTeam(data.team.size, deadline))
        self._solver = Solver(self._problem, self._problem.leaf_size)
        self._found: Split | None = None  # the best tree, once it is no longer the greedy one
        self._is_greedy, self._is_optimal = True, False
        self._bound = 0  # under the cost of every tree
        self._has_least_error = False  # of the trees of any depth

    def run(self) -> None:
        problem = self._problem
        self._grow_greedy_trees()
        root, shallower = problem.sort_rows(), 0
        n_rebuilt = root.items.shape[1] * self._greedy.max_depth
        n_splits, is_shallow = len(self._greedy.splits), problem.max_depth <= _MENDED_DEPTH
        may_mend = is_shallow and n_rebuilt <= _REBUILT_ROWS and n_splits <= _REBUILT_SPLITS
        if may_mend:
            self._found = from_tree(self._greedy, problem.binned)
        depth = 2  # each depth takes a small part of the next one's time
        while depth < self._useful_depth():
            if may_mend and problem.max_depth - depth <= self._greedy.max_depth:
                self._mend(root, (), self._found, depth)
            bound = self._search_root(root, depth, shallower)
            shallower = 0 if self._solver.limits_leaves else bound  # it must hold for any leaves
            depth += 1
        self._search_root(root, self._useful_depth(), shallower)
        self._is_optimal = True

    def _useful_depth(self) -> int:
        """Once only splits can be saved, no tree is of use that is deeper than they are many."""
        errors, n_splits = divmod(self._cost, self._problem.unit)
        deepest = self._problem.max_depth
        return min(deepest, n_splits) if self._has_least_error or not errors else deepest

    def _grow_greedy_trees(self) -> None:
        data, problem = self._data, self._problem
        data.verbose = False
        for depth in sorted({min(d, problem.max_depth) for d in (*_GREEDY_DEPTHS, 2**31)}):
            grown = data.grow_tree(problem.weights, replace(data.growth, max_depth=depth))
            own, errors = _errors(grown)
            self._greedy = grown.keeping(errors < own)
            self._cost = int(errors[0]) * problem.unit + len(self._greedy.splits)
            self._bound = problem.bound(grown.counts[0], problem.max_depth)
            data.team = TimedTeam(data.team.size, problem.team.deadline + _GREEDY_GRACE)
            if grown.max_depth < depth:
                if not self._solver.limits_leaves:  # it has parted all rows that can be parted
                    self._has_least_error, self._bound = True, int(errors[0]) * problem.unit
                return

    def _n_threads(self, node: Node) -> int:
        return self._problem.team.size if node.items.size > _SHARED_CELLS else 1

    def _mend(self, node: Node, path: tuple[bool, ...], subtree: Split | None, depth: int) -> None:
        """Make optimal the best tree's lowest subtrees of this `depth`, one at a time."""
        problem = self._problem
        if len(path) + depth == problem.max_depth:
            cost = problem.cost_of(subtree, node)
            search = Search(self._solver, node, depth, cost)
            try:
                search.run(self._n_threads(node))
            finally:
                if search.best.is_exact:
                    self._adopt(self._cost - cost + search.best.cost, path, node, search.best)
        elif subtree is not None:
            for is_left, below in ((True, subtree.left), (False, subtree.right)):
                self._mend(problem.child(node, subtree, is_left), (*path, is_left), below, depth)

    def _search_root(self, root: Node, depth: int, shallower: int) -> int:
        """Return a lower bound on the trees of this depth."""
        is_last = depth == self._useful_depth()
        search = Search(self._solver, root, depth, self._cost + 1)
        with progress_bar(self._verbose, 100, "%", f"Depth {depth}") as advance:
            shown = 0

            def report() -> None:
                nonlocal shown
                if self._verbose and (more := int(100 * search.share_done()) - shown) > 0:
                    shown += more
                    advance(more)

            try:
                return search.run(self._n_threads(root), shallower, report).cost
            except OutOfTime:
                self._bound = max(self._bound, search.bound_so_far() if is_last else 0)
                raise
            finally:
                if search.best.is_exact:
                    self._adopt(search.best.cost, (), root, search.best)

    def _adopt(self, cost: int, path: tuple[bool, ...], node: Node, answer: Best) -> None:
        self._found = _grafted(self._found, path, finished(self._problem, node, answer.tree))
        self._cost, self._is_greedy = cost, False

    def outcome(self) -> tuple[Tree, bool, float]:
        problem, tree = self._problem, self._greedy
        if not self._is_greedy:
            tree = to_tree(self._found, problem.binned, problem.labels, problem.counts, tree)
        errors = (self._cost if self._is_optimal else self._bound) // problem.unit
        return tree, self._is_optimal, errors * tree.payload.weight_unit


def _errors(tree: Tree) -> tuple[np.ndarray, np.ndarray]:
    """Each node's error as a leaf, and with its subtree."""
    own = tree.counts.sum(axis=1) - tree.counts.max(axis=1)
    return own, tree.summed_up(np.where(tree.n_children, 0, own))


def _grafted(tree: Split | None, path: tuple[bool, ...], subtree: Split | None) -> Split | None:
    if not path:
        return subtree
    assert tree is not None
    if path[0]:
        return tree._replace(left=_grafted(tree.left, path[1:], subtree))
    return tree._replace(right=_grafted(tree.right, path[1:], subtree))
