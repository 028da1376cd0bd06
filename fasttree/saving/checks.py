"""What must be true of a loaded record before a kernel, which checks no bounds, may read it.

A record's fields are checked before the record itself, so each check trusts the inner ones.
"""

import math
from typing import Any

import numpy as np

from fasttree import parameters
from fasttree.estimator import Model
from fasttree.forest.bags import Bagging
from fasttree.forest.model import ForestModel
from fasttree.growth.rules import CRITERIA
from fasttree.inputs import Schema
from fasttree.inputs.column import ColumnType
from fasttree.inputs.labels import MAX_CLASSES
from fasttree.inputs.spec import ColumnSpec
from fasttree.inputs.times import NANOSECONDS
from fasttree.leaves import check_cost_matrix, check_prior
from fasttree.tree import Tree
from fasttree.tree_estimator import TreeModel

_MAX_COLUMNS = 2**29  # a packed step has 29 bits for its column
_MAX_REMAINDER = 2**12
_MAX_TOTAL = 2**62
_WITH_LEVELS = (ColumnType.CATEGORY, ColumnType.ORDERED)
_WITH_UNIT = (ColumnType.DATE, ColumnType.DATETIME, ColumnType.DURATION)


def require(holds: Any, fault: str) -> None:
    if not holds:
        raise ValueError(fault)


def require_type(name: str, value: Any, *kinds: type) -> None:
    require(type(value) in kinds, f"{name} is of type {type(value).__name__}")


def require_whole(name: str, value: Any, low: int, stop: int) -> None:
    is_whole = type(value) is int or isinstance(value, np.integer)
    require(is_whole and low <= value < stop, f"{name} is out of range")


def require_floats(name: str, array: Any, size: int) -> None:
    require_type(name, array, np.ndarray)
    require(array.dtype == np.float64 and array.shape == (size,), f"{name} is not {size} floats")


def require_indices(name: str, array: Any, size: int, stop: int) -> None:
    """`array` holds `size` whole numbers from 0 to before `stop`."""
    require_type(name, array, np.ndarray)
    is_whole = array.dtype in (np.uint8, np.uint16, np.uint32, np.int64)
    require(is_whole and array.shape == (size,), f"{name} is not {size} whole numbers")
    require(not size or 0 <= array.min() <= array.max() < stop, f"{name} is out of range")


def _require_ascending_runs(name: str, values: np.ndarray, sizes: np.ndarray) -> None:
    """`values` is runs of these sizes, end to end."""
    may_follow = np.ones(len(values) + 1, np.bool_)
    may_follow[1:-1] = values[1:] > values[:-1]
    may_follow[np.cumsum(sizes, dtype=np.intp)] = True
    require(may_follow.all(), f"{name} is out of order")


def check_spec(spec: ColumnSpec) -> None:
    require_type("a column's type", spec.type, ColumnType)
    require_type("levels", spec.levels, tuple if spec.type in _WITH_LEVELS else type(None))
    require(len(set(spec.levels or ())) == len(spec.levels or ()), "a level is repeated")
    require(spec.unit in (NANOSECONDS if spec.type in _WITH_UNIT else [None]), "a unit is wrong")
    require_type("a zone", spec.zone, str, type(None))


def check_schema(schema: Schema) -> None:
    require_whole("n_columns", schema.n_columns, 1, _MAX_COLUMNS)
    if schema.names is not None:
        require_type("names", schema.names, tuple)
        require(all(isinstance(name, str) for name in schema.names), "a name is not text")
        n_names = {len(schema.names), len(set(schema.names))}
        require(n_names == {schema.n_columns}, "the columns do not have a name each")
    require_type("specs", schema.specs, dict)
    for column, spec in schema.specs.items():
        require_whole("a spec's column", column, 0, schema.n_columns)
        require_type("a spec", spec, ColumnSpec)


def check_tree(tree: Tree) -> None:
    require_whole("n_features", tree.n_features, 1, _MAX_COLUMNS)
    require_whole("n_classes", tree.n_classes, 1, MAX_CLASSES + 1)
    require_whole("criterion", tree.criterion, 0, max(CRITERIA.values()) + 1)
    require_type("weight_unit", tree.weight_unit, float, np.float64)
    require(0 <= tree.weight_unit < math.inf, "weight_unit is out of range")
    require_type("is_multiway", tree.is_multiway, bool)
    require_type("spreads_missing", tree.spreads_missing, bool)
    widths = _checked_widths(tree.n_children)
    _check_splits(tree, widths)
    _check_leaves(tree, tree.node_count - len(widths))


