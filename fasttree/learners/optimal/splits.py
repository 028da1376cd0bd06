"""The search's own trees, which are nested tuples, and the way to and from a `Tree`."""

from collections import deque
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fasttree.data.key_spaces import key_limits
from fasttree.growth.assembly import split_fields
from fasttree.growth.bins import BinnedTable
from fasttree.model.tree import Tree, narrowed
from fasttree_kernels.data.columns import LARGEST, MISSING
from fasttree_kernels.data.midpoints import LEVELS


class Split(NamedTuple):
    """Keys up to `key` go left, or in a categorical column that key alone. None is a leaf."""

    column: int
    key: int  # MISSING where no known value goes left
    with_missing: bool  # on the left
    left: "Split | None" = None
    right: "Split | None" = None

    def sends_left(self, keys: np.ndarray, binned: BinnedTable) -> np.ndarray:
        known = keys == self.key if binned.spaces[self.column] == LEVELS else keys <= self.key
        return known | (keys == MISSING) if self.with_missing else known & (keys != MISSING)


def from_tree(tree: Tree, binned: BinnedTable) -> Split | None:
    """`tree` lists at most one level at a split."""
    spaces = binned.spaces[tree.split_columns]
    keys = key_limits(tree.split_thresholds, tree.split_remainders, spaces)
    made: dict[int, Split] = {}
    for node, key, space in zip(tree.splits[::-1], keys[::-1].tolist(), spaces[::-1], strict=True):
        if space == LEVELS:
            key = int(tree.left_levels(node).max(initial=MISSING))
        children = made.get(tree.children_left[node]), made.get(tree.children_right[node])
        with_missing = bool(tree.missing_go_to_left[node])
        made[node] = Split(int(tree.feature[node]), key, with_missing, *children)
    return made.get(0)


class _Test(NamedTuple):
    """A split as a `Tree` has it."""

    column: int
    low: int  # the last key on the left
    high: int  # the first on the right
    missing_branch: int


def _divide(
    split: Split, binned: BinnedTable, rows: np.ndarray, weights: np.ndarray
) -> tuple[_Test, list[tuple[Split | None, np.ndarray]]]:
    keys = binned.table.column_keys(split.column, rows)
    is_left, is_known = split.sends_left(keys, binned), keys != MISSING
    left, right, with_missing = split.left, split.right, split.with_missing
    if split.key == MISSING and binned.spaces[split.column] != LEVELS:
        left, right, with_missing, is_left = right, left, False, is_known
    left_rows, right_rows = rows.compress(is_left), rows.compress(~is_left)
    if is_known.all():
        with_missing = weights[left_rows].sum() > weights[right_rows].sum()
    above = keys.compress(is_known & ~is_left)
    high = int(above.min(initial=LARGEST)) if len(above) else MISSING
    test = _Test(split.column, int(keys.compress(is_left).max()), high, int(not with_missing))
    return test, [(left, left_rows), (right, right_rows)]


def to_tree(
    root: Split | None, binned: BinnedTable, labels: np.ndarray, weights: np.ndarray, like: Tree
) -> Tree:
    """Send the rows of positive weight down, to count them and to centre the thresholds."""
    waiting = deque([(root, np.flatnonzero(weights))])
    n_children, tests, leaf_rows, counts = [], [], [], []
    while waiting:
        split, rows = waiting.popleft()
        n_children.append(0 if split is None else 2)
        if split is None:
            leaf_rows.append(len(rows))
            counts.append(np.bincount(labels[rows], weights[rows], like.n_classes))
        else:
            test, children = _divide(split, binned, rows, weights)
            tests.append(test)
            waiting += children
    columns, low, high, missing_branches = np.array(tests, np.int64).reshape(-1, 4).T.copy()
    lists_level = (binned.spaces[columns] == LEVELS) & (low != MISSING)
    return replace(
        like,
        n_children=narrowed(np.array(n_children)),
        **split_fields((columns, low, high, missing_branches, lists_level), binned.spaces),
        levels=narrowed(low[lists_level]),
        leaf_rows=narrowed(np.array(leaf_rows)),
        payload=like.class_counts.with_counts(np.array(counts, np.int64)),
    )
