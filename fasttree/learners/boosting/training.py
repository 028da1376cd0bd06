"""The data of a boosted fit, read and binned."""

from typing import Any

import numpy as np

from fasttree.data import Table
from fasttree.growth.settings import GrowthSettings
from fasttree.growth.training import ClassTraining, NumberTraining, Training
from fasttree.learners.boosting.table import BoostingTable, boosting_table


class _ForBoosting(Training):
    def _resolve(self, estimator: Any, n_rows: int, fixed: dict[str, Any]) -> GrowthSettings:
        """Of which a booster uses the criterion, to check the targets, and the directions."""
        return GrowthSettings(estimator.loss, self.schema.n_columns)

    def _bin(self, table: Table) -> BoostingTable:
        return boosting_table(table, self.schema.n_levels, self.growth.directions, self.team)

    @property
    def answers(self) -> np.ndarray:
        """Each row's target or class number."""
        return self.labels if self.targets is None else self.targets[0]


class BoostedClasses(_ForBoosting, ClassTraining):
    pass


class BoostedNumbers(_ForBoosting, NumberTraining):
    pass
