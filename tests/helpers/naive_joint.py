"""A joint table that lists every combination, in exact arithmetic, and random cases for it."""

import itertools
import math
from collections import Counter
from fractions import Fraction

import pandas as pd

from tests.conftest import pick

# The values that a generated column draws from, and its dtype.
POOLS = [
    ([0, 1, 2], "int8"),
    ([-7, 3, 2**60 + 1], "int64"),
    ([-0.5, 2.25, None], "float64"),
    ([False, True], "bool"),
    (["", "b", None], "object"),
    (["x", "y", "z"], "category"),
    ([5], "uint64"),
]


def random_rows(rng, n_rows):
    """A frame, and its rows as tuples with None for missing."""
    pools = [pick(rng, POOLS) for _ in range(rng.integers(1, 6))]
    rows = [tuple(pick(rng, values) for values, _ in pools) for _ in range(n_rows)]
    columns = zip(zip(*rows, strict=True), pools, strict=True)
    series = [pd.Series(values, dtype=dtype) for values, (_, dtype) in columns]
    return pd.DataFrame(dict(zip("abcde", series, strict=False))), rows


class Dense:
    def __init__(self, names, weights):
        total = sum(weights.values())
        self.names = list(names)
        self.cells = {cell: Fraction(weight) / total for cell, weight in weights.items() if weight}

    @classmethod
    def learn(cls, frame, rows, weights, prior):
        counts = Counter()
        for row, weight in zip(rows, weights, strict=True):
            counts[row] += Fraction(weight)
        domains = [
            {False, True} if dtype == "bool" else {row[j] for row in +counts}
            for j, dtype in enumerate(frame.dtypes)
        ]
        imagined = Fraction(prior or 1) - 1
        return cls(frame, {cell: counts[cell] + imagined for cell in itertools.product(*domains)})

    def rows(self):
        return [(dict(zip(self.names, cell, strict=True)), p) for cell, p in self.cells.items()]

    def expectation(self, function):
        return sum(p * Fraction(function(row)) for row, p in self.rows())

    def condition(self, test):
        return Dense(self.names, {tuple(row.values()): p for row, p in self.rows() if test(row)})

    def marginal(self, names):
        weights = Counter()
        for row, p in self.rows():
            weights[tuple(row[name] for name in names)] += p
        return Dense(names, weights)

    def entropy(self, names):
        return -sum(p * math.log2(p) for p in self.marginal(names).cells.values())
