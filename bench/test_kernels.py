"""The cost of each kernel on one thread: `pytest bench/test_kernels.py`."""

import numpy as np
import pytest

from fasttree import DecisionTreeClassifier, RandomForestClassifier
from fasttree.cli.data import dense_split
from fasttree.data import read_training_table
from fasttree.data.weights import UNWEIGHTED
from fasttree.growth.bins import bin_table
from fasttree.growth.builder import Builder
from fasttree.growth.sample import all_rows
from fasttree.growth.settings import GrowthSettings
from fasttree.probability.contingency import Counter
from fasttree.runtime.parameters import UNLIMITED
from fasttree.runtime.threads import Team

N_ROWS = 200_000
COLUMNS = {
    "float32": np.asarray,
    "fortran": np.asfortranarray,
    "few values": lambda X: X.round().astype(np.int8),
}


@pytest.fixture(scope="module")
def split():
    return dense_split(N_ROWS)


def _binned(X):
    schema, table = read_training_table(X)
    return bin_table(table, schema.n_levels, Team(1))


def _sample(y):
    return all_rows(y.astype(np.uint16), 2, UNWEIGHTED)


@pytest.mark.benchmark(group="binning", warmup=True, warmup_iterations=1)
@pytest.mark.parametrize("kind", COLUMNS)
def test_binning(benchmark, split, kind):
    assert benchmark(_binned, COLUMNS[kind](split.X)).bins.shape == split.X.shape


@pytest.mark.benchmark(group="root", warmup=True, warmup_iterations=1)
@pytest.mark.parametrize("kind", ["float32", "few values"])
def test_counting_and_searching_the_root(benchmark, split, kind):
    growth = GrowthSettings("entropy", split.X.shape[1], min_impurity_decrease=1.0)
    builder = Builder(_binned(COLUMNS[kind](split.X)), 2, growth, Team(1))
    assert benchmark(builder.build, _sample(split.y), 0).n_leaves == 1


@pytest.mark.benchmark(group="grow")
@pytest.mark.parametrize(
    "growth",
    [
        {"max_depth": 10},
        {"max_depth": UNLIMITED},
        {"criterion": "gini"},
        {"max_features": 5},
        {"max_features": 5, "random_cuts": True},
    ],
    ids=["depth 10", "full", "gini", "drawn columns", "random cuts"],
)
def test_grow(benchmark, split, growth):
    binned = _binned(split.X)
    growth = GrowthSettings(**{"criterion": "entropy", "max_features": split.X.shape[1], **growth})

    def build():
        return Builder(binned, 2, growth, Team(1)).build(_sample(split.y), 0)

    assert benchmark.pedantic(build, rounds=3, warmup_rounds=1).n_leaves > 1


@pytest.mark.benchmark(group="walk", warmup=True, warmup_iterations=1)
@pytest.mark.parametrize("dtype", [np.float32, np.int32], ids=["floats", "keys"])
@pytest.mark.parametrize(
    "model",
    [DecisionTreeClassifier(max_depth=10), DecisionTreeClassifier(), RandomForestClassifier(10)],
    ids=["tree10", "tree", "forest"],
)
def test_walk(benchmark, split, model, dtype):
    X = (1000 * split.X).astype(dtype)
    model.set_params(random_state=0, n_jobs=1).fit(X, split.y)
    assert len(benchmark(model.apply, X)) == len(X)


@pytest.mark.benchmark(group="contingency", warmup=True, warmup_iterations=1)
@pytest.mark.parametrize("kind", COLUMNS)
def test_contingency(benchmark, split, kind):
    schema, table = read_training_table(COLUMNS[kind](split.X))
    counter = Counter(table, split.y.astype(np.uint16), 2, UNWEIGHTED, Team(1))
    tables = benchmark(lambda: list(counter.tables(schema.n_levels, 256)))
    assert {table.counts.sum() for table in tables} == {len(split.y)}
