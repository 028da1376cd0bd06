"""The `categorical_features` parameter."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from fasttree.data.labelled import as_mapping, find_columns, in_order
from fasttree.data.sources import name_of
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
    is_list = parameters.is_list(chosen)
    items = list(chosen) if is_list else []
    n_flags = sum(isinstance(item, bool | np.bool_) for item in items)
    if not is_list or 0 < n_flags < len(items):
        wanted = "'from_dtype', None, or a list of names, of positions or of a boolean a column"
        raise parameters.refuse("categorical_features", chosen, wanted)
    if n_flags not in (0, n_columns):
        raise ValueError(
            f"categorical_features is a mask of {n_flags} entries, but X has {n_columns} columns."
        )
    if n_flags:
        return frozenset(np.flatnonzero(items).tolist())
    are_numbers = all(map(parameters.is_whole, items))  # beside a name, a number is a label too
    found = find_columns("categorical_features", items, n_columns, names, lambda _: are_numbers)
    return frozenset(found)
