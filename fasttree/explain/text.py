"""A tree as text, in the user's own names and values."""

from fasttree.model.conditions import branch_condition
from fasttree.model.ensemble import Ensemble

_MAX_INDENT = 40  # beyond it a line gives its depth as a number, so the text stays linear in size
SPREAD_NOTE = "A missing value goes down every branch, in the shares of the training weight."


def tree_to_text(model: Ensemble, max_depth: int) -> str:
    tree, schema, lines, stack = model.tree, model.schema, [], [(0, 0)]
    while stack:
        node, depth = stack.pop()
        indent = "|   " * min(depth, _MAX_INDENT) + (f"[{depth}] " if depth > _MAX_INDENT else "")
        condition = branch_condition(tree, schema, node) if node else "all rows"
        lines.append(f"{indent}{condition} -> {model.nodes.summary(node)}")
        first, n_children = tree.children_left.item(node), tree.n_children.item(node)
        if n_children and depth == max_depth:
            lines[-1] += " ... splits further"
        elif n_children:
            stack += [(child, depth + 1) for child in range(first + n_children - 1, first - 1, -1)]
    if tree.spreads_missing and len(lines) > 1:
        lines.append(SPREAD_NOTE)
    return "\n".join(lines)
