"""From the best edge of a column's bins to a threshold among its values.

The mixed bins on either side of the edge are *opened*: their rows' values go into finer buckets,
the cut moves to the best edge of those, and so on until only the two values beside it are left.
"""

from typing import Any

import numpy as np

from fasttree_kernels.boost.cuts import accumulate, best_cut, clear, take_left, worth_of_sides
from fasttree_kernels.boost.histograms import place_of
from fasttree_kernels.boost.losses import block_range, unpacked
from fasttree_kernels.boost.state import BLOCK, FITTED, GRADIENT, HESSIAN, ROWS, Booster
from fasttree_kernels.data.columns import LARGEST, MISSING
from fasttree_kernels.data.keys import float_key, key_float, read_keys
from fasttree_kernels.jit import helper, inlined
from fasttree_kernels.jit.hints import keep_apart, keep_small

UNSURE = 256  # in place of 1 for left or 0 for right; it stands out in a mask of eight sides

_BUCKETS = 32  # on each side of the cut
# Bins are opened if sending their rows the wrong way would cost so many times what noise gains.
_EVIDENCE = 4.0


@inlined
def plan_opening(work: Booster, node: Any, split: Any) -> bool:
    """Set the keys beside the edge. Return whether values could tell a better threshold."""
    feature, tree, below = work.features[split.feature], work.tree, split.position
    tops, mixed = work.tops[split.feature], work.mixed[split.feature]
    histogram = work.histograms[node.slot]
    rows, hessians = histogram[ROWS][feature.offset :], histogram[HESSIAN][feature.offset :]
    above = below + 1
    while above < feature.n_bins and rows[above] == rows[below]:
        above += 1
    split.low, split.high, split.n_levels = tops[below], MISSING, 0
    if above == feature.n_bins:
        return False
    split.high = tops[above - 1] + 1 if mixed[above] else tops[above]
    tree.first_open = below if mixed[below] else -1
    tree.second_open = above if mixed[above] else -1
    opened = hessians[above if mixed[above] else below] - hessians[below - mixed[below]]
    right = (node.gradient - split.gradient) / (node.hessian - split.hessian + tree.l2)
    step = split.gradient / (split.hessian + tree.l2) - right
    return opened > 0 and opened * step * step >= _EVIDENCE * tree.dispersion


@inlined
def first_row(work: Booster, shard: int) -> int:
    return block_range(work, shard, work.settings.n_shards)[0] * BLOCK


@helper
def read_picked(work: Booster, start: int, stop: int) -> None:
    keep_small()
    for i in range(start, stop):
        work.keys[i] = work.picked[i]
    column = work.features[work.splits[work.tree.node].feature].column
    read_keys(work.columns[column], work.keys[start:stop])


@helper
def _pick_rows(
    rows: np.ndarray, bins: np.ndarray, lowest: int, highest: int, picked: np.ndarray
) -> int:
    keep_apart()
    n_picked = 0
    for row in rows:
        picked[n_picked] = row
        n_picked += int(np.uint64(bins[row] - lowest) <= np.uint64(highest - lowest))
    return n_picked


@helper
def pick(work: Booster, shard: int) -> None:
    """List the shard's rows in the open bins, with their keys."""
    tree = work.tree
    bins = work.bins[work.features[work.splits[tree.node].feature].narrow]
    # The node has no rows in the bins between the two.
    lowest = tree.first_open if tree.first_open >= 0 else tree.second_open
    highest = max(tree.first_open, tree.second_open)
    parity, first, last = place_of(work, shard, tree.node, FITTED)
    start = first_row(work, shard)
    stop = start + _pick_rows(
        work.rows[parity][first:last], bins, lowest, highest, work.picked[start:]
    )
    read_picked(work, start, stop)
    work.tallies[shard, ROWS] = stop - start


@inlined
def _join_picked(work: Booster) -> int:
    n_picked = work.tallies[0, ROWS]
    for shard in range(1, work.settings.n_shards):
        start = first_row(work, shard)
        for i in range(start, start + work.tallies[shard, ROWS]):
            work.picked[n_picked], work.keys[n_picked] = work.picked[i], work.keys[i]
            n_picked += 1
    return n_picked


@inlined
def _bucket(key: int, least: int, shift: int) -> Any:
    return np.uint64(key - least) >> np.uint64(shift)


@helper
def _span(keys: np.ndarray, above: int, up_to: int) -> tuple[int, int, int]:
    """The least and the greatest key in a range, and the shift that sorts them into buckets."""
    least, greatest, shift = LARGEST, MISSING, 0
    for key in keys:
        is_inside = (key > above) & (key <= up_to)
        least = min(least, key if is_inside else LARGEST)
        greatest = max(greatest, key if is_inside else MISSING)
    while least < greatest and _bucket(greatest, least, shift) >= np.uint64(_BUCKETS):
        shift += 1
    return least, greatest, shift


