"""The decorators that every compiled function wears."""

import functools
import logging
import os
from collections.abc import Callable
from typing import Any, TypeVar, cast

import llvmlite.binding as llvm
import numba
from numba.core import types
from numba.core.compiler import compile_result
from numba.core.compiler_lock import global_compiler_lock
from numba.core.environment import Environment
from numba.core.registry import CPUDispatcher

from fasttree_kernels.collector import collector_at_rest
from fasttree_kernels.jit.cache import KernelCache
from fasttree_kernels.jit.helpers import Helper
from fasttree_kernels.jit.interpreter import interpreted, interpreted_kernel
from fasttree_kernels.jit.machine_code import Library, Program
from fasttree_kernels.jit.passes import load_registries, lowered, target_context

Function = TypeVar("Function", bound=Callable[..., Any])

_JIT_IS_OFF = numba.config.DISABLE_JIT

# A child process has no thread to release a lock that another held, so `fork` waits for both.
# The hooks that run before it do so in reverse order.
if hasattr(os, "register_at_fork"):
    for _lock in (llvm.ffi.lib._lock._lock, global_compiler_lock._lock):
        os.register_at_fork(
            before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
        )


@functools.cache
def _announce_compiling() -> None:
    """Say, once a process, why this call is slow."""
    logging.getLogger("fasttree").warning(
        "fasttree: compiling kernels for this machine, which takes some seconds the first time."
    )


def _helper(function: Any, inline: bool) -> Helper:
    return Helper(function, lambda kinds: lowered(function, kinds, inline))


class _Kernel(CPUDispatcher):
    """A helper, and a wrapper that unpacks Python's arguments for it."""

    def __init__(self, function: Any) -> None:
        super().__init__(function, targetoptions={"nopython": True, "nogil": True})
        self._as_helper = _helper(function, inline=False)
        self._programs = KernelCache(function)

    def compile(self, kinds: Any) -> Any:
        with global_compiler_lock:
            if kinds not in self.overloads:
                codegen = self.targetctx.codegen()
                if (program := self._programs.load(kinds, codegen)) is None:
                    _announce_compiling()
                    with collector_at_rest():
                        program = self._build(kinds)
                    self._programs.save(kinds, codegen, program)
                call, signature = program.load(self.py_func, codegen), types.pyobject(*kinds)
                self.add_overload(
                    compile_result(entry_point=call, signature=signature, objectmode=False)
                )
            return self.overloads[kinds].entry_point

    def _build(self, kinds: Any) -> Program:
        load_registries()
        context, body = target_context(), self._as_helper.library(kinds)
        body.start()
        wrapper, descriptor = Library(context.codegen(), "wrapper"), body.descriptor
        environment = Environment.from_fndesc(descriptor)
        context.create_cpython_wrapper(wrapper, descriptor, environment, None, release_gil=True)
        wrapper.start()
        objects = body.objects() + wrapper.objects()
        return Program(objects, descriptor.llvm_cpython_wrapper_name, environment)

    # CPython maps memory for frames 16 kB at a time, and unmaps it on return: again and again in a
    # compiler's deep recursion. This frame of just over 1 MB gets 2 MB, and leaves room for all.
    _build.__code__ = _build.__code__.replace(co_stacksize=2**17)

    @property
    def _numba_type_(self) -> Any:
        return self._as_helper._numba_type_


def kernel(function: Function) -> Function:
    """Compile a function that Python calls: lazily, cached on disk, and releasing the GIL."""
    return cast(Function, (interpreted_kernel if _JIT_IS_OFF else _Kernel)(function))


def helper(function: Function) -> Function:
    """Compile a function that only kernels call."""
    return cast(Function, interpreted(function) if _JIT_IS_OFF else _helper(function, False))


def inlined(function: Function) -> Function:
    """A helper that is always inlined: one for inner loops, or one that takes lanes."""
    return cast(Function, interpreted(function) if _JIT_IS_OFF else _helper(function, True))
