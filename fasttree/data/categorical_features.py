"""The `categorical_features` parameter."""

from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any

import numpy as np

from fasttree.data.labelled import as_mapping, in_order
from fasttree.data.sources import list_some, name_of


def choose_categorical(
    chosen: Any, n_columns: int, names: tuple[str, ...] | None
) -> frozenset[int] | None:
    """The positions of the categorical columns, or None where dtypes decide."""
    if chosen is None:
        return frozenset()
    if isinstance(chosen, str) and chosen == "from_dtype":
        return None
    if isinstance(labelled := as_mapping(chosen), Mapping):
        chosen = list(labelled.values())
        if chosen and all(isinstance(item, bool | np.bool_) for item in chosen):
            if names is not None and not set(names).isdisjoint(map(name_of, labelled)):
                labelled = {name_of(label): flag for label, flag in labelled.items()}
            chosen = in_order("categorical_features", labelled, names or range(n_columns))
    if isinstance(chosen, Iterable) and not isinstance(chosen, str | bytes):
        items = list(chosen)
        is_flag = [isinstance(item, bool | np.bool_) for item in items]
        if not any(is_flag) and all(isinstance(item, Integral) for item in items):
            positions = [int(item) for item in items]
            are_labels = names is not None and set(map(str, positions)) <= set(names)
            if not are_labels or all(0 <= j < n_columns for j in positions):
                return _from_positions(positions, n_columns)
        if all(is_flag):
            return _from_mask(items, n_columns)
        if not any(is_flag):
            return _from_names(list(map(name_of, items)), names)
    raise ValueError(
        "categorical_features must be 'from_dtype', None, or a list of column names, "
        f"of positions or of one boolean for each column; got {chosen!r}."
    )


def _from_positions(positions: list[int], n_columns: int) -> frozenset[int]:
    if outside := [j for j in positions if not 0 <= j < n_columns]:
        raise ValueError(
            f"categorical_features has the positions {list_some(outside)}, "
            f"but those of X run from 0 to {n_columns - 1}."
        )
    return frozenset(positions)


def _from_mask(mask: list[bool], n_columns: int) -> frozenset[int]:
    if len(mask) != n_columns:
        raise ValueError(
            f"categorical_features is a mask of {len(mask)} entries, but X has {n_columns} columns."
        )
    return frozenset(np.flatnonzero(mask).tolist())


def _from_names(chosen: list[str], names: tuple[str, ...] | None) -> frozenset[int]:
    if names is None:
        raise ValueError("categorical_features has names, but X has none. Give positions instead.")
    position_of = {name: j for j, name in enumerate(names)}
    if absent := [name for name in chosen if name not in position_of]:
        raise ValueError(f"categorical_features names columns that X lacks: {list_some(absent)}.")
    return frozenset(position_of[name] for name in chosen)
