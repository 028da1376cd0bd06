"""Read a Parquet, CSV or TSV file, gzipped or not, into a typed Arrow table.

Paths reach DuckDB as bound parameters and column names never do, so neither can become SQL.
"""

import glob
import gzip
import shutil
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from fasttree.cli.cells import decimal_mark, is_blank, text_column, typed_column
from fasttree.cli.layout import Layout, find_layout
from fasttree.cli.names import find_column

_GZIP, _PARQUET = b"\x1f\x8b", b"PAR1"

# No cell is read as null, so a null marks a row that ended early.
_READ_CELLS = """
    FROM read_csv($path, delim = $separator, skip = $skip, columns = $columns, parallel = $parallel,
        auto_detect = false, header = false, quote = '"', escape = '"', nullstr = chr(1),
        null_padding = true, compression = 'none', hive_partitioning = false)
"""


@dataclass(frozen=True)
class ReadOptions:
    """What a text file cannot say for itself."""

    encoding: str = "utf-8"
    decimal: str | None = None
    date_format: str | None = None
    categorical: Sequence[str] = ()


def read_table(path: Path, options: ReadOptions) -> pa.Table:
    """The file's table. Whatever could be misread raises a ValueError that names the fix."""
    with TemporaryDirectory() as scratch:
        try:
            table = _read(path, options, Path(scratch))
        except UnicodeError as error:
            raise ValueError(
                f"{path} is not {options.encoding} text: name its encoding, "
                "such as --encoding cp1252 or --encoding utf-16"
            ) from error
        except (OSError, EOFError, ValueError, duckdb.Error) as error:
            raise ValueError(f"{path}: {_reason(error)}") from error
    if not table.num_rows:
        raise ValueError(f"{path} has no rows")
    return table


def _reason(error: Exception) -> str:
    """The cause alone: DuckDB also quotes the row and the query, and lists its own options."""
    lines = str(error).partition("\n\n")[0].partition("Possible fixes")[0].splitlines()
    return getattr(error, "strerror", None) or ": ".join(lines[:1] + lines[1:][-1:])


def _read(path: Path, options: ReadOptions, scratch: Path) -> pa.Table:
    if path.exists() and not path.is_file():
        raise ValueError("not a regular file")
    if _starts_with(path, _GZIP):
        path = _unzipped(path, scratch / "unzipped")
    if _starts_with(path, _PARQUET):
        return _read_parquet(path, options)
    if options.encoding != "utf-8":
        path = _as_utf8(path, options.encoding, scratch / "utf-8")
    return _read_text(path, options, scratch)


def _starts_with(path: Path, magic: bytes) -> bool:
    with path.open("rb") as file:
        return file.read(len(magic)) == magic


def _unzipped(path: Path, copy: Path) -> Path:
    with gzip.open(path) as source, copy.open("wb") as target:
        shutil.copyfileobj(source, target)
    return copy


def _as_utf8(path: Path, encoding: str, copy: Path) -> Path:
    with path.open(encoding=encoding) as source, copy.open("w", encoding="utf-8") as target:
        shutil.copyfileobj(source, target)
    return copy


def _query(sql: str, path: Path, **parameters: object) -> pa.Table:
    # DuckDB would expand a name such as data[1].csv as a pattern.
    parameters["path"] = glob.escape(str(path.absolute()))
    with duckdb.connect() as connection:
        connection.execute("SET enable_progress_bar = false")
        return connection.sql(sql, params=parameters).to_arrow_table()


def _read_parquet(path: Path, options: ReadOptions) -> pa.Table:
    table = _query("FROM read_parquet($path, hive_partitioning = false)", path)
    categorical = _categorical_names(table, options)

    def wanted(field: pa.Field) -> pa.Field:
        if field.name in categorical:
            return field.with_type(pa.string())
        return field.with_type(pa.float64()) if pa.types.is_decimal(field.type) else field

    return table.cast(pa.schema(map(wanted, table.schema)))


def _categorical_names(table: pa.Table, options: ReadOptions) -> set[str]:
    return {find_column(table.column_names, name) for name in options.categorical}


def _read_text(path: Path, options: ReadOptions, scratch: Path) -> pa.Table:
    layout = find_layout(path)
    cells = _without_blank_rows(_read_cells(path, layout, scratch))
    _check_row_lengths(cells, len(layout.names))
    cells = _named(cells, layout.names)
    categorical = _categorical_names(cells, options)
    mark = options.decimal or decimal_mark(cells.drop_columns(list(categorical)), layout.separator)

    def convert(name: str) -> pa.ChunkedArray:
        if name in categorical:
            return text_column(cells[name])
        return typed_column(name, cells[name], mark, options.date_format)

    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        return pa.table(list(pool.map(convert, cells.column_names)), names=cells.column_names)


def _read_cells(path: Path, layout: Layout, scratch: Path) -> pa.Table:
    """Every cell as text, with spare columns for trailing separators."""
    settings = {
        "separator": layout.separator,
        "skip": layout.rows_before_data,
        "columns": {f"c{position}": "VARCHAR" for position in range(layout.longest_row + 1)},
    }
    with suppress(duckdb.Error):
        return _query(_READ_CELLS, path, parallel=True, **settings)
    # DuckDB refuses mixed line ends, and cannot pad rows in parallel around quoted line breaks.
    # Its lax mode is no way out: there an unclosed quote silently swallows the rows after it.
    uniform = _as_utf8(path, "utf-8", scratch / "uniform")
    return _query(_READ_CELLS, uniform, parallel=False, **settings)


def _without_blank_rows(cells: pa.Table) -> pa.Table:
    if not pc.any(is_blank(cells.column(0))).as_py():
        return cells
    return cells.filter(pc.invert(_all_blank(cells.columns)))


def _all_blank(columns: Sequence[pa.ChunkedArray]) -> pa.ChunkedArray:
    return reduce(pc.and_, map(is_blank, columns))


def _check_row_lengths(cells: pa.Table, width: int) -> None:
    too_short = pc.is_null(cells.column(width - 1))
    too_long = pc.invert(_all_blank(cells.columns[width:]))
    for amount, wrong in (("fewer", too_short), ("more", too_long)):
        row = pc.index(wrong, True).as_py()
        if row >= 0:
            raise ValueError(
                f"data row {row + 1}, which starts with {cells.column(0)[row].as_py()!r}, "
                f"has {amount} cells than the header's {width}"
            )


def _named(cells: pa.Table, names: Sequence[str]) -> pa.Table:
    """The columns under their names, less those that have neither a name nor a value."""
    columns = {}
    for position, (name, column) in enumerate(zip(names, cells.columns, strict=False), 1):
        if name in columns:
            raise ValueError(f"two columns are named {name!r}")
        if name or not pc.all(is_blank(column)).as_py():
            columns[name or f"column {position}"] = column
    return pa.table(columns)
