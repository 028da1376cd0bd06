"""SHAP values where an absent column follows the training weights down both branches.

Let each column be present with probability t. A column's value is the integral, over t from 0 to 1,
of the expected output's derivative by that column's t. That is a polynomial, so a few points of
Gauss-Legendre quadrature give its integral.

At a split whose column's earlier edges have the share z, and which a row has passed, the column is
present with probability `present` = t / (t + z (1 - t)). So the light edge is taken with
probability `share + present * pull`, where `pull` is the row's own 0 or 1 less the share. For a row
that has not passed them the column is absent, and the pull is 0.

The chance of reaching each split is carried down the tree, and the expected output up. A split
credits its column with: the chance of reaching it, times the derivative of the light edge's
probability, times the difference of its children's expected outputs. Lanes hold rows.
"""

from typing import Any, NamedTuple

import numpy as np

from fasttree_kernels.explain.plan import NO_SPLIT, Plan, edge_below, parent_of_next, share_of
from fasttree_kernels.explain.routing import Routed, route
from fasttree_kernels.jit import by_reference, helper, inlined, kernel
from fasttree_kernels.jit.lanes import WIDTH, Lanes, convert, load, store

_TINY = 1e-20  # keeps chances clear of subnormal numbers, which are slow


@by_reference
class Work(NamedTuple):
    """Scratch for a path, in float32, and the result.

    `chances` and `expected` have lanes for each point of the first rows, then of the next rows.
    """

    present: np.ndarray  # [depth, point]
    slopes: np.ndarray  # [depth, point]: the derivative of `present`, times the point's weight
    chances: np.ndarray  # [depth, lane]; ones at depth 0
    expected: np.ndarray  # [n_light, output, lane], less the anchor's value
    sums: np.ndarray  # [used column, output, row], of float64


@inlined
def _pull(passes: np.ndarray, previous: int, edge: int, share: float, row: int) -> Lanes:
    return load(passes, edge, row) - load(passes, previous, row) * share


@inlined
def _weigh_points(work: Work, plan: Plan, tree: Any, split: Any) -> None:
    for point in range(0, tree.n_points, WIDTH):
        t = load(plan.points, tree.first_point + point)
        weights = load(plan.point_weights, tree.first_point + point)
        inverse = 1 / (t + (1 - t) * split.share_before)
        store(t * inverse, work.present, split.depth, point)
        store(weights * inverse * inverse * split.share_before, work.slopes, split.depth, point)


@inlined
def _carry_down(
    work: Work, rows: Routed, split: Any, edge: int, n_points: int, n_rows: int
) -> None:
    share, depth, previous, lane = share_of(split, edge), split.depth, split.previous, 0
    for row in range(0, n_rows, WIDTH):
        pull = _pull(rows.passes, previous, edge, share, row)
        for point in range(n_points):
            taken = pull * work.present[depth, point] + share
            store(load(work.chances, depth, lane) * taken + _TINY, work.chances, depth + 1, lane)
            lane += WIDTH


@inlined
def _carry_up(
    work: Work,
    rows: Routed,
    tree: Any,
    split: Any,
    term: Any,
    span: tuple[int, int],
    heavy_varies: bool,
    light_varies: bool,
) -> None:
    """The flags are constants, so that a child whose leaves agree costs nothing."""
    share, depth, previous, edge = split.share, split.depth, split.previous, edge_below(split, True)
    gap, k, n_points, lane = term.gap, term.output, tree.n_points, 0
    expected, heavy, light = work.expected, split.n_light, split.n_light + 1
    column, output = split.column, tree.first_output + k
    for row in range(span[0], span[1], WIDTH):
        pull = _pull(rows.passes, previous, edge, share, row - span[0])
        credit = convert(0, pull)
        for point in range(n_points):
            difference = (
                load(expected, light, k, lane) + gap if light_varies else convert(gap, pull)
            )
            if heavy_varies:
                difference = difference - load(expected, heavy, k, lane)
            credit += load(work.chances, depth, lane) * work.slopes[depth, point] * difference
            own = (pull * work.present[depth, point] + share) * difference
            if heavy_varies:
                own += load(expected, heavy, k, lane)
            store(own, expected, heavy, k, lane)  # in the place of the heavy child's
            lane += WIDTH
        store(load(work.sums, column, output, row) + credit * pull, work.sums, column, output, row)


@inlined
def _leave(work: Work, plan: Plan, rows: Routed, tree: Any, split: Any, span: Any) -> None:
    for k in range(split.first_term, split.first_term + split.n_terms):
        term = plan.terms[k]
        if term.heavy_varies and term.light_varies:
            _carry_up(work, rows, tree, split, term, span, True, True)
        elif term.heavy_varies:
            _carry_up(work, rows, tree, split, term, span, True, False)
        elif term.light_varies:
            _carry_up(work, rows, tree, split, term, span, False, True)
        else:
            _carry_up(work, rows, tree, split, term, span, False, False)


@helper
def _add_tree(work: Work, plan: Plan, rows: Routed, tree: Any, start: int, stop: int) -> None:
    splits, following = plan.splits[tree.start : tree.stop], 0
    while following < len(splits):
        i, split = following, splits[following]
        following = i + 1 if split.n_terms else split.end
        if split.n_terms:
            if split.parent != NO_SPLIT:
                parent = splits[split.parent]
                _carry_down(work, rows, parent, split.edge, tree.n_points, stop - start)
            route(rows, split, start, stop)
            _weigh_points(work, plan, tree, split)
        while i != parent_of_next(splits, following):
            _leave(work, plan, rows, tree, splits[i], (start, stop))
            i = splits[i].parent


@kernel
def add_path_dependent(
    work: Work, plan: Plan, rows: Routed, first_tree: int, end_tree: int
) -> None:
    """Add some trees' values to `work.sums`. The rows must fill whole lanes."""
    n_rows, block = rows.keys.shape[1], rows.passes.shape[1]
    for start in range(0, n_rows, block):
        for tree in range(first_tree, end_tree):
            _add_tree(work, plan, rows, plan.trees[tree], start, min(start + block, n_rows))
