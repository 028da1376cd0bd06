"""A node's life around its search: taken from the stack, tallied, written out, given children."""

from typing import Any

from fasttree_kernels.data.columns import MISSING
from fasttree_kernels.data.draws import mix
from fasttree_kernels.jit import helper, inlined
from fasttree_kernels.workspace import HAS_HISTOGRAM, NO_HISTOGRAM, OWES_SIBLING, Workspace

_LEAP = 64  # entries skipped at a time in search of a class's end


@inlined
def _class_run(work: Workspace, start: int, stop: int) -> tuple[int, int]:
    """The end and the weight of the entries of one class."""
    entries, end, weight = work.entries, start, 0
    label = entries[start].label
    while end + _LEAP < stop and entries[end + _LEAP].label == label:
        end += _LEAP
    if work.settings.unit_weights:
        weight = end - start
    else:
        for i in range(start, end):
            weight += entries[i].weight
    while end < stop and entries[end].label == label:
        end, weight = end + 1, weight + entries[end].weight
    return end, weight


@inlined
def end_channels(work: Workspace, n_classes: int, n_rows: int) -> None:
    """After the classes, whose channels are listed and totalled, add those of size and rows."""
    node, size_channel = work.node, work.settings.size_channel
    work.channels[n_classes], work.channels[n_classes + 1] = size_channel, size_channel + 1
    work.totals[size_channel], work.totals[size_channel + 1] = node.weight, n_rows
    node.n_classes, node.n_channels = (
        n_classes,
        n_classes + (2 if work.settings.min_side_rows else 1),
    )


@helper
def tally_entries(work: Workspace) -> None:
    node, start, n_classes = work.node, work.node.start, 0
    node.weight = 0
    while start < node.stop:
        label = work.entries[start].label
        work.channels[n_classes], work.class_starts[n_classes] = label, start
        start, work.totals[label] = _class_run(work, start, node.stop)
        node.weight, n_classes = node.weight + work.totals[label], n_classes + 1
    work.class_starts[n_classes] = start
    end_channels(work, n_classes, node.stop - node.start)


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
    details = work.details[add_details(work, 0, work.node.n_classes) :]
    for p in range(work.node.n_classes):
        details[p].number, details[p].weight = work.channels[p], work.totals[work.channels[p]]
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
    node, top = work.node, work.progress.top
    write_split(work, work.splits[node.draw])
    larger, smaller, middle = work.stack[top], work.stack[top + 1], node.start + node.n_left
    larger.depth += 1
    work.stack[top + 1] = larger
    left, right = (larger, smaller) if 2 * middle > node.start + node.stop else (smaller, larger)
    left.stop, left.seed = middle, mix(node.seed, 0)
    right.start, right.seed = middle, mix(node.seed, 1)
    is_worth_it = may_split(work, larger) and histogram_pays(
        work, larger, work.settings.subtract_ratio
    )
    if larger.histogram == HAS_HISTOGRAM and is_worth_it:
        smaller.histogram = OWES_SIBLING
        for draw in range(larger.n_laid_out):
            work.layouts[top + 1, draw] = work.layouts[top, draw]
    else:
        larger.histogram = smaller.histogram = NO_HISTOGRAM
    work.progress.top = top + 1
