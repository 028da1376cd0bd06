"""Numba loops over rows: arrays in, arrays out. Nothing here imports `fasttree`."""
