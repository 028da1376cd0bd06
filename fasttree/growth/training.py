"""The first half of a fit: an estimator's parameters and data, checked, read and binned."""

import time
from typing import Any

import numpy as np

from fasttree.data import Schema, encode_labels, read_training_table, require_paired
from fasttree.data.labels import number_labels
from fasttree.data.schema import with_levels_of
from fasttree.data.weights import Weights, combine_weights
from fasttree.growth.bins import prepare_table
from fasttree.growth.builder import Builder
from fasttree.growth.sample import all_rows
from fasttree.growth.settings import GrowthSettings, resolve_settings
from fasttree.learners.estimator import Model
from fasttree.model.leaves import check_cost_matrix, check_prior
from fasttree.model.tree import Tree
from fasttree.runtime import parameters
from fasttree.runtime.progress import progress_bar
from fasttree.runtime.threads import Team, count_threads


class Preparation:
    """What a fit knows before it grows a tree, wherever the rows lie."""

    schema: Schema
    classes: np.ndarray
    _read: float  # the times at which these stages ended
    _binned: float

    def __init__(self, estimator: Any) -> None:
        self._started = time.perf_counter()
        self.seed = parameters.draw_seed(estimator.random_state)
        self.verbose = parameters.flag("verbose", estimator.verbose)

    def _resolve(self, estimator: Any, n_rows: int, fixed: dict[str, Any]) -> None:
        """Check the parameters that depend on the schema and the classes."""
        self.growth = resolve_settings(estimator, n_rows, self.schema.n_columns, **fixed)
        self.prior = check_prior(estimator.prior, self.classes)
        self.costs = check_cost_matrix(estimator.cost_matrix, self.classes)

    def shared(self) -> tuple[Schema, np.ndarray, np.ndarray | None, np.ndarray | None]:
        """The arguments of a `Model`."""
        return self.schema, self.classes, self.prior, self.costs

    def seconds(self) -> dict[str, float]:
        """The time of each stage, where growing has lasted until now."""
        return {
            "read": self._read - self._started,
            "bin": self._binned - self._read,
            "grow": time.perf_counter() - self._binned,
        }


class Training(Preparation):
    """With an `earlier` model, the data is read in terms of its columns and classes.

    `fixed` are the fields of `GrowthSettings` that are not the estimator's parameters of that name.
    """

    def __init__(
        self,
        estimator: Any,
        X: Any,
        y: Any,
        sample_weight: Any,
        class_weight: Any,
        earlier: Model | None = None,
        **fixed: Any,
    ) -> None:
        super().__init__(estimator)
        require_paired(X, y=y, sample_weight=sample_weight)
        self.team = Team(count_threads(estimator.n_jobs))
        if earlier is None:
            self.schema, table = read_training_table(X, estimator.categorical_features)
            self.classes, self.labels = encode_labels(y, table.n_rows)
        else:
            self.schema, self.classes = earlier.schema, earlier.classes
            every_column, name = np.arange(self.schema.n_columns), type(estimator).__name__
            table = self.schema.read(X, every_column, estimator_name=name)
            self.labels = number_labels(y, table.n_rows, self.classes, "Set warm_start=False.")
        self._resolve(estimator, table.n_rows, fixed)
        self.weights = combine_weights(sample_weight, class_weight, self.classes, self.labels)
        if earlier is None and self.schema.n_levels.any() and not self.weights.counts.all():
            self.schema = with_levels_of(self.schema, table, np.flatnonzero(self.weights.counts))
            table = self.schema.read(X, np.arange(self.schema.n_columns))
        self._read = time.perf_counter()
        self.binned = prepare_table(table, self.schema.n_levels, self.growth, self.team)
        self._binned = time.perf_counter()

    def grow_tree(
        self, weights: Weights | None = None, growth: GrowthSettings | None = None
    ) -> Tree:
        """One tree, by the fit's own weights and settings unless others are given."""
        n_classes = len(self.classes)
        sample = all_rows(self.labels, n_classes, weights or self.weights)
        with progress_bar(self.verbose, sample.n_rows, "row") as advance:
            builder = Builder(self.binned, n_classes, growth or self.growth, self.team, advance)
            return builder.build(sample, self.seed)
