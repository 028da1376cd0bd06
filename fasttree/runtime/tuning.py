"""The engine's limits. They change its speed and memory, never its answers."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Tuning:
    # Bins per column, with the one for missing values.
    max_bins: int = 256
    # The most rows that are sampled to place the bins.
    sample_rows: int = 16_384
    # A thread that bins so many rows remembers the bins of values that repeat.
    memo_rows: int = 3_000
    # Up to this many values are compared pairwise, not counted into bins or buckets.
    pairwise_rows: int = 45
    # Subtrees of up to this many rows, and at most 63, are grown without a screen.
    small_rows: int = 63
    # The most buckets that the values of an opened bin are counted into.
    max_buckets: int = 255
    # A node of n rows tabulates about this many times sqrt(n) cuts of each column.
    positions_per_root: float = 3.0
    # Columns are searched in batches whose counts fit in a histogram of this many cells.
    histogram_cells: int = 4_000_000
    # A child's histogram comes by subtraction if it has this many values per cell of it.
    subtract_ratio: float = 1.0
    # Nodes of more rows are screened in float64.
    precise_rows: int = 32_768
    # The least part of a pass over a node's rows that an idle thread is given, in values.
    shared_cells: int = 20_000
    # The smallest subtree that is handed to an idle thread.
    handover_rows: int = 200
    # The nodes that a thread has room for at first.
    node_buffer: int = 262_144
    # C4.5 grows the empty leaves of a column of up to this many levels; others get them later.
    few_levels: int = 32
    # With `max_leaf_nodes`, a table of up to this many values grows in full and is then cut back.
    whole_tree_cells: int = 20_000
    # A sparse matrix that stores more of its values than this is binned like a dense one.
    sparse_share: float = 0.1
    # A booster keeps so many bytes of its leaves' histograms, and counts the others again.
    boosting_histogram_bytes: int = 100_000_000
    # What merging the shards of a boosted tree costs, in counted values for each bin.
    boosting_shard_cost: float = 18.0
    # On Dask: the most that the answers of one pass take, and the rows of one worker's job.
    pass_bytes: int = 200_000_000
    job_bytes: int = 256_000_000
    # Up to this many values of an opened bin always travel, and are not counted more finely first.
    listed_rows: int = 500


TUNING = Tuning()
