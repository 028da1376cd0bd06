"""Small nodes, whose rows are gathered on one worker and grown there by the usual builder."""

from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from fasttree.data.table import Arrays
from fasttree.distributed.census import CHANGED
from fasttree.distributed.columns import join_rows, take_rows
from fasttree.distributed.search import GrowingTree
from fasttree.distributed.shard import Bag, Setup, Shard, Top, scratch_for
from fasttree.growth.assembly import Grown, concatenate_records, join_grown
from fasttree.growth.bins import bin_table
from fasttree.growth.builder import Builder
from fasttree.model.tree import narrowed
from fasttree.runtime.threads import Team
from fasttree_kernels.workspace import Workspace


class Piece(NamedTuple):
    """One shard's part of a job. A row that several trees drew is sent once."""

    arrays: Arrays
    targets: np.ndarray  # [output, row]
    entries: np.ndarray  # of each node in turn
    sizes: np.ndarray  # by node


class Job(NamedTuple):
    """The lists have an item for each tree."""

    tops: list[Top]
    nodes: list[list[int]]
    roots: list[np.ndarray]  # the nodes' `PENDING` records

    def gather(self, shards: list[Shard], bags: dict[int, Bag]) -> list[Piece]:
        with scratch_for(shards) as scratch:
            return [self._gather_one(shard, bags, scratch) for shard in shards]

    def _gather_one(self, shard: Shard, bags: dict[int, Bag], scratch: Workspace) -> Piece:
        by_tree, sizes = [], list[int]()
        for top, nodes in zip(self.tops, self.nodes, strict=True):
            with shard.placed(top, bags.get(top.tree), scratch) as (work, places):
                own = [work.entries[start:stop] for start, stop, *_ in places[nodes].tolist()]
                by_tree.append(concatenate_records(own))
            sizes += map(len, own)
        entries = concatenate_records(by_tree)
        if len(by_tree) == 1:
            rows, entries["row"] = entries["row"].astype(np.intp), np.arange(len(entries))
        else:
            is_needed = np.zeros(shard.arrays.n_rows, np.bool_)
            is_needed[entries["row"]] = True
            rows = np.flatnonzero(is_needed)
            entries["row"] = np.cumsum(is_needed, dtype=np.uint32)[entries["row"]] - 1
        targets = shard.targets.take(rows, axis=1)
        return Piece(take_rows(shard.arrays, rows), targets, entries, np.array(sizes))

    def finish(self, gathered: list[list[Piece]], setup: Setup) -> list[Grown]:
        """The nodes and all below them, placed as in their whole trees."""
        pieces, schema = [piece for pieces in gathered for piece in pieces], setup.columns.schema
        sizes = np.sum([piece.sizes for piece in pieces], axis=0)
        expected = [roots["stop"] - roots["start"] for roots in self.roots]
        if (sizes != np.concatenate(expected)).any():
            raise ValueError(CHANGED)
        targets = np.concatenate([piece.targets for piece in pieces], axis=1)
        sample = setup.sample(_join_entries(pieces, len(setup.classes)), targets)
        table = schema.describe(join_rows([piece.arrays for piece in pieces]))
        binned = bin_table(table, schema.n_levels, Team(1))
        builder, grown, first = Builder(binned, setup.n_sums, setup.growth, Team(1)), [], 0
        for placed in self.roots:
            roots, own_sizes = placed.copy(), placed["stop"] - placed["start"]
            roots["stop"] = first + np.cumsum(own_sizes)
            roots["start"], first = roots["stop"] - own_sizes, roots["stop"][-1]
            grown.append(join_grown([builder.grow_below(sample, roots)]))
            nodes = grown[-1].nodes
            owners = np.searchsorted(roots["stop"], nodes["stop"])
            moves = (placed["start"] - roots["start"])[owners]
            nodes["start"] += moves
            nodes["stop"] += moves
        return grown


def plan_jobs(trees: list[GrowingTree], most_rows: int, n_threads: int) -> list[Job]:
    """The trees' small nodes, in jobs of about equal size that take a whole number of passes."""
    small = [(tree, number, root) for tree in trees for number, root in tree.small]
    sizes = np.array([root["stop"][0] - root["start"][0] for *_, root in small], np.int64)
    n_jobs = -(-int(sizes.sum()) // (most_rows * n_threads)) * n_threads
    owners = ((np.cumsum(sizes) - sizes // 2) * (n_jobs / (sizes.sum() + 1))).astype(np.int64)
    tops, jobs = {tree: tree.top() for tree in trees}, []
    for _, own in groupby(zip(owners.tolist(), small, strict=True), itemgetter(0)):
        job = Job([], [], [])
        for tree, nodes in groupby((node for _, node in own), itemgetter(0)):
            _, numbers, roots = zip(*nodes, strict=True)
            job.tops.append(tops[tree])
            job.nodes.append(list(numbers))
            job.roots.append(concatenate_records(roots))
        jobs.append(job)
    return jobs


def _join_entries(pieces: list[Piece], n_classes: int) -> np.ndarray:
    """By node and then by class, with rows numbered through all pieces."""
    entries = concatenate_records([piece.entries for piece in pieces])
    n_rows = np.array([piece.arrays.n_rows for piece in pieces], np.uint32)
    firsts = np.cumsum(n_rows, dtype=np.uint32) - n_rows
    entries["row"] += np.repeat(firsts, [len(piece.entries) for piece in pieces])
    nodes = np.concatenate([np.repeat(np.arange(len(p.sizes)), p.sizes) for p in pieces])
    return entries.take(np.argsort(narrowed(nodes * n_classes + entries["label"]), kind="stable"))