def _checked_widths(n_children: np.ndarray) -> np.ndarray:
    """The number of each split's children, if every node but the root has one earlier parent."""
    n_nodes = len(n_children)
    require_indices("n_children", n_children, n_nodes, n_nodes)
    splits = np.flatnonzero(n_children > 0)
    widths = n_children[splits].astype(np.intp)
    is_reached = splits <= np.cumsum(widths) - widths
    require(widths.sum() == n_nodes - 1 and is_reached.all(), "the nodes do not form a tree")
    return widths


def _check_splits(tree: Tree, widths: np.ndarray) -> None:
    n_splits, n_listed = len(widths), tree.split_n_levels
    require_indices("split_columns", tree.split_columns, n_splits, tree.n_features)
    require_floats("split_thresholds", tree.split_thresholds, n_splits)
    require_indices("split_remainders", tree.split_remainders, n_splits, _MAX_REMAINDER)
    require_indices("split_missing", tree.split_missing, n_splits, tree.node_count)
    require((tree.split_missing < widths).all(), "split_missing is out of range")
    require_indices("split_n_levels", n_listed, n_splits, len(tree.levels) + 1)
    require_indices("levels", tree.levels, int(n_listed.sum()), 2**31)
    if len(tree.levels):
        _require_ascending_runs("levels", tree.levels, n_listed)
    is_categorical, fits = np.isnan(tree.split_thresholds), widths == 2
    require(not n_listed[~is_categorical].any(), "an ordered split lists levels")
    if tree.is_multiway:
        fits[is_categorical] = np.isin(widths - n_listed, (0, 1))[is_categorical]
    require(fits.all(), "a split has the wrong number of children")


def _check_leaves(tree: Tree, n_leaves: int) -> None:
    require_indices("leaf_rows", tree.leaf_rows, n_leaves, 2**32)
    require_indices("leaf_n_classes", tree.leaf_n_classes, n_leaves, tree.n_classes + 1)
    n_cells = int(tree.leaf_n_classes.sum())
    require_indices("leaf_classes", tree.leaf_classes, n_cells, tree.n_classes)
    _require_ascending_runs("leaf_classes", tree.leaf_classes, tree.leaf_n_classes)
    require_indices("leaf_counts", tree.leaf_counts, n_cells, _MAX_TOTAL)
    total = tree.leaf_counts.sum(dtype=np.float64)
    require(tree.leaf_counts.all() and 0 < total < _MAX_TOTAL, "leaf_counts is out of range")
    if not tree.leaf_n_classes.all():
        require(tree.copy().deciding_counts.any(axis=1).all(), "a split has no weight")


def check_model(model: Model) -> None:
    """The fields that every kind of model has."""
    require_type("schema", model.schema, Schema)
    require_type("classes", model.classes, np.ndarray)
    require(model.classes.ndim == 1 and len(model.classes), "classes is not a list of labels")
    for name, check in [("prior", check_prior), ("costs", check_cost_matrix)]:
        if (numbers := getattr(model, name)) is not None:
            require_type(name, numbers, np.ndarray)
            require(numbers.dtype == np.float64, f"{name} is not floats")
            check(numbers, len(model.classes))


def check_tree_in(model: Model, tree: Tree) -> None:
    """The tree reads the model's columns and levels, and predicts its classes."""
    require_type("a tree", tree, Tree)
    require(tree.n_features == model.schema.n_columns, "a tree is for other columns")
    require(tree.n_classes == len(model.classes), "a tree is for other classes")
    n_known = model.schema.n_levels.take(tree.split_columns)
    is_categorical = np.isnan(tree.split_thresholds)
    require(np.array_equal(n_known > 0, is_categorical), "a split does not suit its column")
    if len(tree.levels):
        is_known = tree.levels < np.repeat(n_known, tree.split_n_levels)
        require(is_known.all(), "a split lists a level that its column lacks")


def check_tree_model(model: TreeModel) -> None:
    check_model(model)
    check_tree_in(model, model.tree)


def check_bagging(bagging: Bagging) -> None:
    parameters.flag("bootstrap", bagging.bootstrap)
    parameters.flag("by_class", bagging.by_class)
    parameters.draws("max_samples", bagging.max_samples)


def check_forest_model(model: ForestModel) -> None:
    check_model(model)
    require_type("trees", model.trees, list)
    for tree in model.trees:
        check_tree_in(model, tree)
    parameters.flag("is_soft", model.is_soft)
    weights = model.tree_weights
    require_floats("tree_weights", weights, len(model.trees))
    require(weights.any() and ((weights >= 0) & (weights <= 1)).all(), "tree_weights is wrong")
    require_whole("seed", model.seed, 0, 2**64)
    require_type("bagging", model.bagging, Bagging)
    require_type("fingerprint", model.fingerprint, int, type(None))
    require_floats("accuracies", model.accuracies, min(len(model.accuracies), len(model.trees)))
