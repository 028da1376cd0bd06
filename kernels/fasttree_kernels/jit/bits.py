"""Counting bits, which a loop can do in SIMD registers."""

from typing import Any

from fasttree_kernels.jit.native import Lowering, lowers


def count_ones(bits: int) -> int:
    """The number of set bits in an int64."""
    return (int(bits) % 2**64).bit_count()


@lowers(count_ones)
def _count_ones(bits: Any) -> Lowering:
    return bits, lambda context, builder, value: builder.ctpop(value)
