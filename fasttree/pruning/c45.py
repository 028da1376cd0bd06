"""C4.5's two steps after growing: collapsing, and error-based pruning with subtree raising."""

from dataclasses import replace

import numpy as np

from fasttree.data.weights import in_units
from fasttree.growth.assembly import enlarged
from fasttree.growth.empty_leaves import lacks_levels, ranges, with_empty_leaves
from fasttree.growth.training import ClassTraining
from fasttree.model.ensemble import Ensemble
from fasttree.model.tree import Tree, narrowed
from fasttree.prediction.predictor import Predictor
from fasttree.pruning import pessimistic
from fasttree.pruning.held_out import training_rows
from fasttree.pruning.losses import regrets
from fasttree_kernels.prune.raising import (
    DONE,
    FULL,
    NODE,
    PART,
    PROGRESS,
    Raising,
    prune_and_raise,
)

_COLLAPSE_MARGIN = 1e-3  # in errors
_PARTS_PER_ROW = 4  # the room to start with


def collapse(tree: Tree, costs: np.ndarray | None = None) -> Tree:
    """Make a leaf of every subtree that has no fewer training errors than a leaf would.

    With `costs`, a [true, predicted] matrix, errors count by what they cost.
    """
    weights, margin = tree.class_weights, _COLLAPSE_MARGIN
    if costs is None:
        errors = weights.sum(axis=1) - weights.max(axis=1)
    else:
        errors = (weights @ regrets(costs)).min(axis=1)
        margin *= pessimistic.error_costs(tree, costs).min()
    return tree.keeping(tree.summed_up(np.where(tree.n_children, 0.0, errors)) < errors - margin)


def prune_c45(tree: Tree, data: ClassTraining, confidence: float, subtree_raising: bool) -> Tree:
    """Prune as C4.5 does, by the upper confidence limit of each leaf's errors.

    `tree` was grown from `data`, and spreads missing values. It may lack empty leaves, and then so
    may the result. Raising lets a node's heaviest child replace it, and take over all its rows.
    """
    if not subtree_raising or tree.max_depth < 2:
        model = Ensemble.of_tree(data.schema, data.head, tree)
        return pessimistic.prune_pessimistic(model, confidence)
    n_levels = data.schema.n_levels
    while True:  # Raising brings new rows to a split, and so may fill leaves that were left out.
        work = _prune_and_raise(_start_raising(tree, data, confidence))
        too_narrow = lacks_levels(tree, n_levels) & work.nodes["needs_all_levels"][tree.splits]
        if not too_narrow.any():
            return _raised_tree(tree, work)
        tree = with_empty_leaves(tree, n_levels, too_narrow)


def _prune_and_raise(work: Raising) -> Raising:
    while (reason := prune_and_raise(work)) != DONE:
        if reason == FULL:
            work = work._replace(parts=enlarged(work.parts, 2 * len(work.parts)))
    return work


def _start_raising(tree: Tree, data: ClassTraining, confidence: float) -> Raising:
    table, labels, weights, _ = training_rows(data)
    rows = np.flatnonzero(weights)
    parts = np.empty(_PARTS_PER_ROW * len(rows), PART)
    own = parts[: len(rows)]
    own["row"], own["label"], own["weight"] = rows, labels[rows], weights[rows]
    nodes = np.zeros(tree.node_count + 1, NODE)
    nodes["source"], nodes["n_children"][:-1] = np.arange(len(nodes)), tree.n_children
    nodes["parent"][0] = tree.node_count
    nodes["known_stop"][0] = nodes["free"][-1] = len(rows)
    predictor = Predictor([tree], data.schema.n_levels)
    packed = predictor.key_walker(table).packed
    return Raising(
        steps=packed.steps,
        level_sets=packed.level_sets,
        columns=table.columns.take(predictor.used_columns),
        pessimism=pessimistic.make_pessimism(tree, confidence, data.head.costs),
        nodes=nodes,
        class_weights=np.zeros((len(nodes), tree.n_classes)),
        parts=parts,
        spare_parts=np.empty(len(rows), PART),
        keys=np.empty(len(rows), np.int64),
        progress=np.zeros(1, PROGRESS),
    )


def _remaining_nodes(tree: Tree, nodes: np.ndarray) -> np.ndarray:
    """The nodes that can still be reached, depth by depth."""
    first_children, by_depth = tree.children_left[nodes["source"][:-1]], [np.zeros(1, np.intp)]
    while len(frontier := by_depth[-1]):
        by_depth.append(ranges(first_children[frontier], nodes["n_children"][frontier]))
    return np.concatenate(by_depth)


def _raised_tree(tree: Tree, work: Raising) -> Tree:
    kept = _remaining_nodes(tree, work.nodes)
    n_children = work.nodes["n_children"][kept]
    leaves, sources = kept[n_children == 0], work.nodes["source"][kept[n_children > 0]]
    splits, n_listed = np.searchsorted(tree.splits, sources), tree.split_n_levels.astype(np.intp)
    counts = in_units(work.class_weights[leaves], tree.payload.weight_unit)
    raised = replace(
        tree,
        n_children=narrowed(n_children),
        levels=tree.levels[ranges((np.cumsum(n_listed) - n_listed)[splits], n_listed[splits])],
        leaf_rows=narrowed(work.nodes["n_rows"][leaves]),
        payload=tree.class_counts.with_counts(counts),
        **tree.split_fields(splits),
    )
    return replace(raised, split_missing=narrowed(_heaviest_branches(raised)))


def _heaviest_branches(tree: Tree) -> np.ndarray:
    """Per split, the first on ties."""
    order = np.lexsort((-tree.node_weights[1:], tree.parents[1:]))
    firsts = tree.children_left[tree.splits] - 1
    return order[firsts] - firsts
