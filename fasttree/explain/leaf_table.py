"""A row for each leaf: its rule, and the rows that reach it."""

from typing import Any

import numpy as np

from fasttree.data import require_paired
from fasttree.data.weights import check_sample_weight
from fasttree.explain.report import Report
from fasttree.model.conditions import display
from fasttree.model.ensemble import Ensemble
from fasttree.prediction.answers import predictor_of
from fasttree.prediction.rules import premises, tree_rules
from fasttree.pruning.held_out import read_rows


def leaf_table(model: Ensemble, X: Any, y: Any, sample_weight: Any, n_jobs: int | None) -> Report:
    tree = model.tree
    if X is not None:
        rows, weights, by_class = _count(model, X, y, sample_weight, n_jobs)
    elif y is None and sample_weight is None:
        weights, by_class = tree.weighted_n_node_samples, tree.class_weights
        rows = weights if tree.spreads_missing else tree.n_node_samples
    else:
        raise ValueError("leaf_table got y or sample_weight without X. Pass the rows too.")
    rules = tree_rules(model)
    leaves = np.array([rule.leaf for rule in rules])
    columns = {"leaf": leaves, "label": model.nodes.leaf_predictions[leaves]}
    columns |= _sizes(rows[leaves], weights[leaves])
    if by_class is not None:
        with np.errstate(invalid="ignore"):  # a leaf that no row reaches has no shares
            shares = by_class[leaves] / weights[leaves, None]
        columns |= {
            f"share {display(label)}": shares[:, k] for k, label in enumerate(model.head.classes)
        }
    return Report({**columns, "rule": list(premises(rules))})


def _sizes(rows: np.ndarray, weights: np.ndarray) -> dict[str, np.ndarray]:
    is_whole = np.allclose(rows, np.rint(rows), rtol=0, atol=1e-9) and rows.max() < 2**53
    sizes = {"rows": np.rint(rows).astype(np.int64) if is_whole else rows}
    return sizes if np.allclose(rows, weights, 1e-9, 0) else {**sizes, "weight": weights}


def _count(
    model: Ensemble, X: Any, y: Any, sample_weight: Any, n_jobs: int | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """By node, at the leaves: the rows of positive weight, their weight, and that by class."""
    predictor = predictor_of(model)
    require_paired(X, sample_weight=sample_weight)
    table = model.schema.read(X, predictor.used_columns)

    def total(weights: np.ndarray) -> np.ndarray:
        return predictor.weigh_leaves(table, np.zeros(table.n_rows, np.uint16), weights, 1, n_jobs)[
            :, 0
        ]

    given = check_sample_weight(1 if sample_weight is None else sample_weight, table.n_rows)
    rows = total(np.sign(given))
    weights = rows if sample_weight is None else total(given.copy())
    if y is None:
        return rows, weights, None
    labelled = read_rows(model, X, y, sample_weight, None)
    return rows, weights, predictor.weigh_leaves(*labelled[:3], len(model.head.classes), n_jobs)
