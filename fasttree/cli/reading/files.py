"""Read a file of any format, as one typed table or in batches."""

import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import BadZipFile

import pyarrow as pa
import pyarrow.compute as pc

from fasttree.cli.reading import formats, parquet
from fasttree.cli.reading.cells import ColumnParser, decimal_mark, is_blank, level_column
from fasttree.cli.reading.names import find_column, is_unnamed
from fasttree.cli.reading.options import ReadOptions
from fasttree.cli.reading.text_tables import TextTable
from fasttree.runtime.limits import require_memory

_UNNAMED_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")  # of pandas and Dask
_COLUMNS_SHOWN = 20


@dataclass(frozen=True)
class Batch:
    """Consecutive rows as the file holds them."""

    table: pa.Table
    rows_before: int = 0
    separator: str | None = None  # None where the file has types. Otherwise all cells are text.


def read_table(path: Path, options: ReadOptions) -> pa.Table:
    """The file's table, with types. A target is left as the file has it."""
    (batch,) = read_batches(path, options, None)
    with naming_file(path):
        return typed_table(batch, options)


def read_batches(path: Path, options: ReadOptions, n_cells: int | None) -> Iterator[Batch]:
    """The file's rows in order, about `n_cells` cells at a time; with None, all at once."""
    rows_before = 0
    with TemporaryDirectory() as scratch, naming_file(path, options.encoding):
        if path.exists() and not path.is_file():
            raise ValueError("not a regular file")
        tables, separator = _open(formats.unpacked(path, Path(scratch, "table")), options, n_cells)
        for table in _regrouped(tables, n_cells):
            yield Batch(table, rows_before, separator)
            rows_before += len(table)
    if not rows_before:
        raise ValueError(f"{path} has no rows")


def _open(
    path: Path, options: ReadOptions, n_cells: int | None
) -> tuple[Iterable[pa.Table], str | None]:
    def require_room(n_values: int = 0) -> None:
        """For the whole table, as the file holds it and again with its types."""
        if n_cells is None:
            fix = "Give a folder of Parquet files instead."
            require_memory(2 * max(path.stat().st_size, n_values), "Reading the file", fix=fix)

    if formats.is_parquet(path):
        schema, bounds = parquet.read_footer(path)
        require_room(int(bounds[-1]) * len(schema))  # It may be compressed many times over.
        n_rows = 1 + n_cells // max(1, len(schema)) if n_cells else 2**20
        return parquet.read_rows(path, 0, bounds[-1], n_rows=n_rows), None
    require_room()
    if formats.is_workbook(path):
        text = TextTable.of_rows(formats.sheet_rows(path, options.sheet, options.expected), options)
    elif formats.is_arff(path, options.encoding):
        return [formats.arff_table(path, options.encoding)], None
    else:
        text = TextTable.of_file(path, options)
    return text.tables(), text.separator


def _regrouped(tables: Iterable[pa.Table], n_cells: int | None) -> Iterator[pa.Table]:
    held: list[pa.Table] = []
    for table in filter(len, tables):
        held.append(table)
        while n_cells and sum(map(len, held)) > (n_rows := 1 + n_cells // table.num_columns):
            joined = pa.concat_tables(held)
            yield joined[:n_rows]
            held = [joined[n_rows:]]
    if held:
        yield pa.concat_tables(held)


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
    except ModuleNotFoundError as error:
        raise ImportError(f"{path} needs the `files` extra, which has {error.name}") from error
    except MemoryError:
        raise
    except (OSError, EOFError, ValueError, BadZipFile, zlib.error, pa.ArrowException) as error:
        raise ValueError(f"{path}: {getattr(error, 'strerror', None) or error}") from error


def wanted_columns(names: Sequence[str], options: ReadOptions) -> list[str]:
    """All but the ignored ones, and the index that a data frame left in its file."""
    ignored = {find_column(names, name) for name in options.ignore}
    return [name for name in names if not (name in ignored or _UNNAMED_INDEX.fullmatch(name))]


def is_filler(name: str, batch: Batch) -> bool:
    """Whether a column has neither a name nor a value."""
    is_nameless = batch.separator and is_unnamed(name)
    return bool(is_nameless and pc.all(is_blank(batch.table[name])).as_py())


def typed_table(batch: Batch, options: ReadOptions) -> pa.Table:
    names = wanted_columns(batch.table.column_names, options)
    table = batch.table.select([name for name in names if not is_filler(name, batch)])
    as_text = {find_column(names, name) for name in options.categorical}
    target = options.target and find_column(names, options.target)
    if batch.separator is None:
        fields = [_typed_field(field, field.name in as_text, target) for field in table.schema]
        return table.cast(pa.schema(fields))
    return _typed_text(table, batch.separator, as_text, target, options)


def _typed_field(field: pa.Field, as_text: bool, target: str | None) -> pa.Field:
    if pa.types.is_dictionary(field.type) and field.name == target:
        return field.with_type(field.type.value_type)
    if as_text:
        return field.with_type(pa.string())
    if pa.types.is_decimal(field.type):
        is_code = field.name == target and not field.type.scale
        return field.with_type(pa.int64() if is_code else pa.float64())
    return field


def _typed_text(
    cells: pa.Table, separator: str, as_text: set[str], target: str | None, options: ReadOptions
) -> pa.Table:
    mark = options.decimal or decimal_mark(cells.drop_columns(list(as_text)), separator)

    def convert(name: str) -> pa.ChunkedArray:
        if name in as_text or name == target:
            return level_column(cells[name])
        return ColumnParser(name, mark, options.date_format).infer(cells[name])

    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        columns = {name: pool.submit(convert, name) for name in cells.column_names}
    errors = {name: column.exception() for name, column in columns.items()}
    failed = [name for name, error in errors.items() if isinstance(error, ValueError)]
    if len(failed) > 1:
        reasons = [str(errors[name]) for name in failed[:_COLUMNS_SHOWN]]
        more = [f"So it is with {failed[_COLUMNS_SHOWN:]}"] if failed[_COLUMNS_SHOWN:] else []
        raise ValueError(". ".join(reasons + more))
    return pa.table({name: column.result() for name, column in columns.items()})
