"""Reading Arrow columns. Imported only once the user has passed data that PyArrow holds."""

from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fasttree.data.column import (
    Coded,
    Column,
    all_missing,
    checked_codes,
    nested_error,
    read_numbers,
    with_missing,
)
from fasttree.data.interning import MANY_ROWS, Chunk, intern
from fasttree.data.objects import hash_values, is_missing, object_array, read_decimals, read_objects
from fasttree.data.times import read_times, unambiguous

_AS_BYTES = {pa.string(): pa.binary(), pa.large_string(): pa.large_binary()}
_TEXT = {*_AS_BYTES, *_AS_BYTES.values()}


def read_column(array: pa.Array | pa.ChunkedArray) -> Column:
    dtype = array.type
    if pa.types.is_run_end_encoded(dtype):
        return _read_runs(array)
    if pa.types.is_nested(dtype):
        raise nested_error(dtype)
    _validate(array)
    if array.null_count == len(array):
        return all_missing(len(array))
    if pa.types.is_string_view(dtype):
        return read_column(array.cast(pa.large_string()))
    if pa.types.is_decimal(dtype):
        return _read_decimals(array)
    if pa.types.is_integer(dtype) or pa.types.is_boolean(dtype):
        return _read_integers(array)
    if pa.types.is_floating(dtype):
        return read_numbers(_to_numpy(array))
    if pa.types.is_dictionary(dtype):
        return _read_dictionaries(_chunks(array))
    if pa.types.is_temporal(dtype) and not pa.types.is_interval(dtype):
        return _read_times(array)
    if getattr(dtype, "extension_name", None) == "fasttree.zoned_clock":
        return read_times(_to_numpy(array), dtype.tzinfo)
    if getattr(dtype, "extension_name", None) == "pandas.period":
        return read_times(array.to_pandas().dt.to_timestamp().to_numpy())
    if isinstance(dtype, pa.BaseExtensionType) or dtype not in _TEXT:
        return read_objects(object_array(array.to_pylist()))
    return _read_repeated_text(array) or _read_text(array)


def _chunks(array: pa.Array | pa.ChunkedArray) -> list[pa.Array]:
    return [array] if isinstance(array, pa.Array) else array.chunks


def _validate(array: pa.Array | pa.ChunkedArray) -> None:
    """Arrow checks no offsets when it reads a file, and its own kernels trust them as ours do."""
    dtype = array.type
    try:
        if dtype in _AS_BYTES and len(array) >= MANY_ROWS:  # UTF-8 is checked level by level
            for chunk in _chunks(array):
                chunk.view(_AS_BYTES[dtype]).validate(full=True)
        else:
            is_flat = pa.types.is_primitive(dtype) or pa.types.is_decimal(dtype)
            array.validate(full=not (is_flat or pa.types.is_dictionary(dtype)))
    except (pa.ArrowInvalid, pa.ArrowIndexError) as error:
        raise ValueError(f"the Arrow array is damaged ({error}). Rebuild it.") from error


def _read_runs(array: pa.Array | pa.ChunkedArray) -> Column:
    _validate(array)
    chunks, runs, n_before = _chunks(array), [], 0
    for chunk in chunks:
        ends = np.clip(chunk.run_ends.to_numpy().astype(np.int64) - chunk.offset, 0, len(chunk))
        runs.append(np.repeat(n_before + np.arange(len(ends)), np.diff(ends, prepend=0)))
        n_before += len(chunk.values)
    values = pa.chunked_array([chunk.values for chunk in chunks])
    return read_column(values).take(np.concatenate(runs))


def _read_decimals(array: pa.Array | pa.ChunkedArray) -> Column:
    text = array.cast(pa.large_string())  # the direct cast does not always give the nearest float
    floats, longest = _to_numpy(text.cast(pa.float64())), pc.max(pc.binary_length(text)).as_py()
    return read_decimals(floats, longest, array.to_pylist, lambda: pc.count_distinct(text).as_py())


