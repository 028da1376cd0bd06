"""The `categorical_features` parameter."""

from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any

import numpy as np

from fasttree.data.labelled import as_mapping, in_order
from fasttree.data.sources import list_some, name_of
from fasttree.runtime import parameters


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
    is_list = isinstance(chosen, Iterable) and not isinstance(chosen, str | bytes)
    items = list(chosen) if is_list else []
    n_flags = sum(isinstance(item, bool | np.bool_) for item in items)
    if not is_list or 0 < n_flags < len(items):
        wanted = "'from_dtype', None, or a list of names, of positions or of a boolean a column"
        raise parameters.refuse("categorical_features", chosen, wanted)
    if n_flags not in (0, n_columns):
        raise ValueError(
            f"categorical_features is a mask of {n_flags} entries, but X has {n_columns} columns."
        )
    return frozenset(np.flatnonzero(items).tolist() if n_flags else _find(items, n_columns, names))


def _find(items: list[Any], n_columns: int, names: tuple[str, ...] | None) -> list[int]:
    """Integers are positions wherever they can be."""
    position_of, chosen = {name: j for j, name in enumerate(names or ())}, list(map(name_of, items))
    absent = [name for name in chosen if name not in position_of]
    if all(isinstance(item, Integral) for item in items):
        if not (outside := [int(j) for j in items if not 0 <= j < n_columns]):
            return list(map(int, items))
        if absent:
            raise ValueError(
                f"categorical_features has the positions {list_some(outside)}, "
                f"but those of X run from 0 to {n_columns - 1}."
            )
    if names is None:
        raise ValueError("categorical_features has names, but X has none. Give positions instead.")
    if absent:
        raise ValueError(f"categorical_features names columns that X lacks: {list_some(absent)}.")
    return [position_of[name] for name in chosen]
