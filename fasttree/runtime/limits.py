"""The sizes that fasttree takes, and the check that a job fits in memory. See docs/limits.md."""

import contextlib
import math
import os
from collections.abc import Iterator
from pathlib import Path

MAX_ROWS = 2**31 - 1  # kernels number rows with int32
MAX_COLUMNS = 2**29 - 1  # a packed step has 29 bits for its column
MAX_CLASSES = 2**16 - 1  # labels are uint16
MAX_NODES = 2**32  # of all a model's trees; a packed step has 32 bits for its child

_SETTING = "FASTTREE_MAX_BYTES"
_SMALL_BYTES = 2**26  # not worth asking the system about
_ROOT = Path("/")
# For versions 2 and 1: the controller's name, the files of the limit and of the use, and the
# prefix of the statistics that count a group's children too.
_CGROUPS = [
    ("", "memory.max", "memory.current", ""),
    ("memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
]


def require_at_most(limit: int, count: int, owner: str, things: str, fix: str) -> None:
    if count > limit:
        raise ValueError(f"{owner} has {count:,} {things}, and the limit is {limit:,}. {fix}")


def require_memory(n_bytes: int, job: str, *counts: int, fix: str) -> None:
    """Raise MemoryError unless so many more bytes are free. `counts` fill the braces of `job`.

    Linux grants memory that it does not have, and kills the process when that is first written to.
    """
    if n_bytes > _SMALL_BYTES and n_bytes > (free := free_bytes()):
        raise MemoryError(
            f"{job.format(*map('{:,}'.format, counts))} would take about {_size(n_bytes)} of "
            f"memory, and {_size(free)} is free. {fix} To try anyway, set {_SETTING}=inf."
        )


def free_bytes() -> float:
    """What the process can still take without swapping; infinite where the system does not tell."""
    if setting := os.environ.get(_SETTING):
        with contextlib.suppress(ValueError):
            if (n_bytes := float(setting)) >= 0:
                return n_bytes
        raise ValueError(f"{_SETTING} must be a number of bytes, such as 8e9, not {setting!r}.")
    return max(0, min([_free_in_machine(), *_free_in_containers()]))


def _free_in_machine() -> float:
    with contextlib.suppress(OSError, KeyError, ValueError):
        return 1024 * _read_figures(_ROOT / "proc/meminfo")["MemAvailable:"]
    with contextlib.suppress(OSError, AttributeError, ValueError):  # macOS tells only the total
        return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return math.inf  # Windows refuses the allocation itself


def _free_in_containers() -> Iterator[int]:
    """Under each control group that limits the process. Cached files count as free."""
    for controller, limit, used, prefix in _CGROUPS:
        for group in _own_groups(controller):
            with contextlib.suppress(OSError, KeyError, ValueError):  # absent, or "max"
                free = int((group / limit).read_text()) - int((group / used).read_text())
                figures = _read_figures(group / "memory.stat")
                yield free + figures[f"{prefix}active_file"] + figures[f"{prefix}inactive_file"]


def _own_groups(controller: str) -> Iterator[Path]:
    """The folders of the process's group and of those above it."""
    with contextlib.suppress(OSError, ValueError):
        for line in (_ROOT / "proc/self/cgroup").read_text().splitlines():
            _, controllers, name = line.split(":", 2)
            if controller in controllers.split(","):
                own = Path(name.lstrip("/"))
                yield from (_ROOT / "sys/fs/cgroup" / controller / p for p in (own, *own.parents))


def _read_figures(path: Path) -> dict[str, int]:
    return {name: int(value) for name, value, *_ in map(str.split, path.read_text().splitlines())}


def _size(n_bytes: float) -> str:
    return f"{n_bytes / 1e9:,.1f} GB" if n_bytes >= 1e9 else f"{n_bytes / 1e6:,.0f} MB"
