"""What must be true of a loaded record before a kernel, which checks no bounds, may read it.

A record's fields are checked before the record itself, so each check trusts the inner ones.
"""

from typing import Any

import numpy as np

from fasttree.data import Schema
from fasttree.data.column import ColumnType
from fasttree.data.spec import ColumnSpec
from fasttree.data.times import NANOSECONDS
from fasttree.growth.bags import Bagging
from fasttree.learners.estimator import Model
from fasttree.learners.forest.model import ForestModel
from fasttree.model.leaves import check_cost_matrix, check_prior
from fasttree.model.tree import Tree
from fasttree.model.tree_model import TreeModel
from fasttree.runtime import parameters
from fasttree.runtime.limits import MAX_COLUMNS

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


def check_spec(spec: ColumnSpec) -> None:
    require_type("a column's type", spec.type, ColumnType)
    require_type("levels", spec.levels, tuple if spec.type in _WITH_LEVELS else type(None))
    require(len(set(spec.levels or ())) == len(spec.levels or ()), "a level is repeated")
    require(spec.unit in (NANOSECONDS if spec.type in _WITH_UNIT else [None]), "a unit is wrong")
    require_type("a zone", spec.zone, str, type(None))


def check_schema(schema: Schema) -> None:
    require_whole("n_columns", schema.n_columns, 1, MAX_COLUMNS + 1)
    if schema.names is not None:
        require_type("names", schema.names, tuple)
        require(all(isinstance(name, str) for name in schema.names), "a name is not text")
        n_names = {len(schema.names), len(set(schema.names))}
        require(n_names == {schema.n_columns}, "the columns do not have a name each")
    require_type("nontext_labels", schema.nontext_labels, bool)
    require_type("specs", schema.specs, dict)
    for column, spec in schema.specs.items():
        require_whole("a spec's column", column, 0, schema.n_columns)
        require_type("a spec", spec, ColumnSpec)


def check_model(model: Model) -> None:
    """The fields that every kind of model has."""
    require_type("schema", model.schema, Schema)
    require_type("classes", model.classes, np.ndarray)
    require(model.classes.ndim == 1 and len(model.classes), "classes is not a list of labels")
    for name, check in [("prior", check_prior), ("costs", check_cost_matrix)]:
        if (numbers := getattr(model, name)) is not None:
            require_type(name, numbers, np.ndarray)
            require(numbers.dtype == np.float64, f"{name} is not floats")
            check(numbers, model.classes)


def check_thresholds(schema: Schema, columns: np.ndarray, thresholds: np.ndarray) -> None:
    """Where a threshold stands for a level or a time, it is one that its column can have."""
    for column, spec in schema.specs.items():
        if spec.type is ColumnType.ORDERED or spec.unit is not None:
            low, high = (-(2.0**63), 2.0**63) if spec.unit else (0, len(spec.levels or ()) - 1)
            own = thresholds[columns == column]
            is_inside = (own >= low) & ((own <= high) | (own == np.inf))
            require(is_inside.all(), "a threshold is out of its column's range")


def check_trees_in(model: Model, trees: list[Tree]) -> None:
    """The trees read the model's columns and levels, and predict its classes."""
    require(set(map(type, trees)) == {Tree}, "the model has no trees")
    require(
        {t.n_features for t in trees} == {model.schema.n_columns}, "a tree is for other columns"
    )
    require({t.n_classes for t in trees} == {len(model.classes)}, "a tree is for other classes")
    columns, thresholds, n_listed, levels = (
        np.concatenate([getattr(tree, name) for tree in trees])
        for name in ("split_columns", "split_thresholds", "split_n_levels", "levels")
    )
    n_known = model.schema.n_levels.take(columns)
    require(np.array_equal(n_known > 0, np.isnan(thresholds)), "a split does not suit its column")
    check_thresholds(model.schema, columns, thresholds)
    if len(levels):
        is_known = levels < np.repeat(n_known, n_listed)
        require(is_known.all(), "a split lists a level that its column lacks")


def check_tree_model(model: TreeModel) -> None:
    check_model(model)
    check_trees_in(model, [model.tree])
    evidence = model.observations_per_weight
    require(isinstance(evidence, float) and evidence >= 0, "observations_per_weight is wrong")


def check_bagging(bagging: Bagging) -> None:
    parameters.flag("bootstrap", bagging.bootstrap)
    parameters.flag("by_class", bagging.by_class)
    parameters.draws("max_samples", bagging.max_samples)


def check_forest_model(model: ForestModel) -> None:
    check_model(model)
    require_type("trees", model.trees, list)
    check_trees_in(model, model.trees)
    parameters.flag("is_soft", model.is_soft)
    weights = model.tree_weights
    require_floats("tree_weights", weights, len(model.trees))
    require(weights.any() and ((weights >= 0) & (weights <= 1)).all(), "tree_weights is wrong")
    require_whole("seed", model.seed, 0, 2**64)
    require_type("bagging", model.bagging, Bagging)
    require_type("fingerprint", model.fingerprint, int, type(None))
    require_floats("accuracies", model.accuracies, min(len(model.accuracies), len(model.trees)))
