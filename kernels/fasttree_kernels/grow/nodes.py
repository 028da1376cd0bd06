"""A node's life around its search: taken from the stack, tallied, written out, given children."""

from typing import Any

from fasttree_kernels.data.columns import MISSING
from fasttree_kernels.data.draws import mix
from fasttree_kernels.jit import helper, inlined
from fasttree_kernels.statistics import seam
from fasttree_kernels.workspace import (
    HAS_HISTOGRAM,
    MAX_VALUE,
    MIN_VALUE,
    NO_HISTOGRAM,
    OWES_SIBLING,
    Workspace,
)


@inlined
def open_node(work: Workspace) -> None:
    """Make the top of the stack the current node."""
    node, progress = work.node, work.progress
    pending, grown = work.stack[progress.top], work.grown[progress.n_grown]
    grown.start = node.start = pending.start
    grown.stop = node.stop = pending.stop
    grown.seed = node.seed = pending.seed
    grown.depth, grown.gain = pending.depth, -1.0
    progress.n_grown += 1


@inlined
def is_leaf(work: Workspace) -> bool:
    """Summarise the tallied node, and return whether it needs no search."""
    node, pending = work.node, work.stack[work.progress.top]
    if work.summaries.shape[1]:
        summary = work.summaries[work.progress.n_grown - 1]
        summary[MIN_VALUE], summary[MAX_VALUE] = pending.min_value, pending.max_value
        seam.summarise(work, summary)
    is_light = node.weight < 2 * work.settings.min_side_weight
    return node.is_pure or is_light or not may_split(work, pending)


@inlined
def may_split(work: Workspace, pending: Any) -> bool:
    settings = work.settings
    return (
        pending.depth < settings.max_depth
        and pending.stop - pending.start >= settings.min_split_rows
    )


@inlined
def histogram_pays(work: Workspace, pending: Any, ratio: float) -> bool:
    """Whether counting this node's rows would cost more than its parent's larger histogram."""
    cells = (pending.stop - pending.start) * pending.n_laid_out
    return cells >= ratio * pending.histogram_width * work.node.n_channels


@inlined
def mark_left_levels(work: Workspace, split: Any, is_left: bool) -> None:
    first = work.features[split.column].first_level
    for level in work.left_levels[first : first + split.n_left_levels]:
        work.goes_left[level] = is_left


@inlined
def add_details(work: Workspace, n_children: int, n_details: int) -> int:
    """Reserve the node's details, and return where they start."""
    progress = work.progress
    grown, first = work.grown[progress.n_grown - 1], progress.n_details
    grown.n_children, grown.first_detail, grown.n_details = n_children, first, n_details
    progress.n_details = first + n_details
    return first


@inlined
def close_leaf(work: Workspace) -> None:
    add_details(work, 0, seam.write_leaf(work, work.details[work.progress.n_details :]))
    work.progress.n_rows_done += work.node.stop - work.node.start
    work.progress.top -= 1


@inlined
def write_split(work: Workspace, split: Any) -> None:
    node, feature = work.node, work.features[split.column]
    grown = work.grown[work.progress.n_grown - 1]
    grown.column, grown.missing_branch = split.column, not split.missing_left
    details = work.details[add_details(work, 2, split.n_left_levels if feature.n_levels else 0) :]
    if feature.n_levels:
        mark_left_levels(work, split, False)
        grown.low = grown.high = 0
        for i in range(split.n_left_levels):
            details[i].number = work.left_levels[feature.first_level + i]
    elif split.known_left + split.missing_weight == node.weight:
        grown.low, grown.high = node.low, MISSING
    elif work.settings.random_cuts:
        grown.low, grown.high = split.key, split.key + 1
    else:
        grown.low, grown.high = node.low, node.high


@helper
def branch(work: Workspace) -> None:
    """Replace the partitioned node by its children. The larger keeps the place and histogram."""
    node, top, split = work.node, work.progress.top, work.splits[work.node.draw]
    write_split(work, split)
    larger, smaller, middle = work.stack[top], work.stack[top + 1], node.start + node.n_left
    larger.depth += 1
    work.stack[top + 1] = larger
    left, right = (larger, smaller) if 2 * middle > node.start + node.stop else (smaller, larger)
    left.stop, left.seed = middle, mix(node.seed, 0)
    right.start, right.seed = middle, mix(node.seed, 1)
    direction = work.directions[split.column]
    if direction:
        under, over = (left, right) if direction > 0 else (right, left)
        under.max_value = over.min_value = split.middle
    ratio, has_histogram = work.settings.subtract_ratio, larger.histogram == HAS_HISTOGRAM
    if has_histogram and may_split(work, larger) and histogram_pays(work, larger, ratio):
        smaller.histogram = OWES_SIBLING
        for draw in range(larger.n_laid_out):
            work.layouts[top + 1, draw] = work.layouts[top, draw]
    else:
        larger.histogram = smaller.histogram = NO_HISTOGRAM
    work.progress.top = top + 1
