"""From Dask collections to lazy partitions that each hold the same rows of X, y and the weights."""

from functools import partial
from typing import Any, NamedTuple

import dask
import numpy as np
from dask.delayed import Delayed

from fasttree.data import is_dask
from fasttree.data.labels import require_labels


class Partition(NamedTuple):
    X: Any
    y: Any = None
    sample_weight: Any = None


def check_table(X: Any) -> Any:
    """X with all its columns in each partition."""
    if not is_array(X) and not _is_frame(X):
        raise TypeError(f"A Dask {type(X).__name__} is not a table. Pass a DataFrame or an array.")
    if X.ndim != 2:
        raise ValueError(f"X must have rows and columns, but is {X.ndim}D.")
    return X.rechunk({1: -1}) if is_array(X) and X.numblocks[1] > 1 else X


def as_table(X: Any) -> Any:
    """A series or a 1D array as a table of one column, and anything else as it is."""
    if getattr(X, "ndim", None) != 1:
        return X
    return X[:, np.newaxis] if is_array(X) else X.to_frame(name="x0")


def partitions_of(X: Any, y: Any, sample_weight: Any) -> list[Delayed]:
    require_labels(y)
    X, columns = check_table(X), {"y": y, "sample_weight": sample_weight}
    alike = {name: column for name, column in columns.items() if _is_cut_like(X, column)}
    partitions = _read_together(X, alike)
    for name, column in columns.items():
        if name not in alike and column is not None:
            parts = _aligned(column, name, X, len(partitions))
            pairs = zip(partitions, parts, strict=True)
            partitions = [dask.delayed(_with)(partition, name, part) for partition, part in pairs]
    return partitions


def is_array(collection: Any) -> bool:
    return hasattr(type(collection), "chunks")


def _is_frame(collection: Any) -> bool:
    """Or a series, but not a scalar."""
    return hasattr(type(collection), "map_partitions") and hasattr(type(collection), "axes")


def _is_cut_like(X: Any, column: Any) -> bool:
    return _is_frame(X) and _is_frame(column) and X.npartitions == column.npartitions


def _read_together(X: Any, columns: dict[str, Any]) -> list[Delayed]:
    """As one expression, so that Dask runs what they share once.

    Taken apart, each would have a shuffle of its own, and get its rows in another order.
    """
    if not columns:
        return [dask.delayed(Partition)(part) for part in _parts(X)]
    as_they_are = {"align_dataframes": False, "enforce_metadata": False, "clear_divisions": True}
    pair_up = partial(_pair_up, tuple(columns))
    return _parts(X.map_partitions(pair_up, *columns.values(), meta=X._meta, **as_they_are))


def _pair_up(names: tuple[str, ...], X: Any, *columns: Any) -> Partition:
    for name, column in zip(names, columns, strict=True):
        if _is_reordered(X.index, column.index):
            raise ValueError(
                f"X and {name} have the same index in different orders, and rows are paired by "
                "position. Take both from one frame, or reset their indexes if the order is right."
            )
    return Partition(X, **dict(zip(names, columns, strict=True)))


def _is_reordered(index: Any, other: Any) -> bool:
    if len(index) != len(other) or index.equals(other):
        return False
    # The same labels in the same order are not `equals` if their dtypes differ.
    numbers, labels = index.factorize(use_na_sentinel=False)
    others = labels.get_indexer(other)
    return bool((numbers != others).any()) and np.array_equal(np.sort(numbers), np.sort(others))


def _with(partition: Partition, name: str, values: Any) -> Partition:
    return partition._replace(**{name: values})


def _parts(collection: Any) -> list[Delayed]:
    if is_array(collection):
        return collection.to_delayed().ravel().tolist()
    # The steps of `optimize`, but for the one that joins partitions, differently for X and for y.
    return collection.simplify().lower_completely().fuse().to_delayed(optimize_graph=False)


def _known_sizes(collection: Any) -> tuple[int, ...] | None:
    is_known = is_array(collection) and not np.isnan(collection.shape[0])
    return collection.chunks[0] if is_known else None


def _sizes(collection: Any) -> tuple[int, ...]:
    return _known_sizes(collection) or dask.compute(*map(dask.delayed(len), _parts(collection)))


def _aligned(column: Any, name: str, X: Any, n_partitions: int) -> list[Any]:
    """The column, cut as X is."""
    if not is_dask(column):
        if (values := np.asarray(column)).ndim == 0:
            return [column] * n_partitions
        bounds = _bounds(name, _sizes(X), (len(values),))[0]
        return [dask.delayed(part) for part in np.split(values, bounds[1:-1])]
    if not _is_frame(column) and not (is_array(column) and column.ndim):
        raise TypeError(
            f"{name} is a Dask {type(column).__name__} that has no rows. "
            "Pass a series or an array of them, or compute() it first."
        )
    parts, sizes = _parts(column), (_known_sizes(X), _known_sizes(column))
    if len(parts) == n_partitions and (None in sizes or sizes[0] == sizes[1]):
        return parts
    wanted, own = _bounds(name, _sizes(X), _sizes(column))
    firsts = np.searchsorted(own, wanted[:-1], "right").clip(max=len(parts)) - 1
    stops = np.maximum(np.searchsorted(own, wanted[1:]), firsts + 1)
    return [
        dask.delayed(_cut)(parts[first:stop], wanted[i] - own[first], wanted[i + 1] - own[first])
        for i, (first, stop) in enumerate(zip(firsts, stops, strict=True))
    ]


def _bounds(name: str, x_sizes: tuple[int, ...], sizes: tuple[int, ...]) -> list[np.ndarray]:
    if sum(x_sizes) != sum(sizes):
        raise ValueError(
            f"Found inconsistent numbers of samples: X has {sum(x_sizes)} rows and {name} has "
            f"{sum(sizes)}. Give one value for each row."
        )
    return [np.cumsum([0, *x_sizes]), np.cumsum([0, *sizes])]


def _cut(parts: list[Any], start: int, stop: int) -> np.ndarray:
    return np.concatenate([np.asarray(part) for part in parts])[start:stop]
