"""Passes over a tree's nodes, in the order of their numbers."""

from typing import NamedTuple

import numpy as np

from fasttree_kernels.jit import kernel


class Arranged(NamedTuple):
    """The fields of grown nodes, apart for splits and leaves."""

    n_children: np.ndarray
    splits: np.ndarray  # [column, low, high, missing branch or n_levels; split]
    leaves: np.ndarray  # [rows or n_classes; leaf]
    levels: np.ndarray  # split << 32 | level
    cells: np.ndarray  # [class or weight; cell]


@kernel
def arrange(nodes: np.ndarray, details: np.ndarray, order: np.ndarray, out: Arranged) -> int:
    """Write `nodes[order]` out. Return how many levels they list."""
    n_children, splits, leaves, levels, cells = out
    n_splits = n_leaves = n_levels = n_cells = 0
    for number in range(len(order)):
        node = nodes[order[number]]
        n_children[number] = node.n_children
        if node.n_children:
            splits[0, n_splits], splits[1, n_splits] = node.column, node.low
            splits[2, n_splits], splits[3, n_splits] = node.high, node.missing_branch
            splits[4, n_splits] = node.n_details
            for i in range(node.n_details):
                levels[n_levels + i] = n_splits << 32 | details[node.first_detail + i].number
            n_splits, n_levels = n_splits + 1, n_levels + node.n_details
        else:
            leaves[0, n_leaves], leaves[1, n_leaves] = node.stop - node.start, node.n_details
            for i in range(node.n_details):
                detail = details[node.first_detail + i]
                cells[0, n_cells + i], cells[1, n_cells + i] = detail.number, detail.weight
            n_leaves, n_cells = n_leaves + 1, n_cells + node.n_details
    return n_levels


@kernel
def sum_up(n_children: np.ndarray, values: np.ndarray) -> None:
    """Add each node's row of values to its parent's, from the leaves up."""
    child = len(n_children)
    for node in range(len(n_children) - 1, -1, -1):
        for _ in range(n_children[node]):
            child -= 1
            for k in range(values.shape[1]):
                values[node, k] += values[child, k]


@kernel
def trace_paths(
    parents: np.ndarray, leaves: np.ndarray, bounds: np.ndarray, passed: np.ndarray
) -> None:
    """Between each row's bounds, write the nodes from the root down to its leaf."""
    for row in range(len(leaves)):
        node = leaves[row]
        for place in range(bounds[row + 1] - 1, bounds[row] - 1, -1):
            passed[place], node = node, parents[node]
