"""The tables of `fasttree.probability.contingency`, from passes over partitions.

Counts add up, but quantiles must be found first. So a column is counted in intervals of keys, each
one value or a gap between two, and only the gaps that matter are looked into. A pass lists their
values. If there are too many it returns a sample, at which the next pass divides those gaps.
"""

from collections.abc import Callable, Generator, Iterator
from functools import partial
from typing import Any, NamedTuple

import dask
import numpy as np

from fasttree.data import Schema, keys_at
from fasttree.data.table import Arrays
from fasttree.data.weights import Weighing
from fasttree.distributed.census import CHANGED, Census, read_labels
from fasttree.distributed.cluster import LOG, Cluster, constant
from fasttree.distributed.columns import Seen
from fasttree.distributed.pairing import Partition
from fasttree.distributed.partitions import as_table, partitions_of
from fasttree.probability.contingency import (
    ONE_CLASS,
    Contingency,
    Counter,
    add_tables,
    quantile_marks,
)
from fasttree.runtime import tuning
from fasttree.runtime.threads import Team
from fasttree_kernels.data.columns import LARGEST, MISSING

_ANSWERS_PER_ROOM = 8  # Dask keeps some until it can join them
_FEW_CLASSES = 8  # with more, the search ignores classes, and one more pass counts them
# For each quantile: the values that a list always has room for, and the most that divide gaps.
_LEAST_LISTED, _MOST_DIVIDERS = 32, 128
_SIEVE_BITS = 19
_SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)  # odd, so that no two keys get the same product


class _Gaps(NamedTuple):
    """Ascending intervals of keys, both ends included."""

    lows: np.ndarray
    highs: np.ndarray

    def hold(self, keys: np.ndarray) -> np.ndarray:
        """Which of the ascending keys are in a gap."""
        bounds = np.c_[keys.searchsorted(self.lows), keys.searchsorted(self.highs, "right")]
        lengths = np.diff(bounds.ravel(), prepend=0, append=len(keys))
        return np.repeat(np.arange(len(lengths)) % 2 == 1, lengths)


def _count_all(tops: np.ndarray) -> "_Question":
    """Asks for the counts of the intervals that end at the tops."""
    return partial(Counter.count_up_to, tops=tops)


class _Count(NamedTuple):
    """The same, but only within the gaps."""

    gaps: _Gaps
    tops: np.ndarray

    def __call__(self, counter: Counter, j: int) -> Contingency:
        keys = counter.sorted_keys(j)
        return self.answer_among(keys[self.gaps.hold(keys)], counter, j)

    def answer_among(self, keys: np.ndarray, counter: Counter, j: int) -> Contingency:
        """Few rows have these keys, and sifting them out is faster than placing every row."""
        sieve = np.zeros(2**_SIEVE_BITS, np.bool_)
        sieve[_slots(keys)] = True
        narrow = counter.narrowed(j, lambda all_keys: sieve.take(_slots(all_keys)))
        table = narrow.count_up_to(0, self.tops)
        return table.take(self.gaps.hold(table.keys))


class _List(NamedTuple):
    """Asks for the counts of the values in the gaps. Over `most` come back only as a sample."""

    gaps: _Gaps
    most: int

    def __call__(self, counter: Counter, j: int) -> Contingency:
        keys = counter.sorted_keys(j)
        keys = keys[self.gaps.hold(keys)]
        keys = keys[_sampled(keys, self.most)]
        return _Count(_Gaps(keys, keys), _around(keys)).answer_among(keys, counter, j)


_Question = Callable[[Counter, int], Contingency] | _Count | _List  # about one column
_Search = Generator[_Question, Contingency, Contingency]
_Answers = dict[int, Contingency]  # by column


def _hashes(keys: np.ndarray) -> np.ndarray:
    return keys.view(np.uint64) * _SCRAMBLE


def _slots(keys: np.ndarray) -> np.ndarray:
    return (_hashes(keys) >> np.uint64(64 - _SIEVE_BITS)).view(np.int64)


