"""Numba's pipeline, cut down to what kernels use."""

from typing import Any, ClassVar

from numba.core import ir, ssa, typed_passes, typing, untyped_passes
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.rewrites import rewrite_registry

from fasttree_kernels.jit.lowering import LeanLower
from fasttree_kernels.jit.native import BUILTINS


@register_pass(mutates_CFG=True, analysis_only=False)
class _ToSSA(FunctionPass):
    """Numba's own passes each end by finding the variables' lifetimes, which nothing here needs."""

    _name = "fasttree_ssa"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        blocks = state.func_ir.blocks
        for block in blocks.values():
            for assign in block.find_insts(ir.Assign):
                if isinstance(assign.value, ir.Global) and assign.value.name in BUILTINS:
                    assign.value.value = BUILTINS[assign.value.name]
        for rewrite in (kind(state) for kind in rewrite_registry.rewrites["before-inference"]):
            for label in blocks:  # these find constant indices, and what is raised or printed
                while rewrite.match(state.func_ir, blocks[label], None, None):
                    blocks[label] = rewrite.apply()
        state.func_ir = ssa.reconstruct_ssa(state.func_ir)
        return True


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


@register_pass(mutates_CFG=True, analysis_only=False)
class _Inference(typed_passes.NopythonTypeInference):
    _name = "fasttree_inference"

    def run_pass(self, state: Any) -> bool:
        context, state.typingctx = state.typingctx, _RememberingContext(state.typingctx)
        try:
            return super().run_pass(state)
        finally:
            state.typingctx = context


@register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(typed_passes.NativeLowering):
    _name = "fasttree_lowering"
    lowering_class = LeanLower


PASSES = [
    untyped_passes.TranslateByteCode,
    untyped_passes.FixupArgs,
    _ToSSA,
    _Inference,
    _Lowering,
    typed_passes.NoPythonBackend,
]
