"""Pruning an estimator that is already fitted."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from fasttree.data.weights import check_sample_weight
from fasttree.model.ensemble import Ensemble
from fasttree.model.tree import Tree
from fasttree.pruning.cost_complexity import Path, prune_by_trials
from fasttree.pruning.fitting import Pruning
from fasttree.pruning.held_out import Cases, folds, prune_reduced_error, read_rows
from fasttree.pruning.losses import LOSSES
from fasttree.pruning.pessimistic import DEFAULT_CONFIDENCE, check_confidence, prune_pessimistic
from fasttree.runtime import parameters

_WITH_ROWS = ("X", "y", "sample_weight", "pruning_loss")


class Request(NamedTuple):
    """The arguments of `prune`; None where one was not given."""

    X: Any
    y: Any
    sample_weight: Any
    pruning_loss: str | None
    confidence: float | None
    ccp_alpha: float | None
    cv: Any

    def allow(self, what: str, *names: str) -> None:
        for name, value in self._asdict().items():
            if value is not None and name not in names:
                raise ValueError(f"{what} does not use {name}. Leave it out.")
        if "X" in names and (self.X is None or self.y is None):
            raise ValueError(f"{what} needs X and y: rows that the tree was not grown on.")


def unpruned_clone(estimator: Any) -> Any:
    """An unfitted copy that stops as the estimator does, but prunes nothing afterwards."""
    off = {**vars(Pruning()), "prune": False}
    del off["significance"]
    copy = clone(estimator)
    return copy.set_params(**{name: off[name] for name in copy.get_params() if name in off})


def prune_fitted(estimator: Any, method: str, request: Request) -> tuple[Tree, dict[str, float]]:
    """Return the tree, and the attributes that say what pruning chose."""
    model, loss = estimator._fitted(), request.pruning_loss
    parameters.one_of("method", method, estimator._methods)
    loss = Pruning.of(estimator).pruning_loss if loss is None else loss
    parameters.one_of("pruning_loss", loss, LOSSES)
    if method == "cost_complexity":
        tree, alpha = _prune_cost_complexity(estimator, request, loss)
        return tree, {"ccp_alpha_": alpha}
    if method == "reduced_error":
        request.allow("Reduced-error pruning", *_WITH_ROWS)
        rows = _read(estimator, model, request)
        return prune_reduced_error(model, rows, loss, estimator.n_jobs), {}
    request.allow("Pessimistic pruning", "confidence")
    given = request.confidence
    confidence = DEFAULT_CONFIDENCE if given is None else check_confidence(given)
    return prune_pessimistic(model, confidence), {}


def _prune_cost_complexity(estimator: Any, request: Request, loss: str) -> tuple[Tree, float]:
    model = estimator._fitted()
    if request.ccp_alpha is not None:
        request.allow("Pruning at a given ccp_alpha", "ccp_alpha")
        alpha = parameters.not_negative("ccp_alpha", request.ccp_alpha)
        return Path(model, Pruning.of(estimator).loss).subtree(alpha), alpha
    request.allow("Cost-complexity pruning without ccp_alpha", *_WITH_ROWS, "cv")
    rows = _read(estimator, model, request)
    trials = [(model, rows)] if request.cv is None else _fold_trials(estimator, request, rows)
    return prune_by_trials(model, trials, loss, estimator.n_jobs)


def _read(estimator: Any, model: Ensemble, request: Request) -> Cases:
    return read_rows(model, request.X, request.y, request.sample_weight, estimator._class_weight())


def _fold_trials(estimator: Any, request: Request, rows: Cases) -> Iterator[tuple[Ensemble, Cases]]:
    """Folds are chosen by weight, so X is never copied."""
    given, n_rows = request.sample_weight, len(rows.labels)
    weights = np.ones(n_rows) if given is None else check_sample_weight(given, n_rows)
    for grows, judges in folds(request.cv, rows):
        model = unpruned_clone(estimator).fit(request.X, request.y, weights * grows)._fitted()
        yield model, _read(estimator, model, request).only(judges)
