"""Rows pair by position. Where pandas indexes say otherwise, that must not pass unnoticed."""

import sys
from typing import Any

from fasttree.data.row_order import SHUFFLED, SORTED, RowOrder
from fasttree.data.sources import is_dask


def require_paired(X: Any, **others: Any) -> None:
    """Refuse `others` that have the row labels of X, or of each other, in another order."""
    for name, value in others.items():
        if is_dask(value) and ((order := RowOrder.of(value)).shuffles or order.sorted_indexes):
            raise ValueError((SHUFFLED if order.shuffles else SORTED).format(name))
    if (pd := sys.modules.get("pandas")) is None:
        return
    indexes = [
        (name, value.index)
        for name, value in [("X", X), *others.items()]
        if isinstance(value, pd.Series | pd.DataFrame)
    ]
    for name, index in indexes[1:]:
        first_name, first = indexes[0]
        if _is_shuffled(index, first):
            raise ValueError(
                f"{name} has the index of {first_name} in another order, and rows pair by "
                f"position. Pass {name}.loc[{first_name}.index] to pair them by label, or "
                f"{name}.to_numpy() if the positions are right."
            )


def _is_shuffled(index: Any, other: Any) -> bool:
    if len(index) != len(other) or index.nlevels != other.nlevels or index.equals(other):
        return False
    if index.is_unique and other.is_unique:
        return bool(index.isin(other).all())
    return index.value_counts(dropna=False).to_dict() == other.value_counts(dropna=False).to_dict()
