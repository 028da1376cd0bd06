"""The first half of a fit: an estimator's parameters and data, checked, read and binned."""

import time
from dataclasses import replace
from typing import Any

import numpy as np

from fasttree import parameters
from fasttree.growth.bins import bin_table
from fasttree.inputs import Schema, Table, encode_labels, read_training_table
from fasttree.leaves import check_cost_matrix, check_prior
from fasttree.threads import Team, count_threads
from fasttree.weights import combine_weights
from fasttree_kernels.binning import sample_keys
from fasttree_kernels.columns import MISSING


class Training:
    """`fixed` are the fields of `Rules` that are not the estimator's parameters of that name."""

    def __init__(
        self, estimator: Any, X: Any, y: Any, sample_weight: Any, class_weight: Any, **fixed: Any
    ) -> None:
        self._started = time.perf_counter()
        self.team = Team(count_threads(estimator.n_jobs))
        self.seed = parameters.draw_seed(estimator.random_state)
        self.verbose = parameters.flag("verbose", estimator.verbose)
        self.schema, table = read_training_table(X, estimator.categorical_features)
        self.classes, self.labels = encode_labels(y, table.n_rows)
        self.rules = parameters.resolve_rules(estimator, table.n_rows, len(table.columns), **fixed)
        self.prior = check_prior(estimator.prior, len(self.classes))
        self.costs = check_cost_matrix(estimator.cost_matrix, len(self.classes))
        self.weights = combine_weights(sample_weight, class_weight, self.classes, self.labels)
        if self.schema.n_levels.any() and not self.weights.counts.all():
            self.schema = _with_levels_of(self.schema, table, np.flatnonzero(self.weights.counts))
            table = self.schema.read(X, np.arange(self.schema.n_columns))
        self._read = time.perf_counter()
        self.binned = bin_table(table, self.schema.n_levels, self.team)
        self._binned = time.perf_counter()

    def shared(self) -> tuple[Any, ...]:
        """The arguments of a `Model`."""
        return self.schema, self.classes, self.prior, self.costs

    def seconds(self) -> dict[str, float]:
        """The time of each stage, where growing has lasted until now."""
        return {
            "read": self._read - self._started,
            "bin": self._binned - self._read,
            "grow": time.perf_counter() - self._binned,
        }


def _with_levels_of(schema: Schema, table: Table, rows: np.ndarray) -> Schema:
    """Forget the levels that only rows of no weight have, as if those rows were not there."""
    specs, keys = dict(schema.specs), np.empty((1, len(rows)), np.int64)
    for j in np.flatnonzero(schema.n_levels).tolist():
        sample_keys(table.columns[j : j + 1], rows, keys)
        kept, levels = np.flatnonzero(np.bincount(keys[keys != MISSING])), schema.levels(j) or ()
        specs[j] = replace(specs[j], levels=tuple(levels[level] for level in kept))
    return replace(schema, specs=specs)
