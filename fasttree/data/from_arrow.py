"""Reading Arrow columns. Imported only once the user has passed data that PyArrow holds."""

import numpy as np
import pyarrow as pa

from fasttree.data.column import (
    Coded,
    Column,
    all_missing,
    nested_error,
    read_numbers,
    with_missing,
)
from fasttree.data.interning import MANY_ROWS, Chunk, intern
from fasttree.data.objects import object_array, read_objects
from fasttree.data.times import read_times

_TEXT = {pa.string(), pa.large_string(), pa.binary(), pa.large_binary()}


def read_column(array: pa.Array | pa.ChunkedArray) -> Column:
    dtype = array.type
    if pa.types.is_nested(dtype):
        raise nested_error(dtype)
    if array.null_count == len(array):
        return all_missing(len(array))
    if pa.types.is_string_view(dtype):
        return read_column(array.cast(pa.large_string()))
    if pa.types.is_decimal(dtype):  # the direct cast does not always give the nearest float
        return read_column(array.cast(pa.large_string()).cast(pa.float64()))
    if pa.types.is_integer(dtype) or pa.types.is_boolean(dtype):
        return _read_integers(array)
    if pa.types.is_floating(dtype):
        return read_numbers(_to_numpy(array))
    if pa.types.is_dictionary(dtype):
        return _read_dictionary(_one_chunk(array))
    if pa.types.is_temporal(dtype) and not pa.types.is_interval(dtype):
        return _read_times(array)
    if isinstance(dtype, pa.BaseExtensionType) or dtype not in _TEXT:
        return read_objects(object_array(array.to_pylist()))
    return _read_repeated_text(array) or _read_dictionary(_one_chunk(array.dictionary_encode()))


def _read_repeated_text(array: pa.Array | pa.ChunkedArray) -> Coded | None:
    if len(array) < MANY_ROWS:
        return None
    codes = np.zeros(len(array), np.int32)
    if array.null_count:
        codes -= _to_numpy(array.is_null())
    chunks = [array] if isinstance(array, pa.Array) else array.chunks
    first_rows = intern((_text_chunk(chunk) for chunk in chunks if len(chunk)), codes)
    if first_rows is None:
        return None
    # Row by row, since `take` would first join the chunks.
    return Coded(codes, object_array([array[row].as_py() for row in first_rows.tolist()]))


def _text_chunk(array: pa.Array) -> Chunk:
    _, offsets, text = array.buffers()
    dtype = np.dtype(np.int32 if array.type in (pa.string(), pa.binary()) else np.int64)
    own = np.frombuffer(offsets, dtype, len(array) + 1, array.offset * dtype.itemsize)
    address = 0 if text is None else text.address
    return Chunk(len(array), address, offsets=own.astype(np.int64, copy=False))


def _one_chunk(array: pa.Array | pa.ChunkedArray) -> pa.Array:
    if isinstance(array, pa.Array):
        return array
    return array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()


def _to_numpy(array: pa.Array | pa.ChunkedArray) -> np.ndarray:
    return _one_chunk(array).to_numpy(zero_copy_only=False)


def _read_integers(array: pa.Array | pa.ChunkedArray) -> Column:
    if not array.null_count:
        return read_numbers(_to_numpy(array))
    filled = array.fill_null(pa.scalar(0).cast(array.type))
    return with_missing(read_numbers(_to_numpy(filled)), _to_numpy(array.is_null()))


def _read_times(array: pa.Array | pa.ChunkedArray) -> Column:
    dtype = array.type
    if pa.types.is_time(dtype):
        array = array.cast(pa.time64("ns")).cast(pa.int64()).cast(pa.duration("ns"))
    elif pa.types.is_date64(dtype):
        array = array.cast(pa.date32())
    return read_times(_to_numpy(array), getattr(dtype, "tz", None))


def _read_dictionary(array: pa.DictionaryArray) -> Coded:
    indices, dictionary = array.indices, array.dictionary
    if indices.null_count or indices.type == pa.uint64():
        indices = indices.cast(pa.int32()).fill_null(-1)
    codes = _to_numpy(indices)
    # Arrow does not check indices when it reads a file, and kernels trust them.
    if codes.min() < -1 or codes.max() >= len(dictionary):
        raise ValueError("a dictionary index is out of range. Rebuild the array.")
    if pa.types.is_integer(dictionary.type) and not dictionary.null_count:
        levels = _to_numpy(dictionary)  # labels come back in this dtype
    else:
        levels = object_array(dictionary.to_pylist())
    return Coded(codes, levels, array.type.ordered)
