"""One function with several bodies, of which the compiler takes one."""

from collections.abc import Callable
from typing import Any

from fasttree_kernels.jit.native import Lowering, lowers


def variants(member: str, helpers: dict[type, Any]) -> Callable[..., Any]:
    """Call the helper for the class of this member of the first argument, a `by_reference` tuple.

    The others are never compiled, and need not make sense for these arguments.
    """

    def call(bundle: Any, *arguments: Any) -> Any:
        return helpers[type(getattr(bundle, member))](bundle, *arguments)

    @lowers(call)
    def _call(*kinds: Any) -> Lowering:
        bundle = kinds[0].target
        callee = helpers[bundle[bundle.fields.index(member)].instance_class]

        def emit(context: Any, builder: Any, *values: Any) -> Any:
            return callee.call(context, builder, kinds, values)

        return callee.library(kinds).descriptor.restype, emit

    return call
