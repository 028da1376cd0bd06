"""A tree drawn with matplotlib, which this module needs. One unit of the axes is one point."""

import textwrap
from typing import Any

import numpy as np
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.font_manager import FontProperties
from matplotlib.patches import FancyBboxPatch
from matplotlib.text import Text
from matplotlib.textpath import text_to_path

from fasttree.explain.colours import FAINT_INK, INK, LINE, Scale, class_colour
from fasttree.explain.layout import COLUMN_GAP, Box, place_boxes
from fasttree.explain.outline import Card, Outline, Room, class_name, outline, shortened
from fasttree.model.ensemble import Ensemble
from fasttree.runtime.plotting import LITERAL, new_axes

_ROOM = Room(ends=40, depth=16)
_MAX_CARDS = 1000
_MAX_INCHES = 100
_MAX_IN_LEGEND, _LONGEST_IN_KEY = 30, 60
_LINE_HEIGHT, _PADDING, _BAR, _MARGIN, _SWATCH = 11.5, 4.0, 4.0, 8.0, 8.0
_SLACK = 1.04  # hinting can make text on a screen wider than its outline
_STYLES: dict[str, tuple[dict[str, Any], str]] = {
    "condition": ({"size": 9, "weight": "bold"}, INK),
    "share": ({"size": 9}, INK),
    "outcome": ({"size": 9}, INK),
    "counts": ({"size": 8}, FAINT_INK),
    "mark": ({"size": 9, "style": "italic"}, INK),
    "number": ({"size": 7}, FAINT_INK),
}


class _ScaledText(Text):
    """Its size is in the axes' units, so it keeps to its box in axes of any size."""

    units: float

    def draw(self, renderer: Any) -> None:
        pixels_per_unit = abs(self.get_transform().get_matrix()[0, 0])
        self.set_fontsize(max(1.0, self.units * pixels_per_unit / renderer.points_to_pixels(1)))
        super().draw(renderer)


def draw_tree(model: Ensemble, max_depth: int | None, node: int, ax: Any) -> Any:
    shown = outline(model, _ROOM, max_depth, node)
    if len(shown.cards) > _MAX_CARDS:
        raise ValueError(
            f"max_depth={max_depth} would draw {len(shown.cards):,} nodes, and the limit is "
            f"{_MAX_CARDS:,}. Lower it, draw one branch with node=, or use to_graphviz."
        )
    boxes = place_boxes(shown, np.array([_size(card) for card in shown.cards]))
    is_own = ax is None
    ax = new_axes() if is_own else ax
    _draw_edges(ax, shown, boxes)
    for card, box in zip(shown.cards, boxes, strict=True):
        _draw_card(ax, card, box, shown.fill(card))
    _draw_bars(ax, shown, boxes)
    width = max(240.0, *(box.right for box in boxes))
    y, key_width = _draw_key(ax, shown.scale, max(box.bottom for box in boxes) + _MARGIN)
    width = max(width, key_width)
    y = _draw_legend(ax, model, shown, y, width)
    _frame(ax, width, _draw_notes(ax, shown.notes, y, width), is_own)
    return ax


def _width(text: str, role: str) -> float:
    font = FontProperties(**_STYLES[role][0])
    return _SLACK * text_to_path.get_text_width_height_descent(text, font, ismath=False)[0]


def _number(card: Card) -> str:
    return "" if card.node is None else f"#{card.node}"


def _size(card: Card) -> tuple[float, float]:
    widths = [_width(line, role) for role, line in card.lines()]
    widths[-1] += _PADDING + _width(_number(card), "number")
    bar = _BAR if card.shares else -_PADDING / 2
    return max(widths) + 2 * _PADDING, len(widths) * _LINE_HEIGHT + 2 * _PADDING + bar


def _write(ax: Any, x: float, top: float, text: str, role: str, align: str = "left") -> None:
    font, colour = _STYLES[role]
    baseline = top + 0.75 * _LINE_HEIGHT
    artist = _ScaledText(x, baseline, text, color=colour, ha=align, **font, **LITERAL)
    artist.units = font["size"]
    ax.add_artist(artist)


def _draw_card(ax: Any, card: Card, box: Box, fill: str) -> None:
    patch = FancyBboxPatch(
        (box.left, box.top),
        box.width,
        box.height,
        "round,pad=0,rounding_size=3",
        facecolor=fill,
        edgecolor=LINE,
        linewidth=0.7,
        linestyle="--" if card.mark else "-",
    )
    ax.add_artist(patch)
    for number, (role, line) in enumerate(card.lines()):
        top = box.top + _PADDING / 2 + number * _LINE_HEIGHT
        _write(ax, box.left + _PADDING, top, line, role)
    _write(ax, box.right - _PADDING, top, _number(card), "number", "right")


