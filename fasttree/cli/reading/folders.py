"""A folder of Parquet files as one table, in parts that can be read anywhere and in any order."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from fasttree.cli.data import separate_target
from fasttree.cli.reading.examples import Examples, Target, id_columns
from fasttree.cli.reading.files import Batch, naming_file, typed_table, wanted_columns
from fasttree.cli.reading.folder_files import parquet_files, subfolder_values
from fasttree.cli.reading.names import find_column
from fasttree.cli.reading.options import ReadOptions
from fasttree.cli.reading.parquet import is_parquet, read_footer, read_rows

# The cells of a part. They follow from the data alone, since a forest depends on its parts.
LEAST_CELLS, MOST_CELLS = 1_000_000, 8_000_000
_LEAST_PARTS = 16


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
        paths = parquet_files(path) if path.is_dir() else [path]
        values = subfolder_values(path, paths) if path.is_dir() else [{}]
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
        name = find_column(table.column_names, options.target or "")
        X, values = separate_target(typed_rows(table, options), name)
        return Examples(X, Target(name, values))


def typed_rows(table: pa.Table, options: ReadOptions) -> pa.Table:
    """For rows of the training parts, which already lack the ignored columns."""
    return typed_table(Batch(table), replace(options, ignored=()))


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
