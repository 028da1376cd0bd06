"""A fit on Dask, from an estimator's parameters and collections to its model."""

import time
from collections.abc import Iterator, Mapping
from typing import Any

import dask
import numpy as np
from sklearn.base import is_regressor

from fasttree.data import Schema
from fasttree.data.table import Arrays
from fasttree.data.weights import UNWEIGHTED, Weighing
from fasttree.distributed.census import Census
from fasttree.distributed.cluster import LOG, Cluster, constant
from fasttree.distributed.growth import ShardedBuilder
from fasttree.distributed.partitions import partitions_of
from fasttree.distributed.shard import Bag, Setup
from fasttree.growth.bags import Bagging, count_draws, draws_by_class, tree_seeds
from fasttree.growth.bins import Bins, choose_bins
from fasttree.growth.constraints import constrained
from fasttree.growth.sample import Sample, entry_dtype
from fasttree.growth.settings import CRITERIA, REGRESSION_CRITERIA, resolve_settings
from fasttree.growth.training import Preparation, class_head
from fasttree.model.ensemble import Ensemble
from fasttree.model.number_head import NumberHead
from fasttree.model.tree import Tree
from fasttree.runtime.progress import progress_bar
from fasttree.runtime.threads import Team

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
_FOR_NUMBERS = {"criterion": ("squared_error", "poisson"), "pruning": (None,)}


class ShardedTraining(Preparation):
    """Takes the arguments of `ClassTraining`. A regressor's `class_weight` is None."""

    def __init__(
        self, estimator: Any, X: Any, y: Any, sample_weight: Any, class_weight: Any, **fixed: Any
    ) -> None:
        super().__init__(estimator)
        fixed.pop("earlier", None)  # a warm start is refused below
        regression = estimator.criterion if is_regressor(estimator) else None
        fixed["criteria"] = REGRESSION_CRITERIA if is_regressor(estimator) else CRITERIA
        _check_parameters(estimator, fixed)
        draws_rows = getattr(estimator, "bootstrap", False)  # by their positions
        partitions = partitions_of(X, y, sample_weight, fix_order=draws_rows)
        self._cluster = Cluster(estimator.n_jobs)
        categorical, weightless = estimator.categorical_features, _weightless(class_weight)
        self._census = census = Census(
            partitions, self._cluster, categorical, weightless, regression
        )
        LOG.debug("census")
        self.schema, self.classes = census.columns.schema, census.classes
        if census.targets is None:
            self.head = class_head(estimator, self.classes)
        else:
            self.head = NumberHead(len(census.targets.values), census.targets.names)
        growth = resolve_settings(estimator, census.n_rows, self.schema.n_columns, **fixed)
        self.growth = constrained(growth, estimator.monotonic_cst, self.schema, self.head)
        self._weighing = census.weighing(sample_weight is not None, class_weight)
        self._read = time.perf_counter()

    def grow_model(self) -> Ensemble:
        whole = self._census.totals(self._weighing)
        builder = self._builder(whole, n_trees=1)
        with progress_bar(self.verbose, whole.n_rows, "row") as advance:
            (tree,) = builder.grow([self.seed], None, advance)
        observations = self._census.observations(self._weighing)
        return Ensemble.of_tree(self.schema, self.head, tree, observations.per_weight)

    def grow_trees(self, n_trees: int, bagging: Bagging) -> Iterator[Tree]:
        bag_seeds, root_seeds = tree_seeds(self.seed, n_trees).T.tolist()
        whole, bag_of = self._census.totals(self._weighing), None
        if bagging.bootstrap:
            bags = _ShardedBags(self._census, self._weighing, bagging)
            whole, bag_of = bags.totals, lambda tree: bags.draw(bag_seeds[tree])
        return self._builder(whole, n_trees).grow(root_seeds, bag_of, lambda n_rows: None)

    def _builder(self, whole: Sample, n_trees: int) -> ShardedBuilder:
        census, cluster = self._census, self._cluster
        task = dask.delayed(_choose_bins)(census.sample(), constant(self.schema))
        (bins,) = cluster.compute([task])
        setup = Setup(census.columns, self.classes, self._weighing, bins, self.growth, whole)
        builder = ShardedBuilder(census, setup, cluster, n_trees)
        self.schema = self.schema.with_incomplete(builder.has_missing)
        self._binned = time.perf_counter()
        return builder


class _ShardedBags:
    """How many of a tree's bootstrap draws fall on each shard and class. Shards draw the rows.

    `totals` are those of any bag. Its number of rows is left 0, since each bag has its own.
    """

    def __init__(self, census: Census, weighing: Weighing, bagging: Bagging) -> None:
        self._chances = census.sums * weighing.factors  # [shard, class]
        whole = census.totals(weighing)
        n_draws = count_draws(bagging, whole.n_rows)
        # The cells of `_chances` that share a fixed number of draws, and that number.
        self._strata = [(self._chances.nonzero(), n_draws)]
        if bagging.by_class:
            present = np.flatnonzero(self._chances.any(axis=0))
            by_class = [(np.flatnonzero(self._chances[:, k]), k) for k in present]
            self._strata = list(zip(by_class, draws_by_class(n_draws, len(present)), strict=True))
        n_draws = int(sum(n for _, n in self._strata))
        least_weight = min(self._chances[cells].sum() for cells, _ in self._strata)
        most_expected = n_draws * census.heaviest * weighing.factors.max() / least_weight
        no_entries = np.empty(0, entry_dtype(int(2 * most_expected), n_draws))
        self.totals = Sample(no_entries, 0, n_draws, 1.0, UNWEIGHTED.copy_counts, whole.targets)

    def draw(self, seed: int) -> Bag:
        generator, draws = np.random.default_rng(seed), np.zeros(self._chances.shape, np.int64)
        for cells, n_draws in self._strata:
            chances = self._chances[cells]
            draws[cells] = generator.multinomial(n_draws, chances / chances.sum())
        return Bag(seed, draws)


def _weightless(class_weight: Any) -> tuple[Any, ...]:
    weights = class_weight if isinstance(class_weight, Mapping) else {}
    return tuple(label for label, weight in weights.items() if np.array_equal(weight, 0))


def _check_parameters(estimator: Any, fixed: dict[str, Any]) -> None:
    resolve_settings(estimator, 1, 1, **fixed)
    choices = _DISTRIBUTED | _FOR_NUMBERS if is_regressor(estimator) else _DISTRIBUTED
    for name, allowed in choices.items():
        if (value := getattr(estimator, name, allowed[0])) not in allowed:
            raise ValueError(
                f"{name}={value!r} cannot be distributed. Use {' or '.join(map(repr, allowed))}, "
                "or fit on data in memory."
            )


def _choose_bins(sample: Arrays, schema: Schema) -> Bins:
    return choose_bins(schema.describe(sample), schema.n_levels, Team(1), np.arange(sample.n_rows))
