"""The values of the rows that are explained, as their table has them."""

from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from fasttree.data import Schema
from fasttree.data.column import Column
from fasttree.data.levels import as_coded
from fasttree.data.objects import is_missing
from fasttree.data.sources import snapshot
from fasttree.data.thresholds import time_zone
from fasttree_kernels.data.columns import MISSING

_BLOCK_ROWS = 1024


class _Block(NamedTuple):
    """Some rows of one column."""

    start: int
    codes: np.ndarray
    levels: Any  # an array or a pandas Index
    is_unknown: np.ndarray  # to the model's levels


class OwnValues:
    """A short table is read at once. A long one is copied, and read when its rows are shown."""

    def __init__(self, schema: Schema, X: Any, n_rows: int, used: np.ndarray) -> None:
        self._schema, self._X, self._n_rows = schema, snapshot(X), n_rows
        self._columns: dict[int, Column] = {}
        self._blocks: dict[int, _Block] = {}  # the last of each column
        if n_rows <= _BLOCK_ROWS:
            read, self._X = schema.column_reader(X), None
            self._blocks = {j: self._block(read(j), j, 0) for j in used.tolist()}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_columns": {}}

    def at(self, row: int, j: int) -> tuple[Any, bool]:
        """The value, or None if it is missing, and whether it is a level unseen in training."""
        start, place = row - row % _BLOCK_ROWS, row % _BLOCK_ROWS
        if (block := self._blocks.get(j)) is None or block.start != start:
            if j not in self._columns:
                self._columns[j] = self._schema.column_reader(self._X)(j)
            block = self._blocks[j] = self._block(self._columns[j], j, start)
        code = block.codes.item(place)
        if code < 0 or is_missing(value := block.levels[code : code + 1].tolist()[0]):
            return None, False
        if zone := self._schema.spec(j).zone:  # in which its thresholds are printed
            with suppress(AttributeError, KeyError, OSError, OverflowError, ValueError):
                value = value.astimezone(time_zone(zone))
        return value, block.is_unknown.item(place)

    def _block(self, column: Column, j: int, start: int) -> _Block:
        rows, spec = np.arange(start, min(start + _BLOCK_ROWS, self._n_rows)), self._schema.spec(j)
        column, is_unknown = column.take(rows), np.zeros(len(rows), np.bool_)
        codes, _, keys = spec.encode(column)
        if keys is not None:
            is_unknown = keys[codes.astype(np.intp) + 1] == MISSING
        coded = as_coded(column)
        return _Block(start, coded.codes, coded.levels, is_unknown)
