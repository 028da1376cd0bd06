"""The one builder: it runs the grower on a crew of threads, which share each tree."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from fasttree.growth.assembly import Grown, assemble_tree, enlarged, join_grown
from fasttree.growth.best_first import grow_enough, keep_best
from fasttree.growth.bins import BinnedTable
from fasttree.growth.breadth_first import (
    Grower,
    Job,
    grow_breadth_first,
    make_frontier,
    with_scratch,
)
from fasttree.growth.sample import Sample, in_heavy_entries
from fasttree.growth.scratch import make_workspace, new_crew
from fasttree.growth.settings import GrowthSettings, fill_settings
from fasttree.growth.sparse import SparseGrower
from fasttree.model.tree import Tree
from fasttree.runtime import tuning
from fasttree.runtime.parameters import UNLIMITED
from fasttree.runtime.threads import Team
from fasttree_kernels.grow.grower import DONE, FULL, OPEN, grow
from fasttree_kernels.statistics.impurity import SCORE_UNITS
from fasttree_kernels.workspace import PENDING, SETTINGS, Workspace


class Builder:
    """Grows trees, one at a time, from samples that share one array of entries.

    `n_sums` is the number of classes or of outputs. `on_progress` is told of the rows that
    have reached leaves.
    """

    def __init__(
        self,
        binned: BinnedTable,
        n_sums: int,
        growth: GrowthSettings,
        team: Team,
        on_progress: Callable[[int], object] | None = None,
    ) -> None:
        self._binned, self._n_sums, self._growth, self._team = binned, n_sums, growth, team
        self._on_progress = on_progress
        self._settings = np.zeros(1, SETTINGS)[0]
        self._free_workspaces: list[Workspace] = []
        self._sparse = None if binned.sparse is None else SparseGrower(binned.sparse, n_sums)

    def build(self, sample: Sample, seed: int) -> Tree:
        growth, n_sums, features = self._growth, self._n_sums, self._binned.features
        is_classic = growth.needs_classic_steps(bool(features["n_levels"].any()))
        if is_classic:
            sample = in_heavy_entries(sample, is_divisible=growth.missing == "fractional")
            self._free_workspaces = []  # they were sized for the last sample
        self._adopt(sample)
        root = np.zeros(1, PENDING)
        root["stop"], root["seed"] = sample.n_rows, seed
        root["min_value"], root["max_value"] = -np.inf, np.inf
        least_gain, max_leaves = float(self._settings["min_gain"]), growth.max_leaf_nodes
        resolution = sample.total / SCORE_UNITS if sample.targets is None else 0.0
        is_small = sample.n_rows * len(features) <= tuning.TUNING.whole_tree_cells
        if is_classic or self._sparse:
            self._frontier = make_frontier(sample, features["n_levels"], growth)
        if is_classic and not self._sparse:
            grow_breadth_first(self._jobs, root, sample.entries, self._frontier, self._team)
            grown = self._collect()
        elif max_leaves == UNLIMITED or is_small:
            grown = self._grow(root, least_gain)
        else:
            grown = grow_enough(self._grow, root, least_gain, max_leaves, resolution)
        tree = assemble_tree(grown, self._binned, growth, sample, n_sums)
        return tree if max_leaves == UNLIMITED else keep_best(tree, grown, max_leaves, resolution)

    def grow_below(self, sample: Sample, roots: np.ndarray) -> Grown:
        """Subtrees of a tree whose totals the sample has, from ranges of its entries."""
        self._adopt(sample)
        return self._grow(roots, float(self._settings["min_gain"]))

    def _adopt(self, sample: Sample) -> None:
        self._sample, n_columns = sample, len(self._binned.features)
        fill_settings(self._settings, self._growth, n_columns, self._n_sums, sample)
        is_plain = self._growth.criterion == "squared_error" and self._n_sums == 1
        self._settings["counts_squares"] = is_plain and sample.total < 2**28

    def last_net_gain(self) -> float:
        """After a stump of one column on one thread: its gain per weight, less the charges."""
        work = self._free_workspaces[0]
        split, node = work.splits[0], work.node
        if not node["has_split"]:
            return 0.0
        rank = (
            split["score"] - split["charge"]
            if self._settings["by_gain_ratio"]
            else node["best_rank"]
        )
        return (
            float(rank)
            * node["per_score"]
            * (node["per_weight"] / node["per_cost"])
            * node["cost_unit"]
        )

    def _grow(self, roots: np.ndarray, min_gain: float) -> Grown:
        self._settings["min_gain"] = min_gain
        n_cells = int((roots["stop"] - roots["start"]).sum()) * len(self._binned.features)
        # Each thread adds the time to start it, and divides the rest.
        n_threads = min(self._team.size, math.isqrt(2 * n_cells // tuning.TUNING.shared_cells) or 1)
        growers = [self._grower(roots) for _ in range(n_threads)]
        self._team.run(self._jobs(growers, len(roots), self._sample.entries))
        return self._collect()

    def _collect(self) -> Grown:
        """The nodes are valid until more are grown."""
        pieces = [_take_grown(work) for work in self._free_workspaces]
        return pieces[0] if len(pieces) == 1 else join_grown(pieces)

    def _grower(self, roots: np.ndarray) -> Grower:
        if self._sparse is None:
            return lambda work: grow(work, roots)
        return functools.partial(self._sparse, roots=roots, frontier=with_scratch(self._frontier))

    def _jobs(self, growers: list[Grower], n_roots: int, entries: np.ndarray) -> list[Job]:
        """One for each thread of a crew."""
        shared = new_crew(len(growers), n_roots) | {"entries": entries}
        return [functools.partial(self._run, *own, shared) for own in enumerate(growers)]

    def _run(self, thread: int, grower: Grower, shared: dict[str, Any]) -> None:
        work = self._take_workspace()._replace(**shared)
        progress = work.progress
        progress["step"], progress["thread"] = OPEN, thread
        progress["bottom"], progress["top"], progress["refused_at"] = 0, -1, UNLIMITED
        while (reason := grower(work)) != DONE:
            self._team.check()
            if reason == FULL:
                work = _with_more_room(work)
            self._report(work)
        self._report(work)
        self._free_workspaces.append(work)

    def _take_workspace(self) -> Workspace:
        try:
            return self._free_workspaces.pop()
        except IndexError:
            directions = self._growth.directions
            return make_workspace(self._binned, self._settings, self._sample, 0, directions)

    def _report(self, work: Workspace) -> None:
        if self._on_progress is not None:
            self._on_progress(int(work.progress["n_rows_done"]))
            work.progress["n_rows_done"] = 0


def _take_grown(work: Workspace) -> Grown:
    progress = work.progress
    n_grown, details = progress["n_grown"], work.details[: progress["n_details"]]
    grown = Grown(work.grown[:n_grown], details, work.summaries[:n_grown])
    progress["n_grown"] = progress["n_details"] = 0
    return grown


def _with_more_room(work: Workspace) -> Workspace:
    if work.progress["n_grown"] < len(work.grown):
        return work._replace(details=enlarged(work.details, 4 * len(work.details)))
    size = 4 * len(work.grown)
    return work._replace(grown=enlarged(work.grown, size), summaries=enlarged(work.summaries, size))
