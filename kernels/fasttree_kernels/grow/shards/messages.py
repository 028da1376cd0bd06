"""What passes between the search of a node and the shards that hold its rows.

Nodes are numbered as they are made: the root is 0, and fork i has the children 2i + 1 and 2i + 2.
"""

from typing import NamedTuple

import numpy as np

from fasttree_kernels.jit import by_reference, record

# A split, as far as it takes to send rows left or right. Its left levels are in a list apart.
FORK = record(
    node=np.int64,
    column=np.int64,
    key=np.int64,
    missing_left=np.bool_,
    first_level=np.int64,
    n_levels=np.int64,
)

# A node's entries in one shard, and the neighbours there of its parent's cut.
PLACE = record(start=np.int64, stop=np.int64, low=np.int64, high=np.int64)

# A stretch of one column's keys. Its rows are counted into `width` positions of a histogram,
# from `offset` on, by buckets of 2^shift keys. With a width of 0 they are listed instead.
WINDOW = record(
    low=np.int64,
    high=np.int64,
    offset=np.int64,
    column=np.int32,
    width=np.int32,
    shift=np.uint8,
    first_bin=np.uint8,
    last_bin=np.uint8,
    takes_missing=np.bool_,  # at position 0
    # Only the search reads these.
    purpose=np.uint8,
    draw=np.int32,
    n_rows=np.int32,
    bound=np.float64,
)


def listed_row(entry: np.dtype, has_amount: bool) -> np.dtype:
    """A row of a listed window. One with targets is listed for each output, which is its label."""
    fields = {"key": np.int64, "window": np.int32, "label": np.uint16}
    fields["weight"] = entry["weight"].type
    return record(**fields, amount=np.int64) if has_amount else record(**fields)


# Its layouts and windows end at these places in the lists of all questions. The counts of its
# layouts go to the answer's histogram from `offset` on.
QUESTION = record(
    node=np.int64,
    offset=np.int64,
    layouts_end=np.int64,
    windows_end=np.int64,
    wants_deviance=np.bool_,  # from the pivot, in place of the squares
)

# For each output, a question has the *grid* to sum on, and its answer the targets' *moments*.
CENTRE, SCALE, PIVOT = range(3)
GREATEST, LEAST, SQUARES = range(3)


@by_reference
class Questions(NamedTuple):
    questions: np.ndarray
    grids: np.ndarray  # [question, output, any]; classes have no output
    layouts: np.ndarray
    windows: np.ndarray


@by_reference
class Answers(NamedTuple):
    """Of any number of shards: sums add up, extremes widen, and rows are put end to end."""

    tallies: np.ndarray  # [question, channel]: the node's totals
    moments: np.ndarray  # [question, output, any]
    neighbours: np.ndarray  # [question, low or high]
    histogram: np.ndarray  # [channel, position]
    extremes: np.ndarray  # [window, highest or lowest known key]
    rows: np.ndarray
