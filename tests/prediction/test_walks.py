"""Each way to take rows down a tree must take them where their own values go."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from fasttree import DecisionTreeClassifier, RandomForestClassifier
from fasttree.prediction import walkers
from fasttree.prediction.answers import predictor_of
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


def test_a_lone_leaf_reads_no_column():
    X = pd.DataFrame({"same": ["a"] * ROWS})
    assert_array_equal(DecisionTreeClassifier().fit(X, np.arange(ROWS) % 2).apply(X), 0)


@pytest.mark.parametrize("as_table", [np.asarray, pd.DataFrame])
@pytest.mark.parametrize("scale", [1e-300, 1e-42, -1.0, 1e38, 1e300])
def test_floats_that_32_bits_cannot_tell_apart(scale, as_table):
    rng = np.random.default_rng(0)
    X = scale * (rng.integers(1, 5, (ROWS, 2)) + 1e-9 * rng.integers(-200, 200, (ROWS, 2)))
    tree = DecisionTreeClassifier().fit(X, rng.integers(2, size=ROWS))
    limits = tree.tree_.split_thresholds
    values = [*limits, *np.nextafter(limits, np.inf), np.nan, np.inf, -np.inf, -0.0]
    rows = np.vstack([X, rng.choice(values, (ROWS, 2))])
    assert_array_equal(tree.apply(as_table(rows)), [leaf_of(tree, row) for row in rows.tolist()])


@pytest.mark.parametrize("has_levels", [False, True])
@pytest.mark.parametrize("test_bits", [4, 28])
def test_columns_and_leaps_that_do_not_fit_a_short_step(test_bits, has_levels, monkeypatch):
    monkeypatch.setattr(walkers, "_test_bits", lambda _: test_bits)
    rng = np.random.default_rng(0)
    X = pd.DataFrame(np.where(rng.random((ROWS, 4)) < 0.1, np.nan, rng.random((ROWS, 4))))
    for n in (5, 50) if has_levels else ():
        X[len(X.columns)] = pd.Categorical.from_codes(rng.integers(-1, n, ROWS), range(n))
    tree = DecisionTreeClassifier().fit(X, rng.integers(2, size=ROWS))
    expected = [leaf_of(tree, row) for row in zip(*(X[j].tolist() for j in X), strict=True)]
    assert_array_equal(tree.apply(X if has_levels else X.to_numpy()), expected)


@pytest.mark.parametrize("n_levels", [6, 31, 100])
def test_codes_of_one_byte_need_not_be_those_of_the_fit(n_levels):
    rng = np.random.default_rng(0)
    names = [f"level {i:03}" for i in range(n_levels)]
    codes = rng.integers(-1, n_levels, (3, ROWS))
    X = pd.DataFrame({j: pd.Categorical.from_codes(own, names) for j, own in enumerate(codes)})
    tree = DecisionTreeClassifier().fit(X, rng.integers(2, size=ROWS))
    expected = [leaf_of(tree, row) for row in zip(*(X[j].tolist() for j in X), strict=True)]
    last_two_swapped = [*names[:-2], *names[:-3:-1]]
    for order in (names, names[::-1], last_two_swapped, [*names, "new"], ["new", *names]):
        assert_array_equal(
            tree.apply(X.astype(object).astype(pd.CategoricalDtype(order))), expected
        )
