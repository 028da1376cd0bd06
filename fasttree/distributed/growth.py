"""Growing trees on shards: passes for the large nodes, and then jobs for the small ones."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import dask
import numpy as np
from dask.delayed import Delayed

from fasttree.distributed.budget import TREES_AT_ONCE, Budget
from fasttree.distributed.census import Census
from fasttree.distributed.cluster import LOG, Cluster, constant
from fasttree.distributed.finishing import Job, plan_jobs
from fasttree.distributed.questions import Answer, Question, Questionnaire, Sizes, join_answers
from fasttree.distributed.search import GrowingTree, Search, Searcher
from fasttree.distributed.shard import Bag, Setup, Shard
from fasttree.growth.assembly import Grown, assemble_tree, join_grown
from fasttree.model.tree import Tree
from fasttree.runtime.progress import Advance

_PASS = (
    "%(nodes)d nodes at depths %(lowest)d to %(deepest)d: "
    "%(counts)d bytes of counts from each task, %(values)d of values in all"
)

_HISTOGRAMS_PER_THREAD = 4  # that Dask may hold until it can add them up


class _Waiting(NamedTuple):
    tree: GrowingTree
    search: Search
    questions: list[Question]


class ShardedBuilder:
    def __init__(self, census: Census, setup: Setup, cluster: Cluster, n_trees: int) -> None:
        self._cluster, self._setup = cluster, cluster.share(setup)
        self._budget = budget = Budget.of(census, setup, cluster, n_trees)
        sources = [(partition, i, self._setup) for i, partition in enumerate(census.partitions)]
        kept, self._reread = sources[: budget.n_kept], sources[budget.n_kept :]
        self._kept = cluster.keep_each(Shard, [(*one, budget.n_remembered) for one in kept])
        findings = cluster.reduce(self._for_all_shards(_findings), np.logical_or.reduce)
        bins, self.has_missing = setup.bins._replace(mixed=findings[:, :-1].copy()), findings[:, -1]
        LOG.debug("binning")
        self._local = setup._replace(bins=bins)
        self._binned = self._local.bin(setup.columns.no_rows())
        sizes = Sizes.of(setup, _HISTOGRAMS_PER_THREAD * cluster.threads_per_worker)
        self._searcher = Searcher(self._local, self._binned, sizes, budget)

    def grow(
        self, seeds: list[int], bag_of: Callable[[int], Bag] | None, on_rows: Advance
    ) -> Iterator[Tree]:
        """A tree for each root's seed, several at a time. `on_rows` is told of rows in leaves."""
        for first in range(0, len(seeds), TREES_AT_ONCE):
            numbers = range(first, min(first + TREES_AT_ONCE, len(seeds)))
            trees = [GrowingTree(number) for number in numbers]
            bags = self._cluster.share({n: bag_of(n) for n in numbers} if bag_of else {})
            roots = [(tree, self._searcher.root(tree, seeds[tree.number])) for tree in trees]
            self._search(roots, bags, on_rows)
            yield from self._finish(trees, bags, on_rows)

    def _for_all_shards(self, function: Callable[..., Any], **shared: Delayed) -> list[Delayed]:
        """Tasks that call `function(shards, **shared)`, and between them cover every shard.

        One that is not kept is made in the task that uses it. As tasks of their own, such shards
        would pile up, since a worker reads on while it waits to hear what to do with them.
        """
        groups, anew = self._cluster.by_thread(self._kept), dask.delayed(_on_new_shard)
        tasks = [dask.delayed(function)(group, **shared) for group in groups]
        return tasks + [anew(function, *source, **shared) for source in self._reread]

    def _search(
        self, roots: list[tuple[GrowingTree, Search]], bags: Delayed, on_rows: Advance
    ) -> None:
        """Each pass serves the newest searches first, so that few histograms wait in memory."""
        waiting = [_Waiting(tree, search, next(search)) for tree, search in roots]
        while waiting:
            served, n_bytes = [], 0
            while waiting and n_bytes < self._budget.pass_bytes:
                served.append(waiting.pop())
                n_bytes += sum(map(self._searcher.sizes.of_question, served[-1].questions))
            served.sort(key=lambda one: one.tree.number)
            answers = iter(self._ask(served, bags))
            for tree, search, questions in served:
                waiting += self._resume(tree, search, [next(answers) for _ in questions], on_rows)

    def _resume(
        self, tree: GrowingTree, search: Search, answers: Any, on_rows: Advance
    ) -> list[_Waiting]:
        """Go on with a search, and with those that it starts, until all wait or have ended.

        A search that has not begun takes None for its `answers`.
        """
        try:
            return [_Waiting(tree, search, search.send(answers))]
        except StopIteration as end:
            children = [self._searcher.search(node, on_rows) for node in end.value]
        return [one for child in children for one in self._resume(tree, child, None, on_rows)]

    def _ask(self, served: list[_Waiting], bags: Delayed) -> list[Answer]:
        by_tree: dict[GrowingTree, list[Question]] = defaultdict(list)
        for tree, _, questions in served:
            by_tree[tree] += questions
        form = Questionnaire([tree.top() for tree in by_tree], list(by_tree.values()))
        tasks = self._for_all_shards(form.fill_in, bags=bags)
        whole = self._cluster.reduce(tasks, join_answers)
        depths = [question.depth for one in served for question in one.questions]
        facts = {"nodes": len(depths), "lowest": min(depths), "deepest": max(depths)}
        LOG.debug(_PASS, facts | {"counts": whole.histogram.nbytes, "values": whole.rows.nbytes})
        return form.hand_back(whole)

    def _finish(self, trees: list[GrowingTree], bags: Delayed, on_rows: Advance) -> Iterator[Tree]:
        """Each pass gathers a job for every thread. A tree is assembled as soon as it is whole."""
        jobs = plan_jobs(trees, self._budget.job_rows, self._cluster.n_threads)
        by_number = {tree.number: tree for tree in trees}
        while by_number:
            running, jobs = jobs[: self._cluster.n_threads], jobs[self._cluster.n_threads :]
            for job, grown in zip(running, self._run(running, bags), strict=True):
                for top, roots, nodes in zip(job.tops, job.roots, grown, strict=True):
                    by_number[top.tree].grown.append(nodes)
                    on_rows(int((roots["stop"] - roots["start"]).sum()))
            for number in [n for n in by_number if not jobs or n < jobs[0].tops[0].tree]:
                yield self._assemble(by_number.pop(number))

    def _run(self, jobs: list[Job], bags: Delayed) -> list[list[Grown]]:
        if not jobs:
            return []
        groups, tasks = self._cluster.by_thread(self._kept), []
        groups += [[dask.delayed(Shard)(*source)] for source in self._reread]  # once for all jobs
        for job in map(constant, jobs):
            gathered = [dask.delayed(Job.gather)(job, group, bags) for group in groups]
            tasks.append(dask.delayed(Job.finish)(job, gathered, self._setup))
        grown = self._cluster.compute(tasks)
        LOG.debug("finishing %d nodes", sum(len(nodes) for job in jobs for nodes in job.nodes))
        return grown

    def _assemble(self, tree: GrowingTree) -> Tree:
        setup, grown = self._local, join_grown(tree.grown)
        tree.grown.clear()
        return assemble_tree(grown, self._binned, setup.growth, setup.whole, setup.n_sums)


def _on_new_shard(function: Callable[..., Any], *source: Any, **shared: Any) -> Any:
    return function([Shard(*source)], **shared)


def _findings(shards: list[Shard]) -> np.ndarray:
    return np.logical_or.reduce([shard.findings() for shard in shards])
