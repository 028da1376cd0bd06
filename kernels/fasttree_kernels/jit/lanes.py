"""Sixteen numbers at once.

With the JIT off, lanes are NumPy arrays of length 16, and each function's Python body says what it
means. Compiled, they are LLVM vectors, which become whatever SIMD registers the processor has.
Operators work as in NumPy; a scalar operand takes the lanes' type.
"""

import functools
import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import types
from numba.extending import models, register_model

from fasttree_kernels.jit.native import I32, Lowering, element_pointer, lowers

WIDTH = 16
BYTE_WIDTH = 32  # lanes of uint8 are this many; they are only loaded, stored and compared

Lanes = Any


class LanesType(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        self.is_float = isinstance(dtype, types.Float)
        self.width = BYTE_WIDTH if dtype == types.uint8 else WIDTH
        super().__init__(f"lanes_{dtype}")


@register_model(LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: LanesType) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, lanes.width))


_MASK = LanesType(types.boolean)


def _shuffle(builder: Any, first: Any, second: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(I32, WIDTH)(order))


def _as_lanes(context: Any, builder: Any, value: Any, given: Any, wanted: LanesType) -> Any:
    """Broadcast a scalar, or convert lanes of signed integers or floats."""
    vector = context.get_value_type(wanted)
    if given == wanted:
        return value
    if not isinstance(given, LanesType):
        scalar = context.cast(builder, value, given, wanted.dtype)
        first = builder.insert_element(vector(ir.Undefined), scalar, I32(0))
        return _shuffle(builder, first, first, [0] * WIDTH)
    wider = wanted.dtype.bitwidth > given.dtype.bitwidth
    if given.is_float:
        return (builder.fpext if wider else builder.fptrunc)(value, vector)
    if wanted.is_float:
        return builder.sitofp(value, vector)
    return (builder.sext if wider else builder.trunc)(value, vector)


def _pointer(context: Any, builder: Any, array: Any, value: Any, indices: Any, kinds: Any) -> Any:
    typed = list(zip(indices, kinds, strict=True))
    first = element_pointer(
        context, builder, array, value, typed, reach=LanesType(array.dtype).width - 1
    )
    return builder.bitcast(first, context.get_value_type(LanesType(array.dtype)).as_pointer())


def _is_addressable(array: Any, indices: Any) -> bool:
    return array.layout == "C" and len(indices) == array.ndim


def _span(array: np.ndarray, start: int) -> slice:
    stop = int(start) + (BYTE_WIDTH if array.dtype == np.uint8 else WIDTH)
    if start < 0 or stop > array.shape[-1]:  # a slice would be cut short in silence
        raise IndexError(f"lanes {start} to {stop} are out of bounds for size {array.shape[-1]}")
    return slice(start, stop)


def load(array: np.ndarray, *index: int) -> Lanes:
    """The 16 values from `array[index]` on."""
    return array[index[:-1]][_span(array, index[-1])].copy()


@lowers(load)
def _load(array: Any, *indices: Any) -> Lowering | None:
    def emit(context: Any, builder: Any, value: Any, *at: Any) -> Any:
        return builder.load(_pointer(context, builder, array, value, at, indices), align=1)

    return (LanesType(array.dtype), emit) if _is_addressable(array, indices) else None


def store(lanes: Lanes, array: np.ndarray, *index: int) -> None:
    """Write lanes, or a scalar 16 times, from `array[index]` on."""
    array[index[:-1]][_span(array, index[-1])] = lanes


@lowers(store)
def _store(lanes: Any, array: Any, *indices: Any) -> Lowering | None:
    def emit(context: Any, builder: Any, source: Any, value: Any, *at: Any) -> None:
        converted = _as_lanes(context, builder, source, lanes, LanesType(array.dtype))
        builder.store(converted, _pointer(context, builder, array, value, at, indices), align=1)

    return (types.none, emit) if _is_addressable(array, indices) else None


def convert(value: Any, like: Any) -> Lanes:
    """Lanes, or a scalar 16 times, with the element type of `like`."""
    return np.broadcast_to(value, WIDTH).astype(like.dtype)


@lowers(convert)
def _convert(value: Any, like: Any) -> Lowering:
    wanted = LanesType(getattr(like, "dtype", like))
    return wanted, lambda context, builder, x, _: _as_lanes(context, builder, x, value, wanted)


