"""A network drawn with matplotlib, or in Graphviz's DOT language."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np

from fasttree.probability.networks.structure import Parents, parents_first
from fasttree.runtime.plotting import LITERAL, dot_label, new_axes

_BOX = {"boxstyle": "round,pad=0.35", "facecolor": "#e6edf5", "edgecolor": "#4477aa"}
_INCHES_PER_LETTER, _INCHES_PER_ROW, _MAX_INCHES = 0.085, 0.5, 100


def network_to_dot(names: Sequence[Any], parents: Parents) -> str:
    nodes = [f"  {j} [label={dot_label([str(name)])}];" for j, name in enumerate(names)]
    edges = [f"  {parent} -> {j};" for j, own in enumerate(parents) for parent in own]
    style = '  rankdir=LR;\n  node [shape=box, style=rounded, fontname="Helvetica"];'
    return "\n".join(["digraph BayesNetwork {", style, *nodes, *edges, "}\n"])


def _places(parents: Parents) -> np.ndarray:
    """[column, (x, y)]: each stands right of its parents, and as near their height as it can."""
    depths, heights = np.zeros(len(parents), int), np.zeros(len(parents))
    for j in parents_first(parents):
        depths[j] = max((depths[parent] + 1 for parent in parents[j]), default=0)
    for depth in range(depths.max() + 1):
        (layer,) = np.nonzero(depths == depth)
        wanted = np.array([heights[list(parents[j])].mean() if depth else 0 for j in layer])
        order, steps = wanted.argsort(kind="stable"), np.arange(len(layer))
        spread = np.maximum.accumulate(wanted[order] - steps) + steps
        heights[layer[order]] = spread - spread.mean() + wanted.mean()
    return np.column_stack([depths, heights])


def draw_network(names: Sequence[Any], parents: Parents, ax: Any) -> Any:
    labels = [textwrap.fill(str(name), 20, max_lines=2, placeholder="…") for name in names]
    places = _places(parents)
    low, high = places.min(axis=0) - (0.5, 0.8), places.max(axis=0) + np.array([0.5, 0.8])
    if ax is None:
        ax = new_axes()
        width = 0.65 + _INCHES_PER_LETTER * min(20, max(map(len, labels)))
        ax.figure.set_size_inches(np.minimum((high - low) * (width, _INCHES_PER_ROW), _MAX_INCHES))
    style = {"size": 9, "ha": "center", "va": "center", **LITERAL}
    boxes = [
        ax.text(*at, text, bbox=_BOX, **style) for at, text in zip(places, labels, strict=True)
    ]
    for child, own in enumerate(parents):
        for parent in own:
            span = places[child, 0] - places[parent, 0]  # a long edge bends round what lies between
            arrow = {
                "arrowstyle": "-|>",
                "color": "0.45",
                "connectionstyle": f"arc3,rad={0.5 / span if span > 1 else 0}",
                "shrinkA": 4,  # the boxes' padding
                "shrinkB": 4,
            }
            ends = {"xycoords": boxes[child], "textcoords": boxes[parent]}
            ax.annotate("", (0, 0.5), (1, 0.5), arrowprops=arrow, zorder=1, **ends)
    ax.set(xlim=(low[0], high[0]), ylim=(high[1], low[1]))
    ax.set_axis_off()
    return ax
