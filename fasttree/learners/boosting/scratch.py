"""The memory in which one boosted tree after another is grown."""

from typing import Any

import numpy as np

from fasttree.learners.boosting.table import BoostingTable, padded
from fasttree.runtime import tuning
from fasttree.runtime.alignment import aligned
from fasttree.runtime.limits import require_memory
from fasttree_kernels.boost.categories import N_RANKS
from fasttree_kernels.boost.histograms import AHEAD, BUNDLE_CELLS
from fasttree_kernels.boost.losses import N_BLOCK_SUMS
from fasttree_kernels.boost.state import BLOCK, CHUNK, NODE, SPLIT, TILE, TREE
from fasttree_kernels.data.binning import MAX_BINS
from fasttree_kernels.jit.lanes import WIDTH

_LINE = 16  # elements, which keep what different threads write in different cache lines
_BYTES_PER_ROW = 32
_BINS_PER_FEATURE = 40  # whose search takes as long as starting on a feature


def tree_scratch(data: BoostingTable, max_leaves: int, n_shards: int) -> dict[str, Any]:
    """The fields of a `Booster` that differ between threads that grow trees of their own."""
    n_places, n_nodes = int(padded(data.table.n_rows, BLOCK)), 2 * max_leaves - 1
    n_features, width = len(data.features), max(data.width, WIDTH)
    widest = int(padded(data.features["n_bins"].max(initial=MAX_BINS)))
    n_cells = max(TILE * BUNDLE_CELLS, width if data.is_sparse else widest)
    n_slots = max(2, min(max_leaves, tuning.TUNING.boosting_histogram_bytes // (12 * width)))
    n_bytes = n_places * _BYTES_PER_ROW + 12 * width * (n_slots + n_shards)
    require_memory(n_bytes, "Growing a boosted tree", fix="Use fewer rows or columns.")
    packed, keys = aligned(np.empty, (n_places,), np.int64), np.empty(n_places, np.int64)
    return {
        "tree": np.zeros(1, TREE)[0],
        "nodes": np.zeros(n_nodes, NODE),
        "splits": np.zeros(n_nodes, SPLIT),
        "waiting": np.empty(n_nodes, np.int64),
        "histograms": aligned(np.empty, (n_slots, 3, width), np.int32),
        "free_slots": np.empty(n_slots, np.int64),
        "allowed": np.ones((2, n_features), np.bool_),
        "on_path": np.empty(n_features, np.bool_),
        "sides": aligned(np.empty, (widest,), np.uint16),
        "bins": np.empty((1, data.table.n_rows), np.uint8) if data.is_sparse else data.bins,
        "packed": packed,
        "slopes": packed.view(np.float32),
        "block_sums": np.empty((n_places // BLOCK, N_BLOCK_SUMS)),
        # Zeros, since the bundles of a row past the end are loaded too.
        "rows": aligned(np.zeros, (2, n_places + 2 * AHEAD), np.uint32),
        "picked": np.empty(n_places, np.uint32),
        "keys": keys,
        "residuals": keys.view(np.float64),
        "buckets": np.empty(n_places, np.uint8),
        "ranges": aligned(np.empty, (n_shards, int(padded(n_nodes)), 2, 2), np.int32),
        "tallies": aligned(np.empty, (n_shards, _LINE), np.int64),
        "chunks": aligned(np.empty, (n_shards, CHUNK + 1), np.int64),
        "cells": aligned(np.zeros, (n_shards, n_cells), np.int64),
        "marginals": aligned(np.zeros, (n_shards, MAX_BINS), np.int64),
        "parts": aligned(np.empty, (n_shards, 3, width), np.int32),
        "found": np.zeros((n_shards, 4), SPLIT),
        "feature_ends": _feature_ends(data.features, n_shards),
        "present": aligned(np.empty, (n_shards, 2, widest), np.int32),
        "ratios": aligned(np.empty, (n_shards, N_RANKS + widest), np.float32),
        "ranked": aligned(np.empty, (n_shards, 3, N_RANKS + WIDTH), np.int32),
    }


def _feature_ends(features: np.ndarray, n_shards: int) -> np.ndarray:
    costs = features["n_bins"] * (1 + features["has_levels"]) + _BINS_PER_FEATURE
    middles = np.cumsum(costs) - costs / 2
    return np.searchsorted(middles, np.linspace(0, costs.sum(), n_shards + 1))