def is_double(lanes: Lanes) -> bool:
    return lanes.dtype == np.float64


@lowers(is_double)
def _is_double(lanes: LanesType) -> Lowering:
    return types.boolean, lambda context, builder, x: ir.IntType(1)(lanes.dtype == types.float64)


def positions() -> Lanes:
    return np.arange(WIDTH, dtype=np.int32)


@lowers(positions)
def _positions() -> Lowering:
    numbers = ir.VectorType(I32, WIDTH)(list(range(WIDTH)))
    return LanesType(types.int32), lambda context, builder: numbers


def shift_up(lanes: Lanes) -> Lanes:
    """Each lane's predecessor; the first lane repeats itself."""
    return np.concatenate([lanes[:1], lanes[:-1]])


@lowers(shift_up)
def _shift_up(lanes: LanesType) -> Lowering:
    return lanes, lambda context, builder, x: _shuffle(builder, x, x, [0, *range(WIDTH - 1)])


def spread_last(lanes: Lanes) -> Lanes:
    return np.full_like(lanes, lanes[-1])


@lowers(spread_last)
def _spread_last(lanes: LanesType) -> Lowering:
    return lanes, lambda context, builder, x: _shuffle(builder, x, x, [WIDTH - 1] * WIDTH)


def running_sum(lanes: Lanes) -> Lanes:
    return np.cumsum(lanes, dtype=lanes.dtype)


@lowers(running_sum)
def _running_sum(lanes: LanesType) -> Lowering:
    def emit(context: Any, builder: Any, x: Any) -> Any:
        for step in (1, 2, 4, 8):
            order = list(range(WIDTH - step, 2 * WIDTH - step))
            x = builder.add(x, _shuffle(builder, x.type(None), x, order))
        return x

    return lanes, emit


def where(mask: Lanes, if_true: Lanes, if_false: Any) -> Lanes:
    return np.where(mask, if_true, convert(if_false, if_true))


@lowers(where)
def _where(mask: Any, if_true: LanesType, if_false: Any) -> Lowering:
    def emit(context: Any, builder: Any, chosen: Any, first: Any, second: Any) -> Any:
        return builder.select(chosen, first, _as_lanes(context, builder, second, if_false, if_true))

    return if_true, emit


def smallest(lanes: Lanes) -> Any:
    """Of lanes that hold no NaN."""
    return lanes.min()


def largest(lanes: Lanes) -> Any:
    return lanes.max()


def total(lanes: Lanes) -> Any:
    return lanes.sum()


def _reduction(combine: Any, lanes: LanesType) -> Lowering:
    def emit(context: Any, builder: Any, x: Any) -> Any:
        for step in (8, 4, 2, 1):
            partner = _shuffle(builder, x, x, [lane ^ step for lane in range(WIDTH)])
            x = combine(builder, lanes, x, partner)
        return builder.extract_element(x, I32(0))

    return lanes.dtype, emit


def to_bits(mask: Lanes) -> int:
    """Bit i is lane i."""
    return sum(1 << int(lane) for lane in np.flatnonzero(mask))


def _emit_bits(context: Any, builder: Any, mask: Any) -> Any:
    return builder.zext(builder.bitcast(mask, ir.IntType(WIDTH)), ir.IntType(64))


@lowers(to_bits)
def _to_bits(mask: Any) -> Lowering:
    return types.int64, _emit_bits


def from_bits(bits: int) -> Lanes:
    """The mask whose lane i is bit i."""
    return (int(bits) >> np.arange(WIDTH)) & 1 == 1


@lowers(from_bits)
def _from_bits(bits: Any) -> Lowering:
    def emit(context: Any, builder: Any, x: Any) -> Any:
        narrow = context.cast(builder, x, bits, types.uint16)
        return builder.bitcast(narrow, context.get_value_type(_MASK))

    return _MASK, emit


def count(mask: Lanes) -> int:
    return int(mask.sum())


@lowers(count)
def _count(mask: Any) -> Lowering:
    return types.int64, lambda context, builder, x: builder.ctpop(_emit_bits(context, builder, x))


