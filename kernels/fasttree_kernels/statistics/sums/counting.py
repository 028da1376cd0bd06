"""Adding up targets: of a node, by bin, and over items."""

import math
from typing import Any

import numpy as np

from fasttree_kernels.jit import helper, inlined, lanes
from fasttree_kernels.jit.native import address_of, prefetch
from fasttree_kernels.statistics.histogram import (
    add_rows,
    end_channels,
    padded,
    square_of,
    sum_before,
)
from fasttree_kernels.statistics.impurity import power_above
from fasttree_kernels.workspace import (
    CENTRE,
    COST,
    FIRST_VALUE,
    NO_HISTOGRAM,
    OWES_SIBLING,
    POISSON,
    SCALE,
    WEIGHT,
    Workspace,
)

_AHEAD = 32  # rows between a prefetch and its use
# A node keeps its parent's grid, and so can use its histogram, while it spans this many units.
_FEWEST_UNITS, _MOST_UNITS = 2.0**49, 2.0**61


@inlined
def amount_of(work: Workspace, units: float, weight: int) -> int:
    """Where it can, it rounds before it weighs, so that a weight of k is k copies to the bit."""
    amount = weight * int(units + 0.5) if work.settings.is_light else int(weight * units + 0.5)
    return max(amount, units > 0)  # Poisson must see that a side's targets are not all zero


@inlined
def note_sums(work: Workspace, k: int, least: float, greatest: float, squares: float) -> None:
    """Describe an output whose total is known, as is the node's weight."""
    node, output = work.node, work.statistic.outputs[k]
    output.least, output.greatest, output.average = least, greatest, work.totals[k] / node.weight
    deviation = output.average - (output.pivot - output.centre) * node.scale
    output.squares, output.error = squares, squares - node.weight * deviation * deviation


@helper
def sum_output(work: Workspace, k: int) -> None:
    """Write the entries' amounts, and find their sum, their extremes and their squared error."""
    node, output, statistic = work.node, work.statistic.outputs[k], work.statistic
    entries, targets = work.entries[node.start : node.stop], statistic.targets[k]
    amounts, centre, scale = statistic.amounts[k, len(work.levels) :], output.centre, node.scale
    least, greatest, weight, total, squares = np.inf, -np.inf, 0, 0, 0.0
    pivot, last = output.pivot, len(entries) - 1
    for i in range(len(entries)):
        prefetch(address_of(targets) + 8 * entries[min(i + _AHEAD, last)].row)
        target, own_weight = targets[entries[i].row], int(entries[i].weight)
        least, greatest = min(least, target), max(greatest, target)
        amounts[i] = amount = amount_of(work, (target - centre) * scale, own_weight)
        deviation = (target - pivot) * scale
        weight, total = weight + own_weight, total + amount
        squares += own_weight * deviation * deviation
    node.weight, work.totals[k] = weight, total
    note_sums(work, k, least, greatest, squares)


@inlined
def _spread(work: Workspace) -> float:
    spread = 0.0
    for output in work.statistic.outputs:
        spread = max(spread, output.greatest - output.least)
    return spread


@inlined
def refine_grid(work: Workspace) -> bool:
    """Tell whether the node is pure. Return whether it needs new sums, on a grid of its own.

    A histogram on the parent's grid is then of no use, nor one that it was to complete.
    """
    node, top, outputs = work.node, work.progress.top, work.statistic.outputs
    node.spread = _spread(work)
    node.is_pure = node.spread < 1e-250  # no grid is finer
    if node.scale and (node.is_pure or node.spread * node.scale * node.weight >= _FEWEST_UNITS):
        return False
    node.scale = _MOST_UNITS / power_above(node.spread * node.weight * (1 + 2.0**-20))
    for output in outputs:
        output.centre = output.least
    if work.stack[top].histogram == OWES_SIBLING:
        work.stack[top - 1].histogram = NO_HISTOGRAM
    work.stack[top].histogram = NO_HISTOGRAM
    if len(outputs) == 1:  # a waiting node has no room for several centres
        work.stack[top].centre, work.stack[top].scale = outputs[0].centre, node.scale
    return True


@inlined
def move_pivot(work: Workspace, k: int) -> bool:
    """Return whether it was so far off that the output needs new sums, about its mean."""
    output = work.statistic.outputs[k]
    if work.node.is_pure or output.squares <= 1024 * output.error:
        return False
    output.pivot = mean_of(work, k)
    return True


@helper
def tally(work: Workspace) -> None:
    node, pending, outputs = work.node, work.stack[work.progress.top], work.statistic.outputs
    node.scale = pending.scale
    for k in range(len(outputs)):
        work.channels[k], outputs[k].centre = k, pending.centre
        outputs[k].pivot = work.statistic.targets[k, work.entries[node.start].row]
        sum_output(work, k)
    has_new_grid = refine_grid(work)
    for k in range(len(outputs)):
        if has_new_grid:
            sum_output(work, k)
        if move_pivot(work, k):
            sum_output(work, k)
    end_channels(work, len(outputs), node.stop - node.start)
    work.channels[node.n_channels] = len(outputs) + 2
    node.n_channels += work.settings.counts_squares


