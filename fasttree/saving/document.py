"""Values as JSON. Every JSON object has one key, which names a type and holds the value's parts."""

import json
import math
from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass
from typing import Any

import numpy as np

from fasttree.data import Schema
from fasttree.data.spec import ColumnSpec
from fasttree.growth.bags import Bagging
from fasttree.learners.forest.model import ForestModel
from fasttree.learners.joint import JointModel
from fasttree.model.tree import Tree
from fasttree.model.tree_model import TreeModel
from fasttree.probability.coding import Domain
from fasttree.saving import checks
from fasttree.saving.archive import ArrayWriter, read_array
from fasttree.saving.joint import check_domain, check_joint_model
from fasttree.saving.neighbors import build_neighbors, neighbors_parts
from fasttree.saving.rule_lists import build_rule_list, rule_list_parts
from fasttree.saving.scalars import FORMS, Form, form_name
from fasttree.saving.trees import build_trees, trees_parts

# The dataclasses and named tuples that a file may hold, each with what makes it safe to use. Their
# names and their fields' are part of the format; a new field needs a default.
RECORDS: dict[type, Callable[[Any], None]] = {
    ColumnSpec: checks.check_spec,
    Schema: checks.check_schema,
    Domain: check_domain,
    JointModel: check_joint_model,
    TreeModel: checks.check_tree_model,
    Bagging: checks.check_bagging,
    ForestModel: checks.check_forest_model,
}
_RECORD_NAMED = {kind.__name__: kind for kind in RECORDS}
_FORMS = FORMS | {
    "Tree": Form(lambda tree: trees_parts([tree]), lambda *parts: build_trees(*parts)[0]),
    "trees": Form(trees_parts, build_trees),
    "NeighborsModel": Form(neighbors_parts, build_neighbors),
    "RuleListModel": Form(rule_list_parts, build_rule_list),
}


@dataclass(slots=True)
class _Pending:
    """Hides a value from `json`, which would write a tuple as a list and a key as text."""

    value: Any


def _pending(value: Any) -> Any:
    kind = type(value)
    is_native = kind in (str, int, bool, type(None)) or (kind is float and math.isfinite(value))
    return value if is_native else _Pending(value)


def _named_fields(record: Any) -> list[list[Any]]:
    names = [field.name for field in fields(record)] if is_dataclass(record) else record._fields
    return [[name, _pending(getattr(record, name))] for name in names]


def _one_level(value: Any, arrays: ArrayWriter) -> Any:
    """The outermost level of a value's JSON."""
    if type(value) is list and set(map(type, value)) == {Tree}:
        return {"trees": list(map(_pending, trees_parts(value)))}
    if type(value) is list:
        return list(map(_pending, value))
    if type(value) in RECORDS:
        return {type(value).__name__: _named_fields(value)}
    if hasattr(value, "__array__") and not isinstance(value, np.generic):
        value = np.asarray(value)  # a parameter may be an Index
        if value.dtype.kind not in "OT":
            return {"array": arrays.add(value)}
    name = form_name(value, _FORMS)
    return {name: list(map(_pending, _FORMS[name].parts(value)))}


def to_json(values: dict[str, Any], arrays: ArrayWriter) -> str:
    """The document for these named values. Their arrays are added to `arrays`."""
    return json.dumps(
        _Pending(values),
        default=lambda pending: _one_level(pending.value, arrays),
        separators=(",", ":"),
    )


def _build(tagged: dict[str, Any], data: bytes) -> Any:
    ((name, parts),) = tagged.items()
    if name == "array":
        return read_array(data, *parts)
    if name in _FORMS:
        return _FORMS[name].build(*parts)
    checks.require(name in _RECORD_NAMED, f"this version of fasttree knows no {name!r}")
    record = _RECORD_NAMED[name](**dict(parts))
    RECORDS[type(record)](record)
    return record


def from_json(document: bytes, data: bytes) -> Any:
    """The values again, with every record checked. `data` holds the arrays' bytes."""
    return json.loads(document, object_hook=lambda tagged: _build(tagged, data))
