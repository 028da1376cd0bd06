"""A folder of Parquet files as one table, in parts that can be read anywhere and in any order."""

import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import groupby, pairwise
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

from fasttree.cli.reading.examples import Examples, id_columns
from fasttree.cli.reading.files import Batch, naming_file, typed_table, wanted_columns
from fasttree.cli.reading.formats import is_parquet
from fasttree.cli.reading.options import ReadOptions
from fasttree.cli.reading.parquet import read_footer, read_rows

# The cells of a part. They follow from the data alone, since a forest depends on its parts.
LEAST_CELLS, MOST_CELLS = 1_000_000, 8_000_000
_LEAST_PARTS = 16
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"
_TYPES = [pa.int64(), pa.float64(), pa.bool_(), pa.date32(), pa.timestamp("us")]
_CODE = re.compile(r"-?0[\dxX]")  # as 007, which a number would not keep apart from 7
_TABLE_SUFFIXES = re.compile(
    r"(?i)\.([ct]sv|xls.?|ods|arff|orc|avro|feather|arrow|jsonl|ndjson|pq|parq|gz|bz2|zst|zip)"
)
# Their folders also hold the files of rows that were since changed or deleted.
_TABLE_LOGS = {"_delta_log": "Delta", ".hoodie": "Hudi", "metadata/*.metadata.json": "Iceberg"}


class Stretch(NamedTuple):
    """Consecutive rows of one file."""

    path: Path
    values: dict[str, pa.Scalar]  # from the names of its subfolders
    names: list[str]  # of the columns to read
    start: int
    stop: int


@dataclass(frozen=True)
class Part:
    """Rows of one or more files, with the columns and types of the whole folder."""

    stretches: tuple[Stretch, ...]
    schema: pa.Schema

    def batches(self) -> Iterator[tuple[Path, Batch]]:
        for path, values, names, start, stop in self.stretches:
            with naming_file(path):
                table = pa.concat_tables(read_rows(path, start, stop, names))
                for name in values.keys() - set(table.column_names):
                    table = table.append_column(name, pa.repeat(values[name], len(table)))
                table = table.select(self.schema.names).cast(self.schema)
            yield path, Batch(table, start)

    def table(self) -> pa.Table:
        return pa.concat_tables(batch.table for _, batch in self.batches())


class _File(NamedTuple):
    path: Path
    values: dict[str, pa.Scalar]
    own_names: list[str]
    fields: dict[str, pa.Field]  # its own, and those of the values
    bounds: np.ndarray  # of its row groups


