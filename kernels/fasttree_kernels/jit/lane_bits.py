"""The bits of lanes: shifts, rounding to integers, and the exponential that is made of those."""

import math
from typing import Any

import numpy as np
from numba.core import cgutils, types

from fasttree_kernels.jit import inlined, lanes
from fasttree_kernels.jit.lanes import Lanes, LanesType, _define_binary
from fasttree_kernels.jit.native import Lowering, lowers

_LN2, _LOG2_E = math.log(2), 1 / math.log(2)
_LN2_HIGH = 0.693359375  # so short that its multiples are exact
_LARGEST_EXPONENT = 80.0


def shift_left(integers: Lanes, n_bits: int) -> Lanes:
    return integers << int(n_bits)


def shift_right(integers: Lanes, n_bits: Any) -> Lanes:
    """All by one number, or each by its own. The sign stays."""
    return integers >> lanes.convert(n_bits, integers)


_define_binary(shift_left, lambda builder, kind, a, b: builder.shl(a, b))
_define_binary(shift_right, lambda builder, kind, a, b: builder.ashr(a, b))


def nearest(floats: Lanes) -> Lanes:
    """Lanes of float32 as the nearest int32, which must hold them."""
    return np.rint(floats).astype(np.int32)


@lowers(nearest)
def _nearest(floats: LanesType) -> Lowering:
    integers = LanesType(types.int32)

    def emit(context: Any, builder: Any, x: Any) -> Any:
        declared = cgutils.ir.FunctionType(x.type, [x.type])
        rint = cgutils.get_or_insert_function(builder.module, declared, "llvm.rint.v16f32")
        return builder.fptosi(builder.call(rint, [x]), context.get_value_type(integers))

    return integers, emit


def as_floats(integers: Lanes) -> Lanes:
    """The float32 with the bits of each int32."""
    return integers.view(np.float32)


@lowers(as_floats)
def _as_floats(integers: LanesType) -> Lowering:
    floats = LanesType(types.float32)
    return floats, lambda context, builder, x: builder.bitcast(x, context.get_value_type(floats))


@inlined
def exp(x: Lanes) -> Lanes:
    """Of float32, to about its last place. `x` is taken to lie within ±80."""
    x = lanes.minimum(lanes.maximum(x, -_LARGEST_EXPONENT), _LARGEST_EXPONENT)
    power = nearest(x * _LOG2_E)
    whole = lanes.convert(power, x)
    rest = x - whole * _LN2_HIGH - whole * (_LN2 - _LN2_HIGH)
    series = 1 / 6 + rest * (1 / 24 + rest * (1 / 120 + rest * (1 / 720)))
    return (1 + rest * (1 + rest * (0.5 + rest * series))) * as_floats(shift_left(power + 127, 23))
