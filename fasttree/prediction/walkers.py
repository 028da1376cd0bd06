"""Trees packed for one kind of input, and the kernels that take rows down them on one thread."""

from collections.abc import Sequence
from enum import IntEnum
from functools import cached_property
from typing import Any

import numpy as np

from fasttree.model.leaf_values import LeafValues
from fasttree.model.tree import Tree
from fasttree.prediction.crowns import FEWEST_ROWS, Sweeper, choose_crowns
from fasttree.prediction.packing import narrow_scales, pack_trees
from fasttree_kernels.data.binning import sample_keys
from fasttree_kernels.data.columns import COLUMN
from fasttree_kernels.predict.narrow import SCALE, narrow_rows
from fasttree_kernels.predict.short_steps import shorten
from fasttree_kernels.predict.sift import sift
from fasttree_kernels.predict.spread import BLOCK, FORK, PART, Spreading, spread
from fasttree_kernels.predict.steps import MEMBER, WRITTEN_OUT, Packed
from fasttree_kernels.predict.turns import SCRATCH_LONGS, SCRATCH_WORDS, Cells, Source
from fasttree_kernels.predict.walk import walk

FEW_TREES = 4

_CLEAR_LEAD = 1e-4  # of all votes; far more than counts as a tie
_BLOCK_WALKS = 2224  # no power of two, or the scratch's rows collide
_STEPS_PER_TURN, _MOST_TEST_BITS = 5, 24
_KEYS_PER_TREE = 65_536  # made at a time, for up to eight trees: then their steps rule the cache
_FEWEST_ROWS, _MOST_ROWS, _COLUMN_BLOCK = 256, 8192, 1024

_LIKE = {4: np.float32(0), 8: np.float64(0)}
_LIKE_KEYS, _LIKE_NARROW = np.int64(0), np.int32(0)
_UNSWEPT = np.zeros((0, 0), np.uint8), np.zeros((0, 0), np.int64)
_NO_SOURCE = np.zeros(0, COLUMN), 0, *_UNSWEPT
_NO_LABELS, _NO_WEIGHTS, _NO_LEADS = np.zeros(0, np.uint16), np.zeros(0), np.zeros(0)


class Wanted(IntEnum):
    LEAVES = 0  # [row, tree]
    SUMS = 1  # [row, output]
    VOTES = 2  # sums of values from 0 to 1, which need only be right in which is the largest


