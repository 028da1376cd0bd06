"""A booster's parameters, checked, with the defaults that depend on the data filled in."""

import math
from typing import Any, NamedTuple

import numpy as np

from fasttree.data import Schema
from fasttree.data.labelled import find_columns
from fasttree.data.weights import Weights
from fasttree.learners.boosting.losses import Loss
from fasttree.runtime import parameters as check
from fasttree.runtime.parameters import UNLIMITED
from fasttree_kernels.boost.state import POISSON

_USUAL_ROWS = 16_000
_MOST_INTERACTING = {"no_interactions": 1, "pairwise": 2}
_INTERACTIONS = "None, 'pairwise', 'no_interactions', or lists of columns by name or position"


class TreeSettings(NamedTuple):
    learning_rate: float
    max_leaves: int
    max_depth: int
    min_rows: int
    l2: float
    max_features: float
    subsample: float
    max_interacting: int
    groups: np.ndarray  # [group, column]; none where any columns may share a path


def is_auto(value: Any) -> bool:
    return isinstance(value, str) and value == "auto"


def tree_settings(
    estimator: Any, schema: Schema, weights: Weights, n_rows: int, loss: Loss, targets: np.ndarray
) -> TreeSettings:
    """`n_rows` have weight."""
    given = estimator.get_params(deep=False)
    chosen = _chosen(n_rows, schema.n_columns, loss.n_scores)
    given |= {name: value for name, value in chosen.items() if is_auto(given[name])}
    if is_auto(given["l2_regularization"]):
        given["l2_regularization"] = _row_hessian(weights, loss, targets)
    if not math.isfinite(l2 := check.not_negative("l2_regularization", given["l2_regularization"])):
        raise check.refuse("l2_regularization", l2, "finite")
    return TreeSettings(
        check.above("learning_rate", given["learning_rate"], 0, 2),
        check.limit("max_leaf_nodes", given["max_leaf_nodes"], 2),
        check.limit("max_depth", given["max_depth"], 1),
        leaf_rows(given["min_samples_leaf"], n_rows, loss.quantile),
        l2,
        check.above("max_features", given["max_features"], 0, 1),
        check.above("subsample", given["subsample"], 0, 1),
        *_interactions(given["interaction_cst"], schema),
    )


def leaf_rows(given: Any, n_rows: int, quantile: float = 0.5) -> int:
    """A quantile in a tail needs more of them than a median."""
    if is_auto(given):
        for_middle = min(max(8 * (n_rows / _USUAL_ROWS) ** 0.3, 1), 20)
        return round(for_middle * min(0.5 / min(quantile, 1 - quantile), 8))
    return min(check.count("min_samples_leaf", given), n_rows)


def _row_hessian(weights: Weights, loss: Loss, targets: np.ndarray) -> float:
    """One row's, in any unit of weight. Poisson's is a count, even where targets are rates."""
    counts = np.ones(1) if weights.is_uniform else weights.counts
    sizes = [counts, counts * targets] if loss.code == POISSON else [counts]
    return float(min(np.median(own[own > 0]) for own in sizes) * weights.unit)


def _chosen(n_rows: int, n_columns: int, n_scores: int) -> dict[str, Any]:
    """What "auto" stands for. More rows bear larger trees, and costly rounds take larger steps."""
    size = n_rows / _USUAL_ROWS
    cost = size * n_scores * (n_columns + 10) / 20
    return {
        "learning_rate": round(min(max(0.05 * cost**0.25, 0.05), 0.2), 3),
        "max_leaf_nodes": round(min(max(31 * size**0.4, 6), 127)),
        "max_features": min(max(0.3 if size < 1 else 0.4, 4 / n_columns), 1.0),
    }


def _interactions(given: Any, schema: Schema) -> tuple[int, np.ndarray]:
    """The columns that no list names form a group of their own."""
    no_groups = np.zeros((0, schema.n_columns), np.bool_)
    if given is None or (isinstance(given, str) and given in _MOST_INTERACTING):
        return _MOST_INTERACTING.get(given or "", UNLIMITED), no_groups
    if not check.is_list(given) or not all(map(check.is_list, lists := list(given))):
        raise check.refuse("interaction_cst", given, _INTERACTIONS)
    lists = [list(listed) for listed in lists]
    columns = [column for listed in lists for column in listed]
    positions = find_columns("interaction_cst", columns, schema.n_columns, schema.all_names())
    groups = np.zeros((len(lists) + 1, schema.n_columns), np.bool_)
    groups[[i for i, listed in enumerate(lists) for _ in listed], positions] = True
    groups[-1] = ~groups.any(axis=0)
    return UNLIMITED, groups
