"""The decorators that every compiled function wears.

Numba optimises and emits machine code for each function together with all that it calls, so code
that is five calls deep is compiled five times. Here a helper stops at LLVM IR, and only the kernel
that Python calls is optimised. That is what lets the kernels be many small functions.
"""

import contextlib
import zlib
from collections.abc import Callable
from typing import Any, TypeVar, cast

import llvmlite.binding as llvm
import numba
from numba.core import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.registry import CPUDispatcher

from fasttree_kernels.jit.cache import PackageCache, announce_compiling

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels never allocate, so they need no reference counts, whose atomics threads would fight over.
_OPTIONS = {"nopython": True, "_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


class _HelperLibrary(JITCodeLibrary):
    """IR that is only ever linked into a kernel."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        return 0


class _KernelLibrary(JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        # Private helpers can be inlined, dropped and stripped of unused arguments.
        for function in self._final_module.functions:
            if function.linkage == llvm.Linkage.linkonce_odr:
                function.linkage = llvm.Linkage.internal
        super()._optimize_final_module()


class _KernelCompiler(Compiler):
    library_class: type = _KernelLibrary

    def define_pipelines(self) -> Any:
        announce_compiling()
        state = self.state
        # Numba's symbol names count what this process has compiled, so two cached signatures
        # from different processes could share one.
        state.func_id.unique_id = zlib.crc32(f"{self.library_class} {state.args}".encode())
        state.library = self.library_class(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        return super().define_pipelines()


class _HelperCompiler(_KernelCompiler):
    library_class = _HelperLibrary

    def define_pipelines(self) -> Any:
        self.state.flags.no_compile = True
        return super().define_pipelines()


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
        with contextlib.suppress(RuntimeError):  # nowhere to write: compile in each process
            self._cache = PackageCache(function)

    @property
    def _numba_type_(self) -> Any:
        return types.Dispatcher(self._as_helper)


def kernel(function: Function) -> Function:
    """Compile a function that Python calls: lazily, cached on disk, and releasing the GIL."""
    return function if numba.config.DISABLE_JIT else cast(Function, _Kernel(function))


def helper(function: Function) -> Function:
    """Compile a function that only kernels call."""
    return function if numba.config.DISABLE_JIT else cast(Function, _Helper(function, False))


def inlined(function: Function) -> Function:
    """A helper that is always inlined: one for inner loops, or one that takes lanes."""
    return function if numba.config.DISABLE_JIT else cast(Function, _Helper(function, True))
