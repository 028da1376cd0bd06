"""The rules that pruning starts from: one for each leaf of a C4.5 tree that has any weight."""

from typing import NamedTuple

import numpy as np

from fasttree.data import Schema
from fasttree.model.conditions import Condition, branch_condition, leaf_paths
from fasttree.model.tree import Tree


class LeafRules(NamedTuple):
    conditions: list[Condition]  # distinct; each is one level or one limit
    leaves: np.ndarray  # from left to right
    premises: list[tuple[int, ...]]  # each leaf's conditions by number, from the root down


def leaf_rules(tree: Tree, schema: Schema) -> LeafRules:
    """Of a path's limits on one side of one column, only the last, which is the tightest, stays."""
    is_reached = np.count_nonzero(tree.counts, axis=1) > 0
    nodes = np.flatnonzero(is_reached)[1:]
    examples, numbers = _distinct_branches(tree, nodes)
    conditions = [branch_condition(tree, schema, node) for node in examples.tolist()]
    sides = [2 * condition.column + (condition.above is None) for condition in conditions]
    number_of = dict(zip(nodes.tolist(), numbers.tolist(), strict=True))

    def extended(path: dict[int, int], node: int) -> dict[int, int]:
        number, longer = number_of[node], path.copy()
        longer.pop(sides[number], None)
        longer[sides[number]] = number
        return longer

    paths = [(leaf, tuple(p.values())) for leaf, p in leaf_paths(tree, extended, is_reached)]
    return LeafRules(conditions, np.array([leaf for leaf, _ in paths]), [p for _, p in paths])


def _distinct_branches(tree: Tree, nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One of `nodes` for each distinct condition that leads to them, and each one's number."""
    splits = np.searchsorted(tree.splits, tree.parents[nodes])
    branches = nodes - tree.children_left[tree.parents[nodes]]
    n_listed = tree.split_n_levels.astype(np.intp)
    is_level = n_listed[splits] > 0
    firsts = (np.cumsum(n_listed) - n_listed)[splits]
    branches[is_level] = tree.levels[(firsts + branches)[is_level]]
    limits = np.where(is_level, 0, tree.split_thresholds[splits].view(np.int64))
    remainders, columns = tree.split_remainders[splits], tree.split_columns[splits]
    traits = np.array([branches, remainders, limits, columns], np.int64)
    order = np.lexsort(traits)
    is_new = np.diff(traits[:, order], prepend=-1).any(axis=0)
    numbers = np.empty(len(nodes), np.intp)
    numbers[order] = np.cumsum(is_new) - 1
    return nodes[order[is_new]], numbers
