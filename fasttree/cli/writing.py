"""Write batches of rows as CSV, TSV or Parquet."""

import sys
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv, parquet

from fasttree.runtime.files import replacing

_SEPARATORS = {".csv": ",", ".tsv": "\t"}
_FORMULA = r"^(\s*[-+=@]|[\t\r])"
_HARMLESS = r"^[-+](\d+([.,]\d+)?)?$"  # Labels such as + and -1.


def write_tables(tables: Iterator[pa.Table], path: Path | None) -> None:
    """Write in the format that the path's suffix names, or else CSV to standard output."""
    if path is None:
        _write_text(tables, sys.stdout.buffer, ",")
        return
    suffix = path.suffix.lower()
    if suffix not in (*_SEPARATORS, ".parquet"):
        raise ValueError(f"{path}: the name must end in .csv, .tsv or .parquet")
    with replacing(path) as temporary, temporary.open("wb") as file:
        if suffix in _SEPARATORS:
            _write_text(tables, file, _SEPARATORS[suffix])
        else:
            _write_parquet(tables, file)


def _write_parquet(tables: Iterator[pa.Table], file: BinaryIO) -> None:
    first = next(tables)
    with parquet.ParquetWriter(file, first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table)


def _write_text(tables: Iterable[pa.Table], file: BinaryIO, separator: str) -> None:
    for number, table in enumerate(tables):
        names = _inert(pa.array(table.column_names)).to_pylist()
        options = csv.WriteOptions(include_header=number == 0, delimiter=separator)
        csv.write_csv(pa.table(list(map(_inert, table.columns)), names=names), file, options)


def _inert(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if not pa.types.is_string(column.type):
        return column
    runs = pc.and_not(*(pc.match_substring_regex(column, each) for each in (_FORMULA, _HARMLESS)))
    return pc.if_else(runs, pc.binary_join_element_wise("'", column, ""), column)
