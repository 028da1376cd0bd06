"""The first half of a fit: an estimator's parameters and data, checked, read and binned."""

import time
from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from fasttree.data import Schema, Table, encode_labels, read_training_table, require_paired
from fasttree.data.labels import number_labels
from fasttree.data.schema import with_levels_of
from fasttree.data.targets import match_targets, read_targets, require_counts, require_measurable
from fasttree.data.weights import Weights, combine_weights, plain_weights
from fasttree.growth.bags import Bagging, Bags
from fasttree.growth.bins import missing_among, prepare_table
from fasttree.growth.builder import Builder
from fasttree.growth.constraints import constrained
from fasttree.growth.sample import Sample, all_rows
from fasttree.growth.settings import CRITERIA, REGRESSION_CRITERIA, GrowthSettings, resolve_settings
from fasttree.model.class_head import ClassHead
from fasttree.model.ensemble import Model
from fasttree.model.head import Head
from fasttree.model.number_head import NumberHead
from fasttree.model.tree import Tree
from fasttree.runtime import parameters
from fasttree.runtime.progress import progress_bar
from fasttree.runtime.threads import Team, count_threads


class Preparation:
    """What a fit knows before it grows a tree, wherever the rows lie."""

    schema: Schema
    head: Any
    growth: GrowthSettings
    _read: float  # the times at which these stages ended
    _binned: float

    def __init__(self, estimator: Any) -> None:
        self._started = time.perf_counter()
        self.seed = parameters.draw_seed(estimator.random_state)
        self.verbose = parameters.flag("verbose", estimator.verbose)

    def seconds(self) -> dict[str, float]:
        """The time of each stage, where growing has lasted until now."""
        return {
            "read": self._read - self._started,
            "bin": self._binned - self._read,
            "grow": time.perf_counter() - self._binned,
        }


class Training(Preparation, ABC):
    """The rows in memory. A subclass reads and weighs its kind of target.

    With an `earlier` model, the data is read in terms of its columns and head. `fixed` are the
    fields of `GrowthSettings` that are not the estimator's parameters of that name.
    """

    labels: np.ndarray  # each row's class number; all 0 where the targets are numbers
    n_labels: int = 1
    targets: np.ndarray | None = None  # [output, row] numbers
    _criteria: Any = CRITERIA

    def __init__(
        self,
        estimator: Any,
        X: Any,
        y: Any,
        sample_weight: Any,
        earlier: Model | None = None,
        **fixed: Any,
    ) -> None:
        super().__init__(estimator)
        require_paired(X, y=y, sample_weight=sample_weight)
        self.team = Team(count_threads(estimator.n_jobs))
        if earlier is None:
            self.schema, table = read_training_table(X, estimator.categorical_features)
        else:
            self.schema, name = earlier.schema, type(estimator).__name__
            table = self.schema.read(X, np.arange(self.schema.n_columns), estimator_name=name)
        self.head = self._read_targets(estimator, y, table.n_rows, earlier)
        growth = self._resolve(estimator, table.n_rows, fixed)
        self.growth = constrained(growth, estimator.monotonic_cst, self.schema, self.head)
        self.weights = self._weigh(sample_weight)
        if earlier is None and self.schema.n_levels.any() and not self.weights.counts.all():
            self.schema = with_levels_of(self.schema, table, np.flatnonzero(self.weights.counts))
            table = self.schema.read(X, np.arange(self.schema.n_columns))
        self._read = time.perf_counter()
        self.binned = self._bin(table)
        if earlier is None or earlier.schema.incomplete is not None:
            has_missing = missing_among(self.binned, self.weights.counts)
            self.schema = self.schema.with_incomplete(has_missing)
        self._binned = time.perf_counter()

    def _resolve(self, estimator: Any, n_rows: int, fixed: dict[str, Any]) -> GrowthSettings:
        return resolve_settings(estimator, n_rows, self.schema.n_columns, self._criteria, **fixed)

    def _bin(self, table: Table) -> Any:
        return prepare_table(table, self.schema.n_levels, self.growth, self.team)

    @abstractmethod
    def _read_targets(self, estimator: Any, y: Any, n_rows: int, earlier: Model | None) -> Head:
        """Keep the targets, and return the model's head."""

    @abstractmethod
    def _weigh(self, sample_weight: Any) -> Weights: ...

    def sample(self, weights: Weights) -> Sample:
        """Every row of positive weight."""
        return all_rows(self.labels, self.n_labels, weights, self.targets)

    def bags(self, bagging: Bagging) -> Bags:
        return Bags(self.labels, self.n_labels, self.weights, bagging, self.targets)

    def builder(self, growth: GrowthSettings, team: Team, on_progress: Any = None) -> Builder:
        return Builder(self.binned, self.head.n_outputs, growth, team, on_progress)

    def grow_tree(
        self, weights: Weights | None = None, growth: GrowthSettings | None = None
    ) -> Tree:
        """One tree, by the fit's own weights and settings unless others are given."""
        sample = self.sample(weights or self.weights)
        with progress_bar(self.verbose, sample.n_rows, "row") as advance:
            return self.builder(growth or self.growth, self.team, advance).build(sample, self.seed)


def class_head(estimator: Any, classes: np.ndarray) -> ClassHead:
    is_soft = getattr(estimator, "voting", "soft") == "soft"
    return ClassHead.checked(classes, estimator.prior, estimator.cost_matrix, is_soft)


class ClassTraining(Training):
    """`labels` has each row's position in `classes`."""

    def __init__(
        self, estimator: Any, X: Any, y: Any, sample_weight: Any, class_weight: Any, **options: Any
    ) -> None:
        self._class_weight = class_weight
        super().__init__(estimator, X, y, sample_weight, **options)

    def _read_targets(self, estimator: Any, y: Any, n_rows: int, earlier: Model | None) -> Head:
        if earlier is None:
            self.classes, self.labels = encode_labels(y, n_rows)
        else:
            self.classes = earlier.head.classes
            self.labels = number_labels(y, n_rows, self.classes, "Set warm_start=False.")
        self.n_labels = len(self.classes)
        return class_head(estimator, self.classes)

    def _weigh(self, sample_weight: Any) -> Weights:
        return combine_weights(sample_weight, self._class_weight, self.classes, self.labels)


class NumberTraining(Training):
    _criteria = REGRESSION_CRITERIA

    def _read_targets(self, estimator: Any, y: Any, n_rows: int, earlier: Model | None) -> Head:
        if earlier is None:
            self._given = read_targets(y, n_rows)
            require_measurable(self._given)
        else:
            self._given = match_targets(y, n_rows, earlier.head.n_outputs, earlier.head.names)
        self.targets, self.labels = self._given.values, np.zeros(n_rows, np.uint16)
        return NumberHead(len(self.targets), self._given.names)

    def _weigh(self, sample_weight: Any) -> Weights:
        weights = plain_weights(sample_weight, len(self.labels))
        if self.growth.criterion == "poisson":
            require_counts(self._given, weights)
        return weights
