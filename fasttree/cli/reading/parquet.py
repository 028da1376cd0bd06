"""Read Parquet with PyArrow, in types that do not depend on who wrote the file."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from fasttree.cli.reading.names import require_distinct

_BUFFER_BYTES = 2**20


@contextmanager
def _opened(path: Path) -> Iterator[parquet.ParquetFile]:
    with path.open("rb") as file:
        yield parquet.ParquetFile(
            file,
            buffer_size=_BUFFER_BYTES,
            pre_buffer=False,
            page_checksum_verification=True,
            coerce_int96_timestamp_unit="us",  # Nanoseconds would overflow in the year 2262.
        )


def read_footer(path: Path) -> tuple[pa.Schema, np.ndarray]:
    """The columns as they are read, and the bounds of the row groups."""
    with _opened(path) as file:
        return _plain_schema(file.schema_arrow), _bounds(file)


def read_rows(
    path: Path, start: int, stop: int, names: Sequence[str] | None = None, n_rows: int = 2**17
) -> Iterator[pa.Table]:
    """The rows from `start` to `stop`, up to `n_rows` at a time."""
    with _opened(path) as file:
        bounds = _bounds(file)
        for group in np.flatnonzero((bounds[:-1] < stop) & (bounds[1:] > start)).tolist():
            first, last = int(bounds[group]), min(stop, bounds[group + 1])
            batches = file.iter_batches(n_rows, [group], names)
            while first < last:
                if (batch := next(batches, None)) is None:
                    raise ValueError("it has fewer rows than its footer says")
                table = pa.table(batch)[max(0, start - first) : last - first]
                first += len(batch)
                table.validate(full=True)
                yield pa.table(list(map(_plain_column, table)), schema=_plain_schema(table.schema))


def _bounds(file: parquet.ParquetFile) -> np.ndarray:
    groups = map(file.metadata.row_group, range(file.num_row_groups))
    return np.cumsum([0, *(group.num_rows for group in groups)])


def _plain_column(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if column.type == pa.uuid():
        return pa.chunked_array([[key and str(key) for key in column.to_pylist()]], pa.string())
    return column.cast(_plain_type(column.type))


def _plain_schema(schema: pa.Schema) -> pa.Schema:
    require_distinct(schema.names)
    return pa.schema((field.name, _plain_type(field.type)) for field in schema)


def _plain_type(stored: pa.DataType) -> pa.DataType:
    """Only categories with an order stay a dictionary."""
    if pa.types.is_dictionary(stored):
        values = _plain_type(stored.value_type)
        return pa.dictionary(pa.int32(), values, ordered=True) if stored.ordered else values
    if pa.types.is_float16(stored):
        return pa.float32()
    return pa.string() if stored in (pa.large_string(), pa.string_view(), pa.uuid()) else stored


def decoded(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return column.cast(column.type.value_type) if pa.types.is_dictionary(column.type) else column
