"""The best cut by absolute error: sort the node's entries, and cost each side at every cut."""

from typing import Any

import numpy as np

from fasttree_kernels.data.columns import MISSING
from fasttree_kernels.grow.search.cuts import cutoff, offer
from fasttree_kernels.grow.search.monotonic import middle_of, obeys
from fasttree_kernels.jit import helper, inlined
from fasttree_kernels.statistics.medians import remove_in_turn
from fasttree_kernels.statistics.sorting import sort_items
from fasttree_kernels.workspace import FIRST_ITEM, GROUPED, SELECTED, Workspace


@inlined
def _sort_entries(work: Workspace, split: Any, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the known keys in order, and the entries in that order with the missing ones last."""
    keys, order, n_known = work.keys[SELECTED, FIRST_ITEM:], work.statistic.orders[2], 0
    split.missing_weight = 0
    for i in range(n_rows):
        if keys[i] == MISSING:
            order[n_rows - 1 - (i - n_known)] = i
            split.missing_weight += work.entries[work.node.start + i].weight
        else:
            work.items[GROUPED, n_known].place, work.keys[GROUPED, n_known] = i, keys[i]
            n_known += 1
    buffer = sort_items(work, n_known)
    for i in range(n_known):
        order[i] = work.items[buffer, i].place
    return work.keys[buffer, :n_known], order[:n_rows]


@inlined
def _cost_sides(work: Workspace, order: np.ndarray, n_first: int) -> None:
    """Of the entries in this order, after the last `n_first` have been moved to the front."""
    n_rows, orders = len(order), work.statistic.orders
    for i in range(n_rows):
        orders[1, i] = orders[0, n_rows - 1 - i] = order[i - n_first + n_rows * (i < n_first)]
    for side in range(2):
        for k in range(work.node.n_sums):
            remove_in_turn(work, k, orders[side, :n_rows], side)


@inlined
def _offer_cut(
    work: Workspace, split: Any, n_left: int, left_weight: int, missing_side: int
) -> bool:
    node, settings, direction = work.node, work.settings, work.directions[split.column]
    n_right = node.stop - node.start - n_left
    left, right = work.statistic.remains[0, n_right], work.statistic.remains[1, n_left]
    if (
        min(left_weight, node.weight - left_weight) < settings.min_side_weight
        or min(n_left, n_right) < settings.min_side_rows
        or (left.cost + right.cost) * node.per_cost > cutoff(work, split)
    ):
        return False
    low, high = left.median * node.scale, right.median * node.scale
    if direction and not obeys(work, direction, low, high):
        return False
    known_left = left_weight - (0 if missing_side else split.missing_weight)
    if not offer(work, split, known_left, missing_side, node.cost - (left.cost + right.cost)):
        return False
    split.middle = middle_of(work, low, high)
    return True


@helper
def sweep(work: Workspace, split: Any, n_rows: int, only_key: int) -> None:
    """Offer every cut of the selected keys, or that at `only_key` unless it is MISSING."""
    keys, order = _sort_entries(work, split, n_rows)
    for missing_side in range(2 if split.missing_weight else 1):
        n_first = 0 if missing_side else n_rows - len(keys)
        _cost_sides(work, order, n_first)
        left_weight = 0 if missing_side else split.missing_weight
        for i in range(min(len(keys), n_rows - 1 - n_first)):
            left_weight += work.entries[work.node.start + order[i]].weight
            key = keys[i] if only_key == MISSING else only_key
            is_cut = keys[i] <= key and (i + 1 == len(keys) or key < keys[i + 1])
            if is_cut and _offer_cut(work, split, n_first + i + 1, left_weight, missing_side):
                split.key = key
