"""Kernels with the JIT off, for debuggers and for coverage.

Plain Python would give their arithmetic another meaning: NumPy adds bytes as bytes, Python's
integers never wrap, and `+=` changes lanes in place. So each operator is replaced by a call that
does what compiled code does. File names and line numbers stay.
"""

import ast
import copy
import inspect
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from fasttree_kernels.jit.native import BUILTINS

_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "Add": operator.add,
    "Sub": operator.sub,
    "Mult": operator.mul,
    "Div": operator.truediv,
    "FloorDiv": operator.floordiv,
    "Mod": operator.mod,
    "Pow": operator.pow,
    "LShift": operator.lshift,
    "RShift": operator.rshift,
    "BitAnd": operator.and_,
    "BitOr": operator.or_,
    "BitXor": operator.xor,
}
_BOOLEANS = (bool, np.bool_)
_WIDER: dict[type, type] = {
    **dict.fromkeys([*_BOOLEANS, int, np.int8, np.int16, np.int32], np.int64),
    **dict.fromkeys([np.uint8, np.uint16, np.uint32], np.int64),
    **dict.fromkeys([float, np.float32], np.float64),
}


def _widened(number: Any) -> Any:
    wider = _WIDER.get(type(number))
    return number if wider is None else wider(number)


def _operate(name: str, first: Any, second: Any) -> Any:
    kinds = type(first), type(second)
    if np.ndarray in kinds:  # lanes, whose type the other operand takes
        dtype = (first if kinds[0] is np.ndarray else second).dtype
        first, second = np.asarray(first).astype(dtype), np.asarray(second).astype(dtype)
    elif name.startswith("Bit") and kinds[0] in _BOOLEANS and kinds[1] in _BOOLEANS:
        first = np.bool_(first)
    elif kinds != (np.float32, np.float32):
        first, second = _widened(first), _widened(second)
    return _OPERATORS[name](first, second)


class _CompiledMeaning(ast.NodeTransformer):
    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        self.generic_visit(node)
        operands = [ast.Constant(type(node.op).__name__), node.left, node.right]
        return ast.copy_location(ast.Call(ast.Name("_operate", ast.Load()), operands, []), node)

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.AST:
        current = copy.copy(node.target)
        current.ctx = ast.Load()
        value = ast.copy_location(ast.BinOp(current, node.op, node.value), node)
        return self.generic_visit(ast.copy_location(ast.Assign([node.target], value), node))

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if isinstance(node.func, ast.Name) and node.func.id in BUILTINS:
            node.func.id = f"_kernel_{node.func.id}"
        return self.generic_visit(node)


def interpreted(function: Any) -> Any:
    """The function, with the arithmetic that it would have if it were compiled."""
    lines, first_line = inspect.getsourcelines(function)
    module = ast.increment_lineno(ast.parse("".join(lines)), first_line - 1)
    module = ast.fix_missing_locations(_CompiledMeaning().visit(module))
    constants = compile(module, function.__code__.co_filename, "exec").co_consts
    function.__code__ = next(filter(inspect.iscode, constants))
    function.__globals__["_operate"] = _operate
    function.__globals__.update({f"_kernel_{name}": own for name, own in BUILTINS.items()})
    return function


def interpreted_kernel(function: Any) -> Any:
    """Like compiled code, it wraps around and divides by zero without a warning."""
    return np.errstate(all="ignore")(interpreted(function))
