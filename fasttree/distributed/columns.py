"""One set of columns for all partitions, whose own levels, time units and dtypes may differ."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fasttree.data import ColumnSpec, ColumnType, Schema
from fasttree.data.column import EXACT_FLOAT_LIMIT, NAT, magnitude
from fasttree.data.key_spaces import key_spaces
from fasttree.data.levels import sort_levels
from fasttree.data.table import Arrays, Encoded
from fasttree.data.times import NANOSECONDS
from fasttree.model.tree import narrowed
from fasttree_kernels.data.columns import MISSING
from fasttree_kernels.data.midpoints import FLOAT, SIGNED, UNSIGNED

_DTYPES = {FLOAT: np.float64, SIGNED: np.int64, UNSIGNED: np.uint64}


class Seen(NamedTuple):
    """What some partitions show of the columns."""

    schema: Schema
    has_space: np.ndarray  # [key space, column]
    largest: np.ndarray  # by column, the magnitude of its integers
    is_always_categorical: np.ndarray

    @classmethod
    def of(cls, schema: Schema, arrays: Arrays) -> "Seen":
        has_space = key_spaces(schema.describe(arrays).columns) == np.c_[list(_DTYPES)]
        largest = np.zeros(schema.n_columns, np.uint64)
        for j, (values, has_nat, _) in arrays.encoded.items():
            if j not in schema.specs and values.dtype.kind in "iu" and values.itemsize == 8:
                largest[j] = magnitude(values[values != NAT] if has_nat else values)
        return cls(schema, has_space, largest, schema.n_levels > 0)

    @classmethod
    def join(cls, parts: list["Seen"]) -> "Seen":
        schemas, has_space, largest, is_categorical = zip(*parts, strict=True)
        first = schemas[0]
        if len({(other.n_columns, other.names) for other in schemas}) > 1:
            raise ValueError("The partitions of X have different columns. Give them all the same.")
        specs = {
            j: _join_specs(first.name(j), [other.specs[j] for other in schemas if j in other.specs])
            for j in sorted(set().union(*(other.specs for other in schemas)))
        }
        arrays = np.any(has_space, 0), np.max(largest, 0), np.all(is_categorical, 0)
        return cls(replace(first, specs=specs), *arrays)

    @property
    def spaces(self) -> np.ndarray:
        """As in one table: integers turn into floats beside them, unless that would round them."""
        needs_int64 = (self.largest > EXACT_FLOAT_LIMIT) & (self.largest < 2**63)
        is_agreed = self.has_space.sum(axis=0) == 1
        spaces = np.where(is_agreed, self.has_space.argmax(axis=0), SIGNED * needs_int64)
        spaces[[j for j, spec in self.schema.specs.items() if spec.unit or spec.levels]] = SIGNED
        return spaces

    def encode(self, X: object) -> Arrays:
        """A partition, with keys that mean the same as in any other."""
        arrays, spaces = self.schema.encode(X, np.arange(self.schema.n_columns)), self.spaces
        own_spaces = key_spaces(self.schema.describe(arrays).columns)
        for j in np.flatnonzero(own_spaces != spaces).tolist():
            column = arrays.encoded.get(j) or Encoded(arrays.numbers[:, j])
            if column.code_keys is None:
                arrays.encoded[j] = _in_space(column, spaces[j], self.schema.name(j))
        return arrays

    def no_rows(self) -> Arrays:
        empty = {j: Encoded(np.zeros(0, _DTYPES[space])) for j, space in enumerate(self.spaces)}
        return Arrays(0, len(empty), None, empty)


def _join_specs(name: str, specs: list[ColumnSpec]) -> ColumnSpec:
    """Partitions where the column holds plain numbers, or is all missing, have no say."""
    if categories := [spec for spec in specs if spec.type is ColumnType.CATEGORY]:
        levels = dict.fromkeys(level for spec in categories for level in spec.levels or ())
        return replace(categories[0], levels=tuple(sort_levels(list(levels))))
    if all(spec.unit for spec in specs):
        return min(specs, key=lambda spec: NANOSECONDS[str(spec.unit)])
    if any(spec != specs[0] for spec in specs):
        raise ValueError(
            f"Column {name!r} has different types, or different ordered categories, in different "
            "partitions. Give it one dtype with astype."
        )
    return specs[0]


def _in_space(column: Encoded, space: int, name: str) -> Encoded:
    values = column.values
    is_missing = values == NAT if column.has_nat else np.isnan(values)
    if space == FLOAT:
        return Encoded(np.where(is_missing, np.nan, values.astype(np.float64)))
    known = np.where(is_missing, 0, values)
    if not ((known == np.floor(known)) & (np.abs(known) < 2**63)).all():
        raise ValueError(
            f"Column {name!r} has fractions in some partitions, and in others integers that "
            "float64 would round. Give it one dtype with astype."
        )
    return Encoded(np.where(is_missing, NAT, known.astype(np.int64)), has_nat=True)


def take_rows(arrays: Arrays, rows: np.ndarray) -> Arrays:
    """A copy of some rows, whose codes are the same as in any other partition."""
    encoded = {}
    for j, (values, has_nat, code_keys) in arrays.encoded.items():
        if code_keys is None:
            encoded[j] = Encoded(values.take(rows), has_nat)
        else:  # code 0 stands for missing, and so does -1
            codes = narrowed(np.roll(np.maximum(code_keys, -1) + 1, -1))[values.take(rows)]
            encoded[j] = Encoded(codes, False, np.zeros(0, np.int64))
    numbers = None if arrays.numbers is None else arrays.numbers.take(rows, axis=0)
    return Arrays(len(rows), arrays.n_columns, numbers, encoded)


def join_rows(parts: list[Arrays]) -> Arrays:
    """The results of `take_rows`, end to end."""
    encoded = {}
    for j in set().union(*(part.encoded for part in parts)):
        pieces = [part.encoded.get(j) or Encoded(part.numbers[:, j]) for part in parts]
        values = np.concatenate([piece.values for piece in pieces])
        code_keys = None
        if pieces[0].code_keys is not None:
            code_keys = np.append([MISSING, MISSING], np.arange(values.max(initial=0)))
        encoded[j] = Encoded(values, any(piece.has_nat for piece in pieces), code_keys)
    numbers = None
    if parts[0].numbers is not None:
        numbers = np.concatenate([part.numbers for part in parts])
    return Arrays(sum(part.n_rows for part in parts), parts[0].n_columns, numbers, encoded)
