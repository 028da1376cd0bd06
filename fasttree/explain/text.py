"""A tree as text, in the user's own names and values."""

from fasttree.model.conditions import missing_note, shown_condition
from fasttree.model.ensemble import Ensemble

_MAX_INDENT = 40  # beyond it a line gives its depth as a number, so the text stays linear in size


def tree_to_text(model: Ensemble, max_depth: int) -> str:
    tree, schema, lines, stack = model.tree, model.schema, [], [(0, 0)]
    conditions = []
    while stack:
        node, depth = stack.pop()
        indent = "|   " * min(depth, _MAX_INDENT) + (f"[{depth}] " if depth > _MAX_INDENT else "")
        if node:
            conditions.append(shown_condition(tree, schema, node))
        condition = conditions[-1] if node else "all rows"
        lines.append(f"{indent}{condition} -> {model.nodes.summary(node)}")
        first, n_children = tree.children_left.item(node), tree.n_children.item(node)
        if n_children and depth == max_depth:
            lines[-1] += " ... splits further"
        elif n_children:
            stack += [(child, depth + 1) for child in range(first + n_children - 1, first - 1, -1)]
    if note := missing_note(tree, conditions):
        lines.append(note)
    return "\n".join(lines)
