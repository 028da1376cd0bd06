"""A tree in Graphviz's DOT language."""

from fasttree.explain.colours import LINE, Scale
from fasttree.explain.outline import Card, Room, outline, wrapped
from fasttree.model.ensemble import Ensemble
from fasttree.runtime.plotting import dot_label

_ROOM = Room(ends=1000, depth=100)  # Graphviz lays out this much in seconds
_HEADER = f"""digraph Tree {{
  graph [rankdir=LR, ordering=out, nodesep=0.12, ranksep=0.35, fontname="Helvetica", labelloc=t];
  node [shape=box, fontname="Helvetica", fontsize=10, color="{LINE}"];
  edge [color="{LINE}", arrowsize=0.6];"""


def tree_to_dot(model: Ensemble, max_depth: int | None, node: int) -> str:
    shown = outline(model, _ROOM, max_depth, node)
    cards, notes, scale = shown
    lines = [_HEADER, f"  label={dot_label(notes)};"] if notes else [_HEADER]
    for card in cards:
        lines.append(f"  {_name(card)} [{_attributes(card, shown.fill(card))}];")
        if card.parent >= 0:
            lines.append(f"  {_name(cards[card.parent])} -> {_name(card)};")
    return "\n".join([*lines, *_key(scale), "}\n"])


def _key(scale: Scale) -> list[str]:
    swatches = [
        f'    key{i} [label={dot_label([text])}, style=filled, fillcolor="{fill}", height=0.2];'
        for i, (text, fill) in enumerate(scale.key())
    ]
    title = f"    label={dot_label(wrapped(scale.name))}; fontsize=10; peripheries=0;"
    return ["  subgraph cluster_key {", title, *swatches, "  }"]


def _name(card: Card) -> str:
    return "others" if card.node is None else str(card.node)


def _attributes(card: Card, fill: str) -> str:
    number = [] if card.node is None else [f"#{card.node}"]
    label = dot_label([*number, *(line for _, line in card.lines())])
    style = "rounded,filled,dashed" if card.mark else "rounded,filled"
    return f'label={label}, style="{style}", fillcolor="{fill}"'
