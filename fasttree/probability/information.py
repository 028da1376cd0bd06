"""Entropy and its relatives, as plug-in estimates from class counts."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from fasttree.data import Schema, encode_labels, read_training_table, require_paired
from fasttree.data.key_spaces import column_values, key_spaces, key_values
from fasttree.data.sources import as_table_like, is_dask, open_series
from fasttree.data.weights import combine_weights, to_counts
from fasttree.probability.contingency import ONE_CLASS, Contingency, Counter
from fasttree.probability.estimates import check_distribution
from fasttree.runtime import parameters
from fasttree.runtime.threads import Team, count_threads
from fasttree_kernels.data.columns import MISSING
from fasttree_kernels.data.midpoints import FLOAT
from fasttree_kernels.statistics.impurity import impurities
from fasttree_kernels.workspace import ENTROPY

_ROUNDED_SUM = 0.0101  # thirds are often written as 0.33


class ClassCounts(NamedTuple):
    """`counts[i, k]` is the weight of the rows that have `values[i]` and `classes[k]`."""

    values: np.ndarray
    classes: np.ndarray
    counts: np.ndarray


class _Counted:
    """The arguments that all measures share, checked and counted."""

    def __init__(self, X: Any, y: Any, sample_weight: Any, max_bins: Any, n_jobs: Any) -> None:
        self._max_bins = parameters.limit("max_bins", max_bins, 1)
        if is_dask(X):
            from fasttree.probability.sharded import ShardedCounter

            sharded = ShardedCounter(X, y, sample_weight, n_jobs)
            self._tables = sharded.tables
            self.schema, self.spaces, self.is_single = sharded.schema, sharded.spaces, X.ndim == 1
            self.classes, self.unit = sharded.classes, sharded.unit
            return
        team = Team(count_threads(n_jobs))
        require_paired(X, y=y, sample_weight=sample_weight)
        X, self.is_single = as_table_like(X)
        self.schema, table = read_training_table(X)
        y = np.zeros(table.n_rows, np.uint8) if y is ONE_CLASS else y
        self.classes, labels = encode_labels(y, table.n_rows)
        weights = combine_weights(sample_weight, None, self.classes, labels)
        self.spaces, self.unit = key_spaces(table.columns), weights.unit
        self._tables = Counter(table, labels, len(self.classes), weights, team).tables

    def tables(self) -> Iterator[Contingency]:
        """With the missing value last."""
        for keys, counts in self._tables(self.schema.n_levels, self._max_bins):
            if keys[0] == MISSING:
                keys, counts = np.roll(keys, -1), np.roll(counts, -1, axis=0)
            yield Contingency(keys, counts)

    def measure(self, of_counts: Callable[[np.ndarray], Any]) -> Any:
        results = [of_counts(counts) for _, counts in self.tables()]
        return results[0] if self.is_single else np.array(results)


def _entropies(counts: np.ndarray) -> np.ndarray:
    """Of each row, in bits."""
    bits = np.empty(len(counts))
    impurities(ENTROPY, counts, bits)
    return bits


def _entropy(counts: np.ndarray) -> float:
    return float(_entropies(counts[None])[0])


def _remaining(counts: np.ndarray) -> float:
    sizes = counts.sum(axis=1)
    return float((_entropies(counts) * (sizes / sizes.sum())).sum())


def _information(counts: np.ndarray) -> float:
    """Clipped to its true range, which rounding could leave."""
    gain = _entropy(counts.sum(axis=0)) - _remaining(counts)
    return max(0.0, min(gain, _entropy(counts.sum(axis=1))))


def _gain_ratio(counts: np.ndarray) -> float:
    gain = _information(counts)
    return gain and gain / _entropy(counts.sum(axis=1))


class Ranking(NamedTuple):
    """All that the command line says about a table's columns, from one count of it."""

    schema: Schema
    information: np.ndarray
    gain_ratios: np.ndarray
    class_entropy: float

    @classmethod
    def of(cls, X: Any, y: Any) -> "Ranking":
        counted = _Counted(X, y, None, 256, None)
        information, ratios, entropies = counted.measure(
            lambda counts: (_information(counts), _gain_ratio(counts), _entropy(counts.sum(axis=0)))
        ).T
        return cls(counted.schema, information, ratios, entropies[0])


