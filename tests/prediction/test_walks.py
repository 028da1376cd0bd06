"""Each way to take rows down a tree must take them where their own values go."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from fasttree import DecisionTreeClassifier, RandomForestClassifier
from fasttree.prediction.answers import predictor_of
from fasttree.prediction.packing import narrow_scales
from tests.conftest import pick
from tests.helpers.columns import NUMBERS

ROWS = 600


def leaf_of(model, row):
    tree, schema, node = model.tree_, model._fitted().schema, 0
    while tree.n_children[node]:
        column, value = tree.feature[node], row[tree.feature[node]]
        if pd.isna(value):
            branch = tree.missing_branch[node]
        elif levels := schema.levels(column):
            branch = levels.index(value) not in tree.left_levels(node)
        else:
            branch = value > tree.exact_threshold(node)
        node = tree.children_left[node] + branch
    return node


@pytest.mark.parametrize("seed", range(36))
def test_walks_follow_the_exact_values(seed):
    rng = np.random.default_rng(seed)
    columns = [make(rng, ROWS) for make in (NUMBERS[seed % len(NUMBERS)], pick(rng, NUMBERS))]
    X = pd.DataFrame(dict(enumerate(columns)))
    X[2] = pd.Series(rng.permutation(ROWS) % pick(rng, [2, 29, 30, 31, 70]), dtype="category")
    for j in (j for j in X if X[j].dtype.kind not in "iu" and rng.random() < 0.5):
        X.loc[: ROWS // 9, j] = np.nan
    y = rng.integers(2, size=ROWS)
    rows = list(zip(*(X[j].tolist() for j in X), strict=True))

    tree = DecisionTreeClassifier(max_depth=12).fit(X, y)
    assert_array_equal(tree.apply(X), [leaf_of(tree, row) for row in rows])
    forest = RandomForestClassifier(5, max_depth=9, random_state=seed).fit(X, y)
    expected = [[leaf_of(member, row) for member in forest.estimators_] for row in rows[:100]]
    assert_array_equal(forest.apply(X)[:100], expected)


def test_a_forest_reads_a_float_matrix_alike_in_place_and_as_keys():
    rng = np.random.default_rng(0)
    X = np.column_stack([make(rng, ROWS) for make in NUMBERS[:-2]])
    X[rng.random(X.shape) < 0.1] = np.nan
    forest = RandomForestClassifier(40, random_state=0).fit(X, rng.integers(3, size=ROWS))
    in_place = np.concatenate([forest.predict_proba(part) for part in np.array_split(X, 20)])
    assert_array_equal(forest.predict_proba(X), in_place)


@pytest.mark.parametrize("seed", range(4))
def test_a_small_tree_of_many_columns_reads_them_on_demand(seed):
    rng = np.random.default_rng(seed)
    columns = [pick(rng, NUMBERS)(rng, ROWS) for _ in range(30)]
    columns += [pd.Categorical.from_codes(rng.integers(-1, n, ROWS), range(n)) for n in (3, 9, 40)]
    X = pd.DataFrame(dict(enumerate(columns)))
    tree = DecisionTreeClassifier(max_depth=6, max_features=1, splitter="random", random_state=seed)
    tree.fit(X, rng.integers(2, size=ROWS))
    assert predictor_of(tree._fitted())._sifting_pays(ROWS, None)
    expected = [leaf_of(tree, row) for row in zip(*(X[j].tolist() for j in X), strict=True)]
    assert_array_equal(tree.apply(X), expected)
    assert_array_equal(tree.apply(pd.concat([X] * 60)), expected * 60)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("seed", range(4))
def test_many_rows_of_floats_are_sifted_as_they_would_walk(seed, dtype):
    rng = np.random.default_rng(seed)
    values = [-np.inf, -3e38, -1.1, -1e-45, -0.0, 0.0, 1e-45, 0.1, 3e38, np.inf, np.nan]
    X = rng.choice(values, (60, 2)).astype(dtype)
    tree = DecisionTreeClassifier(max_depth=5).fit(X, rng.integers(2, size=len(X)))
    rows = rng.choice([*values, *tree.tree_.split_thresholds], (ROWS, 2)).astype(dtype)
    many = np.tile(rows, (200, 1))
    assert predictor_of(tree._fitted())._sifting_pays(len(many) // 2, many)
    assert_array_equal(tree.apply(many), [leaf_of(tree, row) for row in rows.tolist()] * 200)


@pytest.mark.parametrize("share", [0.002, 0.5])
def test_few_or_many_missing_floats(share):
    rng = np.random.default_rng(0)
    X = np.where(rng.random((5 * ROWS, 20)) < share, np.nan, rng.normal(size=(5 * ROWS, 20)))
    tree = DecisionTreeClassifier().fit(X, rng.integers(2, size=len(X)))
    assert_array_equal(tree.apply(X), [leaf_of(tree, row) for row in X.tolist()])


def test_a_lone_leaf_has_a_scale_to_read():
    nothing = np.zeros(0, np.int64)
    tree = DecisionTreeClassifier().fit(np.zeros((2, 1)), [0, 1]).tree_
    assert narrow_scales([tree], nothing, nothing)["cell"].tolist() == [0]
