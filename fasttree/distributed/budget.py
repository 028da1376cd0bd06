"""How a fit divides the workers' room between shards, the answers of a pass, and jobs."""

from typing import NamedTuple

import numpy as np

from fasttree.distributed.census import Census
from fasttree.distributed.cluster import Cluster
from fasttree.distributed.shard import Setup, bytes_per_row
from fasttree.runtime import tuning

TREES_AT_ONCE = 32

_ANSWERS_PER_ROOM = 2  # they are joined, and then sent
_JOBS_PER_ROOM = 6  # a job's rows are gathered, joined, binned and grown
_BYTES_PER_ENTRY = 64  # in a job: the entry, its scratch, and its share of the nodes


class Budget(NamedTuple):
    """Shards stay in memory as far as half the room goes. The others are read at every pass."""

    n_kept: int  # the first shards
    n_remembered: int  # the trees in which a kept shard remembers its rows' places
    pass_bytes: int
    node_rows: int  # the most of a node that one worker finishes
    job_rows: int  # the most of all nodes in a job

    @classmethod
    def of(cls, census: Census, setup: Setup, cluster: Cluster, n_trees: int) -> "Budget":
        n_rows, n_bytes = np.array([(c.n_rows, c.n_bytes) for c in census.headcounts]).T
        for_shards = cluster.room * cluster.n_workers // 2
        # Remembering more trees saves less than keeping more shards.
        for n_remembered in range(min(n_trees, TREES_AT_ONCE), 0, -1):
            ends = np.cumsum(n_bytes + n_rows * bytes_per_row(setup, n_remembered))
            if ends[-1] <= for_shards:
                break
        n_kept = int(np.searchsorted(ends, for_shards, "right"))
        if n_kept < len(ends) / 4:  # the room saves more where it lets each pass do more
            n_kept = 0
        room = cluster.room - (int(ends[n_kept - 1]) if n_kept else 0) // cluster.n_workers

        limits, row_bytes = tuning.TUNING, -(-int(n_bytes.sum()) // census.n_rows)
        row_bytes += 16 * setup.n_outputs  # a target and its amount
        pass_bytes = max(min(room // _ANSWERS_PER_ROOM, limits.pass_bytes), 1)
        job_bytes = min(room // cluster.threads_per_worker // _JOBS_PER_ROOM, limits.job_bytes)
        node_rows = job_bytes // (row_bytes + _BYTES_PER_ENTRY)
        # Once a job has every row, more trees add only entries.
        job_rows = max(node_rows, (job_bytes - census.n_rows * row_bytes) // _BYTES_PER_ENTRY, 1)
        return cls(n_kept, n_remembered, pass_bytes, node_rows, job_rows)
