"""A tree as text, in the user's own names and values."""

import math
from typing import Any

import numpy as np

from fasttree.inputs import Schema
from fasttree.tree import LEAF, Tree

_MAX_INDENT = 40  # beyond it a line gives its depth as a number, so the text stays linear in size


def display(value: Any) -> str:
    """Bare where that is unambiguous; otherwise quoted, and on one line."""
    text = str(value)
    is_plain = text.isprintable() and text == text.strip() and not set(text) & set(",{}'\"")
    return text if text and is_plain else repr(text)


def conditions(tree: Tree, schema: Schema, node: int) -> tuple[str, str]:
    """What holds for the rows that a split sends left, and right."""
    column, threshold = int(tree.feature[node]), tree.exact_threshold(node)
    name, missing_left = display(schema.name(column)), tree.missing_go_to_left[node]
    listed, levels = tree.left_levels(node), schema.levels(column) or ()
    if threshold == math.inf:
        return f"{name} is not missing", f"{name} is missing"
    if not math.isnan(threshold):
        limit = schema.format_threshold(column, threshold)
        left, right = f"{name} <= {limit}", f"{name} > {limit}"
    elif len(listed) == 0:
        return f"{name} is missing", f"{name} is not missing"
    elif len(listed) == 1:
        level = display(levels[listed[0]])
        left, right = f"{name} = {level}", f"{name} != {level}"
    else:
        group = "{" + ", ".join(display(levels[level]) for level in listed) + "}"
        left, right = f"{name} in {group}", f"{name} not in {group}"
    return (f"{left} or missing", right) if missing_left else (left, f"{right} or missing")


def _outcome(tree: Tree, names: list[str], label: int, node: int) -> str:
    n_rows, weights = tree.n_node_samples[node], tree.class_weights[node]
    shares = ", ".join(f"{names[k]}: {weights[k]:.10g}" for k in np.flatnonzero(weights))
    kind = "" if tree.weighted_n_node_samples[node] == n_rows else "weights "
    return f"{names[label]} ({n_rows} {'row' if n_rows == 1 else 'rows'}; {kind}{shares})"


def tree_to_text(
    tree: Tree, schema: Schema, classes: np.ndarray, labels: np.ndarray, max_depth: int
) -> str:
    """`labels` has each node's predicted class, by number."""
    names, lines = [display(label) for label in classes], []
    stack = [(0, 0, "all rows")]
    while stack:
        node, depth, condition = stack.pop()
        indent = "|   " * min(depth, _MAX_INDENT) + (f"[{depth}] " if depth > _MAX_INDENT else "")
        line = f"{indent}{condition} -> {_outcome(tree, names, labels[node], node)}"
        if tree.children_left[node] != LEAF:
            if depth == max_depth:
                line += " ... splits further"
            else:
                left, right = conditions(tree, schema, node)
                stack.append((int(tree.children_right[node]), depth + 1, right))
                stack.append((int(tree.children_left[node]), depth + 1, left))
        lines.append(line)
    return "\n".join(lines)
