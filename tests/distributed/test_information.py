"""The measures on Dask equal those in memory."""

import itertools

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fasttree import class_counts, conditional_entropy, entropy, gain_ratio, mutual_information
from fasttree.distributed.cluster import Cluster
from tests.conftest import pick
from tests.distributed.conftest import from_frames, in_chunks, uneven_sizes
from tests.helpers.partitions import COLUMNS, ROWS

INT64 = np.iinfo(np.int64)


def awkward_columns(rng, n):
    normal, rare = rng.normal(size=n), rng.random(n) < 0.003
    return {
        "normal": normal,
        "sorted": np.sort(normal).astype(np.float32),
        "gaps": np.where(rng.random(n) < 0.3, np.nan, normal.round(1)),
        "mostly zero": np.where(rng.random(n) < 0.9, 0, normal),
        "rare values": np.where(rare, rng.integers(9, size=n) / 7, 0.5),
        "infinite": rng.choice([-np.inf, -0.0, 0.0, 5e-324, np.inf], n),
        "extreme": rng.choice([INT64.min + 1, INT64.min + 2, 0, INT64.max - 1, INT64.max], n),
        "neighbours": 2**60 + rng.integers(n, size=n),
        "missing": np.full(n, np.nan),
        "words": rng.integers(40, size=n).astype(str),
    }


def assert_same_counts(found, expected):
    for own, other in zip(found, expected, strict=True):
        pd.testing.assert_series_equal(pd.Series(own.values), pd.Series(other.values))
        assert_array_equal(own.classes, other.classes)
        assert_array_equal(own.counts, other.counts)


@pytest.mark.parametrize("seed", range(24))
def test_counts_are_those_in_memory(seed, tune):
    rng = np.random.default_rng(seed)
    n = pick(rng, [1, 40, 3000, 3000, 3000])
    X = pd.DataFrame(awkward_columns(rng, n))
    y = np.sort(rng.integers(pick(rng, [2, 3, 20]), size=n))
    weights = pick(rng, [None, None, 3 * rng.integers(3, size=n) * (np.arange(n) % 1500 > 700)])
    if weights is not None:
        weights[-1] = 3
    options = {"sample_weight": weights, "max_bins": pick(rng, [1, 2, 5, 10, 256, None])}
    expected = class_counts(X, y, **options)
    tune(sample_rows=pick(rng, [1, 500]), pass_bytes=pick(rng, [1, 20_000, 10**8]))
    bounds = np.cumsum([0, *uneven_sizes(rng, n, pick(rng, [1, 3, 6]))])
    lazy = from_frames([X.iloc[start:stop] for start, stop in itertools.pairwise(bounds)])
    assert_same_counts(class_counts(lazy, y, **options), expected)


@pytest.mark.parametrize("kind", COLUMNS)
def test_partitions_that_differ(kind):
    rng = np.random.default_rng(0)
    frames = [
        pd.DataFrame({"x": values, "y": rng.choice(labels, ROWS)})
        for values, labels in zip(COLUMNS[kind](rng), (["b", "c"], ["a", "b"]), strict=True)
    ]
    whole, lazy = pd.concat(frames), from_frames(frames)
    found = class_counts(lazy["x"], lazy["y"], max_bins=7)
    assert_same_counts([found], [class_counts(whole["x"], whole["y"], max_bins=7)])


@pytest.mark.parametrize("measure", [mutual_information, conditional_entropy, gain_ratio])
def test_measures_of_arrays_and_series(measure):
    rng = np.random.default_rng(0)
    X, y, weights = rng.normal(size=(900, 3)), rng.integers(3, size=900), rng.random(900)
    array, labels = da.from_array(X, (400, 2)), in_chunks(y, (100, 800))
    assert_array_equal(measure(array, labels), measure(X, y))
    for column in (array[:, 1], dd.from_pandas(pd.Series(X[:, 1]), 4)):
        assert measure(column, labels) == measure(X[:, 1], y)
    found = measure(array, labels, sample_weight=da.from_array(weights, 250))
    assert_allclose(found, measure(X, y, sample_weight=weights))


def test_entropy():
    y = pd.Series(["a", None, "b", "a"] * 5)
    assert entropy(dd.from_pandas(y, 3)) == entropy(y) == pytest.approx(1.5)
    assert entropy(da.arange(1024, chunks=100), base=4) == 5
    assert entropy(da.arange(4, chunks=2), sample_weight=[0, 0, 2, 2]) == 1
    with pytest.raises(ValueError, match="one column"):
        entropy(da.zeros((4, 2)))


@pytest.mark.parametrize(("pass_bytes", "n_passes"), [(10**8, 3), (1, 5)])
def test_few_passes_bring_back_few_values(pass_bytes, n_passes, tune, monkeypatch):
    rng, results, reduce = np.random.default_rng(0), [], Cluster.reduce
    X, y = rng.normal(size=100_000), rng.integers(2, size=100_000)
    tune(sample_rows=1000, pass_bytes=pass_bytes)

    def recording(*arguments):
        results.append(reduce(*arguments))
        return results[-1]

    monkeypatch.setattr(Cluster, "reduce", recording)
    found = mutual_information(da.from_array(X, 10_000), y, max_bins=8)
    assert found == mutual_information(X, y, max_bins=8)
    assert n_passes <= len(results) <= n_passes + 2 * (pass_bytes == 1)
    assert max(len(answers[0].keys) for answers in results[1:]) < (300 if pass_bytes == 1 else 3000)


def test_data_that_changes_between_passes_is_an_error():
    rng = np.random.default_rng(0)
    X = da.zeros(4000, chunks=2000).map_blocks(lambda x: rng.random(x.shape), dtype=float)
    with pytest.raises(ValueError, match="changed"):
        mutual_information(X, np.arange(4000) % 2)
