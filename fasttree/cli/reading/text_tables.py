"""A text file's or a worksheet's cells under their names, less the rows that are not data."""

import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial, reduce
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from fasttree.cli.reading.cells import is_blank
from fasttree.cli.reading.delimited import UnclosedQuoteError, row_blocks, split_cells, utf8_chunks
from fasttree.cli.reading.layout import (
    SAMPLE_ROWS,
    Rows,
    TextLayout,
    excerpt,
    find_layout,
    find_separator,
)
from fasttree.cli.reading.names import find_column, numbered, require_distinct
from fasttree.cli.reading.options import ReadOptions
from fasttree.cli.reading.totals import RECENT_ROWS, require_no_inner_totals, rows_of_totals

# Not "None" or "-", which are common classes.
_SHEET_ERRORS = "#n/a", "#div/0!", "#name?", "#null!", "#num!", "#ref!", "#value!"
_NO_TARGET = pa.array(["na", "n/a", "<na>", "nan", "null", "?", "\\n", *_SHEET_ERRORS])


class TextTable:
    """Its blocks of rows are functions, which split them and make the given bare cells null."""

    def __init__(
        self,
        blocks: Callable[[], Iterable[Callable[[Sequence[str]], pa.Table]]],
        layout: TextLayout,
        separator: str,
        options: ReadOptions,
    ) -> None:
        self._blocks, self._layout, self._options = blocks, layout, options
        self.separator = separator
        self._names = [name or numbered(j) for j, name in enumerate(layout.names)]
        require_distinct(self._names)
        target = options.target and find_column(self._names, options.target)
        self._target = target and self._names.index(target)

    @classmethod
    def of_file(cls, path: Path, options: ReadOptions) -> "TextTable":
        start = next(utf8_chunks(path, options.encoding))
        separator, rows = find_separator(start, options.expected)
        layout = find_layout(rows, options)

        def blocks() -> Iterator[Callable[[Sequence[str]], pa.Table]]:
            for text in row_blocks(utf8_chunks(path, options.encoding), separator):
                yield partial(split_cells, text, separator, layout.n_cells)

        return cls(blocks, layout, separator, options)

    @classmethod
    def of_rows(cls, rows: Rows, options: ReadOptions) -> "TextTable":
        layout = find_layout(rows[:SAMPLE_ROWS], options)

        def split(missing: Sequence[str]) -> pa.Table:
            columns = ([None if c in missing else c for c in cs] for cs in zip(*rows, strict=True))
            return pa.table({str(j): pa.array(cs, pa.string()) for j, cs in enumerate(columns)})

        return cls(lambda: [split], layout, ",", options)

    def tables(self) -> Iterator[pa.Table]:
        """Consecutive rows. The last ones are held back until it is clear that they are data."""
        if self._layout.units:
            note_left_out("units", excerpt(self._layout.units))
        held = first = pa.table(dict.fromkeys(self._names, pa.array([], pa.string())))
        for table in self._all_rows():
            held, first = pa.concat_tables([held, table]), first or table.take([0])
            if len(held) > RECENT_ROWS:
                yield held.slice(0, len(held) - RECENT_ROWS)
                held = held.slice(len(held) - RECENT_ROWS)
        n_data = len(held)
        if not self._options.all_rows:
            reading = self._all_rows, self.separator, self._options.decimal
            n_data -= rows_of_totals(held, *reading)
            require_no_inner_totals(pa.concat_tables([first, held[:n_data]]), *reading)
        for row in held.slice(n_data).to_pylist():
            note_left_out("totals", excerpt(list(row.values())))
        yield held.slice(0, n_data)

    def _all_rows(self) -> Iterator[pa.Table]:
        to_skip, n_rows, width = self._layout.rows_before_data, 0, len(self._names)
        try:
            for cells in _in_threads(self._split, self._blocks()):
                cells, to_skip = cells.slice(to_skip), max(0, to_skip - len(cells))
                if len(cells := self._without_repeated_header(self._without_blank_rows(cells))):
                    _check_row_lengths(cells, width, n_rows)
                    yield pa.table(cells.columns[:width], names=self._names)
                    n_rows += len(cells)
        except UnclosedQuoteError:
            raise ValueError(
                f"data row {n_rows + 1} has a quote that is not closed at the end of its cell"
            ) from None

    def _without_blank_rows(self, cells: pa.Table) -> pa.Table:
        """To `predict`, one with all its separators may be a row whose values are all missing."""
        blank, width = _matching_rows(cells, lambda _, column: is_blank(column)), len(self._names)
        if blank is None:
            return cells
        if self._options.target is None and width <= cells.num_columns:
            is_whole = pc.and_(blank, pc.is_valid(cells[width - 1]))
            if self._options.all_rows:
                blank = pc.and_not(blank, is_whole)
            elif pc.any(is_whole).as_py():
                note_left_out("empty cells", "it gets no prediction")
        return cells.filter(pc.invert(blank))

    def _without_repeated_header(self, cells: pa.Table) -> pa.Table:
        """Files that were joined end to end have one each."""
        names = self._layout.names
        if not 1 < len(names) <= cells.num_columns or not any(names) or self._options.all_rows:
            return cells

        def has_name(j: int, column: pa.ChunkedArray) -> pa.ChunkedArray:
            return pc.equal(pc.utf8_trim(column, " \N{BYTE ORDER MARK}"), names[j]).fill_null(False)

        if (is_header := _matching_rows(cells.select(range(len(names))), has_name)) is None:
            return cells
        note_left_out("names", excerpt(names))
        return cells.filter(pc.invert(is_header))

    def _split(self, split: Callable[[Sequence[str]], pa.Table]) -> pa.Table:
        """A target such as NA is emptied unless it is quoted, which only the parser can see."""
        cells, j = split(()), self._target
        if j is None or j >= cells.num_columns:
            return cells
        values = pc.unique(cells[j])
        marks = values.filter(pc.is_in(pc.ascii_lower(pc.utf8_trim_whitespace(values)), _NO_TARGET))
        if not len(marks):
            return cells
        is_mark = pc.and_(pc.is_valid(cells[j]), pc.is_null(split(marks.to_pylist())[j]))
        return cells.set_column(j, str(j), pc.if_else(is_mark, "", cells[j]))


