"""What a node predicts from its class weights: probabilities, and the cheapest label."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fasttree.data.labelled import in_order
from fasttree.model.leaf_values import LeafValues
from fasttree.model.tree import Tree, narrowed, zero_counts
from fasttree.probability.estimates import check_concentration, finite_numbers, posterior_mode
from fasttree.runtime.limits import require_memory

COST_ROUNDING = 1e-12  # relative; expected costs that are closer than this tie


def check_prior(prior: Any, classes: np.ndarray) -> np.ndarray | None:
    if prior is None:
        return None
    prior = in_order("prior", prior, classes.tolist())
    return check_concentration("prior", prior, len(classes), "classes")


def check_cost_matrix(cost_matrix: Any, classes: np.ndarray) -> np.ndarray | None:
    if cost_matrix is None:
        return None
    costs = finite_numbers("cost_matrix", in_order("cost_matrix", cost_matrix, classes.tolist()))
    n_classes = len(classes)
    if costs.shape != (n_classes, n_classes):
        raise ValueError(
            f"cost_matrix has shape {costs.shape}, but y has {n_classes} classes. Give a row for "
            "each true class and a column for each predicted one, in sorted order."
        )
    return costs


def probabilities_from(counts: np.ndarray, unit: float, prior: np.ndarray | None) -> np.ndarray:
    if prior is None:
        return counts / counts.sum(axis=1, keepdims=True)
    return posterior_mode(counts * unit, prior)


def tie_tolerance(tree: Tree) -> float:
    """Within which probabilities tie. Parts of rows are rounded, so theirs are never exact."""
    return 1e-6 if tree.spreads_missing else 0.0


def cheapest_classes(
    probabilities: np.ndarray, costs: np.ndarray | None, tolerance: float = 0.0
) -> np.ndarray:
    """The class of least expected cost for each row, the first on ties."""
    if costs is None and tolerance:
        best = probabilities.max(axis=1, keepdims=True)
        return (probabilities >= best - tolerance).argmax(axis=1)
    if costs is None:
        return probabilities.argmax(axis=1)
    expected = probabilities @ costs
    rounding = max(tolerance, COST_ROUNDING) * (probabilities @ np.abs(costs))
    return (expected - rounding <= expected.min(axis=1, keepdims=True)).argmax(axis=1)


def _pure_and_mixed(tree: Tree, prior: np.ndarray | None) -> tuple[np.ndarray, ...]:
    """Return each leaf's last class, the leaves not certain of it, and their probabilities.

    Most leaves of a deep tree are pure, and a row of probabilities for each would dwarf the tree.
    """
    sizes = tree.leaf_n_classes
    if not sizes.all():
        counts, every_leaf = tree.deciding_counts[tree.leaves], np.arange(len(sizes))
        return (
            np.zeros_like(every_leaf),
            every_leaf,
            probabilities_from(counts, tree.weight_unit, prior),
        )
    only_classes = tree.leaf_classes[np.cumsum(sizes, dtype=np.intp) - 1].astype(np.int64)
    is_mixed = sizes > (1 if prior is None else 0)
    mixed, is_cell = np.flatnonzero(is_mixed), np.repeat(is_mixed, sizes)
    counts = zero_counts(len(mixed), tree.n_classes)
    owners = np.repeat(np.arange(len(mixed)), sizes[mixed])
    counts[owners, tree.leaf_classes[is_cell]] = tree.leaf_counts[is_cell]
    return only_classes, mixed, probabilities_from(counts, tree.weight_unit, prior)


def leaf_classes(tree: Tree, prior: np.ndarray | None, costs: np.ndarray | None) -> np.ndarray:
    """The number of the class that each leaf predicts."""
    numbers, mixed, probabilities = _pure_and_mixed(tree, prior)
    if costs is not None:
        numbers = cheapest_classes(np.eye(tree.n_classes), costs)[numbers]
    numbers[mixed] = cheapest_classes(probabilities, costs, tie_tolerance(tree))
    return numbers


def cast_ballots(
    trees: Sequence[Tree], prior: np.ndarray | None, is_soft: bool, tree_weights: np.ndarray
) -> LeafValues:
    n_classes = n_outcomes = trees[0].n_classes
    outcomes, shares = [], [np.zeros((0, n_classes))]
    for tree in trees:
        if is_soft:
            numbers, mixed, probabilities = _pure_and_mixed(tree, prior)
            numbers[mixed] = n_outcomes + np.arange(len(mixed))
            n_outcomes += len(mixed)
            shares.append(probabilities)
            n_mixed, fix = n_outcomes - n_classes, "Vote with voting='hard', or merge classes."
            job = "Keeping {} probabilities for each of {} leaves or more"
            require_memory(8 * n_mixed * n_classes, job, n_classes, n_mixed, fix=fix)
        else:
            numbers = leaf_classes(tree, prior, None)
        outcomes.append(narrowed(numbers))
    return LeafValues(outcomes, np.concatenate(shares), tree_weights)