@inlined
def mean_of(work: Workspace, k: int) -> float:
    """Of a node whose targets are all equal, it is exactly that target."""
    output = work.statistic.outputs[k]
    return min(max(output.centre + output.average / work.node.scale, output.least), output.greatest)


@inlined
def _accumulate_pairs(
    work: Workspace, pairs: np.ndarray, histogram: np.ndarray, at: int, p: int
) -> None:
    """Write running sums of the pairs' halves to their channels, and leave the pairs zero."""
    n_outputs, has_squares = work.node.n_sums, work.settings.counts_squares and p == 0
    amounts, sizes = histogram[min(p, n_outputs - 1), at:], histogram[n_outputs + min(p, 1), at:]
    first = second = 0
    for i in range(len(pairs)):
        amounts[i] = first = first + pairs[i, 0]
        sizes[i] = second = second + pairs[i, 1]
        pairs[i, 0] = pairs[i, 1] = 0
    for i in range(len(pairs) if has_squares else 0):
        histogram[n_outputs + 2, at + i], sizes[i] = sizes[i] >> 32, sizes[i] & 0xFFFFFFFF


@inlined
def count_tile(
    work: Workspace, start: int, stop: int, tile: np.ndarray, histogram: np.ndarray, own: Workspace
) -> None:
    """One add fills two channels: an output's, and with the first that of size, later of rows."""
    pairs, origin = own.statistic.pairs, int(tile[0].offset)
    for p in range(max(work.node.n_sums, 1 + (work.settings.min_side_rows > 0))):
        add_rows(work, start, stop, tile, p, pairs, origin)
        for layout in tile:
            at, end = int(layout.offset), layout.offset + padded(layout.width)
            _accumulate_pairs(work, pairs[at - origin : end - origin], histogram, at, p)


@inlined
def label_item(work: Workspace, entry: int, item: Any) -> None:
    item.place = len(work.levels) + entry - work.node.start


@inlined
def add_item(work: Workspace, item: Any, histogram: np.ndarray) -> None:
    n_outputs, amounts, at = work.node.n_sums, work.statistic.amounts, item.position
    histogram[n_outputs, at] += item.weight
    for k in range(n_outputs):
        histogram[k, at] += amounts[k, item.place]
    if work.settings.counts_squares:
        histogram[n_outputs + 2, at] += square_of(work, item.weight, amounts[0, item.place])


@inlined
def accumulate_sums(work: Workspace, histogram: np.ndarray, width: int) -> None:
    for channel in work.channels[: work.node.n_channels]:
        total = 0
        for position in range(0 if channel == work.node.n_sums + 1 else width):
            histogram[channel, position] = total = total + histogram[channel, position]


@inlined
def add_within_limits(
    work: Workspace, zoom: int, items: np.ndarray, keys: np.ndarray, limits: Any, at: int
) -> None:
    histogram, size_channel = work.fine_histograms[zoom], work.node.n_sums
    nothing = lanes.convert(0, histogram)
    for k in range(size_channel):
        sums = nothing + sum_before(work, zoom, k)
        sizes = nothing + sum_before(work, zoom, size_channel)
        for i in range(len(items)):
            is_left = limits >= keys[i]
            sums += lanes.where(is_left, nothing + work.statistic.amounts[k, items[i].place], 0)
            sizes += lanes.where(is_left, nothing + items[i].weight, 0)
        lanes.store(sums, histogram, k, at)
        lanes.store(sizes, histogram, size_channel, at)


@inlined
def summarise(work: Workspace, summary: np.ndarray) -> None:
    pending = work.stack[work.progress.top]
    summary[CENTRE] = pending.centre
    summary[SCALE] = pending.scale
    summary[WEIGHT] = work.node.weight
    for k in range(work.node.n_sums):
        summary[FIRST_VALUE + k] = mean_of(work, k)


@inlined
def half_deviance(work: Workspace, k: int, mean: float) -> float:
    deviance = 0.0
    for entry in work.entries[work.node.start : work.node.stop]:
        target = work.statistic.targets[k, entry.row]
        surprise = target * math.log(target / mean) if target > 0 else 0.0
        deviance += entry.weight * (surprise - (target - mean))
    return deviance


@helper
def write_leaf(work: Workspace, details: np.ndarray) -> int:
    """Only a leaf's cost is kept. A split's is its children's plus its gain."""
    node, cost = work.node, 0.0
    for k in range(0 if node.is_pure else node.n_sums):
        if work.settings.criterion == POISSON:
            cost += half_deviance(work, k, mean_of(work, k))
        else:
            cost += work.statistic.outputs[k].error / node.scale / node.scale
    work.summaries[work.progress.n_grown - 1, COST] = max(cost, 0.0) / node.n_sums
    return 0
