"""What all plots share. matplotlib is optional, so it is imported only when one is drawn."""

from typing import Any

# Properties that keep matplotlib from reading the user's text as a formula.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
_DOT_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})


def require_pyplot() -> Any:
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise ImportError("Plots need matplotlib: pip install matplotlib") from error
    return pyplot


def new_axes() -> Any:
    return require_pyplot().subplots(layout="constrained")[1]


def dot_label(lines: list[str]) -> str:
    """Lines aligned left. Graphviz would expand both `\\N` and `&lt;` in a plain string."""
    return '"' + "".join(line.translate(_DOT_ESCAPES) + "\\l" for line in lines) + '"'
