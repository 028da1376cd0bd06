"""Trees and forests as scikit-learn's own estimators.

Their private attributes and node layout differ between versions. So scikit-learn fits a few
stand-in rows, which sets all of those, and then only the long-lived fields are overwritten.
"""

import copy
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import sklearn.tree
from scipy import sparse
from sklearn import ensemble

from fasttree.data import Schema
from fasttree.data.column import ColumnType
from fasttree.data.key_spaces import key_spaces, key_values
from fasttree.data.sources import refuse_dask
from fasttree.exports.paths import path_sums
from fasttree.exports.refusals import refusal, refuse_spreading
from fasttree.growth.constraints import read_directions
from fasttree.model.class_head import ClassHead
from fasttree.model.ensemble import Ensemble
from fasttree.model.head import Head
from fasttree.model.tree import Tree
from fasttree.prediction.answers import predictor_of, walk_rows
from fasttree.prediction.walkers import Wanted
from fasttree.runtime.limits import require_memory
from fasttree_kernels.data.columns import MISSING

_TARGET = "scikit-learn"
_DECIMAL_NOISE = 1e-13  # relative; in the midpoint of two decimals, which may partly cancel
_STEP_MARGIN = 30  # of values that are a float32 step apart
_RARE = 0.1  # rows that random cuts are expected to lose to float32, in the whole model
_WHOLE_FLOATS = 2**24  # float32 holds every integer up to here
_SHARED_PARAMETERS = [
    *("splitter", "max_depth", "min_samples_split", "min_samples_leaf", "max_features"),
    *("min_weight_fraction_leaf", "max_leaf_nodes", "min_impurity_decrease", "ccp_alpha"),
    *("class_weight", "random_state", "n_estimators", "bootstrap", "max_samples", "n_jobs"),
]


def to_sklearn(model: Ensemble, parameters: dict[str, Any], X: Any) -> Any:
    """The twin gets those of the `parameters` that it has too."""
    trees, is_random = model.copies_of_trees(), parameters["splitter"] == "random"
    refuse_spreading(_TARGET, trees)
    _require_room(trees, model.head.n_outputs)
    for tree in trees:
        _check_splits(tree, model.schema)
    if X is None:
        _refuse_rows_at_risk(trees, model.schema, parameters.get("bootstrap", False), is_random)
    _refuse_other_answers(model, trees[0])
    twin = _twin(model, trees, is_extra=is_random)
    refuse_dask(X)
    if X is not None:
        leaves = walk_rows(model, np.asarray, Wanted.LEAVES, parameters["n_jobs"], X)
        _follow_rows(twin, trees, _as_float32(model, X), leaves)
    _describe(twin, model, parameters)
    return twin


def _as_float32(model: Ensemble, X: Any) -> Any:
    """As the twin will see the rows: it finds columns by position, and reads fewer containers."""
    if sparse.issparse(X) or type(X) is np.ndarray:
        return X
    used = predictor_of(model).used_columns
    table = model.schema.read(X, used)
    rows, spaces = np.arange(table.n_rows), key_spaces(table.columns)
    matrix = np.zeros((table.n_rows, model.schema.n_columns), np.float32)
    for j in used.tolist():
        keys = table.column_keys(j, rows)
        matrix[:, j] = np.where(keys == MISSING, np.nan, key_values(keys, spaces[j]))
    return matrix


def _require_room(trees: Sequence[Tree], n_outputs: int) -> None:
    """scikit-learn has every output at every node, and making a tree's takes three such tables."""
    sizes = [tree.node_count for tree in trees]
    n_bytes = 8 * n_outputs * (2 * sum(sizes) + 2 * max(sizes))
    job, fix = "scikit-learn's {} values at each of {} nodes", "Use to_onnx, or smaller trees."
    require_memory(n_bytes, job, n_outputs, sum(sizes), fix=fix)


