"""One cut drawn at random, in place of the search for the best."""

import sys
from typing import Any

import numpy as np

from fasttree_kernels.data.columns import FLOAT64, MISSING
from fasttree_kernels.data.draws import fraction, mix
from fasttree_kernels.data.keys import float_key, key_float
from fasttree_kernels.grow.search.cuts import examine, note_missing
from fasttree_kernels.grow.search.values import key_range, tabulate_pairwise
from fasttree_kernels.jit import helper, inlined, lanes
from fasttree_kernels.jit.native import wrapped
from fasttree_kernels.workspace import FIRST_ITEM, SELECTED, Workspace

_LARGEST_FLOAT = sys.float_info.max


@inlined
def column_seed(work: Workspace, split: Any) -> int:
    return mix(work.node.seed, -2 - split.column)


@inlined
def draw_key(work: Workspace, split: Any, low: int, high: int) -> int:
    """Uniformly among the values from `low` up to `high`."""
    share = fraction(column_seed(work, split), -1)
    if work.features[split.column].n_levels == 0 and work.columns[split.column]["kind"] <= FLOAT64:
        lowest, highest = max(key_float(low), -_LARGEST_FLOAT), min(key_float(high), _LARGEST_FLOAT)
        key = float_key(lowest * (1 - share) + highest * share)
    else:
        span = float(np.uint64(high) - np.uint64(low))
        key = wrapped(np.uint64(low) + np.uint64(span * share))
    return key if low <= key < high else low


@helper
def try_random_cut(work: Workspace, split: Any, n_items: int) -> bool:
    """As `search_items`, but offer only one cut."""
    items = work.items[SELECTED, FIRST_ITEM : FIRST_ITEM + n_items]
    keys = work.keys[SELECTED, FIRST_ITEM : FIRST_ITEM + n_items]
    low, high, has_missing = key_range(work.keys[SELECTED], FIRST_ITEM, FIRST_ITEM + n_items)
    if low > high or (low == high and not has_missing):
        return False
    split.key = draw_key(work, split, low, high)
    limits = lanes.where(lanes.positions() > 0, lanes.convert(split.key, keys), MISSING)
    tabulate_pairwise(work, 0, items, keys, limits, 0)
    note_missing(work, split, work.fine_histograms[0], 0)
    examine(work, split, work.fine_histograms[0], 0, 2, 2, work.bounds[0])
    return True
