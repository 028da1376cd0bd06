"""Columns of every type, and looking at what was read from them."""

import numpy as np

from fasttree.data.objects import object_array
from fasttree_kernels.data.binning import sample_keys
from tests.conftest import ORDERED_COLUMNS


def gathered_keys(table, rows):
    keys = np.empty((len(table.columns), len(rows)), np.int64)
    sample_keys(table.columns, rows, keys)
    return keys.T


def assert_holds(column, values):
    levels = column.levels.tolist()
    assert len(set(levels)) == len(levels)
    assert object_array([*levels, None])[column.codes].tolist() == values


def codes(x):
    return np.unique(x, return_inverse=True)[1]


AWKWARD_TEXT = ["a,b", 'say "hi"', "it's", "two\nlines", "<b>", "$x$", "", "日本語", "{0}%s"]

NUMBERS = [
    *ORDERED_COLUMNS,
    # Clusters so far apart that all the values of one share a narrow key.
    lambda rng, n: rng.choice([-1e9, 1e-3, 1e9], n) * (1 + rng.integers(30, size=n) * 1e-13),
    lambda rng, n: rng.choice([-(2**62), 0, 2**62], n) + rng.integers(-9, 9, n),
    lambda rng, n: (
        rng.choice(np.array([9, 2**64 - 99], np.uint64), n)
        + rng.integers(9, size=n, dtype=np.uint64)
    ),
]
