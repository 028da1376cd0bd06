"""Which walk takes a table's rows down one tree or many, and on how many threads."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from fasttree.data import Table
from fasttree.data.key_spaces import key_spaces
from fasttree.data.table import describe_keys
from fasttree.model.leaf_values import LeafValues
from fasttree.model.tree import Tree
from fasttree.prediction.crowns import FEWEST_ROWS
from fasttree.prediction.sparse_rows import map_blocks
from fasttree.prediction.walkers import FEW_TREES, FloatWalker, KeyWalker, Wanted, read_keys
from fasttree.runtime.threads import Team, count_threads, even_ranges

_FEW_WALKS = 16_000  # are done at once, with no plan
_STEPS_PER_THREAD = 80_000  # the least that pays for waking a thread
_HEAD_START = 30_000  # the caller's steps while others wake; if it ended first, it too would sleep
_MANY_ROWS, _LONG_ROW, _MISS_COST = 4_000, 1024, 4  # so many rows of such bytes slow each step
_WALKS_PER_CALL = 4_000_000  # the most that is done between checks for Ctrl-C
_SUMS_PER_CALL = 4_000_000  # so that labels never need all the rows' sums at once
_REREAD_BYTES = 2**20  # of a matrix, at a time, so that they stay in cache from tree to tree
_SIFTED_ROWS = 32_768
# In steps of a walk: starting and ending one, making a key, sifting at a node, and coming back to
# a row of a matrix, per byte of it.
_START_COST, _KEY_COST, _NODE_COST, _REREAD_COST = 2, 0.5, 35, 1 / 100

Finish = Callable[[np.ndarray], np.ndarray]


class Predictor:
    """Finds leaves and, given `leaf_values`, adds them up.

    In trees that spread missing values, sums come from all the leaves that a row reaches in part,
    while "its leaf" is the one down the heaviest branches.
    """

    def __init__(
        self, trees: Sequence[Tree], n_levels: np.ndarray, leaf_values: LeafValues | None = None
    ) -> None:
        is_used = np.zeros(len(n_levels), np.bool_)
        for tree in trees:
            is_used[tree.split_columns] = True
        self._trees, self.used_columns = trees, np.flatnonzero(is_used)
        if leaf_values is None:
            entries = [np.zeros(1, np.int64)] * len(trees)
            leaf_values = LeafValues(entries, np.zeros((0, 0)), np.ones(len(trees)))
        self._n_outputs = leaf_values.n_outputs
        self._model = trees, leaf_values, n_levels, self.used_columns
        # Thresholds are packed for the dtypes that come, which need not be those of the fit.
        self._key_walkers: dict[tuple[bytes, bool], KeyWalker] = {}

    def map_rows(
        self, table: Table, finish: Finish, n_jobs: int | None, wanted: Wanted = Wanted.LEAVES
    ) -> np.ndarray:
        """`finish` of what is `wanted` of the rows, a part at a time."""
        n_rows, n_walks = table.n_rows, table.n_rows * len(self._trees)
        least_calls = n_rows * self._n_outputs // _SUMS_PER_CALL if wanted else 0
        matrix, step_cost = table.matrix, 1
        if matrix is not None and n_rows >= _MANY_ROWS and matrix.strides[0] > _LONG_ROW:
            step_cost = _MISS_COST
        if n_walks * step_cost < _FEW_WALKS and not least_calls and matrix is not None:
            return finish(self._float_walker.walk(matrix, wanted))
        if n_walks < _FEW_WALKS and not least_calls and n_rows < FEWEST_ROWS:
            columns, spaces = table.columns_at(self.used_columns)
            walker = self._key_walker(columns, spaces, for_few_rows=True)
            return finish(walker.walk(columns, 0, n_rows, wanted))
        steps_per_row = len(self._trees) * round(self._mean_depth + 1) * step_cost
        team = Team(max(1, min(count_threads(n_jobs), n_rows * steps_per_row // _STEPS_PER_THREAD)))
        walk, most_rows = self._choose_walk(table, wanted, team.size)
        n_calls = max(n_walks // _WALKS_PER_CALL, n_rows // most_rows, least_calls)
        head_start = _HEAD_START // steps_per_row if team.size > 1 else 0
        ranges = even_ranges(head_start, n_rows, team.size * (1 + n_calls // team.size))
        ranges[0] = 0, ranges[0][1]
        return team.fill_rows(lambda start, stop: finish(walk(start, stop)), ranges)

    def map_sparse_rows(
        self, csr: Any, finish: Finish, n_jobs: int | None, wanted: Wanted
    ) -> np.ndarray:
        """As `map_rows`, for a CSR matrix."""
        walker, place_of = self._walker_of_used

        def walk(block: np.ndarray) -> np.ndarray:
            return finish(walker.walk(block, wanted))

        return map_blocks(walk, csr, place_of, len(self.used_columns) or 1, n_jobs)

    @cached_property
    def _walker_of_used(self) -> tuple[FloatWalker, np.ndarray]:
        """One for a matrix of only the used columns, and each column's place in that, or -1."""
        trees, leaf_values, n_levels, used = self._model
        places, place_of = np.arange(len(used)), np.full(len(n_levels), -1, np.int32)
        place_of[used] = places
        trees = [replace(tree, split_columns=place_of[tree.split_columns]) for tree in trees]
        return FloatWalker(trees, leaf_values, n_levels[used], places, None), place_of

    def _choose_walk(
        self, table: Table, wanted: Wanted, n_threads: int
    ) -> tuple[Callable[[int, int], np.ndarray], int]:
        """A function of a range of rows, and the most rows that it should get."""
        matrix, n_columns = table.matrix, len(self.used_columns)
        sifts = not wanted and self._sifting_pays(table.n_rows // n_threads, matrix)
        # Turning floats into keys pays where many trees read them.
        has_many = table.n_rows >= FEWEST_ROWS and len(self._trees) > max(
            FEW_TREES, n_columns // 12
        )
        if matrix is not None and not (sifts or has_many):
            floats, most_rows = self._float_walker, _WALKS_PER_CALL
            if len(self._trees) > FEW_TREES:
                most_rows = max(_REREAD_BYTES // matrix[0].nbytes, FEWEST_ROWS)
            return lambda start, stop: floats.walk(matrix[start:stop], wanted), most_rows
        columns = table.columns.take(self.used_columns)
        keys = self._key_walker(columns)
        if sifts:
            return lambda start, stop: keys.sift(columns, start, stop), _SIFTED_ROWS
        return lambda start, stop: keys.walk(columns, start, stop, wanted), keys.most_rows

    def _sifting_pays(self, n_rows: int, matrix: np.ndarray | None) -> bool:
        """For the leaves of so many rows. It saves making keys, and pays for each node reached."""
        tree, n_rows = self._trees[0], min(n_rows, _SIFTED_ROWS)
        if len(self._trees) > 1 or tree.is_multiway or n_rows < FEWEST_ROWS:
            return False
        n_reached = min(tree.node_count, 0.65 * math.sqrt(tree.node_count * n_rows))
        cost = _NODE_COST * n_reached / n_rows
        if matrix is None:
            return cost < _START_COST + _KEY_COST * len(self.used_columns)
        # A walk reads a matrix in place too, and each row from the cache once it is there.
        return cost + _REREAD_COST * self._mean_depth * abs(matrix.strides[0]) < _START_COST

    @cached_property
    def _mean_depth(self) -> float:
        """Of the first tree's training rows."""
        tree = self._trees[0].copy()
        return float(tree.depths[tree.leaves] @ (tree.leaf_rows / max(tree.leaf_rows.sum(), 1)))

    @cached_property
    def _float_walker(self) -> FloatWalker:
        return FloatWalker(*self._model, None)

    def _key_walker(
        self, used: np.ndarray, spaces: np.ndarray | None = None, for_few_rows: bool = False
    ) -> KeyWalker:
        spaces = key_spaces(used) if spaces is None else spaces
        form = spaces.tobytes(), for_few_rows and len(self._trees) <= FEW_TREES
        if (walker := self._key_walkers.get(form)) is None:
            walker = self._key_walkers[form] = KeyWalker(*self._model, spaces, form[1])
        return walker

    def key_walker(self, table: Table) -> KeyWalker:
        """The trees, for this table's `used_columns` as keys."""
        return self._key_walker(table.columns.take(self.used_columns))

    def no_rows(self, wanted: Wanted) -> np.ndarray:
        """What `finish` would be given for an empty table."""
        if wanted:
            return np.zeros((0, self._n_outputs))
        return np.zeros((0, len(self._trees)), np.int64)

    def read_keys(self, table: Table, rows: np.ndarray) -> np.ndarray:
        """[used column, row] keys."""
        return read_keys(table.columns.take(self.used_columns), rows)

    def walk_keys(self, table: Table, keys: np.ndarray, wanted: Wanted) -> np.ndarray:
        """For keys that `read_keys` gave for this table."""
        columns = describe_keys(keys[: len(self.used_columns)])
        return self.key_walker(table).walk(columns, 0, keys.shape[1], wanted)

    def weigh_leaves(
        self,
        table: Table,
        labels: np.ndarray,
        weights: np.ndarray,
        n_labels: int,
        n_jobs: int | None,
    ) -> np.ndarray:
        """The [node, label] weight of the rows that end at each leaf of the only tree."""
        (tree,), rows, walker = self._trees, np.flatnonzero(weights), self.key_walker(table)
        parts = np.array_split(rows, 1 + len(rows) // walker.most_rows)
        out = np.zeros((tree.node_count, n_labels))
        if tree.spreads_missing:  # on one thread, since the order of the sums shows in them
            for part in parts:
                walker.spread_weights(self.read_keys(table, part), labels[part], weights[part], out)
            return out

        def find(part: np.ndarray) -> np.ndarray:
            return self.walk_keys(table, self.read_keys(table, part), Wanted.LEAVES)[:, 0]

        leaves = np.concatenate(Team(count_threads(n_jobs)).map(find, zip(parts)))
        np.add.at(out.ravel(), leaves * n_labels + labels[rows], weights[rows])
        return out
