"""Allocating a thread's workspace. Much of it is sized for the worst case and never touched."""

import math
from typing import Any

import numpy as np

from fasttree.growth.bins import BinnedTable
from fasttree.growth.sample import Sample
from fasttree.runtime import tuning
from fasttree.runtime.alignment import aligned
from fasttree_kernels import workspace as types
from fasttree_kernels.grow.partition import BLOCK
from fasttree_kernels.jit.lanes import BYTE_WIDTH, WIDTH
from fasttree_kernels.workspace import COLUMN_ROOM, Workspace


def make_workspace(
    binned: BinnedTable, settings: Any, sample: Sample, n_idle: np.ndarray, n_rows: int = 0
) -> Workspace:
    """With room for the sample's entries, or for `n_rows` if those are more."""
    limits, features, entries = tuning.TUNING, binned.features, sample.entries
    n_rows = max(len(entries), n_rows)
    n_columns, n_classes = len(features), int(settings["size_channel"])
    n_channels, n_places = n_classes + 2, n_rows.bit_length() + 1
    count = sample.count_dtype
    widest = int(features["n_bins"].sum()) + 2 * WIDTH * n_columns
    histogram_width = (
        min(widest, limits.histogram_cells // n_channels) // WIDTH * WIDTH + COLUMN_ROOM
    )
    # Each zoom takes at least this many bits off the keys' range, and has 15 cuts or more.
    n_zooms = 64 // int(math.log2(min(limits.max_buckets, WIDTH - 1))) + 3
    n_levels, n_all_levels = int(features["n_levels"].max()) + 2, int(features["n_levels"].sum())
    n_items = n_rows + 2 * WIDTH
    n_grown = min(2 * n_rows, limits.node_buffer)
    return Workspace(
        settings=settings,
        **table_fields(binned),
        copy_weights=sample.copy_counts,
        entries=entries,
        n_idle=n_idle,
        progress=np.zeros(1, types.PROGRESS)[0],
        stack=np.empty(n_places, types.PENDING),
        layouts=np.empty((n_places, n_columns), types.LAYOUT),
        histograms=aligned(np.empty, (n_places, n_channels, histogram_width), count),
        node=np.zeros(1, types.NODE)[0],
        channels=np.empty(n_channels, np.int64),
        statistic=types.ClassScratch(
            np.empty(n_channels, np.int64), np.empty((2, n_classes), np.int64)
        ),
        totals=np.empty(n_channels, np.int64),
        ranges=np.empty((2, n_columns + BYTE_WIDTH), np.uint8),
        order=np.arange(n_columns),
        swapped=np.empty(n_columns, np.int64),
        drawn=np.empty(n_columns, np.int64),
        counted=np.empty(n_columns, types.LAYOUT),
        splits=np.empty(n_columns, types.SPLIT),
        left_levels=np.empty(n_all_levels, np.int32),
        moved=np.zeros((2, n_channels), np.int64),
        costs=np.empty(COLUMN_ROOM),
        bin_positions=np.empty(COLUMN_ROOM, np.uint8),
        items=np.empty((3, n_items), types.ITEM),
        keys=np.empty((3, n_items), np.int64),
        fine_histograms=aligned(np.empty, (n_zooms, n_channels, COLUMN_ROOM), count),
        bounds=np.full((n_zooms, COLUMN_ROOM), np.inf),
        item_ends=np.empty((n_zooms, COLUMN_ROOM), np.int64),
        cursors=np.empty(n_zooms, np.int64),
        levels=np.empty(n_levels, np.int64),
        level_weights=np.zeros(n_levels, np.int64),
        level_sums=np.zeros(n_levels, types.ITEM),
        level_keys=np.empty(n_levels, np.int64),
        goes_left=np.zeros(n_levels, np.bool_),
        block=partition_scratch(),
        spare=np.empty(n_rows, entries.dtype),
        grown=np.empty(n_grown, types.GROWN),
        details=np.empty(n_levels + n_classes + n_grown, types.DETAIL),
    )


def table_fields(binned: BinnedTable) -> dict[str, Any]:
    """The part of a workspace that is the table."""
    return {
        "columns": binned.table.columns,
        "features": binned.features,
        "bins": binned.bins,
        "flat_bins": binned.flat_bins,
        "tops": binned.tops,
        "mixed": binned.mixed,
    }


def partition_scratch() -> np.ndarray:
    return np.empty((3, BLOCK + WIDTH), np.int64)
