"""From LLVM IR to machine code, on other cores while Python goes on typing.

Numba optimises and emits each function together with all that it calls, so code that is five calls
deep is compiled five times. Here a small helper stays IR, which its callers take in. A large one
is a *unit*: it becomes an object file at once, on another thread, and its callers only call it.
"""

import contextlib
import ctypes
import sys
from threading import Thread
from typing import Any, NamedTuple

import llvmlite.binding as llvm
from llvmlite.binding import ffi
from numba import _dynfunc
from numba.core import callconv, cgutils, config
from numba.core.codegen import JITCodeLibrary
from numba.core.runtime import rtsys

# Instructions of unoptimised IR, beside which the cost of a call and of an argument is nothing.
_UNIT_SIZE, _PER_ARGUMENT = 500, 40


class Library(JITCodeLibrary):
    """One function's IR, and what it calls."""

    descriptor: Any  # Numba's, with the function's symbol and types
    may_raise: bool
    _size: int  # with the small helpers that it takes in
    _is_unit: bool

    def __init__(self, codegen: Any, name: str) -> None:
        super().__init__(codegen, name)
        self._callees: dict[Library, None] = {}
        self._of_numba: dict[str, None] = {}
        self._thread: Thread | None = None
        self._object = b""

    def add_linking_library(self, library: Any) -> None:
        if isinstance(library, Library):
            self._callees[library] = None
        elif library is not rtsys.library:  # kernels count no references
            self._of_numba[str(library._get_module_for_linking())] = None

    def add_ir_module(self, module: Any) -> None:
        function = next(each for each in module.functions if each.blocks)
        self._symbol, self._text = function.name, cgutils.normalize_ir_text(str(module))
        self._size = sum(len(block.instructions) for block in function.blocks)
        self._size += sum(callee._size for callee in self._callees if not callee._is_unit)
        ends = (block.terminator for block in function.blocks)
        self.may_raise = any(
            end.opname == "ret" and end.return_value is not callconv.RETCODE_OK for end in ends
        )
        is_large = self._size >= max(_UNIT_SIZE, _PER_ARGUMENT * len(function.args))
        asks = function.attributes
        self._is_unit = "noinline" in asks or (is_large and "alwaysinline" not in asks)
        if self._is_unit:
            self.start()

    def start(self) -> None:
        """Have the function compiled to an object file, once."""
        if self._thread is None:
            self._thread = Thread(target=self._emit, args=self._linked(), daemon=False)
            with contextlib.suppress(RuntimeError):  # at exit, or past the system's limit
                self._thread.start()

    def objects(self) -> list[bytes]:
        """The object files of this function and of all the units below it."""
        return [each._finish() for each in self._reach(True) if each is self or each._is_unit]

    def _finish(self) -> bytes:
        if self._thread and self._thread.is_alive():
            self._thread.join()
        if not self._object:  # the thread never started, or was left behind by a fork
            self._emit(*self._linked())
        return self._object

    def _emit(self, context: Any, module: Any, machine: Any) -> None:
        with module, machine:
            self._object = _compile(module, machine)
        ffi.lib.LLVMPY_ContextDispose(context)

    def _reach(self, enters_units: bool) -> list["Library"]:
        reached = [self]
        for library in reached:
            new = [callee for callee in library._callees if callee not in reached]
            reached += [callee for callee in new if enters_units or not callee._is_unit]
        return reached

    def _linked(self) -> tuple[Any, Any, Any]:
        """A module with the small helpers, in a context that no other thread uses."""
        context, libraries = llvm.create_context(), self._reach(False)
        context._owned = True  # or after an interruption, the collector may free it before a module
        texts = [library._text for library in libraries]
        texts += {text: None for library in libraries for text in library._of_numba}
        module, *others = (llvm.parse_assembly(text, context) for text in texts)
        for other in others:
            module.link_in(other)
        for library in libraries[1:]:  # private, so that it may be changed to suit its callers
            module.get_function(library._symbol).linkage = llvm.Linkage.internal
        return context, module, _target_machine(self.codegen)


def _target_machine(codegen: Any) -> Any:
    options = {"opt": config.OPT}
    codegen._customize_tm_options(options)
    return llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(**options)


def _compile(module: Any, machine: Any) -> bytes:
    """The two long calls go around llvmlite's lock, which only the shared context needs."""
    tuning = llvm.create_pipeline_tuning_options(speed_level=int(config.OPT))
    tuning.loop_vectorization, tuning.slp_vectorization = True, False
    builder = llvm.create_pass_builder(machine, tuning)
    with builder, builder.getModulePassManager() as passes, ffi.OutputString() as error:
        ffi.lib.LLVMPY_RunNewModulePassManager._cfn(passes, module, builder)
        buffer = ffi.lib.LLVMPY_TargetMachineEmitToMemory._cfn(machine, module, True, error)
        if not buffer:
            raise RuntimeError(str(error))
    try:
        start, size = ffi.lib.LLVMPY_GetBufferStart(buffer), ffi.lib.LLVMPY_GetBufferSize(buffer)
        return ctypes.string_at(start, size)
    finally:
        ffi.lib.LLVMPY_DisposeMemoryBuffer(buffer)


class Program(NamedTuple):
    """A compiled kernel, as it is cached."""

    objects: list[bytes]
    entry: str  # the symbol of the function that Python calls
    environment: Any  # Numba's, with the Python objects that it needs

    def holds_addresses(self) -> bool:
        """Whether it is of use to this process alone."""
        return any(b"numba.dynamic.globals" in each for each in self.objects)

    def load(self, function: Any, codegen: Any) -> Any:
        """As a Python function. With an engine of its own, its symbols clash with no others."""
        engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _target_machine(codegen))
        for each in self.objects:
            engine.add_object_file(llvm.ObjectFileRef.from_data(each))
        engine.finalize_object()
        place = engine.get_global_value_address(self.environment.env_name)
        ctypes.c_void_p.from_address(place).value = id(self.environment)
        address = engine.get_function_address(self.entry)
        module, name = sys.modules[function.__module__], function.__name__
        return _dynfunc.make_function(module, name, "", address, self.environment, engine)
