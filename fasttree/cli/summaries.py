"""A screenful about a fitted model of any kind."""

from typing import Any

import numpy as np

from fasttree.cli.tables import markdown_table
from fasttree.data import Schema
from fasttree.model.conditions import display

_LINES = 24
_WIDTH = 160


def has_many_trees(model: Any) -> bool:
    """A forest or a booster, which index as their trees."""
    return hasattr(model, "n_estimators") or hasattr(model, "n_iter_")


def preview(model: Any) -> str:
    if has_many_trees(model):
        return _first_lines(ensemble_summary(model))
    if not hasattr(model, "tree_"):
        return _first_lines(f"Rules: {len(model.rules_):,}.\n{model.to_text()}")
    # The greatest depth that fits, and always the first split.
    depth = max(1, int(np.count_nonzero(np.bincount(model.tree_.depths).cumsum() < _LINES)) - 1)
    size = f"Leaves: {model.get_n_leaves():,}. Depth: {model.get_depth()}."
    if hasattr(model, "is_optimal_"):
        size += f" {optimality(model.is_optimal_, model.lower_bound_)}"
    return _first_lines(f"{size}\n{model.to_text(max_depth=depth)}")


def optimality(is_optimal: bool, lower_bound: float) -> str:
    if is_optimal:
        return f"Proved optimal, with a training error of {lower_bound:,.10g}."
    return f"Not proved optimal; the least training error is {lower_bound:,.10g} or more."


def ensemble_summary(model: Any) -> str:
    """Its size, and its columns from the most used down."""
    shares = {"importance": model.feature_importances_}
    table = ranked_columns(model._fitted().schema, shares, ".1%")
    kind = "booster" if hasattr(model, "n_iter_") else "forest"
    return f"A {kind} of {len(model):,} tree{'s' * (len(model) > 1)}.\n{table}"


def ranked_columns(schema: Schema, figures: dict[str, np.ndarray], form: str) -> str:
    """From the highest of the first figures down."""
    rows = [
        [display(schema.name(j)), *(format(own[j], form) for own in figures.values())]
        for j in np.argsort(-next(iter(figures.values())), kind="stable").tolist()
    ]
    return markdown_table(["column", *figures], rows)


def _first_lines(text: str) -> str:
    lines = text.splitlines()
    shown = list(map(_narrowed, lines[:_LINES]))
    if len(lines) > _LINES:
        shown.append(f"... and {len(lines) - _LINES:,} more lines")
    return "\n".join(shown)


def _narrowed(line: str) -> str:
    """A long list of levels loses its middle, since the outcome is at the end."""
    half = _WIDTH // 2
    return line if len(line) <= _WIDTH else f"{line[: half - 5]} ... {line[-half:]}"