def entropy(
    y: Any = None,
    *,
    p: Any = None,
    sample_weight: Any = None,
    base: float = 2,
    n_jobs: int | None = None,
) -> float:
    """H(Y) of the values `y`, or the entropy of the distribution `p`.

    Missing is a value of its own. `sample_weight` weighs the rows, `base` 2 gives bits, and
    `n_jobs` limits the threads.
    """
    bits_per_unit = parameters.bits_per_unit(base)
    if (y is None) == (p is None) or (p is not None and sample_weight is not None):
        raise ValueError("Give either labels y, with sample_weight if any, or a distribution p.")
    if p is not None:
        return _entropy(to_counts(check_distribution("p", p))[0]) / bits_per_unit
    if not (y.ndim == 1 if is_dask(y) else _is_one_column(y)):
        raise ValueError(f"y must be one column of labels, but has shape {np.shape(y)}.")
    counted = _Counted(y, ONE_CLASS, sample_weight, None, n_jobs)
    ((keys, counts),) = counted.tables()
    if sample_weight is None and counted.spaces[0] == FLOAT:
        _refuse_distribution(key_values(keys, FLOAT), counts[:, 0])
    return _entropy(counts.sum(axis=1)) / bits_per_unit


def _is_one_column(y: Any) -> bool:
    return open_series(y) is not None or np.ndim(y) == 1  # which would convert an Arrow array


def _refuse_distribution(values: np.ndarray, counts: np.ndarray) -> None:
    are_fractions = values.min() >= 0 and values.max() < 1
    if are_fractions and abs(values @ counts - 1) <= _ROUNDED_SUM:
        raise ValueError(
            "y holds fractions that add up to 1, but entropy(y) takes labels. For the entropy of a "
            "distribution, call entropy(p=...). If they are labels, pass them as text."
        )


def conditional_entropy(
    X: Any,
    y: Any,
    *,
    by_value: bool = False,
    sample_weight: Any = None,
    base: float = 2,
    max_bins: int | None = 256,
    n_jobs: int | None = None,
) -> Any:
    """H(Y | X) for each column of `X`, or a float for a single column.

    With `by_value`, an array of H(Y | X = x) for each column instead, in the order of
    `class_counts`. The other parameters are as for `mutual_information` and `entropy`.
    """
    bits_per_unit = parameters.bits_per_unit(base)
    counted = _Counted(X, y, sample_weight, max_bins, n_jobs)
    if not parameters.flag("by_value", by_value):
        return counted.measure(_remaining) / bits_per_unit
    results = [_entropies(counts) / bits_per_unit for _, counts in counted.tables()]
    return results[0] if counted.is_single else results


def mutual_information(
    X: Any,
    y: Any,
    *,
    sample_weight: Any = None,
    max_bins: int | None = 256,
    n_jobs: int | None = None,
) -> Any:
    """I(X; Y) in bits for each column of `X`, or a float for a single column.

    Parameters
    ----------
    X : anything that the estimators take, or one column
        Missing is a value of its own. A Dask collection is counted where it lies.
    y : class labels
    sample_weight : a weight per row, or None
    max_bins : int or None
        A column of more distinct numbers than this is first cut at so many quantiles. Without that,
        a continuous column would seem to tell everything.
    n_jobs : int or None
        Threads. None uses every core that the process may use.
    """
    return _Counted(X, y, sample_weight, max_bins, n_jobs).measure(_information)


def gain_ratio(
    X: Any,
    y: Any,
    *,
    sample_weight: Any = None,
    max_bins: int | None = 256,
    n_jobs: int | None = None,
) -> Any:
    """I(X; Y) / H(X) for each column, and 0 for a constant one. Called as `mutual_information`."""
    return _Counted(X, y, sample_weight, max_bins, n_jobs).measure(_gain_ratio)


def class_counts(
    X: Any,
    y: Any,
    *,
    sample_weight: Any = None,
    max_bins: int | None = 256,
    n_jobs: int | None = None,
) -> ClassCounts | list[ClassCounts]:
    """The `ClassCounts` of a column, or a list of them for a table. Called as `mutual_information`.

    Values ascend, with missing last. A quantile goes by its highest value.
    """
    counted = _Counted(X, y, sample_weight, max_bins, n_jobs)
    spaces, unit = counted.spaces, 1 if sample_weight is None else counted.unit
    results = []
    for j, (keys, counts) in enumerate(counted.tables()):
        values = column_values(counted.schema.spec(j), keys, spaces[j])
        results.append(ClassCounts(values, counted.classes, counts * unit))
    return results[0] if counted.is_single else results
