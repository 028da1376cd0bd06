"""Rows drawn from random Bayes networks, and checks of what is learned from them."""

import itertools

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import entropy

from fasttree.data.weights import UNWEIGHTED
from fasttree.probability import BayesNetwork
from fasttree.probability.networks import counts
from fasttree.runtime.threads import Team


def random_tables(rng, n_columns, most_parents=3, smallest=1, spread=1.0):
    """Return what `from_tables` takes. Column j has the values 0, 1, ..., and is named cj."""
    sizes, tables = rng.integers(smallest, 4, n_columns), {}
    for j, size in enumerate(sizes):
        parents = rng.permutation(j)[: rng.integers(1, most_parents + 1)]
        rows = {
            given: dict(enumerate(rng.dirichlet(np.full(size, spread))))
            for given in itertools.product(*map(range, sizes[parents]))
        }
        tables[f"c{j}"] = [f"c{i}" for i in parents], rows
    return {name: tables[name] for name in map(str, rng.permutation(list(tables)))}


def drawn(seed, n_columns=6, rows=2000):
    tables = random_tables(np.random.default_rng(seed), n_columns, smallest=2, spread=0.5)
    return BayesNetwork.from_tables(tables).sample(rows, seed)


def skeleton(edges):
    return set(map(frozenset, edges))


def assert_counts_agree(n_rows, is_weighted, dtype=np.uint8):
    rng, sizes = np.random.default_rng(n_rows), [2, 1, 3, 16, 200]
    codes = np.array([rng.integers(size, size=n_rows) for size in sizes], dtype)
    weights = rng.integers(1, 4, n_rows) if is_weighted else None
    counted = counts.Counts(
        codes, sizes, UNWEIGHTED._replace(counts=weights) if is_weighted else UNWEIGHTED, Team(2)
    )
    for base in [], [0], [2, 0], [4, 3]:
        expected = []
        for j in range(5):
            cells = np.unique(codes[[*base, j]], axis=1, return_inverse=True)[1].ravel()
            expected.append(entropy(np.bincount(cells, weights)))
        assert_allclose(counted.entropies(base, np.arange(5)), expected, atol=1e-10)
    table = np.zeros((3, 2))
    np.add.at(table, (codes[2], codes[0]), 1 if weights is None else weights)
    assert_array_equal(counted.table([2, 0]), table)
