"""A tree as text, in the user's own names and values."""

import math
from typing import Any

import numpy as np

from fasttree.data import Schema
from fasttree.model.conditions import branch_condition, display
from fasttree.model.tree import Tree

_MAX_INDENT = 40  # beyond it a line gives its depth as a number, so the text stays linear in size
SPREAD_NOTE = "A missing value goes down every branch, in the shares of the training weight."


def whole_rows(tree: Tree, node: int) -> int | None:
    """The training rows at a node, or None where some may be fractions of rows."""
    n_rows = tree.n_node_samples.item(node)
    is_whole = not tree.spreads_missing or math.isclose(tree.weighted_n_node_samples[node], n_rows)
    return n_rows if is_whole else None


def outcome_text(label: Any, n_rows: int | None, weights: np.ndarray, classes: np.ndarray) -> str:
    """A label, and the training rows and class weights behind it."""
    present = weights > 0
    names = [display(name) for name in classes[present]]
    return f"{display(label)} ({support_text(n_rows, weights[present].tolist(), names)})"


def support_text(n_rows: int | None, weights: list[float], names: list[str]) -> str:
    """The size of a node and then, after a semicolon, its classes by their displayed names."""
    total = sum(weights)
    number = "{:.10g}".format if n_rows is not None else _rounded
    shares = ", ".join([f"{names[k]}: {number(part)}" for k, part in enumerate(weights) if part])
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
    lines, stack, names = [], [(0, 0)], [display(label) for label in classes]
    while stack:
        node, depth = stack.pop()
        indent = "|   " * min(depth, _MAX_INDENT) + (f"[{depth}] " if depth > _MAX_INDENT else "")
        condition = branch_condition(tree, schema, node) if node else "all rows"
        support = support_text(whole_rows(tree, node), tree.class_weights[node].tolist(), names)
        lines.append(f"{indent}{condition} -> {names[labels.item(node)]} ({support})")
        first, n_children = tree.children_left.item(node), tree.n_children.item(node)
        if n_children and depth == max_depth:
            lines[-1] += " ... splits further"
        elif n_children:
            stack += [(child, depth + 1) for child in range(first + n_children - 1, first - 1, -1)]
    if tree.spreads_missing and len(lines) > 1:
        lines.append(SPREAD_NOTE)
    return "\n".join(lines)
