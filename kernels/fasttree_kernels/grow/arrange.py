"""Passes over a tree's nodes, in the order of their numbers."""

from typing import NamedTuple

import numpy as np

from fasttree_kernels.jit import inlined, kernel
from fasttree_kernels.jit.hints import keep_small
from fasttree_kernels.jit.native import address_of, prefetch, reinterpret
from fasttree_kernels.workspace import COST, FIRST_VALUE, MAX_VALUE, MIN_VALUE, WEIGHT

_AHEAD = 16  # nodes between a prefetch and its use

Sizes = tuple[int, int, int]


class Arranged(NamedTuple):
    """The fields of grown nodes, apart for splits and leaves. Some have room to spare."""

    n_children: np.ndarray
    gains: np.ndarray
    splits: np.ndarray  # [column, low, high, missing branch or n_levels; split]
    leaves: np.ndarray  # [rows or n_classes; leaf]
    levels: np.ndarray  # split << 32 | level
    cells: np.ndarray  # [class or weight; cell]


@inlined
def _bit_length(number: int) -> int:
    n_bits = 1
    while number >> n_bits:
        n_bits += 1
    return n_bits


@kernel
def sorting_keys(nodes: np.ndarray, keys: np.ndarray) -> int:
    """By depth and start. Return how many low bits hold each index, or 0 if none are left."""
    depths = starts = 0
    for node in nodes:
        depths, starts = depths | node.depth, starts | node.start
    n_start_bits, n_index_bits = _bit_length(starts), _bit_length(len(nodes))
    n_index_bits *= _bit_length(depths) + n_start_bits + n_index_bits < 64
    for i in range(len(nodes)):
        place = int(nodes[i].depth) << n_start_bits | nodes[i].start
        keys[i] = place << n_index_bits | i & ((1 << n_index_bits) - 1)
    return n_index_bits


@kernel
def arrange(nodes: np.ndarray, details: np.ndarray, order: np.ndarray, out: Arranged) -> Sizes:
    """Write `nodes[order]` out. Return the numbers of splits, of their levels, and of cells."""
    n_children, gains, splits, leaves, levels, cells = out
    n_splits = n_leaves = n_levels = n_cells = 0
    for number in range(len(order)):
        prefetch(address_of(nodes) + nodes.itemsize * order[min(number + _AHEAD, len(order) - 1)])
        node = nodes[order[number]]
        n_children[number], gains[number] = node.n_children, node.gain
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
    return n_splits, n_levels, n_cells


@kernel
def arrange_sums(
    n_children: np.ndarray,
    summaries: np.ndarray,
    order: np.ndarray,
    weights: np.ndarray,
    values: np.ndarray,
    costs: np.ndarray,
) -> None:
    """Of a binary tree, from the leaves up. A split's gain in `costs` gets its children's costs."""
    keep_small()
    left, last = len(order), len(order) - 1
    for number in range(last, -1, -1):
        coming = summaries[order[max(number - _AHEAD, 0)]]
        prefetch(address_of(coming))
        prefetch(address_of(coming[FIRST_VALUE:]))
        summary = summaries[order[number]]
        weights[number] = summary[WEIGHT]
        for k in range(values.shape[1]):
            values[number, k] = min(
                max(summary[FIRST_VALUE + k], summary[MIN_VALUE]), summary[MAX_VALUE]
            )
        left -= n_children[number]
        of_split = costs[number] + costs[min(left, last)] + costs[min(left + 1, last)]
        # Chosen as bits, since a choice of floats becomes a branch, which would be guessed wrong.
        bits = reinterpret(of_split, np.int64(0)), reinterpret(summary[COST], np.int64(0))
        is_split = -int(n_children[number] > 0)
        costs[number] = reinterpret(bits[0] & is_split | bits[1] & ~is_split, of_split)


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
