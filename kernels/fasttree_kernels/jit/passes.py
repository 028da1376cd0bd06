"""Numba's pipeline, cut down to what kernels use. It compiles faster, and to tighter loops.

The one difference that shows: **an index is never negative**. Numba would check each one for that.
"""

from typing import Any, ClassVar

from numba.core import cgutils, ir, typed_passes, types, untyped_passes
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.lowering import Lower

from fasttree_kernels.jit.native import BUILTINS, element_pointer
from fasttree_kernels.jit.structs import Reference


@register_pass(mutates_CFG=False, analysis_only=False)
class _CheapBuiltins(FunctionPass):
    """Numba's `min` and `max` compile a function for each pair of types; its `int` keeps widths."""

    _name = "fasttree_builtins"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for block in state.func_ir.blocks.values():
            for assign in block.find_insts(ir.Assign):
                if isinstance(assign.value, ir.Global) and assign.value.name in BUILTINS:
                    assign.value.value = BUILTINS[assign.value.name]
        return True


class _RememberingContext:
    """Numba types each call anew in every round of inference, by trying all its candidates."""

    _signatures: ClassVar[dict[Any, Any]] = {}

    def __init__(self, context: Any) -> None:
        self._context = context

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    def resolve_function_type(self, function: Any, args: Any, kws: Any) -> Any:
        call = function, tuple(args), tuple(dict(kws).items())
        if self._signatures.get(call) is None:
            self._signatures[call] = self._context.resolve_function_type(function, args, kws)
        return self._signatures[call]


@register_pass(mutates_CFG=True, analysis_only=False)
class _Inference(typed_passes.NopythonTypeInference):
    _name = "fasttree_inference"

    def run_pass(self, state: Any) -> bool:
        context, state.typingctx = state.typingctx, _RememberingContext(state.typingctx)
        try:
            return super().run_pass(state)
        finally:
            state.typingctx = context


class _LowerKernel(Lower):
    def setup_function(self, descriptor: Any) -> None:
        super().setup_function(descriptor)
        if descriptor.argtypes and isinstance(descriptor.argtypes[0], Reference):
            # No store changes the bundle, so its arrays' addresses can stay in registers.
            self.call_conv.get_arguments(self.function)[0].add_attribute("noalias")

    def _element(self, array: Any, index: Any) -> Any:
        """A pointer to `array[index]` if that is one element of an array; otherwise None."""
        array_type, index_type = self.typeof(array.name), self.typeof(index.name)
        is_tuple = isinstance(index_type, types.BaseTuple)
        kinds = index_type.types if is_tuple else [index_type]
        if not isinstance(array_type, types.Array) or len(kinds) != array_type.ndim:
            return None
        if not all(isinstance(kind, types.Integer) for kind in kinds):
            return None
        value = self.loadvar(index.name)
        values = cgutils.unpack_tuple(self.builder, value, len(kinds)) if is_tuple else [value]
        indices = list(zip(values, kinds, strict=True))
        return element_pointer(
            self.context, self.builder, array_type, self.loadvar(array.name), indices
        )

    def lower_getitem(self, result: Any, expr: Any, array: Any, index: Any, signature: Any) -> Any:
        if (pointer := self._element(array, index)) is None:
            return super().lower_getitem(result, expr, array, index, signature)
        dtype = self.typeof(array.name).dtype
        return self.context.cast(
            self.builder, self.context.unpack_value(self.builder, dtype, pointer), dtype, result
        )

    def lower_setitem(self, array: Any, index: Any, value: Any, signature: Any) -> Any:
        if (pointer := self._element(array, index)) is None:
            return super().lower_setitem(array, index, value, signature)
        dtype = self.typeof(array.name).dtype
        if isinstance(dtype, types.Record):  # Numba would copy it byte by byte
            size = cgutils.intp_t(dtype.size)
            return cgutils.raw_memmove(self.builder, pointer, self.loadvar(value.name), size, 1)
        return self.context.pack_value(self.builder, dtype, self._cast_var(value, dtype), pointer)

    def lower_binop(self, result: Any, expr: Any, operation: Any) -> Any:
        expr.static_lhs = expr.static_rhs = ir.UNDEFINED  # LLVM folds constants anyway
        return super().lower_binop(result, expr, operation)

    def delvar(self, name: str) -> None:
        """With no reference counts, there is nothing to release."""


@register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(typed_passes.NativeLowering):
    _name = "fasttree_lowering"
    lowering_class = _LowerKernel


PASSES = [
    untyped_passes.TranslateByteCode,
    untyped_passes.FixupArgs,
    untyped_passes.IRProcessing,
    _CheapBuiltins,
    untyped_passes.GenericRewrites,
    untyped_passes.ReconstructSSA,
    _Inference,
    typed_passes.PreLowerStripPhis,
    typed_passes.AnnotateTypes,
    _Lowering,
    typed_passes.NoPythonBackend,
]
