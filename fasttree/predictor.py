"""The walk of a table's rows down one tree or many, on as many threads as pay."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from fasttree.inputs import Table
from fasttree.key_spaces import key_spaces
from fasttree.leaves import Ballots
from fasttree.packing import pack_trees
from fasttree.threads import Team, count_threads, even_ranges
from fasttree.tree import Tree
from fasttree_kernels import sweep
from fasttree_kernels.binning import sample_keys
from fasttree_kernels.spread import FORK, PART, Spreading, spread
from fasttree_kernels.walk import BLOCK, SCRATCH_ROWS, Packed, walk

_WALKS_PER_THREAD = 8_000  # the least that pays for waking a thread
_WALKS_PER_CALL = 2_000_000  # the most that is done between checks for Ctrl-C
_KEYS_PER_CALL = 65_536  # so that they stay in cache until they are read
_FEW_TREES = 4
_LOPSIDED_BITS = 4.5  # of `_leaf_entropy`; under it, sweeping beats walking
_LIKE = {4: np.float32(0), 8: np.float64(0)}
_LIKE_KEYS = np.int64(0)
_NO_LABELS, _NO_WEIGHTS = np.zeros(0, np.uint16), np.zeros(0)


def _cells_of(keys: np.ndarray) -> tuple[int, int, int, int]:
    return keys.ctypes.data, keys.shape[1], keys.strides[1], keys.strides[0]


def _leaf_entropy(tree: Tree) -> float:
    """Of the leaf that a training row reaches, in bits."""
    shares = tree.leaf_rows / tree.leaf_rows.sum()
    return float(-(shares * np.log2(shares)).sum())


def _branch_shares(tree: Tree) -> np.ndarray:
    """Each node's part of its parent's training weight."""
    weights = tree.counts.sum(axis=1)
    return np.append(1.0, weights[1:] / np.maximum(weights[tree.parents[1:]], 1))


class Predictor:
    """Finds leaves and, given `ballots`, adds up votes.

    In trees that spread missing values, votes come from all the leaves that a row reaches in part,
    while "its leaf" is the one down the heaviest branches.
    """

    def __init__(
        self, trees: Sequence[Tree], n_levels: np.ndarray, ballots: Ballots | None = None
    ) -> None:
        self._trees, self._n_levels = trees, n_levels
        self._ballots = ballots or Ballots([0] * len(trees), np.ones(len(trees)), np.zeros((0, 0)))
        is_used = np.zeros(len(n_levels), np.bool_)
        for tree in trees:
            is_used[tree.split_columns] = True
        self.used_columns = np.flatnonzero(is_used)
        # Thresholds are packed for the dtypes that come, which need not be those of the fit.
        self._packed: dict[bytes | None, Packed] = {}

    def map_rows(
        self,
        table: Table,
        finish: Callable[[np.ndarray], np.ndarray],
        n_jobs: int | None,
        votes: bool = False,
    ) -> np.ndarray:
        """`finish` of the rows' [row, tree] leaves or [row, class] votes, a part at a time."""
        n_rows, n_walks = table.n_rows, table.n_rows * len(self._trees)
        if n_walks < 2 * _WALKS_PER_THREAD and table.matrix is not None:
            return finish(self._walk_matrix(table.matrix, votes))
        team = Team(max(1, min(count_threads(n_jobs), n_walks // _WALKS_PER_THREAD)))
        sweeps = votes and n_rows >= sweep.ROWS and self._is_lopsided
        matrix = None if sweeps else table.matrix
        # Several calls a thread, so that one that wakes late holds nobody up.
        n_calls = max(n_walks // _WALKS_PER_CALL, 2 * (team.size - 1))
        if matrix is None:
            # A forest is itself too large for the cache, so it is read as seldom as possible.
            n_keys = _KEYS_PER_CALL * (1 if sweeps else min(len(self._trees), _FEW_TREES))
            n_calls = max(n_calls, n_rows // max(n_keys // (len(self.used_columns) + 1), BLOCK))
        self._packed_in(self._spaces(table) if matrix is None else None)  # once, not by each thread

        def find(start: int, stop: int) -> np.ndarray:
            if sweeps:
                return finish(self._sweep(table, start, stop))
            if matrix is not None:
                return finish(self._walk_matrix(matrix[start:stop], votes))
            keys = self.read_keys(table, np.arange(start, stop))
            return finish(self.walk_keys(table, keys, votes))

        parts = team.map(find, even_ranges(0, n_rows, team.size * (1 + n_calls // team.size)))
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    @cached_property
    def narrowed(self) -> tuple["Predictor", np.ndarray]:
        """One for a matrix of only the used columns, and each column's place in that, or -1."""
        used, place_of = self.used_columns, np.full(len(self._n_levels), -1, np.int32)
        place_of[used] = np.arange(len(used))
        trees = [replace(tree, split_columns=place_of[tree.split_columns]) for tree in self._trees]
        return Predictor(trees, self._n_levels[used], self._ballots), place_of

    def no_rows(self, votes: bool) -> np.ndarray:
        """What `finish` would be given for an empty table."""
        if votes:
            return np.zeros((0, self._trees[0].n_classes))
        return np.zeros((0, len(self._trees)), np.int64)

    @cached_property
    def _is_lopsided(self) -> bool:
        """Whether the trees are binary, and many enough to pay for turning floats into keys."""
        trees = self._trees
        if any(tree.is_multiway or tree.spreads_missing for tree in trees):
            return False
        is_many = len(trees) > max(_FEW_TREES, len(self.used_columns) // 4)
        return is_many and sum(map(_leaf_entropy, trees)) < _LOPSIDED_BITS * len(trees)

    def _sweep(self, table: Table, start: int, stop: int) -> np.ndarray:
        rows = np.minimum(np.arange(start, stop + (start - stop) % sweep.ROWS), stop - 1)
        packed, stack = self.packed_for_keys(table), np.empty((sweep.ROWS + 1, 2), np.int64)
        votes = np.zeros((len(rows), packed.shares.shape[1]))
        sweep.sweep(packed, self.read_keys(table, rows), stack, votes)
        return votes[: stop - start]

    def read_keys(self, table: Table, rows: np.ndarray) -> np.ndarray:
        """[used column, row] keys, and then the zeros that leaves read."""
        keys = np.empty((len(self.used_columns) + 1, len(rows)), np.int64)
        sample_keys(table.columns.take(self.used_columns), rows, keys)
        keys[-1] = 0
        return keys

    def walk_keys(self, table: Table, keys: np.ndarray, votes: bool) -> np.ndarray:
        if len(self._trees) > _FEW_TREES:  # row by row, the processor sees what to fetch next
            keys = np.asfortranarray(keys)
        return self._walk(self.packed_for_keys(table), _cells_of(keys), _LIKE_KEYS, votes)

    def packed_for_keys(self, table: Table) -> Packed:
        """The trees, for this table's `used_columns` as keys."""
        return self._packed_in(self._spaces(table))

    def weigh_leaves(
        self, table: Table, labels: np.ndarray, weights: np.ndarray, n_jobs: int | None
    ) -> np.ndarray:
        """The [node, class] weight of the rows that end at each leaf of the only tree."""
        (tree,), rows, packed = self._trees, np.flatnonzero(weights), self.packed_for_keys(table)
        n_calls = 1 + len(rows) // max(_KEYS_PER_CALL // (len(self.used_columns) + 1), BLOCK)
        parts, out = np.array_split(rows, n_calls), np.zeros((tree.node_count, tree.n_classes))
        if tree.spreads_missing:  # on one thread, since the order of the sums shows in them
            for part in parts:
                keys = self.read_keys(table, part)
                spreading = self._spreading(labels[part], weights[part])
                spread(packed, spreading, _cells_of(keys), _LIKE_KEYS, out)
            return out

        def find(part: np.ndarray) -> np.ndarray:
            keys = self.read_keys(table, part)
            return self._walk(packed, _cells_of(keys), _LIKE_KEYS, votes=False)[:, 0]

        leaves = np.concatenate(Team(count_threads(n_jobs)).map(find, zip(parts)))
        np.add.at(out.ravel(), leaves * tree.n_classes + labels[rows], weights[rows])
        return out

    @cached_property
    def _forks(self) -> np.ndarray:
        forks = np.empty(sum(tree.node_count for tree in self._trees), FORK)
        forks["n_children"] = np.concatenate([tree.n_children for tree in self._trees])
        forks["share"] = np.concatenate([_branch_shares(tree.copy()) for tree in self._trees])
        return forks

    def _spreading(self, labels: np.ndarray, weights: np.ndarray) -> Spreading:
        stack = np.empty(max(tree.node_count for tree in self._trees), PART)
        return Spreading(self._forks, labels, weights, stack, np.empty((2, BLOCK), np.int64))

    def _walk_matrix(self, matrix: np.ndarray, votes: bool) -> np.ndarray:
        cells = matrix.ctypes.data, len(matrix), *matrix.strides
        return self._walk(self._packed_in(None), cells, _LIKE[matrix.itemsize], votes)

    def _walk(self, packed: Packed, cells: Any, like: Any, votes: bool) -> np.ndarray:
        if votes:
            out = np.zeros((cells[1], packed.shares.shape[1]))
        else:
            out = np.empty((cells[1], len(packed.roots)), np.int64)
        if votes and self._trees[0].spreads_missing:
            spread(packed, self._spreading(_NO_LABELS, _NO_WEIGHTS), cells, like, out)
        else:
            walk(packed, cells, like, np.empty((SCRATCH_ROWS, BLOCK), np.int64), out)
        return out

    def _spaces(self, table: Table) -> bytes:
        return key_spaces(table.columns.take(self.used_columns)).tobytes()

    def _packed_in(self, spaces: bytes | None) -> Packed:
        """For a float matrix (None), or for the used columns as keys in these spaces."""
        packed = self._packed.get(spaces)
        if packed is None:
            outcomes, weights, shares = self._ballots
            space_of = None if spaces is None else np.frombuffer(spaces, np.uint8)
            trees = pack_trees(self._trees, outcomes, self._n_levels, self.used_columns, space_of)
            packed = self._packed[spaces] = Packed(*trees, weights, shares)
        return packed
