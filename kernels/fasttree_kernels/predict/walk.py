"""Prediction: rows walk down trees a block at a time, and their leaves are noted or added up."""

from typing import Any

import numpy as np

from fasttree_kernels.jit import inlined, kernel
from fasttree_kernels.jit.native import is_float
from fasttree_kernels.predict.short_steps import entry_of
from fasttree_kernels.predict.steps import Packed, add_leaf
from fasttree_kernels.predict.turns import SPARE_PLACES, Cells, Source, Walks, find_leaves, walks_in

_OUTPUTS_PER_WALK = 6  # that can be looked through in a fraction of its time


@inlined
def _start_walks(
    packed: Packed,
    cells: Cells,
    source: Source,
    tree: int,
    rows: np.ndarray,
    first: int,
    walks: Walks,
) -> None:
    """Give some rows the walks from `first` on, last row first.

    So rows come into flight in the order of their memory, which the processor then reads ahead.
    """
    nodes, addresses, numbers = walks.nodes, walks.addresses, walks.numbers
    (_, _, labels, exits), root = source, packed.members[tree].root
    for i in range(len(rows)):
        slot = first + len(rows) - 1 - i
        nodes[slot], numbers[slot] = root, first + i
        addresses[slot] = cells[0] + rows[i] * cells[2]
    for i in range(len(rows) if len(labels) else 0):
        nodes[first + len(rows) - 1 - i] = exits[tree, labels[tree, rows[i]]]


@inlined
def _deliver(
    packed: Packed, tree: int, rows: np.ndarray, leaves: np.ndarray, out: np.ndarray
) -> None:
    member, table = packed.members[tree], packed.table
    root, weight, first = member.root, member.weight, member.first_output
    if not is_float(out[0, 0]):
        for i in range(len(rows)):
            out[rows[i], tree] = np.uint32(leaves[i]) - root
        return
    if table.shape[1] == 1:
        for i in range(len(rows)):
            out[rows[i], first] += weight * table[entry_of(packed, leaves[i]), 0]
    elif table.shape[1] == 2:
        for i in range(len(rows)):
            entry, row = entry_of(packed, leaves[i]), rows[i]
            one, other = weight * table[entry, 0], weight * table[entry, 1]
            out[row, first] += one
            out[row, first + 1] += other
    else:
        for i in range(len(rows)):
            add_leaf(table, entry_of(packed, leaves[i]), weight, out, rows[i], first)


@inlined
def _keep_open(rows: np.ndarray, sums: np.ndarray, safe_lead: float) -> int:
    """Keep the rows whose largest sum could still be overtaken, and return how many."""
    n_open = 0
    for row in rows:
        largest = second = 0.0
        for value in sums[row]:
            largest, second = max(largest, value), max(second, min(largest, value))
        rows[n_open] = row
        n_open += largest - second <= safe_lead
    return n_open


@kernel
def walk(
    packed: Packed,
    cells: Cells,
    like: Any,
    source: Source,
    safe_leads: np.ndarray,
    rows: np.ndarray,
    longs: np.ndarray,
    words: np.ndarray,
    out: np.ndarray,
) -> None:
    """Walk the rows of a matrix of floats or narrow keys, of the type of `like`, down every tree.

    Into integers, write [row, tree] leaves; to floats, add [row, output] sums, tree by tree. Given
    `safe_leads`, a row skips all trees from the first before which its largest sum has that lead.
    `rows` is scratch, with a place for each; `longs` and `words` are for the `Walks` of a block.
    """
    walks, block = walks_in(longs, words), longs.shape[1] - SPARE_PLACES
    n_trees, first_tree, next_check = len(packed.members), 0, 0
    for i in range(len(rows)):
        rows[i] = i
    while first_tree < n_trees and len(rows):
        trees = range(first_tree, min(first_tree + max(block // len(rows), 1), n_trees))
        for first_row in range(0, len(rows), block):
            some, n_walking = rows[first_row : first_row + block], 0
            for tree in trees:
                _start_walks(packed, cells, source, tree, some, n_walking, walks)
                n_walking += len(some)
            find_leaves(packed, cells, like, source, n_walking, walks)
            for tree in trees:
                leaves = walks.leaves[(tree - first_tree) * len(some) :]
                _deliver(packed, tree, some, leaves, out)
        first_tree = trees.stop
        if next_check <= first_tree < len(safe_leads) and safe_leads[first_tree] < np.inf:
            rows = rows[: _keep_open(rows, out, safe_leads[first_tree])]
            next_check = first_tree + 2 + out.shape[1] // _OUTPUTS_PER_WALK
