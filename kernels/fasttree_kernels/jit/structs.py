"""Records for mutable scalars, and bundles of arrays that are passed as one pointer."""

import ctypes
import functools
import zlib
from typing import Any, TypeVar

import numpy as np
from numba.core import cgutils, config, types
from numba.core.registry import cpu_target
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

from fasttree_kernels.jit.native import Lowering, lowers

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
        # A pointer to the tuple's own type would spell all that type out at each use.
        super().__init__(manager, reference, cgutils.voidptr_t)


@infer_getattr
class _MemberType(AttributeTemplate):
    key = Reference

    def generic_resolve(self, reference: Reference, name: str) -> Any:
        return dict(zip(reference.target.fields, reference.target.types, strict=True)).get(name)


@functools.cache
def _place(reference: Reference, name: str) -> tuple[int, Any]:
    """A member's offset in bytes, and its type in LLVM."""
    context, position = cpu_target.target_context, reference.target.fields.index(name)
    struct = context.get_value_type(reference.target)
    return struct.get_element_offset(context.target_data, position), struct.elements[position]


@lower_getattr_generic(Reference)
def _load_member(context: Any, builder: Any, reference: Reference, pointer: Any, name: str) -> Any:
    offset, member = _place(reference, name)
    start = builder.gep(pointer, [cgutils.intp_t(offset)], inbounds=True)
    return builder.load(builder.bitcast(start, member.as_pointer()))


def _unbox_into(place: Any, kind: Any, value: Any, unboxer: Any) -> list[NativeValue]:
    """Member by member, since LLVM is very slow with one value of hundreds of words."""
    if isinstance(kind, types.Array):
        builder = unboxer.builder
        error = unboxer.pyapi.numba_array_adaptor(value, builder.bitcast(place, cgutils.voidptr_t))
        return [NativeValue(place, cgutils.is_not_null(builder, error))]
    if not isinstance(kind, types.BaseTuple):
        native = unboxer.unbox(kind, value)
        unboxer.builder.store(native.value, place)
        return [native]
    natives = []
    for position, member in enumerate(kind):
        inner = cgutils.gep_inbounds(unboxer.builder, place, 0, position)
        natives += _unbox_into(inner, member, unboxer.pyapi.tuple_getitem(value, position), unboxer)
    return natives


@unbox(Reference)
def _unbox_to_stack(reference: Reference, bundle: Any, unboxer: Any) -> NativeValue:
    builder = unboxer.builder
    with builder.goto_entry_block():
        place = builder.alloca(unboxer.context.get_value_type(reference.target))
    natives = _unbox_into(place, reference.target, bundle, unboxer)

    def clean_up() -> None:
        for native in natives:
            if native.cleanup:
                native.cleanup()

    is_error = functools.reduce(builder.or_, [native.is_error for native in natives])
    return NativeValue(builder.bitcast(place, cgutils.voidptr_t), is_error, clean_up)


def by_reference(bundle: Bundle) -> Bundle:
    """Pass this NamedTuple between compiled functions as a pointer, not as hundreds of words."""
    as_tuple = typeof_impl.dispatch(tuple)
    typeof_impl.register(bundle)(lambda value, context: Reference(as_tuple(value, context)))
    return bundle


def address_of_bundle(bundle: Any) -> int:
    """For another thread to find it by, until the kernel that it was passed to returns."""
    return id(bundle)


@lowers(address_of_bundle)
def _address_of_bundle(bundle: Reference) -> Lowering:
    return types.int64, lambda context, builder, at: builder.ptrtoint(at, cgutils.intp_t)


def bundle_at(address: int, like: Any) -> Any:
    return ctypes.cast(int(address), ctypes.py_object).value


@lowers(bundle_at)
def _bundle_at(address: Any, like: Reference) -> Lowering:
    return like, lambda context, builder, at, example: builder.inttoptr(at, example.type)
