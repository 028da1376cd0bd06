"""A table as rows to learn from: its target, and the columns that may explain it."""

import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fasttree.cli.data import separate_target
from fasttree.cli.reading.cells import ColumnParser, decimal_mark
from fasttree.cli.reading.files import naming_file, read_batches, typed_table
from fasttree.cli.reading.names import find_column, is_unnamed
from fasttree.cli.reading.number_units import unit_of
from fasttree.cli.reading.options import ReadOptions
from fasttree.cli.reading.target import Target
from fasttree.cli.reading.text_tables import note_left_out
from fasttree.cli.reading.totals import ends_in_total

_ID_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|no\.?|nr\.?)|idx|index|row.?(n\w*|id)?|#|\.\.\.1|level_0)|.*[a-z]I[dD]"
    r"|(?i:(?!.*(aid|bid|cid|oid|lipid|valid|solid|fluid|quid|grid|humid)$)[a-z]{3,}id)"
)
# What R, data.table, Spark and SAS call a column of row numbers that had no name.
_MADE_UP_NAME = re.compile(r"X(\.\d+)?|V1|_c0|Obs")
# In fewer rows, it is no surprise that all values differ.
_LEAST_COUNTED, _LEAST_DISTINCT = 10, 20
_FIRST_ROWS = 1000
_SLACK = 0.05  # the share of rows that may be repeated, deleted or left without an ID


class Examples(NamedTuple):
    X: pa.Table
    target: Target
    units: dict[int, str] | None = None  # of the columns that show one

    @classmethod
    def of(cls, table: pa.Table, target: str | None) -> "Examples":
        name = find_column(table.column_names, target or "")
        X, values = separate_target(table, name)
        return cls(X, Target(name, values))

    def with_numbers(self, all_rows: bool) -> tuple[pa.Table, np.ndarray]:
        """For regression. In any format, a last target that sums the others would rule the fit."""
        y = self.target.numbers()
        if all_rows or not ends_in_total(y):
            return self.X, y
        note_left_out("totals", f"the last, where {self.target.name!r} is {y[-1]:.10g}")
        return self.X[:-1], y[:-1]


def read_examples(path: Path, options: ReadOptions) -> Examples:
    (batch,) = read_batches(path, options, None)
    with naming_file(path):
        table = typed_table(batch, options)
        X, target, _ = Examples.of(table.drop_columns(id_columns(table, options)), options.target)
    found = (unit_of(batch.table[name], X[name]) for name in X.column_names)
    units = {j: unit for j, unit in enumerate(found) if unit}
    as_text = {find_column(table.column_names, each) for each in options.categorical}
    if batch.separator is None or target.name in as_text:
        return Examples(X, target, units)
    mark = options.decimal or decimal_mark(batch.table.drop_columns(list(as_text)), batch.separator)
    return Examples(X, replace(target, parser=ColumnParser(target.name, mark, None)), units)


def id_columns(table: pa.Table, options: ReadOptions) -> list[str]:
    """Those that only tell the rows apart, and so say nothing of a new row. Each gets a note."""
    names = table.column_names
    target = find_column(names, options.target or "")
    kept = {target, *(find_column(names, name) for name in (*options.use, *options.categorical))}
    found = dict(_ids(table, [name for name in names if name not in kept], options))
    if len(found) == len(names) - 1:  # Then it is what the user wants to learn from.
        return []
    for name, reason in found.items():
        fix = f"to learn from it, pass --use {name!r}"
        warnings.warn(f"column {name!r} {reason}, and is left out; {fix}", stacklevel=1)
    return list(found)


def _ids(table: pa.Table, names: list[str], options: ReadOptions) -> Iterator[tuple[str, str]]:
    is_series = {"Y", "V2", "_c1"}.intersection(names)  # Then X is a coordinate, or V1 one of many.
    made_up = () if is_series else set(filter(_MADE_UP_NAME.fullmatch, names))
    for name in names:
        column = table[name]
        is_index = options.header is not False and is_unnamed(name)
        is_first = name == table.column_names[0]
        if column.null_count > _SLACK * len(column):
            continue
        if pa.types.is_floating(column.type):
            with suppress(pa.ArrowInvalid):  # As 1.0, or as R writes row 100,000: 1e+05.
                column = column[:_FIRST_ROWS].cast(pa.int64()) and column.cast(pa.int64())
        if pa.types.is_string(column.type):
            if (is_index or len(column) >= _LEAST_DISTINCT) and _nearly_all_differ(column):
                yield name, "differs in nearly every row, as an ID does"
        elif pa.types.is_integer(column.type) and (
            (is_index and (is_first or _nearly_all_differ(column)))
            or (_may_count_rows(name, column, is_first) and _nearly_all_differ(column))
            or (name in made_up and len(column) >= _LEAST_DISTINCT and _nearly_all_differ(column))
        ):
            yield name, "holds row numbers or IDs"


def _may_count_rows(name: str, column: pa.ChunkedArray, is_first: bool) -> bool:
    if _ID_NAME.fullmatch(name):
        return True
    least, most = pc.min_max(column).as_py().values()
    fills_its_range = most - least + 1 <= len(column) * (1 + _SLACK)
    return (is_first or least in (0, 1)) and fills_its_range and len(column) >= _LEAST_COUNTED


def _nearly_all_differ(column: pa.ChunkedArray) -> bool:
    parts = column[:_FIRST_ROWS], column
    return all(len(pc.unique(rows)) >= len(rows) * (1 - _SLACK) for rows in parts)
