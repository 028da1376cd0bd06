"""A tree grown on shards is the one grown in memory, whatever the partitions and the limits."""

import numpy as np
import pytest

from tests.conftest import CRITERIA, Problem, assert_identical, fit_problem, make_problem, pick
from tests.distributed.conftest import OPTIONS, constrained, in_chunks, uneven_sizes

CHOICES = [*OPTIONS, {"pruning": "pessimistic"}]


def sharded(problem, rng):
    sizes = uneven_sizes(rng, len(problem.y), int(rng.integers(1, 5)))
    return Problem(*(in_chunks(array, sizes) for array in problem[:3]), problem.categorical)


@pytest.mark.parametrize("seed", range(96))
def test_any_partitions_give_the_tree_of_one_table(seed, retune_shards):
    rng, options = np.random.default_rng(seed), CHOICES[seed % len(CHOICES)]
    problem = make_problem(
        seed,
        pick(rng, [150, 600]),
        classes=2 if "monotonic_cst" in options else pick(rng, [2, 3, 6]),
        levels=pick(rng, [(), (2, 9), (300,)]),
        missing=pick(rng, [0, 0.2]),
        weights=pick(rng, ["none", "none", "whole"]),
    )
    if seed % 5 == 0:  # so that partitions lack classes
        order = np.argsort(problem.y)
        problem = Problem(*(a if a is None else a[order] for a in problem[:3]), problem.categorical)
    options = constrained(options, problem, rng) | {"criterion": pick(rng, CRITERIA)}
    options |= {"max_depth": pick(rng, [2, 5]), "random_state": seed}
    expected = fit_problem(problem, **options)
    retune_shards(seed)
    assert_identical(fit_problem(sharded(problem, rng), **options), expected)
