"""Lazy predictions, a partition at a time."""

import copy
from collections.abc import Callable
from typing import Any

import dask
import numpy as np

from fasttree.distributed.cluster import constant
from fasttree.distributed.partitions import Partition, check_table, partitions_of
from fasttree.weights import read_sample_weight


def map_partitions(
    X: Any, predict: Callable[[Any], np.ndarray], no_rows: np.ndarray, columns: Any
) -> Any:
    """An array for an array, and for a frame a series or a frame with its index and `columns`.

    `no_rows` is what `predict` would give for none.
    """
    X, shared = check_table(X), constant((predict, no_rows, columns))
    if not hasattr(X, "chunks"):
        meta = _for_frame(X._meta, (predict, no_rows, columns))
        return X.map_partitions(_for_frame, shared, meta=meta, enforce_metadata=False)
    import dask.array as da

    axes, sizes = ("ik", {"k": no_rows.shape[1]}) if no_rows.ndim == 2 else ("i", {})
    return da.blockwise(
        _for_array, axes, X, "ij", shared, None, new_axes=sizes, concatenate=True, meta=no_rows
    )


def score_partitions(estimator: Any, X: Any, y: Any, sample_weight: Any) -> float:
    shared = constant(copy.copy(estimator).set_params(n_jobs=1))
    scores = [dask.delayed(_score)(part, shared) for part in partitions_of(X, y, sample_weight)]
    right, total = np.sum(dask.compute(*scores), axis=0).tolist()
    if not total:
        raise ValueError("There is no row of positive weight to score.")
    return right / total


def _score(partition: Partition, estimator: Any) -> tuple[float, float]:
    """The weight of the rows that are right, and of all."""
    X, y, weights = partition
    total = X.shape[0]
    if total and weights is not None:
        total = (weights := read_sample_weight(weights, total)).sum()
    return total and total * estimator.score(X, y, weights), total


def _for_array(X: Any, shared: Any) -> np.ndarray:
    predict, no_rows, _ = shared
    return predict(X) if X.shape[0] else no_rows


def _for_frame(X: Any, shared: Any) -> Any:
    import pandas as pd

    values, dtype = _for_array(X, shared), shared[1].dtype
    dtype = object if dtype.kind in "OUS" else dtype  # or an empty partition would differ
    if values.ndim == 1:
        return pd.Series(values, X.index, dtype, "prediction")
    return pd.DataFrame(values, X.index, shared[2])
