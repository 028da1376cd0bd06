"""A row for each leaf: its rule, and the rows that reach it."""

from typing import Any

import numpy as np

from fasttree.data import require_paired
from fasttree.data.weights import check_sample_weight
from fasttree.explain.report import Report
from fasttree.model.conditions import display
from fasttree.model.ensemble import Ensemble
from fasttree.model.number_head import NumberHead
from fasttree.prediction.answers import predictor_of
from fasttree.prediction.rules import premises, tree_rules
from fasttree.pruning.held_out import Cases, read_rows
from fasttree.pruning.losses import row_losses

_PARTS_NOTE = "This tree divides rows among its branches, so `rows` holds their weight."


def leaf_table(model: Ensemble, X: Any, y: Any, sample_weight: Any, n_jobs: int | None) -> Report:
    tree, judged, is_of_numbers = model.tree, None, isinstance(model.head, NumberHead)
    if X is not None:
        rows, weights = _count(model, X, sample_weight, n_jobs)
        judged = None if y is None else read_rows(model, X, y, sample_weight, None)
    elif y is None and sample_weight is None:
        weights = tree.weighted_n_node_samples
        rows = weights if tree.spreads_missing else tree.n_node_samples
    else:
        raise ValueError("leaf_table got y or sample_weight without X. Pass the rows too.")
    answers, describe = {"label": model.nodes.leaf_predictions}, _shares
    if is_of_numbers:
        answers = dict(zip(model.nodes.headings, model.nodes.outputs.T, strict=True))
        describe = _errors
    with np.errstate(invalid="ignore"):  # a leaf that no row reaches has no shares or means
        details = describe(model, judged, weights, n_jobs) if X is None or judged else {}
    rules = tree_rules(model)
    leaves = np.array([rule.leaf for rule in rules])
    columns = {
        "leaf": leaves,
        **{name: by_node[leaves] for name, by_node in answers.items()},
        **_sizes(rows[leaves], weights[leaves]),
        **{name: by_node[leaves] for name, by_node in details.items()},
        "rule": list(premises(rules)),
    }
    is_by_weight = X is None and tree.spreads_missing and model.nodes.is_weighted[0]
    return Report(columns, "", is_of_numbers, _PARTS_NOTE if is_by_weight else rules.note)


def _shares(
    model: Ensemble, rows: Cases | None, weights: np.ndarray, n_jobs: int | None
) -> dict[str, np.ndarray]:
    """By node, each class's share of these rows, or else of the training rows."""
    classes = model.head.classes
    if rows is None:
        by_class = model.tree.class_weights
    else:
        by_class = predictor_of(model).weigh_leaves(*rows[:3], len(classes), n_jobs)
    return {f"share {display(label)}": by_class[:, k] / weights for k, label in enumerate(classes)}


def _errors(
    model: Ensemble, rows: Cases | None, weights: np.ndarray, n_jobs: int | None
) -> dict[str, np.ndarray]:
    """By node, these rows' means and their spread around its values, or the training spread."""
    tree, nodes = model.tree, model.nodes
    if rows is None or rows.targets is None:
        return {nodes.spread_name: nodes.spreads}
    leaves = predictor_of(model).map_rows(rows.table, np.ravel, n_jobs)
    *means, losses = (
        np.bincount(leaves, terms * rows.weights, tree.node_count) / weights
        for terms in (*rows.targets, row_losses(tree, leaves, rows.targets.T))
    )
    columns = dict(zip(model.head.headings("mean"), means, strict=True))
    return columns | {"error": nodes.spread_of(losses)}


def _sizes(rows: np.ndarray, weights: np.ndarray) -> dict[str, np.ndarray]:
    is_whole = np.allclose(rows, np.rint(rows), rtol=0, atol=1e-9) and rows.max() < 2**53
    sizes = {"rows": np.rint(rows).astype(np.int64) if is_whole else rows}
    return sizes if np.allclose(rows, weights, 1e-9, 0) else {**sizes, "weight": weights}


def _count(
    model: Ensemble, X: Any, sample_weight: Any, n_jobs: int | None
) -> tuple[np.ndarray, np.ndarray]:
    """By node, at the leaves: the rows of positive weight, and their weight."""
    predictor = predictor_of(model)
    require_paired(X, sample_weight=sample_weight)
    table = model.schema.read(X, predictor.used_columns)
    given = check_sample_weight(1 if sample_weight is None else sample_weight, table.n_rows)
    one_class = np.zeros(table.n_rows, np.uint16)
    rows = predictor.weigh_leaves(table, one_class, np.sign(given), 1, n_jobs)[:, 0]
    if sample_weight is None:
        return rows, rows
    return rows, predictor.weigh_leaves(table, one_class, given.copy(), 1, n_jobs)[:, 0]
