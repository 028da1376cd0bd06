"""The grower, with its own steps to search and to partition."""

import numpy as np

from fasttree_kernels.data.columns import LARGEST, MISSING
from fasttree_kernels.grow.classic.c45 import winning_column
from fasttree_kernels.grow.classic.frontier import Frontier
from fasttree_kernels.grow.grower import (
    BEGIN,
    CELLS_PER_CALL,
    DRAW,
    GO_ON,
    OPEN,
    PARTITION,
    PAUSED,
    adopt_winner,
    begin,
    choose_split,
    reason_to_stop,
)
from fasttree_kernels.grow.nodes import branch, open_node
from fasttree_kernels.grow.partition import sides_of_keys
from fasttree_kernels.grow.sparse.search import search_node
from fasttree_kernels.grow.sparse.stored import Stored, find_cells
from fasttree_kernels.jit import helper, inlined, kernel
from fasttree_kernels.jit.native import copy_records
from fasttree_kernels.statistics import seam
from fasttree_kernels.workspace import Workspace


@helper
def _partition(work: Workspace, stored: Stored) -> None:
    """Only the stored values are compared, and one zero for all the other rows."""
    node, keys, sides = work.node, work.keys[0], work.keys[1]
    entries, spare = work.entries[node.start : node.stop], work.spare
    start, stop = find_cells(work, stored, work.splits[node.draw].column)
    cells = stored.cells[start:stop]
    for i in range(len(cells)):
        keys[i] = cells[i].key
    keys[len(cells)], n_keys = stored.state.zero, min(len(cells) + 1, len(entries))
    node.low, node.high = sides_of_keys(work, keys, n_keys, (MISSING, LARGEST))
    side_of_zero, n_left = keys[len(cells)], 0
    for i in range(len(entries)):
        sides[i] = side_of_zero
    for i in range(len(cells)):
        sides[cells[i].place] = keys[i]
    for i in range(len(entries)):
        spare[i - n_left] = entries[i]
        entries[n_left] = entries[i]
        n_left += sides[i]
    copy_records(spare[: len(entries) - n_left], entries[n_left:])
    node.n_left = n_left


@inlined
def _split_node(work: Workspace, stored: Stored, frontier: Frontier) -> None:
    step = begin(work)
    while step == DRAW:
        search_node(work, stored, frontier)
        if work.settings.by_c45:
            step = adopt_winner(work, winning_column(work, frontier))
        else:
            step = choose_split(work)
    if step == PARTITION:
        _partition(work, stored)
        branch(work)


@kernel
def grow_sparse(work: Workspace, roots: np.ndarray, stored: Stored, frontier: Frontier) -> int:
    """As `grow`. It stops only between nodes, so `stored` and `frontier` hold nothing for later."""
    progress = work.progress
    progress.n_cells = 0
    while progress.n_cells <= CELLS_PER_CALL:
        reason = reason_to_stop(work, roots)
        if reason != GO_ON:
            return reason
        if progress.step == OPEN:
            open_node(work)
            seam.tally(work)
            progress.step = BEGIN
        else:
            _split_node(work, stored, frontier)
            progress.step = OPEN
    return PAUSED
