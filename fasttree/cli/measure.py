"""Clocks and gauges."""

import sys
from collections.abc import Callable
from pathlib import Path
from time import perf_counter
from typing import Any, TypeVar

T = TypeVar("T")


def timed(function: Callable[..., T], *args: Any) -> tuple[T, float]:
    """What the call returns, and the seconds that it takes."""
    start = perf_counter()
    result = function(*args)
    return result, perf_counter() - start


def best_seconds(repeats: int, function: Callable[..., object], *args: Any) -> float:
    """The shortest of several calls, which noise from other processes touches least."""
    return min(timed(function, *args)[1] for _ in range(repeats))


def peak_memory() -> int | None:
    """The most bytes that this process has held in RAM; None on Windows."""
    if sys.platform == "linux":
        # getrusage would count the peak of the parent that started this process.
        status = Path("/proc/self/status").read_text()
        return 1024 * int(status.partition("VmHWM:")[2].split()[0])
    elif sys.platform == "win32":
        return None
    else:
        import resource

        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
