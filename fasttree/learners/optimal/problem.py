"""The training rows as the search sees them: sorted once, then divided without sorting again."""

import threading
import time
from typing import NamedTuple

import numpy as np

from fasttree.data.weights import Weights
from fasttree.growth.settings import least_leaf_weight
from fasttree.growth.training import ClassTraining
from fasttree.learners.optimal.splits import Split
from fasttree.runtime.alignment import aligned
from fasttree.runtime.limits import require_memory
from fasttree.runtime.threads import Team
from fasttree_kernels.data.columns import MISSING
from fasttree_kernels.jit.lanes import WIDTH
from fasttree_kernels.optimal.nodes import (
    HEAVY_MARK,
    LIGHT_MARK,
    Node,
    Scratch,
    keep_side,
    mark_cut,
)
from fasttree_kernels.optimal.sweeps import N_FACTS, N_TABLES

_CELLS_PER_CALL = 4_000_000  # the most that a kernel reads between two looks at the clock
_COST_BITS = 60  # a few costs can be added in an int64


class OutOfTime(Exception):
    """It unwinds the search, which leaves its best tree behind."""


class TimedTeam(Team):
    """A team whose jobs also end at a deadline."""

    def __init__(self, size: int, deadline: float) -> None:
        super().__init__(size)
        self.deadline = deadline

    def check(self) -> None:
        super().check()
        if time.perf_counter() > self.deadline:
            raise OutOfTime


class LeafSize(NamedTuple):
    """The least that a leaf may hold."""

    rows: int
    weight: int

    def fits_in(self, node: Node, n_leaves: int = 1) -> bool:
        has_rows = node.items.shape[1] >= n_leaves * self.rows
        return has_rows and (self.weight == 1 or node.totals.sum() >= n_leaves * self.weight)


ANY_SIZE = LeafSize(1, 1)


class Problem:
    """A tree's *cost* is its error times `unit`, plus its splits, so one number ranks trees."""

    def __init__(self, data: ClassTraining, team: TimedTeam) -> None:
        self.binned, self.labels, self.team = data.binned, data.labels, team
        self.n_classes, self.n_columns = len(data.classes), data.schema.n_columns
        weights = data.weights
        counts = np.ones(len(self.labels), np.int64) if weights.is_uniform else weights.counts
        n_rows = int(np.count_nonzero(counts))
        least_rows = data.growth.min_samples_leaf
        self.max_depth = min(data.growth.max_depth, max(n_rows // least_rows - 1, 0))
        self.unit = min(2 ** min(self.max_depth, 31), n_rows)
        excess = (int(counts.sum()) * self.unit).bit_length() - _COST_BITS
        if excess > 0:
            counts = np.maximum(counts >> excess, counts > 0)
            weights = Weights(counts, weights.unit * 2**excess, weights.copy_counts / 2**excess)
        self.weights, self.counts = weights, counts
        total = int(counts.sum())
        self.leaf_size = LeafSize(least_rows, least_leaf_weight(data.growth, total))
        self.max_depth = min(self.max_depth, total // self.leaf_size.weight - 1)
        self.highest_cost = total * self.unit
        self.mean_cost = self.highest_cost // n_rows  # of getting one row wrong
        self._n_levels, self._local = data.schema.n_levels, threading.local()

    def sort_rows(self) -> Node:
        """The root. It must be made before `scratch` is used."""
        rows = np.flatnonzero(self.counts)
        rows = rows[np.argsort(self.labels[rows], kind="stable")]
        root = self._empty_node(len(rows))
        root.totals[:] = np.bincount(self.labels, self.counts, self.n_classes)

        def sort_column(column: int) -> None:
            self.team.check()
            keys = self.binned.table.column_keys(column, rows)
            order = np.argsort(keys)
            self.team.check()
            is_new = np.append(True, np.diff(keys[order]) != 0)
            if not is_new.all():  # equal values by class, so that sweeps meet long runs
                order = np.sort(np.cumsum(is_new) << 32 | order) & 0xFFFFFFFF
            root.items[column] = 2 * rows[order] + is_new
            root.n_missing[column] = np.count_nonzero(keys == MISSING)

        self.team.map(sort_column, [(column,) for column in range(self.n_columns)])
        # Two values have one cut, whether or not they are ordered.
        self.by_level = (self._n_levels > 0) & (self._n_levels + (root.n_missing > 0) > 2)
        return root

    @property
    def scratch(self) -> Scratch:
        """The calling thread's own."""
        if not hasattr(self._local, "scratch"):
            is_light = self.counts.sum() < 2**31
            marks = np.zeros(len(self.labels), LIGHT_MARK if is_light else HEAVY_MARK)
            marks["label"], marks["weight"] = self.labels, self.counts
            self._local.scratch = Scratch(
                marks,
                self.by_level,
                counts=np.zeros(self.n_classes, np.int64),
                tables=aligned(np.zeros, (self.n_classes, N_TABLES, WIDTH), marks.dtype["weight"]),
                stumps=aligned(np.zeros, (2, N_FACTS, WIDTH), marks.dtype["weight"]),
            )
        return self._local.scratch

    def _empty_node(self, n_rows: int) -> Node:
        shape, fix = (self.n_columns, int(n_rows)), "Fit on fewer, or use DecisionTreeClassifier."
        require_memory(4 * shape[0] * shape[1], "Sorting {} columns of {} rows", *shape, fix=fix)
        items = np.empty(shape, np.uint32)
        return Node(items, np.empty(self.n_columns, np.int64), np.zeros(self.n_classes, np.int64))

    def columns_per_call(self, node: Node) -> int:
        per_row = 1 + self.n_classes // 8  # a column of many levels reads every class at each
        return max(1, _CELLS_PER_CALL // (node.items.shape[1] * per_row))

    def _keep_side(self, node: Node, side: int, n_rows: int) -> Node:
        """The child that has the rows marked `side`."""
        child, step = self._empty_node(n_rows), self.columns_per_call(node)
        for start in range(0, self.n_columns, step):
            self.team.check()
            keep_side(self.scratch, node, side, child, start, min(start + step, self.n_columns))
        return child

    def divide(self, node: Node, *cut: int) -> tuple[Node, Node]:
        n_left = mark_cut(self.scratch, node, *cut)
        n_right = node.items.shape[1] - n_left
        return self._keep_side(node, 1, n_left), self._keep_side(node, 0, n_right)

    def child(self, node: Node, split: Split, is_left: bool) -> Node:
        rows = (node.items[0] >> 1).astype(np.int64)
        sides = split.sends_left(self.binned.table.column_keys(split.column, rows), self.binned)
        self.scratch.marks["sides"][rows] = sides
        return self._keep_side(node, int(is_left), int(np.count_nonzero(sides == is_left)))

    def cost_of(self, tree: Split | None, node: Node) -> int:
        if tree is None:
            return self.bound(node.totals, 0)
        left = self.cost_of(tree.left, self.child(node, tree, True))
        return left + self.cost_of(tree.right, self.child(node, tree, False)) + 1

    def bound(self, totals: np.ndarray, depth: int) -> int:
        """Under the cost of every tree, since a leaf gets only one class right."""
        weights = sorted(filter(None, totals.tolist()), reverse=True)
        n_leaves = min(len(weights), 1 << min(depth, 31))
        return sum(weights[n_leaves:]) * self.unit + n_leaves - 1