class Folder:
    """Reads only the files' footers. `path` may also be one Parquet file."""

    def __init__(self, path: Path) -> None:
        paths = _parquet_files(path) if path.is_dir() else [path]
        values = _subfolder_values(path, paths) if path.is_dir() else [{}]
        files = list(map(_open, paths, values))
        self._files = [file for file in files if file.bounds[-1]]
        if not self._files:
            raise ValueError(f"{path} has no rows")
        self.path, self.n_rows = path, sum(int(file.bounds[-1]) for file in self._files)
        self.names = list(dict.fromkeys(name for file in self._files for name in file.fields))

    def schema(self, names: Sequence[str]) -> pa.Schema:
        """The types that hold these columns of every file."""
        return pa.schema(map(self._field, names))

    def _field(self, name: str) -> pa.Field:
        holders: dict[pa.Field, Path] = {}
        for file in self._files:
            if name not in file.fields:
                raise ValueError(f"{file.path} lacks the column {name!r}, which other files have")
            holders.setdefault(file.fields[name], file.path)
        try:
            schemas = [pa.schema([field]) for field in holders]
            return pa.unify_schemas(schemas, promote_options="permissive").field(0)
        except pa.ArrowException as error:
            types = " and ".join(f"{field.type} in {path}" for field, path in holders.items())
            raise ValueError(f"column {name!r} is {types}; write it with one type") from error

    def parts(self, names: Sequence[str]) -> list[Part]:
        """Large files are divided, and small ones share a part."""
        n_cells = np.clip(self.n_rows * len(self.names) // _LEAST_PARTS, LEAST_CELLS, MOST_CELLS)
        part_rows, groups = 1 + int(n_cells) // len(self.names), list[list[Stretch]]()
        n_rows, wanted = part_rows, set(names)
        for file in self._files:
            own = [name for name in file.own_names if name in wanted] or file.own_names[:1]
            for start, stop in pairwise(_cuts(file.bounds, part_rows)):
                if (n_rows := n_rows + stop - start) > part_rows:
                    groups.append([])
                    n_rows = stop - start
                groups[-1].append(Stretch(file.path.absolute(), file.values, own, start, stop))
        schema = self.schema(names)
        return [Part(tuple(group), schema) for group in groups]

    def column_by_file(self, name: str) -> Iterator[tuple[Path, pa.Table]]:
        batches = (pair for part in self.parts([name]) for pair in part.batches())
        for path, own in groupby(batches, lambda pair: pair[0]):
            yield path, pa.concat_tables(batch.table for _, batch in own)

    def training_parts(self, options: ReadOptions) -> list[Part]:
        """Without the ignored columns, and those that are IDs in the first part."""
        with naming_file(self.path):
            names = wanted_columns(self.names, options)
        first = self.parts(names)[0].table()
        with naming_file(self.path):
            ids = id_columns(first, options)
        return self.parts([name for name in names if name not in ids])

    def read_examples(self, options: ReadOptions) -> Examples:
        table = pa.concat_tables(part.table() for part in self.training_parts(options))
        return Examples.of(typed_rows(table, options), options.target)


def typed_rows(table: pa.Table, options: ReadOptions) -> pa.Table:
    """For rows of the training parts, which already lack the ignored columns."""
    return typed_table(Batch(table), replace(options, ignore=()))


def _open(path: Path, values: dict[str, pa.Scalar]) -> _File:
    with naming_file(path):
        if not is_parquet(path):
            raise ValueError("not a Parquet file")
        schema, bounds = read_footer(path)
    fields = {field.name: field for field in schema}
    for name, value in values.items():
        fields.setdefault(name, pa.field(name, value.type))
    return _File(path, values, schema.names, fields, bounds)


def _cuts(bounds: np.ndarray, part_rows: int) -> list[int]:
    """About evenly spaced, and between row groups where that is near, so none is read twice."""
    even = np.linspace(0, bounds[-1], 1 - (-bounds[-1] // part_rows)).astype(np.int64)
    nearest = bounds[np.searchsorted((bounds[:-1] + bounds[1:]) / 2, even)]
    return np.unique(np.where(abs(nearest - even) < part_rows / 2, nearest, even)).tolist()


def _parquet_files(folder: Path) -> list[Path]:
    """In the order of their names, with part.2 before part.10."""
    for pattern, kind in _TABLE_LOGS.items():
        if any(folder.glob(pattern)):
            raise ValueError(f"{folder} is a table of {kind}; export it as plain Parquet first")
    files, others = list[Path](), list[Path]()
    for path in _visible_files(folder):
        (files if ".parquet" in path.suffixes or is_parquet(path) else others).append(path)
    if not files:
        raise ValueError(f"{folder} has no Parquet files, and a folder is read only as Parquet")
    for path in others:
        if _TABLE_SUFFIXES.fullmatch(path.suffix):
            fix = "convert it, or move it out if its rows do not belong"
            raise ValueError(f"{path} is not Parquet, and a folder is read only as Parquet; {fix}")
    if others:
        more = f" and {len(others) - 1:,} more" if others[1:] else ""
        warnings.warn(f"left out as not Parquet: {others[0]}{more}", stacklevel=1)
    return files


def _visible_files(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir(), key=_natural_order):
        if path.name.startswith(".") or (path.name.startswith("_") and "=" not in path.name):
            continue
        if path.is_dir():
            yield from _visible_files(path)
        elif path.stat().st_size:
            yield path


def _natural_order(path: Path) -> tuple[list[Any], str]:
    pieces = re.split(r"(\d+)", path.name)
    return [int(piece) if i % 2 else piece for i, piece in enumerate(pieces)], path.name


def _subfolder_values(folder: Path, files: list[Path]) -> list[dict[str, pa.Scalar]]:
    """For each file, the values that its path gives. A name has one type in all of them."""
    texts = [dict(_named_values(file.relative_to(folder))) for file in files]
    names = {name for own in texts for name in own}
    columns = {name: _typed([own.get(name) for own in texts]) for name in names}
    return [{name: columns[name][i] for name in own} for i, own in enumerate(texts)]


def _named_values(path: Path) -> Iterator[tuple[str, str | None]]:
    for name, equals, value in (part.partition("=") for part in path.parts[:-1]):
        if equals:
            yield unquote(name), None if value == _NO_VALUE else unquote(value)


def _typed(texts: list[str | None]) -> pa.Array:
    column = pa.array(texts, pa.string())
    if not any(text and _CODE.match(text) for text in texts):
        for dtype in _TYPES:
            with suppress(pa.ArrowInvalid):
                return column.cast(dtype)
    return column
