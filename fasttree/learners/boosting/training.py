"""The data of a boosted fit, read and binned."""

from typing import Any

import numpy as np

from fasttree.data import Table
from fasttree.growth.settings import GrowthSettings
from fasttree.growth.training import ClassTraining, NumberTraining, Training
from fasttree.learners.boosting.settings import leaf_rows
from fasttree.learners.boosting.table import BoostingTable, boosting_table


class _ForBoosting(Training):
    def _resolve(self, estimator: Any, n_rows: int, fixed: dict[str, Any]) -> GrowthSettings:
        """Of which a booster uses the criterion, to check the targets, and the directions."""
        self._min_rows = estimator.min_samples_leaf
        return GrowthSettings(estimator.loss, self.schema.n_columns)

    def _bin(self, table: Table) -> BoostingTable:
        n_rows = table.n_rows if self.weights.is_uniform else np.count_nonzero(self.weights.counts)
        min_rows, n_levels = leaf_rows(self._min_rows, int(n_rows)), self.schema.n_levels
        return boosting_table(table, n_levels, self.growth.directions, min_rows, self.team)

    @property
    def answers(self) -> np.ndarray:
        """Each row's target or class number."""
        return self.labels if self.targets is None else self.targets[0]


class BoostedClasses(_ForBoosting, ClassTraining):
    pass


class BoostedNumbers(_ForBoosting, NumberTraining):
    pass
