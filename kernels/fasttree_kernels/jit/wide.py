"""SIMD operations for sums of 64 bits, which not every processor has an instruction for."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types

from fasttree_kernels.jit.lanes import WIDTH, Lanes, LanesType
from fasttree_kernels.jit.native import I32, Lowering, element_pointer, lowers


def to_double(lanes: Lanes, shift: int) -> Lanes:
    """Of int64 lanes from 0 up to 2^(52 + shift), without their lowest `shift` bits."""
    return (lanes >> shift << shift).astype(np.float64)


@lowers(to_double)
def _to_double(lanes: Any, shift: Any) -> Lowering:
    def emit(context: Any, builder: Any, x: Any, n_bits: Any) -> Any:
        first = builder.insert_element(x.type(None), n_bits, I32(0))
        shifts = builder.shuffle_vector(first, first, ir.VectorType(I32, WIDTH)(None))
        # In the floats from 2^(52 + shift) on, the low bits count multiples of 2^shift.
        origin = builder.shl(builder.add(shifts, x.type([1075] * WIDTH)), x.type([52] * WIDTH))
        doubles = ir.VectorType(ir.DoubleType(), WIDTH)
        above = builder.bitcast(builder.add(builder.lshr(x, shifts), origin), doubles)
        return builder.fsub(above, builder.bitcast(origin, doubles))

    return LanesType(types.float64), emit


def add_at(array: np.ndarray, index: int, value: Any) -> None:
    """Add a number to `array[index]`, or a pair of int64 to that row of a [any, 2] array."""
    array[index] += value


@lowers(add_at)
def _add_at(array: Any, index: Any, value: Any) -> Lowering:
    def emit(context: Any, builder: Any, cells: Any, at: Any, addend: Any) -> None:
        if array.ndim == 1:
            pointer = element_pointer(context, builder, array, cells, [(at, index)])
            addend = context.cast(builder, addend, value, array.dtype)
        else:
            if context.enable_boundscheck:
                element_pointer(context, builder, array, cells, [(at, index), (at.type(1), index)])
            pair = ir.VectorType(ir.IntType(64), 2)(None)
            for lane, number in enumerate(cgutils.unpack_tuple(builder, addend)):
                pair = builder.insert_element(pair, number, I32(lane))
            data = context.make_array(array)(context, builder, cells).data
            pointer, addend = builder.gep(builder.bitcast(data, pair.type.as_pointer()), [at]), pair
        builder.store(builder.add(builder.load(pointer, align=4), addend), pointer, align=4)

    return types.none, emit


def square_root(lanes: Lanes) -> Lanes:
    return np.sqrt(lanes)


@lowers(square_root)
def _square_root(lanes: Any) -> Lowering:
    def emit(context: Any, builder: Any, x: Any) -> Any:
        name, declared = (
            f"llvm.sqrt.v{WIDTH}f{lanes.dtype.bitwidth}",
            ir.FunctionType(x.type, [x.type]),
        )
        return builder.call(cgutils.get_or_insert_function(builder.module, declared, name), [x])

    return lanes, emit