def _float32_floors(thresholds: np.ndarray) -> np.ndarray:
    """The largest float32 that goes left at each threshold."""
    with np.errstate(over="ignore"):
        nearest = thresholds.astype(np.float32)
    return np.where(nearest > thresholds, np.nextafter(nearest, -np.inf), nearest)


def _flipped(own: np.ndarray, current: np.ndarray) -> np.ndarray:
    """Thresholds that send the float32 nearest to `own` the other way than `current` do.

    Rounding keeps the order, so only values that round to that float32 can cross a threshold.
    """
    nearest = own.astype(np.float32).astype(np.float64)
    return np.where(nearest > current, nearest, np.nextafter(nearest, -np.inf))


def _short_decimals(thresholds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each as its float32 prints, and whether that is the threshold but for rounding."""
    decimals = thresholds.astype(np.float32).astype(str).astype(np.float64)
    return decimals, np.abs(decimals - thresholds) <= _DECIMAL_NOISE * np.abs(thresholds)


def _thresholds_for_decimals(thresholds: np.ndarray) -> np.ndarray:
    """The midpoint of 4.8 and 5.0 is a value of such data too: keep 4.9 on its side in float32."""
    nodes = np.flatnonzero(np.abs(thresholds) < _WHOLE_FLOATS)  # beyond, any is a short decimal
    own = thresholds[nodes]
    decimals, is_decimal = _short_decimals(own)
    crossed = nodes[is_decimal & ((decimals <= own) != (own.astype(np.float32) <= own))]
    moved = thresholds.copy()
    moved[crossed] = _flipped(thresholds[crossed], thresholds[crossed])
    return moved


def _follow_rows(twin: Any, trees: Sequence[Tree], X: Any, leaves: np.ndarray) -> None:
    """Flip the twin's thresholds that float32 takes rows across, until all reach their `leaves`."""
    members, wanted = getattr(twin, "estimators_", [twin]), leaves.reshape(len(leaves), -1)
    settled: list[set[int]] = [set() for _ in trees]
    while ((reached := twin.apply(X).reshape(wanted.shape)) != wanted).any():
        for number, (member, tree) in enumerate(zip(members, trees, strict=True)):
            rows = np.flatnonzero(reached[:, number] != wanted[:, number])
            forks = _common_ancestors(tree, reached[rows, number], wanted[rows, number])
            if again := settled[number].intersection(forks.tolist()):
                row = rows[forks == min(again)][0]
                raise refusal(
                    _TARGET,
                    f"it rounds to float32, which cannot tell row {row} from a row in another "
                    "leaf. Fit on float32 values, or shift the columns nearer to 0.",
                )
            settled[number].update(forks.tolist())
            nodes, thresholds = np.unique(forks), member.tree_.threshold
            thresholds[nodes] = _flipped(tree.threshold[nodes], thresholds[nodes])


def _common_ancestors(tree: Tree, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    while (differ := first != second).any():  # a node's number is above its ancestors'
        first, second = np.minimum(first, second), np.maximum(first, second)
        second = np.where(differ, tree.parents[second], second)
    return first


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


def _refuse_rows_at_risk(
    trees: Sequence[Tree], schema: Schema, is_bagged: bool, is_random: bool
) -> None:
    """Without the training rows, the splits must show that float32 takes none across."""
    fields = [(tree.split_columns, tree.split_thresholds, tree.split_margins) for tree in trees]
    columns, thresholds, margins = map(np.concatenate, zip(*fields, strict=True))
    # The margin is 0 for integers or where it was lost. A random cut has 1, or 0 in float32.
    is_midpoint, sizes = margins > is_random, np.abs(np.nan_to_num(thresholds, posinf=0, neginf=0))
    at_risk = np.where(is_midpoint, margins < _STEP_MARGIN, sizes > _WHOLE_FLOATS)
    at_risk |= (sizes > 0) & (sizes < np.finfo(np.float32).tiny)
    if not is_random:
        unknown = np.flatnonzero((margins == 0) & (sizes % 0.5 > 0))
        at_risk[unknown] |= ~_short_decimals(thresholds[unknown])[1]
    elif (crossings := _expected_crossings(trees, columns, thresholds)).sum() > _RARE:
        at_risk[crossings.argmax()] = True
    if is_bagged:
        # Where midpoints coincide, values are evenly spaced, and rows out of a bag lie on them.
        distinct = np.unique(thresholds[is_midpoint & np.isfinite(thresholds)])
        shared = distinct[1:][np.diff(distinct) <= _DECIMAL_NOISE * np.abs(distinct[1:])]
        at_risk |= np.isin(thresholds, shared[~_short_decimals(shared)[1]])
    if at_risk.any():
        name = schema.name(int(columns[at_risk.argmax()]))
        raise refusal(
            _TARGET,
            f"it rounds to float32, which may take values of {name!r} across a threshold. "
            "Pass the training rows as X.",
        )


def _expected_crossings(trees: Sequence[Tree], columns: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    """Of rows at each random cut. Such cuts leave no gap, but they spread as the values do."""
    is_cut = np.isfinite(cuts) & (np.concatenate([tree.split_margins for tree in trees]) > 0)
    least, most = (np.full(columns.max(initial=0) + 1, end) for end in (np.inf, -np.inf))
    np.minimum.at(least, columns[is_cut], cuts[is_cut])
    np.maximum.at(most, columns[is_cut], cuts[is_cut])
    low, high, n_rows = np.concatenate([_ranges(tree) for tree in trees], axis=1)
    widths = np.minimum(high, most[columns]) - np.maximum(low, least[columns])
    # On average, the values within a quarter of a float32 step round to the other side.
    reach = np.spacing(np.abs(np.where(is_cut, cuts, 0)).astype(np.float32)) / 4
    return n_rows * reach / np.where(widths > 0, widths, np.inf)


def _ranges(tree: Tree) -> np.ndarray:
    """For each split: the bounds that those above it put on its column, and its rows."""
    own, above = tree.split_thresholds, tree.splits
    low, high = np.full(len(own), -np.inf), np.full(len(own), np.inf)
    while above.any():
        above = np.maximum(tree.parents[above], 0)
        bounds = np.where(tree.feature[above] == tree.split_columns, tree.threshold[above], own)
        np.maximum(low, bounds, out=low, where=bounds < own)
        np.minimum(high, bounds, out=high, where=bounds > own)
    return np.array([low, high, tree.n_node_samples[tree.splits]])


def _split_lost_in_float32(tree: Tree) -> int | None:
    """A split with a side that no float32 can reach, given the splits above it."""
    is_cut = (tree.n_children > 0) & np.isfinite(tree.threshold)
    is_lost = is_cut & (np.abs(tree.threshold) >= np.finfo(np.float32).max)
    sizes = tree.summed_up((tree.n_children == 0).astype(np.int64)[:, None])[:, 0]  # in leaves
    is_right = np.arange(tree.node_count) % 2 == 0
    starts = path_sums(tree, np.roll(sizes, 1) * is_right)  # the leaves to the left of each node
    # In this order, a cut with equal ones under it comes just before one of them.
    cuts, floors = np.flatnonzero(is_cut), _float32_floors(tree.threshold)
    cuts = cuts[np.lexsort((starts[cuts], floors[cuts], tree.feature[cuts]))]
    upper, lower = cuts[:-1], cuts[1:]
    is_equal = (tree.feature[upper] == tree.feature[lower]) & (floors[upper] == floors[lower])
    is_lost[lower] |= is_equal & (starts[lower] < starts[upper] + sizes[upper])
    return int(is_lost.argmax()) if is_lost.any() else None


def _refuse_other_answers(model: Ensemble, tree: Tree) -> None:
    """Costs are harmless only in a single tree whose labels they leave alone."""
    head = model.head
    if getattr(head, "costs", None) is not None:
        likeliest = replace(head, costs=None).leaf_classes(tree)
        if not (model.is_single_tree and np.array_equal(head.leaf_classes(tree), likeliest)):
            raise refusal(_TARGET, "it predicts the likeliest class, and has no cost_matrix.")
    if np.ptp(model.tree_weights):
        raise refusal(_TARGET, "its trees' votes count alike, and voting is 'weighted'.")


def _twin(model: Ensemble, trees: Sequence[Tree], is_extra: bool) -> Any:
    """Fitted to as many columns, and classes or outputs, as the model has, and given its nodes."""
    head, family = model.head, "ExtraTrees" if is_extra else "RandomForest"
    if isinstance(head, ClassHead):  # with one row each, it warns
        kind, y = "Classifier", np.repeat(np.arange(head.n_outputs), 2)
    else:
        kind, y = "Regressor", head.predictions(np.zeros((2, head.n_outputs)))
    X = np.zeros((len(y), model.schema.n_columns), np.float32)
    if model.is_single_tree:
        members = [twin := getattr(sklearn.tree, f"DecisionTree{kind}")().fit(X, y)]
    else:
        twin = getattr(ensemble, family + kind)(1, bootstrap=False, random_state=0).fit(X, y)
        members = twin.estimators_ = [copy.copy(twin.estimators_[0]) for _ in trees]
    for member, tree in zip(members, trees, strict=True):
        member.tree_ = _nodes(member.tree_, tree, _values(tree, head))
    return twin


def _values(tree: Tree, head: Head) -> np.ndarray:
    """In the shape of scikit-learn's `value`."""
    if not isinstance(head, ClassHead):
        return tree.value.copy()
    shares = head.nodes(tree).outputs
    if not head.is_soft:
        shares[:] = np.arange(tree.n_classes) == shares.argmax(axis=1)[:, None]
    return shares[:, None]


def _nodes(blank: Any, tree: Tree, values: np.ndarray) -> Any:
    """A scikit-learn `Tree` like `blank`, with this tree's nodes under the same numbers."""
    kind, arguments, state = blank.__reduce__()
    split_and_leaves = _STUMP.tree_.__getstate__()["nodes"]
    nodes = split_and_leaves.take(tree.n_children == 0)
    nodes["left_child"], nodes["right_child"] = tree.children_left, tree.children_right
    for name in ("feature", "impurity", "n_node_samples", "weighted_n_node_samples"):
        nodes[name] = getattr(tree, name)
    nodes["threshold"][tree.splits] = _thresholds_for_decimals(tree.split_thresholds)
    nodes["missing_go_to_left"] = tree.missing_go_to_left
    sizes = {"max_depth": tree.max_depth, "node_count": tree.node_count}
    built = kind(*arguments)
    built.__setstate__(state | sizes | {"nodes": nodes, "values": np.ascontiguousarray(values)})
    return built


def _describe(twin: Any, model: Ensemble, own: dict[str, Any]) -> None:
    """Give the twin the model's labels and names, and the parameters that both have."""
    shared = set(_SHARED_PARAMETERS) & own.keys() & twin.get_params().keys()
    twin.set_params(**{name: own[name] for name in shared})
    criterion = own.get("criterion")
    directions = read_directions(own.get("monotonic_cst"), model.schema)
    if isinstance(model.head, ClassHead):
        criterion = "gini" if criterion == "gini" else "entropy"
        twin.classes_ = model.head.classes.copy()
    for member in (twin, *getattr(twin, "estimators_", ())):
        member.criterion, member.monotonic_cst = criterion, list(directions) or None
    if model.schema.feature_names is not None:
        twin.feature_names_in_ = np.array(model.schema.feature_names, object)


_STUMP = sklearn.tree.DecisionTreeClassifier(random_state=0).fit([[0], [1]], [0, 1])
