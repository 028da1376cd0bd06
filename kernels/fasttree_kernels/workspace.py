"""All that one thread needs to grow subtrees. Python allocates it; kernels only fill it.

A *histogram* lists cuts of a column. Each cut has a *position*, and each *channel* (a row of the
array) holds a sum over the entries left of the cut: one channel for each class's weight or each
output's targets, then the *size* channel for all weight, then one for the number of rows. Position
0 is no cut: it holds what is left of them all, missing values included.
"""

from typing import Any, NamedTuple

import numpy as np

from fasttree_kernels.data.binning import MAX_BINS
from fasttree_kernels.jit import by_reference, record
from fasttree_kernels.jit.lanes import WIDTH

# The most room that one column takes in a histogram; lanes may run past its last position.
COLUMN_ROOM = MAX_BINS + 2 * WIDTH

# BALANCE is what error rate falls back on: a split costs the weight of its heavier side.
ENTROPY, GINI, ERROR_RATE, BALANCE, SQUARED_ERROR, POISSON, ABSOLUTE_ERROR = range(7)

# The treatments of missing values.
LEARN, MOST_COMMON, CLASS_MOST_COMMON, FRACTIONAL = range(4)

SETTINGS = record(
    criterion=np.int64,
    missing=np.int64,
    is_multiway=np.bool_,
    by_c45=np.bool_,
    charges_levels=np.bool_,
    by_gain_ratio=np.bool_,
    random_cuts=np.bool_,
    lists_columns=np.bool_,  # none is counted by bins
    shuffles_columns=np.bool_,
    ties_by_draw=np.bool_,  # otherwise by column number
    unit_weights=np.bool_,
    counts_squares=np.bool_,  # in a last channel, for tighter bounds
    is_light=np.bool_,  # the weights add up to less than 2^31
    weights_are_copies=np.bool_,
    max_features=np.int64,
    max_depth=np.int64,
    max_levels=np.int64,
    min_split_rows=np.int64,
    min_side_rows=np.int64,  # 0 where `min_side_weight` implies it, and rows are not counted
    min_side_weight=np.int64,
    min_gain=np.float64,
    size_channel=np.int64,  # the number of classes or outputs
    # These change the speed, never the tree; fasttree.runtime.tuning explains them.
    pairwise_rows=np.int64,
    max_buckets=np.int64,
    positions_per_root=np.float64,
    subtract_ratio=np.float64,
    precise_rows=np.int64,
    shared_cells=np.int64,
    handover_rows=np.int64,
    small_rows=np.int64,  # 0 where the settings ask for more than `grow.small` can do
)

FEATURE = record(
    n_bins=np.int64,  # 0 where the column has too many levels to bin
    n_levels=np.int64,  # 0 where it is ordered
    first_level=np.int64,  # its place in `left_levels`
    is_exact=np.bool_,  # no bin is mixed, so bins can stand in for values
)

# A column's place in a node's histogram: bin b, from `low` to `high`, is at offset + position(b) =
# (b * step + bias) >> 8. With a step under 256, neighbouring bins share a position.
LAYOUT = record(
    column=np.uint32,
    step=np.int32,
    bias=np.int32,
    offset=np.int32,
    width=np.int32,
    low=np.int16,
    high=np.int16,
)

# The widths of columns that are not counted. A listed one is searched from its values alone.
LISTED, CONSTANT = 0, -1

# A row, or all of a level's rows in one class, during the search of one column.
ITEM = record(weight=np.int64, rows=np.int32, label=np.uint16, position=np.uint16)
SUM_ITEM = record(weight=np.int64, rows=np.int32, place=np.uint32, position=np.uint16)

# The buffers of `items` and `keys`. Zooms take the first two in turns.
GROUPED, SELECTED, CELLS = range(3)
LEVEL_BITS = 31  # the low bits of a level's key, which hold its number
FIRST_ITEM = 1  # so that items line up with a histogram's positions

# The best split of one column so far.
SPLIT = record(
    column=np.int64,
    draw=np.int64,  # its own index
    score=np.int64,  # of its gain; -1 before any split
    charge=np.int64,  # in the same units
    gain=np.float64,
    branch_terms=np.float64,  # for gain ratio: the sum of w log2 w over the branches
    bound=np.float64,  # no cut that is still unseen costs a smaller share
    middle=np.float64,  # between the sides' values, if the column is monotonic
    key=np.int64,  # keys up to this go left
    left_weight=np.int64,
    known_left=np.int64,  # of which not missing
    missing_weight=np.int64,
    missing_left=np.bool_,
    ordering=np.int64,  # of a categorical column's levels
    n_left_levels=np.int64,
)

# What is known of a waiting node's histogram.
NO_HISTOGRAM, HAS_HISTOGRAM, OWES_SIBLING = range(3)

