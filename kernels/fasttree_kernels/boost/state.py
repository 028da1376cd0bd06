"""All that boosting needs, round after round. Python allocates it; kernels only fill it.

The rows are cut into *shards*, one for each thread. A node has two ranges of each shard's list of
rows: those that it is fitted to, and *passengers*, which are held back or left out of the sample
and only need their scores. All sums are of whole numbers, so the shards cannot change a tree.
"""

from typing import Any, NamedTuple

import numpy as np

from fasttree_kernels.jit import by_reference, record

SQUARED, QUANTILE, POISSON, GAMMA, LOGISTIC, SOFTMAX = range(6)

BLOCK = 512  # rows whose floats are added up together; a shard is whole blocks

# A row's gradient, hessian and count of 1 are packed in one int64, so a cell takes one add. The
# fields have room for the sums of a *chunk* of rows, after which the cells go into a histogram.
ROWS_BITS, HESSIAN_BITS, GRADIENT_BITS = 12, 24, 28
CHUNK = 2**ROWS_BITS - 1
TILE = 12  # the most bundles that are counted together; their cells stay in the fastest cache

GRADIENT, HESSIAN, ROWS = range(3)  # the channels of a histogram
FITTED, PASSENGERS = range(2)

SETTINGS = record(
    loss=np.int64,
    quantile=np.float64,
    learning_rate=np.float64,
    l2=np.float64,
    min_hessian=np.float64,
    max_step=np.float64,
    min_rows=np.int64,
    max_depth=np.int64,
    max_leaves=np.int64,
    max_features=np.float64,
    max_interacting=np.int64,  # the most columns on a path from the root
    subsample=np.float64,
    seed=np.int64,
    n_rows=np.int64,
    n_threads=np.int64,
    n_shards=np.int64,  # 1 where each thread grows trees of its own
    is_monotonic=np.bool_,
    limits_columns=np.bool_,
    has_passengers=np.bool_,
)

# A column that varies. Its bins start at `offset` in a histogram, padded to whole lanes. Those of
# an ordered column hold running sums.
FEATURE = record(
    column=np.int64,
    offset=np.int64,
    n_bins=np.int64,
    narrow=np.int64,  # its row of `bins`
    wide=np.int64,  # its row of `wide_bins`, or -1
    direction=np.int64,
    lowest_bin=np.int64,  # which is its digit 0 in a bundle
    stride=np.int64,  # of its digit
    zero_bin=np.int64,  # in a sparse matrix
    has_levels=np.bool_,
    is_float=np.bool_,
)

TREE = record(
    output=np.int64,
    seed=np.int64,
    gradient_scale=np.float64,
    hessian_scale=np.float64,
    # In the units of the sums.
    l2=np.float64,
    min_hessian=np.int64,
    dispersion=np.float64,  # what a split of noise gains on average
    n_nodes=np.int64,
    n_levels=np.int64,
    n_waiting=np.int64,
    n_free=np.int64,
    # What the tasks work on.
    node=np.int64,
    counted=np.int64,  # the node whose rows are counted, or -1
    sibling=np.int64,  # the one whose histogram comes by subtraction, or -1
    limit=np.int64,  # keys up to this go left
    first_open=np.int64,  # the bins whose values are read, or -1
    second_open=np.int64,
)

_SUMS: dict[str, type] = {"gradient": np.int64, "hessian": np.int64, "rows": np.int64}

NODE = record(
    **_SUMS,
    depth=np.int64,
    parent=np.int64,
    child=np.int64,  # the left one, or 0
    slot=np.int64,  # of its histogram, or -1
    start=np.int64,  # the fitted rows in the leaves to its left
    weight=np.int64,
    lowest=np.float64,  # what monotonic splits above leave to its value
    highest=np.float64,
    worth=np.float64,
    value=np.float64,
    cost=np.float64,  # the gains of the splits at it and below
    is_searched=np.bool_,
)

