"""How `fit` keeps a single tree from learning noise.

Cross-validated pruning finds both rare classes and columns that matter only together, but grows
several trees in full. Stopping early grows part of one. So a large table is stopped early, unless
a trial on a sample shows that pruning predicts better.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier

from fasttree.cli.evaluation import held_out_rows
from fasttree.data import encode_labels
from fasttree.pruning.significance import least_gain

SAMPLE_ROWS = 20_000
_LEAST_FOLDED_CLASSES, _LEAST_FOLDED_NUMBERS = 100, 10  # rows
_FOLDS, _TRIAL_FOLDS = 5, 3
_LEVEL = 0.05
_CUTS_PER_COLUMN = 100  # about how many independent tries its thresholds or subsets amount to
_CLEARLY = 2  # standard errors

Sampler = Callable[[], tuple[Any, Any]]  # about SAMPLE_ROWS rows, and their targets


def size_settings(tree: Any, n_rows: int, sample: Sampler, is_on_dask: bool) -> dict[str, Any]:
    """The parameters for this tree. On Dask, none of them may need the rows in one place."""
    from sklearn.model_selection import ShuffleSplit  # slow to import, and only `fit` needs it

    has_classes = is_classifier(tree)
    if n_rows < (_LEAST_FOLDED_CLASSES if has_classes else _LEAST_FOLDED_NUMBERS):
        return {"pruning": "pessimistic"} if has_classes else {}
    if n_rows <= SAMPLE_ROWS:
        return _cross_validated(tree, _FOLDS)
    # Few splits of smaller nodes would outlast the pruning.
    coarse = {"min_samples_split": 2 + n_rows // SAMPLE_ROWS}
    judged_once = _cross_validated(tree, _FOLDS) | coarse
    judged_once["cv"] = ShuffleSplit(1, test_size=1 / _FOLDS, random_state=0)
    if not (has_classes or is_on_dask):
        return judged_once
    X, y = sample()
    pruned = clone(tree).set_params(**_cross_validated(tree, _TRIAL_FOLDS), verbose=False)
    if has_classes:
        stopped = clone(tree).set_params(**_stopping(X.shape[1], len(y), is_on_dask), verbose=False)
        if not _is_clearly_better(pruned, stopped, X, y):
            return _stopping(X.shape[1], n_rows, is_on_dask)
    if not is_on_dask:
        return judged_once
    # Alpha is per row, so this charges a leaf as much as the sample does.
    return coarse | {"ccp_alpha": pruned.fit(X, y).ccp_alpha_ * len(y) / n_rows}


def _cross_validated(tree: Any, n_folds: int) -> dict[str, Any]:
    """The folds are shuffled, since files are often sorted."""
    from sklearn.model_selection import KFold

    loss = {"pruning_loss": "log_loss"} if is_classifier(tree) else {}
    return {
        "pruning": "cost_complexity",
        "cv": KFold(n_folds, shuffle=True, random_state=0),
        **loss,
    }


def _stopping(n_columns: int, n_rows: int, is_on_dask: bool) -> dict[str, Any]:
    if not is_on_dask:
        return {"significance": _LEVEL}
    # The test itself needs every column's distinct values in one place.
    return {"min_impurity_decrease": least_gain(_LEVEL / (n_columns * _CUTS_PER_COLUMN), n_rows)}


def _is_clearly_better(tree: Any, rival: Any, X: Any, y: Any) -> bool:
    """By the Brier score on held-out rows, which one surprise cannot sway as it can log loss."""
    _, labels = encode_labels(y, len(y))
    held = held_out_rows(labels)
    if not held.any():
        return False
    actual = labels[held]

    def losses(model: Any) -> np.ndarray:
        shares = model.fit(X.filter(~held), labels[~held]).predict_proba(X.filter(held))
        return np.square(shares).sum(axis=1) - 2 * shares[np.arange(len(actual)), actual]

    gains = losses(rival) - losses(tree)
    if tree.class_weight:
        gains /= np.bincount(actual)[actual]
    return bool(gains.mean() > _CLEARLY * gains.std() / np.sqrt(len(gains)))
