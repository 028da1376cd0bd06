"""256 bytes at once, which stay in registers while a loop changes them. See `lanes`."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import types
from numba.extending import models, register_model

from fasttree_kernels.jit.native import I32, Lowering, element_pointer, lowers

WIDTH = 256

_VECTOR = ir.VectorType(ir.IntType(8), WIDTH)


class _BytesType(types.Type):
    pass


@register_model(_BytesType)
class _BytesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: _BytesType) -> None:
        super().__init__(manager, lanes, _VECTOR)


_BYTES = _BytesType("byte_lanes")


def _pointer(context: Any, builder: Any, array: Any, value: Any, row: Any, start: Any) -> Any:
    at = [(row, types.int64), (start, types.int64)]
    first = element_pointer(context, builder, array, value, at, reach=WIDTH - 1)
    return builder.bitcast(first, _VECTOR.as_pointer())


def load(array: np.ndarray, row: int, start: int) -> Any:
    """Signed, from a C-ordered matrix of bytes."""
    return array[row, start + np.arange(WIDTH)].view(np.int8)


@lowers(load)
def _load(array: Any, row: Any, start: Any) -> Lowering | None:
    def emit(context: Any, builder: Any, *values: Any) -> Any:
        return builder.load(_pointer(context, builder, array, *values), align=1)

    return (_BYTES, emit) if row == start == types.int64 else None


def store(lanes: Any, array: np.ndarray, row: int, start: int) -> None:
    array[row, start + np.arange(WIDTH)] = lanes.view(array.dtype)


@lowers(store)
def _store(lanes: Any, array: Any, row: Any, start: Any) -> Lowering | None:
    def emit(context: Any, builder: Any, source: Any, *values: Any) -> None:
        builder.store(source, _pointer(context, builder, array, *values), align=1)

    return (types.none, emit) if row == start == types.int64 else None


def repeat(number: int) -> Any:
    """Its lowest byte in every lane."""
    return np.full(WIDTH, number).astype(np.int8)


@lowers(repeat)
def _repeat(number: Any) -> Lowering:
    def emit(context: Any, builder: Any, value: Any) -> Any:
        byte = context.cast(builder, value, number, types.int8)
        first = builder.insert_element(_VECTOR(ir.Undefined), byte, I32(0))
        return builder.shuffle_vector(first, first, ir.VectorType(I32, WIDTH)(None))

    return _BYTES, emit


def replace_where_over(lanes: Any, old: Any, new: Any, keys: Any, mask: Any, limit: Any) -> Any:
    """`new` where `lanes` are `old` and the masked keys are over the limit; otherwise `lanes`."""
    return np.where((lanes == old) & (keys & mask > limit), new, lanes)


@lowers(replace_where_over)
def _replace_where_over(*operands: Any) -> Lowering:
    def emit(context: Any, builder: Any, *values: Any) -> Any:
        lanes, old, new, keys, mask, limit = values
        is_over = builder.icmp_signed(">", builder.and_(keys, mask), limit)
        is_old = builder.icmp_signed("==", lanes, old)
        return builder.select(builder.and_(is_old, is_over), new, lanes)

    return _BYTES, emit