# A node's best split, with the sums of its left side.
SPLIT = record(
    **_SUMS,
    feature=np.int64,  # -1 if there is none
    position=np.int64,
    missing_left=np.int64,
    merit=np.float64,  # the gain as screened, less what many levels are charged
    gain=np.float64,
    low=np.int64,  # the keys on either side of the threshold; `high` is MISSING if none is known
    high=np.int64,
    first_level=np.int64,
    n_levels=np.int64,
)

GROWN = record(
    feature=np.int64,  # -1 at a leaf
    low=np.int64,
    high=np.int64,
    missing_left=np.int64,
    first_level=np.int64,
    n_levels=np.int64,
    rows=np.int64,
    weight=np.int64,
    value=np.float64,
    cost=np.float64,
)


class SparseBins(NamedTuple):
    """A sparse matrix's stored values, by feature to partition by and by row to count."""

    feature_starts: np.ndarray
    rows: np.ndarray
    bins: np.ndarray
    row_starts: np.ndarray
    positions: np.ndarray  # in a histogram


@by_reference
class Booster(NamedTuple):
    settings: Any
    board: np.ndarray  # see `crew`

    # The table.
    columns: np.ndarray
    features: np.ndarray
    tops: np.ndarray  # [feature, bin]
    mixed: np.ndarray  # [feature, bin]
    bins: np.ndarray  # [column, row]; of a sparse table, only the column being split
    wide_bins: np.ndarray  # [column of more levels than a byte holds, row]
    bundles: np.ndarray  # [row, bundle]: the bins of several features as the digits of one byte
    members: np.ndarray  # the bundles' features, each bundle's highest digit first
    member_ends: np.ndarray  # by bundle, after a 0
    sparse: SparseBins  # in place of the bundles, or empty
    groups: np.ndarray  # [group, feature]: those that may share a path

    # By row, padded to whole blocks.
    targets: np.ndarray  # or class numbers
    weights: np.ndarray  # negative where a row is held back
    counts: np.ndarray  # the weights as whole numbers; empty if they are all alike
    scores: np.ndarray  # [output, row] sums of leaf values
    base: np.ndarray  # by output
    log_totals: np.ndarray  # of the softmax
    block_losses: np.ndarray  # [block, fitted or held back]

    # The results of one call.
    losses: np.ndarray  # [round, fitted or held back]
    grown: np.ndarray  # [tree, node]
    sizes: np.ndarray  # by tree
    levels: np.ndarray  # [tree, any] bins

    # The rest belongs to the tree being grown.
    tree: Any
    nodes: np.ndarray
    splits: np.ndarray  # by node
    waiting: np.ndarray  # the leaves that have a split
    histograms: np.ndarray  # [slot, channel, position]
    free_slots: np.ndarray
    allowed: np.ndarray  # [counted or sibling, feature]
    on_path: np.ndarray  # by feature
    sides: np.ndarray  # by bin of the feature being split

    packed: np.ndarray  # by row
    slopes: np.ndarray  # the same memory before that: 16 gradients and 16 hessians in turns
    block_sums: np.ndarray  # [block, any]
    rows: np.ndarray  # [parity of the depth, place]
    picked: np.ndarray  # rows whose values are needed
    keys: np.ndarray  # theirs
    residuals: np.ndarray  # the same memory
    buckets: np.ndarray  # of the keys

    # By shard.
    ranges: np.ndarray  # [shard, node, fitted or passengers, start or stop]
    tallies: np.ndarray  # [shard, channel]: of the rows last counted or picked
    chunks: np.ndarray  # [shard, place]: packed
    cells: np.ndarray  # [shard, cell]; zero between counts
    marginals: np.ndarray  # [shard, bin]; zero between counts
    parts: np.ndarray  # [shard, channel, position]
    found: np.ndarray  # [shard, counted or sibling] splits
    feature_ends: np.ndarray  # of those that each shard's thread searches, after a 0
    present: np.ndarray  # [shard, level or rank, any]
    ratios: np.ndarray  # [shard, any]
    ranked: np.ndarray  # [shard, channel, position]: a histogram of ranks or buckets
