"""Each column's conditional probabilities, as an array [*parents, column]: counted, or as given."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fasttree.data.labelled import as_mapping
from fasttree.model.class_head import posterior_mode
from fasttree.probability.estimates import check_counts, check_distribution
from fasttree.probability.networks.counts import Counts
from fasttree.probability.networks.structure import Parents
from fasttree.probability.variables import Variable
from fasttree.runtime.limits import require_memory

Entries = list[tuple[Any, ...]]  # each is the parents' values, the column's, and a probability


def require_room(parents: Parents, sizes: Sequence[int]) -> None:
    n_cells = sum(math.prod(sizes[i] for i in (*own, j)) for j, own in enumerate(parents))
    fix = "Drop columns of very many values, lower max_bins, or give columns fewer parents."
    require_memory(32 * min(n_cells, 2**100), "Tables of {} probabilities", n_cells, fix=fix)


def estimate(counts: Counts, family: Sequence[int], imagined: float) -> np.ndarray:
    """The MAP. Where no row has the parents' values, that is uniform, and so is the MLE."""
    table = counts.table(family)
    table[~table.any(axis=-1)] = 1
    return posterior_mode(table, imagined + 1)


def read_entries(column: Any, table: Any) -> tuple[list[Any], Entries]:
    """The parents' names, and the entries, of any form that `from_tables` takes."""
    if hasattr(table, "itertuples") and list(table.columns[-2:-1]) == [column]:
        return list(table.columns[:-2]), list(table.itertuples(index=False, name=None))
    table = as_mapping(table) if getattr(table, "ndim", None) == 1 else table
    is_pair = isinstance(table, tuple | list) and len(table) == 2
    names, rows = table if is_pair else ([], {(): table})
    names = list(names) if isinstance(names, tuple | list) else [names]
    if not (isinstance(rows, Mapping) and all(isinstance(r, Mapping) and r for r in rows.values())):
        raise TypeError(
            f"The table of {column!r} must be {{value: probability}}, or (parents, {{their values: "
            "{value: probability}}), or a frame of the parents, the column and probabilities."
        )
    return names, [
        (*(given if isinstance(given, tuple) else [given]), *entry)
        for given, row in rows.items()
        for entry in row.items()
    ]


def fill_table(family: Sequence[Variable], entries: Entries) -> np.ndarray:
    """Values that a row leaves out have probability 0."""
    *parents, child = family
    subject = f"The table of {child.name!r}"
    table = np.zeros([len(variable.values) for variable in family])
    for *values, probability in entries:
        if len(values) != len(family):
            raise ValueError(f"{subject} has {len(parents)} parents, but a row for {values[:-1]}.")
        masks = [own.matches([value]) for own, value in zip(family, values, strict=True)]
        for own, value, mask in zip(family, values, masks, strict=True):
            if not mask.any():
                raise ValueError(f"{subject} has {value!r}, which is no value of {own.name!r}.")
        table[tuple(mask.argmax() for mask in masks)] += check_counts(subject, probability)
    for codes in np.ndindex(table.shape[:-1]):
        row = ", ".join(f"{p.name}={p.values[c]}" for p, c in zip(parents, codes, strict=True))
        check_distribution(f"{subject}, given {row}," if row else subject, table[codes])
    return posterior_mode(table, 1)
