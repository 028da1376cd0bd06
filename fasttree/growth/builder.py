"""The one builder: it runs the grower on as many threads as have a subtree to work on."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fasttree.growth.assembly import Grown, assemble_tree, join_grown
from fasttree.growth.best_first import grow_best_first
from fasttree.growth.bins import BinnedTable
from fasttree.growth.row_passes import share_row_pass
from fasttree.growth.rules import UNLIMITED, Rules, make_settings
from fasttree.growth.scratch import make_workspace
from fasttree.threads import Team, even_ranges
from fasttree.tree import Tree
from fasttree.weights import Weights
from fasttree_kernels.entries import HEAVY_ENTRY, LIGHT_ENTRY, make_entries
from fasttree_kernels.grow import DONE, HANDOVER, OPEN, ROW_PASS, grow
from fasttree_kernels.workspace import HAS_TABLE, PENDING, Workspace

_NO_ROOTS = np.zeros(0, PENDING)


class _Waiting(NamedTuple):
    """A node on its way from one thread's stack to another's, with what is known of it."""

    pending: np.ndarray
    ranges: np.ndarray
    layouts: np.ndarray
    table: np.ndarray


class Builder:
    """Grows a tree. `on_progress` is told of the rows that have reached leaves."""

    def __init__(
        self,
        binned: BinnedTable,
        n_classes: int,
        rules: Rules,
        team: Team,
        on_progress: Callable[[int], object] | None = None,
    ) -> None:
        self._binned, self._n_classes, self._rules, self._team = binned, n_classes, rules, team
        self._on_progress = on_progress
        self._free_workspaces: list[Workspace] = []
        self._pieces: list[Grown] = []

    def build(self, labels: np.ndarray, weights: Weights, seed: int) -> Tree:
        n_classes, n_columns = self._n_classes, len(self._binned.features)
        total = len(labels) if weights.is_uniform else int(weights.counts.sum())
        is_light = weights.is_uniform or (total < 2**31 and weights.counts.max() < 2**16)
        entries = np.empty(len(labels), LIGHT_ENTRY if is_light else HEAVY_ENTRY)
        n_entries = make_entries(labels, weights.counts, np.zeros(n_classes, np.int64), entries)
        self._entries, self._total, self._weights = entries[:n_entries], total, weights
        self._settings = make_settings(self._rules, n_columns, n_classes, weights, total)
        root = np.zeros(1, PENDING)
        root["stop"], root["seed"] = len(self._entries), seed
        least_gain, n_leaves = float(self._settings["min_gain"]), self._rules.max_leaf_nodes
        if n_leaves == UNLIMITED:
            grown = self._grow(root, least_gain)
        else:
            grown = grow_best_first(self._grow, root, least_gain, n_leaves, self._total)
        return assemble_tree(grown, self._binned, self._rules.criterion, self._weights.unit)

    def _grow(self, roots: np.ndarray, min_gain: float) -> Grown:
        self._settings["min_gain"], self._pieces = min_gain, []
        shares = even_ranges(0, len(roots), self._team.size)
        self._team.run(functools.partial(self._work, roots[a:b], None) for a, b in shares)
        return join_grown(self._pieces)

    def _work(self, roots: np.ndarray, waiting: _Waiting | None) -> None:
        work = self._take_workspace()
        progress = work.progress
        progress["step"], progress["next_root"] = OPEN, 0
        progress["bottom"], progress["top"] = 0, -1
        if waiting is not None:
            _push(work, waiting)
        while (reason := grow(work, roots)) != DONE:
            self._team.check()
            if reason == ROW_PASS:
                share_row_pass(work, self._team)
            elif reason == HANDOVER:
                self._team.submit(functools.partial(self._work, _NO_ROOTS, _pop_oldest(work)))
            elif progress["step"] == OPEN:  # at any other step, the last node is half written
                self._collect(work)
        self._collect(work)
        self._free_workspaces.append(work)

    def _take_workspace(self) -> Workspace:
        try:
            return self._free_workspaces.pop()
        except IndexError:
            copies, n_idle = self._weights.copy_counts, self._team.n_idle
            return make_workspace(self._binned, self._settings, copies, self._entries, n_idle)

    def _collect(self, work: Workspace) -> None:
        n_nodes, n_levels = work.progress["n_grown"], work.progress["n_grown_levels"]
        nodes = work.grown[:n_nodes].view(np.int64).copy().view(work.grown.dtype)
        weights = work.grown_weights[:n_nodes]
        self._pieces.append(Grown(nodes, weights.copy(), work.grown_levels[:n_levels].copy()))
        weights[:] = work.progress["n_grown"] = work.progress["n_grown_levels"] = 0
        if self._on_progress is not None:
            self._on_progress(int((nodes["stop"] - nodes["start"])[nodes["column"] < 0].sum()))


def _pop_oldest(work: Workspace) -> _Waiting:
    place = work.progress["bottom"]
    work.progress["bottom"] = place + 1
    pending = work.stack[place : place + 1].copy()
    width = pending["table_width"][0] if pending["table"][0] == HAS_TABLE else 0
    table = work.tables[place, :, :width].copy()
    return _Waiting(pending, work.ranges[place].copy(), work.layouts[place].copy(), table)


def _push(work: Workspace, waiting: _Waiting) -> None:
    work.stack[:1], work.ranges[0], work.layouts[0] = waiting[:3]
    work.tables[0, :, : waiting.table.shape[1]] = waiting.table
    work.progress["top"] = 0
