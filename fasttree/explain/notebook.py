"""A tree as HTML whose branches fold. It needs no script, style sheet or plotting library."""

from html import escape

from fasttree.explain.colours import INK, LINE, class_colour
from fasttree.explain.outline import Card, Outline, Room, outline
from fasttree.model.ensemble import Ensemble

_ROOM = Room(ends=200, depth=30)
_OPEN_CARDS = 31  # depths are unfolded while they fit in this many lines
_BRANCHES = f'<div style="margin-left:.3em;padding-left:1.2em;border-left:1px solid {LINE}">'


def tree_to_html(model: Ensemble, title: str) -> str:
    shown = outline(model, _ROOM, None)
    cards, children, tree = shown.cards, shown.children(), model.tree
    open_depth = max(cards[_OPEN_CARDS].depth - 1, 1) if len(cards) > _OPEN_CARDS else len(cards)
    blocks = [""] * len(cards)
    for place in reversed(range(len(cards))):
        below = "".join(blocks[child] for child in children[place])
        blocks[place] = _block(_line(shown, cards[place]), below, cards[place].depth < open_depth)
    size = f"leaves: {tree.n_leaves:,}, depth: {tree.max_depth:,}"
    notes = "".join(f"<div><i>{escape(note)}</i></div>" for note in shown.notes)
    key = " ".join(_swatch(text, fill) for text, fill in shown.scale.key())
    notes = f"<div>{escape(shown.scale.name)}: {key}</div>{notes}"
    # The classes keep MathJax from reading text between dollar signs as a formula.
    return (
        '<div class="tex2jax_ignore mathjax_ignore" style="line-height:1.6;text-align:left">'
        f"<div><code>{escape(title)}</code> {size}</div>{blocks[0]}{notes}</div>"
    )


def _block(line: str, below: str, is_open: bool) -> str:
    if not below:
        return f'<div style="padding-left:1.05em">{line}</div>'
    summary = f'<summary style="display:list-item;cursor:pointer">{line}</summary>'
    return f"<details{' open' * is_open}>{summary}{_BRANCHES}{below}</div></details>"


def _line(shown: Outline, card: Card) -> str:
    mark = f"<i>{escape(card.mark)}</i>" if card.mark else ""
    if card.node is None:
        return mark
    outcome = _swatch(f"{card.share} {card.outcome}".lstrip(), shown.fill(card))
    return (
        f"{_bar(card) if card.shares else ''} <b>{escape(card.condition)}</b> {outcome} "
        f'<span style="opacity:.7">{escape(card.counts)} #{card.node}</span> {mark}'
    )


def _swatch(text: str, fill: str) -> str:
    return f'<span style="background:{fill};color:{INK};padding:0 .3em">{escape(text)}</span>'


def _bar(card: Card) -> str:
    parts = "".join(
        f'<span style="width:{share:.1%};background:{class_colour(number)}"></span>'
        for number, share in card.shares
        if share >= 0.005
    )
    return f'<span style="display:inline-flex;width:4em;height:.7em">{parts}</span>'
