"""Judging each tree on the training rows that its bag left out."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fasttree.data import Table
from fasttree.data.weights import check_sample_weight
from fasttree.growth.bags import Bags
from fasttree.model.ensemble import Model
from fasttree.model.head import Head
from fasttree.model.tree import Tree
from fasttree.prediction.predictor import Predictor
from fasttree.runtime.limits import require_memory
from fasttree.runtime.threads import Team

_KEYS_AT_ONCE = 250_000
_LEAST_ROWS_AT_ONCE = 1_024


def require_room_for_scores(n_rows: int, n_classes: int) -> None:
    """For `OutOfBag.outputs`, before any tree is grown."""
    job, fix = "Out-of-bag scores for {} rows and {} classes", "Set oob_score=False."
    require_memory(16 * n_rows * n_classes, job, n_rows, n_classes, fix=fix)


def _row_weights(sample_weight: Any, n_rows: int) -> np.ndarray:
    if sample_weight is None:
        return np.broadcast_to(1.0, n_rows)
    weights = check_sample_weight(sample_weight, n_rows)
    return weights / weights.max()


class OutOfBag:
    """`seeds` are those of the trees' bags, and `row_weights` say how much each row counts."""

    def __init__(
        self, model: Model, table: Table, bags: Bags, sample_weight: Any, team: Team
    ) -> None:
        self._n_levels, self._head = model.schema.n_levels, model.head
        self._table, self._bags, self._labels, self._team = table, bags, bags.labels, team
        self.row_weights = _row_weights(sample_weight, table.n_rows)

    def _each_tree(
        self, judge: Callable, trees: Sequence[Tree], seeds: np.ndarray
    ) -> Iterator[Any]:
        """`judge(tree, rows left out, seed)` in order, a few trees at a time to bound memory."""
        calls = list(zip(trees, seeds.tolist(), strict=False))
        for first in range(0, len(calls), self._team.size):
            yield from self._team.map(
                lambda tree, seed: judge(tree, self._bags.left_out(seed), seed),
                calls[first : first + self._team.size],
            )

    def _predictor(self, tree: Tree, head: Head) -> Predictor:
        return Predictor([tree], self._n_levels, head.leaf_values([tree], np.ones(1)))

    def _voter(self, tree: Tree) -> Predictor:
        return self._predictor(tree, replace(self._head, is_soft=False))

    def _blocks(self, predictor: Predictor, rows: np.ndarray) -> Iterator[tuple[np.ndarray, ...]]:
        size = max(_KEYS_AT_ONCE // (len(predictor.used_columns) + 1), _LEAST_ROWS_AT_ONCE)
        for block in np.array_split(rows, -(-len(rows) // size)) if len(rows) else ():
            self._team.check()
            yield block, predictor.read_keys(self._table, block)

    def _weight_right(self, predictor: Predictor, rows: np.ndarray, keys: np.ndarray) -> float:
        votes = predictor.walk_keys(self._table, keys, sums=True)
        return float(
            (votes[np.arange(len(rows)), self._labels[rows]] * self.row_weights[rows]).sum()
        )

    def accuracies(self, trees: Sequence[Tree], seeds: np.ndarray) -> np.ndarray:
        """NaN for a tree that left no row out."""

        def judge(tree: Tree, rows: np.ndarray, seed: int) -> float:
            predictor, total = self._voter(tree), self.row_weights[rows].sum()
            right = sum(
                self._weight_right(predictor, *block) for block in self._blocks(predictor, rows)
            )
            return right / total if total else np.nan

        return np.fromiter(self._each_tree(judge, trees, seeds), np.float64, len(trees))

    def outputs(
        self, trees: Sequence[Tree], seeds: np.ndarray, tree_weights: np.ndarray
    ) -> np.ndarray:
        """Each row's, from the trees that left it out; NaN where none did."""

        def judge(tree: Tree, rows: np.ndarray, seed: int) -> list[tuple[np.ndarray, np.ndarray]]:
            predictor = self._predictor(tree, self._head)
            blocks = self._blocks(predictor, rows)
            return [(block, predictor.walk_keys(self._table, keys, True)) for block, keys in blocks]

        sums = np.zeros((self._table.n_rows, self._head.n_outputs))
        for weight, blocks in zip(tree_weights, self._each_tree(judge, trees, seeds), strict=True):
            for rows, votes in blocks:
                sums[rows] += weight * votes
        with np.errstate(invalid="ignore"):
            return sums / sums.sum(axis=1, keepdims=True)

    def accuracy_drops(self, trees: Sequence[Tree], seeds: np.ndarray) -> np.ndarray:
        """[tree, column] accuracy lost by shuffling the column; NaN where no row was left out."""

        def judge(tree: Tree, rows: np.ndarray, seed: int) -> np.ndarray:
            predictor, drops = self._voter(tree), np.zeros(tree.n_features)
            generator = np.random.default_rng(seed)
            # Blocks of rows in random order, so that a shuffle within one is as good as any.
            for block, keys in self._blocks(predictor, generator.permutation(rows)):
                right = self._weight_right(predictor, block, keys)
                for values, column in zip(keys, predictor.used_columns, strict=False):
                    true_values = values.copy()
                    generator.shuffle(values)
                    drops[column] += right - self._weight_right(predictor, block, keys)
                    values[:] = true_values
            return drops / (self.row_weights[rows].sum() or np.nan)

        return np.array(list(self._each_tree(judge, trees, seeds)))
