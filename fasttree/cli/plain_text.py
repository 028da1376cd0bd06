"""A short cut for text files without quotes or uneven rows, which Arrow reads twice as fast."""

import mmap
from pathlib import Path

import pyarrow as pa
from pyarrow import csv

from fasttree.cli.layout import Layout

_BLOCK_BYTES = 2**22


def read_plain_cells(path: Path, layout: Layout) -> pa.Table | None:
    """Every cell as text, and a spare column; or None, for the reader that takes any file."""
    start = _start_of_plain_rows(path, layout.rows_before_data)
    if start is None:
        return None
    names = [f"c{position}" for position in range(layout.longest_row)]
    with pa.OSFile(str(path)) as file:
        file.seek(start)
        try:
            cells = csv.read_csv(
                file,
                csv.ReadOptions(column_names=names, block_size=_BLOCK_BYTES),
                csv.ParseOptions(delimiter=layout.separator, quote_char=False),
                csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
            )
        except pa.ArrowException:
            return None
    return cells.append_column("spare", pa.nulls(cells.num_rows, pa.string()))


def _start_of_plain_rows(path: Path, n_rows_before: int) -> int | None:
    """The first byte of the data, if each row before it is one line and no quote comes after."""
    with path.open("rb") as file:
        for _ in range(n_rows_before):
            line = file.readline().removesuffix(b"\r\n")
            if b"\r" in line or line.count(b'"') % 2:
                return None
        try:
            with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as contents:
                return file.tell() if contents.find(b'"', file.tell()) < 0 else None
        except OSError:  # not every file system can map
            return None
