"""Trees with their arrays end to end, so that a forest is written, read and checked all at once."""

import math
from dataclasses import fields
from itertools import pairwise
from typing import Any

import numpy as np

from fasttree.data.key_spaces import ABOVE_ONLY
from fasttree.growth.settings import CRITERIA
from fasttree.model.tree import Tree
from fasttree.runtime.limits import MAX_CLASSES, MAX_COLUMNS
from fasttree.saving.checks import (
    require,
    require_floats,
    require_indices,
    require_type,
    require_whole,
)

_ARRAYS = [field.name for field in fields(Tree) if field.type is np.ndarray]
_SETTINGS = [field.name for field in fields(Tree) if field.name not in _ARRAYS]
_MAX_REMAINDER = 2**12
_MAX_TOTAL = 2**62


def trees_parts(trees: list[Tree]) -> list[Any]:
    """Each tree's number of nodes, the joined arrays, and a list of each other field's values."""
    arrays = {name: np.concatenate([getattr(tree, name) for tree in trees]) for name in _ARRAYS}
    settings = {name: [getattr(tree, name) for tree in trees] for name in _SETTINGS}
    return [np.array([tree.node_count for tree in trees], np.int64), arrays, settings]


def build_trees(sizes: Any, arrays: Any, settings: Any) -> list[Tree]:
    """The inverse of `trees_parts`, for parts that pass every check."""
    own = [dict(zip(settings, row, strict=True)) for row in zip(*settings.values(), strict=True)]
    _check_settings(settings)
    joined = Tree(**arrays, **own[0])
    require_indices("the trees' sizes", sizes, len(own), joined.node_count + 1)
    nodes = _running_sums(sizes)
    splits, widths = _checked_shapes(joined.n_children, nodes)
    _check_splits(joined, widths)
    _check_leaves(joined, joined.node_count - len(widths))
    leaves = nodes - splits
    cells = _running_sums(joined.leaf_n_classes)[leaves]
    _check_totals(joined.leaf_counts, cells)
    bounds = {name: splits if name.startswith("split_") else leaves for name in _ARRAYS}
    bounds |= {"n_children": nodes, "leaf_classes": cells, "leaf_counts": cells}
    bounds["levels"] = _running_sums(joined.split_n_levels)[splits]
    for name, array in arrays.items():
        for values, (start, stop) in zip(own, pairwise(bounds[name].tolist()), strict=True):
            values[name] = array[start:stop]
    trees = [Tree(**values) for values in own]
    for tree in () if joined.leaf_n_classes.all() else trees:
        require(tree.copy().deciding_counts.any(axis=1).all(), "a split has no weight")
    return trees


def _running_sums(sizes: np.ndarray) -> np.ndarray:
    """Where runs of these sizes start, and where the last ends."""
    sums = np.zeros(len(sizes) + 1, np.intp)
    sums[1:] = sizes
    return np.cumsum(sums, out=sums)


def _check_settings(settings: dict[str, list[Any]]) -> None:
    for name in ("n_features", "n_classes", "is_multiway", "spreads_missing"):
        require(len({(type(x), x) for x in settings[name]}) == 1, f"the trees differ in {name}")
    require_whole("n_features", settings["n_features"][0], 1, MAX_COLUMNS + 1)
    require_whole("n_classes", settings["n_classes"][0], 1, MAX_CLASSES + 1)
    require_type("is_multiway", settings["is_multiway"][0], bool)
    require_type("spreads_missing", settings["spreads_missing"][0], bool)
    for criterion, unit in zip(settings["criterion"], settings["weight_unit"], strict=True):
        require(type(criterion) is int and criterion in CRITERIA.values(), "criterion is unknown")
        require(isinstance(unit, float) and 0 <= unit < math.inf, "weight_unit is out of range")


def _checked_shapes(n_children: np.ndarray, nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every node but a root has one parent, earlier in its own tree. `nodes` are the trees' bounds.

    Return the trees' bounds among the splits, and the number of each split's children.
    """
    require_indices("n_children", n_children, nodes[-1], nodes[-1])
    splits = np.flatnonzero(n_children > 0)
    bounds, widths = np.searchsorted(splits, nodes), n_children.take(splits)
    n_before, n_roots = _running_sums(widths), np.arange(len(nodes))
    is_whole = np.array_equal(n_before[bounds] + n_roots, nodes)
    first_children = n_before[:-1] + np.repeat(n_roots[1:], np.diff(bounds))
    require(is_whole and (splits < first_children).all(), "the nodes do not form a tree")
    return bounds, widths


def _require_ascending_runs(name: str, values: np.ndarray, sizes: np.ndarray) -> None:
    if sizes.max(initial=0) > 1:
        may_follow = np.ones(len(values) + 1, np.bool_)
        may_follow[1:-1] = values[1:] > values[:-1]
        may_follow[_running_sums(sizes)] = True
        require(may_follow.all(), f"{name} is out of order")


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
    _require_ascending_runs("levels", tree.levels, n_listed)
    is_categorical, fits = np.isnan(tree.split_thresholds), widths == 2
    require((is_categorical | (n_listed == 0)).all(), "an ordered split lists levels")
    if tree.is_multiway:
        fits[is_categorical] = np.isin(widths.astype(np.intp) - n_listed, (0, 1))[is_categorical]
    require(fits.all(), "a split has the wrong number of children")


def _check_leaves(tree: Tree, n_leaves: int) -> None:
    require_indices("leaf_rows", tree.leaf_rows, n_leaves, 2**32)
    require_indices("leaf_n_classes", tree.leaf_n_classes, n_leaves, tree.n_classes + 1)
    n_cells = int(tree.leaf_n_classes.sum())
    require_indices("leaf_classes", tree.leaf_classes, n_cells, tree.n_classes)
    _require_ascending_runs("leaf_classes", tree.leaf_classes, tree.leaf_n_classes)
    require_indices("leaf_counts", tree.leaf_counts, n_cells, _MAX_TOTAL)


def _check_totals(counts: np.ndarray, cells: np.ndarray) -> None:
    """Each tree has some weight, and not so much that its sum overflows."""
    require(counts.all() and np.diff(cells).all(), "a tree or a class at a leaf has no weight")
    totals = np.add.reduceat(counts, cells[:-1], dtype=np.float64)
    require(totals.max() < _MAX_TOTAL, "leaf_counts is out of range")
