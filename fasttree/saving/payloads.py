"""What trees hold beside their shapes, with all the trees' arrays end to end."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from fasttree.model.class_counts import ClassCounts
from fasttree.model.tree import Payload
from fasttree.runtime.limits import MAX_CLASSES
from fasttree.saving.checks import (
    require,
    require_ascending_runs,
    require_indices,
    require_whole,
    running_sums,
    shared_value,
)

_MAX_TOTAL = 2**62


class PayloadForm(NamedTuple):
    mark: str  # an array that only this kind has
    parts: Callable[[Any], dict[str, Any]]  # one tree's arrays and settings, by their saved names
    # From all trees' arrays and settings, and the trees' bounds among the nodes and the leaves.
    read: Callable[[dict[str, Any], np.ndarray, np.ndarray], list[Payload]]
    has_weight: Callable[[dict[str, Any]], bool]  # whether every leaf of every tree has some


def _count_parts(payload: ClassCounts) -> dict[str, Any]:
    return {
        "leaf_n_classes": payload.leaf_n_classes,
        "leaf_classes": payload.leaf_classes,
        "leaf_counts": payload.leaf_counts,
        "n_classes": payload.n_classes,
    }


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
    own = saved["weight_unit"], saved["criterion"], pairwise(leaves), pairwise(cells)
    return [
        ClassCounts(unit, criterion, sizes[a:b], classes[c:d], counts[c:d], n_classes)
        for unit, criterion, (a, b), (c, d) in zip(*own, strict=True)
    ]


PAYLOADS: dict[type, PayloadForm] = {
    ClassCounts: PayloadForm(
        "leaf_counts", _count_parts, _read_counts, lambda saved: saved["leaf_n_classes"].all()
    ),
}
