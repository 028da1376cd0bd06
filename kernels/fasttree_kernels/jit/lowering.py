"""From Numba's typed IR to LLVM's, in few instructions, since Python builds and prints each.

Numba keeps every variable on the stack and leaves it to LLVM to undo that. Here the SSA form that
was typed is lowered as it is. The one difference that shows: **an index is never negative**.
"""

import functools
from typing import Any

from numba.core import cgutils, ir, types
from numba.core.analysis import compute_cfg_from_blocks
from numba.core.lowering import Lower

from fasttree_kernels.jit import shortcuts
from fasttree_kernels.jit.helpers import HelperType
from fasttree_kernels.jit.native import element_pointer
from fasttree_kernels.jit.structs import Reference


def _is_phi(statement: Any) -> bool:
    value = getattr(statement, "value", None)
    return isinstance(value, ir.Expr) and value.op == "phi"


@functools.cache
def _operator(context: Any, operation: Any, operands: Any) -> Any:
    function = context.typing_context.resolve_value_type(operation)
    signature = function.get_call_type(context.typing_context, operands, {})
    return context.get_function(function, signature)


class LeanLower(Lower):
    def __init__(self, context: Any, library: Any, code: Any) -> None:
        super().__init__(context, library, library.descriptor, code, metadata={})
        self.context = context  # and not a copy, which would remember nothing

    def init(self) -> None:
        self._values: dict[str, Any] = {}
        self._ranges_by_one: set[Any] = set()

    def loadvar(self, name: str) -> Any:
        return self._values[name]

    def storevar(self, value: Any, name: str, argidx: Any = None) -> None:
        self._values[name] = value

    def setup_function(self, descriptor: Any) -> None:
        super().setup_function(descriptor)
        if descriptor.argtypes and isinstance(descriptor.argtypes[0], Reference):
            # No store changes the bundle, so its arrays' addresses can stay in registers.
            bundle = self.call_conv.get_arguments(self.function)[0]
            bundle.attributes |= {"noalias", "readonly"}

    def lower_function_body(self) -> Any:
        self.pre_lower()
        entry = self.builder.basic_block
        phis = {label: list(filter(_is_phi, block.body)) for label, block in self.blocks.items()}
        for label in self.blocks:
            self.blkmap[label] = self.function.append_basic_block(f"B{label}")
            self.builder.position_at_end(self.blkmap[label])
            for phi in phis[label]:
                kind = self.context.get_value_type(self.typeof(phi.target.name))
                self.storevar(self.builder.phi(kind), phi.target.name)
        # In this order, every value is defined before it is used.
        for label in compute_cfg_from_blocks(self.func_ir.blocks).topo_order():
            self.builder.position_at_end(self.blkmap[label])
            *body, jump = self.blocks[label].body
            for statement in body:
                if not _is_phi(statement):
                    self._lower(statement)
            fed = [phi for target in jump.get_targets() for phi in phis[target]]
            values = [self._incoming(phi, label) for phi in fed]
            self._lower(jump)
            for phi, value in zip(fed, values, strict=True):
                self.loadvar(phi.target.name).add_incoming(value, self.builder.basic_block)
        return entry

    def _incoming(self, phi: Any, label: int) -> Any:
        kind = self.typeof(phi.target.name)
        source = phi.value.incoming_values[phi.value.incoming_blocks.index(label)]
        if source is ir.UNDEFINED:
            return self.context.get_constant_null(kind)
        return self._cast_var(source, kind)

    def _lower(self, statement: Any) -> None:
        self.loc = statement.loc
        try:
            if isinstance(statement, ir.Assign):
                name = statement.target.name
                self.storevar(self.lower_assign(self.typeof(name), statement), name)
            else:
                self.lower_inst(statement)
        except Exception as error:
            error.add_note(self.loc.strformat())
            raise

    def lower_expr(self, result: Any, expr: Any) -> Any:
        if expr.op in ("getiter", "iternext", "pair_first", "pair_second"):
            kind, value = self.typeof(expr.value.name), self.loadvar(expr.value.name)
            if expr.op.startswith("pair"):
                return self.builder.extract_value(value, int(expr.op == "pair_second"))
            if expr.op == "iternext" and kind == types.range_iter64_type:
                return shortcuts.next_in_range(self.context, self.builder, result, value)
            if kind == types.range_state64_type and value in self._ranges_by_one:
                return shortcuts.start_range(self.context, self.builder, value)
        value = super().lower_expr(result, expr)
        callee = expr.op == "call" and getattr(self.typeof(expr.func.name), "typing_key", None)
        if callee is range and len(expr.args) < 3 and not expr.vararg:
            self._ranges_by_one.add(value)
        return value

    def lower_call(self, result: Any, expr: Any) -> Any:
        callee, signature = self.typeof(expr.func.name), self.fndesc.calltypes[expr]
        is_len = getattr(callee, "typing_key", None) is len
        if is_len and isinstance(signature.args[0], types.Array):
            array = self.loadvar(expr.args[0].name)
            return shortcuts.shape(self.context, self.builder, signature.args[0], array)[0]
        if not isinstance(callee, HelperType):
            return super().lower_call(result, expr)
        values = self.fold_call_args(callee, signature, expr.args, expr.vararg, expr.kws)
        value = callee.helper.call(self.context, self.builder, signature.args, values)
        return self.context.cast(self.builder, value, signature.return_type, result)

    def _view(self, array: Any, index: Any) -> Any:
        """`array[index]` if that is a contiguous row or slice; otherwise None."""
        kind, index_type = self.typeof(array.name), self.typeof(index.name)
        if not isinstance(kind, types.Array) or kind.layout != "C":
            return None
        whole = self.context, self.builder, kind, self.loadvar(array.name)
        if kind.ndim > 1 and isinstance(index_type, types.Integer):
            return shortcuts.row_of(*whole, self._cast_var(index, types.intp))
        if kind.ndim == 1 and index_type == types.slice2_type:
            return shortcuts.vector_slice(*whole, self.loadvar(index.name))
        return None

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
            view = self._view(array, index)
            if view is None or signature.return_type != result:
                return super().lower_getitem(result, expr, array, index, signature)
            return view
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
        """Numba would type it four times more, in search of forms for constant operands."""
        signature = self.fndesc.calltypes[expr]
        operands = list(map(self._cast_var, (expr.lhs, expr.rhs), signature.args))
        value = _operator(self.context, operation, signature.args)(self.builder, operands)
        return self.context.cast(self.builder, value, signature.return_type, result)
