"""Operations that Numba lacks, defined in Python, for when the JIT is off, and in IR."""

import ctypes
import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.typing.templates import AbstractTemplate, infer_global, signature
from numba.extending import lower_builtin

# Given the argument types: the result type, and code that takes (context, builder, *values).
Lowering = tuple[Any, Callable[..., Any]]

I32 = ir.IntType(32)


def lowers(function: Any, *operands: Any) -> Callable[[Callable[..., Lowering | None]], None]:
    """Make the decorated function the compiled form of `function`.

    `operands` lists the classes of argument types to take, where `function` has other meanings too.
    Unlike Numba's `overload`, this emits IR in place and compiles no function for it.
    """

    def register(lower: Callable[..., Lowering | None]) -> None:
        class Template(AbstractTemplate):
            key = staticmethod(function)

            def generic(self, args: Any, kws: Any) -> Any:
                args = tuple(map(types.unliteral, args))
                lowering = lower(*args)
                return signature(lowering[0], *args) if lowering else None

        infer_global(function, types.Function(Template))

        def emit(context: Any, builder: Any, call: Any, values: Any) -> Any:
            lowering = lower(*call.args)
            assert lowering is not None
            result = lowering[1](context, builder, *values)
            return context.get_dummy_value() if result is None else result

        for accepted in operands or [(types.VarArg(types.Any),)]:
            lower_builtin(function, *accepted)(emit)

    return register


def element_pointer(
    context: Any, builder: Any, array: Any, value: Any, indices: list[Any], reach: int = 0
) -> Any:
    """To the element at these (value, type) indices. Bounds checks cover `reach` more after it."""
    model, offset = context.data_model_manager[array], None
    for axis, (index, kind) in enumerate(indices):
        index = context.cast(builder, index, kind, types.intp)
        size = builder.extract_value(value, [model.get_field_position("shape"), axis])
        if context.enable_boundscheck:
            last = builder.add(index, index.type(reach if axis == array.ndim - 1 else 0))
            for checked in (index, last):
                cgutils.do_boundscheck(context, builder, checked, size, axis)
        if array.layout == "C":
            offset = index if offset is None else builder.add(builder.mul(offset, size), index)
        else:
            stride = builder.extract_value(value, [model.get_field_position("strides"), axis])
            step = builder.mul(index, stride)
            offset = step if offset is None else builder.add(offset, step)
    data = builder.extract_value(value, model.get_field_position("data"))
    if array.layout == "C":
        return builder.gep(data, [offset], inbounds=True)
    return cgutils.pointer_add(builder, data, offset)


def peek(address: int, like: Any) -> Any:
    """The value at `address`, which need not be aligned, with the type of `like`."""
    return np.frombuffer(ctypes.string_at(int(address), like.itemsize), like.dtype)[0]


@lowers(peek)
def _peek(address: Any, like: Any) -> Lowering:
    def emit(context: Any, builder: Any, at: Any, example: Any) -> Any:
        return builder.load(builder.inttoptr(at, example.type.as_pointer()), align=1)

    return like, emit


def peek_nth(address: int, n: int, like: Any) -> Any:
    """As `peek`, in an array at `address`. A loop over `n` can become SIMD loads."""
    return peek(int(address) + int(n) * like.itemsize, like)


@lowers(peek_nth)
def _peek_nth(address: Any, n: Any, like: Any) -> Lowering:
    def emit(context: Any, builder: Any, at: Any, index: Any, example: Any) -> Any:
        first = builder.inttoptr(at, example.type.as_pointer())
        return builder.load(builder.gep(first, [index], inbounds=True), align=1)

    return like, emit


def prefetch(address: int) -> None:
    """Start loading the cache line at `address`. Any address is safe."""


@lowers(prefetch)
def _prefetch(address: Any) -> Lowering:
    def emit(context: Any, builder: Any, at: Any) -> None:
        pointer = builder.inttoptr(at, cgutils.voidptr_t)
        for_reading, into_all_levels, as_data = I32(0), I32(3), I32(1)
        declared = ir.FunctionType(ir.VoidType(), [pointer.type, I32, I32, I32])
        intrinsic = cgutils.get_or_insert_function(builder.module, declared, "llvm.prefetch.p0")
        builder.call(intrinsic, [pointer, for_reading, into_all_levels, as_data])

    return types.none, emit


def address_of(array: np.ndarray) -> int:
    return array.ctypes.data


@lowers(address_of)
def _address_of(array: Any) -> Lowering:
    def emit(context: Any, builder: Any, value: Any) -> Any:
        data = context.make_array(array)(context, builder, value).data
        return builder.ptrtoint(data, ir.IntType(64))

    return types.int64, emit


