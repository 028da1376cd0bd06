"""Judging each tree on the training rows that its bag left out."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from fasttree.data import Table
from fasttree.growth.bags import Bags
from fasttree.model.leaves import cast_ballots
from fasttree.model.tree import Tree
from fasttree.prediction.predictor import Predictor
from fasttree.runtime.limits import require_memory
from fasttree.runtime.threads import Team

_KEYS_AT_ONCE = 250_000
_LEAST_ROWS_AT_ONCE = 1_024


def require_room_for_scores(n_rows: int, n_classes: int) -> None:
    """For `OutOfBag.probabilities`, before any tree is grown."""
    job, fix = "Out-of-bag scores for {} rows and {} classes", "Set oob_score=False."
    require_memory(16 * n_rows * n_classes, job, n_rows, n_classes, fix=fix)


class OutOfBag:
    """`seeds` are those of the trees' bags, and `row_weights` say how much each row counts."""

    def __init__(
        self,
        table: Table,
        n_levels: np.ndarray,
        labels: np.ndarray,
        row_weights: np.ndarray,
        bags: Bags,
        prior: np.ndarray | None,
        team: Team,
    ) -> None:
        self._table, self._n_levels, self._labels = table, n_levels, labels
        self._row_weights, self._bags, self._prior, self._team = row_weights, bags, prior, team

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

    def _predictor(self, tree: Tree, is_soft: bool) -> Predictor:
        return Predictor(
            [tree], self._n_levels, cast_ballots([tree], self._prior, is_soft, np.ones(1))
        )

    def _blocks(self, predictor: Predictor, rows: np.ndarray) -> Iterator[tuple[np.ndarray, ...]]:
        size = max(_KEYS_AT_ONCE // (len(predictor.used_columns) + 1), _LEAST_ROWS_AT_ONCE)
        for block in np.array_split(rows, -(-len(rows) // size)) if len(rows) else ():
            self._team.check()
            yield block, predictor.read_keys(self._table, block)

    def _weight_right(self, predictor: Predictor, rows: np.ndarray, keys: np.ndarray) -> float:
        votes = predictor.walk_keys(self._table, keys, sums=True)
        return float(
            (votes[np.arange(len(rows)), self._labels[rows]] * self._row_weights[rows]).sum()
        )

    def accuracies(self, trees: Sequence[Tree], seeds: np.ndarray) -> np.ndarray:
        """NaN for a tree that left no row out."""

        def judge(tree: Tree, rows: np.ndarray, seed: int) -> float:
            predictor, total = self._predictor(tree, is_soft=False), self._row_weights[rows].sum()
            right = sum(
                self._weight_right(predictor, *block) for block in self._blocks(predictor, rows)
            )
            return right / total if total else np.nan

        return np.fromiter(self._each_tree(judge, trees, seeds), np.float64, len(trees))

    def probabilities(
        self, trees: Sequence[Tree], seeds: np.ndarray, is_soft: bool, tree_weights: np.ndarray
    ) -> np.ndarray:
        """Each row's, from the trees that left it out; NaN where none did."""

        def judge(tree: Tree, rows: np.ndarray, seed: int) -> list[tuple[np.ndarray, np.ndarray]]:
            predictor = self._predictor(tree, is_soft)
            blocks = self._blocks(predictor, rows)
            return [(block, predictor.walk_keys(self._table, keys, True)) for block, keys in blocks]

        sums = np.zeros((len(self._labels), trees[0].n_classes))
        for weight, blocks in zip(tree_weights, self._each_tree(judge, trees, seeds), strict=True):
            for rows, votes in blocks:
                sums[rows] += weight * votes
        with np.errstate(invalid="ignore"):
            return sums / sums.sum(axis=1, keepdims=True)

    def accuracy_drops(self, trees: Sequence[Tree], seeds: np.ndarray) -> np.ndarray:
        """[tree, column] accuracy lost by shuffling the column; NaN where no row was left out."""

        def judge(tree: Tree, rows: np.ndarray, seed: int) -> np.ndarray:
            predictor, drops = self._predictor(tree, is_soft=False), np.zeros(tree.n_features)
            generator = np.random.default_rng(seed)
            # Blocks of rows in random order, so that a shuffle within one is as good as any.
            for block, keys in self._blocks(predictor, generator.permutation(rows)):
                right = self._weight_right(predictor, block, keys)
                for values, column in zip(keys, predictor.used_columns, strict=False):
                    true_values = values.copy()
                    generator.shuffle(values)
                    drops[column] += right - self._weight_right(predictor, block, keys)
                    values[:] = true_values
            return drops / (self._row_weights[rows].sum() or np.nan)

        return np.array(list(self._each_tree(judge, trees, seeds)))
