"""Rows that judge a tree: reading them, setting them aside, and pruning by them."""

from collections.abc import Iterator
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from fasttree.data import Table, encode_labels, require_paired
from fasttree.data.labels import find_classes
from fasttree.data.targets import match_targets, require_not_negative
from fasttree.data.weights import Weights, combine_weights, plain_weights
from fasttree.growth.training import Training
from fasttree.model.ensemble import Ensemble
from fasttree.model.number_head import NumberHead
from fasttree.model.tree import Tree
from fasttree.prediction.answers import predictor_of
from fasttree.pruning.losses import ROUNDING, best_subtree, node_losses, number_losses
from fasttree.runtime import parameters
from fasttree_kernels.workspace import POISSON


class Cases(NamedTuple):
    """Labelled rows in a model's terms. Those of weight 0 are left out of everything."""

    table: Table
    labels: np.ndarray
    weights: np.ndarray
    targets: np.ndarray | None = None  # [output, row] numbers, beside labels that are all 0

    def only(self, is_chosen: np.ndarray) -> "Cases":
        return self._replace(weights=self.weights * is_chosen)


def _as_floats(weights: Weights, n_rows: int) -> np.ndarray:
    return np.ones(n_rows) if weights.is_uniform else weights.counts * weights.unit


def training_rows(data: Training) -> Cases:
    weights = _as_floats(data.weights, len(data.labels))
    return Cases(data.binned.table, data.labels, weights, data.targets)


def read_rows(model: Ensemble, X: Any, y: Any, sample_weight: Any, class_weight: Any) -> Cases:
    """A row whose class the model lacks gets no weight: every subtree has it wrong."""
    require_paired(X, y=y, sample_weight=sample_weight)
    table = model.schema.read(X, predictor_of(model).used_columns)
    n_rows, head = table.n_rows, model.head
    if isinstance(head, NumberHead):
        targets = match_targets(y, n_rows, head.n_outputs, head.names)
        if model.tree.payload.criterion == POISSON:
            require_not_negative(targets)
        weights = _as_floats(plain_weights(sample_weight, n_rows), n_rows)
        return Cases(table, np.zeros(n_rows, np.uint16), weights, targets.values)
    classes, labels = encode_labels(y, n_rows)
    numbers = find_classes(classes, head.classes)[labels]
    weights = _as_floats(combine_weights(sample_weight, class_weight, classes, labels), n_rows)
    rows = Cases(table, np.maximum(numbers, 0).astype(np.uint16), weights).only(numbers >= 0)
    if not rows.weights.any():
        raise ValueError(f"y has none of the model's classes, {head.classes.tolist()[:20]}.")
    return rows


def losses_on(model: Ensemble, rows: Cases, loss: str, n_jobs: int | None) -> np.ndarray:
    """What each node would lose on the rows that reach it. Numbers go by the tree's criterion."""
    tree, predictor, (table, labels, weights, targets) = model.tree, predictor_of(model), rows
    if targets is None:
        at_leaves = predictor.weigh_leaves(table, labels, weights, model.head.n_outputs, n_jobs)
        return node_losses(model, tree.summed_up(at_leaves), loss)
    leaves, judges = predictor.map_rows(table, np.ravel, n_jobs), np.flatnonzero(weights)
    return number_losses(tree, leaves[judges], targets.T[judges], weights[judges])


def prune_reduced_error(model: Ensemble, rows: Cases, loss: str, n_jobs: int | None) -> Tree:
    """The smallest of the subtrees that lose least on these rows."""
    losses = losses_on(model, rows, loss, n_jobs)
    return best_subtree(model.tree, losses, ROUNDING * losses)


def hold_out(rows: Cases, fraction: float, seed: int, is_poisson: bool = False) -> np.ndarray:
    """A mask of that fraction of each class's rows, at random, but never all of a class.

    Nor all the positive counts of an output, without which a Poisson tree would predict 0.
    """
    order = np.random.default_rng(seed).permutation(np.flatnonzero(rows.weights))
    order = order[np.argsort(rows.labels[order], kind="stable")]
    is_due = np.diff(np.floor(np.arange(len(order) + 1) * fraction)) > 0
    is_first_of_class = np.diff(rows.labels[order], prepend=-1) > 0
    is_held = _mask(len(rows.labels), order[is_due & ~is_first_of_class])
    if is_poisson and rows.targets is not None:
        for is_positive in rows.targets[:, order] > 0:
            if is_held[positive := order[is_positive]].all():
                is_held[positive[0]] = False
    if not is_held.any():
        other = "pruning='pessimistic'" if rows.targets is None else "ccp_alpha"
        raise ValueError(
            f"validation_fraction={fraction:.3g} holds back no row of n_samples={len(order)}. "
            f"Raise it, or use {other}, which needs none."
        )
    return is_held


def check_folds(cv: Any, has_classes: bool = True) -> Any:
    """The splitter that `cv` means in scikit-learn, but a number's folds are shuffled.

    Tables are often sorted, and folds of adjacent rows would then judge most splits useless.
    """
    from sklearn.model_selection import check_cv  # it takes longer to import than a small fit

    wanted = "a number of folds of at least 2, a splitter, or pairs of train and test positions"
    if cv is None or isinstance(cv, str):
        raise parameters.refuse("cv", cv, wanted)
    try:
        splitter = check_cv(cv, np.arange(2), classifier=has_classes)
    except ValueError as error:
        raise parameters.refuse("cv", cv, wanted) from error
    return (
        type(splitter)(cv, shuffle=True, random_state=0) if isinstance(cv, Integral) else splitter
    )


def folds(cv: Any, rows: Cases) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Masks of the rows to grow on and to judge by."""
    n_rows, has_weight, targets = len(rows.labels), rows.weights > 0, rows.targets
    splitter = check_folds(cv, has_classes=targets is None)
    y = rows.labels if targets is None else targets[0] if len(targets) == 1 else targets.T
    # A splitter may go by position, so only plain folds can pass over the rows of no weight.
    places = np.flatnonzero(has_weight) if isinstance(cv, Integral) else np.arange(n_rows)
    n_folds = 0
    try:
        for pair in splitter.split(places[:, None], y[places]):
            grows, judges = (_mask(n_rows, places[part]) & has_weight for part in pair)
            if grows.any() and judges.any():
                n_folds += 1
                yield grows, judges
    except (ValueError, IndexError) as error:
        raise ValueError(f"cv cannot split these rows: {error}") from error
    if not n_folds:
        raise ValueError("cv gave no fold with weight among both its train and its test rows.")


def _mask(n_rows: int, chosen: np.ndarray) -> np.ndarray:
    mask = np.zeros(n_rows, np.bool_)
    mask[chosen] = True
    return mask