def copy_records(source: np.ndarray, target: np.ndarray) -> None:
    """To the front of `target`, which may overlap it. Both are contiguous, and of one dtype."""
    target[: len(source)] = source.copy()


@lowers(copy_records)
def _copy_records(source: Any, target: Any) -> Lowering | None:
    def emit(context: Any, builder: Any, *values: Any) -> None:
        given, room = (context.make_array(source)(context, builder, value) for value in values)
        length = builder.extract_value(given.shape, 0)
        if context.enable_boundscheck:
            size = builder.add(builder.extract_value(room.shape, 0), length.type(1))
            cgutils.do_boundscheck(context, builder, length, size, 0)
        item_size = context.get_abi_sizeof(context.get_data_type(source.dtype))
        cgutils.raw_memmove(builder, room.data, given.data, length, item_size)

    return (types.none, emit) if source == target and source.layout == "C" else None


def reinterpret(value: Any, like: Any) -> Any:
    """The bits of `value` as the equally wide type of `like`."""
    return np.asarray(value).view(like.dtype)[()]


@lowers(reinterpret)
def _reinterpret(value: Any, like: Any) -> Lowering:
    return like, lambda context, builder, bits, example: builder.bitcast(bits, example.type)


def lowest_bit(bits: int) -> int:
    """The position of the lowest set bit."""
    return (int(bits) & -int(bits)).bit_length() - 1


@lowers(lowest_bit)
def _lowest_bit(bits: Any) -> Lowering:
    return bits, lambda context, builder, value: builder.cttz(value, cgutils.true_bit)


def highest_bit(bits: int) -> int:
    """The position of the highest set bit of an int64."""
    return (int(bits) % 2**64).bit_length() - 1


@lowers(highest_bit)
def _highest_bit(bits: Any) -> Lowering:
    def emit(context: Any, builder: Any, value: Any) -> Any:
        return builder.xor(builder.ctlz(value, cgutils.true_bit), value.type(63))

    return bits, emit


def choose(condition: Any, if_true: Any, if_false: Any) -> Any:
    """A conditional without a branch, for conditions that a processor cannot guess."""
    return if_true if condition else if_false


@lowers(choose)
def _choose(condition: Any, if_true: Any, if_false: Any) -> Lowering | None:
    def emit(context: Any, builder: Any, *values: Any) -> Any:
        chosen = builder.select(*values)
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
        return chosen

    return (if_true, emit) if condition == types.boolean and if_true == if_false else None


def is_float(value: Any) -> bool:
    """Known at compile time, so that the branch it decides costs nothing."""
    return isinstance(value, np.floating)


@lowers(is_float)
def _is_float(value: Any) -> Lowering:
    answer = ir.IntType(1)(isinstance(value, types.Float))
    return types.boolean, lambda context, builder, _: answer


def smaller(first: Any, second: Any) -> Any:
    """What `min` means in a kernel: of two numbers, as an int64 or a float64."""
    return min(first, second)


def larger(first: Any, second: Any) -> Any:
    return max(first, second)


def _extreme(symbol: str, first: Any, second: Any) -> Lowering:
    is_float = isinstance(first, types.Float) or isinstance(second, types.Float)
    common = types.float64 if is_float else types.int64

    def emit(context: Any, builder: Any, a: Any, b: Any) -> Any:
        a, b = context.cast(builder, a, first, common), context.cast(builder, b, second, common)
        compare = builder.fcmp_ordered if is_float else builder.icmp_signed
        return builder.select(compare(symbol, b, a), b, a)

    return common, emit


lowers(smaller)(functools.partial(_extreme, "<"))
lowers(larger)(functools.partial(_extreme, ">"))


def rarely(condition: Any) -> Any:
    """The condition, with a hint to branch on it rather than to compute both outcomes."""
    return condition


@lowers(rarely)
def _rarely(condition: Any) -> Lowering:
    def emit(context: Any, builder: Any, value: Any) -> Any:
        declared = ir.FunctionType(value.type, [value.type, value.type])
        intrinsic = cgutils.get_or_insert_function(builder.module, declared, "llvm.expect.i1")
        return builder.call(intrinsic, [value, cgutils.false_bit])

    return condition, emit


def wrapped(number: Any) -> Any:
    """As an int64, modulo 2^64. It is what `int` means in a kernel."""
    return np.int64((int(number) + 2**63) % 2**64 - 2**63)


@lowers(wrapped)
def _wrapped(number: Any) -> Lowering:
    return types.int64, lambda context, builder, x: context.cast(builder, x, number, types.int64)


# What these names mean in a kernel.
BUILTINS = {"min": smaller, "max": larger, "int": wrapped}
