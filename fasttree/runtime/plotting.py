"""What all plots share. matplotlib is optional, so it is imported only when one is drawn."""

from typing import Any

# Properties that keep matplotlib from reading the user's text as a formula.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}


def require_pyplot() -> Any:
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise ImportError("Plots need matplotlib: pip install matplotlib") from error
    return pyplot


def new_axes() -> Any:
    return require_pyplot().subplots(layout="constrained")[1]