def _sampled(keys: np.ndarray, most: int) -> np.ndarray | slice:
    """Up to `most + 1` keys, chosen by a hash, so the same ones for any partitioning."""
    if len(keys) <= most:
        return slice(None)
    hashes = _hashes(keys)
    return hashes <= np.partition(hashes, most)[most]


def _tops(*keys: np.ndarray) -> np.ndarray:
    """Ascending and distinct, and without the two that every count has."""
    tops = np.sort(np.concatenate(keys), kind="stable")
    return tops[(tops > np.append(MISSING, tops[:-1])) & (tops < LARGEST)]


def _around(keys: np.ndarray) -> np.ndarray:
    """Tops that give each key an interval of its own."""
    return _tops(keys[keys != MISSING] - 1, keys)


def _evenly(keys: np.ndarray, most: int) -> np.ndarray:
    return keys[:: 1 + len(keys) // most]


def _search(sample: np.ndarray, max_bins: int, most_listed: int) -> _Search:
    """A column's table, by questions whose answers have about `most_listed` rows at most."""
    tops = _around(sample)
    table = yield _count_all(tops)
    lows = _lows(table.keys, tops)
    while True:
        ends = _last_rows(table, max_bins)
        is_open = np.zeros(len(lows), np.bool_)
        is_open[ends] = lows[ends] < table.keys[ends]
        if not is_open.any():
            firsts = np.append(0, ends[:-1] + 1)
            return Contingency(table.keys[ends], np.add.reduceat(table.counts, firsts))
        gaps = _Gaps(lows[is_open], table.keys[is_open])
        inside = yield _List(gaps, most_listed)
        inside_lows = inside.keys
        if len(inside.keys) > most_listed:
            dividers = _evenly(inside.keys, min(most_listed // 2, _MOST_DIVIDERS * max_bins))
            tops = _tops(_around(dividers), gaps.lows - 1, gaps.highs)
            inside = yield _Count(gaps, tops)
            inside_lows = _lows(inside.keys, tops)
        if (inside.counts.sum(axis=0) != table.counts[is_open].sum(axis=0)).any():
            raise ValueError(CHANGED)
        table = add_tables([table.take(~is_open), inside])
        lows = np.sort(np.append(lows[~is_open], inside_lows))


def _lows(highs: np.ndarray, tops: np.ndarray) -> np.ndarray:
    """The lowest key of each interval. Missing is an interval of its own."""
    below = np.append(MISSING, tops)[tops.searchsorted(highs)]
    return np.where(highs == MISSING, MISSING, below + 1)


def _last_rows(table: Contingency, max_bins: int) -> np.ndarray:
    """The rows that end a bin: all, unless they are too many, and then those with a quantile."""
    n_missing = int(table.keys[0] == MISSING)
    if len(table.keys) - n_missing <= max_bins:
        return np.arange(len(table.keys))
    reached = table.counts[n_missing:].sum(axis=1).cumsum()
    places = reached.searchsorted(quantile_marks(int(reached[-1]), max_bins))
    return np.append(np.arange(n_missing), n_missing + np.unique(places))


def _just(question: _Question) -> _Search:
    return (yield question)


class _Reader(NamedTuple):
    """Puts any partition in the terms of all."""

    columns: Seen
    classes: np.ndarray
    weighing: Weighing

    def answer(
        self, partition: Partition, questions: dict[int, _Question], by_class: bool
    ) -> _Answers:
        table = self.columns.schema.describe(self.columns.encode(partition.X))
        labels, n_classes = read_labels(partition, self.classes), len(self.classes)
        weights = self.weighing.weights(labels, partition.sample_weight)
        if not by_class:
            labels, n_classes = np.zeros_like(labels), 1
        counter = Counter(table, labels, n_classes, weights, Team(1))
        return {j: question(counter, j) for j, question in questions.items()}


class ShardedCounter:
    """Counts Dask collections as `Counter` does a table."""

    def __init__(self, X: Any, y: Any, sample_weight: Any, n_jobs: int | None) -> None:
        partitions = partitions_of(as_table(X), 0 if y is ONE_CLASS else y, sample_weight)
        if y is ONE_CLASS:
            partitions = [dask.delayed(_in_one_class)(partition) for partition in partitions]
        self._cluster = cluster = Cluster(n_jobs)
        census = Census(partitions, cluster)
        weighing = census.weighing(sample_weight is not None, None)
        self.schema, self.spaces = census.columns.schema, census.columns.spaces
        self.classes, self.unit, self._n_rows = census.classes, weighing.unit, census.n_rows
        self._partitions = [census.partitions[i] for i in np.flatnonzero(census.rows.any(axis=1))]
        self._reader = cluster.share(_Reader(census.columns, self.classes, weighing))
        (self._sample,) = cluster.keep([census.sample()])
        room = cluster.room * cluster.n_workers // (cluster.n_threads * _ANSWERS_PER_ROOM)
        self._n_cells = min(room, tuning.TUNING.pass_bytes) // 8

    def tables(self, n_levels: np.ndarray, max_bins: int) -> Iterator[Contingency]:
        """One for each column. As many share their passes as have room for their answers."""
        is_cut = (n_levels == 0) & (max_bins < self._n_rows)
        n_classes = len(self.classes)
        by_class = n_classes <= _FEW_CLASSES
        row_cells = 1 + (n_classes if by_class else 1)
        n_rows = np.where(n_levels, n_levels, min(max_bins, self._n_rows))
        cells = np.maximum(n_rows * n_classes, is_cut * n_rows * _LEAST_LISTED * row_cells)
        _, firsts = np.unique(cells.cumsum() // (self._n_cells + 1), return_index=True)
        for batch in np.split(np.arange(len(cells)), firsts[1:]):
            searches = {j: _just(Counter.uncut_table) for j in batch.tolist()}
            if cut := batch[is_cut[batch]].tolist():
                most = max(_LEAST_LISTED * max_bins, self._n_cells // (len(cut) * row_cells))
                cuts = self._start_searches(cut, max_bins, most)
                if not by_class:
                    found = self._run(cuts, by_class=False)
                    cuts = {j: _just(_count_all(_tops(found[j].keys))) for j in cut}
                searches.update(cuts)
            yield from map(self._run(searches, by_class=True).__getitem__, searches)

    def _start_searches(self, columns: list[int], max_bins: int, most: int) -> dict[int, _Search]:
        task = dask.delayed(_sampled_keys)(self._sample, constant(self.schema), columns, most // 2)
        (samples,) = self._cluster.compute([task])
        return {j: _search(sample, max_bins, most) for j, sample in samples.items()}

    def _run(self, searches: dict[int, _Search], by_class: bool) -> _Answers:
        """Each pass answers a question of every search that has one."""
        questions, tables = {j: next(search) for j, search in searches.items()}, {}
        while questions:
            for j, answer in self._ask(questions, by_class).items():
                try:
                    questions[j] = searches[j].send(answer)
                except StopIteration as end:
                    tables[j] = end.value
                    del questions[j]
        return tables

    def _ask(self, questions: dict[int, _Question], by_class: bool) -> _Answers:
        shared, answer = constant(dict(questions)), dask.delayed(_Reader.answer)
        tasks = [answer(self._reader, part, shared, by_class) for part in self._partitions]
        limits = {j: q.most if isinstance(q, _List) else LARGEST for j, q in questions.items()}
        answers = self._cluster.reduce(tasks, partial(_join_answers, limits))
        n_bytes = sum(keys.nbytes + counts.nbytes for keys, counts in answers.values())
        LOG.debug("%d columns: %d bytes of counts", len(answers), n_bytes)
        return answers


def _join_answers(limits: dict[int, int], parts: list[_Answers]) -> _Answers:
    joined = {}
    for j, most in limits.items():
        table = add_tables([part[j] for part in parts])
        joined[j] = table.take(_sampled(table.keys, most))
    return joined


def _in_one_class(partition: Partition) -> Partition:
    return partition._replace(y=np.zeros(partition.X.shape[0], np.uint8))


def _sampled_keys(
    sample: Arrays, schema: Schema, columns: list[int], most: int
) -> dict[int, np.ndarray]:
    table = schema.describe(sample)
    keys = keys_at(table.columns[columns], np.arange(sample.n_rows))
    return {j: _evenly(np.unique(own), most) for j, own in zip(columns, keys, strict=True)}
