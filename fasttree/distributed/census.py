"""The first pass over the partitions: their columns, classes and weights, and a sample of rows."""

import math
from functools import partial
from operator import itemgetter
from typing import Any, NamedTuple

import dask
import numpy as np
from dask.delayed import Delayed
from scipy import sparse

from fasttree.data import encode_labels
from fasttree.data.column import named_error
from fasttree.data.labels import list_labels, number_labels
from fasttree.data.observations import Observations, observations_in
from fasttree.data.schema import learn_columns, with_levels_of
from fasttree.data.sources import check_row_limit
from fasttree.data.table import Arrays
from fasttree.data.targets import (
    Targets,
    read_targets,
    require_counts,
    require_measurable,
    require_not_negative,
)
from fasttree.data.weights import (
    ALL_ZERO,
    UNWEIGHTED,
    Weighing,
    is_whole,
    read_sample_weight,
    to_counts,
)
from fasttree.distributed.cluster import Cluster, constant
from fasttree.distributed.columns import Seen, join_rows, take_rows
from fasttree.distributed.pairing import Partition, compare_indexes, require_same_order
from fasttree.growth.bins import sample_rows
from fasttree.growth.sample import Sample, entry_dtype
from fasttree.runtime import tuning

CHANGED = "The data changed between two passes over it. Write it to files first, or persist it."

_LEAST_SAMPLE = 16


class Headcount(NamedTuple):
    """Of one partition. The arrays are by class, and count only rows of positive weight."""

    number: int
    n_rows: int
    n_bytes: int
    classes: np.ndarray
    rows: np.ndarray
    sums: np.ndarray  # of sample weights
    squares: np.ndarray  # of their ratios to the heaviest, which cannot overflow
    heaviest: float
    is_whole: bool
    differences: np.ndarray  # between the indexes
    # Only where the targets are numbers.
    sizes: Targets | None = None  # by output: the largest of any row, and of any that has weight
    units: tuple[float, ...] = ()  # the weights' common unit, and the lightest weight


Findings = tuple[list[Seen], list[Headcount]]


class _Orders(NamedTuple):
    """What a visit to any partition needs to know."""

    categorical: Any
    weightless: tuple[Any, ...]
    n_samples: int
    regression: str | None


