"""Threads for kernels that release the GIL.

Numba's own threading layers abort after `fork` or under concurrent callers, so none is used.
"""

import contextlib
import functools
import itertools
import numbers
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import CancelledError, ThreadPoolExecutor
from typing import Any, TypeVar

import joblib
import numpy as np

Result = TypeVar("Result")

_MAX_THREADS = 1024
# joblib and Dask set it for their workers. It is read once, as OpenMP does, since starting a
# LocalCluster also leaves it set in the client.
_LIMIT = os.environ.get("OMP_NUM_THREADS", "")


@functools.cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(_MAX_THREADS, "fasttree")  # threads start only when needed


_usable_cores = functools.cache(joblib.cpu_count)  # honours affinity and container quotas

if hasattr(os, "register_at_fork"):  # a child process inherits the pool but not its threads
    os.register_at_fork(after_in_child=_pool.cache_clear)
    os.register_at_fork(after_in_child=_usable_cores.cache_clear)


def count_threads(n_jobs: int | None) -> int:
    """As in scikit-learn, except that None means every core that this process may use."""
    if n_jobs is None:
        return max(1, min(int(_LIMIT), _usable_cores())) if _LIMIT.isdecimal() else _usable_cores()
    if not isinstance(n_jobs, numbers.Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs must be None or a whole number other than 0, not {n_jobs!r}.")
    n_jobs = int(n_jobs)  # a small NumPy integer would overflow in sums of rows
    return min(n_jobs, _MAX_THREADS) if n_jobs > 0 else max(1, _usable_cores() + 1 + n_jobs)


def even_ranges(start: int, stop: int, n_ranges: int) -> list[tuple[int, int]]:
    n_ranges = max(1, min(n_ranges, stop - start))
    bounds = [start + (stop - start) * i // n_ranges for i in range(n_ranges + 1)]
    return list(itertools.pairwise(bounds))


class _Group:
    """Jobs that someone waits for."""

    def __init__(self) -> None:
        self.n_unfinished = 0


class Team:
    """The caller and `size - 1` other threads, running jobs that may add jobs.

    After a failure or Ctrl-C no job starts, and running ones end at their next `check`. The same
    holds after a failure in the `outer` team, one of whose jobs this team is doing.
    """

    def __init__(self, size: int, outer: "Team | None" = None) -> None:
        self.size, self._outer = size, outer
        self._jobs: deque[tuple[Callable[[], Any], _Group]] = deque()
        self._changed = threading.Condition(threading.Lock())
        self._everything = _Group()
        self._n_helpers = 0
        self._error: BaseException | None = None

    def submit(self, job: Callable[[], Any]) -> None:
        """Add a job to the current `run`."""
        self._add([job], self._everything, n_reserved=0)

    def run(self, jobs: Iterable[Callable[[], Any]]) -> None:
        """Run these jobs and all that they submit."""
        self._work_on(list(jobs), self._everything)

    def map(self, function: Callable[..., Result], arguments: Iterable[tuple]) -> list[Result]:
        """Call `function` with each tuple of arguments. A job may use this too."""
        calls = list(arguments)
        if self.size == 1 or len(calls) == 1:
            return [function(*call) for call in calls]
        results: list[Any] = [None] * len(calls)

        def call_one(i: int) -> None:
            results[i] = function(*calls[i])

        self._work_on([functools.partial(call_one, i) for i in range(len(calls))], _Group())
        return results

    def fill_rows(
        self, function: Callable[[int, int], np.ndarray], ranges: list[tuple[int, int]]
    ) -> np.ndarray:
        """One array of the function's rows for each range. A part is copied while in the cache."""
        if len(ranges) == 1:
            return function(*ranges[0])
        out: list[np.ndarray] = []

        def fill(start: int, stop: int) -> None:
            part = function(start, stop)
            with self._changed:
                if not out:
                    out.append(np.empty((ranges[-1][1], *part.shape[1:]), part.dtype))
            out[0][start:stop] = part

        self.map(fill, ranges)
        return out[0]

    def check(self) -> None:
        if self._error is not None:
            raise CancelledError
        if self._outer is not None:
            self._outer.check()

    def _add(self, jobs: list[Callable[[], Any]], group: _Group, n_reserved: int) -> None:
        """Queue jobs, of which the calling thread is about to take `n_reserved`."""
        with self._changed:
            self._jobs.extend((job, group) for job in jobs)
            group.n_unfinished += len(jobs)
            n_new = max(0, min(len(jobs) - n_reserved, self.size - 1 - self._n_helpers))
            self._n_helpers += n_new
            self._changed.notify_all()
        # No thread starts after the main one has ended, or past the system's limit. The threads
        # that wait for these jobs then do them all.
        with contextlib.suppress(RuntimeError):
            for _ in range(n_new):
                _pool().submit(self._help)

    def _take(self, group: _Group) -> tuple[Callable[[], Any], _Group] | None:
        """The next job for a thread that waits for `group`. Hold the lock."""
        for i, queued in enumerate(self._jobs):
            if group is self._everything or queued[1] is group:
                del self._jobs[i]
                return queued
        return None

    def _run_job(self, job: Callable[[], Any], group: _Group) -> None:
        job()
        with self._changed:
            group.n_unfinished -= 1
            if not group.n_unfinished:
                self._changed.notify_all()

    def _fail(self, error: BaseException) -> None:
        with self._changed:
            self._error = self._error or error
            self._jobs.clear()
            self._changed.notify_all()

    def _help(self) -> None:
        try:
            while True:
                with self._changed:
                    queued = self._take(self._everything)
                    if queued is None:
                        self._n_helpers -= 1
                        return
                self._run_job(*queued)
        except BaseException as error:
            self._fail(error)

    def _work_on(self, jobs: list[Callable[[], Any]], group: _Group) -> None:
        try:
            self._add(jobs, group, n_reserved=1)
            while group.n_unfinished and self._error is None:
                with self._changed:
                    queued = self._take(group)
                    if queued is None and group.n_unfinished and self._error is None:
                        self._changed.wait(0.2)  # Windows sees Ctrl-C only between waits
                if queued is not None:
                    self._run_job(*queued)
        except BaseException as error:
            self._fail(error)
        if self._error is not None:
            raise self._error