_PLACE: dict[str, type] = {"seed": np.int64, "start": np.int32, "stop": np.int32, "depth": np.int32}

PENDING = record(
    **_PLACE,
    histogram=np.int32,
    n_laid_out=np.int32,
    histogram_width=np.int32,
    min_value=np.float64,  # what monotonic splits above it leave to its values
    max_value=np.float64,
    centre=np.float64,  # the grid of its sums, which a scale of 0 leaves open
    scale=np.float64,
    square_pivot=np.float64,  # its histogram's squares are about this, in units of 1 / the scale
    square_scale=np.float64,
)

GROWN = record(
    **_PLACE,
    n_children=np.int32,
    gain=np.float64,  # also of a split that fell short of `min_gain`; -1 where there is none
    low=np.int64,  # the keys on either side of the threshold; `high` is MISSING if none is known
    high=np.int64,
    column=np.int32,
    missing_branch=np.int32,
    first_detail=np.uint32,
    n_details=np.int32,
)

# One of a split's left levels, or one of a leaf's classes with its weight.
DETAIL = record(number=np.int64, weight=np.int64)

# The columns of a node's summary. Class counts need only the first two, and only if constrained.
MIN_VALUE, MAX_VALUE, CENTRE, SCALE, WEIGHT, COST, FIRST_VALUE = range(7)

# One output's targets at the node.
OUTPUT = record(
    least=np.float64,
    greatest=np.float64,
    centre=np.float64,
    pivot=np.float64,  # a value near the mean, known before it
    # On the grid.
    average=np.float64,
    squares=np.float64,  # about the pivot
    error=np.float64,  # about the mean
    cost=np.float64,
    # As shares of the spread.
    below=np.float64,  # from the mean to the least, and to the greatest
    above=np.float64,
    height=np.float64,  # of the mean above zero
)

# The node being split.
NODE = record(
    start=np.int64,
    stop=np.int64,
    seed=np.int64,
    weight=np.int64,
    amount=np.int64,  # of a small node
    class_bits=np.int64,  # that each class has in it
    n_sums=np.int64,  # the channels before that of size: the classes present, or the outputs
    n_channels=np.int64,
    criterion=np.int64,
    is_pure=np.bool_,
    cost=np.float64,
    per_weight=np.float64,  # 1 / weight
    per_cost=np.float64,  # turns a cost into a *share*, which is at most about 1
    cost_unit=np.float64,  # turns it into the user's units, times a count
    cost_share=np.float64,
    per_share=np.float64,  # turns a share into a *score*, which is rounded to a whole number
    per_score=np.float64,  # and back
    single_margin=np.float64,  # how wrong a share can be that is screened in float32
    margin=np.float64,  # the same in the precision that the node's cuts are screened in
    centre=np.float64,  # the grid of the first output; 0 and 1 for classes
    scale=np.float64,
    lowest_mean=np.float64,  # that any of its rows could have, on the grid
    highest_mean=np.float64,
    spread=np.float64,  # the widest of any output's targets
    per_amount=np.float64,  # turns a sum into a share of weight times spread
    per_output=np.float64,
    is_precise=np.bool_,
    has_split=np.bool_,
    best_rank=np.int64,  # the best score - charge of any column so far
    last_useful_draw=np.int64,  # no later column can win, after a perfect split
    cursor=np.int64,  # in the order of columns
    has_tight_ranges=np.bool_,  # so every counted column is known to vary
    n_chosen=np.int64,  # the columns in `drawn`
    batch_start=np.int64,  # the draws whose counts are in the histogram
    n_drawn=np.int64,  # of which so many are laid out
    n_varied=np.int64,  # drawn before this batch, and not constant
    n_counted=np.int64,
    next_pick=np.int64,
    draw=np.int64,  # the column being refined, and at last the winner
    ordering=np.int64,
    n_items=np.int64,
    n_left=np.int64,
    low=np.int64,
    high=np.int64,
)

# Where the grower is; it can be stopped and resumed between any two steps.
PROGRESS = record(
    step=np.int64,
    thread=np.int64,
    is_busy=np.bool_,  # with a subtree
    bottom=np.int64,  # of the stack; it rises as nodes are handed to other threads
    top=np.int64,
    n_grown=np.int64,
    n_details=np.int64,
    n_rows_done=np.int64,
    n_cells=np.int64,  # the work done since the last pause
    refused_at=np.int64,  # that count when an offer of a subtree last found no taker
)

# The threads that have no subtree, the subtrees that are not done, and the first root not taken.
IDLE, UNFINISHED, NEXT_ROOT = range(3)


class ClassScratch(NamedTuple):
    starts: np.ndarray  # in `entries`, for each class present and then the end
    sides: np.ndarray  # [left or right, class present]
    places: np.ndarray  # by class: its place among those present


