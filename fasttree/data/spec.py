"""What a fit learns about one column, and putting later data in the same terms."""

import itertools
import weakref
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fasttree.data.column import NAT, Coded, Column, ColumnType, Plain
from fasttree.data.levels import as_coded, distinct_levels, sort_levels, used_codes
from fasttree.data.objects import decode, first_unordered
from fasttree.data.table import Encoded
from fasttree.data.times import convert_unit
from fasttree_kernels.data.columns import MISSING


@dataclass(frozen=True)
class ColumnSpec:
    """A column's type, with its levels in key order, or its time unit and zone."""

    type: ColumnType
    levels: tuple[Any, ...] | None = None
    unit: str | None = None
    zone: str | None = None

    def encode(self, column: Column) -> Encoded:
        if self.levels is not None:
            coded = as_coded(column)
            return Encoded(coded.codes, False, self._level_keys.look_up(coded.levels))
        plain = _as_plain(column, "Fix the value, or fit with the column in categorical_features.")
        if self.unit is None and plain.unit is None:
            return Encoded(plain.values, plain.has_nat)
        if self.unit and plain.unit and _meaning(self) == _meaning(plain):
            return Encoded(convert_unit(plain.values, plain.unit, self.unit), has_nat=True)
        if plain.is_missing().all():  # such a column has whichever dtype its library guessed
            return Encoded(np.broadcast_to(np.int64(NAT), len(plain.values)), has_nat=True)
        raise ValueError(
            f"it holds {_meaning(plain)}, but held {_meaning(self)} at fit. Convert it to those."
        )

    @cached_property
    def _level_keys(self) -> "_LevelKeys":
        return _LevelKeys(self.levels or ())

    def __reduce__(self) -> tuple[Any, ...]:
        return ColumnSpec, (self.type, self.levels, self.unit, self.zone)  # without the cache


NUMBER = ColumnSpec(ColumnType.NUMBER)
BOOLEAN = ColumnSpec(ColumnType.BOOLEAN)


class _LevelKeys:
    """Matches a column's levels to the fitted ones, by value."""

    def __init__(self, fitted: tuple[Any, ...]) -> None:
        self._key_of = dict(zip(fitted, itertools.count()))
        self._last: tuple[weakref.ref, np.ndarray] | None = None

    def look_up(self, levels: Any) -> np.ndarray:
        # The slices of a pandas frame share one immutable index of categories.
        last = self._last
        if last is not None and last[0]() is levels:
            return last[1]
        keys = map(self._key_of.get, [None, *levels.tolist()], itertools.repeat(MISSING))
        code_keys = np.fromiter(keys, np.int64, len(levels) + 1)
        self._last = weakref.ref(levels), code_keys
        return code_keys


def learn_column(column: Column, is_categorical: bool | None) -> tuple[ColumnSpec, Encoded]:
    """Find a training column's spec and encode it. With None, its dtype decides."""
    if is_categorical is None:
        is_categorical = isinstance(column, Coded) and not column.ordered
    if is_categorical:
        column = as_coded(column)
        levels = column.levels.tolist()
        seen = distinct_levels([levels[code] for code in used_codes(column).tolist()])
        spec = ColumnSpec(ColumnType.CATEGORY, tuple(sort_levels(seen)))
    elif isinstance(column, Coded) and column.ordered:
        spec = ColumnSpec(ColumnType.ORDERED, tuple(distinct_levels(column.levels.tolist())))
    else:
        column = _as_plain(column, "Fix the value, or add the column to categorical_features.")
        if column.unit is not None:
            spec = ColumnSpec(column.type, None, column.unit, column.zone)
        else:
            spec = BOOLEAN if column.type is ColumnType.BOOLEAN else NUMBER
    return spec, spec.encode(column)


def _as_plain(column: Column, fix: str) -> Plain:
    if isinstance(column, Plain):
        return column
    used = used_codes(column)
    levels = np.full(len(column.levels), None)
    levels[used] = np.fromiter(column.levels[used].tolist(), object, len(used))
    if (stray := first_unordered(levels)) is not None:
        raise ValueError(f"it is not categorical, but holds {stray!r}. {fix}")
    return decode(Coded(column.codes, levels))


def _meaning(column: ColumnSpec | Plain) -> str:
    """Columns can be compared where this is the same."""
    if column.unit is None:
        return "numbers"
    if column.type is ColumnType.DURATION:
        return "durations"
    return "times with a time zone" if column.zone else "dates or times without a time zone"
