"""Tell from a table's first rows what separates its cells, and which row is its header."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest

from fasttree.cli.reading.cells import MISSING_MARKS
from fasttree.cli.reading.delimited import sample_rows
from fasttree.cli.reading.names import folded
from fasttree.cli.reading.options import ReadOptions

SAMPLE_ROWS = 200
_TELLING_ROWS = 50  # of what a column holds
# The comma is last, so that it loses a tie: it may be a decimal mark in a file split by another.
_SEPARATORS = "\t;|,"
_FIGURES = re.compile(r"[-+−$€£¥ ]*[.,]?\d([-+\d.,:/'\s]|[eT][-+]?\d)*[$€£¥%Z]?")  # noqa: RUF001
_BRACKETED = re.compile(r"\(.*\)|\[.*\]")
_FIRST_LINES = re.compile(rb"(?:[^\r\n]*+(?:\r\n?|\n|\Z)){%d}" % SAMPLE_ROWS)

Rows = list[list[str]]


@dataclass(frozen=True)
class TextLayout:
    """Where the table is, and what its columns are called. A name may be empty."""

    names: list[str]
    rows_before_data: int
    n_cells: int  # in most rows, with those that trailing separators make
    units: list[str] | None = None  # a row under the header, which is not data


def find_separator(start: bytes, expected: Sequence[str]) -> tuple[str, Rows]:
    """The separator, and the first rows as it splits them."""
    lines = next(_FIRST_LINES.finditer(start))[0]
    if b"\0" in lines:
        raise ValueError("it holds NUL bytes: it is no table, or it needs --encoding utf-16")
    if not lines.strip():
        raise ValueError("the file is empty")
    lines = lines.decode(errors="ignore").encode()  # It may end within a letter.
    splits = {separator: sample_rows(lines, separator) for separator in _SEPARATORS}
    found = {each: max(name_counts(rows, expected)) for each, rows in splits.items()}
    best = max(splits, key=lambda each: (found[each], _regularity(splits[each])))
    # Spaces also stand within cells, so they are the last resort.
    if found[best] < max(1, len(expected)):
        rows, is_split = sample_rows(lines, " "), 2 * _regularity(splits[best]) > len(splits[best])
        is_regular = not (found[best] or is_split) and _regularity(rows) >= max(2, len(rows) - 1)
        if is_regular or max(name_counts(rows, expected)) > found[best]:
            return " ", rows
    return best, splits[best]


def _regularity(rows: Rows) -> int:
    """How many rows share one length of two cells or more."""
    return max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0)


def name_counts(rows: Rows, expected: Sequence[str]) -> list[int]:
    """How many of the expected names each row holds."""
    names = set(map(folded, expected))
    spellings = {cell for cell in set().union(*rows) if folded(cell) in names} if names else ()
    found = [[(j, cell) for j, cell in enumerate(row) if cell in spellings] for row in rows]
    # A name stands once in its column; a value may not.
    counts = Counter(chain.from_iterable(found))
    return [sum(counts[each] == 1 or i == 0 for each in own) for i, own in enumerate(found)]


def find_layout(rows: Rows, options: ReadOptions) -> TextLayout:
    if not any(map(any, rows)):
        raise ValueError("the file is empty")
    n_cells = _commonest([len(row) for row in rows if any(row)])
    if options.header is False:
        first = next(i for i, row in enumerate(rows) if any(row) and len(row) >= n_cells)
        return TextLayout([""] * n_cells, first, n_cells)
    header = _header_position(rows, options.expected)
    below = [i for i in range(header + 1, len(rows)) if any(rows[i])]
    names, data = rows[header], [rows[i] for i in below]
    if _has_row_names(names, data):
        names = ["", *names]
    names = _without_trailing_blanks(names)
    if options.header is None and _is_data(names, data, options.expected):
        raise ValueError(
            f"the first row, {excerpt(names)}, looks like data; pass --no-header if it is, "
            "or --header if it names the columns"
        )
    if not options.all_rows and len(data) > 1 and _is_units(data[0], data[1:]):
        return TextLayout(names, below[0] + 1, n_cells, data[0])
    return TextLayout(names, header + 1, n_cells)


def excerpt(row: Sequence[str]) -> str:
    cells = [repr(cell[:30]) for cell in row if cell]
    return " ".join(cells[:4] + ["..."] * (len(cells) > 4))


def _commonest(lengths: list[int]) -> int:
    counts = Counter(lengths)
    return max(counts, key=lambda length: (counts[length], length))


def _header_position(rows: Rows, expected: Sequence[str]) -> int:
    """The first row with the expected names that spans the table, which a title does not."""
    widths = [len(_without_trailing_blanks(row)) for row in rows]
    usual, matches = _commonest(list(filter(None, widths))), name_counts(rows, expected)

    def merit(i: int) -> tuple[int, bool]:
        if widths[i] == usual - 1:
            return matches[i], _has_row_names(rows[i], list(filter(any, rows[i + 1 :])))
        return matches[i], widths[i] >= usual and 2 * sum(map(bool, rows[i])) >= usual + (usual > 2)

    return max(range(len(rows)), key=merit)


def _without_trailing_blanks(row: list[str]) -> list[str]:
    return row[: max((position for position, cell in enumerate(row, 1) if cell), default=0)]


def _has_row_names(header: list[str], data: Rows) -> bool:
    """R's write.table starts each row with its name, and gives those no cell in the header."""
    whole = data[:-1] or data  # The sample may end within its last row.
    return (
        all(header)
        and all(len(row) == len(header) + 1 for row in whole)
        and any(row[-1] for row in whole)
        and len({row[0] for row in data}) == len(data)
        and not _names_figures(data[0], data[1:])  # or else `header` is a title
    )


def _by_column(row: list[str], data: Rows) -> Iterator[tuple[str, list[str], bool]]:
    """Each known cell of the row, those below it, and whether they are numbers or dates."""
    for cell, *column in zip_longest(row, *data[:_TELLING_ROWS], fillvalue=""):
        if _is_known(cell):
            known = list(filter(_is_known, column))
            yield cell, known, bool(known) and all(map(_FIGURES.fullmatch, known[:-1] or known))


def _is_known(cell: str) -> bool:
    return bool(cell) and cell.lower() not in MISSING_MARKS


def _names_figures(row: list[str], data: Rows) -> int:
    """How many of the row's cells are words over numbers or dates."""
    cells = _by_column(row, data)
    return sum(figures and not _FIGURES.fullmatch(cell) for cell, _, figures in cells)


def _is_data(row: list[str], data: Rows, expected: Sequence[str]) -> bool:
    if _names_figures(row, data):
        return False
    cells, names = list(_by_column(row, data)), set(map(folded, expected))
    if any(folded(cell) in names and cell not in below for cell, below, _ in cells):
        return False
    figures = list(filter(_FIGURES.fullmatch, row))
    if len(figures) > 2 and figures == list(map(str, range(len(figures)))):
        return False  # as pandas names an array's columns
    n_repeated = sum(cell in below for cell, below, _ in cells)
    return bool(figures) or 2 * n_repeated > len(cells)


def _is_units(row: list[str], data: Rows) -> bool:
    """One word over numbers, in an otherwise ordinary row, is a stray and no unit."""
    if set("".join(row)) == {"-"}:  # for "no unit"
        return len(row) > 1
    cells = list(_by_column(row, data))
    if any(_FIGURES.fullmatch(cell) or cell in below for cell, below, _ in cells):
        return False
    n_units = sum(figures or bool(_BRACKETED.fullmatch(cell)) for cell, _, figures in cells)
    return n_units > 1 or n_units == len(cells) == 1 < len(row)