def split_float(lanes: Lanes) -> tuple[Lanes, Lanes]:
    """(m, e) with lanes = m * 2^e and m between sqrt(1/2) and sqrt(2). Finite for zero too."""
    mantissa, exponent = np.frexp(np.maximum(lanes, np.finfo(lanes.dtype).tiny))
    low = mantissa < np.sqrt(0.5)
    return np.where(low, 2 * mantissa, mantissa), (exponent - low).astype(lanes.dtype)


@lowers(split_float)
def _split_float(lanes: LanesType) -> Lowering:
    width = lanes.dtype.bitwidth
    bits_type = ir.VectorType(ir.IntType(width), WIDTH)
    root_half = np.array(np.sqrt(0.5), f"float{width}")
    origin = bits_type([int(root_half.view(f"int{width}"))] * WIDTH)
    mantissa_bits = bits_type([np.finfo(root_half.dtype).nmant] * WIDTH)
    pair = types.UniTuple(lanes, 2)

    def emit(context: Any, builder: Any, x: Any) -> Any:
        bits = builder.bitcast(x, bits_type)
        exponent = builder.ashr(builder.sub(bits, origin), mantissa_bits)
        mantissa = builder.sub(bits, builder.shl(exponent, mantissa_bits))
        parts = builder.bitcast(mantissa, x.type), builder.sitofp(exponent, x.type)
        return context.make_tuple(builder, pair, parts)

    return pair, emit


def minimum(first: Lanes, second: Any) -> Lanes:
    return np.minimum(first, second)


def maximum(first: Lanes, second: Any) -> Lanes:
    return np.maximum(first, second)


def _arithmetic(on_integers: str, on_floats: str) -> Any:
    def emit(builder: Any, lanes: LanesType, a: Any, b: Any) -> Any:
        if lanes.is_float:
            return getattr(builder, on_floats)(a, b, flags=["contract"])
        return getattr(builder, on_integers)(a, b)

    return emit


def _comparison(symbol: str) -> Any:
    def emit(builder: Any, lanes: LanesType, a: Any, b: Any) -> Any:
        if lanes.is_float:
            return builder.fcmp_ordered(symbol, a, b)
        return (builder.icmp_signed if lanes.dtype.signed else builder.icmp_unsigned)(symbol, a, b)

    return emit


def _extreme(symbol: str) -> Any:
    beats = _comparison(symbol)
    return lambda builder, lanes, a, b: builder.select(beats(builder, lanes, a, b), a, b)


def _binary(combine: Any, gives_mask: bool, first: Any, second: Any) -> Lowering | None:
    lanes = first if isinstance(first, LanesType) else second
    if not isinstance(lanes, LanesType):
        return None

    def emit(context: Any, builder: Any, a: Any, b: Any) -> Any:
        a = _as_lanes(context, builder, a, first, lanes)
        return combine(builder, lanes, a, _as_lanes(context, builder, b, second, lanes))

    return (_MASK if gives_mask else lanes), emit


def _define_binary(function: Any, combine: Any, gives_mask: bool = False) -> None:
    operands = [(LanesType, LanesType), (LanesType, types.Number), (types.Number, LanesType)]
    lowers(function, *operands)(functools.partial(_binary, combine, gives_mask))


for _function, _combine in [
    (operator.add, _arithmetic("add", "fadd")),
    (operator.iadd, _arithmetic("add", "fadd")),
    (operator.sub, _arithmetic("sub", "fsub")),
    (operator.mul, _arithmetic("mul", "fmul")),
    (operator.truediv, _arithmetic("", "fdiv")),
    (operator.and_, _arithmetic("and_", "")),
    (operator.or_, _arithmetic("or_", "")),
    (minimum, _extreme("<")),
    (maximum, _extreme(">")),
]:
    _define_binary(_function, _combine)
for _function, _symbol in [
    (operator.eq, "=="),
    (operator.lt, "<"),
    (operator.le, "<="),
    (operator.gt, ">"),
    (operator.ge, ">="),
]:
    _define_binary(_function, _comparison(_symbol), gives_mask=True)
lowers(smallest)(functools.partial(_reduction, _extreme("<")))
lowers(largest)(functools.partial(_reduction, _extreme(">")))
lowers(total)(functools.partial(_reduction, _arithmetic("add", "fadd")))
