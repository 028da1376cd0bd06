"""From what the kernels find in a node to `Split`s."""

from typing import Any, NamedTuple

import numpy as np

from fasttree.optimal.problem import Problem
from fasttree.optimal.splits import Split, read_keys
from fasttree_kernels.columns import MISSING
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
    """A tree of two levels, less its stumps' cuts. Few are ever used, so few are finished."""

    cut: Cut
    left_column: int  # -1 for a leaf
    right_column: int


def _split_at(problem: Problem, column: int, row: int, with_missing: int) -> Split:
    """The split whose last value on the left is that row's."""
    key = int(read_keys(problem.binned, column, np.array([row], np.int64))[0])
    return Split(column, key, bool(with_missing) or key == MISSING)


def joined(
    problem: Problem, node: Node, cut: Cut, left: Split | None, right: Split | None
) -> Split:
    row = int(node.items[cut.column, cut.stop - 1]) >> 1
    return _split_at(problem, cut.column, row, cut.with_missing)._replace(left=left, right=right)


def find_stump(problem: Problem, node: Node, column: int, side: int) -> tuple[int, Split]:
    """Among the rows marked `side`: the weight that a column's best stump gets right, and it."""
    counts = np.zeros((3, problem.n_classes), np.int64)
    correct, row, with_missing = best_stump(problem.scratch, node, column, side, counts)
    return correct, _split_at(problem, column, row, with_missing)


def finished(problem: Problem, node: Node, tree: Split | Sketch | None) -> Split | None:
    if not isinstance(tree, Sketch):
        return tree
    mark_cut(problem.scratch, node, *tree.cut)
    left, right = (
        find_stump(problem, node, column, side)[1] if column >= 0 else None
        for column, side in ((tree.left_column, 1), (tree.right_column, 0))
    )
    return joined(problem, node, tree.cut, left, right)
