"""The grower's passes over a large node's rows, done by several threads on a range each."""

import numpy as np

from fasttree.growth.scratch import partition_scratch
from fasttree.runtime.threads import Team, even_ranges
from fasttree_kernels.grow.counting import count_bins
from fasttree_kernels.grow.grower import COUNT, SELECT
from fasttree_kernels.grow.partition import partition
from fasttree_kernels.grow.search.columns import select_items
from fasttree_kernels.workspace import FIRST_ITEM, SELECTED, Workspace

Ranges = list[tuple[int, int]]


def share_row_pass(work: Workspace, team: Team) -> None:
    """Do the pass that the grower stopped before, and let it go on after it."""
    start, stop, step = int(work.node["start"]), int(work.node["stop"]), work.progress["step"]
    ranges = even_ranges(start, stop, 1 + int(team.n_idle[0]))
    if step == COUNT:
        _count(work, team, ranges)
    elif step == SELECT:
        _select(work, team, ranges)
    else:
        _partition(work, team, ranges)
    work.progress["step"] = step + 1


def _count(work: Workspace, team: Team, ranges: Ranges) -> None:
    top = work.progress["top"]
    histogram, width = work.histograms[top], work.stack[top]["histogram_width"]
    parts = [histogram, *(np.empty_like(histogram) for _ in ranges[1:])]
    works = [
        work,
        *(work._replace(statistic=work.statistic.for_another_thread()) for _ in parts[1:]),
    ]
    team.map(count_bins, zip(works, *zip(*ranges, strict=True), parts, strict=True))
    for channel in work.channels[: work.node["n_channels"]].tolist():
        for part in parts[1:]:
            histogram[channel, :width] += part[channel, :width]


def _select(work: Workspace, team: Team, ranges: Ranges) -> None:
    sizes = team.map(select_items, [(work, *rows) for rows in ranges])
    offsets = [start - ranges[0][0] for start, _ in ranges]
    for written in (work.items[SELECTED, FIRST_ITEM:], work.keys[SELECTED, FIRST_ITEM:]):
        work.node["n_items"] = _join(written, offsets, sizes, written)


def _partition(work: Workspace, team: Team, ranges: Ranges) -> None:
    parts = team.map(partition, [(work, *rows, partition_scratch()) for rows in ranges])
    n_left, lows, highs = zip(*parts, strict=True)
    n_right = [stop - start - n for (start, stop), n in zip(ranges, n_left, strict=True)]
    entries, offsets = work.entries[ranges[0][0] :], [start - ranges[0][0] for start, _ in ranges]
    middle = _join(entries, offsets, list(n_left), entries)
    _join(work.spare, offsets, n_right, entries[middle:])
    work.node["n_left"], work.node["low"], work.node["high"] = middle, max(lows), min(highs)


def _join(source: np.ndarray, offsets: list[int], sizes: list[int], target: np.ndarray) -> int:
    """Copy pieces of `source` end to end into `target`, and return their total size."""
    words = source.itemsize // 8  # NumPy copies records field by field, and words at full speed
    source_words, target_words, end = source.view(np.int64), target.view(np.int64), 0
    for offset, size in zip(offsets, sizes, strict=True):
        target_words[end * words : (end + size) * words] = source_words[
            offset * words : (offset + size) * words
        ]
        end += size
    return end
