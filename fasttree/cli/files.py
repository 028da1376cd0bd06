"""Read a Parquet, CSV or TSV file, gzipped or not, as one typed table or in batches.

Paths reach DuckDB as bound parameters and column names never do, so neither can become SQL.
"""

import csv
import glob
import gzip
import re
import shutil
import zlib
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet

from fasttree.cli.cells import ColumnParser, decimal_mark, is_blank, level_column
from fasttree.cli.layout import Layout, find_layout
from fasttree.cli.names import find_column
from fasttree.cli.plain_text import read_plain_cells
from fasttree.runtime.limits import require_memory

_GZIP, _PARQUET = b"\x1f\x8b", b"PAR1"

# No cell is read as null, so a null marks a row that ended early.
_READ_CELLS = """
    FROM read_csv($path, delim = $separator, skip = $skip, columns = $columns, parallel = $parallel,
        auto_detect = false, header = false, quote = '"', escape = '"', nullstr = chr(1),
        null_padding = true, compression = 'none', hive_partitioning = false)
"""
_READ_PARQUET = "FROM read_parquet($path, hive_partitioning = false)"
_ROW_NUMBER = "file_row_number"  # DuckDB skips the row groups that a condition on it rules out
_UNNAMED_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")  # of pandas and Dask


@dataclass(frozen=True)
class ReadOptions:
    """What a text file cannot say for itself."""

    encoding: str = "utf-8"
    decimal: str | None = None
    date_format: str | None = None
    categorical: Sequence[str] = ()
    ignored: Sequence[str] = ()


@dataclass(frozen=True)
class Batch:
    """Consecutive rows as the file holds them: a text file's are all text."""

    table: pa.Table
    rows_before: int = 0
    separator: str | None = None  # None in Parquet


def read_table(path: Path, options: ReadOptions) -> pa.Table:
    """The file's table. Whatever could be misread raises a ValueError that names the fix."""
    (batch,) = read_batches(path, options.encoding, None)
    with naming_file(path):
        table = batch.table.select(wanted_columns(batch.table.column_names, options))
        if batch.separator is None:
            return typed_parquet(table, options)
        return _typed_text(table, batch.separator, options)


def wanted_columns(names: Sequence[str], options: ReadOptions) -> list[str]:
    """All but the ignored ones, and the row numbers that a data frame left in its file."""
    ignored = {find_column(names, name) for name in options.ignored}
    return [name for name in names if not (name in ignored or _UNNAMED_INDEX.fullmatch(name))]


def read_batches(path: Path, encoding: str, n_cells: int | None) -> Iterator[Batch]:
    """The file's rows in order, about `n_cells` cells at a time; with None, all at once."""
    has_rows = False
    with TemporaryDirectory() as scratch, naming_file(path, encoding):
        for batch in _batches(path, encoding, n_cells, Path(scratch)):
            if batch.table.num_rows:
                has_rows = True
                yield batch
    if not has_rows:
        raise ValueError(f"{path} has no rows")


@contextmanager
def naming_file(path: Path, encoding: str = "utf-8") -> Iterator[None]:
    """Turn a failure to read into a ValueError that says which file, and why."""
    try:
        yield
    except UnicodeError as error:
        raise ValueError(
            f"{path} is not {encoding} text: name its encoding, "
            "such as --encoding cp1252 or --encoding utf-16"
        ) from error
    except (OSError, EOFError, ValueError, csv.Error, zlib.error, duckdb.Error) as error:
        raise ValueError(f"{path}: {_reason(error)}") from error


def _reason(error: Exception) -> str:
    """The cause alone: DuckDB also quotes the row and the query, and lists its own options."""
    lines = str(error).partition("\n\n")[0].partition("Possible fixes")[0].splitlines()
    return getattr(error, "strerror", None) or ": ".join(lines[:1] + lines[1:][-1:])


def _batches(path: Path, encoding: str, n_cells: int | None, scratch: Path) -> Iterator[Batch]:
    if path.exists() and not path.is_file():
        raise ValueError("not a regular file")
    if _starts_with(path, _GZIP):
        path = _unzipped(path, scratch / "unzipped")
    if n_cells is None:
        _require_room(path)
    if is_parquet(path):
        return _parquet_batches(path, n_cells)
    if encoding != "utf-8":
        path = _as_utf8(path, encoding, scratch / "utf-8")
    return _text_batches(path, n_cells, scratch)


def is_parquet(path: Path) -> bool:
    return _starts_with(path, _PARQUET)


def _starts_with(path: Path, magic: bytes) -> bool:
    with path.open("rb") as file:
        return file.read(len(magic)) == magic


def _require_room(path: Path) -> None:
    """For the whole table, as the file holds it and again with its types."""
    n_bytes = 2 * path.stat().st_size
    if is_parquet(path):  # it may be compressed many times over
        (count,) = _query("SELECT sum(num_values)::DOUBLE FROM parquet_metadata($path)", path, None)
        n_bytes = max(n_bytes, 2 * int(count[0][0].as_py() or 0))
    require_memory(n_bytes, "Reading the file", fix="Give a folder of Parquet files instead.")


def _unzipped(path: Path, copy: Path) -> Path:
    with gzip.open(path) as source, copy.open("wb") as target:
        shutil.copyfileobj(source, target)
    return copy


def _as_utf8(path: Path, encoding: str, copy: Path) -> Path:
    with path.open(encoding=encoding) as source, copy.open("w", encoding="utf-8") as target:
        shutil.copyfileobj(source, target)
    return copy


