"""Walks in which a missing value goes down every branch, in the shares of the training weight."""

from typing import Any, NamedTuple

import numpy as np

from fasttree_kernels.data.columns import MISSING
from fasttree_kernels.jit import inlined, kernel, record
from fasttree_kernels.jit.native import choose, is_float, peek
from fasttree_kernels.predict.short_steps import entry_of
from fasttree_kernels.predict.steps import (
    MULTIWAY,
    Packed,
    add_leaf,
    branch_of,
    index_in_list,
)

BLOCK = 256  # rows that take their steps in turns
EVERY_BRANCH = -1

# `share` is the node's part of its parent's training weight.
FORK = record(n_children=np.int64, share=np.float64)
PART = record(node=np.int64, weight=np.float64)


class Spreading(NamedTuple):
    """What a spreading walk needs beside the packed trees."""

    forks: np.ndarray  # one for each step
    labels: np.ndarray  # per row, to add up weights by label; empty to add up sums
    weights: np.ndarray  # per row, beside `labels`
    stack: np.ndarray  # room for a part per node of the largest tree
    scratch: np.ndarray  # [2, BLOCK]


@inlined
def known_branch(step: Any, value: Any, level_sets: np.ndarray) -> int:
    """As `branch_of`, but EVERY_BRANCH for a missing value or a level that has no branch."""
    if is_float(value):
        is_missing = value != value
    elif int(step.test) & MULTIWAY == MULTIWAY:
        return index_in_list(level_sets, step.limit, int(value))
    else:
        is_missing = int(value) == MISSING
    branch = int(branch_of(step, value, level_sets))
    return choose(is_missing, int(EVERY_BRANCH), branch)


@inlined
def _branch_at(packed: Packed, step: Any, cells: Any, like: Any, row: int) -> int:
    address, _, row_stride, column_stride = cells
    value = peek(address + row * row_stride + int(step.test >> 3) * column_stride, like)
    return known_branch(step, value, packed.level_sets)


@inlined
def _walk_while_known(
    packed: Packed, root: int, cells: Any, like: Any, first_row: int, scratch: np.ndarray
) -> None:
    """Take a block of rows, in turns, each to its leaf or to the first value that it lacks."""
    nodes, walks, n_walking = scratch[0], scratch[1], min(BLOCK, cells[1] - first_row)
    for i in range(n_walking):
        nodes[i], walks[i] = root, i
    while n_walking:
        n_before, n_walking = n_walking, 0
        for i in range(n_before):
            walk = walks[i]
            node = nodes[walk]
            step = packed.steps[node]
            branch = _branch_at(packed, step, cells, like, first_row + walk)
            goes_on = (branch != EVERY_BRANCH) & (step.child != node)
            nodes[walk] = choose(goes_on, int(step.child) + branch, node)
            walks[n_walking] = walk
            n_walking += goes_on


@inlined
def _push_children(
    spreading: Spreading, node: int, first_child: int, weight: float, n_parts: int
) -> int:
    forks, stack = spreading.forks, spreading.stack
    for child in range(first_child, first_child + forks[node].n_children):
        stack[n_parts].node, stack[n_parts].weight = child, weight * forks[child].share
        n_parts += forks[child].share > 0
    return n_parts


@inlined
def _finish_row(
    packed: Packed,
    spreading: Spreading,
    cells: Any,
    like: Any,
    row: int,
    first_output: int,
    out: np.ndarray,
) -> None:
    """Follow the one part on the stack, and all that it divides into, to the leaves."""
    stack, n_parts = spreading.stack, 1
    while n_parts:
        n_parts -= 1
        node, weight = stack[n_parts].node, stack[n_parts].weight
        step = packed.steps[node]
        if step.child != node:
            child, branch = int(step.child), _branch_at(packed, step, cells, like, row)
            if branch == EVERY_BRANCH:
                n_parts = _push_children(spreading, node, child, weight, n_parts)
            else:
                stack[n_parts].node = child + branch
                n_parts += 1
        elif len(spreading.labels):
            out[node, spreading.labels[row]] += weight * spreading.weights[row]
        else:
            add_leaf(packed.table, entry_of(packed, node), weight, out, row, first_output)


@kernel
def spread(
    packed: Packed,
    spreading: Spreading,
    cells: tuple[int, int, int, int],
    like: Any,
    out: np.ndarray,
) -> None:
    """Add [row, output] sums to `out` or, given labels, [leaf's step, label] weights.

    `cells` is as for `walk`, but of floats or of whole keys, by the type of `like`.
    """
    start = spreading.stack[0]
    for tree in range(len(packed.members)):
        for first_row in range(0, cells[1], BLOCK):
            _walk_while_known(
                packed, packed.members[tree].root, cells, like, first_row, spreading.scratch
            )
            for i in range(min(BLOCK, cells[1] - first_row)):
                start.node, start.weight = spreading.scratch[0, i], packed.members[tree].weight
                _finish_row(
                    packed,
                    spreading,
                    cells,
                    like,
                    first_row + i,
                    packed.members[tree].first_output,
                    out,
                )
