"""Placing boxes as a tree that grows from left to right, as close as they fit without touching."""

from typing import NamedTuple

import numpy as np

from fasttree.explain.outline import Outline

COLUMN_GAP, ROW_GAP = 18.0, 6.0


class Box(NamedTuple):
    """y grows downwards."""

    left: float
    top: float
    width: float
    height: float

    @property
    def right(self) -> float:
        return self.left + self.width

    @property
    def middle(self) -> float:
        return self.top + self.height / 2

    @property
    def bottom(self) -> float:
        return self.top + self.height


def place_boxes(shown: Outline, sizes: np.ndarray) -> list[Box]:
    """A box of each [card, (width, height)], in a column for each depth, from (0, 0) on."""
    depths = [card.depth for card in shown.cards]
    widths = np.zeros(max(depths) + 1)
    np.maximum.at(widths, depths, sizes[:, 0])
    lefts = np.cumsum(widths + COLUMN_GAP) - widths - COLUMN_GAP
    tops = _middles(shown, sizes[:, 1]) - sizes[:, 1] / 2
    places = np.column_stack([lefts[depths], tops - tops.min(), widths[depths], sizes[:, 1]])
    return [Box(*place) for place in places.tolist()]


def _middles(shown: Outline, heights: np.ndarray) -> np.ndarray:
    """A subtree's contour is its [depth, (top, bottom)], measured from its root's middle."""
    middles = np.zeros(len(heights))
    contours: dict[int, np.ndarray] = {}
    for place, children in reversed(list(enumerate(shown.children()))):
        contour = np.array([[-heights[place] / 2, heights[place] / 2]])
        if children:
            offsets, below = _stacked([contours.pop(child) for child in children])
            middles[children] = offsets - offsets[-1] / 2
            contour = np.vstack([contour, below - offsets[-1] / 2])
        contours[place] = contour
    for place, card in enumerate(shown.cards[1:], 1):
        middles[place] += middles[card.parent]
    return middles


def _stacked(contours: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Put each subtree under those before. Return their offsets, and the contour of them all."""
    offsets, whole = [0.0], contours[0]
    for contour in contours[1:]:
        shared = min(len(whole), len(contour))
        offsets.append(float((whole[:shared, 1] - contour[:shared, 0]).max()) + ROW_GAP)
        whole = np.vstack([whole, contour[shared:] + offsets[-1]])
        whole[:shared, 1] = contour[:shared, 1] + offsets[-1]
    return np.array(offsets), whole
