"""The best split of a node among the edges of bins, in the columns that it may use."""

import math
from typing import Any

import numpy as np

from fasttree_kernels.boost.categories import N_RANKS, merit_of_levels, rank_levels, survey_levels
from fasttree_kernels.boost.cuts import best_cut, sums_at, take_left, worth_of_sides
from fasttree_kernels.boost.histograms import fetch_parts, merge
from fasttree_kernels.boost.state import ROWS, Booster
from fasttree_kernels.data.draws import below, mix
from fasttree_kernels.jit import helper, inlined
from fasttree_kernels.jit.hints import keep_apart

_ROUNDING = 1e-9  # of a node's worth; a smaller gain is none


@inlined
def _search_levels(work: Booster, node: Any, f: int, shard: int, split: Any) -> None:
    feature, ranked = work.features[f], work.ranked[shard]
    apart, n_present = survey_levels(work, work.histograms[node.slot], feature)
    apart -= node.worth
    has_room = work.tree.n_levels + feature.n_bins <= work.levels.shape[1]
    if not has_room or merit_of_levels(work, node, apart, apart, n_present) <= split.merit:
        return
    width = min(rank_levels(work, node, feature, shard), N_RANKS)
    score, position = best_cut(work, node, ranked, (0, width), (0, 0, 0), (0, node.rows), 0)
    merit = merit_of_levels(work, node, min(score - node.worth, apart), apart, n_present)
    if merit > split.merit:
        split.merit, split.feature, split.position = merit, f, position
        take_left(split, ranked, position, (0, 0, 0))


@inlined
def _search_ordered(work: Booster, node: Any, f: int, split: Any) -> None:
    """With the missing values on the right and then, if there are any, on the left."""
    feature, histogram = work.features[f], work.histograms[node.slot]
    span, n_missing = (feature.offset, feature.n_bins), histogram[ROWS, feature.offset]
    for missing_left in range(1 + (n_missing > 0)):
        moved = (0, 0, 0) if missing_left else sums_at(histogram, feature.offset)
        left_rows = (1 + missing_left * n_missing, node.rows)
        score, position = best_cut(work, node, histogram, span, moved, left_rows, feature.direction)
        if score - node.worth > split.merit:
            split.merit, split.feature, split.position = score - node.worth, f, position
            split.missing_left = missing_left
            take_left(split, histogram, feature.offset + position, moved)


@helper
def search(work: Booster, shard: int) -> None:
    """Finish some features' histograms of the counted node and its sibling, and search them."""
    keep_apart()
    tree = work.tree
    for side in range(2):
        work.found[shard, side].feature, work.found[shard, side].merit = -1, 0.0
    first, last = work.feature_ends[shard], work.feature_ends[shard + 1]
    for f in range(first, last):
        for ahead in range(f + 2 * (f > first), min(f + 3, last)):
            fetch_parts(work, work.features[ahead])
        merge(work, work.features[f])
        for side in range(1 + (tree.sibling >= 0)):
            node = work.nodes[tree.sibling if side else tree.counted]
            if not node.is_searched or not work.allowed[side, f]:
                continue
            if work.features[f].has_levels:
                _search_levels(work, node, f, shard, work.found[shard, side])
            else:
                _search_ordered(work, node, f, work.found[shard, side])


@inlined
def adopt_best(work: Booster, number: int, side: int) -> bool:
    """Take the best that any thread found, the first column on ties. Return whether it gains."""
    best = 0
    for shard in range(1, len(work.found)):
        if work.found[shard, side].merit > work.found[best, side].merit:
            best = shard
    if work.found[best, side].feature < 0:
        return False
    work.splits[number] = work.found[best, side]
    node, split = work.nodes[number], work.splits[number]
    split.gain = worth_of_sides(work, node, split.gradient, split.hessian) - node.worth
    return split.gain > _ROUNDING * abs(node.worth)


@inlined
def _allow_interactions(work: Booster, number: int, allowed: np.ndarray) -> None:
    on_path, n_on_path = work.on_path, 0
    for f in range(len(allowed)):
        on_path[f] = False
    while number:
        number = work.nodes[number].parent
        n_on_path += not on_path[work.splits[number].feature]
        on_path[work.splits[number].feature] = True
    for f in range(len(allowed)):
        is_open = on_path[f] or n_on_path < work.settings.max_interacting
        allowed[f] = is_open and len(work.groups) == 0
    for group in range(len(work.groups)):
        n_held = 0
        for f in range(len(allowed)):
            n_held += on_path[f] & work.groups[group, f]
        for f in range(len(allowed) if n_held == n_on_path else 0):
            allowed[f] |= work.groups[group, f]


@helper
def allow_columns(work: Booster, number: int, allowed: np.ndarray) -> None:
    """Draw `max_features` of those that may interact with the columns above the node."""
    _allow_interactions(work, number, allowed)
    n_left, seed = 0, mix(work.tree.seed, number)
    for f in range(len(allowed)):
        n_left += allowed[f]
    n_wanted = math.ceil(work.settings.max_features * n_left)
    for f in range(len(allowed)):
        if allowed[f]:
            allowed[f] = below(seed, f, n_left) < n_wanted
            n_left, n_wanted = n_left - 1, n_wanted - allowed[f]
