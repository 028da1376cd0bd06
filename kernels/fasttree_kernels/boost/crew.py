"""Threads that share steps of some microseconds, without leaving the kernel.

The first to arrive leads: it announces each step's tasks and waits until they are done. Any thread
may claim any task, its own number first, so nobody waits for a thread that is late or never starts.
"""

from fasttree_kernels.boost.state import Booster
from fasttree_kernels.jit import atomics, helper, inlined

LINE = 16  # words between signals, so that no two share a cache line
_ARRIVED, _ANNOUNCED, _DONE, ROUND, _FIRST_CLAIM = range(0, 5 * LINE, LINE)
N_SIGNALS = 4  # and one for each task

_STEP_BITS, _TASK_BITS = 4, 20
_SPINS = 500  # after which a thread that waits lets others have its core


@inlined
def arrive(work: Booster) -> int:
    """This thread's number."""
    return atomics.add(work.signals, _ARRIVED, 1)


@inlined
def step_of(notice: int) -> int:
    return notice & ((1 << _STEP_BITS) - 1)


@inlined
def n_tasks_of(notice: int) -> int:
    return (notice >> _STEP_BITS) & ((1 << _TASK_BITS) - 1)


@helper
def announce(work: Booster, step: int, n_tasks: int) -> int:
    """Return the notice, which is a larger number than any before it."""
    serial = (work.signals[_ANNOUNCED] >> (_STEP_BITS + _TASK_BITS)) + 1
    notice = (serial << _TASK_BITS | n_tasks) << _STEP_BITS | step
    atomics.add(work.signals, _DONE, -n_tasks)
    atomics.raise_to(work.signals, _ANNOUNCED, notice)
    return notice


@helper
def claim(work: Booster, notice: int, first: int) -> int:
    """A task that nobody has taken, the nearest from `first` on, or -1."""
    n_tasks = n_tasks_of(notice)
    for i in range(n_tasks):
        task = (first + i) % n_tasks
        at = _FIRST_CLAIM + task * LINE
        is_free = atomics.read(work.signals, at) < notice
        if is_free and atomics.raise_to(work.signals, at, notice) < notice:
            return task
    return -1


@inlined
def finish_task(work: Booster) -> None:
    atomics.add(work.signals, _DONE, 1)


@helper
def _wait(work: Booster, signal: int, least: int) -> int:
    n_spins = 0
    while atomics.read(work.signals, signal) < least:
        n_spins += 1
        if n_spins < _SPINS:
            atomics.pause()
        else:
            atomics.give_way(work.settings.yield_address)
    return atomics.read(work.signals, signal)


@inlined
def wait_until_done(work: Booster) -> None:
    _wait(work, _DONE, 0)


@inlined
def next_notice(work: Booster, last: int) -> int:
    return _wait(work, _ANNOUNCED, last + 1)


@inlined
def block_range(work: Booster, task: int, n_tasks: int) -> tuple[int, int]:
    n_blocks = len(work.block_losses)
    return n_blocks * task // n_tasks, n_blocks * (task + 1) // n_tasks