def _draw_edges(ax: Any, shown: Outline, boxes: list[Box]) -> None:
    elbows = []
    for card, box in zip(shown.cards[1:], boxes[1:], strict=True):
        parent, bend = boxes[card.parent], box.left - COLUMN_GAP / 2
        xs, ys = (parent.right, bend, bend, box.left), [parent.middle] * 2 + [box.middle] * 2
        elbows.append(np.column_stack([xs, ys]))
    ax.add_collection(LineCollection(elbows, colors=LINE, linewidths=0.8, zorder=0))


def _fill(ax: Any, parts: list[tuple[Box, str]], outline: float = 0.0) -> None:
    corners = [
        [(box.left, box.top), (box.right, box.top), (box.right, box.bottom), (box.left, box.bottom)]
        for box, _ in parts
    ]
    style: dict[str, Any] = {"edgecolors": LINE, "linewidths": outline, "zorder": 2}
    ax.add_collection(PolyCollection(corners, facecolors=[fill for _, fill in parts], **style))


def _draw_bars(ax: Any, shown: Outline, boxes: list[Box]) -> None:
    parts = []
    for card, box in zip(shown.cards, boxes, strict=True):
        left, width = box.left + _PADDING, box.width - 2 * _PADDING
        for number, share in card.shares:
            part = Box(left, box.bottom - _PADDING - _BAR, share * width, _BAR)
            parts.append((part, class_colour(number)))
            left += share * width
    _fill(ax, parts)


def _draw_key(ax: Any, scale: Scale, y: float) -> tuple[float, float]:
    """A strip of the scale's colours with their values. Return the y below it, and its width."""
    name, key = shortened(scale.name, _LONGEST_IN_KEY), scale.key()
    _write(ax, 0, y, name, "condition")
    left = _width(name, "condition") + 2 * _PADDING
    step = max(_width(text, "outcome") for text, _ in key) + 3 * _PADDING
    cells = [Box(left + i * step, y - 1, step, _LINE_HEIGHT + 2) for i in range(len(key))]
    for cell, (text, _) in zip(cells, key, strict=True):
        _write(ax, cell.left + step / 2, y, text, "outcome", "center")
    _fill(ax, [(cell, fill) for cell, (_, fill) in zip(cells, key, strict=True)], outline=0.5)
    return cells[-1].bottom + _PADDING, cells[-1].right


def _draw_legend(ax: Any, model: Ensemble, shown: Outline, y: float, width: float) -> float:
    """The colours of many classes. Return the y below it."""
    numbers = {number for number, _ in shown.cards[0].shares}
    numbers |= {card.label for card in shown.cards if card.label is not None}
    if not 0 < len(numbers) <= _MAX_IN_LEGEND:
        return y
    x, swatches = 0.0, []
    for number in sorted(numbers):
        name = class_name(model.head.classes[number])
        needed = _SWATCH + _PADDING + _width(name, "outcome")
        if x and x + needed > width:
            x, y = 0.0, y + _LINE_HEIGHT
        swatches.append((Box(x, y + 1.5, _SWATCH, _SWATCH), class_colour(number)))
        _write(ax, x + _SWATCH + _PADDING, y, name, "outcome")
        x += needed + 3 * _PADDING
    _fill(ax, swatches)
    return y + _LINE_HEIGHT + _PADDING


def _draw_notes(ax: Any, notes: list[str], y: float, width: float) -> float:
    """Return the y below them."""
    for note in notes:
        for line in textwrap.wrap(note, int(0.9 * len(note) * width / _width(note, "mark"))):
            _write(ax, 0, y, line, "mark")
            y += _LINE_HEIGHT
    return y


def _frame(ax: Any, width: float, height: float, is_own: bool) -> None:
    """Show all that was drawn. A figure of our own gets the size at which the text is legible."""
    ax.set(xlim=(-_MARGIN, width + _MARGIN), ylim=(height + _MARGIN, -_MARGIN), aspect="equal")
    ax.set_axis_off()
    if is_own:
        inches = (np.array([width, height]) + 2 * _MARGIN) / 72
        ax.figure.set_layout_engine("none")
        ax.figure.set_size_inches(inches * min(1, _MAX_INCHES / inches.max()))
        ax.set_position((0, 0, 1, 1))