def read_keys(columns: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """[column, row] keys. Leaves read the first column, so there is always one."""
    keys = np.empty((len(columns) or 1, len(rows)), np.int64)
    sample_keys(columns, rows, keys)
    return keys


def _cells_of(matrix: np.ndarray, n_rows: int) -> Cells:
    row_stride, column_stride = matrix.strides
    return matrix.ctypes.data, n_rows, row_stride, column_stride


def _branch_shares(tree: Tree) -> np.ndarray:
    """Each node's part of its parent's training weight."""
    weights = tree.node_weights
    return np.append(1.0, weights[1:] / np.maximum(weights[tree.parents[1:]], 1))


def _steps_per_turn(trees: Sequence[Tree]) -> int:
    """The number that wastes least, where a check for a leaf costs about as much as a step."""
    if len(trees) > 1:
        return _STEPS_PER_TURN
    tree, choices = trees[0].copy(), np.arange(1, 2 * _STEPS_PER_TURN + 1)
    rows_by_depth = np.bincount(tree.depths[tree.leaves], tree.leaf_rows)
    n_turns = np.ceil(np.arange(len(rows_by_depth)) / choices[:, np.newaxis])
    return int(choices[np.argmin((choices + 1) * (n_turns @ rows_by_depth))])


def _test_bits(n_columns: int) -> int:
    """For a column's number and three flags. The fewer, the longer the leaps that fit."""
    return min(max(n_columns - 1, 0).bit_length() + 3, _MOST_TEST_BITS)


class Walker:
    def __init__(
        self,
        trees: Sequence[Tree],
        leaf_values: LeafValues,
        n_levels: np.ndarray,
        used_columns: np.ndarray,
        spaces: np.ndarray | None,
    ) -> None:
        self._trees, self._n_outputs = trees, leaf_values.n_outputs
        entries, table, weights, first_outputs = leaf_values
        if leaf_values.width <= WRITTEN_OUT:
            table = leaf_values.by_entry()
        steps, level_sets, roots = pack_trees(trees, entries, n_levels, used_columns, spaces)
        members = np.empty(len(trees), MEMBER)
        members["root"], members["weight"] = roots, weights
        members["first_output"] = 0 if first_outputs is None else first_outputs
        self._scales, n_columns = np.zeros(0, SCALE), len(n_levels)
        if spaces is not None:
            self._scales, n_columns = narrow_scales(n_levels[used_columns], spaces), len(spaces)
        shorts = np.empty(len(steps), np.int64)
        test_bits = _test_bits(n_columns)
        shorten(steps, self._scales, test_bits, shorts)
        per_turn = _steps_per_turn(trees)
        self.packed = Packed(steps, shorts, test_bits, level_sets, members, table, per_turn)

    def _walk(self, cells: Cells, like: Any, source: Source, wanted: Wanted) -> np.ndarray:
        if wanted:
            out = np.zeros((cells[1], self._n_outputs))
        else:
            out = np.empty((cells[1], len(self._trees)), np.int64)
        leads = self._safe_leads if wanted is Wanted.VOTES else _NO_LEADS
        longs = np.empty((SCRATCH_LONGS, _BLOCK_WALKS), np.int64)
        words = np.empty((SCRATCH_WORDS, _BLOCK_WALKS), np.int32)
        walk(
            self.packed, cells, like, source, leads, np.empty(len(out), np.int64), longs, words, out
        )
        return out

    @cached_property
    def _safe_leads(self) -> np.ndarray:
        """By tree, a lead that it and the later ones cannot undo; infinite if none can be had."""
        to_come = np.cumsum(self.packed.members["weight"][::-1])[::-1]
        leads = to_come + _CLEAR_LEAD * to_come[0]
        return np.where(leads < to_come[0] - to_come, leads, np.inf)

    def _spread_sums(self, cells: Cells, like: Any) -> np.ndarray:
        out = np.zeros((cells[1], self._n_outputs))
        spread(self.packed, self._spreading(_NO_LABELS, _NO_WEIGHTS), cells, like, out)
        return out

    def _spreading(self, labels: np.ndarray, weights: np.ndarray) -> Spreading:
        stack = np.empty(max(tree.node_count for tree in self._trees), PART)
        return Spreading(self._forks, labels, weights, stack, np.empty((2, BLOCK), np.int64))

    @cached_property
    def _forks(self) -> np.ndarray:
        forks = np.empty(len(self.packed.steps), FORK)
        forks["n_children"] = np.concatenate([tree.n_children for tree in self._trees])
        forks["share"] = np.concatenate([_branch_shares(tree.copy()) for tree in self._trees])
        return forks


class FloatWalker(Walker):
    """Reads the user's own matrix in place, and only where it is tested."""

    def walk(self, matrix: np.ndarray, wanted: Wanted) -> np.ndarray:
        cells, like = _cells_of(matrix, len(matrix)), _LIKE[matrix.itemsize]
        if wanted and self._trees[0].spreads_missing:
            return self._spread_sums(cells, like)
        return self._walk(cells, like, _NO_SOURCE, wanted)


class KeyWalker(Walker):
    """Turns the used columns of any table into keys, at most `most_rows` rows at a time."""

    def __init__(
        self,
        trees: Sequence[Tree],
        leaf_values: LeafValues,
        n_levels: np.ndarray,
        used_columns: np.ndarray,
        spaces: np.ndarray,
        for_few_rows: bool = False,
    ) -> None:
        super().__init__(trees, leaf_values, n_levels, used_columns, spaces)
        self._width = len(spaces) or 1  # leaves read the first column
        self._n_levels, self._used_columns = n_levels, used_columns
        n_rows = _KEYS_PER_TREE * min(len(trees) + 1, 8) // self._width
        # Keys are made faster by column, and read faster by row, which many trees do often.
        self._by_column = len(trees) <= FEW_TREES and not for_few_rows
        self.most_rows = max(min(n_rows, _MOST_ROWS) if self._by_column else n_rows, _FEWEST_ROWS)
        self.most_rows |= 16  # so that the columns do not collide in the cache

    def walk(self, columns: np.ndarray, start: int, stop: int, wanted: Wanted) -> np.ndarray:
        if stop - start > self.most_rows:
            firsts = range(start, stop, self.most_rows)
            ends = [*firsts[1:], stop]
            return np.concatenate(
                [self.walk(columns, *rows, wanted) for rows in zip(firsts, ends, strict=True)]
            )
        if wanted and self._trees[0].spreads_missing:
            keys = read_keys(columns, np.arange(start, stop))
            return self._spread_sums(_cells_of(keys.T, stop - start), _LIKE_KEYS)
        swept = _UNSWEPT
        if wanted and stop - start >= FEWEST_ROWS and (sweeper := self._sweeper):
            if sweeper.terms is not None:
                return sweeper.sums(columns, start, stop)
            swept = sweeper.labels(columns, start, stop), sweeper.exits
        keys = self._narrow_keys(columns, start, stop)
        source = columns, start, *swept
        return self._walk(_cells_of(keys, stop - start), _LIKE_NARROW, source, wanted)

    def _narrow_keys(self, columns: np.ndarray, start: int, stop: int) -> np.ndarray:
        """[row, used column]"""
        if self._by_column:
            keys = np.empty((self.most_rows, self._width), np.int32, "F")
            block = min(stop - start, _COLUMN_BLOCK)
        else:
            keys, block = np.empty((stop - start, self._width), np.int32), _FEWEST_ROWS
        strides = keys.strides[0] // keys.itemsize, keys.strides[1] // keys.itemsize
        scratch = np.empty((2, block), np.int64)
        narrow_rows(columns, self._scales, start, stop, scratch, keys.ravel("K"), strides)
        return keys

    @cached_property
    def _sweeper(self) -> Sweeper | None:
        crowns = None if self._by_column else choose_crowns(self._trees, self._n_levels)
        return Sweeper(self.packed, crowns, self._n_levels[self._used_columns]) if crowns else None

    def sift(self, columns: np.ndarray, start: int, stop: int) -> np.ndarray:
        """The same leaves as `walk` gives, faster for many rows and one binary tree."""
        stack = np.empty((self._trees[0].max_depth + 1, 3), np.int64)
        leaves, scratch = np.empty(stop - start, np.int64), np.empty((2, stop - start), np.int64)
        sift(self.packed, columns, start, scratch, stack, leaves)
        return leaves[:, np.newaxis]

    def spread_weights(
        self, keys: np.ndarray, labels: np.ndarray, weights: np.ndarray, out: np.ndarray
    ) -> None:
        """Add the rows' weights to the [node, label] sums of all the leaves that they reach."""
        cells = _cells_of(keys.T, len(labels))
        spread(self.packed, self._spreading(labels, weights), cells, _LIKE_KEYS, out)
