"""Lazy predictions, a partition at a time."""

import copy
from collections.abc import Callable
from typing import Any, NamedTuple

import dask
import numpy as np

from fasttree.data.weights import read_sample_weight
from fasttree.distributed.cluster import constant
from fasttree.distributed.pairing import Partition, compare_indexes, require_same_order
from fasttree.distributed.partitions import check_table, is_array, partitions_of


class Method(NamedTuple):
    """One of a model's methods. `no_rows` is what `predict` would give for none."""

    predict: Callable[[Any], np.ndarray]
    no_rows: np.ndarray
    classes: Any  # None for a model of numbers


def map_partitions(X: Any, method: Method) -> Any:
    """An array for an array, and for a frame a series or a frame with its index."""
    X, shared, no_rows = check_table(X), constant(method), method.no_rows
    if not is_array(X):
        meta = _for_frame(X._meta, method)
        return X.map_partitions(_for_frame, shared, meta=meta, enforce_metadata=False)
    import dask.array as da

    axes, sizes = ("ik", {"k": no_rows.shape[1]}) if no_rows.ndim == 2 else ("i", {})
    return da.blockwise(
        _for_array, axes, X, "ij", shared, None, new_axes=sizes, concatenate=True, meta=no_rows
    )


def _for_array(X: Any, method: Method) -> np.ndarray:
    return method.predict(X) if X.shape[0] else method.no_rows


def _for_frame(X: Any, method: Method) -> Any:
    import pandas as pd

    values, dtype = _for_array(X, method), method.no_rows.dtype
    if values.ndim == 2:  # probabilities by class, or leaves by tree
        return pd.DataFrame(values, X.index, method.classes if dtype.kind == "f" else None)
    dtype = _label_dtype(method.classes) if dtype.kind in "OUS" else dtype
    return pd.Series(values, X.index, dtype, "prediction")


def _label_dtype(classes: np.ndarray) -> Any:
    """The same for every partition, and not `object`, for which Dask finds no Parquet type."""
    import pandas as pd

    if all(isinstance(label, str) for label in classes):
        return "string[pyarrow]"
    return pd.Series(classes, dtype=object).infer_objects().dtype


def map_values(function: Callable[[Any], Any], lazy: Any) -> Any:
    return lazy.map_blocks(function) if is_array(lazy) else lazy.map_partitions(function)


def on_one_thread(estimator: Any) -> Any:
    """For tasks, since Dask already runs one on each core."""
    return copy.copy(estimator).set_params(n_jobs=1)


def score_partitions(estimator: Any, X: Any, y: Any, sample_weight: Any) -> float:
    shared = constant(on_one_thread(estimator))
    scores = [dask.delayed(_score)(part, shared) for part in partitions_of(X, y, sample_weight)]
    sums, differences = zip(*dask.compute(*scores), strict=True)
    require_same_order(list(differences))
    right, total = np.sum(sums, axis=0).tolist()
    if not total:
        raise ValueError("There is no row of positive weight to score.")
    return right / total


def _score(partition: Partition, estimator: Any) -> tuple[tuple[float, float], np.ndarray]:
    """The weight of the rows that are right, and of all; and how the indexes differ."""
    X, y, weights, _ = partition
    differences, total = compare_indexes(partition), X.shape[0]
    if total and weights is not None:
        total = (weights := read_sample_weight(weights, total)).sum()
    return (total and total * estimator.score(X, y, weights), total), differences