@inlined
def _fill_buckets(work: Booster, split: Any, n_picked: int, left: Any, right: Any) -> None:
    """Running sums by bucket, from position 1 on. Position 0 has what lies left of them all."""
    sums, buckets, limit = work.ranked[0], work.buckets, split.low
    clear(sums, 2 * _BUCKETS + 1)
    base_gradient, base_hessian, base_rows = split.gradient, split.hessian, split.rows
    for i in range(n_picked):
        key, is_left = work.keys[i], work.keys[i] <= limit
        least, shift = (left[0], left[2]) if is_left else (right[0], right[2])
        buckets[i] = bucket = int(_bucket(key, least, shift)) + 1 + _BUCKETS * (1 - is_left)
        gradient, hessian, _ = unpacked(work.packed[work.picked[i]])
        sums[GRADIENT, bucket] += gradient
        sums[HESSIAN, bucket] += hessian
        sums[ROWS, bucket] += 1
        base_gradient -= gradient * is_left
        base_hessian -= hessian * is_left
        base_rows -= is_left
    sums[GRADIENT, 0], sums[HESSIAN, 0], sums[ROWS, 0] = base_gradient, base_hessian, base_rows
    accumulate(sums, 2 * _BUCKETS + 1)


@inlined
def _move_cut(work: Booster, node: Any, split: Any) -> int:
    """To the best edge between the buckets' rows, if that is better. Return its position."""
    sums, direction = work.ranked[0], work.features[split.feature].direction
    left_rows = (sums[ROWS, 0] + 1, sums[ROWS, 2 * _BUCKETS] - 1)
    position = best_cut(work, node, sums, (0, 2 * _BUCKETS), (0, 0, 0), left_rows, direction)[1]
    if position < 0:
        return _BUCKETS
    moved = worth_of_sides(work, node, int(sums[GRADIENT, position]), int(sums[HESSIAN, position]))
    if moved <= worth_of_sides(work, node, split.gradient, split.hessian):
        return _BUCKETS
    take_left(split, sums, position, (0, 0, 0))
    return position


@inlined
def _keep_beside(work: Booster, split: Any, n_picked: int, position: int) -> int:
    """Keep the rows of the nearest bucket on each side of the cut, and note the nearest keys."""
    rows, buckets, first, last = work.ranked[0, ROWS], work.buckets, position, position + 1
    while first > 0 and rows[first - 1] == rows[position]:
        first -= 1
    while last < 2 * _BUCKETS and rows[last] == rows[position]:
        last += 1
    n_kept, low, high = 0, MISSING, LARGEST
    for i in range(n_picked):
        key = work.keys[i]
        if first <= buckets[i] <= last:
            low, high = (max(low, key), high) if buckets[i] <= position else (low, min(high, key))
            work.picked[n_kept], work.keys[n_kept] = work.picked[i], key
            n_kept += 1
    if first > 0:
        split.low = low
    if rows[last] > rows[position]:
        split.high = high
    return n_kept


@helper
def refine(work: Booster, node: Any, split: Any) -> None:
    """Move the cut among the picked rows."""
    n_picked, is_coarse = _join_picked(work), True
    while is_coarse:
        left = _span(work.keys[:n_picked], MISSING, split.low)
        right = _span(work.keys[:n_picked], split.low, LARGEST)
        is_coarse = left[0] < left[1] or right[0] < right[1]
        _fill_buckets(work, split, n_picked, left, right)
        n_picked = _keep_beside(work, split, n_picked, _move_cut(work, node, split))


@inlined
def _limit_between(low: int, high: int, is_float: bool) -> int:
    """The largest key that the tree's threshold, their midpoint, sends left."""
    if high == MISSING:
        return LARGEST
    if not is_float:
        return (low >> 1) + (high >> 1) + (low & high & 1)
    middle = float_key(key_float(low) / 2 + key_float(high) / 2)
    return middle if low <= middle < high else low


@inlined
def side_bins(work: Booster, node: Any, split: Any) -> None:
    """Where a node has no missing values, later ones follow most rows."""
    feature, tree = work.features[split.feature], work.tree
    tree.limit = limit = _limit_between(split.low, split.high, feature.is_float)
    if work.histograms[node.slot, ROWS, feature.offset] == 0:
        split.missing_left = 2 * split.rows > node.rows
    tops, sides, last_left = work.tops[split.feature], work.sides, 0
    for b in range(1, feature.n_bins):
        sides[b] = tops[b] <= limit
        last_left += tops[b] <= limit
    sides[0], cut = split.missing_left, last_left + 1
    if cut < feature.n_bins and work.mixed[split.feature, cut] and tops[last_left] < limit:
        sides[cut] = UNSURE
