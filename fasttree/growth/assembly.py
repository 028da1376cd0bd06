"""From the nodes that threads wrote, in any order, to one `Tree`."""

from typing import NamedTuple

import numpy as np

from fasttree.growth.bins import BinnedTable
from fasttree.growth.rules import CRITERIA
from fasttree.key_spaces import key_spaces, thresholds_between
from fasttree.tree import LEAF, UNDEFINED, Tree


class Grown(NamedTuple):
    nodes: np.ndarray  # of `GROWN` records
    weights: np.ndarray  # [node, class]
    levels: np.ndarray  # each node's left levels, one after the other


def join_grown(pieces: list[Grown]) -> Grown:
    """Number the nodes level by level, left to right, which no timing of threads can change."""
    nodes = np.concatenate([piece.nodes.view(np.int64) for piece in pieces])
    nodes = nodes.view(pieces[0].nodes.dtype)
    weights = np.concatenate([piece.weights for piece in pieces])
    levels = np.concatenate([piece.levels for piece in pieces])
    order = np.argsort(nodes["depth"] << 32 | nodes["start"])
    return take_nodes(Grown(nodes, weights, levels), order)


def take_nodes(grown: Grown, chosen: np.ndarray) -> Grown:
    nodes, levels = grown.nodes.take(chosen), grown.levels
    if len(levels):
        starts = np.cumsum(grown.nodes["n_left_levels"])[chosen] - nodes["n_left_levels"]
        sizes = nodes["n_left_levels"] = np.where(nodes["column"] < 0, 0, nodes["n_left_levels"])
        shifts = np.repeat(starts - (np.cumsum(sizes) - sizes), sizes)
        levels = levels[shifts + np.arange(len(shifts))]
    return Grown(nodes, grown.weights.take(chosen, axis=0), levels)


def first_children(is_split: np.ndarray) -> np.ndarray:
    return np.where(is_split, 2 * np.cumsum(is_split) - 1, LEAF)


def assemble_tree(grown: Grown, binned: BinnedTable, criterion: str, weight_unit: float) -> Tree:
    nodes = grown.nodes
    is_split = nodes["column"] >= 0
    inner = np.flatnonzero(is_split)
    column = nodes["column"][inner]
    spaces = key_spaces(binned.table.columns)[column]
    cuts, remainders = thresholds_between(nodes["low"][inner], nodes["high"][inner], spaces)
    is_categorical = binned.features["n_levels"][column] > 0
    threshold, remainder = np.full(len(nodes), float(UNDEFINED)), np.zeros(len(nodes), np.int16)
    threshold[inner] = np.where(is_categorical, np.nan, cuts)
    remainder[inner] = np.where(is_categorical, 0, remainders)
    level_ends = np.cumsum(nodes["n_left_levels"])
    # The kernels list a node's levels as they met them.
    owners = np.repeat(np.arange(len(nodes)), nodes["n_left_levels"]) if len(grown.levels) else 0
    levels = np.sort(np.left_shift(owners, 32, dtype=np.int64) | grown.levels).astype(np.int32)
    return Tree(
        children_left=first_children(is_split),
        feature=np.where(is_split, nodes["column"], UNDEFINED).astype(np.intp),
        threshold=threshold,
        threshold_remainder=remainder,
        missing_go_to_left=nodes["missing_left"] & is_split,
        level_ends=level_ends,
        levels=levels,
        n_node_samples=nodes["stop"] - nodes["start"],
        counts=grown.weights,
        weight_unit=weight_unit,
        criterion=CRITERIA[criterion],
        n_features=len(binned.features),
        max_depth=int(nodes["depth"][-1]),
    )
