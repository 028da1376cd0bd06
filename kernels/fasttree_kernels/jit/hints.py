"""Hints that change the speed of a kernel and nothing else."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types

from fasttree_kernels.jit.native import I32, Lowering, lowers


def keep_apart() -> None:
    """Never inline the calling helper, so that its loops have all the registers."""


@lowers(keep_apart)
def _keep_apart() -> Lowering:
    return types.none, lambda context, builder: builder.function.attributes.add("noinline")


def keep_small() -> None:
    """Neither unroll nor vectorise the calling helper's loops, so that it compiles faster."""


@lowers(keep_small)
def _keep_small() -> Lowering:
    def emit(context: Any, builder: Any) -> None:
        builder.function.attributes.add("noinline")
        builder.function.attributes.add("optsize")

    return types.none, emit


def prefetch_to_write(address: int) -> None:
    """Start taking the cache line at `address` from the other cores."""


@lowers(prefetch_to_write)
def _prefetch_to_write(address: Any) -> Lowering:
    def emit(context: Any, builder: Any, at: Any) -> None:
        pointer = builder.inttoptr(at, cgutils.voidptr_t)
        declared = ir.FunctionType(ir.VoidType(), [pointer.type, I32, I32, I32])
        intrinsic = cgutils.get_or_insert_function(builder.module, declared, "llvm.prefetch.p0")
        builder.call(intrinsic, [pointer, I32(1), I32(3), I32(1)])

    return types.none, emit
