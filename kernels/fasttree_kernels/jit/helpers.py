"""Functions that compiled code calls, as a type of Numba's."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

from numba import typeof
from numba.core import cgutils, types
from numba.extending import models, register_model

from fasttree_kernels.jit.machine_code import Library


class Helper:
    """It is lowered to IR when a call to it is typed, once for each set of argument types."""

    def __init__(self, function: Any, lower: Callable[[tuple[Any, ...]], Library]) -> None:
        self.py_func, self.library = function, functools.cache(lower)

    def __call__(self, *args: Any) -> Any:
        raise TypeError(f"{self.py_func.__name__} is a helper: only compiled code can call it")

    @functools.cached_property
    def _numba_type_(self) -> "HelperType":
        return HelperType(self)

    def signature(self, *args: Any, **kws: Any) -> Any:
        parameters = inspect.signature(self.py_func)
        bound = parameters.bind(*args, **kws)
        bound.apply_defaults()
        # Without `unliteral`, each constant argument would compile a copy of its own.
        kinds = [
            types.unliteral(each) if isinstance(each, types.Type) else typeof(each)
            for each in bound.args
        ]
        return self.library(tuple(kinds)).descriptor.restype(*kinds).replace(pysig=parameters)

    def call(self, context: Any, builder: Any, kinds: tuple[Any, ...], values: Any) -> Any:
        """Emit a call, and a test of its status only if it can fail."""
        library, convention = self.library(kinds), context.call_conv
        context.add_linking_libs([library])
        function = context.declare_function(builder.module, library.descriptor)
        result = library.descriptor.restype
        if library.may_raise:
            status, value = convention.call_function(builder, function, result, kinds, values)
            with cgutils.if_unlikely(builder, status.is_error):
                convention.return_status_propagate(builder, status)
            return value
        value_type, exception_type = function.function_type.args[:2]
        value = cgutils.alloca_once(builder, value_type.pointee)
        arguments = context.get_arg_packer(kinds).as_arguments(builder, values)
        builder.call(function, [value, exception_type(None), *arguments])
        return context.get_returned_value(builder, result, builder.load(value))


class HelperType(types.Callable, types.Dummy):
    def __init__(self, helper: Helper) -> None:
        self.helper = helper
        super().__init__(f"helper({helper.py_func.__qualname__})")

    @property
    def key(self) -> Helper:
        return self.helper

    def get_call_type(self, context: Any, args: Any, kws: Any) -> Any:
        return self.helper.signature(*args, **dict(kws))

    def get_call_signatures(self) -> tuple[list[Any], bool]:
        return [], True

    def get_impl_key(self, signature: Any) -> Helper:
        return self.helper


register_model(HelperType)(models.OpaqueModel)
