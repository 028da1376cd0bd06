"""From the nodes that some rounds wrote to their `Tree`s, all at once."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fasttree.growth.assembly import split_fields
from fasttree.learners.boosting.table import BoostingTable
from fasttree.model.sums import NEWTON, Sums
from fasttree.model.tree import Tree, narrowed


class GrownTrees(NamedTuple):
    nodes: np.ndarray  # [tree, node] of `GROWN` records
    sizes: np.ndarray
    bins: np.ndarray  # [tree, any]: of the levels that go left
    value_unit: float
    cost_unit: float


def _bounds(sizes: np.ndarray) -> np.ndarray:
    return np.append(0, np.cumsum(sizes))


def _levels(
    grown: GrownTrees, data: BoostingTable, splits: dict[str, np.ndarray], n_splits: np.ndarray
) -> np.ndarray:
    sizes, owners = splits["n_levels"], np.repeat(np.arange(len(n_splits)), n_splits)
    firsts = owners * grown.bins.shape[1] + splits["first_level"] - _bounds(sizes)[:-1]
    bins = grown.bins.ravel()[np.repeat(firsts, sizes) + np.arange(sizes.sum())].astype(np.int64)
    levels = bins - 1
    if len(data.wide_levels):
        wide = np.repeat(data.features["wide"][splits["feature"]], sizes)
        levels[wide >= 0] = data.wide_levels[wide[wide >= 0], bins[wide >= 0]]
    return narrowed(levels)


def assemble_trees(
    grown: GrownTrees, data: BoostingTable, weight_unit: float, saw_all_rows: bool
) -> list[Tree]:
    used = np.flatnonzero(np.arange(grown.nodes.shape[1]) < grown.sizes[:, np.newaxis])
    nodes, n_splits = grown.nodes.ravel(), grown.sizes // 2
    is_split = nodes["feature"][used] >= 0
    names = "feature", "low", "high", "missing_left", "first_level", "n_levels"
    splits = {name: nodes[name][used[is_split]] for name in names}
    columns = data.features["column"][splits["feature"]]
    keys, missing = (splits["low"], splits["high"]), 1 - splits["missing_left"]
    by_split = split_fields((columns, *keys, missing, splits["n_levels"]), data.spaces)
    by_split["split_margins"] *= saw_all_rows
    levels = _levels(grown, data, splits, n_splits)
    leaf_rows = narrowed(nodes["rows"][used[~is_split]])
    n_children, weights = 2 * is_split.astype(np.uint8), narrowed(nodes["weight"][used])
    values = nodes["value"][used, np.newaxis] * grown.value_unit
    impurities = nodes["cost"][used] / weights * grown.cost_unit
    at_splits, at_levels = _bounds(n_splits), _bounds(splits["n_levels"])
    ends = _bounds(grown.sizes), at_splits, _bounds(n_splits + 1), at_levels[at_splits]
    ranges = [pairwise(own.tolist()) for own in ends]
    return [
        Tree(
            n_children=n_children[a:b],
            levels=levels[g:h],
            leaf_rows=leaf_rows[e:f],
            payload=Sums(weight_unit, NEWTON, weights[a:b], values[a:b], impurities[a:b]),
            n_features=len(data.spaces),
            **{name: field[c:d] for name, field in by_split.items()},
        )
        for (a, b), (c, d), (e, f), (g, h) in zip(*ranges, strict=True)
    ]
