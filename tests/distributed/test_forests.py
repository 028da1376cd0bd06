import dask
import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fasttree import ExtraTreesClassifier, RandomForestClassifier, load
from tests.conftest import assert_identical, make_problem, smooth_problem
from tests.distributed.conftest import in_chunks


def assert_same_trees(forest, other):
    for tree, other_tree in zip(forest.estimators_, other.estimators_, strict=True):
        assert_identical(tree, other_tree)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("kind", [RandomForestClassifier, ExtraTreesClassifier])
def test_without_a_bootstrap_the_forest_is_the_one_in_memory(kind, seed, retune_shards):
    X, y, _, categorical = make_problem(seed, 300, levels=(5,), missing=0.1)
    options = {"bootstrap": False, "max_depth": 4, "categorical_features": categorical}
    expected = kind(3, random_state=seed, **options).fit(X, y)
    retune_shards(seed)
    lazy = in_chunks(X, (100, 0, 200)), in_chunks(y, (100, 0, 200))
    assert_same_trees(kind(3, random_state=seed, **options).fit(*lazy), expected)


@pytest.mark.parametrize(
    "options", [{}, {"max_samples": 0.1}, {"class_weight": "balanced_subsample"}]
)
def test_a_seed_gives_one_forest_whatever_the_memory(options, tune):
    X, y = (in_chunks(array, (250, 1, 149)) for array in smooth_problem(400, classes=3))

    def grow(seed, n_trees=4):
        return RandomForestClassifier(n_trees, max_depth=5, random_state=seed, **options).fit(X, y)

    expected = grow(0)
    assert grow(1).estimators_[0].to_text() != expected.estimators_[0].to_text()
    assert_identical(grow(0, 40).estimators_[3], expected.estimators_[3])
    tune(job_bytes=8_000, pairwise_rows=5)
    assert_same_trees(grow(0), expected)
    with dask.config.set({"fasttree.memory": "60 kB"}):
        assert_same_trees(grow(0), expected)


def test_rows_are_drawn_by_their_weight():
    y = np.repeat([0, 1, 2], [3000, 900, 100])  # sorted, so partitions lack classes
    X, weights = da.zeros((4000, 1), chunks=700), np.where(np.arange(4000) < 1500, 0, 1 + y)

    def shares(**options):
        forest = RandomForestClassifier(30, random_state=0, **options).fit(X, y, weights)
        counts = np.array([tree.tree_.class_weights[0] for tree in forest.estimators_])
        assert_array_equal(counts.sum(axis=1), 2500)
        return counts.mean(axis=0) / 2500

    assert_allclose(shares(), np.array([1500, 1800, 300]) / 3600, atol=0.01)
    assert_allclose(shares(class_weight="balanced"), 1 / 3, atol=0.01)
    assert_allclose(shares(class_weight="balanced_subsample"), 1 / 3, atol=0.001)


def test_accuracy_is_that_of_the_forest_in_memory(tmp_path):
    X, y = smooth_problem(60_000)
    order = np.argsort(y[:10_000])
    lazy = da.from_array(X[order], 1_500), da.from_array(y[order], 1_500)
    forest = RandomForestClassifier(40, random_state=0).fit(*lazy)
    in_memory = RandomForestClassifier(40, random_state=0).fit(X[order], y[order])
    forest.save(tmp_path / "forest")
    scores = [
        model.score(X[10_000:], y[10_000:]) for model in (load(tmp_path / "forest"), in_memory)
    ]
    assert scores[0] == pytest.approx(scores[1], abs=0.005)
