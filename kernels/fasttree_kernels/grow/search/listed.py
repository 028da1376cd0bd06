"""The search of items that stand for all of a node's rows: for the best cut, or a random one."""

from typing import Any

from fasttree_kernels.data.columns import MISSING
from fasttree_kernels.grow.search.random_cut import draw_key, try_random_cut
from fasttree_kernels.grow.search.sweep import sweep
from fasttree_kernels.grow.search.values import key_range, search_items
from fasttree_kernels.jit import inlined
from fasttree_kernels.jit.variants import variants
from fasttree_kernels.workspace import (
    FIRST_ITEM,
    SELECTED,
    ClassScratch,
    MedianScratch,
    SumScratch,
    Workspace,
)


@inlined
def _by_histograms(work: Workspace, split: Any, n_items: int) -> bool:
    if work.settings.random_cuts:
        return try_random_cut(work, split, n_items)
    return search_items(work, split, n_items)


@inlined
def _by_sweeps(work: Workspace, split: Any, n_items: int) -> bool:
    low, high, has_missing = key_range(work.keys[SELECTED], FIRST_ITEM, FIRST_ITEM + n_items)
    if low > high or (low == high and not has_missing):
        return False
    only_key = draw_key(work, split, low, high) if work.settings.random_cuts else MISSING
    sweep(work, split, n_items, only_key)
    return True


# It returns whether the items' keys differ.
search_listed = variants(
    "statistic",
    {ClassScratch: _by_histograms, SumScratch: _by_histograms, MedianScratch: _by_sweeps},
)
