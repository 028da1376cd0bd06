"""Values as JSON. Every JSON object has one key, which names a type and holds the value's parts."""

import json
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from fasttree.saving.archive import ArrayWriter, read_array
from fasttree.saving.checks import require
from fasttree.saving.scalars import FORMS, form_name

# The format's names for the parts of models. They are its own, whatever the classes are called.
_RECORDS = {
    *("Schema", "ColumnSpec", "ColumnType", "Tree", "trees", "Bagging", "Domain"),
    *("TreeModel", "ForestModel", "RuleListModel", "JointModel", "NeighborsModel", "NetworkModel"),
    "BoostedModel",
}


@dataclass(slots=True)
class Record:
    """A part of a model as the file has it. When it is read, nothing in it is checked yet."""

    name: str
    parts: list[Any]

    @classmethod
    def of(cls, name: str, /, **fields: Any) -> "Record":
        return cls(name, list(map(list, fields.items())))


def parts_of(record: Any, name: str) -> list[Any]:
    found = record.name if type(record) is Record else type(record).__name__
    require(type(record) is Record and found == name, f"a {found} stands in place of a {name}")
    return record.parts


def fields_of(record: Any, name: str) -> dict[str, Any]:
    """The inverse of `Record.of`."""
    return dict(parts_of(record, name))


def _tag(value: Any, arrays: ArrayWriter) -> Any:
    """In JSON's own types. `json` alone would write a tuple as a list, and a key as text."""
    kind = type(value)
    if kind in (str, int, bool, type(None)) or (kind is float and math.isfinite(value)):
        return value
    if kind is list:
        return [_tag(item, arrays) for item in value]
    if kind is Record:
        return {value.name: _tag(value.parts, arrays)}
    if hasattr(value, "__array__") and not isinstance(value, np.generic):
        value = np.asarray(value)  # a parameter may be an Index
        if value.dtype.kind not in "OT":
            return {"array": arrays.add(value)}
    name = form_name(value)
    return {name: [_tag(part, arrays) for part in FORMS[name].parts(value)]}


def to_json(values: dict[str, Any], arrays: ArrayWriter) -> str:
    """The document for these named values. Their arrays are added to `arrays`."""
    return json.dumps(_tag(values, arrays), separators=(",", ":"))


def _build(tagged: dict[str, Any], data: bytes) -> Any:
    ((name, parts),) = tagged.items()
    if name == "array":
        return read_array(data, *parts)
    if name in FORMS:
        return FORMS[name].build(*parts)
    require(name in _RECORDS, f"this version of fasttree knows no {name!r}")
    return Record(name, parts)


def from_json(document: bytes, data: bytes) -> Any:
    """The values again. `data` holds the arrays' bytes."""
    return json.loads(document, object_hook=lambda tagged: _build(tagged, data))
