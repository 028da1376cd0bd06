"""Loops over ranges and views of arrays, which in Numba's general form are half of all the IR."""

import functools
import itertools
from typing import Any

from numba.core import cgutils, types

ZERO, ONE = cgutils.intp_t(0), cgutils.intp_t(1)


def _struct(context: Any, builder: Any, kind: Any, **members: Any) -> Any:
    model = context.data_model_manager[kind]
    value = model.get_value_type()(None)
    for name, member in members.items():
        value = builder.insert_value(value, member, model.get_field_position(name))
    return value


def _member(context: Any, builder: Any, kind: Any, value: Any, name: str, *axis: int) -> Any:
    position = context.data_model_manager[kind].get_field_position(name)
    return builder.extract_value(value, [position, *axis])


def _at_least_zero(builder: Any, number: Any) -> Any:
    return builder.select(builder.icmp_signed(">", number, ZERO), number, ZERO)


def start_range(context: Any, builder: Any, span: Any) -> Any:
    """The iterator of a range whose step is 1."""
    start, stop = cgutils.unpack_tuple(builder, span, 2)
    count = _at_least_zero(builder, builder.sub(stop, start))
    at, left = (cgutils.alloca_once_value(builder, value) for value in (start, count))
    return _struct(context, builder, types.range_iter64_type, iter=at, step=ONE, count=left)


def next_in_range(context: Any, builder: Any, pair: Any, iterator: Any) -> Any:
    at, step, left = (
        _member(context, builder, types.range_iter64_type, iterator, name)
        for name in ("iter", "step", "count")
    )
    value, count = builder.load(at), builder.load(left)
    builder.store(builder.add(value, step), at)
    builder.store(builder.sub(count, ONE, flags=["nsw"]), left)
    return _struct(
        context, builder, pair, first=value, second=builder.icmp_signed(">", count, ZERO)
    )


def shape(context: Any, builder: Any, kind: Any, array: Any) -> list[Any]:
    return [_member(context, builder, kind, array, "shape", axis) for axis in range(kind.ndim)]


def _view(context: Any, builder: Any, kind: Any, array: Any, start: Any, lengths: list[Any]) -> Any:
    """A contiguous array of these lengths, from the element numbered `start` on."""
    size = cgutils.intp_t(context.get_abi_sizeof(context.get_data_type(kind.dtype)))
    strides = [*itertools.accumulate(lengths[:0:-1], builder.mul, initial=size)][::-1]
    members = {
        "data": builder.gep(_member(context, builder, kind, array, "data"), [start]),
        "nitems": functools.reduce(builder.mul, lengths),
        "itemsize": size,
        "shape": cgutils.pack_array(builder, lengths),
        "strides": cgutils.pack_array(builder, strides),
    }
    return _struct(context, builder, kind.copy(ndim=len(lengths)), **members)


def row_of(context: Any, builder: Any, kind: Any, array: Any, row: Any) -> Any:
    height, *lengths = shape(context, builder, kind, array)
    if context.enable_boundscheck:
        cgutils.do_boundscheck(context, builder, row, height, 0)
    start = functools.reduce(builder.mul, lengths, row)
    return _view(context, builder, kind, array, start, lengths)


def vector_slice(context: Any, builder: Any, kind: Any, vector: Any, span: Any) -> Any:
    """`vector[start:stop]`, with Python's meaning for negative ends and those past the last."""
    (length,) = shape(context, builder, kind, vector)

    def clipped(end: Any) -> Any:
        from_last = _at_least_zero(builder, builder.add(end, length))
        from_first = builder.select(builder.icmp_signed("<", end, length), end, length)
        return builder.select(builder.icmp_signed("<", end, ZERO), from_last, from_first)

    start, stop = map(clipped, cgutils.unpack_tuple(builder, span, 2))
    n_items = _at_least_zero(builder, builder.sub(stop, start))
    return _view(context, builder, kind, vector, start, [n_items])
