"""The colours of a picture's boxes, and the key by which a reader decodes them."""

import numpy as np

from fasttree.explain.colours import class_tint, diverging_tint, grey_tint
from fasttree.model.head import Shading


class Scale:
    """White is the root's value, and the ends are the extremes among the `shown` nodes.

    So the colours are spent on the values that occur, however rare a class is. Among many classes
    a node has its label's colour instead, as deep as that is likely.
    """

    def __init__(self, shading: Shading, shown: list[int]) -> None:
        self._shading, self.name = shading, shading.name
        values = shading.values[[0, *shown]]
        self._low, self._root, self._high = map(float, (values.min(), values[0], values.max()))

    def fill(self, node: int) -> str:
        value, hues = self._shading.values.item(node), self._shading.hues
        return self._colour(value) if hues is None else class_tint(hues.item(node), value)

    def key(self) -> list[tuple[str, str]]:
        """A few ascending values in words, each with its colour."""
        in_words = self._shading.in_words
        if self._shading.hues is not None:
            return [(in_words(share), grey_tint(share)) for share in (0.25, 0.5, 0.75, 1)]
        sides = np.linspace(self._low, self._root, 3), np.linspace(self._root, self._high, 3)
        return [(in_words(value), self._colour(value)) for value in np.unique(sides).tolist()]

    def _colour(self, value: float) -> str:
        reach = self._high - self._root if value > self._root else self._root - self._low
        return diverging_tint((value - self._root) / (reach or 1))
