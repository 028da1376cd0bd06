"""What the kernels need from Numba beyond `njit`. No tree logic lives here."""

import fasttree_kernels.jit.hooks  # noqa: F401  (first, to fail clearly on another Numba)
from fasttree_kernels.jit.compiler import helper, inlined, kernel
from fasttree_kernels.jit.structs import by_reference, record

__all__ = ["by_reference", "helper", "inlined", "kernel", "record"]
