"""The colour of each class, the same in every picture."""

import colorsys

# Blue and orange come first, since most colour-blind readers can tell those apart.
_FIRST = ("#4477aa", "#ee7733", "#228833", "#cc3311", "#aa3377", "#66ccee", "#ccbb44", "#999999")
_GOLDEN_TURN = 0.381966

LINE, INK, FAINT_INK = "#8a8f98", "#1b1f24", "#565c66"


def class_colour(number: int) -> str:
    if number < len(_FIRST):
        return _FIRST[number]
    rgb = colorsys.hls_to_rgb(number * _GOLDEN_TURN % 1, 0.35 + 0.12 * (number % 3), 0.6)
    return "#" + bytes(round(255 * part) for part in rgb).hex()


def class_tint(number: int) -> str:
    """Pale enough to be behind text."""
    return "#" + bytes(255 - (255 - part) // 4 for part in _rgb(class_colour(number))).hex()


def _rgb(colour: str) -> bytes:
    return bytes.fromhex(colour[1:])
