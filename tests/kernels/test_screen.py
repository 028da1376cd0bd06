"""Exactness rests on the screen: its costs are within the margin, and its bounds are bounds."""

import itertools

import numpy as np
import pytest

from fasttree.data import read_training_table
from fasttree.data.weights import Weights
from fasttree.growth.bins import bin_table
from fasttree.growth.sample import all_rows
from fasttree.growth.scratch import make_workspace
from fasttree.growth.settings import GrowthSettings, fill_settings
from fasttree.runtime.threads import Team
from fasttree_kernels.grow.search.batches import start_search
from fasttree_kernels.grow.search.screen import screen
from fasttree_kernels.jit import kernel
from fasttree_kernels.workspace import BALANCE, ENTROPY, ERROR_RATE, GINI, SETTINGS
from tests.conftest import pick
from tests.helpers import naive

CRITERIA = {"entropy": ENTROPY, "gini": GINI, "error_rate": ERROR_RATE, "balance": BALANCE}


@kernel
def run_screen(work, criterion, width, missing_side):
    start_search(work, criterion)
    histogram, scale, bounds = work.histograms[0], work.node.per_weight, work.bounds[0]
    if work.node.is_precise:
        return screen(work, histogram, 0, width, 1, missing_side, np.float64(scale), bounds)
    return screen(work, histogram, 0, width, 1, missing_side, np.float32(scale), bounds)


def random_counts(rng, heaviest):
    """[position, class] weights, with the missing values' first: even, sparse or lopsided."""
    shape = pick(rng, [3, 15, 16, 17, 31, 60, 256]), pick(rng, [2, 2, 3, 5, 30])
    sizes = rng.random(shape) ** pick(rng, [0.1, 1, 8])
    sizes *= rng.random(shape[1]) ** pick(rng, [0, 6])
    sizes *= rng.random(shape) < pick(rng, [0.3, 1])
    counts = np.rint(sizes * pick(rng, [3, 100, heaviest])).astype(np.int64)
    counts[0] *= rng.integers(2)
    counts[rng.integers(1, shape[0], size=shape[1]), np.arange(shape[1])] += 1
    return counts


def workspace_for(counts, heaviest, is_large):
    """A workspace at a node whose first histogram holds these counts."""
    n_classes, settings = counts.shape[1], np.zeros(1, SETTINGS)[0]
    schema, table = read_training_table(np.zeros((2, 1)))
    weights = Weights(np.full(2, heaviest), 1.0, np.zeros(0))
    sample = all_rows(np.zeros(2, np.uint16), n_classes, weights)
    fill_settings(settings, GrowthSettings("entropy", 1), 1, n_classes, sample)
    work = make_workspace(bin_table(table, schema.n_levels, Team(1)), settings, sample)
    sums = np.column_stack([counts, counts.sum(axis=1)]).cumsum(axis=0).T
    work.histograms[0] = -12345  # what lies past the histogram must not matter
    work.histograms[0, : n_classes + 1, : len(counts)] = sums
    work.totals[: n_classes + 1], work.moved[1, : n_classes + 1] = sums[:, -1], sums[:, 0]
    work.channels[:] = np.arange(len(work.channels))
    work.node["n_sums"], work.node["weight"] = n_classes, counts.sum()
    work.node["stop"] = settings["precise_rows"] + is_large
    return work


def true_costs(criterion, left, totals):
    """As shares of the node's weight; infinite where a side is empty."""
    sides = np.array([left, totals - left])
    with np.errstate(all="ignore"):
        if criterion == "balance":
            costs = sides.sum(axis=-1).max(axis=0)
        else:
            costs = naive.cost(criterion, sides).sum(axis=0)
    return np.where(sides.any(axis=-1).all(axis=0), costs / totals.sum(), np.inf)


def partial_moves(rng, counts):
    """[way, position, class]: the corners, where a concave cost is lowest, and some in between."""
    n_classes = counts.shape[1]
    if n_classes <= 5:
        corners = np.array(list(itertools.product([0, 1], repeat=n_classes)))
    else:
        corners = rng.integers(2, size=(12, n_classes))
    one_row = np.minimum(np.eye(n_classes, dtype=np.int64)[:5, None], counts)
    between = rng.integers(counts + 1, size=(4, *counts.shape))
    return np.concatenate([corners[:, None] * counts, one_row, counts - one_row, between])


@pytest.mark.parametrize("heaviest", [50_000, 2**38], ids=["int32", "int64"])
@pytest.mark.parametrize("is_large", [False, True], ids=["single", "double"])
@pytest.mark.parametrize("criterion", CRITERIA)
def test_costs_are_within_the_margin_and_bounds_are_under_hidden_cuts(
    criterion, is_large, heaviest
):
    precisions = set()
    for seed in range(40):
        rng = np.random.default_rng(seed)
        counts = random_counts(rng, heaviest)
        work, totals, width = workspace_for(counts, heaviest, is_large), counts.sum(0), len(counts)
        moves, hidden = partial_moves(rng, counts[1:]), np.inf
        is_partial = moves.any(axis=2) & (moves < counts[1:]).any(axis=2)
        for missing_side in range(1 + counts[0].any()):
            lowest = run_screen(work, CRITERIA[criterion], width, missing_side)
            costs, bounds = work.costs[1:width], work.bounds[0, 1:width]
            assert lowest == (costs.min(), bounds.min()), seed

            left = counts.cumsum(axis=0) - missing_side * counts[0]
            expected = true_costs(criterion, left[1:], totals)
            is_cut = np.isfinite(expected) & counts[1:].any(axis=1)
            assert (np.isfinite(costs) == is_cut).all(), seed
            # Error rate does not cost the cuts that gain nothing.
            most = work.node["cost_share"] if criterion == "error_rate" else np.inf
            errors = np.minimum(costs, most)[is_cut] - expected[is_cut]
            assert (np.abs(errors) <= work.node["margin"]).all(), seed

            inside = true_costs(criterion, left[:-1] + moves, totals)
            hidden = np.minimum(hidden, np.where(is_partial, inside, np.inf).min(axis=0))
            assert (np.minimum(bounds, most) <= hidden + work.node["margin"]).all(), seed
        precisions.add(bool(work.node["is_precise"]))
    assert is_large in precisions


@pytest.mark.parametrize("criterion", ["entropy", "gini", "error_rate"])
def test_bounds_rule_out_most_positions_of_a_column_with_signal(criterion):
    rising = np.arange(101) * 10
    counts = np.column_stack([rising, 1000 - rising]) * (rising > 0)[:, None]
    work = workspace_for(counts, 1, is_large=False)
    best, _ = run_screen(work, CRITERIA[criterion], len(counts), 0)
    assert np.count_nonzero(work.bounds[0, 1 : len(counts)] <= best + work.node["margin"]) <= 25
