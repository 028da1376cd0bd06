"""Random numbers as pure functions of a seed, so that no draw depends on the order of work."""

import numpy as np

from fasttree_kernels.jit import inlined


@inlined
def mix(seed: int, salt: int) -> int:
    """63 random bits, by the SplitMix64 generator of Steele, Lea and Flood."""
    z = np.uint64(seed) + np.uint64(salt + 1) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return int((z ^ (z >> np.uint64(31))) >> np.uint64(1))


@inlined
def below(seed: int, salt: int, limit: int) -> int:
    """A whole number from 0 up to `limit`, which is at most 2^31."""
    return ((mix(seed, salt) >> 31) * limit) >> 32


@inlined
def fraction(seed: int, salt: int) -> float:
    return (mix(seed, salt) >> 10) * 2.0**-53
