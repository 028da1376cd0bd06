"""Checks that the labels and weights of a partition belong to its rows."""

from typing import Any, NamedTuple

import numpy as np

from fasttree.data.row_order import SHUFFLED, is_default

_COLUMNS = ("y", "sample_weight")


class Partition(NamedTuple):
    X: Any
    y: Any = None
    sample_weight: Any = None
    # The columns that may have left their rows, and why. Their index must show that they did not.
    doubts: tuple[tuple[str, str], ...] = ()


def compare_indexes(partition: Partition) -> np.ndarray:
    """For each column: whether its index differs from that of X, and a checksum of the difference.

    Raise what one partition can tell. `require_same_order` tells the rest.
    """
    X, doubts, differences = partition.X, dict(partition.doubts), np.zeros((2, 2), np.uint64)
    for i, name in enumerate(_COLUMNS):
        column = getattr(partition, name)
        if name in doubts and not _is_proven(X, column, doubts[name]):
            raise ValueError(doubts[name].format(name))
        if np.ndim(column) and len(column) != X.shape[0]:
            raise ValueError(
                f"A partition has {X.shape[0]} rows of X and {len(column)} of {name}. "
                "Take both from one collection, so that they are partitioned alike."
            )
        if hasattr(X, "iloc") and hasattr(column, "iloc") and not X.index.equals(column.index):
            changes = _hashes(X.index) - _hashes(column.index)
            differences[i] = changes.any(), changes.sum()
    return differences


def require_same_order(differences: list[np.ndarray]) -> None:
    """Checksums cancel over all partitions if the indexes differ only in their order."""
    for name, (n_different, checksum) in zip(_COLUMNS, np.sum(differences, axis=0), strict=True):
        if n_different and not checksum:
            raise ValueError(
                f"X and {name} have the same index in different orders, and rows are paired by "
                "position. Take both from one frame, or reset their indexes if the order is right."
            )


def _is_proven(X: Any, column: Any, doubt: str) -> bool:
    if not (hasattr(X, "iloc") and hasattr(column, "iloc")) or len(X) != len(column):
        return False
    index = X.index
    if doubt == SHUFFLED:  # a merge numbers its rows anew, in whatever order they came
        tells = any(name is not None for name in index.names) and index.is_unique
    else:
        tells = not is_default(index) and not is_default(column.index)
    return not len(X) or (tells and np.array_equal(_hashes(index), _hashes(column.index)))


def _hashes(index: Any) -> np.ndarray:
    """The same for equal labels, though Dask may have given them another dtype."""
    from pandas.util import hash_array

    labels = index.to_numpy()
    common = {"i": np.int64, "u": np.int64, "M": "M8[ns]", "m": "m8[ns]"}
    return hash_array(labels.astype(common.get(labels.dtype.kind, labels.dtype), copy=False))


def in_fixed_order(partition: Partition) -> Partition:
    """In an order that follows from the rows' values, however a shuffle delivered them."""
    import pandas as pd

    parts = {name: getattr(partition, name) for name in ("X", *_COLUMNS)}
    parts = {name: part for name, part in parts.items() if np.ndim(part)}
    if len(set(map(len, parts.values()))) > 1:
        return partition  # for `compare_indexes` to refuse
    hashes = [pd.util.hash_pandas_object(pd.DataFrame(p), index=False) for p in parts.values()]
    order = np.lexsort([one.to_numpy() for one in hashes])
    return partition._replace(**{name: part.take(order, axis=0) for name, part in parts.items()})
