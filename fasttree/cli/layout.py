"""Find the separator and the header of a text table.

DuckDB's sniffer takes a title row for the header, or for proof of a single column, without a word.
"""

import csv
from collections import Counter
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

# The comma is last, so that it loses a tie: it may be a decimal mark in a file split by another.
_SEPARATORS = "\t;|,"
_SAMPLE_LINES = 200
_MOST_SPARE_CELLS = 16_384  # a spreadsheet's width; DuckDB stalls on many more columns


@dataclass(frozen=True)
class Layout:
    """Where a file's table is, and what its columns are called."""

    separator: str
    rows_before_data: int
    names: list[str]
    longest_row: int


def find_layout(path: Path) -> Layout:
    """The layout that the first lines of a UTF-8 file show."""
    with path.open(encoding="utf-8-sig") as file:
        lines = list(islice(file, _SAMPLE_LINES))
    if any("\0" in line for line in lines):
        raise ValueError("it holds NUL bytes: not CSV or Parquet, or it needs --encoding utf-16-le")
    if not any(line.strip() for line in lines):
        raise ValueError("the file is empty")
    splits = {separator: _split(lines, separator) for separator in _SEPARATORS}
    separator = max(splits, key=lambda candidate: _regularity(splits[candidate]))
    rows = splits[separator]
    header = _header_position(rows)
    names, longest = _without_trailing_blanks(rows[header]), max(map(len, rows))
    if longest > len(names) + _MOST_SPARE_CELLS:
        raise ValueError(f"a row has {longest:,} cells, and the header has {len(names):,}")
    return Layout(separator, header + 1, names, longest)


def _split(lines: list[str], separator: str) -> list[list[str]]:
    rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    return [[cell.strip() for cell in row] for row in rows]


def _regularity(rows: list[list[str]]) -> int:
    """How many rows share one length of two cells or more."""
    return max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0)


def _header_position(rows: list[list[str]]) -> int:
    """The first row that spans the table and is mostly filled, which a title is not."""
    widths = [len(_without_trailing_blanks(row)) for row in rows]
    counts = Counter(filter(None, widths))
    usual = max(counts, key=lambda width: (counts[width], width), default=0)
    for position, row in enumerate(rows):
        if widths[position] >= usual and 2 * sum(map(bool, row)) > usual:
            return position
    raise ValueError("found no row of column names")


def _without_trailing_blanks(row: list[str]) -> list[str]:
    return row[: max((position for position, cell in enumerate(row, 1) if cell), default=0)]
