"""Eight 32-bit numbers at once, in another order: one shuffle where the processor has it."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types

from fasttree_kernels.jit.native import I32, Lowering, element_pointer, lowers

_OCTET = ir.VectorType(I32, 8)


def copy_in_order(
    source: np.ndarray, start: int, order: np.ndarray, target: np.ndarray, places: tuple[int, int]
) -> None:
    """Write `source[start + order]` to both places in `target`. `order` is eight uint32."""
    for place in places:
        target[place + np.arange(8)] = source[start + order]


def _permute(context: Any, builder: Any, numbers: Any, indices: Any) -> Any:
    if "+avx2" in context.codegen().magic_tuple()[2].split(","):  # LLVM would not find it
        declared, name = ir.FunctionType(_OCTET, [_OCTET, _OCTET]), "llvm.x86.avx2.permd"
        shuffle = cgutils.get_or_insert_function(builder.module, declared, name)
        return builder.call(shuffle, [numbers, indices])
    moved = _OCTET(ir.Undefined)
    for lane in map(I32, range(8)):
        number = builder.extract_element(numbers, builder.extract_element(indices, lane))
        moved = builder.insert_element(moved, number, lane)
    return moved


@lowers(copy_in_order)
def _copy_in_order(source: Any, start: Any, order: Any, target: Any, places: Any) -> Lowering:
    def emit(context: Any, builder: Any, *values: Any) -> None:
        def pointer(array: Any, value: Any, at: Any) -> Any:
            first = element_pointer(context, builder, array, value, [(at, types.int64)], reach=7)
            return builder.bitcast(first, _OCTET.as_pointer())

        numbers = builder.load(pointer(source, values[0], values[1]), align=4)
        indices = builder.load(pointer(order, values[2], ir.IntType(64)(0)), align=4)
        moved = _permute(context, builder, numbers, indices)
        for i in range(2):
            at = builder.extract_value(values[4], i)
            builder.store(moved, pointer(target, values[3], at), align=4)

    return types.none, emit
