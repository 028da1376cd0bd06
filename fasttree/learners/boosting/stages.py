"""Rows' scores after each round."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from fasttree.model.ensemble import Ensemble
from fasttree.prediction.answers import walk_rows
from fasttree.prediction.walkers import Wanted

_LEAVES_AT_ONCE = 8_000_000


def staged_scores(
    model: Ensemble, X: Any, n_jobs: int | None, name: str, sums: np.ndarray | None = None
) -> Iterator[np.ndarray]:
    """[row, score] for each round. The `sums` of earlier trees, if any, are added to in place."""
    assert model.base is not None
    n_scores, first = len(model.base), 0
    while first < len(model.trees):
        n_rounds = 1 if sums is None else max(1, _LEAVES_AT_ONCE // max(sums.size, 1))
        trees = model.trees[first : first + n_rounds * n_scores]
        part = replace(model, trees=trees, tree_weights=np.ones(len(trees)))
        leaves = walk_rows(part, np.asarray, Wanted.LEAVES, n_jobs, X, name)
        sums = np.zeros((len(leaves), n_scores)) if sums is None else sums
        for i, tree in enumerate(trees):
            sums[:, i % n_scores] += tree.value[:, 0, 0].take(leaves[:, i])
            if (i + 1) % n_scores == 0:
                yield sums + model.base
        first += len(trees)