class SumScratch(NamedTuple):
    targets: np.ndarray  # [output, row]; shared by all threads
    outputs: np.ndarray
    amounts: np.ndarray  # [output, place]: a place for each level, and then the node's entries
    pairs: np.ndarray  # [position, 2]; zero between counts


# An entry in the order of one output's targets, and its neighbours among those that remain.
RANKED = record(
    target=np.float64,
    weight=np.int64,
    amount=np.int64,
    entry=np.int32,
    below=np.int32,
    above=np.int32,
)
REMAINS = record(cost=np.float64, median=np.float64)


class MedianScratch(NamedTuple):
    targets: np.ndarray  # the first four are as for sums
    outputs: np.ndarray
    amounts: np.ndarray
    pairs: np.ndarray
    ranks: np.ndarray  # [output, entry]
    ranked: np.ndarray  # [output, rank]
    orders: np.ndarray  # [left side, right side or sorted; any] entries
    remains: np.ndarray  # [side, number of entries taken away]


SMALL_ROWS = 63

# The entries of the node that ranked a column. The ranks serve the nodes below it too.
SPAN = record(start=np.int32, stop=np.int32)

# A small node's rows of one code, and the left side of its best cut so far.
PART = record(bulk=np.int64, amount=np.int64, code=np.int64)
BEST = record(
    column=np.int64,
    n_parts=np.int64,  # on both sides
    codes=np.int64,
    last_code=np.int64,
    bulk=np.int64,
    amount=np.int64,
)


class SmallScratch(NamedTuple):
    row_numbers: np.ndarray  # by entry of the subtree: its place before any split
    ranks: np.ndarray  # [column, row number]
    ranked: np.ndarray  # by column, the span for which they hold
    entries: np.ndarray  # a copy of the node's
    places: np.ndarray  # [in `flat_bins` or in `ranks`, entry of the node]
    addends: np.ndarray  # [entry of the node, bulk or amount]
    sums: np.ndarray  # [code, bulk or amount]; zero between columns
    parts: np.ndarray  # [by code or by ordering, any]
    best: Any
    keys: np.ndarray
    numbers: np.ndarray


@by_reference
class Workspace(NamedTuple):
    # Shared by all threads.
    settings: Any
    columns: np.ndarray
    features: np.ndarray
    bins: np.ndarray  # [row, column]
    flat_bins: np.ndarray  # the same memory, and a byte lane more
    tops: np.ndarray  # [column, bin]
    mixed: np.ndarray  # [column, bin]
    copy_weights: np.ndarray  # per class, the weight of one observation
    directions: np.ndarray  # by column: 1 where values may only rise along it, -1 only fall
    entries: np.ndarray
    boards: np.ndarray  # by thread; see `grow.sharing`
    counters: np.ndarray

    statistic: Any  # its class tells the compiler what is added up; see `statistics.seam`

    # The stack of waiting nodes. The smaller child goes on top, so log2(rows) places suffice.
    progress: Any
    stack: np.ndarray
    layouts: np.ndarray  # [place, draw]
    histograms: np.ndarray  # [place, channel, position]

    # The node being split.
    node: Any
    channels: np.ndarray  # those in use, in order
    totals: np.ndarray  # by channel
    ranges: np.ndarray  # [lowest or highest bin, column]
    order: np.ndarray  # of the columns not yet drawn, from the node's cursor on
    swapped: np.ndarray  # the places in `order` that the shuffle has changed
    drawn: np.ndarray  # the columns that may vary
    counted: np.ndarray  # the layouts that the next count fills
    splits: np.ndarray  # by draw
    left_levels: np.ndarray

    # The column being searched.
    moved: np.ndarray  # [0]: zeros; [1]: the missing values' sums, by channel
    costs: np.ndarray  # by position
    survey_bounds: np.ndarray  # by position of the node's histogram
    bin_positions: np.ndarray  # 0 for a bin that stays closed
    items: np.ndarray  # [buffer, item]
    keys: np.ndarray  # [buffer, item]
    fine_histograms: np.ndarray  # [zoom, channel, position]
    bounds: np.ndarray  # [zoom, position]
    item_ends: np.ndarray  # [zoom, position]
    cursors: np.ndarray  # by zoom: the highest position not yet opened
    levels: np.ndarray  # those present
    level_weights: np.ndarray  # by level; zero between searches
    level_sums: np.ndarray  # by level, of one class; zero between searches
    level_keys: np.ndarray  # by level
    goes_left: np.ndarray  # by level; false between partitions
    block: np.ndarray  # scratch for `partition`
    spare: np.ndarray  # entries on their way right

    small: SmallScratch

    # The result.
    grown: np.ndarray
    details: np.ndarray
    summaries: np.ndarray  # [grown node, any]
