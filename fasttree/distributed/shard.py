"""A partition, binned, and where its rows lie in the trees that are being grown."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fasttree.data.table import Arrays
from fasttree.data.targets import read_targets
from fasttree.data.weights import Weighing
from fasttree.distributed.census import CHANGED, read_labels
from fasttree.distributed.columns import Seen
from fasttree.distributed.pairing import Partition
from fasttree.growth.bags import Bagging, Bags
from fasttree.growth.bins import BinnedTable, Bins, bin_table, missing_among
from fasttree.growth.sample import Sample, all_rows
from fasttree.growth.scratch import make_workspace, table_fields
from fasttree.growth.settings import GrowthSettings, fill_settings
from fasttree.runtime.threads import Team
from fasttree_kernels.grow.shards.answering import follow_forks
from fasttree_kernels.grow.shards.messages import PLACE
from fasttree_kernels.workspace import SETTINGS, Workspace


class Setup(NamedTuple):
    """All that is the same for every shard of a fit."""

    columns: Seen
    classes: np.ndarray
    weighing: Weighing
    bins: Bins
    growth: GrowthSettings
    whole: Sample  # a tree's rows in all shards: their totals, and no entries or targets

    @property
    def n_outputs(self) -> int:
        """0 for classes."""
        return 0 if self.whole.targets is None else len(self.whole.targets)

    @property
    def n_sums(self) -> int:
        return self.n_outputs or len(self.classes)

    def bin(self, arrays: Arrays) -> BinnedTable:
        schema = self.columns.schema
        return bin_table(schema.describe(arrays), schema.n_levels, Team(1), self.bins.copy())

    def workspace(self, binned: BinnedTable, n_rows: int) -> Workspace:
        """With room for so many rows, and no entries yet."""
        whole = self.sample(self.whole.entries.copy(), np.empty((self.n_outputs, 0)))
        settings = np.zeros(1, SETTINGS)[0]
        fill_settings(settings, self.growth, len(binned.features), self.n_sums, whole)
        if not settings["unit_weights"]:  # what may travel goes by rows, so they are counted too
            settings["min_side_rows"] = self.growth.min_samples_leaf
        return make_workspace(binned, settings, whole, n_rows, self.growth.directions)

    def sample(self, entries: np.ndarray, targets: np.ndarray) -> Sample:
        # What a worker receives may be read-only, for which kernels would be compiled again.
        sample = self.whole._replace(entries=entries, copy_counts=self.whole.copy_counts.copy())
        return sample._replace(targets=targets) if self.n_outputs else sample


class Bag(NamedTuple):
    """One tree's draw of rows."""

    seed: int
    draws: np.ndarray  # [shard, class]


class Top(NamedTuple):
    """A tree as far as it is grown."""

    tree: int
    forks: np.ndarray
    levels: np.ndarray


class _Placement(NamedTuple):
    entries: np.ndarray
    places: np.ndarray  # by node


class Shard:
    """Every answer follows from the partition alone, so Dask may move it or make it again.

    Only to save work, it remembers where its rows lie in the last `n_remembered` trees.
    """

    def __init__(
        self, partition: Partition, number: int, setup: Setup, n_remembered: int = 1
    ) -> None:
        self.arrays, self.setup = setup.columns.encode(partition.X), setup
        self._number, self._n_remembered = number, n_remembered
        n_rows = self.arrays.n_rows
        if setup.n_outputs:
            self._labels = np.zeros(n_rows, np.uint16)
            self.targets = read_targets(partition.y, n_rows).values
        else:
            self._labels = read_labels(partition, setup.classes)
            self.targets = np.empty((0, n_rows))
        if len(self.targets) != setup.n_outputs:
            raise ValueError(CHANGED)
        self._weights = setup.weighing.weights(self._labels, partition.sample_weight)
        self._start()

    def _start(self) -> None:
        self.binned = self.setup.bin(self.arrays)
        self._placements: dict[int, _Placement] = {}
        self._scratch: Workspace | None = None
        self._lock = threading.Lock()

    def __getstate__(self) -> dict[str, Any]:
        made_anew = ("binned", "_placements", "_scratch", "_lock", "_bags")
        return {name: value for name, value in vars(self).items() if name not in made_anew}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _labels=state["_labels"].copy(), targets=state["targets"].copy())
        self._weights = self._weights._replace(counts=self._weights.counts.copy())
        self._start()

    def __sizeof__(self) -> int:
        extra = bytes_per_row(self.setup, self._n_remembered)
        return self.arrays.n_bytes + self.arrays.n_rows * extra

    def findings(self) -> np.ndarray:
        """By column: which of its bins are mixed, and last whether it has a missing value."""
        return np.c_[self.binned.mixed, missing_among(self.binned, self._weights.counts)]

    @contextmanager
    def lend_scratch(self, n_rows: int) -> Iterator[Workspace]:
        """A workspace for shards of up to so many rows. It is kept, as fresh pages are slow."""
        with self._lock:
            scratch, self._scratch = self._scratch, None
        if scratch is None or len(scratch.spare) < n_rows:
            scratch = self.setup.workspace(self.binned, n_rows)
        yield scratch
        self._scratch = scratch

    @contextmanager
    def placed(
        self, top: Top, bag: Bag | None, scratch: Workspace
    ) -> Iterator[tuple[Workspace, np.ndarray]]:
        """A workspace whose entries are partitioned by the top's forks, and each node's place."""
        with self._lock:
            known = self._placements.pop(top.tree, None)
            if known is None or len(known.places) > 2 * len(top.forks) + 1:
                entries = self._draw(bag)
                known = _Placement(entries, np.array([(0, len(entries), 0, 0)], PLACE))
            work = scratch._replace(entries=known.entries, **table_fields(self.binned))
            if len(self.targets):
                work = work._replace(statistic=work.statistic._replace(targets=self.targets))
            places = np.empty(2 * len(top.forks) + 1, PLACE)
            places[: len(known.places)] = known.places
            follow_forks(work, top.forks.copy(), len(known.places) // 2, top.levels.copy(), places)
            yield work, places
            self._placements[top.tree] = _Placement(known.entries, places)
            if len(self._placements) > self._n_remembered:
                del self._placements[min(self._placements)]

    def _draw(self, bag: Bag | None) -> np.ndarray:
        dtype, n_classes = self.setup.whole.entries.dtype, len(self.setup.classes)
        if bag is None:
            sample = all_rows(self._labels, n_classes, self._weights)
        elif bag.draws[self._number].any():
            seed = np.random.SeedSequence([bag.seed, self._number]).generate_state(1)[0]
            sample = self._bags.draw_by_class(int(seed), bag.draws[self._number])
        else:
            return np.empty(0, dtype)
        return sample.entries[: sample.n_rows].astype(dtype, copy=False)

    @cached_property
    def _bags(self) -> Bags:
        n_classes = len(self.setup.classes)
        return Bags(self._labels, n_classes, self._weights, Bagging(True, None, by_class=True))


def scratch_for(shards: list[Shard]) -> AbstractContextManager[Workspace]:
    return shards[0].lend_scratch(max(shard.arrays.n_rows for shard in shards))


def bytes_per_row(setup: Setup, n_remembered: int) -> int:
    """What a shard holds beside the values: bins, labels, targets, weights and entries."""
    for_weights = 0 if setup.weighing.is_uniform else 24
    for_entries = setup.whole.entries.itemsize * (n_remembered + (n_remembered > 1))
    return setup.columns.schema.n_columns + 2 + 8 * setup.n_outputs + for_weights + for_entries
