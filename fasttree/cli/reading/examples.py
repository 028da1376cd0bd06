"""A table as rows to learn from: its target, and the columns that may explain it."""

import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from fasttree.cli.data import require_target, separate_target
from fasttree.cli.reading.cells import ColumnParser, decimal_mark
from fasttree.cli.reading.files import naming_file, read_batches, typed_table
from fasttree.cli.reading.names import find_column, is_unnamed
from fasttree.cli.reading.options import ReadOptions

_ID_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|no\.?|nr\.?)|idx|index|row.?(n\w*|id)?|#|\.\.\.1|level_0)|.*[a-z]I[dD]"
)
# In fewer rows, it is no surprise that all values differ.
_LEAST_COUNTED, _LEAST_DISTINCT = 10, 20
_FIRST_ROWS = 1000


@dataclass(frozen=True)
class Target:
    """The column to predict, as the file has it. Its use decides how text is read."""

    name: str
    values: pa.ChunkedArray
    parser: ColumnParser | None = None  # None if the file or --categorical gave its type

    def numbers(self) -> pa.ChunkedArray:
        """Null where a mark such as `-` stands for none. A word is an error."""
        return self.parser.parse("number", self.values, 0) if self.parser else self.values

    def labels(self) -> pa.ChunkedArray:
        """The classes as they were written: integers if those print the same, or else text."""
        if self.parser is None:
            return self.values
        written = pc.unique(self.values)
        with suppress(pa.ArrowInvalid):
            if written.cast(pa.int64()).cast(pa.string()) == written:
                return self.values.cast(pa.int64())
        try:
            numbers = self.numbers()
        except ValueError:
            return self.values
        if numbers.null_count < len(numbers) and len(pc.unique(numbers)) > 2:
            require_target(numbers, self.name)
        if _are_measurements(written, numbers):
            raise ValueError(
                f"the target {self.name!r} must hold classes, but has fractions; "
                f"if they are codes, pass --categorical {self.name!r}"
            )
        return self.values


def _are_measurements(written: pa.Array, numbers: pa.ChunkedArray) -> bool:
    """Codes give themselves away by a leading zero, or by two spellings of one number."""
    return (
        pa.types.is_floating(numbers.type)
        and pc.any(pc.not_equal(pc.floor(numbers), numbers)).as_py()
        and len(pc.unique(numbers)) == len(written)
        and not pc.any(pc.match_substring_regex(written, r"^0\d")).as_py()
    )


class Examples(NamedTuple):
    X: pa.Table
    target: Target


def read_examples(path: Path, options: ReadOptions) -> Examples:
    (batch,) = read_batches(path, options, None)
    with naming_file(path):
        table = typed_table(batch, options)
        name = find_column(table.column_names, options.target or "")
        X, values = separate_target(table.drop_columns(id_columns(table, options)), name)
    as_text = {find_column(table.column_names, each) for each in options.categorical}
    if batch.separator is None or name in as_text:
        return Examples(X, Target(name, values))
    mark = options.decimal or decimal_mark(batch.table.drop_columns(list(as_text)), batch.separator)
    return Examples(X, Target(name, values, ColumnParser(name, mark, None)))


def id_columns(table: pa.Table, options: ReadOptions) -> list[str]:
    """Those that only tell the rows apart, and so say nothing of a new row. Each gets a note."""
    names = table.column_names
    target = find_column(names, options.target or "")
    kept = {target, *(find_column(names, name) for name in (*options.used, *options.categorical))}
    found = dict(_ids(table, [name for name in names if name not in kept], options))
    if len(found) == len(names) - 1:  # Then it is what the user wants to learn from.
        return []
    for name, reason in found.items():
        fix = f"to learn from it, pass --use {name!r}"
        warnings.warn(f"column {name!r} {reason}, and is left out; {fix}", stacklevel=1)
    return list(found)


def _ids(table: pa.Table, names: list[str], options: ReadOptions) -> Iterator[tuple[str, str]]:
    for name in names:
        column = table[name]
        is_index = options.header is not False and is_unnamed(name)
        is_first = name == table.column_names[0]
        if column.null_count:
            continue
        if pa.types.is_string(column.type):
            if (is_index or len(column) >= _LEAST_DISTINCT) and _all_differ(column):
                yield name, "differs in every row, as an ID does"
        elif pa.types.is_integer(column.type) and (
            (is_index and (is_first or _all_differ(column)))
            or (_may_count_rows(name, column, is_first) and _all_differ(column))
        ):
            yield name, "holds row numbers or IDs"


def _may_count_rows(name: str, column: pa.ChunkedArray, is_first: bool) -> bool:
    if _ID_NAME.fullmatch(name):
        return True
    least, most = pc.min_max(column).as_py().values()
    return (is_first or least in (0, 1)) and most - least + 1 == len(column) >= _LEAST_COUNTED


def _all_differ(column: pa.ChunkedArray) -> bool:
    return all(len(pc.unique(rows)) == len(rows) for rows in (column[:_FIRST_ROWS], column))
