"""A tree as text, in the user's own names and values."""

from fasttree.model.conditions import branch_texts
from fasttree.model.ensemble import Ensemble

_MAX_INDENT = 40  # beyond it a line gives its depth as a number, so the text stays linear in size


def tree_to_text(model: Ensemble, max_depth: int) -> str:
    tree = model.tree
    n_splits = int(tree.depths[tree.splits].searchsorted(max_depth))
    branches, note = branch_texts(tree, model.schema, n_splits)
    conditions, n_nodes = ["all rows", *branches], 1 + len(branches)
    summaries = model.nodes.summaries(n_nodes)
    indents = [
        "|   " * min(depth, _MAX_INDENT) + (f"[{depth}] " if depth > _MAX_INDENT else "")
        for depth in range(tree.depths[n_nodes - 1] + 1)
    ]
    depths, firsts, lasts = (
        own[:n_nodes].tolist() for own in (tree.depths, tree.children_left, tree.children_right)
    )
    lines, stack = [], [0]
    while stack:
        node = stack.pop()
        lines.append(f"{indents[depths[node]]}{conditions[node]} -> {summaries[node]}")
        if firsts[node] >= n_nodes:
            lines[-1] += " ... splits further"
        elif firsts[node] > 0:
            stack += range(lasts[node], firsts[node] - 1, -1)
    return "\n".join([*lines, note] if note else lines)
