"""From what the kernels find in a node to `Split`s."""

from typing import Any, NamedTuple

import numpy as np

from fasttree.learners.optimal.problem import ANY_SIZE, LeafSize, Problem
from fasttree.learners.optimal.splits import Split
from fasttree_kernels.data.columns import MISSING
from fasttree_kernels.optimal.nodes import Node, mark_cut
from fasttree_kernels.optimal.shallow import best_stump


class Cut(NamedTuple):
    """By positions among a node's items, as in `fasttree_kernels.optimal.nodes`."""

    column: int
    first: int
    stop: int
    with_missing: int

    @classmethod
    def of(cls, trial: Any) -> "Cut":
        return cls(*(int(trial[name]) for name in ("column", "first", "cut", "with_missing")))


class Sketch(NamedTuple):
    """A tree of depth 2, less its stumps' cuts. Few are ever used, so few are finished."""

    cut: Cut
    left_column: int  # -1 for a leaf
    right_column: int


def split_at(problem: Problem, column: int, row: int, with_missing: int) -> Split:
    """The split whose last value on the left is that row's."""
    key = int(problem.binned.table.column_keys(column, np.array([row], np.int64))[0])
    return Split(column, key, bool(with_missing) or key == MISSING)


def joined(
    problem: Problem, node: Node, cut: Cut, left: Split | None, right: Split | None
) -> Split:
    row = int(node.items[cut.column, cut.stop - 1]) >> 1
    return split_at(problem, cut.column, row, cut.with_missing)._replace(left=left, right=right)


class Stump(NamedTuple):
    correct: int  # the weight that it gets right
    row: int  # of the last value on the left
    with_missing: int


def find_stump(problem: Problem, node: Node, column: int, side: int, least: LeafSize) -> Stump:
    """A column's best, among the rows marked `side`."""
    counts = np.zeros((3, problem.n_classes), np.int64)
    return Stump(*best_stump(problem.scratch, node, column, side, *least, counts))


def _finished_side(problem: Problem, node: Node, column: int, side: int) -> Split | None:
    if column < 0:
        return None
    stump = find_stump(problem, node, column, side, ANY_SIZE)
    return split_at(problem, column, stump.row, stump.with_missing)


def finished(problem: Problem, node: Node, tree: Split | Sketch | None) -> Split | None:
    if not isinstance(tree, Sketch):
        return tree
    mark_cut(problem.scratch, node, *tree.cut)
    left = _finished_side(problem, node, tree.left_column, 1)
    right = _finished_side(problem, node, tree.right_column, 0)
    return joined(problem, node, tree.cut, left, right)
