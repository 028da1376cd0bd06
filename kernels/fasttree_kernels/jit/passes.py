"""Numba's pipeline, cut down to what kernels use: bytecode, SSA, types, and LLVM IR."""

import functools
import signal
import threading
from collections.abc import Callable
from typing import Any, ClassVar

from numba.core import bytecode, callconv, funcdesc, interpreter, ir, ssa, typed_passes, typing
from numba.core.compiler import Flags
from numba.core.registry import cpu_target
from numba.core.rewrites import rewrite_registry
from numba.core.targetconfig import ConfigStack

from fasttree_kernels.jit.lowering import LeanLower
from fasttree_kernels.jit.machine_code import Library
from fasttree_kernels.jit.native import BUILTINS

# Kernels never allocate, so they need no reference counts, whose atomics threads would fight over.
_FLAGS = Flags()
_FLAGS.nrt, _FLAGS.error_model = False, "numpy"


def _without_interruption(job: Callable[[], object]) -> None:
    """Put Ctrl-C off, since Numba can compile nothing once its registries are half loaded."""
    handler, presses = signal.getsignal(signal.SIGINT), []
    is_exposed = callable(handler) and threading.current_thread() is threading.main_thread()
    if is_exposed:
        signal.signal(signal.SIGINT, lambda number, _: presses.append(number))
    try:
        job()
    finally:
        if is_exposed:
            signal.signal(signal.SIGINT, handler)
    if presses:
        signal.raise_signal(signal.SIGINT)


def load_registries() -> None:
    """Learn what the modules imported so far have defined. At first this imports most of Numba."""
    _without_interruption(cpu_target.target_context.refresh)


@functools.cache
def target_context() -> Any:
    """Numba's, with the same settings as `_FLAGS`."""
    context = cpu_target.target_context
    errors = callconv.create_error_model(_FLAGS.error_model, context)
    context = context.subtarget(enable_nrt=_FLAGS.nrt, error_model=errors)
    context.get_function = functools.cache(context.get_function)
    return context


@functools.cache
def _in_ssa_form(function: Any) -> Any:
    identity = bytecode.FunctionIdentity.from_function(function)
    code = interpreter.Interpreter(identity).interpret(bytecode.ByteCode(identity))
    blocks = code.blocks
    for block in blocks.values():
        for assign in block.find_insts(ir.Assign):
            if isinstance(assign.value, ir.Global) and assign.value.name in BUILTINS:
                assign.value.value = BUILTINS[assign.value.name]
    for rewrite in (kind() for kind in rewrite_registry.rewrites["before-inference"]):
        for label in blocks:  # these find constant indices, and what is raised or printed
            while rewrite.match(code, blocks[label], None, None):
                blocks[label] = rewrite.apply()
    return ssa.reconstruct_ssa(code)


class _RememberingContext(typing.Context):
    """Numba types each call anew in every round of inference, by trying all its candidates."""

    _signatures: ClassVar[dict[Any, Any]] = {}

    def __init__(self, context: Any) -> None:
        self.__dict__ = context.__dict__

    def resolve_function_type(self, function: Any, args: Any, kws: Any) -> Any:
        if isinstance(function, str):  # an operation of Numba's own, whose operands may be values
            return super().resolve_function_type(function, args, kws)
        call = function, tuple(args), tuple(dict(kws).items())
        if self._signatures.get(call) is None:
            self._signatures[call] = super().resolve_function_type(function, args, kws)
        return self._signatures[call]


def lowered(function: Any, kinds: tuple[Any, ...], inline: bool) -> Library:
    """The function's IR for arguments of these types."""
    context, code = target_context(), _in_ssa_form(function)
    library = Library(context.codegen(), function.__qualname__)
    with ConfigStack().enter(_FLAGS), context.push_code_library(library):
        typed = typed_passes.type_inference_stage(
            _RememberingContext(context.typing_context), context, code, kinds, None
        )
        kept = typed.typemap, typed.return_type, typed.calltypes
        library.descriptor = funcdesc.PythonFunctionDescriptor.from_specialized_function(
            code, *kept, context.mangler, inline, noalias=False, abi_tags=()
        )
        LeanLower(context, library, code).lower()
    return library
