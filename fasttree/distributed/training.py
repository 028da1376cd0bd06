"""The first half of a fit on Dask, and the trees that its estimators ask for."""

import functools
import time
from collections.abc import Callable, Iterator
from typing import Any

import dask
import numpy as np

from fasttree.distributed.census import Census
from fasttree.distributed.cluster import LOG, Cluster, constant
from fasttree.distributed.growth import ShardedBuilder
from fasttree.distributed.partitions import partitions_of
from fasttree.distributed.shard import Bag, Recipe
from fasttree.distributed.weighing import Weighing
from fasttree.forest.bags import Bagging, count_draws, draws_by_class
from fasttree.growth.bins import Bins, choose_bins
from fasttree.growth.sample import Sample, entry_dtype
from fasttree.inputs import Schema
from fasttree.inputs.table import Arrays
from fasttree.parameters import resolve_rules
from fasttree.progress import progress_bar
from fasttree.pruning.observations import observations_in
from fasttree.threads import Team
from fasttree.training import Preparation
from fasttree.tree import Tree
from fasttree.tree_model import TreeModel
from fasttree.weights import UNWEIGHTED

# The values that each of these parameters may have. The others need all rows in one place, rows
# that go down several branches, or a pass for every split.
_DISTRIBUTED = {
    "categorical_split": ("binary",),
    "missing": ("learn",),
    "max_leaf_nodes": (None,),
    "significance": (None,),
    "pruning": (None, "pessimistic"),
    "oob_score": (False,),
    "voting": ("soft", "hard"),
    "warm_start": (False,),
}

_NO_BAGS = Bagging(bootstrap=False, max_samples=None, by_class=False)


class ShardedTraining(Preparation):
    def __init__(
        self,
        estimator: Any,
        X: Any,
        y: Any,
        sample_weight: Any,
        class_weight: Any,
        n_trees: int = 1,
        bagging: Bagging = _NO_BAGS,
        **fixed: Any,
    ) -> None:
        super().__init__(estimator)
        _check_parameters(estimator, fixed)
        partitions, cluster = partitions_of(X, y, sample_weight), Cluster(estimator.n_jobs)
        self._census = census = Census(partitions, estimator.categorical_features, cluster)
        LOG.debug("census")
        self.schema, self.classes = census.columns.schema, census.classes
        self._resolve(estimator, census.n_rows, fixed)
        self._weighing = Weighing.of(census, sample_weight is not None, class_weight)
        self._bagging, self._read = bagging, time.perf_counter()
        (bins,) = cluster.compute(
            [dask.delayed(_choose_bins)(census.sample(), constant(self.schema))]
        )
        self._whole = self._bag_totals() if bagging.bootstrap else self._totals()
        recipe = Recipe(census.columns, self.classes, self._weighing, bins, self.rules, self._whole)
        self._builder = ShardedBuilder(census, recipe, cluster, n_trees)
        self._binned = time.perf_counter()

    def grow_model(self) -> TreeModel:
        with progress_bar(self.verbose, self._whole.n_rows, "row") as advance:
            (tree,) = self._builder.grow([self.seed], None, advance)
        factors = self._weighing.factors / self._weighing.unit
        sums, squares = self._census.sums.sum(0) * factors, self._census.squares.sum(0) * factors**2
        observations = observations_in(sums, squares, self._whole.copy_counts, self._whole.unit)
        return TreeModel(*self.shared(), tree, observations.per_weight)

    def grow_trees(self, seeds: np.ndarray) -> Iterator[Tree]:
        """`seeds` has those of each tree's bag and root."""
        bag_of: Callable[[int], Bag] | None = None
        if self._bagging.bootstrap:
            bag_of = functools.partial(self._draw_bag, seeds[:, 0].tolist())
        return self._builder.grow(seeds[:, 1].tolist(), bag_of)

    @functools.cached_property
    def _chances(self) -> np.ndarray:
        """[shard, class] weights."""
        return self._census.sums * self._weighing.factors

    def _totals(self) -> Sample:
        weighing, n_rows = self._weighing, int(self._census.rows[self._chances > 0].sum())
        no_entries = np.empty(0, entry_dtype(weighing.heaviest, weighing.total))
        return Sample(no_entries, n_rows, weighing.total, weighing.unit, weighing.copy_counts)

    def _bag_totals(self) -> Sample:
        """Its number of rows is left 0, since each bag has its own."""
        n_draws, totals = count_draws(self._bagging, self._totals().n_rows), self._chances.sum(0)
        if self._bagging.by_class:
            n_draws = int(draws_by_class(n_draws, int(np.count_nonzero(totals))).sum())
        least_total = totals[totals > 0].min() if self._bagging.by_class else totals.sum()
        expected = n_draws * self._weighing.heaviest * self._weighing.unit / least_total
        no_entries = np.empty(0, entry_dtype(int(2 * expected), n_draws))
        return Sample(no_entries, 0, n_draws, 1.0, UNWEIGHTED.copy_counts)

    def _draw_bag(self, seeds: list[int], tree: int) -> Bag:
        """The draws fall on shards and classes by their weight, and then on rows within those."""
        generator, chances, n_draws = (
            np.random.default_rng(seeds[tree]),
            self._chances,
            self._whole.total,
        )
        draws = np.zeros(chances.shape, np.int64)
        strata = [(chances > 0, n_draws)]
        if self._bagging.by_class:
            present = np.flatnonzero(chances.any(axis=0))
            by_class = [(chances > 0) & (np.arange(chances.shape[1]) == k) for k in present]
            strata = list(zip(by_class, draws_by_class(n_draws, len(present)), strict=True))
        for cells, n in strata:
            draws[cells] = generator.multinomial(n, chances[cells] / chances[cells].sum())
        return Bag(seeds[tree], draws)


def _check_parameters(estimator: Any, fixed: dict[str, Any]) -> None:
    resolve_rules(estimator, 1, 1, **fixed)
    for name, allowed in _DISTRIBUTED.items():
        if (value := getattr(estimator, name, allowed[0])) not in allowed:
            raise ValueError(
                f"{name}={value!r} cannot be distributed. Use {' or '.join(map(repr, allowed))}, "
                "or fit on data in memory."
            )


def _choose_bins(sample: Arrays, schema: Schema) -> Bins:
    return choose_bins(schema.describe(sample), schema.n_levels, Team(1), np.arange(sample.n_rows))
