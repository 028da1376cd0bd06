"""A grown tree's values: found, added to the rows' scores, and written out."""

from typing import Any

import numpy as np

from fasttree_kernels.boost.cuts import value_of
from fasttree_kernels.boost.histograms import place_of
from fasttree_kernels.boost.state import FITTED, QUANTILE, Booster
from fasttree_kernels.data.draws import below
from fasttree_kernels.jit import helper, inlined
from fasttree_kernels.jit.hints import keep_apart, keep_small


@inlined
def _count_of(work: Booster, row: int) -> int:
    return work.counts[row] if len(work.counts) else 1


@inlined
def _move_below(
    work: Booster, start: int, stop: int, pivot: float, with_equal: bool
) -> tuple[int, int]:
    """Bring the residuals under the pivot to the front. Return their end and their weight."""
    residuals, rows, end, weight = work.residuals, work.picked, start, 0
    for i in range(start, stop):
        residual, row = residuals[i], rows[i]
        residuals[i], rows[i] = residuals[end], rows[end]
        residuals[end], rows[end] = residual, row
        is_below = (residual < pivot) | (with_equal & (residual == pivot))
        end, weight = end + is_below, weight + is_below * _count_of(work, row)
    return end, weight


@inlined
def _quantile(work: Booster, leaf: Any) -> float:
    """The least residual that has the quantile's share of the weight at or under it."""
    start, stop, wanted = leaf.start, leaf.start + leaf.rows, work.settings.quantile * leaf.weight
    while True:
        pivot = work.residuals[start + below(stop, start, stop - start)]
        end, weight = _move_below(work, start, stop, pivot, False)
        if weight >= wanted and end > start:
            stop = end
            continue
        start, equal = _move_below(work, end, stop, pivot, True)
        wanted -= weight + equal
        if wanted <= 0 or start == stop:
            return pivot


@helper
def weigh_leaves(work: Booster, task: int) -> None:
    """Find some leaves' weights and, for a quantile, their values."""
    keep_small()
    n_shards, is_quantile = work.settings.n_shards, work.settings.loss == QUANTILE
    for number in range(work.tree.n_nodes):
        leaf = work.nodes[number]
        if leaf.child or (leaf.start + leaf.rows // 2) * n_shards // work.nodes[0].rows != task:
            continue
        at, weight = leaf.start, 0
        for shard in range(n_shards):
            parity, first, last = place_of(work, shard, number, FITTED)
            for row in work.rows[parity][first:last]:
                weight += _count_of(work, row)
                if is_quantile:
                    work.picked[at] = row
                    work.residuals[at] = work.targets[row] - work.scores[0, row]
                    at += 1
        leaf.weight = weight
        if is_quantile:
            leaf.value = _quantile(work, leaf)


@inlined
def bound_children(work: Booster, number: int, left_value: float, right_value: float) -> None:
    """Under a monotonic split, all values of one side stay below all of the other."""
    node, direction = work.nodes[number], work.features[work.splits[number].feature].direction
    left, right = work.nodes[node.child], work.nodes[node.child + 1]
    left.lowest = right.lowest = node.lowest
    left.highest = right.highest = node.highest
    if direction:
        under, over = (left, right) if direction > 0 else (right, left)
        middle = min(max((left_value + right_value) / 2, node.lowest), node.highest)
        under.highest = over.lowest = middle


@inlined
def _sum_up(work: Booster) -> None:
    for number in range(work.tree.n_nodes - 1, -1, -1):
        node = work.nodes[number]
        if node.child:
            left, right = work.nodes[node.child], work.nodes[node.child + 1]
            node.weight = left.weight + right.weight
            node.cost = work.splits[number].gain + left.cost + right.cost
            node.value = (left.value * left.weight + right.value * right.weight) / node.weight


@inlined
def set_values(work: Booster) -> None:
    """Quantiles are not the values that the search kept monotonic, so they are bounded anew."""
    tree, settings = work.tree, work.settings
    _sum_up(work)
    for number in range(tree.n_nodes):
        node = work.nodes[number]
        if settings.loss != QUANTILE:
            step = value_of(work, node, node.gradient, node.hessian)
            step *= tree.hessian_scale / tree.gradient_scale
        else:
            step = min(max(node.value, node.lowest), node.highest)
            if node.child:
                left, right = work.nodes[node.child], work.nodes[node.child + 1]
                bound_children(work, number, left.value, right.value)
        node.value = min(max(step * settings.learning_rate, -settings.max_step), settings.max_step)


@helper
def add_values(work: Booster, shard: int) -> None:
    keep_apart()
    scores = work.scores[work.tree.output]
    for number in range(work.tree.n_nodes):
        value = work.nodes[number].value
        for kind in range(0 if work.nodes[number].child else 2):
            parity, first, last = place_of(work, shard, number, kind)
            for row in work.rows[parity][first:last]:
                scores[row] += value


@inlined
def write_tree(work: Booster, grown: np.ndarray) -> None:
    """Depth by depth, as a `Tree` numbers its nodes."""
    tree, queue, n_queued = work.tree, work.waiting, 1
    per_cost = tree.hessian_scale / tree.gradient_scale / tree.gradient_scale / 2
    queue[0] = 0
    for i in range(tree.n_nodes):
        node, split, out = work.nodes[queue[i]], work.splits[queue[i]], grown[i]
        out.rows, out.weight, out.value = node.rows, node.weight, node.value
        out.feature, out.cost = -1, node.cost * per_cost
        if node.child:
            out.feature, out.low, out.high = split.feature, split.low, split.high
            out.first_level, out.n_levels = split.first_level, split.n_levels
            out.missing_left = split.missing_left
            queue[n_queued], queue[n_queued + 1] = node.child, node.child + 1
            n_queued += 2
