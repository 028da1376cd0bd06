"""Growing a small node's whole subtree, with the grower's own stack and records."""

from typing import Any

from fasttree_kernels.grow.nodes import branch, close_leaf, is_leaf, open_node
from fasttree_kernels.grow.partition import read_column
from fasttree_kernels.grow.search.batches import start_search
from fasttree_kernels.grow.search.categories import next_channel
from fasttree_kernels.grow.small.groups import list_groups
from fasttree_kernels.grow.small.search import search
from fasttree_kernels.jit import helper, inlined
from fasttree_kernels.jit.bits import count_ones
from fasttree_kernels.jit.native import choose, lowest_bit
from fasttree_kernels.jit.variants import variants
from fasttree_kernels.statistics import seam
from fasttree_kernels.workspace import (
    NO_HISTOGRAM,
    ClassScratch,
    MedianScratch,
    SumScratch,
    Workspace,
)

_CELLS_PER_ROW = 200  # counted cells that take about as long as a row of a subtree


@inlined
def _any_row(work: Workspace, mask: int) -> int:
    return int(work.small.entries[lowest_bit(mask)].row)


@inlined
def _describe_cut(work: Workspace, split: Any, weight: int, missing: int) -> None:
    node, small, keys = work.node, work.small.node, work.small.keys[:2]
    keys[0], keys[1] = _any_row(work, small.last_left), _any_row(work, small.first_right)
    read_column(work, split.column, keys)
    node.low, node.high = keys[0], keys[1]
    split.missing_left = small.left & missing != 0 if missing else 2 * weight > node.weight
    split.known_left = split.missing_weight = 0  # `high` tells by itself if it is missing


@helper
def _describe_levels(work: Workspace, split: Any, weight: int, missing: int) -> None:
    """The lighter side goes left, or on ties the first in the ordering."""
    small, parts, keys = work.small.node, work.small.parts[0], work.small.keys
    is_second = 2 * weight > work.node.weight
    if 2 * weight == work.node.weight and small.last_left | small.first_right == small.rows:
        channel = next_channel(work, -1)
        first = seam.key_of_mask(work, channel, small.last_left, 0)
        is_second = seam.key_of_mask(work, channel, small.first_right, 1) < first
    small.left ^= small.rows * is_second
    split.missing_left = small.left & missing != 0
    split.n_left_levels = list_groups(work, split.column, small.left & ~missing, parts)
    for i in range(split.n_left_levels):
        keys[i] = _any_row(work, parts[i])
    read_column(work, split.column, keys[: split.n_left_levels])
    for i in range(split.n_left_levels):
        work.left_levels[work.features[split.column].first_level + i] = keys[i]


@inlined
def _partition(work: Workspace, rows: int, left: int) -> None:
    node = work.node
    node.n_left = count_ones(left)
    on_left, on_right = node.start, node.start + node.n_left
    while rows:
        is_left = left & rows & -rows != 0
        work.entries[choose(is_left, on_left, on_right)] = work.small.entries[lowest_bit(rows)]
        on_left, on_right, rows = on_left + is_left, on_right + 1 - is_left, rows & (rows - 1)


@inlined
def _split_node(work: Workspace) -> bool:
    """Return False if it is to be a leaf."""
    node, small, split, top = work.node, work.small.node, work.splits[0], work.progress.top
    small.rows = rows = work.small.masks[top]
    start_search(work, work.settings.criterion)
    search(work, rows)
    if not node.has_split:
        return False
    (weight, _), gain = seam.add_mask(work, small.left, small.left, (0, 0))
    work.grown[work.progress.n_grown - 1].gain = gain = max(gain, 0.0) * node.cost_unit
    if gain < work.settings.min_gain:
        return False
    missing, node.draw = rows & work.small.groupings[split.column].missing, 0
    if work.features[split.column].n_levels:
        _describe_levels(work, split, weight, missing)
    else:
        _describe_cut(work, split, weight, missing)
    _partition(work, rows, small.left)
    branch(work)
    work.small.masks[top] = small.left if work.stack[top].start == node.start else rows ^ small.left
    work.small.masks[top + 1] = rows ^ work.small.masks[top]
    return True


@inlined
def _has_room(work: Workspace, n_rows: int) -> bool:
    n_nodes, n_details = work.progress.n_grown, work.progress.n_details
    return n_nodes + 2 * n_rows <= len(work.grown) and n_details + n_rows * n_rows <= len(
        work.details
    )


@helper
def _grow_subtree(work: Workspace) -> bool:
    small, progress, root = work.small, work.progress, work.progress.top
    entries = work.entries[work.node.start : work.node.stop]
    if not _has_room(work, len(entries)) or not seam.mask_entries(work):
        return False
    for i in range(len(entries)):
        small.entries[i] = entries[i]
    for grouping in small.groupings:
        grouping.rows = 0
    small.masks[root], work.stack[root].histogram = (2 << (len(entries) - 1)) - 1, NO_HISTOGRAM
    progress.n_cells += _CELLS_PER_ROW * len(entries)
    may_split = True
    while True:
        if not (may_split and _split_node(work)):
            close_leaf(work)
        if progress.top < root:
            return True
        open_node(work)
        seam.tally(work)
        may_split = not is_leaf(work)


@inlined
def _decline(work: Workspace) -> bool:
    return False


# From a node that is tallied and may be split. It returns False, with nothing done, if it cannot.
grow_subtree = variants(
    "statistic", {ClassScratch: _grow_subtree, SumScratch: _grow_subtree, MedianScratch: _decline}
)