class Census:
    """Empty partitions are left out. `rows`, `sums` and `squares` are by partition and class.

    Levels are left out if only rows of weight 0, or of the `weightless` classes, have them.
    With the criterion of a `regression`, y holds numbers, and all rows are of one class.
    """

    def __init__(
        self,
        partitions: list[Any],
        cluster: Cluster,
        categorical: Any = "from_dtype",
        weightless: tuple[Any, ...] = (),
        regression: str | None = None,
    ) -> None:
        n_samples = max(tuning.TUNING.sample_rows // len(partitions), _LEAST_SAMPLE)
        orders = _Orders(categorical, weightless, n_samples, regression)
        self.columns, counts, samples = _visit_all(partitions, orders, cluster)
        is_categorical = self.columns.schema.n_levels > 0
        if (is_categorical & ~self.columns.is_always_categorical).any():
            # Where such a column held only numbers, they are levels too.
            orders = orders._replace(categorical=is_categorical)
            self.columns, counts, samples = _visit_all(partitions, orders, cluster)
        self.headcounts = counts
        self.partitions = [partitions[count.number] for count in counts]
        self._samples = [samples[count.number] for count in counts]
        self.n_rows = sum(count.n_rows for count in counts)
        check_row_limit(self.n_rows)
        seen = np.concatenate([count.classes for count in counts])
        self.classes, labels = encode_labels(seen, len(seen))
        owners = np.repeat(np.arange(len(counts)), [len(count.classes) for count in counts])
        self.rows, self.sums, self.squares = np.zeros((3, len(counts), len(self.classes)))
        for name in ("rows", "sums", "squares"):
            values = np.concatenate([getattr(count, name) for count in counts])
            getattr(self, name)[owners, labels] = values
        if not self.rows.any():
            raise ValueError(ALL_ZERO)
        heaviest = np.array([count.heaviest for count in counts])
        self.heaviest = float(heaviest.max())
        self.squares *= np.c_[heaviest / self.heaviest] ** 2
        self.targets = _join_targets(counts, regression) if regression else None

    def weighing(self, has_sample_weight: bool, class_weight: Any) -> Weighing:
        sums, are_whole = self.sums.sum(axis=0), all(count.is_whole for count in self.headcounts)
        units = [unit for count in self.headcounts for unit in count.units]
        # Targets are rounded by the sum of the counts, so the unit must be the one in memory.
        unit = to_counts(np.array(units))[1] if units else None
        return Weighing.of(sums, has_sample_weight, are_whole, class_weight, self.classes, unit)

    def totals(self, weighing: Weighing) -> Sample:
        """Of all rows that have any weight, without their entries."""
        factors, unit, copy_counts, _ = weighing
        n_rows = int(self.rows[:, factors > 0].sum())
        total = round(self.sums.sum(axis=0) @ factors / unit)
        dtype = entry_dtype(math.ceil(self.heaviest * factors.max() / unit), total)
        targets = self.targets and self.targets.values
        return Sample(np.empty(0, dtype), n_rows, total, unit, copy_counts, targets)

    def observations(self, weighing: Weighing) -> Observations:
        factors, unit, copy_counts, _ = weighing
        squares = self.squares.sum(axis=0) * (self.heaviest * factors / unit) ** 2
        return observations_in(self.sums.sum(axis=0) * factors / unit, squares, copy_counts, unit)

    def sample(self) -> Delayed:
        """The `Arrays` of some rows, from each partition by its size."""
        shares = [count.n_rows / self.n_rows for count in self.headcounts]
        return dask.delayed(_join_samples)(self._samples, shares, constant(self.columns))


def read_labels(partition: Partition, classes: np.ndarray) -> np.ndarray:
    return number_labels(partition.y, partition.X.shape[0], classes, CHANGED)


def _visit_all(
    partitions: list[Any], orders: _Orders, cluster: Cluster
) -> tuple[Seen, list[Headcount], list[Delayed]]:
    visit = partial(_visit, orders=orders)
    visits = cluster.keep_each(visit, [(partition, i) for i, partition in enumerate(partitions)])
    findings, samples = ([dask.delayed(itemgetter(i))(one) for one in visits] for i in (0, 1))
    columns, counts = cluster.reduce(findings, _join_findings)
    if not counts:
        raise ValueError("X has 0 sample(s) while a minimum of 1 is required.")
    require_same_order([count.differences for count in counts])
    return columns[0], counts, samples


def _visit(partition: Partition, number: int, orders: _Orders) -> tuple[Findings, Any]:
    X, n_rows = partition.X, partition.X.shape[0]
    if sparse.issparse(X):
        raise TypeError("X has sparse chunks, which are not supported on Dask. Make them dense.")
    differences = compare_indexes(partition)
    if n_rows == 0:
        return ([], []), None
    try:
        schema, arrays = learn_columns(X, orders.categorical)
        targets = read_targets(partition.y, n_rows) if orders.regression else None
        if targets and orders.regression == "poisson":
            require_not_negative(targets)
        classes, labels = encode_labels(
            np.zeros(n_rows, np.uint8) if targets else partition.y, n_rows
        )
        weights = None
        if partition.sample_weight is not None:
            weights = read_sample_weight(partition.sample_weight, n_rows)
    except (TypeError, ValueError) as error:
        raise named_error(f"Partition {number}", error) from error
    has_weight = np.array([one not in orders.weightless for one in list_labels(classes)])[labels]
    if weights is not None:
        has_weight &= weights > 0
    if not has_weight.all():
        schema = with_levels_of(schema, schema.describe(arrays), np.flatnonzero(has_weight))
    weighed = _weigh(labels, len(classes), weights)
    count = Headcount(number, n_rows, arrays.n_bytes, classes, *weighed, differences)
    if targets:
        sizes = [abs(targets.values).max(1, initial=0, where=some) for some in (True, has_weight)]
        count = count._replace(sizes=Targets(np.array(sizes), targets.names), units=_units(weights))
    rows = sample_rows(n_rows, min(n_rows, orders.n_samples))
    return ([Seen.of(schema, arrays)], [count]), X.iloc[rows] if hasattr(X, "iloc") else X[rows]


def _weigh(
    labels: np.ndarray, n_classes: int, weights: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray, float, bool]:
    if weights is None:
        rows = np.bincount(labels, minlength=n_classes)
        return rows, rows, rows, 1.0, True
    heaviest = weights.max()
    terms = weights > 0, weights, (weights / (heaviest or 1)) ** 2
    rows, sums, squares = (np.bincount(labels, term, n_classes) for term in terms)
    return rows, sums, squares, heaviest, is_whole(weights)


def _units(weights: np.ndarray | None) -> tuple[float, ...]:
    if weights is None or not weights.any():
        return ()
    return to_counts(weights)[1], weights.min(where=weights > 0, initial=np.inf)


def _join_targets(counts: list[Headcount], criterion: str) -> Targets:
    """Check what no one partition can tell, and return the targets of no rows."""
    parts = [count.sizes for count in counts if count.sizes]
    if len({(values.shape, names) for values, names in parts}) > 1:
        raise ValueError("The partitions of y have different columns. Give them all the same.")
    (largest, weighed), names = np.dstack([part.values for part in parts]), parts[0].names
    require_measurable(Targets(largest, names))
    if criterion == "poisson":
        require_counts(Targets(weighed, names), UNWEIGHTED)
    return Targets(np.empty((len(largest), 0)), names)


def _join_findings(parts: list[Findings]) -> Findings:
    columns = [one for part in parts for one in part[0]]
    return [Seen.join(columns)] if columns else [], [one for part in parts for one in part[1]]


def _join_samples(samples: list[Any], shares: list[float], columns: Seen) -> Arrays:
    n_rows, parts = sum(len(sample) for sample in samples), []
    for sample, share in zip(samples, shares, strict=True):
        rows = np.linspace(0, len(sample) - 1, 1 + int(share * n_rows)).astype(np.intp)
        parts.append(take_rows(columns.encode(sample), rows))
    return join_rows(parts)
