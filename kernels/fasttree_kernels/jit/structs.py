"""Records for mutable scalars, and bundles of arrays that are passed as one pointer."""

import zlib
from typing import Any, TypeVar

import numpy as np
from numba.core import cgutils, config, types
from numba.core.typing.templates import AttributeTemplate
from numba.core.typing.typeof import typeof_impl
from numba.extending import (
    NativeValue,
    infer_getattr,
    lower_getattr_generic,
    models,
    register_model,
    unbox,
)

Bundle = TypeVar("Bundle", bound=type)


def record(**fields: type) -> np.dtype:
    """A dtype whose fields are attributes, in compiled code and with the JIT off alike."""
    if hidden := [name for name in fields if hasattr(np.record, name)]:
        raise TypeError(f"With the JIT off, NumPy's own attributes would hide the fields {hidden}")
    plain = np.dtype(list(fields.items()), align=True)
    # `np.record` would run Python while Numba unpacks arguments, where a Ctrl-C gets lost.
    return np.dtype((np.record, plain)) if config.DISABLE_JIT else plain


class Reference(types.Type):
    def __init__(self, target: Any) -> None:
        self.target = target
        members = zlib.crc32(str(target.types).encode())
        super().__init__(f"{target.instance_class.__name__}_{members:x}")


@register_model(Reference)
class _ReferenceModel(models.PrimitiveModel):
    def __init__(self, manager: Any, reference: Reference) -> None:
        pointer = manager.lookup(reference.target).get_value_type().as_pointer()
        super().__init__(manager, reference, pointer)


@infer_getattr
class _MemberType(AttributeTemplate):
    key = Reference

    def generic_resolve(self, reference: Reference, name: str) -> Any:
        return dict(zip(reference.target.fields, reference.target.types, strict=True)).get(name)


@lower_getattr_generic(Reference)
def _load_member(context: Any, builder: Any, reference: Reference, pointer: Any, name: str) -> Any:
    position = reference.target.fields.index(name)
    return builder.load(cgutils.gep_inbounds(builder, pointer, 0, position))


@unbox(Reference)
def _unbox_to_stack(reference: Reference, bundle: Any, unboxer: Any) -> NativeValue:
    native = unboxer.unbox(reference.target, bundle)
    pointer = cgutils.alloca_once_value(unboxer.builder, native.value)
    return NativeValue(pointer, is_error=native.is_error, cleanup=native.cleanup)


def by_reference(bundle: Bundle) -> Bundle:
    """Pass this NamedTuple between compiled functions as a pointer, not as hundreds of words."""
    as_tuple = typeof_impl.dispatch(tuple)
    typeof_impl.register(bundle)(lambda value, context: Reference(as_tuple(value, context)))
    return bundle