def _read_text(array: pa.Array | pa.ChunkedArray) -> Coded:
    coded = _one_chunk(array.dictionary_encode())
    indices = coded.indices.fill_null(-1) if coded.null_count else coded.indices
    return Coded(_to_numpy(indices), object_array(coded.dictionary.to_pylist()))


def _read_repeated_text(array: pa.Array | pa.ChunkedArray) -> Coded | None:
    if len(array) < MANY_ROWS:
        return None
    codes = np.zeros(len(array), np.int32)
    if array.null_count:
        codes -= _to_numpy(array.is_null())
    first_rows = intern((_text_chunk(chunk) for chunk in _chunks(array) if len(chunk)), codes)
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
    return chunks[0] if len(chunks := _chunks(array)) == 1 else array.combine_chunks()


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


def _read_dictionaries(chunks: list[pa.DictionaryArray]) -> Coded:
    """Each chunk may have a dictionary of its own. Arrow's way to unify them loses their order."""
    dictionaries, ordered = [chunk.dictionary for chunk in chunks], chunks[0].type.ordered
    for dictionary in dictionaries:
        _validate(dictionary)
    codes = [_read_indices(chunk) for chunk in chunks]
    if all(dictionary.equals(dictionaries[0]) for dictionary in dictionaries[1:]):
        joined = codes[0] if len(codes) == 1 else np.concatenate(codes)
        return Coded(joined, _read_levels(dictionaries[0]), ordered)
    entries = pa.chunked_array(dictionaries)
    union = _read_text(entries) if entries.type in _TEXT else hash_values(entries.to_pylist())
    if pa.types.is_integer(entries.type) and not entries.null_count:
        union.levels = union.levels.astype(entries.type.to_pandas_dtype())
    places = np.split(union.codes, np.cumsum([len(own) for own in dictionaries[:-1]]))
    order = _joint_order(places, union.levels) if ordered else None
    if order is not None:
        rank = np.full(len(union.levels) + 1, -1, np.int32)  # the last entry serves code -1
        rank[order] = np.arange(len(order))
        places, union.levels = [rank[own] for own in places], union.levels[order]
    parts = [np.append(own, np.int32(-1))[rows] for own, rows in zip(places, codes, strict=True)]
    return Coded(np.concatenate(parts), union.levels, ordered, order is not None)


def _read_indices(chunk: pa.DictionaryArray) -> np.ndarray:
    indices, n_levels = chunk.indices, len(chunk.dictionary)
    if not indices.null_count:
        codes = checked_codes(_to_numpy(indices), n_levels, lowest=0)
        return codes.view(np.int64) if codes.dtype == np.uint64 else codes
    checked_codes(_to_numpy(indices.drop_null()), n_levels, lowest=0)
    return _to_numpy(indices.cast(pa.int32()).fill_null(-1))


def _read_levels(dictionary: pa.Array) -> np.ndarray:
    if pa.types.is_integer(dictionary.type) and not dictionary.null_count:
        return _to_numpy(dictionary)  # labels come back in this dtype
    levels = dictionary.to_pylist()
    if pa.types.is_timestamp(dictionary.type):
        levels = list(map(unambiguous, levels))
    return object_array(levels)


def _joint_order(orders: list[np.ndarray], levels: np.ndarray) -> list[int] | None:
    """The one order of the known levels' codes that agrees with all of these, if there is one."""
    known = {code for code, level in enumerate(levels.tolist()) if not is_missing(level)}
    before: dict[int, set[int]] = {code: set() for code in known}
    for order in orders:
        for low, high in pairwise(code for code in dict.fromkeys(order.tolist()) if code in known):
            before[high].add(low)
    try:
        joint = list(TopologicalSorter(before).static_order())
    except CycleError:
        return None
    return joint if all(low in before[high] for low, high in pairwise(joint)) else None
