"""A tree as dicts, lists, strings and numbers, which strict JSON can hold."""

from typing import Any

import numpy as np

from fasttree.data import ColumnType
from fasttree.data.objects import as_json
from fasttree.model.conditions import Condition, shown_condition
from fasttree.model.ensemble import Ensemble


def tree_to_dict(model: Ensemble, max_depth: int) -> dict[str, Any]:
    """The nodes are a flat list: nested, a deep tree would overflow the stack of `json.dumps`."""
    tree, schema = model.tree, model.schema
    nodes = np.flatnonzero(tree.depths <= max_depth).tolist()
    return {
        "columns": schema.all_names(),
        **{name: list(map(as_json, values)) for name, values in model.head.data().items()},
        "spreads_missing": tree.spreads_missing,
        "nodes": [_node(model, node, max_depth) for node in nodes],
    }


def _node(model: Ensemble, node: int, max_depth: int) -> dict[str, Any]:
    tree, depth = model.tree, int(model.tree.depths[node])
    is_split = bool(tree.n_children[node])
    children = range(tree.children_left[node], tree.children_right[node] + 1)
    return {
        "node": node,
        "parent": int(tree.parents[node]) if node else None,
        "depth": depth,
        "condition": _condition(shown_condition(tree, model.schema, node)) if node else None,
        **{name: as_json(value) for name, value in model.nodes.data(node).items()},
        "column": model.schema.name(int(tree.feature[node])) if is_split else None,
        "children": list(children) if is_split and depth < max_depth else [],
    }


def _condition(condition: Condition) -> dict[str, Any]:
    entries: dict[str, Any] = {"text": str(condition), "column": condition.name}
    for name, limit in (("above", condition.above), ("up_to", condition.up_to)):
        if limit is not None:
            entries[name] = _limit(condition, limit)
    if condition.level_numbers or not condition.excludes:
        entries["not_in" if condition.excludes else "in"] = list(map(as_json, condition.levels))
    return {**entries, "missing": condition.missing}


def _limit(condition: Condition, limit: float) -> Any:
    """In the column's own terms."""
    schema, column = condition.schema, condition.column
    if schema.type(column) in (ColumnType.NUMBER, ColumnType.BOOLEAN):
        return as_json(limit)
    if levels := schema.levels(column):
        return as_json(levels[int(limit)])
    return schema.format_threshold(column, limit)
