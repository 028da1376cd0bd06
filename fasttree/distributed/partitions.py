"""From Dask collections to lazy partitions that each hold the same rows of X, y and the weights."""

from typing import Any, NamedTuple

import dask
import numpy as np
from dask.delayed import Delayed

from fasttree.inputs import is_dask
from fasttree.inputs.labels import require_labels


class Partition(NamedTuple):
    X: Any
    y: Any
    sample_weight: Any


def check_table(X: Any) -> Any:
    """X with all its columns in each partition."""
    if not _is_array(X) and not hasattr(X, "simplify"):
        raise TypeError(f"A Dask {type(X).__name__} is not a table. Pass a DataFrame or an array.")
    if X.ndim != 2:
        raise ValueError(f"X must have rows and columns, but is {X.ndim}D.")
    return X.rechunk({1: -1}) if _is_array(X) and X.numblocks[1] > 1 else X


def as_table(X: Any) -> Any:
    """A series or a 1D array as a table of one column, and anything else as it is."""
    if getattr(X, "ndim", None) != 1:
        return X
    return X[:, np.newaxis] if _is_array(X) else X.to_frame(name="x0")


def partitions_of(X: Any, y: Any, sample_weight: Any) -> list[Delayed]:
    require_labels(y)
    X = check_table(X)
    parts = _parts(X)
    columns = [_aligned(y, "y", X, parts), _aligned(sample_weight, "sample_weight", X, parts)]
    return [dask.delayed(Partition)(*rows) for rows in zip(parts, *columns, strict=True)]


def _is_array(collection: Any) -> bool:
    return hasattr(collection, "chunks")


def _parts(collection: Any) -> list[Delayed]:
    if _is_array(collection):
        return collection.to_delayed().ravel().tolist()
    # A full optimisation would join small partitions, and differently for X and for y.
    return collection.simplify().to_delayed(optimize_graph=False)


def _known_sizes(collection: Any) -> tuple[int, ...] | None:
    is_known = _is_array(collection) and not np.isnan(collection.shape[0])
    return collection.chunks[0] if is_known else None


def _sizes(collection: Any, parts: list[Delayed]) -> tuple[int, ...]:
    return _known_sizes(collection) or dask.compute(*map(dask.delayed(len), parts))


def _aligned(column: Any, name: str, X: Any, x_parts: list[Delayed]) -> list[Any]:
    """The column, cut as X is."""
    if column is None or (not is_dask(column) and np.ndim(column) == 0):
        return [column] * len(x_parts)
    if not is_dask(column):
        values = np.asarray(column)
        bounds = _bounds(name, _sizes(X, x_parts), (len(values),))[0]
        return [dask.delayed(part) for part in np.split(values, bounds[1:-1])]
    parts, sizes = _parts(column), (_known_sizes(X), _known_sizes(column))
    if len(parts) == len(x_parts) and (None in sizes or sizes[0] == sizes[1]):
        return parts
    wanted, own = _bounds(name, _sizes(X, x_parts), _sizes(column, parts))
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
