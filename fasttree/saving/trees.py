"""Trees with their arrays end to end, so that a forest is written, read and checked all at once."""

import math
from collections.abc import Collection, Sequence
from itertools import pairwise, starmap
from typing import Any

import numpy as np

from fasttree.data.key_spaces import ABOVE_ONLY
from fasttree.model.tree import Tree
from fasttree.runtime.limits import MAX_COLUMNS
from fasttree.saving.checks import (
    require,
    require_ascending_runs,
    require_floats,
    require_indices,
    require_type,
    require_whole,
    running_sums,
    shared_value,
)
from fasttree.saving.payloads import PAYLOADS

_MAX_REMAINDER = 2**12


def _parts(tree: Tree) -> dict[str, Any]:
    """One tree's arrays and settings, by their saved names."""
    return {
        "n_children": tree.n_children,
        "split_columns": tree.split_columns,
        "split_thresholds": tree.split_thresholds,
        "split_remainders": tree.split_remainders,
        "split_margins": tree.split_margins,
        "split_missing": tree.split_missing,
        "split_n_levels": tree.split_n_levels,
        "levels": tree.levels,
        "leaf_rows": tree.leaf_rows,
        "weight_unit": tree.payload.weight_unit,
        "criterion": tree.payload.criterion,
        "n_features": tree.n_features,
        "is_multiway": tree.is_multiway,
        "spreads_missing": tree.spreads_missing,
        **PAYLOADS[type(tree.payload)].parts(tree.payload),
    }


def _tree(saved: dict[str, Any], payload: Any, *ranges: slice) -> Tree:
    """From its ranges among all the trees' nodes, splits, listed levels and leaves."""
    nodes, splits, levels, leaves = ranges
    return Tree(
        n_children=saved["n_children"][nodes],
        split_columns=saved["split_columns"][splits],
        split_thresholds=saved["split_thresholds"][splits],
        split_remainders=saved["split_remainders"][splits],
        split_margins=saved["split_margins"][splits],
        split_missing=saved["split_missing"][splits],
        split_n_levels=saved["split_n_levels"][splits],
        levels=saved["levels"][levels],
        leaf_rows=saved["leaf_rows"][leaves],
        payload=payload,
        n_features=saved["n_features"][0],
        is_multiway=saved["is_multiway"][0],
        spreads_missing=saved["spreads_missing"][0],
    )


def trees_parts(trees: Sequence[Tree]) -> list[Any]:
    """Each tree's number of nodes, the joined arrays, and a list of each setting's values."""
    parts, arrays, settings = list(map(_parts, trees)), {}, {}
    for name, first in parts[0].items():
        if isinstance(first, np.ndarray):
            arrays[name] = np.concatenate([own[name] for own in parts])
        else:
            settings[name] = [own[name] for own in parts]
    return [np.array([tree.node_count for tree in trees], np.int64), arrays, settings]


def read_trees(sizes: Any, arrays: Any, settings: Any) -> list[Tree]:
    """The inverse of `trees_parts`, for parts that pass every check."""
    saved = {"split_margins": np.zeros(0, np.uint8)} | arrays | settings
    (form,) = (form for form in PAYLOADS.values() if form.mark in arrays)
    _check_settings(saved, form.criteria)
    joined = _tree(saved, None, *[slice(None)] * 4)
    require_indices("the trees' sizes", sizes, len(saved["criterion"]), joined.node_count + 1)
    nodes = running_sums(sizes)
    splits, widths = _checked_shapes(joined.n_children, nodes)
    _check_splits(joined, widths)
    levels, leaves = running_sums(joined.split_n_levels)[splits], nodes - splits
    require_indices("leaf_rows", joined.leaf_rows, leaves[-1], 2**32)
    ranges = (starmap(slice, pairwise(ends.tolist())) for ends in (nodes, splits, levels, leaves))
    payloads = form.read(saved, nodes, leaves)
    trees = [_tree(saved, *own) for own in zip(payloads, *ranges, strict=True)]
    require(saved.keys() == _parts(trees[0]).keys(), "a tree has parts that this version lacks")
    for tree in () if np.all(arrays.get("leaf_n_classes", 1)) else trees:  # with empty leaves
        require(tree.copy().node_weights[tree.n_children > 0].all(), "a split has no weight")
    return trees


def _check_settings(saved: dict[str, Any], criteria: Collection[int]) -> None:
    require_whole("n_features", shared_value(saved, "n_features"), 1, MAX_COLUMNS + 1)
    for name in ("is_multiway", "spreads_missing"):
        require_type(name, shared_value(saved, name), bool)
    for criterion, unit in zip(saved["criterion"], saved["weight_unit"], strict=True):
        require(type(criterion) is int and criterion in criteria, "criterion is unknown")
        require(isinstance(unit, float) and 0 <= unit < math.inf, "weight_unit is out of range")


def _checked_shapes(n_children: np.ndarray, nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every node but a root has one parent, earlier in its own tree. `nodes` are the trees' bounds.

    Return the trees' bounds among the splits, and the number of each split's children.
    """
    require_indices("n_children", n_children, nodes[-1], nodes[-1])
    splits = np.flatnonzero(n_children > 0)
    bounds, widths = np.searchsorted(splits, nodes), n_children.take(splits)
    n_before, n_roots = running_sums(widths), np.arange(len(nodes))
    is_whole = np.array_equal(n_before[bounds] + n_roots, nodes)
    first_children = n_before[:-1] + np.repeat(n_roots[1:], np.diff(bounds))
    require(is_whole and (splits < first_children).all(), "the nodes do not form a tree")
    return bounds, widths


def _check_splits(tree: Tree, widths: np.ndarray) -> None:
    n_splits, n_listed = len(widths), tree.split_n_levels
    require_indices("split_columns", tree.split_columns, n_splits, tree.n_features)
    require_floats("split_thresholds", tree.split_thresholds, n_splits)
    require_indices("split_remainders", tree.split_remainders, n_splits, _MAX_REMAINDER)
    require_indices("split_margins", tree.split_margins, n_splits, 2 * ABOVE_ONLY)
    require_indices("split_missing", tree.split_missing, n_splits, tree.node_count)
    require((tree.split_missing < widths).all(), "split_missing is out of range")
    require_indices("split_n_levels", n_listed, n_splits, len(tree.levels) + 1)
    require_indices("levels", tree.levels, int(n_listed.sum()), 2**31)
    require_ascending_runs("levels", tree.levels, n_listed)
    is_categorical, fits = np.isnan(tree.split_thresholds), widths == 2
    require((is_categorical | (n_listed == 0)).all(), "an ordered split lists levels")
    if tree.is_multiway:
        fits[is_categorical] = np.isin(widths.astype(np.intp) - n_listed, (0, 1))[is_categorical]
    require(fits.all(), "a split has the wrong number of children")
