"""Threads that share steps of some microseconds, without leaving the kernel.

A leader announces a step's tasks on its *board*, and waits until they are done. Any thread may
claim any task, the leader too, so nobody waits for a thread that is late or never starts.
"""

import numpy as np

from fasttree_kernels.jit import atomics, helper, inlined

_LINE = 16  # words between signals, so that no two share a cache line
# The first line is only read. `OWN` is for a few words of the leader's choice.
_RESTS, _ANNOUNCED, _DONE, OWN, _FIRST_TASK = range(0, 5 * _LINE, _LINE)

_STEP_BITS, _TASK_BITS = 4, 20
# A thread that waits spins so often, then offers its core to others so often, and then naps: the
# thread that it waits for may have no core.
_SPINS, _YIELDS = 500, 300
AWAKE = _SPINS + _YIELDS


def new_boards(n_boards: int, most_tasks: int) -> np.ndarray:
    boards = np.zeros((n_boards, _FIRST_TASK + most_tasks * _LINE), np.int64)
    boards[:, _RESTS : _RESTS + 2] = atomics.ways_to_rest()
    return boards


@inlined
def step_of(notice: int) -> int:
    return notice & ((1 << _STEP_BITS) - 1)


@inlined
def n_tasks_of(notice: int) -> int:
    return (notice >> _STEP_BITS) & ((1 << _TASK_BITS) - 1)


@helper
def announce(board: np.ndarray, step: int, n_tasks: int) -> int:
    """Return the notice, which is a larger number than any before it."""
    serial = (board[_ANNOUNCED] >> (_STEP_BITS + _TASK_BITS)) + 1
    notice = (serial << _TASK_BITS | n_tasks) << _STEP_BITS | step
    atomics.add(board, _DONE, -n_tasks)
    atomics.raise_to(board, _ANNOUNCED, notice)
    return notice


@inlined
def last_notice(board: np.ndarray) -> int:
    return atomics.read(board, _ANNOUNCED)


@inlined
def result_at(task: int) -> int:
    """The first of a few words in which a task can leave its result."""
    return _FIRST_TASK + task * _LINE + 1


@helper
def claim(board: np.ndarray, notice: int, first: int) -> int:
    """A task that nobody has taken, the nearest from `first` on, or -1."""
    n_tasks = n_tasks_of(notice)
    for i in range(n_tasks):
        task = (first + i) % n_tasks
        at = _FIRST_TASK + task * _LINE
        if atomics.read(board, at) < notice and atomics.raise_to(board, at, notice) < notice:
            return task
    return -1


@inlined
def finish_task(board: np.ndarray) -> None:
    atomics.add(board, _DONE, 1)


@inlined
def is_done(board: np.ndarray) -> bool:
    return atomics.read(board, _DONE) >= 0


@inlined
def rest(board: np.ndarray, n_spins: int) -> None:
    """For a moment, after so many others."""
    if n_spins < _SPINS:
        atomics.pause()
    else:
        atomics.give_way(board[_RESTS + (n_spins >= AWAKE)])


@helper
def wait(board: np.ndarray, word: int, least: int) -> int:
    n_spins = 0
    while atomics.read(board, word) < least:
        rest(board, n_spins)
        n_spins += 1
    return atomics.read(board, word)


@inlined
def wait_until_done(board: np.ndarray) -> None:
    wait(board, _DONE, 0)


@inlined
def next_notice(board: np.ndarray, last: int) -> int:
    return wait(board, _ANNOUNCED, last + 1)
