"""Numbering Python objects by their addresses, which is far faster than hashing their values."""

import numpy as np

from fasttree_kernels.jit import kernel
from fasttree_kernels.jit.native import peek

SLOT_BITS = 17
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


@kernel
def number_objects(
    address: int, stride: int, slots: np.ndarray, first_rows: np.ndarray, codes: np.ndarray
) -> int:
    """Code the pointers of an object array in order of appearance, and return how many differ.

    Return -1 on finding more than `first_rows` has room for, which must be fewer than the slots.
    `slots` is a hash table of 2^SLOT_BITS (pointer, code + 1) pairs, all zero at first.
    """
    n_found = 0
    for row in range(len(codes)):
        pointer = peek(address + row * stride, np.intp(0))
        slot = int((np.uint64(pointer) * _GOLDEN) >> np.uint64(64 - SLOT_BITS))
        while slots[slot, 1] and slots[slot, 0] != pointer:
            slot = (slot + 1) & (len(slots) - 1)
        if not slots[slot, 1]:
            if n_found == len(first_rows):
                return -1
            first_rows[n_found] = row
            n_found += 1
            slots[slot, 0], slots[slot, 1] = pointer, n_found
        codes[row] = slots[slot, 1] - 1
    return n_found
