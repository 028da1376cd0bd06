"""Bins, ranks and counts by value, against NumPy's search."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from fasttree.data import read_training_table
from fasttree.data.weights import UNWEIGHTED, Weights
from fasttree.growth.bins import bin_table
from fasttree.probability.contingency import Counter
from fasttree.runtime.threads import Team
from fasttree_kernels.data.binning import rank_keys
from fasttree_kernels.data.columns import LARGEST, MISSING
from fasttree_kernels.jit import kernel
from fasttree_kernels.jit.lanes import WIDTH
from tests.conftest import column, make_problem
from tests.helpers.columns import gathered_keys


@kernel
def rank_first(keys, n_keys, tops, n_tops, ranks):
    return rank_keys(keys, n_keys, tops, n_tops, True, ranks)


def rank(keys, tops, n_tops, ranks):
    return rank_first(np.pad(keys, (0, -len(keys) % WIDTH)), len(keys), tops, n_tops, ranks)


def bin_and_check(X, categorical=None, n_threads=1):
    schema, table = read_training_table(X, categorical or "from_dtype")
    binned = bin_table(table, schema.n_levels, Team(n_threads))
    for j, keys in enumerate(gathered_keys(table, np.arange(len(X))).T):
        assert binned.has_missing[j] == (keys == MISSING).any()
        if binned.features[j]["n_bins"] == 0:
            assert binned.mixed[j].all()
            continue
        tops, bins = binned.tops[j, : binned.features[j]["n_bins"]], binned.bins[:, j]
        assert tops[0] == MISSING
        assert (tops[:-1] < tops[1:]).all()
        assert_array_equal(bins, np.searchsorted(tops, keys))
        assert binned.mixed[j, bins[keys != tops[bins]]].all()
        assert binned.features[j]["is_exact"] == (not binned.mixed[j].any())
    return binned


@pytest.mark.parametrize("n_tops", [2, 3, 12, 13, 16, 17, 255, 256, 257, 1000, 5000])
@pytest.mark.parametrize("n_keys", [1, 16, 37])
def test_ranks(n_tops, n_keys):
    rng = np.random.default_rng(n_tops)
    tops = np.full(n_tops + 16, LARGEST)
    tops[: n_tops - 1] = [MISSING, *np.cumsum(rng.integers(2, 9, n_tops - 2)) - 50]
    keys, ranks = rng.choice(tops[: n_tops - 1], 48)[:n_keys], np.empty(48, np.int32)
    assert rank(keys, tops, n_tops, ranks)
    assert_array_equal(ranks[:n_keys], np.searchsorted(tops, keys))
    keys[-1] += 1
    assert not rank(keys, tops, n_tops, ranks)
    assert_array_equal(ranks[:n_keys], np.searchsorted(tops, keys))


@pytest.mark.parametrize("seed", range(20))
def test_awkward_columns_under_any_limits(retune, seed):
    X, _, _, categorical = make_problem(seed, 1500, ordered=9, levels=[2, 255, 400], missing=0.1)
    bin_and_check(X, categorical)
    retune(seed)
    bin_and_check(X, categorical)


@pytest.mark.parametrize("dtype", ["i8", "u8"])
def test_the_ends_of_the_integers(dtype):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    binned = bin_and_check(column([low, low + 2, high - 2, high], dtype))
    assert len(np.unique(binned.bins)) == 4


def test_a_value_that_the_sample_missed_mixes_its_bin():
    X = np.zeros((20_000, 40))
    X[np.arange(40) * 499, np.arange(40)] = -1
    is_exact = bin_and_check(X, n_threads=3).features["is_exact"]
    assert not is_exact.all()


def test_few_values_get_a_bin_each():
    binned = bin_and_check(column(np.arange(1000) % 254 / 7))
    assert binned.features["is_exact"].all()
    assert len(np.unique(binned.bins)) == 254


def test_a_frequent_value_has_a_bin_to_itself_and_the_rest_are_spread():
    rng = np.random.default_rng(0)
    x = rng.normal(size=50_000) * (rng.random(50_000) < 0.5)
    binned = bin_and_check(column(x))
    (of_zero,) = np.unique(binned.bins[x == 0])
    assert not binned.mixed[0, of_zero]
    assert np.bincount(binned.bins[x != 0, 0]).max() < 0.03 * np.count_nonzero(x)


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_counts_by_value(seed, is_weighted):
    X, y, weights, categorical = make_problem(
        seed, 9000, ordered=9, levels=[3, 400], missing=0.1, weights="whole"
    )
    counts = weights.astype(np.int64) if is_weighted else np.ones(len(y), np.int64)
    weights = Weights(counts, 1.0, np.zeros(0)) if is_weighted else UNWEIGHTED
    schema, table = read_training_table(X, categorical)
    counter = Counter(table, y.astype(np.uint16), 3, weights, Team(2))
    rows = np.flatnonzero(counts)
    columns = gathered_keys(table, rows).T
    for keys, found in zip(columns, counter.tables(schema.n_levels, len(y)), strict=True):
        values, places = np.unique(keys, return_inverse=True)
        expected = np.zeros((len(values), 3), np.int64)
        np.add.at(expected, (places, y[rows]), counts[rows])
        assert_array_equal(found.keys, values)
        assert_array_equal(found.counts, expected)


@pytest.mark.parametrize("dtype", ["i1", "u2", "i4", "f4", "i8", "u8", "f8"])
@pytest.mark.parametrize("layout", [np.ascontiguousarray, np.asfortranarray, np.flipud])
def test_columns_that_repeat_their_values_or_stop_doing_so(dtype, layout):
    rng, n_rows = np.random.default_rng(0), 50_000
    n_values = [2, 2**62, 100, 2**62, 3, 250, 5, 2]
    X = np.column_stack([rng.integers(n, size=n_rows) for n in n_values]).astype(dtype)
    X[: n_rows // 2, 3] = 0
    X[[7, 30_000], 4] = 99  # which the sample lacks
    if X.dtype.kind == "f":
        X[::5, 6], X[::7, 6] = np.nan, -0.0
    bin_and_check(layout(X), n_threads=2)


def test_values_that_the_sample_missed_stay_out_of_a_frequent_ones_bin():
    values = np.where(np.arange(40_000) % 2, 1000.0, np.arange(40_000) % 10)
    values[::97] = np.random.default_rng(0).uniform(10, 1000, len(values[::97]))
    binned = bin_and_check(column(values))
    assert binned.mixed[0].any()
    assert not binned.mixed[0, binned.bins[values == 1000, 0]].any()
