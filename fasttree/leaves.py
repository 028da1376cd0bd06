"""What a node predicts from its class weights: probabilities, and the cheapest label."""

from typing import Any

import numpy as np

from fasttree.probability import map_estimate
from fasttree.tree import Tree


def _numbers(name: str, value: Any) -> np.ndarray:
    try:
        numbers = np.array(value, np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold numbers, not {value!r}.") from error
    if not np.isfinite(numbers).all():
        raise ValueError(f"{name} must be finite, not {value!r}.")
    return numbers


def check_prior(prior: Any, n_classes: int) -> np.ndarray | None:
    if prior is None:
        return None
    concentration = _numbers("prior", prior)
    if concentration.shape not in ((), (n_classes,)) or (concentration < 1).any():
        raise ValueError(
            f"prior must be a number of at least 1, or one for each of the {n_classes} classes, "
            f"not {prior!r}."
        )
    return concentration


def check_cost_matrix(cost_matrix: Any, n_classes: int) -> np.ndarray | None:
    if cost_matrix is None:
        return None
    costs = _numbers("cost_matrix", cost_matrix)
    if costs.shape != (n_classes, n_classes):
        raise ValueError(
            f"cost_matrix has shape {costs.shape}, but y has {n_classes} classes. Give a row for "
            "each true class and a column for each predicted one, in sorted order."
        )
    return costs


def node_probabilities(tree: Tree, prior: np.ndarray | None) -> np.ndarray:
    return tree.value[:, 0] if prior is None else map_estimate(tree.class_weights, prior)


def cheapest_classes(probabilities: np.ndarray, costs: np.ndarray | None) -> np.ndarray:
    """The class of least expected cost for each row, the first on ties."""
    if costs is None:
        return probabilities.argmax(axis=1)
    expected = probabilities @ costs
    rounding = 1e-12 * (probabilities @ np.abs(costs))
    return (expected - rounding <= expected.min(axis=1, keepdims=True)).argmax(axis=1)
