"""The colours of classes and of numbers, the same in every picture."""

import colorsys

import numpy as np

from fasttree.model.head import Shading

# Blue and orange come first, since most colour-blind readers can tell those apart.
_FIRST = ("#4477aa", "#ee7733", "#228833", "#cc3311", "#aa3377", "#66ccee", "#ccbb44", "#999999")
_DIVERGING = ("#7fb0dc", "#c2dcf0", "#ffffff", "#fdc68a", "#f4805f")
_GOLDEN_TURN = 0.381966

LINE, INK, FAINT_INK = "#8a8f98", "#1b1f24", "#40464f"


def class_colour(number: int) -> str:
    if number < len(_FIRST):
        return _FIRST[number]
    rgb = colorsys.hls_to_rgb(number * _GOLDEN_TURN % 1, 0.35 + 0.12 * (number % 3), 0.6)
    return "#" + bytes(round(255 * part) for part in rgb).hex()


def class_tint(number: int, probability: float = 0.5) -> str:
    """Pale enough to be behind text, and paler the less likely the class is."""
    return _tint(class_colour(number), probability / 2)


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
            return [
                (in_words(share), _tint(FAINT_INK, share / 2)) for share in (0.25, 0.5, 0.75, 1)
            ]
        sides = np.linspace(self._low, self._root, 3), np.linspace(self._root, self._high, 3)
        return [(in_words(value), self._colour(value)) for value in np.unique(sides).tolist()]

    def _colour(self, value: float) -> str:
        """From blue through white and orange to red. All can be behind text."""
        reach = self._high - self._root if value > self._root else self._root - self._low
        place, places = (value - self._root) / (reach or 1), np.linspace(-1, 1, len(_DIVERGING))
        channels = zip(*map(_rgb, _DIVERGING), strict=True)
        return "#" + bytes(round(np.interp(place, places, channel)) for channel in channels).hex()


def _tint(colour: str, strength: float) -> str:
    return "#" + bytes(255 - int((255 - part) * strength) for part in _rgb(colour)).hex()


def _rgb(colour: str) -> bytes:
    return bytes.fromhex(colour[1:])
