"""The colours of classes and of numbers, the same in every picture."""

import colorsys

import numpy as np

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


def grey_tint(probability: float) -> str:
    """As deep as a class's tint, for a legend."""
    return _tint(FAINT_INK, probability / 2)


def diverging_tint(place: float) -> str:
    """Blue at -1, white at 0, and through orange to red at 1. All can be behind text."""
    places = np.linspace(-1, 1, len(_DIVERGING))
    channels = zip(*map(_rgb, _DIVERGING), strict=True)
    return "#" + bytes(round(np.interp(place, places, channel)) for channel in channels).hex()


def _tint(colour: str, strength: float) -> str:
    return "#" + bytes(255 - int((255 - part) * strength) for part in _rgb(colour)).hex()


def _rgb(colour: str) -> bytes:
    return bytes.fromhex(colour[1:])
