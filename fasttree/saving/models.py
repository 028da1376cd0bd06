"""The fields that every saved model begins with: its schema and its head."""

from types import NoneType
from typing import Any

import numpy as np

from fasttree.data import ColumnType, Schema
from fasttree.data.spec import ColumnSpec
from fasttree.data.times import NANOSECONDS
from fasttree.model.class_head import ClassHead
from fasttree.model.ensemble import Model
from fasttree.model.number_head import LINKS, NumberHead
from fasttree.runtime import parameters
from fasttree.runtime.limits import MAX_COLUMNS
from fasttree.saving.checks import require, require_type, require_whole
from fasttree.saving.document import Record, fields_of, parts_of

_WITH_LEVELS = (ColumnType.CATEGORY, ColumnType.ORDERED)
_WITH_UNIT = (ColumnType.DATE, ColumnType.DATETIME, ColumnType.DURATION)


def model_fields(model: Model) -> dict[str, Any]:
    head, schema = model.head, write_schema(model.schema)
    if not isinstance(head, NumberHead):
        return {"schema": schema, "classes": head.classes, "prior": head.prior, "costs": head.costs}
    return {"schema": schema, "n_outputs": head.n_outputs, "names": head.names, "link": head.link}


def read_model(schema: Any, classes: Any, prior: Any, costs: Any, is_soft: Any = True) -> Model:
    require_type("classes", classes, np.ndarray)
    require(classes.ndim == 1 and len(classes), "classes is not a list of labels")
    for name, numbers in [("prior", prior), ("costs", costs)]:
        require_type(name, numbers, np.ndarray, NoneType)
        require(numbers is None or numbers.dtype == np.float64, f"{name} is not floats")
    head = ClassHead.checked(classes, prior, costs, parameters.flag("is_soft", is_soft))
    return Model(read_schema(**fields_of(schema, "Schema")), head)


def read_number_model(schema: Any, n_outputs: Any, names: Any, link: Any) -> Model:
    require_whole("n_outputs", n_outputs, 1, MAX_COLUMNS + 1)
    _check_names(names, n_outputs, "outputs")
    require(link is None or link in LINKS, "the link is unknown")
    return Model(read_schema(**fields_of(schema, "Schema")), NumberHead(n_outputs, names, link))


def read_any_model(**fields: Any) -> Model:
    """With the kind of head whose fields these are."""
    return (read_number_model if "n_outputs" in fields else read_model)(**fields)


def _check_names(names: Any, count: int, things: str) -> None:
    if names is not None:
        require_type("names", names, tuple)
        require(all(isinstance(name, str) for name in names), "a name is not text")
        require(len(names) == len(set(names)) == count, f"the {things} do not have a name each")


def write_schema(schema: Schema) -> Record:
    specs = {column: _write_spec(spec) for column, spec in schema.specs.items()}
    return Record.of(
        "Schema",
        n_columns=schema.n_columns,
        names=schema.names,
        specs=specs,
        nontext_labels=schema.nontext_labels,
        incomplete=None if schema.incomplete is None else tuple(sorted(schema.incomplete)),
        **({"number_units": schema.number_units} if schema.number_units else {}),
    )


def read_schema(
    n_columns: Any,
    names: Any,
    specs: Any,
    nontext_labels: Any = False,
    incomplete: Any = None,
    number_units: Any = None,
) -> Schema:
    require_whole("n_columns", n_columns, 1, MAX_COLUMNS + 1)
    _check_names(names, n_columns, "columns")
    require_type("nontext_labels", nontext_labels, bool)
    require_type("specs", specs, dict)
    for column in specs:
        require_whole("a spec's column", column, 0, n_columns)
    specs = {column: _read_spec(**fields_of(spec, "ColumnSpec")) for column, spec in specs.items()}
    require_type("incomplete", incomplete, tuple, NoneType)
    for column in incomplete or ():
        require_whole("an incomplete column", column, 0, n_columns)
    incomplete = None if incomplete is None else frozenset(incomplete)
    require_type("number_units", number_units, dict, NoneType)
    for column, unit in (number_units or {}).items():
        require_whole("a unit's column", column, 0, n_columns)
        require_type("a unit", unit, str)
    return Schema(n_columns, names, specs, nontext_labels, incomplete, number_units)


def _write_spec(spec: ColumnSpec) -> Record:
    kind = Record("ColumnType", [spec.type.value])
    return Record.of("ColumnSpec", type=kind, levels=spec.levels, unit=spec.unit, zone=spec.zone)


def _read_spec(type: Any, levels: Any, unit: Any, zone: Any) -> ColumnSpec:
    kind = ColumnType(*parts_of(type, "ColumnType"))
    require_type("levels", levels, tuple if kind in _WITH_LEVELS else NoneType)
    require(len(set(levels or ())) == len(levels or ()), "a level is repeated")
    require(unit in (NANOSECONDS if kind in _WITH_UNIT else [None]), "a unit is wrong")
    require_type("a zone", zone, str, NoneType)
    return ColumnSpec(kind, levels, unit, zone)


def check_thresholds(schema: Schema, columns: np.ndarray, thresholds: np.ndarray) -> None:
    """Where a threshold stands for a level or a time, it is one that its column can have."""
    for column, spec in schema.specs.items():
        if spec.type is ColumnType.ORDERED or spec.unit is not None:
            low, high = (-(2.0**63), 2.0**63) if spec.unit else (0, len(spec.levels or ()) - 1)
            own = thresholds[columns == column]
            is_inside = (own >= low) & ((own <= high) | (own == np.inf))
            require(is_inside.all(), "a threshold is out of its column's range")
