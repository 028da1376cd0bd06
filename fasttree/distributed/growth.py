"""Growing trees on shards: passes for the large nodes, and then jobs for the small ones."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

import dask
import numpy as np
from dask.delayed import Delayed

from fasttree import tuning
from fasttree.distributed.census import Census
from fasttree.distributed.cluster import LOG, Cluster, constant
from fasttree.distributed.finishing import Job
from fasttree.distributed.questions import (
    Answer,
    Question,
    Questionnaire,
    Sizes,
    join_answers,
)
from fasttree.distributed.search import GrowingTree, Search, Searcher
from fasttree.distributed.shard import Bag, Recipe, Shard, bytes_per_row
from fasttree.growth.assembly import assemble_tree, concatenate_records, join_grown
from fasttree.tree import Tree

_PASS = (
    "%(nodes)d nodes at depths %(lowest)d to %(deepest)d: "
    "%(counts)d bytes of counts from each task, %(values)d of values in all"
)

_TREES_AT_ONCE = 32
_ANSWERS_PER_ROOM = 2  # they are joined, and then sent
_TABLES_PER_THREAD = 4  # that Dask may hold until it can add them up
_JOBS_PER_ROOM = 6  # a job's rows are gathered, joined, binned and grown
_BYTES_PER_ENTRY = 64  # in a job: the entry, its scratch, and its share of the nodes


class _Waiting(NamedTuple):
    tree: GrowingTree
    search: Search
    questions: list[Question]


class ShardedBuilder:
    """Shards stay in memory as far as half the room goes. The others are read at every pass."""

    def __init__(self, census: Census, recipe: Recipe, cluster: Cluster, n_trees: int) -> None:
        self._cluster, self._recipe, self._n_rows = cluster, cluster.share(recipe), census.n_rows
        self._kept, self._reread, kept_bytes = self._make_shards(census, recipe, n_trees)
        shards = [dask.delayed(_mixed_bins)(shard) for shard in self._kept + self._reread]
        bins = recipe.bins._replace(mixed=cluster.reduce(shards, np.logical_or.reduce))
        LOG.debug("binning")
        self._local = recipe._replace(bins=bins)
        self._binned = self._local.bin(recipe.columns.no_rows())

        room = cluster.room - kept_bytes // cluster.n_workers
        n_threads = -(-cluster.n_threads // cluster.n_workers)
        self._pass_bytes = max(min(room // _ANSWERS_PER_ROOM, tuning.TUNING.pass_bytes), 1)
        self._job_bytes = min(room // n_threads // _JOBS_PER_ROOM, tuning.TUNING.job_bytes)
        self._row_bytes = -(-sum(count.n_bytes for count in census.headcounts) // census.n_rows)
        small_rows = self._job_bytes // (self._row_bytes + _BYTES_PER_ENTRY)
        sizes = Sizes.of(recipe, _TABLES_PER_THREAD * n_threads)
        self._searcher = Searcher(self._local, self._binned, sizes, self._pass_bytes, small_rows)

    def _make_shards(
        self, census: Census, recipe: Recipe, n_trees: int
    ) -> tuple[list[Delayed], list[Delayed], int]:
        room = self._cluster.room * self._cluster.n_workers // 2
        n_rows, n_bytes = np.array([(c.n_rows, c.n_bytes) for c in census.headcounts]).T
        # Remembering more trees saves less than keeping more shards.
        n_remembered = min(n_trees, _TREES_AT_ONCE)
        while (
            n_remembered > 1
            and (n_bytes + n_rows * bytes_per_row(recipe, n_remembered)).sum() > room
        ):
            n_remembered -= 1
        sizes = np.cumsum(n_bytes + n_rows * bytes_per_row(recipe, n_remembered))
        n_kept = int(np.searchsorted(sizes, room, "right"))
        if n_kept < len(sizes) / 4:  # the room saves more where it lets each pass do more
            n_kept = 0
        shards = [
            dask.delayed(Shard)(partition, i, self._recipe, n_remembered if i < n_kept else 1)
            for i, partition in enumerate(census.partitions)
        ]
        kept = self._cluster.keep(shards[:n_kept])
        return kept, shards[n_kept:], int(sizes[n_kept - 1]) if n_kept else 0

    def grow(
        self,
        seeds: list[int],
        bag_of: Callable[[int], Bag] | None,
        on_rows: Callable[[int], object] | None = None,
    ) -> Iterator[Tree]:
        """A tree for each root's seed, several at a time. `on_rows` is told of rows in leaves."""
        for first in range(0, len(seeds), _TREES_AT_ONCE):
            trees = [
                GrowingTree(number) for number in range(len(seeds))[first : first + _TREES_AT_ONCE]
            ]
            bags = self._cluster.share(
                {t.number: bag_of(t.number) for t in trees} if bag_of else {}
            )
            self._search(
                [(tree, self._searcher.root(tree, seeds[tree.number])) for tree in trees],
                bags,
                on_rows,
            )
            yield from self._finish(trees, bags, on_rows)

    def _groups(self) -> list[list[Delayed]]:
        return self._cluster.by_thread(self._kept) + [[shard] for shard in self._reread]

    def _search(
        self,
        roots: list[tuple[GrowingTree, Search]],
        bags: Delayed,
        on_rows: Callable[[int], object] | None,
    ) -> None:
        """Each pass serves the newest searches first, so that few wait with a table in memory."""
        waiting = [_Waiting(tree, search, next(search)) for tree, search in roots]
        while waiting:
            served, n_bytes = [], 0
            while waiting and n_bytes < self._pass_bytes:
                served.append(waiting.pop())
                n_bytes += sum(map(self._searcher.sizes.of_question, served[-1].questions))
            served.sort(key=lambda one: one.tree.number)
            answers = iter(self._ask(served, bags))
            for tree, search, questions in served:
                waiting += self._resume(tree, search, [next(answers) for _ in questions], on_rows)

    def _resume(
        self,
        tree: GrowingTree,
        search: Search,
        answers: list[Answer] | None,
        on_rows: Callable[[int], object] | None,
    ) -> list[_Waiting]:
        """Go on with a search, and with those that it starts, until all wait or have ended."""
        try:
            return [
                _Waiting(tree, search, next(search) if answers is None else search.send(answers))
            ]
        except StopIteration as end:
            children = [self._searcher.search(node, on_rows) for node in end.value]
        return [one for child in children for one in self._resume(tree, child, None, on_rows)]

    def _ask(self, served: list[_Waiting], bags: Delayed) -> list[Answer]:
        by_tree: dict[GrowingTree, list[Question]] = defaultdict(list)
        for tree, _, questions in served:
            by_tree[tree] += questions
        form = Questionnaire([tree.top() for tree in by_tree], list(by_tree.values()))
        shared, fill_in = constant(form), dask.delayed(Questionnaire.fill_in)
        tasks = [fill_in(shared, group, bags) for group in self._groups()]
        whole = self._cluster.reduce(tasks, join_answers)
        depths = [question.depth for one in served for question in one.questions]
        facts = {"nodes": len(depths), "lowest": min(depths), "deepest": max(depths)}
        LOG.debug(_PASS, facts | {"counts": whole.table.nbytes, "values": whole.rows.nbytes})
        return form.hand_back(whole)

    def _finish(
        self, trees: list[GrowingTree], bags: Delayed, on_rows: Callable[[int], object] | None
    ) -> Iterator[Tree]:
        """Each pass gathers a job for every thread. A tree is assembled as soon as it is whole."""
        jobs, by_number = self._plan_jobs(trees), {tree.number: tree for tree in trees}
        while by_number:
            running, jobs = jobs[: self._cluster.n_threads], jobs[self._cluster.n_threads :]
            for job, grown in zip(running, self._run(running, bags), strict=True):
                for top, roots, nodes in zip(job.tops, job.roots, grown, strict=True):
                    by_number[top.tree].grown.append(nodes)
                    if on_rows is not None:
                        on_rows(int((roots["stop"] - roots["start"]).sum()))
            for number in [n for n in by_number if not jobs or n < jobs[0].tops[0].tree]:
                yield self._assemble(by_number.pop(number))

    def _run(self, jobs: list[Job], bags: Delayed) -> list[list]:
        groups, tasks = self._groups() if jobs else [], []
        for job in map(constant, jobs):
            gathered = [dask.delayed(Job.gather)(job, group, bags) for group in groups]
            tasks.append(dask.delayed(Job.finish)(job, gathered, self._recipe))
        grown = self._cluster.compute(tasks)
        if jobs:
            LOG.debug("finishing %d nodes", sum(len(nodes) for job in jobs for nodes in job.nodes))
        return grown

    def _plan_jobs(self, trees: list[GrowingTree]) -> list[Job]:
        """Jobs of about equal size, that fit, in a whole number of passes."""
        small = [(tree, *node) for tree in trees for node in tree.small]
        sizes = np.array([root["stop"][0] - root["start"][0] for *_, root in small], np.int64)
        # Once a job has every row, more trees add only entries.
        most = max(
            self._job_bytes // (self._row_bytes + _BYTES_PER_ENTRY),
            (self._job_bytes - self._n_rows * self._row_bytes) // _BYTES_PER_ENTRY,
            1,
        )
        n_threads = self._cluster.n_threads
        n_jobs = -(-int(sizes.sum()) // (most * n_threads)) * n_threads
        owners = ((np.cumsum(sizes) - sizes // 2) * (n_jobs / (sizes.sum() + 1))).astype(np.int64)
        tops, jobs = {tree: tree.top() for tree in trees}, []
        for _, own in itertools.groupby(
            zip(owners.tolist(), small, strict=True), lambda pair: pair[0]
        ):
            jobs.append(Job([], [], []))
            for tree, nodes in itertools.groupby((node for _, node in own), lambda node: node[0]):
                _, numbers, roots = zip(*nodes, strict=True)
                jobs[-1].tops.append(tops[tree])
                jobs[-1].nodes.append(list(numbers))
                jobs[-1].roots.append(concatenate_records(roots))
        return jobs

    def _assemble(self, tree: GrowingTree) -> Tree:
        recipe, grown = self._local, join_grown(tree.grown)
        tree.grown.clear()
        return assemble_tree(
            grown, self._binned, recipe.rules, recipe.whole.unit, len(recipe.classes)
        )


def _mixed_bins(shard: Shard) -> np.ndarray:
    return shard.binned.mixed
