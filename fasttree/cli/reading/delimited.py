"""Split delimited text into cells, with Arrow's CSV parser.

Arrow wants rows of one length, takes a quote only at the very start of a cell, and lets an unclosed
one swallow the rows after it. So it gets blocks of whole rows whose quotes were checked.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

BLOCK_BYTES = 2**22
_MOST_ROW_BYTES = 2**26
_MOST_SPARE_CELLS = 16_384  # a spreadsheet's width
_OPEN_QUOTE = r'"[^"]*+(?:""[^"]*+)*+'  # with all that it holds


class UnclosedQuoteError(ValueError):
    """In the row after the last whole block."""


def utf8_chunks(path: Path, encoding: str) -> Iterator[bytes]:
    with path.open("rb") as file:
        stream = pa.transcoding_input_stream(pa.PythonFile(file, "r"), encoding, "utf-8")
        yield stream.read(BLOCK_BYTES).removeprefix("\N{BYTE ORDER MARK}".encode())
        yield from iter(lambda: stream.read(BLOCK_BYTES), b"")


def row_blocks(chunks: Iterator[bytes], separator: str) -> Iterator[memoryview]:
    """The same text, cut between rows."""
    edge = rf"{separator}\r\n"
    closed = rf'{_OPEN_QUOTE}"(?= *[{edge}])'
    sound = re.compile(rf'[^"]*+(?:(?:(?<=[^{edge}])"|{closed})[^"]*+)*+'.encode())
    rest = b""
    for chunk in chain(chunks, [b"\n"]):
        text = rest + chunk
        end = _last_line_end(text, len(text))
        if separator == " " or (b'"' in text and not _quotes_pair_up(text, end, separator)):
            text = without_padding(text, separator)
            end = _last_line_end(text, len(text))
            while (found := sound.match(text, 0, end)) and found.end() < end:
                end = _last_line_end(text, found.end())
        if end:
            yield memoryview(text)[:end]
        if len(rest := text[end:]) > _MOST_ROW_BYTES:
            break
    if rest:
        raise UnclosedQuoteError


def _quotes_pair_up(text: bytes, end: int, separator: str) -> bool:
    """Whether they open and close cells by turns, as in most files. It is a quick test."""
    codes = np.frombuffer(text, np.uint8, end)
    quotes = np.flatnonzero(codes == ord('"'))
    outside = codes[quotes[::2] - 1].tobytes() + codes[quotes[1::2] + 1].tobytes()
    return len(quotes) % 2 == 0 and not outside.translate(None, f'{separator}\r\n"'.encode())


def _last_line_end(text: bytes, stop: int) -> int:
    feed = text.rfind(b"\n", 0, stop) + 1
    return max(feed, text.rfind(b"\r", feed, stop) + 1)


def without_padding(text: bytes, separator: str) -> bytes:
    """Less the spaces that would hide a quote or, between columns, count as empty cells."""
    quoted = rf'({_OPEN_QUOTE}"?)'
    if separator == " ":
        padding = rf"(?<!\S){quoted}|(?<![^\r\n]) +| +(?=[ \r\n])"
    elif b'"' in text and b' "' in text:
        padding = rf"(?<![^{separator}\r\n]) *{quoted}"
    else:
        return text
    return re.sub(padding.encode(), rb"\1", text)


def split_cells(
    text: bytes | memoryview, separator: str, width: int, missing: Sequence[str] = ()
) -> pa.Table:
    """Every cell as text, in `width` columns or more. Null where a row has ended.

    The cells in `missing` are null too, unless they are quoted.
    """
    uneven: dict[int, list[csv.InvalidRow]] = defaultdict(list)

    def set_aside(row: csv.InvalidRow) -> str:
        uneven[row.actual_columns].append(row)
        return "skip"

    def parse(text: bytes | memoryview, width: int, handler: object = None) -> pa.Table:
        names = list(map(str, range(width)))
        return csv.read_csv(
            pa.BufferReader(text),
            csv.ReadOptions(column_names=names, use_threads=False, block_size=len(text) + 1),
            csv.ParseOptions(
                delimiter=separator, newlines_in_values=True, invalid_row_handler=handler
            ),
            csv.ConvertOptions(
                check_utf8=False,
                column_types=dict.fromkeys(names, pa.string()),
                null_values=missing,
                strings_can_be_null=bool(missing),
                quoted_strings_can_be_null=False,
            ),
        )

    if np.frombuffer(text, np.uint8).max() > 0x7F:
        str(text, "utf-8")  # raises here what Arrow could not raise from its handler
    tables = [parse(text, width, set_aside)]
    if not uneven:
        return tables[0]
    if max(uneven) > width + _MOST_SPARE_CELLS:
        raise ValueError(f"a row has {max(uneven):,} cells, and most have {width:,}")
    for length, rows in uneven.items():
        tables.append(parse("".join(f"{row.text}\n" for row in rows).encode(), length))
    cells = pa.concat_tables(tables, promote_options="default")
    places = [row.number - 1 for rows in uneven.values() for row in rows]
    return cells.take(np.argsort(np.r_[np.delete(np.arange(len(cells)), places), places]))


def sample_rows(lines: bytes, separator: str) -> list[list[str]]:
    """The rows of a few lines, each at its own length."""
    lines = without_padding(lines + b"\n", separator)
    counts = sorted(line.count(separator.encode()) for line in lines.splitlines() if line)
    columns = split_cells(lines, separator, 1 + counts[len(counts) // 2]).to_pydict().values()
    rows = zip(*columns, strict=True)
    return [[cell.strip() for cell in row if cell is not None] for row in rows]
