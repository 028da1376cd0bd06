"""What trees hold beside their shapes, with all the trees' arrays end to end."""

from collections.abc import Callable, Collection, Iterator
from itertools import pairwise, repeat
from typing import Any, NamedTuple

import numpy as np

from fasttree.growth.settings import CRITERIA, REGRESSION_CRITERIA
from fasttree.model.class_counts import LeafCounts
from fasttree.model.sums import NEWTON, Sums
from fasttree.model.tree import Payload
from fasttree.runtime.limits import MAX_CLASSES, MAX_COLUMNS
from fasttree.saving.checks import (
    require,
    require_ascending_runs,
    require_floats,
    require_indices,
    require_whole,
    running_sums,
    shared_value,
)

_MAX_TOTAL = 2**62
_SUM_CRITERIA = {*REGRESSION_CRITERIA.values(), NEWTON}


class PayloadForm(NamedTuple):
    mark: str  # an array that only this kind has
    parts: Callable[[Any], dict[str, Any]]  # one tree's arrays and settings, by their saved names
    # From all trees' arrays and settings, and the trees' bounds among the nodes and the leaves.
    read: Callable[[dict[str, Any], np.ndarray, np.ndarray], list[Payload]]
    criteria: Collection[int]


def _count_parts(payload: LeafCounts) -> dict[str, Any]:
    return {
        "leaf_n_classes": payload.leaf_n_classes,
        "leaf_classes": payload.leaf_classes,
        "leaf_counts": payload.leaf_counts,
        "n_classes": payload.n_classes,
    } | ({} if payload.limits is None else {"limits": payload.limits})


def _read_counts(saved: dict[str, Any], nodes: np.ndarray, leaves: np.ndarray) -> list[Payload]:
    sizes, classes, counts = saved["leaf_n_classes"], saved["leaf_classes"], saved["leaf_counts"]
    require_whole("n_classes", n_classes := shared_value(saved, "n_classes"), 1, MAX_CLASSES + 1)
    require_indices("leaf_n_classes", sizes, leaves[-1], n_classes + 1)
    cells = running_sums(sizes)[leaves]
    require_indices("leaf_classes", classes, cells[-1], n_classes)
    require_ascending_runs("leaf_classes", classes, sizes)
    require_indices("leaf_counts", counts, cells[-1], _MAX_TOTAL)
    require(counts.all() and np.diff(cells).all(), "a tree or a class at a leaf has no weight")
    totals = np.add.reduceat(counts, cells[:-1], dtype=np.float64)
    require(totals.max() < _MAX_TOTAL, "leaf_counts is out of range")
    limits = _read_limits(saved["limits"], nodes, n_classes) if "limits" in saved else repeat(None)
    own = saved["weight_unit"], saved["criterion"], pairwise(leaves), pairwise(cells)
    return [
        LeafCounts(unit, criterion, sizes[a:b], classes[c:d], counts[c:d], n_classes, next(limits))
        for unit, criterion, (a, b), (c, d) in zip(*own, strict=True)
    ]


def _read_limits(limits: Any, nodes: np.ndarray, n_classes: int) -> Iterator[np.ndarray]:
    require_floats("limits", limits, nodes[-1], 2)
    low, high = limits.T
    is_possible = (low <= high) & (low <= 1) & (high >= 0)
    require(n_classes == 2 and is_possible.all(), "limits is out of range")
    return iter(np.split(limits, nodes[1:-1]))


def _sum_parts(payload: Sums) -> dict[str, Any]:
    return {
        "node_weights": payload.weights,
        "node_values": payload.values,
        "node_impurities": payload.impurities,
        "n_outputs": payload.values.shape[1],
    }


def _read_sums(saved: dict[str, Any], nodes: np.ndarray, leaves: np.ndarray) -> list[Payload]:
    weights, values = saved["node_weights"], saved["node_values"]
    require_whole("n_outputs", n_outputs := shared_value(saved, "n_outputs"), 1, MAX_COLUMNS + 1)
    require_indices("node_weights", weights, nodes[-1], _MAX_TOTAL)
    require(weights.all(), "a node has no weight")
    require_floats("node_values", values, nodes[-1], n_outputs)
    require(np.isfinite(values).all(), "node_values is out of range")
    require_floats("node_impurities", impurities := saved["node_impurities"], nodes[-1])
    require(0 <= impurities.min() <= impurities.max() < np.inf, "node_impurities is out of range")
    is_plain = not (saved["is_multiway"][0] or saved["spreads_missing"][0])
    require(is_plain, "a tree of numbers has a classifier's kind of splits")
    own = saved["weight_unit"], saved["criterion"], pairwise(nodes)
    return [
        Sums(unit, criterion, weights[a:b], values[a:b], impurities[a:b])
        for unit, criterion, (a, b) in zip(*own, strict=True)
    ]


PAYLOADS: dict[type, PayloadForm] = {
    LeafCounts: PayloadForm("leaf_counts", _count_parts, _read_counts, CRITERIA.values()),
    Sums: PayloadForm("node_values", _sum_parts, _read_sums, _SUM_CRITERIA),
}
