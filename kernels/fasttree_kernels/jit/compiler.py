"""The decorators that every compiled function wears.

Numba optimises and emits machine code for each function together with all that it calls, so code
that is five calls deep is compiled five times. Here a helper stops at LLVM IR, and only the kernel
that Python calls is optimised. That is what lets the kernels be many small functions.
"""

import functools
import logging
import os
import zlib
from collections.abc import Callable
from typing import Any, TypeVar, cast

import llvmlite.binding as llvm
import numba
from numba.core import cgutils, types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import CompilerBase
from numba.core.compiler_lock import global_compiler_lock
from numba.core.compiler_machinery import PassManager
from numba.core.registry import CPUDispatcher

from fasttree_kernels.jit.cache import KernelCache
from fasttree_kernels.jit.interpreter import interpreted, interpreted_kernel
from fasttree_kernels.jit.passes import PASSES

Function = TypeVar("Function", bound=Callable[..., Any])

_JIT_IS_OFF = numba.config.DISABLE_JIT

# Kernels never allocate, so they need no reference counts, whose atomics threads would fight over.
_OPTIONS = {"nopython": True, "_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}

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


class _HelperLibrary(JITCodeLibrary):
    """IR that is only ever linked into a kernel."""

    def add_ir_module(self, module: Any) -> None:
        self._final_module = llvm.parse_assembly(cgutils.normalize_ir_text(str(module)))

    def finalize(self) -> None:
        for function in self._final_module.functions:
            if not function.is_declaration:  # weak, so that linking keeps it until it is called
                function.linkage = llvm.Linkage.weak_odr
        self._finalized = True


class _KernelLibrary(JITCodeLibrary):
    def finalize(self) -> None:
        libraries = self._linking_libraries
        for library in libraries:  # the list grows until it holds the helpers' helpers too
            if isinstance(library, _HelperLibrary):
                callees = dict.fromkeys(library._linking_libraries)
                libraries += [callee for callee in callees if callee not in libraries]
        super().finalize()

    def _optimize_final_module(self) -> None:
        # Private helpers can be inlined, dropped and stripped of unused arguments.
        for function in self._final_module.functions:
            if function.linkage in (llvm.Linkage.linkonce_odr, llvm.Linkage.weak_odr):
                function.linkage = llvm.Linkage.internal
        super()._optimize_final_module()


class _KernelCompiler(CompilerBase):
    library_class: type = _KernelLibrary

    def define_pipelines(self) -> list[PassManager]:
        _announce_compiling()
        state, pipeline = self.state, PassManager("fasttree")
        # Numba's symbol names count what this process has compiled, so two cached signatures
        # from different processes could share one.
        state.func_id.unique_id = zlib.crc32(f"{self.library_class} {state.args}".encode())
        state.library = self.library_class(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        state.flags.no_compile = self.library_class is _HelperLibrary
        for step in PASSES:
            pipeline.add_pass(step)
        pipeline.finalize()
        return [pipeline]


class _HelperCompiler(_KernelCompiler):
    library_class = _HelperLibrary


class _Helper(CPUDispatcher):
    def __init__(self, function: Any, inline: bool) -> None:
        options = {**_OPTIONS, "no_cpython_wrapper": True, "forceinline": inline}
        super().__init__(function, targetoptions=options, pipeline_class=_HelperCompiler)

    def get_call_template(self, args: Any, kws: Any) -> Any:
        # Otherwise each constant argument compiles a copy of its own.
        return super().get_call_template(tuple(map(types.unliteral, args)), kws)

    def add_overload(self, compiled: Any) -> None:
        # With no machine code there is no entry point, which Numba uses as the key for linking.
        compiled = compiled._replace(entry_point=compiled.library)
        self.targetctx.insert_user_function(compiled.library, compiled.fndesc, [compiled.library])
        self.overloads[tuple(compiled.signature.args)] = compiled

    def __call__(self, *args: Any) -> Any:
        raise TypeError(f"{self.__name__} is a helper: only compiled code can call it")


class _Kernel(CPUDispatcher):
    def __init__(self, function: Any) -> None:
        options = {**_OPTIONS, "nogil": True}
        super().__init__(function, targetoptions=options, pipeline_class=_KernelCompiler)
        self._as_helper = _Helper(function, inline=False)
        self._cache = KernelCache(function)

    def compile(self, signature: Any) -> Any:
        return super().compile(signature)

    # CPython maps memory for frames 16 kB at a time, and unmaps it on return: again and again in a
    # compiler's deep recursion. This frame of just over 1 MB gets 2 MB, and leaves room for all.
    compile.__code__ = compile.__code__.replace(co_stacksize=2**17)

    @property
    def _numba_type_(self) -> Any:
        return types.Dispatcher(self._as_helper)


def kernel(function: Function) -> Function:
    """Compile a function that Python calls: lazily, cached on disk, and releasing the GIL."""
    return cast(Function, (interpreted_kernel if _JIT_IS_OFF else _Kernel)(function))


def helper(function: Function) -> Function:
    """Compile a function that only kernels call."""
    return cast(Function, interpreted(function) if _JIT_IS_OFF else _Helper(function, False))


def inlined(function: Function) -> Function:
    """A helper that is always inlined: one for inner loops, or one that takes lanes."""
    return cast(Function, interpreted(function) if _JIT_IS_OFF else _Helper(function, True))
