"""Where tasks run, a cluster or Dask's local scheduler, and how much memory they may use there."""

import logging
from collections import defaultdict
from collections.abc import Callable
from typing import Any, TypeVar

import dask
from dask.base import get_scheduler
from dask.delayed import Delayed
from dask.utils import parse_bytes

from fasttree.runtime.threads import count_threads, even_ranges

try:
    import distributed
    import psutil
except ImportError as error:
    raise ImportError('Fitting on Dask needs: pip install "dask[distributed]"') from error

LOG = logging.getLogger("fasttree.passes")  # a line for each pass over the rows

Result = TypeVar("Result")

_FAN_IN = 4  # the results that are joined at a time
_USABLE = 0.7  # of its limit; past that, a worker moves data to disk
_LEAST_ROOM = 0.1


class Cluster:
    """`room` is the bytes that each of `n_workers` has to spare; `n_threads` counts them all."""

    def __init__(self, n_jobs: int | None) -> None:
        client = getattr(get_scheduler(), "__self__", None)
        self._client = client if isinstance(client, distributed.Client) else None
        self._options = {} if self._client else {"num_workers": count_threads(n_jobs)}
        if self._client:
            workers = _describe_workers(self._client)
            self.n_workers, self.n_threads = len(workers), sum(n for n, _ in workers.values())
            self.room = min(room for _, room in workers.values())
            self._lanes = [worker for worker, (n, _) in workers.items() for _ in range(n)]
        else:
            self.n_workers, self.n_threads, self.room = 1, count_threads(n_jobs), _spare_bytes(None)
        if (allowed := dask.config.get("fasttree.memory", None)) is not None:
            self.room = min(self.room, parse_bytes(allowed))

    @property
    def threads_per_worker(self) -> int:
        return -(-self.n_threads // self.n_workers)

    def compute(self, tasks: list[Any]) -> list[Any]:
        options: dict[str, Any] = self._options
        if self._client and isinstance(self._client.cluster, distributed.LocalCluster):
            options = {"direct": True}  # other workers may be reachable only through the scheduler
        return list(dask.compute(*tasks, optimize_graph=False, **options))

    def keep(self, tasks: list[Delayed]) -> list[Delayed]:
        """Hold the tasks' results in memory. Dask computes again any that are lost."""
        return list(dask.persist(*tasks, optimize_graph=False, **self._options))

    def keep_each(
        self, function: Callable[..., Any], calls: list[tuple[Any, ...]]
    ) -> list[Delayed]:
        """Keep the result of each call, whose first argument is a partition.

        Persisted partitions stay on their workers, as far as that gives all threads an equal share.
        A thread's tasks wait for one another, since Dask would let idle workers steal from a queue,
        rows and all. A task whose worker is lost runs on any other.
        """
        holders = self._holders(calls[0][0]) if calls else []
        if not holders or len(holders) < len(calls):
            return self.keep([dask.delayed(function)(*call) for call in calls])
        tasks, last = [], dict[int, Delayed]()
        for call, lane in zip(calls, _deal(holders[: len(calls)], self._lanes), strict=True):
            with dask.annotate(workers=[self._lanes[lane]], allow_other_workers=True):
                last[lane] = dask.delayed(_after)(last.get(lane), function, *call)
            tasks.append(last[lane])
        return self.keep(tasks)

    def _holders(self, partition: Any) -> list[str | None]:
        """The worker of each part of the persisted collection that a partition is read from."""
        if not self._client:
            return []
        source = partition[0] if isinstance(partition, tuple) else partition
        futures = [one for one in distributed.futures_of(source) if isinstance(one.key, tuple)]
        holders = self._client.who_has(futures) if futures else {}
        by_place = {key[1]: min(workers, default=None) for key, workers in holders.items()}
        return [by_place.get(place) for place in range(len(by_place))]

    def share(self, value: Any) -> Delayed:
        """A value that many passes read, sent once."""
        return self.keep([constant(value)])[0]

    def reduce(self, tasks: list[Delayed], join: Callable[[list[Result]], Result]) -> Result:
        """Join the tasks' results in order, a few at a time. `join` must leave them as they are."""
        while len(tasks) > _FAN_IN:
            groups = even_ranges(0, len(tasks), -(-len(tasks) // _FAN_IN))
            tasks = [dask.delayed(join)(tasks[start:stop]) for start, stop in groups]
        return join(self.compute(tasks))

    def by_thread(self, kept: list[Delayed]) -> list[list[Delayed]]:
        """Kept results in groups that lie on one worker, as many to a worker as it has threads."""
        by_worker: dict[Any, list[Delayed]] = defaultdict(list)
        holders = self._client.who_has(kept) if self._client and kept else {}
        for task in kept:
            # One that was lost is a group of its own, and Dask places it anew.
            holder = min(holders.get(task.key) or [task.key]) if self._client else None
            by_worker[holder].append(task)
        return [
            tasks[start:stop]
            for tasks in by_worker.values()
            for start, stop in even_ranges(0, len(tasks), self.threads_per_worker)
        ]


def constant(value: Any) -> Delayed:
    """The value as one node of a graph, which Dask neither hashes nor looks into."""
    return dask.delayed(_Sealed(value), pure=False)()


class _Sealed:
    def __init__(self, value: Any) -> None:
        self._value = value

    def __call__(self) -> Any:
        return self._value


def _after(previous: Any, function: Callable[..., Result], *arguments: Any) -> Result:
    return function(*arguments)


def _deal(holders: list[str | None], lanes: list[str]) -> list[int]:
    """For each partition a thread: one of its own worker, unless these have had their share."""
    loads, share, dealt = [0] * len(lanes), -(-len(holders) // len(lanes)), {}
    for may_move in (False, True):
        for i, holder in enumerate(holders):
            free = [
                n for n, own in enumerate(lanes) if loads[n] < share and (may_move or own == holder)
            ]
            if free and i not in dealt:
                dealt[i] = min(free, key=loads.__getitem__)
                loads[dealt[i]] += 1
    return [dealt[i] for i in range(len(holders))]


def _describe_workers(client: distributed.Client) -> dict[str, tuple[int, int]]:
    while not (workers := client.run(_describe_worker)):
        # An adaptive cluster starts a worker only for a task.
        client.submit(int, pure=False).result()
    return workers


def _describe_worker(dask_worker: Any) -> tuple[int, int]:
    return dask_worker.state.nthreads, _spare_bytes(dask_worker.memory_manager.memory_limit)


def _spare_bytes(limit: int | None) -> int:
    limit = limit or distributed.system.MEMORY_LIMIT
    spare = max(_USABLE * limit - psutil.Process().memory_info().rss, _LEAST_ROOM * limit)
    return int(min(spare, _USABLE * psutil.virtual_memory().available))
