"""A column's rows in *groups* of equal value, numbered in ascending order. Some may be empty."""

import numpy as np

from fasttree_kernels.data.columns import LARGEST, MISSING
from fasttree_kernels.grow.partition import read_column
from fasttree_kernels.jit import helper, inlined, lanes
from fasttree_kernels.jit.lanes import WIDTH
from fasttree_kernels.jit.native import lowest_bit
from fasttree_kernels.workspace import MASK_ROWS, Workspace


@inlined
def rank_of(keys: np.ndarray, n_keys: int, key: int) -> int:
    """How many keys are lower. Those past `n_keys` must be LARGEST, for a lane."""
    rank = 0
    for at in range(0, n_keys, WIDTH):
        rank += lanes.count(lanes.load(keys, at) < key)
    return rank


@inlined
def _number_by_keys(work: Workspace, column: int, entries: np.ndarray) -> bool:
    """Write each entry's group to `numbers`. Return whether the lowest is of missing values."""
    keys, numbers, has_missing = work.small.keys, work.small.numbers, False
    for i in range(len(entries)):
        keys[i] = entries[i].row
    read_column(work, column, keys[: len(entries)])
    lanes.store(LARGEST, keys, len(entries))
    for i in range(len(entries)):
        numbers[i] = rank_of(keys, len(entries), keys[i])
        has_missing |= keys[i] == MISSING
    return has_missing


@inlined
def _number_by_bins(work: Workspace, column: int, entries: np.ndarray) -> bool:
    """As `_number_by_keys`, but return False if rows share a mixed bin. It reads no user's data."""
    bins, numbers, is_unsure = work.small.bins, work.small.numbers, False
    for i in range(len(entries)):
        bins[i] = work.bins[entries[i].row, column]
    some, is_row = lanes.load(bins, 0), lanes.positions() < len(entries)
    for i in range(len(entries)):
        numbers[i] = n_lower = lanes.count(is_row & (some < bins[i]))
        is_shared = lanes.count(is_row & (some <= bins[i])) > n_lower + 1
        is_unsure |= is_shared & work.mixed[column, bins[i]]
    return not is_unsure


@helper
def group_rows(work: Workspace, column: int, rows: int) -> None:
    """For the node and all below it. Most columns are first drawn deep down, where it is cheap."""
    small, entries = work.small, work.entries[work.node.start : work.node.stop]
    low, grouping = int(work.ranges[0, column]), small.groupings[column]
    members, group_of = small.members[column], small.group_of[column]
    grouping.rows, grouping.n_groups = rows, work.ranges[1, column] - low + 1
    by_bins, has_missing = (
        work.features[column].is_exact and grouping.n_groups <= MASK_ROWS,
        low == 0,
    )
    if not by_bins:
        grouping.n_groups, is_few = len(entries), len(entries) <= WIDTH
        if not (is_few and work.features[column].n_bins and _number_by_bins(work, column, entries)):
            has_missing = _number_by_keys(work, column, entries)
    for at in range(0, grouping.n_groups, WIDTH):
        lanes.store(0, members, at)
    for i in range(len(entries)):
        group = work.bins[entries[i].row, column] - low if by_bins else small.numbers[i]
        members[group] |= rows & -rows
        group_of[lowest_bit(rows)], rows = group, rows & (rows - 1)
    grouping.missing = members[0] if has_missing else 0


@inlined
def list_groups(work: Workspace, column: int, rows: int, parts: np.ndarray) -> int:
    """Write these rows' part of each group that has any, in order. Return the number of parts."""
    small, n_parts = work.small, 0
    members, n_groups = small.members[column], small.groupings[column].n_groups
    if n_groups <= work.node.stop - work.node.start:
        for group in range(n_groups):
            parts[n_parts] = members[group] & rows
            n_parts += members[group] & rows != 0
        return n_parts
    present, rest = 0, rows
    while rest:
        present, rest = present | 1 << small.group_of[column, lowest_bit(rest)], rest & (rest - 1)
    while present:
        parts[n_parts] = members[lowest_bit(present)] & rows
        present, n_parts = present & (present - 1), n_parts + 1
    return n_parts
