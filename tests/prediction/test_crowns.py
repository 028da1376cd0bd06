"""Sweeping rows through the trees' crowns must give the sums of walking them."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from fasttree import ExtraTreesClassifier, RandomForestClassifier
from fasttree.prediction import crowns, walkers
from fasttree.prediction.answers import predictor_of
from tests.conftest import pick
from tests.helpers.columns import NUMBERS


def sweeper_after_comparing(forest, X):
    walked = [forest.predict_proba(X[first : first + 63]) for first in range(0, len(X), 63)]
    for n_rows in (64, 257, len(X)):
        assert_array_equal(forest.predict_proba(X[:n_rows]), np.concatenate(walked)[:n_rows])
    (walker,) = predictor_of(forest._fitted())._key_walkers.values()
    return walker._sweeper


@pytest.mark.parametrize("seed", range(2 * len(NUMBERS)))
def test_any_column_at_any_depth(seed):
    rng, n_rows = np.random.default_rng(seed), 1500
    makers = NUMBERS[seed % len(NUMBERS)], pick(rng, NUMBERS)
    X = pd.DataFrame({j: make(rng, n_rows) for j, make in enumerate(makers)})
    X[2] = rng.normal(size=n_rows)  # with limits for several pages
    for j, n_levels in [(3, pick(rng, [2, 7, 30])), (4, pick(rng, [31, 200]))]:
        X[j] = pd.Categorical.from_codes(rng.integers(-1, n_levels, n_rows), range(n_levels))
    for j in (j for j in range(3) if X[j].dtype.kind not in "iu" and rng.random() < 0.5):
        X.loc[::9, j] = np.nan
    depth, n_classes = pick(rng, [5, 8, None]), pick(rng, [2, 3, 12])
    forest = pick(rng, [RandomForestClassifier, ExtraTreesClassifier])(16, random_state=seed)
    forest.set_params(max_depth=depth).fit(X, rng.integers(n_classes, size=n_rows))
    sweeper = sweeper_after_comparing(forest, X)
    assert (sweeper.terms is not None) == (depth is not None)


def test_limits_below_all_the_keys_of_another_dtype():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(900, 2)) * 3
    forest = RandomForestClassifier(20, max_depth=6, random_state=0).fit(X, rng.random(900) < 0.5)
    whole = np.abs(X).astype(np.uint64)
    assert sweeper_after_comparing(forest, whole)
    assert_array_equal(forest.predict_proba(whole), forest.predict_proba(whole.astype(float)))


def test_trees_without_a_split_among_others():
    X = np.random.default_rng(0).normal(size=(900, 1))
    y = np.arange(900) < 1
    forest = RandomForestClassifier(30, random_state=0).fit(X, y)
    assert {1} < {member.tree_.node_count for member in forest.estimators_}
    assert sweeper_after_comparing(forest, X)


def test_too_many_levels_to_tabulate_are_walked(monkeypatch):
    monkeypatch.setattr(crowns, "_MOST_LEVEL_BITS", 1000)
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"level": pd.Categorical(rng.integers(90, size=400))})
    forest = RandomForestClassifier(2 * walkers.FEW_TREES, random_state=0)
    assert sweeper_after_comparing(forest.fit(X, rng.integers(2, size=400)), X) is None
