"""Two groups of a column's levels, from their order by gradient over hessian.

Levels offer many ways to split, so noise gains in proportion to their number. That is charged.
"""

import math
from typing import Any

import numpy as np

from fasttree_kernels.boost.cuts import accumulate, clear, take_left
from fasttree_kernels.boost.state import GRADIENT, HESSIAN, ROWS, Booster
from fasttree_kernels.jit import helper, inlined, lanes
from fasttree_kernels.jit.lanes import WIDTH
from fasttree_kernels.jit.native import lowest_bit

N_RANKS = 64  # more levels than this are ranked among so many of them, and then share ranks
FREE_LEVELS = 8  # whose splits gain no more from noise than an ordered column's
# In dispersions, of which a level of pure noise gains 1 on its own and 0.64 in two groups.
_CHARGE, _MARGIN = 0.55, 1.5
_MISSED = 0.3  # by two groups; it rules most columns out before their levels are ranked
_SMOOTHING = 10  # rows at the node's mean that are added to each of many levels
_LEVEL, _RANK = range(2)


@inlined
def survey_levels(work: Booster, histogram: np.ndarray, feature: Any) -> tuple[float, int]:
    """What the levels would be worth each on its own, and how many are present."""
    worths, n_present = lanes.convert(0, work.ratios), 0
    for at in range(feature.offset, feature.offset + feature.n_bins, WIDTH):
        gradient = lanes.convert(lanes.load(histogram, GRADIENT, at), worths)
        hessian = lanes.convert(lanes.load(histogram, HESSIAN, at), worths)
        worths += gradient * gradient / lanes.maximum(hessian, 1)
        n_present += lanes.count(hessian > 0)
    return 1.001 * lanes.total(worths), n_present


@inlined
def merit_of_levels(
    work: Booster, node: Any, gain: float, gain_apart: float, n_present: int
) -> float:
    """What a gain counts for against those of other columns.

    What noise would gain is charged. Below the root the rest is shared out among the levels, since
    a split that fits many of them to a part of the rows fits that part's noise as well.
    """
    if n_present <= FREE_LEVELS:
        return gain
    n_charged, dispersion = n_present - FREE_LEVELS, work.tree.dispersion
    gain = min(gain, gain_apart - _MISSED * n_charged * dispersion)
    charge = (_CHARGE * n_charged + _MARGIN * math.sqrt(n_charged)) * dispersion
    share = node.rows / work.nodes[0].rows
    return (gain - charge) * max(FREE_LEVELS / n_present, share * share * share)


@inlined
def _list_ratios(work: Booster, node: Any, feature: Any, shard: int) -> int:
    """Of the levels present. In a column of many, small levels count as nearer to the node."""
    histogram, levels = work.histograms[node.slot], work.present[shard, _LEVEL]
    ratios, n_present, mean = work.ratios[shard], 0, node.gradient / node.hessian
    smoothing = _SMOOTHING * node.hessian / node.rows * (feature.n_bins > FREE_LEVELS + 1)
    for first in range(0, feature.n_bins, WIDTH):
        bits = lanes.to_bits(lanes.load(histogram, ROWS, feature.offset + first) > 0)
        while bits:
            level = first + lowest_bit(bits)
            gradient = histogram[GRADIENT, feature.offset + level]
            hessian = histogram[HESSIAN, feature.offset + level]
            ratios[N_RANKS + n_present] = (gradient - hessian * mean) / (hessian + smoothing)
            levels[n_present] = level
            bits, n_present = bits & (bits - 1), n_present + 1
    return n_present


@helper
def rank_levels(work: Booster, node: Any, feature: Any, shard: int) -> int:
    """Fill `ranked` with running sums by rank, and return the number of levels present."""
    n_present, ranked = _list_ratios(work, node, feature, shard), work.ranked[shard]
    ratios, present, histogram = work.ratios[shard], work.present[shard], work.histograms[node.slot]
    n_pivots = min(n_present, N_RANKS)
    for at in range(0, n_pivots, WIDTH):
        lanes.store(np.inf, ratios, at)
    for i in range(n_pivots):
        ratios[i] = ratios[N_RANKS + (i if n_present == n_pivots else i * n_present // N_RANKS)]
    clear(ranked, n_pivots + 1)
    for i in range(n_present):
        rank = 0
        for at in range(0, n_pivots, WIDTH):
            rank += lanes.count(lanes.load(ratios, at) < ratios[N_RANKS + i])
        present[_RANK, i] = rank
        for channel in range(3):
            ranked[channel, rank] += histogram[channel, feature.offset + present[_LEVEL, i]]
    accumulate(ranked, n_pivots + 1)
    return n_present


@inlined
def group_levels(work: Booster, node: Any, split: Any, listed: np.ndarray) -> None:
    """Set the sides, and list the left one. The right has the missing values, or else more rows.

    Levels that the node lacks go there too.
    """
    feature, present = work.features[split.feature], work.present[0]
    n_present = rank_levels(work, node, feature, 0)
    take_left(split, work.ranked[0], split.position, (0, 0, 0))
    lists_low = 2 * split.rows <= node.rows
    if present[_LEVEL, 0] == 0:
        lists_low = present[_RANK, 0] > split.position
    if not lists_low:
        split.gradient, split.hessian = node.gradient - split.gradient, node.hessian - split.hessian
        split.rows = node.rows - split.rows
    for level in range(feature.n_bins):
        work.sides[level] = 0
    split.first_level = work.tree.n_levels
    for i in range(n_present):
        if (present[_RANK, i] <= split.position) == lists_low:
            listed[work.tree.n_levels] = present[_LEVEL, i]
            work.sides[present[_LEVEL, i]] = 1
            work.tree.n_levels += 1
    split.n_levels = work.tree.n_levels - split.first_level
    split.low = split.high = split.missing_left = 0
