"""A small table of results that needs no data frame library."""

import math
import operator
from collections.abc import Iterable, Sequence
from html import escape
from typing import Any

import narwhals as nw
import numpy as np

from fasttree.explain.outline import shortened
from fasttree.model.head import weight_in_words
from fasttree.model.number_head import rounded
from fasttree.runtime import parameters

_MAX_ROWS, _MAX_CELL = 60, 300
_WEIGHTS = ("rows", "weight")  # the columns whose floats are sums of weights


class Report(Sequence[Any]):
    """A table that prints aligned and shows in notebooks.

    `report["name"]` is a column as an array, `report[i]` a row as a dict, and a slice, a mask or
    an array of positions gives another report. Long tables print without their middle rows;
    `to_text()` has everything.
    """

    def __init__(
        self, columns: dict[str, Any], title: str = "", any_scale: bool = False, note: str = ""
    ) -> None:
        self._any_scale = any_scale  # its floats are in a user's units, and not shares or bits
        self._columns = {name: _as_column(values) for name, values in columns.items()}
        self.title, self.note = title, note

    @property
    def columns(self) -> list[str]:
        """The columns' names."""
        return list(self._columns)

    def __len__(self) -> int:
        return len(next(iter(self._columns.values())))

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str):
            if key not in self._columns:
                raise KeyError(f"There is no column {key!r}, only {self.columns}.")
            return self._columns[key]
        chosen = {name: values[key] for name, values in self._columns.items()}
        is_row = isinstance(key, int | np.integer)
        return chosen if is_row else Report(chosen, self.title, self._any_scale, self.note)

    def to_dict(self) -> dict[str, list[Any]]:
        """A list for each column."""
        return {name: values.tolist() for name, values in self._columns.items()}

    def to_frame(self, library: str = "pandas") -> Any:
        """A data frame.

        Parameters
        ----------
        library : {"pandas", "polars", "pyarrow"}
        """
        return as_frame(self.to_dict(), library)

    def to_text(self) -> str:
        """Every row and cell in full."""
        return self._aligned(self._cells(range(len(self))))

    def __repr__(self) -> str:
        return self._aligned(self._some_cells())

    def _repr_html_(self) -> str:
        sides = ["right" if is_number else "left" for is_number in self._are_numbers()]

        def row(tag: str, cells: list[str]) -> str:
            pairs = zip(sides, map(escape, cells), strict=True)
            parts = (f'<{tag} style="text-align:{side}">{cell}</{tag}>' for side, cell in pairs)
            return f"<tr>{''.join(parts)}</tr>"

        body = "".join(row("td", cells) for cells in self._some_cells())
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><div>{escape(self.title)}</div><table>'
            f"<thead>{row('th', self.columns)}</thead><tbody>{body}</tbody></table>"
            f"<div><i>{escape(self.note)}</i></div></div>"
        )

    def _are_numbers(self) -> list[bool]:
        return [values.dtype.kind in "iuf" for values in self._columns.values()]

    def _cells(self, rows: Iterable[int]) -> list[list[str]]:
        spans = [_span(values) if self._any_scale else None for values in self._columns.values()]
        return [list(map(_cell, self.columns, self[row].values(), spans)) for row in rows]

    def _some_cells(self) -> list[list[str]]:
        n_rows, half = len(self), _MAX_ROWS // 2
        if n_rows <= _MAX_ROWS:
            rows = self._cells(range(n_rows))
        else:
            gap = [*["…"] * (len(self._columns) - 1), f"… {n_rows - _MAX_ROWS:,} more"]
            rows = [*self._cells(range(half)), gap, *self._cells(range(n_rows - half, n_rows))]
        return [[shortened(cell, _MAX_CELL) for cell in cells] for cells in rows]

    def _aligned(self, rows: list[list[str]]) -> str:
        rows = [self.columns, *rows]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        pads = [str.rjust if is_number else str.ljust for is_number in self._are_numbers()]
        padded = (map(operator.call, pads, cells, widths) for cells in rows)
        lines = ["  ".join(cells).rstrip() for cells in padded]
        return "\n".join([self.title] * bool(self.title) + lines + [self.note] * bool(self.note))


def as_frame(columns: dict[str, Any], library: Any) -> Any:
    parameters.one_of("library", library, ("pandas", "polars", "pyarrow"))
    return nw.from_dict(columns, backend=library).to_native()


def _as_column(values: Any) -> np.ndarray:
    """Text is kept as objects, or every cell would take the room of the longest."""
    is_text = isinstance(values, list) and any(isinstance(value, str) for value in values)
    return np.array(values, object) if is_text else np.asarray(values)


def _span(values: np.ndarray) -> float:
    known = values[np.isfinite(values)] if values.dtype.kind == "f" else ()
    return float(np.ptp(known)) if len(known) else 0.0


def _cell(name: str, value: Any, span: float | None) -> str:
    if isinstance(value, float) and name in _WEIGHTS:
        return weight_in_words(float(value))
    if isinstance(value, float) and span is not None and not math.isnan(value):
        return rounded(value, span)
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.4f}" if abs(value) < 1e9 else f"{value:.4g}"
    text = "" if value is None else str(value)
    return text if text.isprintable() else repr(text)
