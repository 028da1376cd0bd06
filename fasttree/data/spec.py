"""What a fit learns about one column, and putting later data in the same terms."""

import operator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fasttree.data.column import (
    NAT,
    Coded,
    Column,
    ColumnType,
    Plain,
    list_values,
    merged_error,
)
from fasttree.data.levels import as_coded, distinct_levels, sort_levels, used_codes
from fasttree.data.matching import Kind, LevelKeys, is_rounded
from fasttree.data.objects import decode, first_unordered, is_missing
from fasttree.data.table import Encoded
from fasttree.data.times import NANOSECONDS, convert_unit, period_start
from fasttree.runtime.pickling import PicklesFields
from fasttree_kernels.data.columns import MISSING


@dataclass(frozen=True)
class ColumnSpec(PicklesFields):
    """A column's type, with its levels in key order, or its time unit and zone."""

    type: ColumnType
    levels: tuple[Any, ...] | None = None
    unit: str | None = None
    zone: str | None = None

    def encode(self, column: Column, exactly: bool = False) -> Encoded:
        """Times finer than the fitted unit are rounded up, or with `exactly`, refused."""
        if self.levels is not None:
            coded = as_coded(column)
            kind = _kind(column) if isinstance(column, Plain) else None
            keys = self.level_keys.look_up(coded.levels, coded.codes, kind)
            return Encoded(coded.codes, False, keys)
        plain = _as_plain(column, "Fix the value, or fit with the column in categorical_features.")
        if self.unit is None and plain.unit is None:
            return Encoded(plain.values, plain.has_nat)
        if self.unit and plain.unit and self.kind is _kind(plain):
            if self.kind is Kind.DURATION and self.zone != plain.zone:
                raise ValueError(
                    f"its times of day have the zone {plain.zone}, but had {self.zone} at fit. "
                    "Convert them to that."
                )
            size = NANOSECONDS[self.unit] // NANOSECONDS[plain.unit]
            if exactly and size > 1 and (plain.values[~plain.is_missing()] % size).any():
                raise ValueError(
                    f"it holds times finer than {self.unit!r}, its unit at fit. "
                    f"Round them to that, or fit with the unit {plain.unit!r}."
                )
            return Encoded(convert_unit(plain.values, plain.unit, self.unit), has_nat=True)
        if plain.is_missing().all():  # such a column has whichever dtype its library guessed
            return Encoded(np.broadcast_to(np.int64(NAT), len(plain.values)), has_nat=True)
        raise ValueError(
            f"it holds {_kind(plain).value}, but held {self.kind.value} at fit. "
            "Convert it to those."
        )

    @cached_property
    def kind(self) -> Kind:
        """Of a column without levels."""
        return _kind(self)

    @cached_property
    def level_keys(self) -> LevelKeys:
        return LevelKeys(self.levels or ())


NUMBER = ColumnSpec(ColumnType.NUMBER)
BOOLEAN = ColumnSpec(ColumnType.BOOLEAN)


def learn_column(column: Column, is_categorical: bool | None) -> tuple[ColumnSpec, Encoded]:
    """Find a training column's spec and encode it. With None, its dtype decides."""
    if is_categorical is None:
        is_categorical = isinstance(column, Coded) and not column.ordered
    if is_categorical:
        column = as_coded(column)
        levels, used = list_values(column.levels), used_codes(column).tolist()
        seen = sort_levels(distinct_levels([levels[code] for code in used]))
        spec = ColumnSpec(ColumnType.CATEGORY, tuple(seen))
        if len(seen) == len(used) and all(map(operator.is_, seen, map(levels.__getitem__, used))):
            return spec, Encoded(column.codes, False, _ascending_keys(used, len(levels)))
    elif isinstance(column, Coded) and column.ordered:
        if not column.is_order_known:
            raise ValueError(
                "its chunks declare orders that conflict, or that leave two levels' order open. "
                "Give them all one dictionary, or add the column to categorical_features."
            )
        spec = ColumnSpec(ColumnType.ORDERED, tuple(distinct_levels(column.levels.tolist())))
    else:
        column = _as_plain(column, "Fix the value, or add the column to categorical_features.")
        _require_distinct_numbers(column)
        if column.unit is not None:
            spec = ColumnSpec(column.type, None, column.unit, column.zone)
        else:
            spec = BOOLEAN if column.type is ColumnType.BOOLEAN else NUMBER
    return spec, spec.encode(column)


def _require_distinct_numbers(column: Plain) -> None:
    if column.exact is None or column.unit:
        return
    count = column.count_distinct
    if count and count() == len(np.unique(column.values[~column.is_missing()])):
        return
    given = column.exact()
    first_of: dict[float, Any] = {}
    for number in given.levels[used_codes(given)].tolist():
        if is_missing(number) or (first := first_of.setdefault(float(number), number)) == number:
            continue
        if is_rounded(first) or is_rounded(number):
            raise merged_error(first, number)


def _ascending_keys(used: list[int], n_levels: int) -> np.ndarray:
    """The key of each code from -1 on, where the used levels are in order already."""
    keys = np.full(n_levels + 1, MISSING)
    keys[1:][used if len(used) < n_levels else ...] = np.arange(len(used))
    return keys


def _as_plain(column: Column, fix: str) -> Plain:
    if isinstance(column, Plain):
        return column
    used = used_codes(column)
    levels = np.full(len(column.levels), None)
    levels[used] = np.fromiter(map(period_start, column.levels[used].tolist()), object, len(used))
    if (stray := first_unordered(levels)) is not None:
        raise ValueError(f"it is not categorical, but holds {stray!r}. {fix}")
    return decode(Coded(column.codes, levels))


def _kind(column: ColumnSpec | Plain) -> Kind:
    if column.unit is None:
        return Kind.NUMBER
    if column.type is ColumnType.DURATION:
        return Kind.DURATION
    return Kind.INSTANT if column.zone else Kind.TIME
