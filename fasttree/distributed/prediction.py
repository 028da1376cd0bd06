"""Lazy predictions and scores, a partition at a time."""

import copy
from collections.abc import Callable
from itertools import compress
from typing import Any, NamedTuple

import dask
import numpy as np

from fasttree.data.targets import match_targets
from fasttree.data.weights import read_sample_weight
from fasttree.distributed.cluster import constant
from fasttree.distributed.pairing import Partition, compare_indexes, require_same_order
from fasttree.distributed.partitions import check_table, is_array, partitions_of


class Method(NamedTuple):
    """One of a model's methods. `no_rows` is what `predict` would give for none."""

    predict: Callable[[Any], np.ndarray]
    no_rows: np.ndarray
    names: Any  # the classes, or a regressor's names of its outputs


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
    if values.ndim == 2:  # by class or output, or leaves by tree
        return pd.DataFrame(values, X.index, method.names if dtype.kind == "f" else None)
    dtype = _label_dtype(method.names) if dtype.kind in "OUS" else dtype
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
    right, weights = _measure(_weight_right, estimator, X, y, sample_weight)
    return float(right.sum() / weights.sum())


def r_squared_of_partitions(estimator: Any, X: Any, y: Any, sample_weight: Any) -> float:
    """As in scikit-learn, a constant output scores 1 or 0, and a single row NaN."""
    found, weights = _measure(_squares, estimator, X, y, sample_weight)
    n_rows, means, squares, errors = found.swapaxes(0, 1)  # each [partition, output]
    spread = squares.sum(axis=0) + weights @ (means - _mean(means, weights)) ** 2
    error = errors.sum(axis=0)
    unexplained = np.divide(error, spread, out=np.sign(error), where=spread > 0)
    return float(1 - unexplained.mean()) if n_rows[:, 0].sum() > 1 else np.nan


def _measure(
    measure: Callable[..., Any], estimator: Any, X: Any, y: Any, sample_weight: Any
) -> tuple[np.ndarray, np.ndarray]:
    """What `measure` finds in each partition that has rows, and their weights."""
    shared, task = constant(on_one_thread(estimator)), dask.delayed(_measure_one)
    tasks = [task(measure, part, shared) for part in partitions_of(X, y, sample_weight)]
    found, weights, differences = zip(*dask.compute(*tasks), strict=True)
    require_same_order(list(differences))
    if not any(weights):
        raise ValueError("There is no row of positive weight to score.")
    has_rows = [one is not None for one in found]
    return np.array(list(compress(found, has_rows))), np.compress(has_rows, weights)


def _measure_one(
    measure: Callable[..., Any], partition: Partition, estimator: Any
) -> tuple[Any, float, np.ndarray]:
    X, y, weights, _ = partition
    differences, total = compare_indexes(partition), X.shape[0]
    if not total:
        return None, 0, differences
    if weights is not None:
        total = (weights := read_sample_weight(weights, total)).sum()
    return measure(estimator, X, y, weights, total), total, differences


def _weight_right(estimator: Any, X: Any, y: Any, weights: Any, total: float) -> float:
    return total and total * estimator.score(X, y, weights)


def _squares(estimator: Any, X: Any, y: Any, weights: Any, total: float) -> np.ndarray:
    """By output: the rows, their mean, and their squares about it and about the predictions."""
    head, n_rows = estimator._model.head, X.shape[0]
    true = match_targets(y, n_rows, head.n_outputs, head.names).values.T
    weights = np.ones(n_rows) if weights is None else weights
    mean = _mean(true, weights) if total else true[0]
    centres = mean, estimator.predict(X).reshape(true.shape)
    return np.array(
        [np.full_like(mean, n_rows), mean, *(weights @ (true - c) ** 2 for c in centres)]
    )


def _mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Of each column, and exact for a constant one."""
    first = values[weights.argmax()]
    return first + weights @ (values - first) / weights.sum()
