"""Trees and forests as scikit-learn's own estimators.

Their private attributes and node layout differ between versions. So scikit-learn fits a few
stand-in rows, which sets all of those, and then only the long-lived fields are overwritten.
"""

import copy
from typing import Any

import numpy as np
from sklearn import ensemble
from sklearn.tree import DecisionTreeClassifier

from fasttree.data import Schema
from fasttree.data.column import ColumnType
from fasttree.data.labelled import as_mapping
from fasttree.data.sources import refuse_dask
from fasttree.exports.voters import refusal, refuse_spreading, voters_of
from fasttree.learners.forest.model import ForestModel
from fasttree.model.leaves import leaf_classes, probabilities_from
from fasttree.model.tree import Tree

_TARGET = "scikit-learn"
_SHARED_PARAMETERS = [
    *("splitter", "max_depth", "min_samples_split", "min_samples_leaf", "max_features"),
    *("min_weight_fraction_leaf", "max_leaf_nodes", "min_impurity_decrease", "ccp_alpha"),
    *("class_weight", "random_state", "n_estimators", "bootstrap", "max_samples", "n_jobs"),
]


def to_sklearn(estimator: Any, X: Any) -> Any:
    model = estimator._fitted()
    trees = voters_of(model).trees
    refuse_spreading(_TARGET, trees)
    for tree in trees:
        _check_splits(tree, model.schema)
    if isinstance(model, ForestModel):
        twin = _forest(model, trees, is_extra=estimator._splitter == "random")
    else:
        _check_labels(trees[0], model.prior, model.costs)
        twin = _stand_in(DecisionTreeClassifier(), model)
        twin.tree_ = _nodes(twin.tree_, trees[0], _values(trees[0], model.prior, is_soft=True))
    _describe(twin, estimator)
    refuse_dask(X)
    if X is not None and (moved := twin.apply(X) != estimator.apply(X)).any():
        row = np.argwhere(moved)[0, 0]
        raise refusal(_TARGET, f"it rounds to float32, which takes row {row} to another leaf.")
    return twin


def _check_splits(tree: Tree, schema: Schema) -> None:
    for column in np.unique(tree.split_columns).tolist():
        if schema.type(column) not in (ColumnType.NUMBER, ColumnType.BOOLEAN):
            reason = f"its trees split numbers, and {schema.name(column)!r} is of type "
            raise refusal(_TARGET, f"{reason}'{schema.type(column)}'. Encode it before fitting.")
    if (node := _split_lost_in_float32(tree)) is not None:
        raise refusal(
            _TARGET,
            f"it rounds to float32, which cannot tell apart the values of "
            f"{schema.name(tree.feature[node])!r} around {tree.exact_threshold(node)!r}. "
            "Shift or scale that column before fitting.",
        )


def _split_lost_in_float32(tree: Tree) -> int | None:
    """A split with a side that no float32 can reach, given the splits above it."""
    with np.errstate(over="ignore"):
        nearest = tree.threshold.astype(np.float32)
    floors = np.where(nearest > tree.threshold, np.nextafter(nearest, -np.inf), nearest)
    is_cut = (tree.n_children > 0) & np.isfinite(tree.threshold)
    is_lost = is_cut & (np.abs(tree.threshold) >= np.finfo(np.float32).max)
    nodes = above = np.flatnonzero(is_cut)
    while len(nodes):  # each cut against its ancestors, a generation at a time
        nodes, above = nodes[above > 0], tree.parents[above[above > 0]]
        is_lost[nodes] |= (tree.feature[nodes] == tree.feature[above]) & (
            floors[nodes] == floors[above]
        )
    return int(is_lost.argmax()) if is_lost.any() else None


def _check_labels(tree: Tree, prior: np.ndarray | None, costs: np.ndarray | None) -> None:
    if not np.array_equal(leaf_classes(tree, prior, costs), leaf_classes(tree, prior, None)):
        raise _costs_refusal()


def _costs_refusal() -> ValueError:
    return refusal(_TARGET, "it predicts the likeliest class, and has no cost_matrix.")


def _forest(model: ForestModel, trees: Any, is_extra: bool) -> Any:
    if model.costs is not None:
        raise _costs_refusal()
    if np.ptp(model.tree_weights):
        raise refusal(_TARGET, "its trees' votes count alike, and voting is 'weighted'.")
    kind = ensemble.ExtraTreesClassifier if is_extra else ensemble.RandomForestClassifier
    forest = _stand_in(kind(1, bootstrap=False, random_state=0), model)
    (blank,) = forest.estimators_
    forest.estimators_ = [copy.copy(blank) for _ in trees]
    for member, tree in zip(forest.estimators_, trees, strict=True):
        member.tree_ = _nodes(blank.tree_, tree, _values(tree, model.prior, model.is_soft))
    return forest


def _stand_in(twin: Any, model: Any) -> Any:
    """`twin`, fitted to as many columns and classes as the model has."""
    labels = np.repeat(np.arange(len(model.classes)), 2)  # with one row each, it warns
    return twin.fit(np.zeros((len(labels), model.schema.n_columns), np.float32), labels)


def _values(tree: Tree, prior: np.ndarray | None, is_soft: bool) -> np.ndarray:
    shares = probabilities_from(tree.deciding_counts, tree.weight_unit, prior)
    return shares if is_soft else np.eye(tree.n_classes)[shares.argmax(axis=1)]


def _nodes(blank: Any, tree: Tree, values: np.ndarray) -> Any:
    """A scikit-learn `Tree` like `blank`, with this tree's nodes under the same numbers."""
    kind, arguments, state = blank.__reduce__()
    split_and_leaves = _STUMP.tree_.__getstate__()["nodes"]
    nodes = split_and_leaves.take(tree.n_children == 0)
    nodes["left_child"], nodes["right_child"] = tree.children_left, tree.children_right
    for name in ("feature", "threshold", "impurity", "n_node_samples", "weighted_n_node_samples"):
        nodes[name] = getattr(tree, name)
    nodes["missing_go_to_left"] = tree.missing_go_to_left
    sizes = {"max_depth": tree.max_depth, "node_count": tree.node_count}
    built = kind(*arguments)
    built.__setstate__(state | sizes | {"nodes": nodes, "values": values[:, None].copy()})
    return built


def _describe(twin: Any, estimator: Any) -> None:
    """Give the twin the estimator's labels and names, and the parameters that both have."""
    own = estimator.get_params(deep=False)
    shared = set(_SHARED_PARAMETERS) & own.keys() & twin.get_params().keys()
    twin.set_params(**{name: as_mapping(own[name]) for name in shared})
    twin.criterion = "gini" if own.get("criterion") == "gini" else "entropy"
    for member in getattr(twin, "estimators_", ()):
        member.criterion = twin.criterion
    twin.classes_ = estimator.classes_.copy()
    if hasattr(estimator, "feature_names_in_"):
        twin.feature_names_in_ = estimator.feature_names_in_.copy()


_STUMP = DecisionTreeClassifier(random_state=0).fit([[0], [1]], [0, 1])
