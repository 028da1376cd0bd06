"""A folder of Parquet files as one table, in parts that can be read anywhere and in any order."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from fasttree.cli.files import (
    Batch,
    ReadOptions,
    is_parquet,
    naming_file,
    read_parquet_rows,
    typed_parquet,
    wanted_columns,
)
from fasttree.cli.folder_files import parquet_files, subfolder_values

# The cells of a part. They follow from the data alone, since a forest depends on its parts.
LEAST_CELLS, MOST_CELLS = 1_000_000, 8_000_000
_LEAST_PARTS = 16


class Stretch(NamedTuple):
    """Consecutive rows of one file."""

    path: Path
    values: dict[str, pa.Scalar]  # from the names of its subfolders
    positions: list[int]  # of the columns to read
    start: int
    stop: int


@dataclass(frozen=True)
class Part:
    """Rows of one or more files, with the columns and types of the whole folder."""

    stretches: tuple[Stretch, ...]
    schema: pa.Schema

    def batches(self) -> Iterator[tuple[Path, Batch]]:
        for path, values, positions, start, stop in self.stretches:
            with naming_file(path):
                table = read_parquet_rows(path, start, stop, positions)
                for name in values.keys() - set(table.column_names):
                    table = table.append_column(name, pa.repeat(values[name], len(table)))
                table = table.select(self.schema.names).cast(self.schema)
            yield path, Batch(table, start)


class _File(NamedTuple):
    path: Path
    values: dict[str, pa.Scalar]
    own_names: list[str]
    fields: dict[str, pa.Field]  # its own, and those of the values
    bounds: np.ndarray  # of its row groups


class Folder:
    """Reads only the files' footers. `path` may also be one Parquet file."""

    def __init__(self, path: Path) -> None:
        paths = parquet_files(path) if path.is_dir() else [path]
        values = subfolder_values(path, paths) if path.is_dir() else [{}]
        types: dict[pa.Schema, list[pa.Field]] = {}
        files = [_open(*own, types) for own in zip(paths, values, strict=True)]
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
            positions = [j for j, name in enumerate(file.own_names) if name in wanted] or [0]
            for start, stop in pairwise(_cuts(file.bounds, part_rows)):
                if (n_rows := n_rows + stop - start) > part_rows:
                    groups.append([])
                    n_rows = stop - start
                groups[-1].append(
                    Stretch(file.path.absolute(), file.values, positions, start, stop)
                )
        schema = self.schema(names)
        return [Part(tuple(group), schema) for group in groups]

    def training_parts(self, options: ReadOptions) -> list[Part]:
        with naming_file(self.path):
            names = wanted_columns(self.names, options)
        parts = self.parts(names)
        with naming_file(self.path):
            typed_parquet(parts[0].schema.empty_table(), options)  # refuses a wrong name early
        return parts

    def read_table(self, options: ReadOptions) -> pa.Table:
        tables = [b.table for part in self.training_parts(options) for _, b in part.batches()]
        return typed_parquet(pa.concat_tables(tables), options)


def _open(
    path: Path, values: dict[str, pa.Scalar], types: dict[pa.Schema, list[pa.Field]]
) -> _File:
    """`types` remembers what each stored schema is read as."""
    with naming_file(path):
        if not is_parquet(path):
            raise ValueError("not a Parquet file")
        footer = parquet.read_metadata(path)
        stored = footer.schema.to_arrow_schema().remove_metadata()
        if stored not in types:
            read = read_parquet_rows(path, 0, 0, range(len(stored))).schema if stored else []
            # A column that is empty in one file takes its type from the others.
            types[stored] = [
                field.with_type(own.type) if pa.types.is_null(own.type) else field
                for field, own in zip(read, stored, strict=True)
            ]
    fields = {field.name: field for field in types[stored]}
    own_names = list(fields)
    for name, value in values.items():
        fields.setdefault(name, pa.field(name, value.type))
    sizes = [footer.row_group(i).num_rows for i in range(footer.num_row_groups)]
    return _File(path, values, own_names, fields, np.cumsum([0, *sizes]))


def _cuts(bounds: np.ndarray, part_rows: int) -> list[int]:
    """About evenly spaced, and between row groups where that is near, so none is read twice."""
    even = np.linspace(0, bounds[-1], 1 - (-bounds[-1] // part_rows)).astype(np.int64)
    nearest = bounds[np.searchsorted((bounds[:-1] + bounds[1:]) / 2, even)]
    return np.unique(np.where(abs(nearest - even) < part_rows / 2, nearest, even)).tolist()
