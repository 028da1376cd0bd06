"""The Parquet files under a folder, and the columns that its `name=value` subfolders stand for."""

import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pyarrow as pa

from fasttree.cli.reading.parquet import is_parquet

_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"
_TYPES = [pa.int64(), pa.float64(), pa.bool_(), pa.date32(), pa.timestamp("us")]
_CODE = re.compile(r"-?0[\dxX]")  # as 007, which a number would not keep apart from 7
# Their folders also hold the files of rows that were since changed or deleted.
_TABLE_LOGS = {"_delta_log": "Delta", ".hoodie": "Hudi", "metadata/*.metadata.json": "Iceberg"}


def parquet_files(folder: Path) -> list[Path]:
    """In the order of their names, with part.2 before part.10."""
    for pattern, kind in _TABLE_LOGS.items():
        if any(folder.glob(pattern)):
            raise ValueError(f"{folder} is a table of {kind}; export it as plain Parquet first")
    files, others = list[Path](), list[Path]()
    for path in _visible_files(folder):
        (files if ".parquet" in path.suffixes or is_parquet(path) else others).append(path)
    if not files:
        raise ValueError(f"{folder} has no Parquet files, and a folder is read only as Parquet")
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


def subfolder_values(folder: Path, files: list[Path]) -> list[dict[str, pa.Scalar]]:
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
