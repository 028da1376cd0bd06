"""Which nodes a picture shows and what each says. Every kind of picture draws the same cards."""

import re
import textwrap
from collections import deque
from dataclasses import dataclass
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from fasttree.explain.colours import Scale
from fasttree.model.conditions import Condition, display, missing_note, shown_condition
from fasttree.model.ensemble import Ensemble
from fasttree.model.tree import Tree
from fasttree.runtime import parameters

_LINE_WIDTH = 28
_GOOD_BREAKS = re.compile(r"(?<=,) | (?=or missing$|\{|(?:<=|>|!?=) )")
_LONGEST_CONDITION, _LONGEST_COUNTS, _LONGEST_LABEL = 180, 80, 40


class Room(NamedTuple):
    """How much of a tree a kind of picture shows when no depth is asked for."""

    ends: int  # cards that have no children in the picture
    depth: int


@dataclass(frozen=True)
class Card:
    """A node, or with no `node` the branches of a split that are left out."""

    parent: int  # its position among the cards; -1 for the first
    depth: int  # below the first card
    condition: str
    node: int | None = None
    label: int | None = None  # among many classes
    share: str = ""
    outcome: str = ""
    counts: str = ""
    shares: tuple[tuple[int, float], ...] = ()  # (class, share of the weight), among many classes
    mark: str = ""  # says what is cut off below it

    def lines(self) -> list[tuple[str, str]]:
        """Its text in short lines, each with the name of the field that it comes from."""
        roles = ("condition", "share", "outcome", "counts", "mark")
        return [(role, line) for role in roles for line in wrapped(getattr(self, role))]


class Outline(NamedTuple):
    cards: list[Card]  # depth by depth
    notes: list[str]
    scale: Scale

    def fill(self, card: Card) -> str:
        return "#ffffff" if card.node is None else self.scale.fill(card.node)

    def children(self) -> list[list[int]]:
        """For each card, the positions of those right below it."""
        children: list[list[int]] = [[] for _ in self.cards]
        for place, card in enumerate(self.cards[1:], 1):
            children[card.parent].append(place)
        return children


def check_node(tree: Tree, node: Any) -> int:
    if not isinstance(node, Integral) or not 0 <= int(node) < tree.node_count:
        raise parameters.refuse("node", node, f"a node's number, from 0 to {tree.node_count - 1}")
    return int(node)


def shortened(text: str, longest: int) -> str:
    """The end is kept, since it may say where missing values go."""
    tail = min(longest // 3, 24)
    return text if len(text) <= longest else f"{text[: longest - tail - 3]} … {text[-tail:]}"


def class_name(label: Any) -> str:
    return shortened(display(label), _LONGEST_LABEL)


def wrapped(text: str) -> list[str]:
    """Lines that break after a comma, or before a value and its operator, where they can."""
    if len(text) <= _LINE_WIDTH:
        return [text] if text else []
    lines: list[str] = []
    for phrase in _GOOD_BREAKS.split(text):
        if lines and len(lines[-1]) + len(phrase) < _LINE_WIDTH:
            lines[-1] += f" {phrase}"
        else:
            lines += textwrap.wrap(phrase, _LINE_WIDTH)
    return lines


def outline(model: Ensemble, room: Room, max_depth: int | None, node: int = 0) -> Outline:
    """The cards from `node` down: to `max_depth`, or as deep as there is room for."""
    tree, top = model.tree, check_node(model.tree, node)
    if max_depth is None:
        depth, widest = _depth_that_fits(tree, top, room), room.ends
    else:
        depth, widest = parameters.limit("max_depth", max_depth, 0), tree.node_count
    writer = _Writer(model)
    cards = _cards(tree, writer, top, depth, widest)
    shown = [card.node for card in cards if card.node is not None]
    notes = [note] if (note := missing_note(tree, writer.conditions)) else []
    if any(card.mark for card in cards):
        cut = f"Cut at depth {tree.depths[top] + cards[-1].depth} of {tree.max_depth}"
        notes.insert(0, f"{cut}: {len(shown):,} of {tree.node_count:,} nodes are shown.")
    return Outline(cards, notes, Scale(writer.shading, shown))


def _depth_that_fits(tree: Tree, top: int, room: Room) -> int:
    """At least 1: a first split that is too wide shows only some of its branches."""
    nodes, n_ends = np.array([top]), 1
    for depth in range(room.depth):
        splits = nodes[tree.n_children[nodes] > 0]
        n_ends += int(tree.n_children[splits].sum()) - len(splits)
        if n_ends > room.ends or not len(splits):
            return max(depth, 1)
        nodes = np.arange(tree.children_left[splits[0]], tree.children_right[splits[-1]] + 1)
    return room.depth


def _cards(tree: Tree, writer: "_Writer", top: int, max_depth: int, widest: int) -> list[Card]:
    cards: list[Card] = []
    waiting = deque([(top, -1, 0)])
    while waiting:
        node, parent, depth = waiting.popleft()
        cards.append(writer.card(node, parent, depth, is_last=depth == max_depth))
        if depth < max_depth and tree.n_children[node]:
            shown = _heaviest_children(tree, node, widest)
            waiting.extend((child, len(cards) - 1, depth + 1) for child in shown)
    if max_depth and (n_more := int(tree.n_children[top]) - widest) > 0:
        cards.append(Card(0, 1, "", mark=f"… {n_more:,} lighter branch{'es' * (n_more > 1)}"))
    return cards


def _heaviest_children(tree: Tree, node: int, most: int) -> list[int]:
    children = np.arange(tree.children_left[node], tree.children_right[node] + 1)
    if len(children) <= most:
        return children.tolist()
    order = np.argsort(-tree.weighted_n_node_samples[children], kind="stable")
    return np.sort(children[order[:most]]).tolist()


def _first_counts(counts: str) -> str:
    """As many classes as fit, so that no number loses digits."""
    if len(counts) <= _LONGEST_COUNTS:
        return counts
    whole = re.match(r".*\d,", counts[:_LONGEST_COUNTS])
    return f"{whole[0]} …" if whole else shortened(counts, _LONGEST_COUNTS)


def _shares(weights: np.ndarray) -> tuple[tuple[int, float], ...]:
    present = np.flatnonzero(weights)
    return tuple(zip(present.tolist(), (weights[present] / weights.sum()).tolist(), strict=True))


class _Writer:
    """Makes a tree's cards."""

    def __init__(self, model: Ensemble) -> None:
        self._model, self.shading = model, model.nodes.shading
        self.conditions: list[Condition] = []  # of the cards so far
        self._n_leaves = model.tree.summed_up((model.tree.n_children == 0).astype(np.int64))

    def card(self, node: int, parent: int, depth: int, is_last: bool) -> Card:
        tree, nodes = self._model.tree, self._model.nodes
        prediction, size, counts, share = nodes.summary(node, is_brief=True)
        if node:
            self.conditions.append(shown_condition(tree, self._model.schema, node))
        is_cut, hues = is_last and tree.n_children[node], self.shading.hues
        longest = _LONGEST_LABEL if share else _LONGEST_COUNTS  # numbers may be several
        return Card(
            parent,
            depth,
            shortened(str(self.conditions[-1]) if node else "all rows", _LONGEST_CONDITION),
            node,
            None if hues is None else hues.item(node),
            shortened(share, _LONGEST_LABEL + 12),
            outcome=f"→ {shortened(prediction, longest)}, {size}",
            counts=_first_counts(counts),
            shares=() if hues is None else _shares(tree.class_weights[node]),
            mark=f"… splits into {self._n_leaves[node]:,} leaves" if is_cut else "",
        )
