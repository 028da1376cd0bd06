import dataclasses

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pytest

import fasttree
from tests.conftest import pick

# Limits that make small inputs take the paths meant for large ones.
SHARD_CHOICES = {
    "pass_bytes": [3_000, 50_000, 10**8],
    "job_bytes": [0, 0, 20_000],
    "listed_rows": [0, 5, 500],
}

# Those that classifiers and regressors share.
OPTIONS = [
    {},
    {},
    {"min_samples_leaf": 7},
    {"min_samples_split": 0.2},
    {"min_weight_fraction_leaf": 0.05},
    {"min_impurity_decrease": 0.01},
    {"max_levels_per_split": 2},
    {"max_features": 2},
    {"splitter": "random"},
    {"splitter": "random", "max_features": 1},
    {"ccp_alpha": 0.01},
    {"monotonic_cst": {}},  # for `constrained` to fill in
]


def constrained(options, problem, rng):
    if "monotonic_cst" not in options:
        return options
    directions = rng.integers(-1, 2, problem.X.shape[1])
    directions[problem.categorical] = 0
    return options | {"monotonic_cst": directions}


@pytest.fixture(autouse=True)
def no_threads():
    """Tasks run in the calling thread, unless a test has a cluster."""
    with dask.config.set(scheduler="synchronous"):
        yield


@pytest.fixture
def tune(monkeypatch):
    def tune(**limits):
        tuning = dataclasses.replace(fasttree.runtime.tuning.TUNING, **limits)
        monkeypatch.setattr(fasttree.runtime.tuning, "TUNING", tuning)
        print(tuning)  # shown with a failure

    return tune


@pytest.fixture
def retune_shards(retune, tune):
    def retune_shards(seed):
        rng = np.random.default_rng([seed, 1])
        retune(seed)
        tune(**{name: pick(rng, choices) for name, choices in SHARD_CHOICES.items()})

    return retune_shards


def uneven_sizes(rng, n_rows, n_partitions):
    """Some may be 0."""
    cuts = np.sort(rng.choice([0, n_rows, *rng.integers(n_rows, size=8)], n_partitions - 1))
    return tuple(np.diff([0, *cuts, n_rows]).tolist())


def in_chunks(array, sizes):
    return None if array is None else da.from_array(array, (sizes, *array.shape[1:]))


def from_frames(frames):
    """Each frame as one partition, with its dtypes as they are."""
    with dask.config.set({"dataframe.convert-string": False}):
        parts = [dask.delayed(frame) for frame in frames]
        return dd.from_delayed(parts, frames[0].iloc[:0], verify_meta=False)
