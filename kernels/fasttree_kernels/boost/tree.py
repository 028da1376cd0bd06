"""One tree, the split of highest gain first. Leaves that wait keep their histograms."""

import numpy as np

from fasttree_kernels.boost import steps
from fasttree_kernels.boost.categories import group_levels
from fasttree_kernels.boost.cuts import Sums, value_of, worth
from fasttree_kernels.boost.leaves import bound_children, set_values, write_tree
from fasttree_kernels.boost.losses import choose_scales
from fasttree_kernels.boost.search import adopt_best, allow_columns
from fasttree_kernels.boost.state import GRADIENT, HESSIAN, QUANTILE, ROWS, SOFTMAX, Booster
from fasttree_kernels.boost.steps import share
from fasttree_kernels.boost.stored import spread_bins
from fasttree_kernels.boost.thresholds import plan_opening, refine, side_bins
from fasttree_kernels.data.draws import mix
from fasttree_kernels.jit import helper, inlined
from fasttree_kernels.jit.hints import keep_small


@helper
def _set_sums(work: Booster, number: int, sums: Sums) -> None:
    node, settings = work.nodes[number], work.settings
    node.gradient, node.hessian, node.rows = sums
    node.weight = node.rows
    is_large = node.rows >= 2 * settings.min_rows and node.hessian >= 2 * work.tree.min_hessian
    has_room = work.tree.n_nodes < 2 * settings.max_leaves - 1
    node.is_searched = is_large and has_room and node.depth < settings.max_depth


@helper
def _add_node(work: Booster, parent: int, depth: int, start: int) -> None:
    node = work.nodes[work.tree.n_nodes]
    node.parent, node.depth, node.start, node.child, node.slot = parent, depth, start, 0, -1
    node.lowest, node.highest, node.value, node.cost = -np.inf, np.inf, 0.0, 0.0
    work.tree.n_nodes += 1


@helper
def _release(work: Booster, number: int) -> None:
    work.free_slots[work.tree.n_free], work.nodes[number].slot = work.nodes[number].slot, -1
    work.tree.n_free += 1


@helper
def _take_slot(work: Booster) -> int:
    """Where none is free, the waiting leaf of least merit gives up its own."""
    tree = work.tree
    if tree.n_free == 0:
        weakest, least = 0, np.inf
        for number in work.waiting[: tree.n_waiting]:
            if work.nodes[number].slot >= 0 and work.splits[number].merit <= least:
                weakest, least = number, work.splits[number].merit
        _release(work, weakest)
    tree.n_free -= 1
    return work.free_slots[tree.n_free]


@helper
def _examine(work: Booster) -> None:
    """Search the node that was counted and its sibling, and let those that have a split wait."""
    keep_small()
    tree = work.tree
    for side in range(1 + (tree.sibling >= 0)):
        number = tree.sibling if side else tree.counted
        node = work.nodes[number]
        node.worth = worth(work, node, node.gradient, node.hessian)
        if work.settings.limits_columns:
            allow_columns(work, number, work.allowed[side])
    share(work, steps.SEARCH)
    for side in range(1 + (tree.sibling >= 0)):
        number = tree.sibling if side else tree.counted
        if adopt_best(work, number, side):
            work.waiting[tree.n_waiting] = number
            tree.n_waiting += 1
        else:
            _release(work, number)


@inlined
def _plant_root(work: Booster) -> None:
    tree, gradient, hessian, rows = work.tree, 0, 0, 0
    tree.n_nodes = tree.n_levels = tree.n_waiting = tree.counted = 0
    tree.n_free, tree.sibling = len(work.free_slots), -1
    for i in range(tree.n_free):
        work.free_slots[i] = tree.n_free - 1 - i
    _add_node(work, 0, 0, 0)
    while rows == 0:  # a sample of a few rows can come out empty
        share(work, steps.PLANT)
        for shard in range(len(work.tallies)):
            gradient += work.tallies[shard, GRADIENT]
            hessian += work.tallies[shard, HESSIAN]
            rows += work.tallies[shard, ROWS]
        if rows == 0:
            tree.seed = mix(tree.seed, 0)
            share(work, steps.DIFFERENTIATE)
    _set_sums(work, 0, (gradient, hessian, rows))
    work.nodes[0].slot = _take_slot(work)
    _examine(work)


@inlined
def _take_best(work: Booster) -> int:
    """The waiting leaf of highest merit, the oldest on ties."""
    tree, waiting, best = work.tree, work.waiting, 0
    for i in range(1, tree.n_waiting):
        merit, highest = work.splits[waiting[i]].merit, work.splits[waiting[best]].merit
        if merit > highest or (merit == highest and waiting[i] < waiting[best]):
            best = i
    tree.n_waiting -= 1
    number, waiting[best] = waiting[best], waiting[tree.n_waiting]
    return number


@inlined
def _count_again(work: Booster, number: int) -> None:
    node = work.nodes[number]
    node.slot, node.is_searched = _take_slot(work), False
    work.tree.counted, work.tree.sibling = number, -1
    share(work, steps.COUNT)
    share(work, steps.SEARCH)


@inlined
def _add_children(work: Booster, number: int) -> None:
    node, split, left = work.nodes[number], work.splits[number], work.tree.n_nodes
    rest = node.gradient - split.gradient, node.hessian - split.hessian, node.rows - split.rows
    node.child = left
    _add_node(work, number, node.depth + 1, node.start)
    _add_node(work, number, node.depth + 1, node.start + split.rows)
    _set_sums(work, left, (split.gradient, split.hessian, split.rows))
    _set_sums(work, left + 1, rest)
    left_value = value_of(work, node, split.gradient, split.hessian)
    bound_children(work, number, left_value, value_of(work, node, rest[0], rest[1]))


@inlined
def _split(work: Booster, number: int, listed: np.ndarray) -> None:
    tree, node, split = work.tree, work.nodes[number], work.splits[number]
    tree.node = number
    if node.slot < 0:
        _count_again(work, number)
    if len(work.sparse.row_starts):
        spread_bins(work, split.feature)
    if work.features[split.feature].has_levels:
        group_levels(work, node, split, listed)
    else:
        if plan_opening(work, node, split):
            share(work, steps.PICK)
            refine(work, node, split)
        side_bins(work, node, split)
    _add_children(work, number)
    is_left_larger = int(2 * split.rows > node.rows)
    tree.counted, tree.sibling = node.child + is_left_larger, node.child + 1 - is_left_larger
    smaller, larger = work.nodes[tree.counted], work.nodes[tree.sibling]
    if smaller.is_searched or larger.is_searched:
        larger.slot, smaller.slot = node.slot, _take_slot(work)
    else:
        tree.counted = -1
        _release(work, number)
    share(work, steps.PARTITION)
    if tree.counted >= 0:
        _examine(work)


@helper
def grow_tree(work: Booster, first_tree: int, place: int) -> None:
    """Grow the tree at this place among the results, and add it to the scores."""
    keep_small()
    tree, settings = work.tree, work.settings
    tree.output, tree.seed = place % len(work.base), mix(settings.seed, first_tree + place)
    if settings.loss == SOFTMAX:
        share(work, steps.DIFFERENTIATE)
    choose_scales(work)
    _plant_root(work)
    while tree.n_waiting and tree.n_nodes < 2 * settings.max_leaves - 1:
        _split(work, _take_best(work), work.levels[place])
    if len(work.counts) or settings.loss == QUANTILE:
        share(work, steps.WEIGH)
    set_values(work)
    share(work, steps.ADD)
    write_tree(work, work.grown[place])
    work.sizes[place] = tree.n_nodes
