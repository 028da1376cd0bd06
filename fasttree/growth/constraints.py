"""The `monotonic_cst` parameter."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from fasttree.data import Schema
from fasttree.data.labelled import as_mapping, find_columns
from fasttree.data.sources import list_some, name_of
from fasttree.growth.settings import GrowthSettings
from fasttree.model.class_head import ClassHead
from fasttree.model.head import Head
from fasttree.runtime import parameters

_WANTED = "None, a list with -1, 0 or 1 for each column, or a dict of those by column name"


def constrained(growth: GrowthSettings, given: Any, schema: Schema, head: Head) -> GrowthSettings:
    """The settings with the `given` constraints, if such a model can keep them."""
    if not (directions := read_directions(given, schema)):
        return growth
    is_of_classes = isinstance(head, ClassHead)
    if head.n_outputs > 1 + is_of_classes:
        wanted, had = ("two classes", "classes") if is_of_classes else ("one output", "columns")
        raise ValueError(f"monotonic_cst needs {wanted}, but y has {head.n_outputs} {had}.")
    if growth.is_multiway:
        raise ValueError("monotonic_cst needs categorical_split='binary', not 'multiway'.")
    if growth.missing != "learn":
        raise ValueError(f"monotonic_cst needs missing='learn', not {growth.missing!r}.")
    is_constant = is_of_classes and head.n_outputs == 1
    return growth if is_constant else replace(growth, directions=directions)


def read_directions(given: Any, schema: Schema) -> tuple[int, ...]:
    """By column: 1 if predictions may only rise along it, -1 if only fall. Empty if all are 0."""
    if given is None:
        return ()
    if isinstance(value := as_mapping(given), Mapping):
        value = _by_position(value, schema)
    if isinstance(value, set) or not parameters.is_list(value):
        raise parameters.refuse("monotonic_cst", given, _WANTED)
    listed = list(value)
    if not all(parameters.is_real(x) and x in (-1, 0, 1) for x in listed):
        raise parameters.refuse("monotonic_cst", given, _WANTED)
    if len(listed) != schema.n_columns:
        raise ValueError(
            f"monotonic_cst has {len(listed)} entries, but X has {schema.n_columns} columns. "
            "Give one for each, or a dict by column name."
        )
    if unordered := [schema.name(j) for j in schema.specs if listed[j] and schema.n_levels[j]]:
        raise ValueError(
            f"monotonic_cst constrains categorical columns, whose levels have no order: "
            f"{list_some(unordered)}. Give them 0, or make them ordered categories."
        )
    return tuple(map(int, listed)) if any(listed) else ()


def _by_position(by_name: Mapping[Any, Any], schema: Schema) -> list[Any]:
    """A key that is no column's name may be a position."""
    names = schema.all_names()
    taken = set(names)

    def may_be_position(key: Any) -> bool:
        return parameters.is_whole(key) and name_of(key) not in taken

    found = find_columns("monotonic_cst", list(by_name), len(names), names, may_be_position)
    direction_of = dict(zip(found, by_name.values(), strict=True))
    return [direction_of.get(j, 0) for j in range(len(names))]
