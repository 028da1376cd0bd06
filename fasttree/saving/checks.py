"""What must be true of a loaded value before a kernel, which checks no bounds, may read it."""

from typing import Any

import numpy as np


def require(holds: Any, fault: str) -> None:
    if not holds:
        raise ValueError(fault)


def require_type(name: str, value: Any, *kinds: type) -> None:
    require(type(value) in kinds, f"{name} is of type {type(value).__name__}")


def require_whole(name: str, value: Any, low: int, stop: int) -> None:
    is_whole = type(value) is int or isinstance(value, np.integer)
    require(is_whole and low <= value < stop, f"{name} is out of range")


def require_floats(name: str, array: Any, *shape: int) -> None:
    require_type(name, array, np.ndarray)
    fault = f"{name} is not {' by '.join(map(str, shape))} floats"
    require(array.dtype == np.float64 and array.shape == shape, fault)


def require_indices(name: str, array: Any, size: int, stop: int) -> None:
    """`array` holds `size` whole numbers from 0 to before `stop`."""
    require_type(name, array, np.ndarray)
    is_whole = array.dtype in (np.uint8, np.uint16, np.uint32, np.int64)
    require(is_whole and array.shape == (size,), f"{name} is not {size} whole numbers")
    require(not size or 0 <= array.min() <= array.max() < stop, f"{name} is out of range")


def running_sums(sizes: np.ndarray) -> np.ndarray:
    """Where runs of these sizes start, and where the last ends."""
    sums = np.zeros(len(sizes) + 1, np.intp)
    sums[1:] = sizes
    return np.cumsum(sums, out=sums)


def require_ascending_runs(name: str, values: np.ndarray, sizes: np.ndarray) -> None:
    if sizes.max(initial=0) > 1:
        may_follow = np.ones(len(values) + 1, np.bool_)
        may_follow[1:-1] = values[1:] > values[:-1]
        may_follow[running_sums(sizes)] = True
        require(may_follow.all(), f"{name} is out of order")


def shared_value(saved: dict[str, Any], name: str) -> Any:
    """Of a list that has one for each tree."""
    require(len({(type(x), x) for x in saved[name]}) == 1, f"the trees differ in {name}")
    return saved[name][0]
