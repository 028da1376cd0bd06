"""A tree as text, in the user's own names and values."""

import math
from typing import Any

import numpy as np

from fasttree.conditions import branch_condition, display
from fasttree.inputs import Schema
from fasttree.tree import Tree

_MAX_INDENT = 40  # beyond it a line gives its depth as a number, so the text stays linear in size
SPREAD_NOTE = "A missing value goes down every branch, in the shares of the training weight."


def whole_rows(tree: Tree, node: int) -> int | None:
    """The training rows at a node, or None where some may be fractions of rows."""
    n_rows = int(tree.n_node_samples[node])
    is_whole = math.isclose(tree.weighted_n_node_samples[node], n_rows)
    return n_rows if is_whole or not tree.spreads_missing else None


def outcome_text(label: Any, n_rows: int | None, weights: np.ndarray, classes: np.ndarray) -> str:
    """A label, and the training rows and class weights behind it."""
    return f"{display(label)} ({support_text(n_rows, weights, classes)})"


def support_text(n_rows: int | None, weights: np.ndarray, classes: np.ndarray) -> str:
    """The size of a node and then, after a semicolon, its classes."""
    total, present = weights.sum(), np.flatnonzero(weights)
    number = "{:.10g}".format if n_rows is not None else _rounded
    shares = ", ".join(f"{display(classes[k])}: {number(weights[k])}" for k in present)
    if not total:
        support = "no rows"
    elif n_rows is None:
        support = f"weight {number(total)}; {shares}"
    else:
        kind = "" if math.isclose(total, n_rows) else "weights "
        support = f"{n_rows} {'row' if n_rows == 1 else 'rows'}; {kind}{shares}"
    return support


def _rounded(weight: float) -> str:
    """Two decimals of a sum of fractions, or two digits of a small one."""
    return f"{round(weight, 2):.10g}" if weight >= 0.1 else f"{weight:.2g}"


def tree_to_text(
    tree: Tree, schema: Schema, classes: np.ndarray, labels: np.ndarray, max_depth: int
) -> str:
    """`labels` has each node's predicted class, by number."""
    lines, stack = [], [(0, 0)]
    while stack:
        node, depth = stack.pop()
        indent = "|   " * min(depth, _MAX_INDENT) + (f"[{depth}] " if depth > _MAX_INDENT else "")
        condition = branch_condition(tree, schema, node) if node else "all rows"
        support = whole_rows(tree, node), tree.class_weights[node], classes
        lines.append(f"{indent}{condition} -> {outcome_text(classes[labels[node]], *support)}")
        if tree.n_children[node] and depth == max_depth:
            lines[-1] += " ... splits further"
        elif tree.n_children[node]:
            children = range(tree.children_right[node], tree.children_left[node] - 1, -1)
            stack += [(child, depth + 1) for child in children]
    if tree.spreads_missing and len(lines) > 1:
        lines.append(SPREAD_NOTE)
    return "\n".join(lines)
