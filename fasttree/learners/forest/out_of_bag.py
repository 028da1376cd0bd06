"""Judging each tree on the training rows that its bag left out."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from fasttree.data import Table
from fasttree.data.weights import check_sample_weight
from fasttree.growth.bags import Bags
from fasttree.learners.estimator import r_squared
from fasttree.model.class_head import ClassHead
from fasttree.model.ensemble import Ensemble, Model
from fasttree.model.head import Head
from fasttree.model.tree import Tree
from fasttree.prediction.predictor import Predictor
from fasttree.prediction.walkers import Wanted
from fasttree.runtime import parameters
from fasttree.runtime.limits import require_memory
from fasttree.runtime.threads import Team

_KEYS_AT_ONCE = 250_000
_LEAST_ROWS_AT_ONCE = 1_024


def require_room_for_scores(n_rows: int, head: Head) -> None:
    """For `OutOfBag.scores`, before any tree is grown."""
    things, width = "classes" if isinstance(head, ClassHead) else "outputs", head.n_outputs
    job, fix = "Out-of-bag scores for {} rows and {} " + things, "Set oob_score=False."
    require_memory(16 * n_rows * width, job, n_rows, width, fix=fix)


class OutOfBag:
    """`seeds` are those of the trees' bags, and `row_weights` say how much each row counts."""

    def __init__(
        self, model: Model, table: Table, bags: Bags, sample_weight: Any, team: Team
    ) -> None:
        self._n_levels, self._head = model.schema.n_levels, model.head
        self._table, self._bags, self._labels, self._team = table, bags, bags.labels, team
        self._targets, self._is_weighted = bags.targets, sample_weight is not None
        self.row_weights = np.broadcast_to(1.0, table.n_rows)
        if self._is_weighted:
            weights = check_sample_weight(sample_weight, table.n_rows)
            self.row_weights = weights / weights.max()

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
        """For `_merit`: a classifier's tree gives its label."""
        head = replace(self._head, is_soft=False) if self._targets is None else self._head
        return self._predictor(tree, head)

    def _blocks(
        self, predictor: Predictor, rows: np.ndarray, least: int = _LEAST_ROWS_AT_ONCE
    ) -> Iterator[tuple[np.ndarray, ...]]:
        size = max(_KEYS_AT_ONCE // (len(predictor.used_columns) + 1), least)
        for block in np.array_split(rows, -(-len(rows) // size)) if len(rows) else ():
            self._team.check()
            yield block, predictor.read_keys(self._table, block)

    @cached_property
    def _per_variance(self) -> np.ndarray:
        """By output, what a squared error takes from the mean R². A constant one has no errors."""
        assert self._targets is not None
        means = np.average(self._targets, 1, self.row_weights, keepdims=True)
        variances = np.average((self._targets - means) ** 2, 1, self.row_weights)
        return 1 / np.where(variances > 0, variances * len(variances), np.inf)

    def _merit(self, predictor: Predictor, rows: np.ndarray, keys: np.ndarray) -> float:
        """The rows' accuracy or R², times their weight."""
        outputs = predictor.walk_keys(self._table, keys, Wanted.SUMS)
        if self._targets is None:
            each = outputs[np.arange(len(rows)), self._labels[rows]]
        else:
            each = 1 - ((outputs - self._targets.T[rows]) ** 2 * self._per_variance).sum(axis=1)
        return float((each * self.row_weights[rows]).sum())

    def _merit_by(self, scoring: Any) -> Callable[[Predictor, np.ndarray, np.ndarray], float]:
        """As `_merit`, for a score that the user chose."""
        score, true = _scorer_of_outputs(scoring, self._head), self._true_answers()

        def merit(predictor: Predictor, rows: np.ndarray, keys: np.ndarray) -> float:
            outputs, weights = (
                predictor.walk_keys(self._table, keys, Wanted.SUMS),
                self.row_weights[rows],
            )
            options = {"sample_weight": weights} if self._is_weighted else {}
            return score(outputs, true[rows], **options) * weights.sum()

        return merit

    def _true_answers(self) -> np.ndarray:
        head, targets = self._head, self._targets
        return head.classes[self._labels] if targets is None else head.predictions(targets.T)

    def scores(self, model: Ensemble, seeds: np.ndarray, oob_score: Any) -> dict[str, Any]:
        """The fitted attributes that the parameter `oob_score` asks for."""
        if not oob_score:
            return {}
        outputs = self._outputs(model.trees, seeds, model.tree_weights)
        rows, has_classes = np.flatnonzero(~np.isnan(outputs[:, 0])), self._targets is None
        true, predicted = self._true_answers()[rows], self._head.predictions(outputs[rows], 0.0)
        if not len(rows):
            message = "No row was out of bag, so oob_score_ is NaN. Grow more trees."
            warnings.warn(message, stacklevel=3)
            score = np.nan
        elif callable(oob_score):
            score = oob_score(true, predicted)
        elif has_classes:
            score = float(np.average(true == predicted, weights=self.row_weights[rows]))
        else:
            score = r_squared(true, predicted, self.row_weights[rows])
        if has_classes:
            return {"oob_score_": score, "oob_decision_function_": outputs}
        return {"oob_score_": score, "oob_prediction_": self._head.predictions(outputs)}

    def accuracies(self, trees: Sequence[Tree], seeds: np.ndarray) -> np.ndarray:
        """NaN for a tree that left no row out."""

        def judge(tree: Tree, rows: np.ndarray, seed: int) -> float:
            predictor, total = self._voter(tree), self.row_weights[rows].sum()
            right = sum(self._merit(predictor, *block) for block in self._blocks(predictor, rows))
            return right / total if total else np.nan

        return np.fromiter(self._each_tree(judge, trees, seeds), np.float64, len(trees))

    def _outputs(
        self, trees: Sequence[Tree], seeds: np.ndarray, tree_weights: np.ndarray
    ) -> np.ndarray:
        """Each row's, from the trees that left it out; NaN where none did."""

        def judge(tree: Tree, rows: np.ndarray, seed: int) -> list[tuple[np.ndarray, np.ndarray]]:
            predictor = self._predictor(tree, self._head)
            blocks = self._blocks(predictor, rows)
            return [
                (block, predictor.walk_keys(self._table, keys, Wanted.SUMS))
                for block, keys in blocks
            ]

        sums = np.zeros((self._table.n_rows, self._head.n_outputs))
        totals = np.zeros((self._table.n_rows, 1))
        for weight, blocks in zip(tree_weights, self._each_tree(judge, trees, seeds), strict=True):
            for rows, votes in blocks:
                sums[rows] += weight * votes
                totals[rows] += weight
        with np.errstate(invalid="ignore"):
            return sums / totals

    def score_drops(self, trees: Sequence[Tree], seeds: np.ndarray, scoring: Any) -> np.ndarray:
        """[tree, column] score lost by shuffling the column; NaN where no row was left out."""
        merit = self._merit if scoring is None else self._merit_by(scoring)
        # A score such as the AUC is no sum over rows, so it needs them all at once.
        least = _LEAST_ROWS_AT_ONCE if scoring is None else self._table.n_rows

        def judge(tree: Tree, rows: np.ndarray, seed: int) -> np.ndarray:
            alone, drops = self._head.alone(), np.zeros(tree.n_features)
            predictor = self._voter(tree) if scoring is None else self._predictor(tree, alone)
            generator = np.random.default_rng(seed)
            # Blocks of rows in random order, so that a shuffle within one is as good as any.
            for block, keys in self._blocks(predictor, generator.permutation(rows), least):
                before = merit(predictor, block, keys)
                for values, column in zip(keys, predictor.used_columns, strict=False):
                    true_values = values.copy()
                    generator.shuffle(values)
                    drops[column] += before - merit(predictor, block, keys)
                    values[:] = true_values
            return drops / (self.row_weights[rows].sum() or np.nan)

        return np.array(list(self._each_tree(judge, trees, seeds)))


class _Answers(BaseEstimator):
    """Stands in for a tree before a scorer: the rows that it is given are that tree's outputs."""

    def __init__(self, head: Any) -> None:
        self.head = head

    def predict(self, outputs: np.ndarray) -> np.ndarray:
        return self.head.predictions(outputs, 0.0)


class _Numbers(RegressorMixin, _Answers):
    pass


class _Classes(ClassifierMixin, _Answers):
    @property
    def classes_(self) -> np.ndarray:
        return self.head.classes

    def predict_proba(self, outputs: np.ndarray) -> np.ndarray:
        return outputs


def _scorer_of_outputs(scoring: Any, head: Head) -> Callable[..., float]:
    """A function of [row, output] probabilities or numbers, the true y, and any `sample_weight`."""
    from sklearn.metrics import get_scorer, get_scorer_names  # slower to import than a small fit

    is_name = isinstance(scoring, str) and scoring in get_scorer_names()
    # Any other callable may expect a real tree and real rows.
    if not is_name and not isinstance(scoring, type(get_scorer("r2"))):
        wanted = "None, a name in sklearn.metrics.get_scorer_names(), or a result of make_scorer"
        raise parameters.refuse("scoring", scoring, wanted)
    answers = _Classes(head) if isinstance(head, ClassHead) else _Numbers(head)
    return partial(get_scorer(scoring), answers)
