"""A tree in Graphviz's DOT language."""

from fasttree.explain.colours import LINE, class_tint
from fasttree.explain.outline import Card, Room, outline
from fasttree.model.ensemble import Ensemble
from fasttree.runtime.plotting import dot_label

_ROOM = Room(ends=1000, depth=100)  # Graphviz lays out this much in seconds
_HEADER = f"""digraph Tree {{
  graph [rankdir=LR, ordering=out, nodesep=0.12, ranksep=0.35, fontname="Helvetica", labelloc=t];
  node [shape=box, fontname="Helvetica", fontsize=10, color="{LINE}"];
  edge [color="{LINE}", arrowsize=0.6];"""


def tree_to_dot(model: Ensemble, max_depth: int | None, node: int) -> str:
    cards, notes = outline(model, _ROOM, max_depth, node)
    lines = [_HEADER, f"  label={dot_label(notes)};"] if notes else [_HEADER]
    for card in cards:
        lines.append(f"  {_name(card)} [{_attributes(card)}];")
        if card.parent >= 0:
            lines.append(f"  {_name(cards[card.parent])} -> {_name(card)};")
    return "\n".join([*lines, "}\n"])


def _name(card: Card) -> str:
    return "others" if card.node is None else str(card.node)


def _attributes(card: Card) -> str:
    number = [] if card.node is None else [f"#{card.node}"]
    label = dot_label([*number, *(line for _, line in card.lines())])
    fill = class_tint(card.label) if card.is_leaf and card.label is not None else "white"
    style = "rounded,filled,dashed" if card.mark else "rounded,filled"
    return f'label={label}, style="{style}", fillcolor="{fill}"'
