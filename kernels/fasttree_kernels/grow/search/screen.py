"""Approximate costs of a histogram's cuts, and bounds under the cuts that lie between them.

Everything is a share, and within `node.margin` of the truth. Each lane holds
one cut; its bound covers every way of moving only some of the rows between the cut before it and
itself. docs/architecture.md derives the bounds.
"""

from typing import Any

import numpy as np

from fasttree_kernels.grow.layout import CUTS_PER_STEP
from fasttree_kernels.jit import helper, inlined, lanes
from fasttree_kernels.jit.lanes import Lanes, maximum, minimum, shift_up
from fasttree_kernels.statistics import seam
from fasttree_kernels.statistics.cut_lanes import side_sums, sums_within
from fasttree_kernels.workspace import Workspace


@inlined
def _large_enough(work: Workspace, cuts: Any, channel: int, least: int) -> tuple[Lanes, Lanes]:
    """Whether each cut leaves enough on both sides, and whether one just before it might."""
    left, right = side_sums(work, cuts, channel)
    return minimum(left, right) >= least, minimum(left, shift_up(right)) > least


@inlined
def _valid(work: Workspace, cuts: Any, width_left: int, base: int) -> tuple[Lanes, Lanes]:
    settings = work.settings
    at_cut, between = _large_enough(work, cuts, settings.size_channel, settings.min_side_weight)
    if settings.min_side_rows:
        by_rows = _large_enough(work, cuts, settings.size_channel + 1, settings.min_side_rows)
        at_cut, between = at_cut & by_rows[0], between & by_rows[1]
    sizes = lanes.load(cuts[0], settings.size_channel, cuts[1])
    step = sizes - shift_up(sizes)  # negative where cuts are not in order
    in_histogram = lanes.positions() < width_left
    is_new = in_histogram & (sizes > base) & (maximum(step, 0 - step) > 0)
    return at_cut & is_new, between & in_histogram & (step > 1)


@helper
def screen(
    work: Workspace,
    histogram: np.ndarray,
    offset: int,
    width: int,
    first_open: int,
    missing_side: int,
    scale: Any,
    bounds: np.ndarray,
) -> tuple[float, float]:
    """Write `work.costs` and `bounds` by position, and return the lowest of each.

    Positions below `first_open` hold one value each, so no cut lies within them. `missing_side` 1
    moves the missing values right, and only lowers the bounds. `scale` is 1 / the node's weight;
    its type sets the precision.
    """
    lowest_cost = lowest_bound = lanes.convert(np.inf, scale)
    base, wants_bound = histogram[work.settings.size_channel, offset], first_open < width
    # Downward, so that the last lane of each step overwrites the idle first lane of the next.
    for first in range((width - 2) // CUTS_PER_STEP * CUTS_PER_STEP, -1, -CUTS_PER_STEP):
        cuts = histogram, offset + first, missing_side, scale
        cost, bound = seam.costs_and_bounds(work, cuts, wants_bound)
        is_cut, hides_cuts = _valid(work, cuts, width - first, base)
        cost = lanes.where(is_cut, cost, np.inf)
        lanes.store(cost, work.costs, first)
        lowest_cost = minimum(lowest_cost, cost)
        if wants_bound:
            bound = lanes.where(
                hides_cuts & (lanes.positions() >= first_open - first), bound, np.inf
            )
            if missing_side:
                bound = minimum(bound, lanes.load(bounds, first))
            lanes.store(bound, bounds, first)
            lowest_bound = minimum(lowest_bound, bound)
    return float(lanes.smallest(lowest_cost)), float(lanes.smallest(lowest_bound))


@helper
def screen_levels(
    work: Workspace, histogram: np.ndarray, offset: int, width: int
) -> tuple[float, int]:
    """The cost of one branch per level, which no two groups can beat, and the levels present."""
    cost, n_present = lanes.convert(0, np.float32(0)), 0
    for at in range(offset, offset + width, lanes.WIDTH):
        weight = sums_within(histogram, work.settings.size_channel, at, offset)
        n_present += lanes.count(weight > 0)
        size = lanes.convert(weight, cost) * work.node.per_weight
        cost += seam.costs_of_levels(work, histogram, at, offset, size)
    return float(lanes.total(cost)) - work.node.single_margin, n_present
