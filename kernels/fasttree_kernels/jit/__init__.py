"""What the kernels need from Numba beyond `njit`. No tree logic lives here."""

from fasttree_kernels.jit.compiler import helper, inlined, kernel
from fasttree_kernels.jit.structs import by_reference, record

__all__ = ["by_reference", "helper", "inlined", "kernel", "record"]
