"""Words through which threads signal each other inside a kernel.

What a thread wrote before it changed such a word is seen by a thread that then reads the word.
"""

import ctypes
import functools
import os
import platform
import threading
import time
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types

from fasttree_kernels.jit.native import I32, Lowering, element_pointer, lowers

_LOCK = threading.Lock()  # for when the JIT is off
_NAP_MICROSECONDS = 30
_IS_X86 = platform.machine().lower() in ("x86_64", "amd64")
_IS_ARM = platform.machine().lower() in ("aarch64", "arm64")


def read(words: np.ndarray, index: int) -> int:
    return words[index]


@lowers(read)
def _read(words: Any, index: Any) -> Lowering:
    def emit(context: Any, builder: Any, array: Any, at: Any) -> Any:
        pointer = element_pointer(context, builder, words, array, [(at, index)])
        return builder.load_atomic(pointer, "acquire", 8)

    return types.int64, emit


def add(words: np.ndarray, index: int, amount: int) -> int:
    """Return what the word was before."""
    with _LOCK:
        before = words[index]
        words[index] = before + amount
    return before


def raise_to(words: np.ndarray, index: int, least: int) -> int:
    """Return what the word was before."""
    with _LOCK:
        before = words[index]
        words[index] = max(before, least)
    return before


def _change(operation: str, words: Any, index: Any, operand: Any) -> Lowering:
    def emit(context: Any, builder: Any, array: Any, at: Any, value: Any) -> Any:
        pointer = element_pointer(context, builder, words, array, [(at, index)])
        value = context.cast(builder, value, operand, types.int64)
        return builder.atomic_rmw(operation, pointer, value, "acq_rel")

    return types.int64, emit


lowers(add)(lambda *kinds: _change("add", *kinds))
lowers(raise_to)(lambda *kinds: _change("max", *kinds))


def pause() -> None:
    """Tell the processor that this loop only waits."""
    time.sleep(0)


@lowers(pause)
def _pause() -> Lowering:
    def emit(context: Any, builder: Any) -> None:
        if _IS_X86:
            declared, name = ir.FunctionType(ir.VoidType(), []), "llvm.x86.sse2.pause"
            builder.call(cgutils.get_or_insert_function(builder.module, declared, name), [])
        elif _IS_ARM:  # whose `yield` takes no time
            declared, name = ir.FunctionType(ir.VoidType(), [I32]), "llvm.aarch64.isb"
            builder.call(cgutils.get_or_insert_function(builder.module, declared, name), [I32(15)])

    return types.none, emit


@functools.cache
def ways_to_rest() -> list[int]:
    """The addresses, in this process, of functions that yield the core and that take a nap."""
    if os.name == "nt":  # whose shortest nap is far too long
        functions = [ctypes.CDLL("kernel32").SwitchToThread] * 2
    else:
        functions = [ctypes.CDLL(None).sched_yield, ctypes.CDLL(None).usleep]
    return [ctypes.cast(function, ctypes.c_void_p).value or 0 for function in functions]


def give_way(address: int) -> None:
    """Call one of the `ways_to_rest`."""
    time.sleep(_NAP_MICROSECONDS / 1e6)


@lowers(give_way)
def _give_way(address: Any) -> Lowering:
    def emit(context: Any, builder: Any, at: Any) -> None:
        function = builder.inttoptr(at, ir.FunctionType(I32, [I32]).as_pointer())
        builder.call(function, [I32(_NAP_MICROSECONDS)])  # which a yield ignores

    return types.none, emit
