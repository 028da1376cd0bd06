"""Weights as whole numbers, and the bags that are drawn by them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fasttree.data.weights import UNWEIGHTED, Weights, to_counts
from fasttree.growth.bags import Bagging, Bags
from tests.helpers.forests import drawn_counts


@pytest.mark.parametrize("scale", [1, 0.1, 0.01, 1 / 3, 1e12, 1e-300, 1e306])
def test_multiples_of_a_unit_become_those_multiples(scale):
    multiples = np.random.default_rng(0).choice([0, 2, 3, 7, 50], 1000)
    counts, unit = to_counts(multiples * float(scale))
    assert_array_equal(counts, multiples)
    assert unit == pytest.approx(scale, rel=1e-14, abs=0)


def test_a_tenth_and_two_tenths_make_three_tenths():
    counts, _ = to_counts(np.array([0.1, 0.2, 0.3]))
    assert counts[0] + counts[1] == counts[2]


@pytest.mark.parametrize("spread", [0.1, 5, 100])
@pytest.mark.parametrize("n_rows", [2, 300, 20_000])
def test_any_weights_are_kept_to_52_bits_of_their_sum(spread, n_rows):
    weights = np.random.default_rng(0).lognormal(sigma=spread, size=n_rows)
    weights[2::7] = 0
    counts, unit = to_counts(weights)
    assert_allclose(counts * unit, weights, rtol=0, atol=weights.sum() * 2.0**-51)
    assert_array_equal(counts > 0, weights > 0)
    assert counts.sum() < 2**53


def test_one_odd_weight_among_many_whole_ones_is_not_rounded_away():
    weights = np.ones(10_000)
    weights[1] = np.pi
    counts, unit = to_counts(weights)
    assert_allclose(counts * unit, weights, rtol=1e-10)


def test_the_ends_of_the_floats():
    counts, unit = to_counts(np.array([5e-324, 0, 1.7e308, 1.7e308]))
    assert counts[:2].tolist() == [1, 0]
    assert_allclose(counts[2:] * unit, 1.7e308)


@pytest.mark.parametrize("by_class", [False, True])
@pytest.mark.parametrize("spread", [0, 1, 6])
def test_rows_are_drawn_in_proportion_to_their_weights(spread, by_class):
    rng, n_draws = np.random.default_rng(0), 600_000
    labels = rng.choice(3, 60, p=[0.7, 0.2, 0.1]).astype(np.uint16)
    given = rng.lognormal(sigma=spread, size=60) * (rng.random(60) > 0.1 * bool(spread))
    weights = Weights(*to_counts(given), np.zeros(0)) if spread else UNWEIGHTED
    counts = drawn_counts(Bags(labels, 3, weights, Bagging(True, n_draws, by_class)), 1, 60)
    if by_class:
        given = given / np.bincount(labels, given)[labels]
        assert_array_equal(np.bincount(labels, counts), n_draws // 3)
    expected = n_draws * given / given.sum()
    assert counts.sum() == n_draws
    assert (np.abs(counts - expected) <= 5 * np.sqrt(expected) + (given > 0)).all()


def test_the_rows_left_out_are_those_of_some_weight_that_were_not_drawn():
    given = np.arange(500) % 4
    weights = Weights(given, 1.0, np.zeros(0))
    bags = Bags((np.arange(500) % 3).astype(np.uint16), 3, weights, Bagging(True, None, False))
    is_left_out = (drawn_counts(bags, 5, 500) == 0) & (given > 0)
    assert_array_equal(bags.left_out(5), np.flatnonzero(is_left_out))
