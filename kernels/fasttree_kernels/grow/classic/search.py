"""The search of a column that the ordinary steps leave alone, or whose missing values need care."""

from typing import Any

import numpy as np

from fasttree_kernels.data.columns import MISSING
from fasttree_kernels.grow.classic.c45 import items_from_histogram, offer_threshold
from fasttree_kernels.grow.classic.frontier import Frontier
from fasttree_kernels.grow.classic.known import drop_missing, fill_missing, sort_known
from fasttree_kernels.grow.classic.multiway import offer_multiway
from fasttree_kernels.grow.search.batches import NO_RANK, price_node
from fasttree_kernels.grow.search.categories import charge_for, forget_levels, search_cells
from fasttree_kernels.grow.search.columns import search_selected
from fasttree_kernels.grow.search.cuts import accept
from fasttree_kernels.grow.search.values import key_range
from fasttree_kernels.jit import helper, inlined
from fasttree_kernels.statistics import seam
from fasttree_kernels.statistics.histogram import end_channels
from fasttree_kernels.statistics.impurity import n_log_n, to_score
from fasttree_kernels.workspace import (
    BALANCE,
    CELLS,
    CONSTANT,
    FIRST_ITEM,
    FRACTIONAL,
    LEARN,
    LISTED,
    Workspace,
)


@helper
def _narrow_node(work: Workspace, items: np.ndarray) -> tuple[int, int]:
    """Let these items, which are sorted by class, be the node. Return what `_widen_node` needs."""
    node, n_classes, n_rows = work.node, 0, 0
    node.weight = 0
    for item in items:
        if n_classes == 0 or work.channels[n_classes - 1] != item.label:
            work.channels[n_classes], work.totals[item.label] = item.label, 0
            n_classes += 1
        work.totals[item.label] += item.weight
        node.weight, n_rows = node.weight + item.weight, n_rows + item.rows
    end_channels(work, n_classes, n_rows)
    price_node(work)
    standing = node.best_rank, node.last_useful_draw
    node.best_rank = NO_RANK  # scores are now shares of another weight
    return standing


@helper
def _widen_node(work: Workspace, split: Any, standing: tuple[int, int], n_levels: int) -> None:
    """Go back to the whole node, and score the split in its terms."""
    node, known = work.node, work.node.weight
    node.best_rank, node.last_useful_draw = standing
    seam.tally(work)
    price_node(work)
    if split.score >= 0:
        split.charge = 0 if work.settings.is_multiway else charge_for(work, n_levels)
        split.branch_terms += n_log_n(node.weight - known)
        score = split.score
        if node.criterion != BALANCE:
            score = to_score(node, split.gain * node.per_weight)
        accept(work, split, score, split.gain)


@inlined
def _search_levels(work: Workspace, frontier: Frontier, split: Any, layout: Any) -> None:
    if layout.width == LISTED:
        n_cells, n_present = seam.cells_from_keys(work, split.column)
    else:
        histogram = work.histograms[work.progress.top]
        n_cells, n_present = seam.cells_from_histogram(work, histogram, layout)
    missing_level, standing = work.features[split.column].n_levels, (0, 0)
    drops = work.settings.missing == FRACTIONAL and work.level_weights[missing_level] > 0
    if drops:
        work.level_weights[missing_level] = 0
        n_cells = drop_missing(work.items[CELLS], work.keys[CELLS], n_cells, missing_level)
        n_present = drop_missing(work.items[0], work.levels, n_present, missing_level)
    if n_present < 2:
        layout.width = CONSTANT
        forget_levels(work, n_present)
        return
    if drops:
        standing = _narrow_node(work, work.items[CELLS, :n_cells])
    if work.settings.is_multiway:
        offer_multiway(work, frontier, split, n_cells, n_present)
        forget_levels(work, n_present)
    else:
        search_cells(work, split, n_cells, n_present)
    if drops:
        _widen_node(work, split, standing, n_present)


@inlined
def _search_values(work: Workspace, split: Any, layout: Any, drops: bool) -> None:
    node, items, standing = work.node, work.items[1, FIRST_ITEM:], (0, 0)
    if drops:
        node.n_items = drop_missing(items, work.keys[1, FIRST_ITEM:], node.n_items, MISSING)
        if node.n_items == 0:
            layout.width = CONSTANT
            return
        standing = _narrow_node(work, items[: node.n_items])
    search_selected(work, split, layout)
    if drops:
        _widen_node(work, split, standing, 0)


@helper
def search_column(work: Workspace, frontier: Frontier) -> None:
    """Finish the search of the column that was picked, from its counts or its selected items."""
    node, settings = work.node, work.settings
    split, layout = work.splits[node.draw], work.layouts[work.progress.top, node.draw]
    has_missing = False
    if layout.width == LISTED and settings.missing != LEARN:
        has_missing = key_range(work.keys[1], FIRST_ITEM, FIRST_ITEM + node.n_items)[2]
    if has_missing and settings.missing != FRACTIONAL:
        fill_missing(work)
    if work.features[split.column].n_levels:
        _search_levels(work, frontier, split, layout)
    elif not settings.by_c45:
        _search_values(work, split, layout, has_missing and settings.missing == FRACTIONAL)
    elif layout.width == LISTED:
        buffer, n_known = sort_known(work)
        offer_threshold(work, frontier, split, buffer, n_known)
    else:
        n_known = items_from_histogram(work, work.histograms[work.progress.top], layout)
        offer_threshold(work, frontier, split, 0, n_known)