def _in_threads(function: Callable[..., pa.Table], inputs: Iterable[object]) -> Iterator[pa.Table]:
    """In order, and only a few ahead. A failure of `inputs` comes after the results before it."""
    running: deque[Future[pa.Table]] = deque()
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        try:
            for each in inputs:
                running.append(pool.submit(function, each))
                if len(running) > pa.cpu_count():
                    yield running.popleft().result()
        except UnclosedQuoteError:
            yield from map(Future.result, running)
            raise
        yield from map(Future.result, running)


def note_left_out(kind: str, row: str) -> None:
    message = f"left out as a row of {kind}: {row}; if it is data, pass --all-rows"
    warnings.warn(message, stacklevel=1)


def _matching_rows(cells: pa.Table, matches: Callable[[int, Any], Any]) -> pa.ChunkedArray | None:
    """The rows in which every column matches, or None, mostly after a look at the first."""
    found = True
    for j, column in enumerate(cells):
        if not pc.any(found := pc.and_(found, matches(j, column))).as_py():
            return None
    return found


def _check_row_lengths(cells: pa.Table, width: int, rows_before: int) -> None:
    too_short = pc.is_null(cells[width - 1]) if width <= cells.num_columns else pa.array([True])
    spare = cells.columns[width:]
    too_long = pc.invert(reduce(pc.and_, map(is_blank, spare))) if spare else pa.array([False])
    for amount, wrong in (("fewer", too_short), ("more", too_long)):
        row = pc.index(wrong, True).as_py()
        if row >= 0:
            raise ValueError(
                f"data row {rows_before + row + 1}, which starts with "
                f"{cells.column(0)[row].as_py()!r}, has {amount} cells than the header's {width}"
            )
