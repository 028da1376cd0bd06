"""What travels for each statistic: how a shard writes it, and how the search takes it up."""

from typing import Any

import numpy as np

from fasttree_kernels.grow.shards.messages import CENTRE, GREATEST, LEAST, PIVOT, SCALE, SQUARES
from fasttree_kernels.jit import inlined, kernel
from fasttree_kernels.jit.variants import variants
from fasttree_kernels.statistics import seam
from fasttree_kernels.statistics.histogram import end_channels
from fasttree_kernels.statistics.sums import counting as sums
from fasttree_kernels.workspace import FIRST_ITEM, ClassScratch, SumScratch, Workspace


def _by_statistic(for_classes: Any, for_sums: Any) -> Any:
    return variants("statistic", {ClassScratch: for_classes, SumScratch: for_sums})


@inlined
def _use_grid(work: Workspace, k: int, grid: np.ndarray) -> None:
    output, work.node.scale = work.statistic.outputs[k], grid[SCALE]
    output.centre, output.pivot = grid[CENTRE], grid[PIVOT]


@inlined
def _tally_classes(work: Workspace, question: Any, grid: np.ndarray, moments: np.ndarray) -> None:
    seam.tally(work)


@inlined
def _tally_sums(work: Workspace, question: Any, grid: np.ndarray, moments: np.ndarray) -> None:
    for k in range(len(grid)):
        _use_grid(work, k, grid[k])
        sums.sum_output(work, k)
        output, own = work.statistic.outputs[k], moments[k]
        own[GREATEST] = max(own[GREATEST], output.greatest)
        own[LEAST] = min(own[LEAST], output.least)
        if question.wants_deviance:
            own[SQUARES] += sums.half_deviance(work, k, output.pivot)
        else:
            own[SQUARES] += output.squares
    _take_sums(work, work.node.stop - work.node.start)


@inlined
def _add_to_class(work: Workspace, item: Any, histogram: np.ndarray, at: int) -> None:
    histogram[item.label, at] += item.weight


@inlined
def _add_amounts(work: Workspace, item: Any, histogram: np.ndarray, at: int) -> None:
    for k in range(work.node.n_sums):
        histogram[k, at] += work.statistic.amounts[k, item.place]


@inlined
def _list_class(work: Workspace, item: Any, key: int, window: int, rows: Any, n_listed: int) -> int:
    row = rows[min(n_listed, len(rows) - 1)]
    row.key, row.window, row.label, row.weight = key, window, item.label, item.weight
    return n_listed + 1


@inlined
def _list_sums(work: Workspace, item: Any, key: int, window: int, rows: Any, n_listed: int) -> int:
    for k in range(work.node.n_sums):
        row = rows[min(n_listed + k, len(rows) - 1)]
        row.key, row.window, row.label, row.weight = key, window, k, item.weight
        row.amount = work.statistic.amounts[k, item.place]
    return n_listed + work.node.n_sums


@inlined
def _take_classes(work: Workspace, n_rows: int) -> None:
    n_classes = 0
    for label in range(work.settings.size_channel):
        work.channels[n_classes] = label
        n_classes += work.totals[label] > 0
    end_channels(work, n_classes, n_rows)
    work.node.is_pure = n_classes < 2


@inlined
def _take_sums(work: Workspace, n_rows: int) -> None:
    for k in range(work.settings.size_channel):
        work.channels[k] = k
    end_channels(work, work.settings.size_channel, n_rows)


@inlined
def _take_labels(work: Workspace, rows: np.ndarray) -> int:
    for i in range(len(rows)):
        work.items[0, FIRST_ITEM + i].label = rows[i].label
    return len(rows)


@inlined
def _take_amounts(work: Workspace, rows: np.ndarray) -> int:
    n_items = len(rows) // work.node.n_sums
    for i in range(n_items):
        work.items[0, FIRST_ITEM + i].place = i
        for k in range(work.node.n_sums):
            work.statistic.amounts[k, i] = rows[k * n_items + i].amount
    return n_items


# On a shard.
tally_part = _by_statistic(_tally_classes, _tally_sums)  # of a node that has rows here
add_to_sums = _by_statistic(_add_to_class, _add_amounts)  # an item, but not to the size channel
list_item = _by_statistic(_list_class, _list_sums)  # return the new number of rows listed

# In the search.
take_tally = _by_statistic(_take_classes, _take_sums)  # list the channels of `work.totals`
take_rows = _by_statistic(_take_labels, _take_amounts)  # as items; return their number


@kernel
def settle_sums(work: Workspace, grid: np.ndarray, moments: np.ndarray, is_first: bool) -> bool:
    """Take the decisions of a tally. Return whether to ask again, on the grid that is written."""
    node, outputs = work.node, work.statistic.outputs
    node.weight = work.totals[work.settings.size_channel]
    for k in range(len(outputs)):
        _use_grid(work, k, grid[k])
        sums.note_sums(work, k, moments[k, LEAST], moments[k, GREATEST], moments[k, SQUARES])
    asks_again = has_new_grid = is_first and sums.refine_grid(work)
    for k in range(len(outputs)):
        if not has_new_grid:
            asks_again |= sums.move_pivot(work, k)
        output = outputs[k]
        grid[k, CENTRE], grid[k, SCALE] = output.centre, node.scale
        grid[k, PIVOT] = min(max(output.pivot, output.least), output.greatest)
    return asks_again
