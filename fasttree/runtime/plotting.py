"""What all plots share. matplotlib is optional, so it is imported only when one is drawn."""

from typing import Any

# Properties that keep matplotlib from reading the user's text as a formula.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
BESIDE: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False}  # legend
_DOT_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})


def require_pyplot() -> Any:
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise ImportError("Plots need matplotlib: pip install matplotlib") from error
    return pyplot


def new_axes() -> Any:
    return require_pyplot().subplots(layout="constrained")[1]


def literal_legend(ax: Any, handles: list[Any], names: list[str], **options: Any) -> None:
    """The names are set afterwards, since matplotlib drops those that start with _."""
    legend = ax.legend(handles, ["name"] * len(names), **options)
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=name, **LITERAL)


def dot_label(lines: list[str]) -> str:
    """Lines aligned left. Graphviz would expand both `\\N` and `&lt;` in a plain string."""
    return '"' + "".join(line.translate(_DOT_ESCAPES) + "\\l" for line in lines) + '"'
