"""The explained table's own values, to show beside their effects."""

import zlib
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from fasttree.data import Schema
from fasttree.data.column import Column, ColumnType, Plain
from fasttree.data.levels import as_coded
from fasttree.data.objects import is_missing, object_array
from fasttree.data.sources import snapshot
from fasttree.data.spec import ColumnSpec
from fasttree.data.thresholds import format_threshold
from fasttree.model.conditions import display


class ExplainedRows:
    """It reads a column only when it is shown. Until then, an array is not even copied."""

    def __init__(self, schema: Schema, X: Any) -> None:
        self._checksum = _checksum(X)
        self.schema, self._X = schema, snapshot(X) if self._checksum is None else X

    def __reduce__(self) -> tuple[Any, ...]:
        return ExplainedRows, (self.schema, self._kept)  # without the reader

    @cached_property
    def _kept(self) -> Any:
        if self._checksum != _checksum(self._X):
            raise ValueError("X has changed since shap_values explained it. Pass that a copy.")
        return self._X if self._checksum is None else snapshot(self._X)

    @cached_property
    def _read(self) -> Callable[[int], Column]:
        return self.schema.column_reader(self._kept)

    @property
    def pandas_index(self) -> Any:
        return self._X.index if hasattr(self._X, "iloc") else None

    def is_ordered(self, j: int) -> bool:
        return self.schema.type(j) is not ColumnType.CATEGORY

    def has_levels(self, j: int) -> bool:
        return self.schema.levels(j) is not None or self.schema.type(j) is ColumnType.BOOLEAN

    def numbers(self, j: int) -> np.ndarray:
        """Floats in the column's order: levels by their positions, and NaN where none is known."""
        values, has_nat, code_keys = self.schema.spec(j).encode(self._read(j))
        if code_keys is not None:
            values, has_nat = code_keys[values.astype(np.intp) + 1], True
        is_unknown = has_nat and values == np.iinfo(np.int64).min
        return np.where(is_unknown, np.nan, values.astype(np.float64))

    def values(self, j: int, rows: Any = slice(None)) -> np.ndarray:
        """As objects, with None for missing and times in words. Unseen levels are kept."""
        column = self._read(j).take(rows)
        if isinstance(column, Plain) and column.unit is not None:
            spec = ColumnSpec(column.type, None, column.unit, column.zone)
            times = object_array([format_threshold(spec, time) for time in column.values.tolist()])
            return np.where(column.is_missing(), np.array(None), times)
        coded = as_coded(column)
        levels = [None if is_missing(level) else level for level in coded.levels.tolist()]
        return object_array([*levels, None])[coded.codes]

    def texts(self, j: int, rows: Any = slice(None)) -> list[str | None]:
        """The same in words."""
        return [None if value is None else _text(value) for value in self.values(j, rows)]

    def describe(self, j: int, row: int) -> str:
        """Such as "age = 37" or "ward is missing"."""
        name, (value,) = display(self.schema.name(j)), self.values(j, [row])
        if isinstance(value, float) and abs(value) < 1e7 and not self.has_levels(j):
            value = float(f"{value:.7g}")
        return f"{name} is missing" if value is None else f"{name} = {display(_text(value))}"


def _checksum(X: Any) -> int | None:
    if not isinstance(X, np.ndarray):
        return None
    blocks = np.array_split(X, 1 + X.nbytes // 2**18)
    return hash(tuple(zlib.crc32(block.tobytes()) for block in blocks))


def _text(value: Any) -> str:
    if not isinstance(value, float):
        return str(value)
    is_single = abs(value) < 1e6 and float(np.float32(value)) == value  # which needs fewer digits
    return str(np.float32(value) if is_single else value).removesuffix(".0")