def _query(sql: str, path: Path, n_cells: int | None, **parameters: object) -> Iterator[pa.Table]:
    # DuckDB would expand a name such as data[1].csv as a pattern.
    parameters["path"] = glob.escape(str(path.absolute()))
    with duckdb.connect() as connection:
        connection.execute("SET enable_progress_bar = false")
        connection.execute("SET enable_external_file_cache = false")  # It would keep the file.
        # As variables, since some versions read all rows at once for a query with parameters.
        for name, value in parameters.items():
            connection.execute(f"SET VARIABLE {name} = ?", [value])
        result = connection.sql(re.sub(r"\$(\w+)", r"getvariable('\1')", sql))
        if n_cells is None:
            yield result.to_arrow_table()
        else:
            yield from map(pa.table, result.to_arrow_reader(1 + n_cells // len(result.columns)))


def _parquet_batches(path: Path, n_cells: int | None) -> Iterator[Batch]:
    rows_before = 0
    for table in _query(_READ_PARQUET, path, n_cells):
        yield Batch(table, rows_before)
        rows_before += table.num_rows


def read_parquet_rows(path: Path, start: int, stop: int, positions: Sequence[int]) -> pa.Table:
    """Some rows of the columns at these positions."""
    columns = ", ".join(f"#{position + 1:d}" for position in positions)
    rows = f"WHERE {_ROW_NUMBER} >= {start:d} AND {_ROW_NUMBER} < {stop:d}"
    if _ROW_NUMBER in map(str.lower, parquet.read_schema(path).names):
        rows = f"LIMIT {stop - start:d} OFFSET {start:d}"
    (table,) = _query(f"SELECT {columns} {_READ_PARQUET} {rows}", path, None)
    return table


def typed_parquet(table: pa.Table, options: ReadOptions) -> pa.Table:
    categorical = _named_in(table, options.categorical)

    def wanted(field: pa.Field) -> pa.Field:
        if field.name in categorical:
            return field.with_type(pa.string())
        return field.with_type(pa.float64()) if pa.types.is_decimal(field.type) else field

    return table.cast(pa.schema(map(wanted, table.schema)))


def _named_in(table: pa.Table, names: Sequence[str]) -> list[str]:
    return list({find_column(table.column_names, name) for name in names})


def _text_batches(path: Path, n_cells: int | None, scratch: Path) -> Iterator[Batch]:
    layout, rows_before = find_layout(path), 0
    for cells in map(_without_blank_rows, _read_cells(path, layout, n_cells, scratch)):
        _check_row_lengths(cells, len(layout.names), rows_before)
        named = _named(cells, layout.names, keep_blank=n_cells is not None)
        yield Batch(named, rows_before, layout.separator)
        rows_before += cells.num_rows


def _typed_text(cells: pa.Table, separator: str, options: ReadOptions) -> pa.Table:
    categorical = _named_in(cells, options.categorical)
    mark = options.decimal or decimal_mark(cells.drop_columns(categorical), separator)

    def convert(name: str) -> pa.ChunkedArray:
        if name in categorical:
            return level_column(cells[name])
        return ColumnParser(name, mark, options.date_format).infer(cells[name])

    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        return pa.table(list(pool.map(convert, cells.column_names)), names=cells.column_names)


def _read_cells(
    path: Path, layout: Layout, n_cells: int | None, scratch: Path
) -> Iterator[pa.Table]:
    """Every cell as text, with spare columns for trailing separators."""
    if n_cells is None and (cells := read_plain_cells(path, layout)) is not None:
        yield cells
        return
    settings = {
        "separator": layout.separator,
        "skip": layout.rows_before_data,
        "columns": {f"c{position}": "VARCHAR" for position in range(layout.longest_row + 1)},
    }
    done = 0
    with suppress(duckdb.Error, OSError):  # Arrow passes a stream's errors on as OSError.
        for cells in _query(_READ_CELLS, path, n_cells, parallel=True, **settings):
            yield cells
            done += cells.num_rows
        return
    # DuckDB refuses mixed line ends, and cannot pad rows in parallel around quoted line breaks.
    # Its lax mode is no way out: there an unclosed quote silently swallows the rows after it.
    uniform = _as_utf8(path, "utf-8", scratch / "uniform")
    yield from _query(f"{_READ_CELLS} OFFSET {done}", uniform, n_cells, parallel=False, **settings)


def _without_blank_rows(cells: pa.Table) -> pa.Table:
    if not pc.any(is_blank(cells.column(0))).as_py():
        return cells
    return cells.filter(pc.invert(_all_blank(cells.columns)))


def _all_blank(columns: Sequence[pa.ChunkedArray]) -> pa.ChunkedArray:
    return reduce(pc.and_, map(is_blank, columns))


def _check_row_lengths(cells: pa.Table, width: int, rows_before: int) -> None:
    too_short = pc.is_null(cells.column(width - 1))
    too_long = pc.invert(_all_blank(cells.columns[width:]))
    for amount, wrong in (("fewer", too_short), ("more", too_long)):
        row = pc.index(wrong, True).as_py()
        if row >= 0:
            raise ValueError(
                f"data row {rows_before + row + 1}, which starts with "
                f"{cells.column(0)[row].as_py()!r}, has {amount} cells than the header's {width}"
            )


def _named(cells: pa.Table, names: Sequence[str], keep_blank: bool) -> pa.Table:
    """The columns under their names. A blank one has neither a name nor a value."""
    columns = {}
    for position, (name, column) in enumerate(zip(names, cells.columns, strict=False), 1):
        if name in columns:
            raise ValueError(f"two columns are named {name!r}")
        if name or keep_blank or not pc.all(is_blank(column)).as_py():
            columns[name or f"column {position}"] = column
    return pa.table(columns)
