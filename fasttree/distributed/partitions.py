"""From Dask collections to lazy partitions that each hold the same rows of X, y and the weights."""

from functools import partial
from itertools import pairwise
from typing import Any

import dask
import numpy as np
from dask.delayed import Delayed

from fasttree.data import is_dask
from fasttree.data.row_order import SHUFFLED, SORTED, RowOrder
from fasttree.data.sources import require_same_rows
from fasttree.distributed.pairing import Partition, in_fixed_order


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


def partitions_of(X: Any, y: Any, sample_weight: Any, fix_order: bool = False) -> list[Any]:
    """Each is a `Partition` to the task that takes it, which must call `compare_indexes` once.

    With `fix_order`, the rows of a shuffle come in the same order whenever they are read.
    """
    if y is None:
        raise ValueError("This method requires y to be passed, but the target y is None.")
    if is_dask(y) and is_array(y) and y.ndim == 2:
        y = check_table(y)
    X, columns = check_table(X), {"y": y, "sample_weight": sample_weight}
    alike = {name: column for name, column in columns.items() if _is_cut_like(X, column)}
    together = _read_together(X, alike) if alike else X
    order, doubts = RowOrder.of(X), []
    # Dask may still give each column of one expression a shuffle of its own.
    n_shuffles = len(RowOrder.of(together).shuffles) if order.shuffles else 0
    for name, column in columns.items():
        if is_dask(column) and not _is_frame(column) and not (is_array(column) and column.ndim):
            raise TypeError(
                f"{name} is a Dask {type(column).__name__} that has no rows. "
                "Pass a series or an array of them, or compute() it first."
            )
        if is_dask(column) or np.ndim(column):
            own = RowOrder.of(column)
            is_shared = name in alike and n_shuffles == len(order.shuffles) == len(own.shuffles)
            if (not is_shared and order.shuffles != own.shuffles) or order.is_persisted_apart(own):
                doubts.append((name, SHUFFLED))
            elif not order.is_sorted_like(own):
                doubts.append((name, SORTED))
    parts = _parts(together)
    others: dict[str, Any] = {"doubts": [tuple(doubts)] * len(parts)}
    for name, column in columns.items():
        if name not in alike and column is not None:
            others[name] = _aligned(column, name, X, len(parts))
    by_part = [dict(zip(others, own, strict=True)) for own in zip(*others.values(), strict=True)]
    # A plain tuple is no task, so Dask has no cause to move the rows before they are used.
    make = dask.delayed(Partition._replace) if alike else Partition
    partitions: list[Any] = parts  # one more task for each would let workers read further ahead
    if doubts or len(others) > 1 or not alike:
        partitions = [make(part, **own) for part, own in zip(parts, by_part, strict=True)]
    if fix_order and order.shuffles:
        return [dask.delayed(in_fixed_order)(partition) for partition in partitions]
    return partitions


def is_array(collection: Any) -> bool:
    return hasattr(type(collection), "chunks")


def _is_frame(collection: Any) -> bool:
    """Or a series, but not a scalar."""
    return hasattr(type(collection), "map_partitions") and hasattr(type(collection), "axes")


def _is_cut_like(X: Any, column: Any) -> bool:
    return _is_frame(X) and _is_frame(column) and X.npartitions == column.npartitions


def _read_together(X: Any, columns: dict[str, Any]) -> Any:
    """As one expression, so that Dask runs what they share once.

    Taken apart, each would have a shuffle of its own, and get its rows in another order.
    """
    as_they_are = {"align_dataframes": False, "enforce_metadata": False, "clear_divisions": True}
    pair_up = partial(_pair_up, tuple(columns))
    return X.map_partitions(pair_up, *columns.values(), meta=X._meta, **as_they_are)


def _pair_up(names: tuple[str, ...], X: Any, *columns: Any) -> Partition:
    return Partition(X, **dict(zip(names, columns, strict=True)))


def _parts(collection: Any) -> list[Delayed]:
    if is_array(collection):
        # Fused into X and into y, the last step of a shuffle would run twice. A persisted
        # array has nothing to fuse, and would lose the futures that tell where it lies.
        fuses = len(collection.dask.layers) > 1 and not RowOrder.of(collection).shuffles
        return collection.to_delayed(optimize_graph=fuses).ravel().tolist()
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
        values = column if hasattr(column, "iloc") else np.asarray(column)
        if values.ndim == 0:
            return [column] * n_partitions
        bounds = _bounds(name, _sizes(X), (len(values),))[0]
        return [dask.delayed(_cut([values], *ends)) for ends in pairwise(bounds)]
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
    require_same_rows(sum(x_sizes), name, sum(sizes))
    return [np.cumsum([0, *x_sizes]), np.cumsum([0, *sizes])]


def _cut(parts: list[Any], start: int, stop: int) -> Any:
    """With the index, if the parts have one."""
    if not hasattr(parts[0], "iloc"):
        return (np.concatenate(parts) if len(parts) > 1 else parts[0])[start:stop]
    import pandas as pd

    return (pd.concat(parts) if len(parts) > 1 else parts[0]).iloc[start:stop]
