"""How many of a tree's bootstrap draws fall on each shard and class. Shards draw the rows."""

import numpy as np

from fasttree.data.weights import UNWEIGHTED, Weighing
from fasttree.distributed.census import Census
from fasttree.distributed.shard import Bag
from fasttree.growth.bags import Bagging, count_draws, draws_by_class
from fasttree.growth.sample import Sample, entry_dtype


class ShardedBags:
    """`totals` are those of any bag. Its number of rows is left 0, since each bag has its own."""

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
