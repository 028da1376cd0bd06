"""Allocating a thread's workspace. Much of it is sized for the worst case and never touched."""

import math
from typing import Any

import numpy as np

from fasttree.growth.bins import BinnedTable
from fasttree.growth.sample import Sample
from fasttree.runtime import tuning
from fasttree.runtime.alignment import aligned
from fasttree.runtime.recycling import recycled
from fasttree_kernels import workspace as types
from fasttree_kernels.grow.counting import TILE
from fasttree_kernels.grow.partition import BLOCK
from fasttree_kernels.jit.crew import new_boards
from fasttree_kernels.jit.lanes import BYTE_WIDTH, WIDTH
from fasttree_kernels.workspace import COLUMN_ROOM, SMALL_ROWS, Workspace


def new_crew(n_threads: int, n_roots: int) -> dict[str, Any]:
    """The part of a workspace through which threads share the work below some roots."""
    counters = aligned(np.zeros, (WIDTH,), np.int64)  # in cache lines of their own
    counters[types.IDLE], counters[types.UNFINISHED] = n_threads, n_roots
    return {"boards": new_boards(n_threads, n_threads), "counters": counters}


_NO_CREW = new_crew(0, 0)


def make_workspace(
    binned: BinnedTable,
    settings: Any,
    sample: Sample,
    n_rows: int = 0,
    directions: tuple[int, ...] = (),
) -> Workspace:
    """With room for the sample's entries, or for `n_rows` if those are more."""
    limits, features, entries = tuning.TUNING, binned.features, sample.entries
    n_rows = max(len(entries), n_rows)
    n_columns, n_sums = len(features), int(settings["size_channel"])
    n_channels, n_places = n_sums + 2 + int(settings["counts_squares"]), n_rows.bit_length() + 1
    count = sample.count_dtype
    widest = int(features["n_bins"].sum()) + 2 * WIDTH * n_columns
    histogram_width = (
        min(widest, limits.histogram_cells // n_channels) // WIDTH * WIDTH + COLUMN_ROOM
    )
    # Each zoom takes at least this many bits off the keys' range, and has 15 cuts or more.
    n_zooms = 64 // int(math.log2(min(limits.max_buckets, WIDTH - 1))) + 3
    n_levels, n_all_levels = int(features["n_levels"].max()) + 2, int(features["n_levels"].sum())
    n_items = n_rows + 2 * WIDTH
    most_nodes = 2 * min(n_rows, 2 ** min(int(settings["max_depth"]), 31) + SMALL_ROWS)
    n_grown = min(most_nodes, limits.node_buffer)
    statistic, item, n_summaries = _for_statistic(sample, settings, n_levels + n_rows)
    return Workspace(
        settings=settings,
        **table_fields(binned),
        copy_weights=sample.copy_counts,
        directions=np.array(directions, np.int8) if directions else np.zeros(n_columns, np.int8),
        entries=entries,
        **_NO_CREW,
        progress=np.zeros(1, types.PROGRESS)[0],
        stack=np.empty(n_places, types.PENDING),
        layouts=np.empty((n_places, n_columns), types.LAYOUT),
        histograms=aligned(recycled, (n_places, n_channels, histogram_width), count),
        node=np.zeros(1, types.NODE)[0],
        channels=np.empty(n_channels + 1, np.int64),
        statistic=statistic,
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
        survey_bounds=np.empty(histogram_width),
        bin_positions=np.empty(COLUMN_ROOM, np.uint8),
        items=recycled((3, n_items), item),
        keys=recycled((3, n_items), np.int64),
        fine_histograms=aligned(recycled, (n_zooms, n_channels, COLUMN_ROOM), count),
        bounds=np.full((n_zooms, COLUMN_ROOM), np.inf),
        item_ends=np.empty((n_zooms, COLUMN_ROOM), np.int64),
        cursors=np.empty(n_zooms, np.int64),
        levels=np.empty(n_levels, np.int64),
        level_weights=np.zeros(n_levels, np.int64),
        level_sums=np.zeros(n_levels, item),
        level_keys=np.empty(n_levels, np.int64),
        goes_left=np.zeros(n_levels, np.bool_),
        block=np.empty((3, BLOCK + WIDTH), np.int64),
        spare=recycled(n_rows, entries.dtype),
        small=_small_scratch(entries.dtype, n_columns * (binned.sparse is None)),
        grown=recycled(n_grown, types.GROWN),
        details=recycled(n_levels + n_sums + n_grown + SMALL_ROWS**2, types.DETAIL),
        summaries=recycled((n_grown, n_summaries or (types.MAX_VALUE + 1) * bool(directions))),
    )


def _for_statistic(sample: Sample, settings: Any, n_places: int) -> tuple[Any, np.dtype, int]:
    """Its own scratch, the dtype of its items, and the length of a node's summary."""
    n_sums = int(settings["size_channel"])
    if sample.targets is None:
        starts, sides = np.empty(n_sums + 2, np.int64), np.empty((2, n_sums), np.int64)
        return types.ClassScratch(starts, sides, np.empty(n_sums, np.int64)), types.ITEM, 0
    scratch: Any = types.SumScratch(
        targets=sample.targets,
        outputs=np.zeros(n_sums, types.OUTPUT),
        amounts=recycled((n_sums, n_places), np.int64),
        pairs=aligned(np.zeros, (TILE * COLUMN_ROOM, 2), np.int64),
    )
    if settings["criterion"] == types.ABSOLUTE_ERROR:
        scratch = types.MedianScratch(
            ranks=np.empty((n_sums, n_places), np.int32),
            ranked=np.empty((n_sums, n_places), types.RANKED),
            orders=np.empty((3, n_places), np.int32),
            remains=np.empty((2, n_places), types.REMAINS),
            **scratch._asdict(),
        )
    return scratch, types.SUM_ITEM, types.FIRST_VALUE + n_sums


def _small_scratch(entry: np.dtype, n_columns: int) -> types.SmallScratch:
    room = SMALL_ROWS + 1
    lists, pairs = aligned(np.zeros, (5, room), np.int64), aligned(np.zeros, (2, room, 2), np.int64)
    return types.SmallScratch(
        row_numbers=lists[0],
        ranks=np.empty((n_columns, room), np.uint8),
        ranked=np.empty(n_columns, types.SPAN),
        entries=np.empty(room, entry),
        places=lists[1:3],
        addends=pairs[0],
        sums=pairs[1],
        parts=np.empty((2, room), types.PART),
        best=np.zeros(1, types.BEST)[0],
        keys=lists[3],
        numbers=lists[4],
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
