"""From the nodes that threads wrote, in any order, to one `Tree`."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from fasttree.data.key_spaces import margins_between, thresholds_between
from fasttree.growth.bins import BinnedTable
from fasttree.growth.sample import Sample
from fasttree.growth.settings import GrowthSettings
from fasttree.model.class_counts import LeafCounts
from fasttree.model.sums import Sums
from fasttree.model.tree import Payload, Tree, narrowed
from fasttree.runtime.limits import require_memory
from fasttree.runtime.recycling import recycled
from fasttree_kernels.data.columns import FLOAT32
from fasttree_kernels.grow.arrange import Arranged, arrange, arrange_sums, sorting_keys
from fasttree_kernels.workspace import FIRST_VALUE


class Grown(NamedTuple):
    nodes: np.ndarray  # of `GROWN` records
    details: np.ndarray  # of `DETAIL` records
    summaries: np.ndarray  # [node, any]


def concatenate_records(arrays: Sequence[np.ndarray]) -> np.ndarray:
    """NumPy copies records field by field, and words at full speed."""
    joined = recycled((sum(map(len, arrays)), *arrays[0].shape[1:]), arrays[0].dtype)
    np.concatenate([array.view(np.int64) for array in arrays], out=joined.view(np.int64))
    return joined


def enlarged(records: np.ndarray, size: int) -> np.ndarray:
    fix = "Limit it with max_depth or min_samples_leaf."
    require_memory(size * records[:1].nbytes, "Growing the tree further", fix=fix)
    larger = np.empty((size, *records.shape[1:]), records.dtype)
    larger[: len(records)].view(np.int64)[:] = records.view(np.int64)
    return larger


def join_grown(pieces: list[Grown]) -> Grown:
    nodes, details, summaries = (
        concatenate_records(arrays) for arrays in zip(*pieces, strict=True)
    )
    start = n_details = 0
    for piece in pieces:
        nodes["first_detail"][start : start + len(piece.nodes)] += n_details
        start, n_details = start + len(piece.nodes), n_details + len(piece.details)
    return Grown(nodes, details, summaries)


def number_nodes(nodes: np.ndarray) -> np.ndarray:
    """Their order depth by depth, left to right, which no timing of threads can change."""
    keys = recycled(len(nodes), np.int64)
    if not (n_index_bits := sorting_keys(nodes, keys)):
        return np.argsort(keys)
    keys.sort()  # several times as fast
    keys &= (1 << n_index_bits) - 1
    return keys


def _node_sums(
    grown: Grown, order: np.ndarray, out: Arranged
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    n_nodes, n_outputs = len(order), grown.summaries.shape[1] - FIRST_VALUE
    weights, values, costs = np.empty(n_nodes, np.int64), np.empty((n_nodes, n_outputs)), out.gains
    arrange_sums(out.n_children, grown.summaries, order, weights, values, costs)
    return narrowed(weights), values, np.divide(costs, weights, out=costs)


def split_fields(splits: Any, spaces: np.ndarray) -> dict[str, Any]:
    """A `Tree`'s fields by split, from rows like those of `Arranged.splits`."""
    columns, low, high, missing, n_levels = splits
    thresholds, remainders = thresholds_between(low, high, spaces[columns])
    return {
        "split_columns": narrowed(columns),
        "split_thresholds": thresholds,
        "split_remainders": narrowed(remainders),
        "split_margins": margins_between(low, high, spaces[columns]),
        "split_missing": narrowed(missing),
        "split_n_levels": narrowed(n_levels),
    }


def assemble_tree(
    grown: Grown, binned: BinnedTable, growth: GrowthSettings, sample: Sample, n_classes: int
) -> Tree:
    n_nodes, n_details = len(grown.nodes), len(grown.details)
    most_splits = n_nodes if growth.is_multiway else n_nodes // 2
    out = Arranged(
        n_children=recycled(n_nodes, np.int32),
        gains=np.empty(n_nodes),
        splits=recycled((5, most_splits), np.int64),
        leaves=recycled((2, n_nodes), np.int32),
        levels=recycled(n_details, np.int64),
        cells=recycled((2, n_details), np.int64),
    )
    order = number_nodes(grown.nodes)
    n_splits, n_levels, n_cells = arrange(grown.nodes, grown.details, order, out)
    leaf_rows, leaf_n_classes = out.leaves[:, : n_nodes - n_splits]
    common = sample.unit, growth.criterion_code
    if sample.targets is None:
        limits = grown.summaries.take(order, 0) if growth.directions else None
        classes, counts = out.cells[:, :n_cells]
        cells = narrowed(leaf_n_classes), narrowed(classes), narrowed(counts)
        payload: Payload = LeafCounts(*common, *cells, n_classes, limits)
    else:
        payload = Sums(*common, *_node_sums(grown, order, out))
    by_split = split_fields(out.splits[:, :n_splits], binned.spaces)
    if growth.random_cuts:  # no value of a float32 column is near enough to cross one by rounding
        kinds = binned.table.columns["kind"][by_split["split_columns"]]
        by_split["split_margins"] *= kinds != FLOAT32
    return Tree(
        n_children=narrowed(out.n_children),
        **by_split,
        levels=narrowed(np.sort(out.levels[:n_levels]) & 0xFFFFFFFF),
        leaf_rows=narrowed(leaf_rows),
        payload=payload,
        n_features=len(binned.features),
        is_multiway=growth.is_multiway,
        spreads_missing=growth.missing == "fractional",
    )
