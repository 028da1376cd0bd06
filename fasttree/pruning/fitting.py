"""Growing and pruning in one fit. Every tree is grown from the one binned table."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np

from fasttree.data.observations import count_observations
from fasttree.data.weights import Weights
from fasttree.growth.training import ClassTraining, Training
from fasttree.model.ensemble import Ensemble
from fasttree.pruning import held_out
from fasttree.pruning.cost_complexity import Path, prune_by_trials
from fasttree.pruning.losses import LOSSES
from fasttree.pruning.pessimistic import prune_pessimistic
from fasttree.pruning.significance import cut_insignificant, stopping_early
from fasttree.runtime import parameters

METHODS = ("reduced_error", "pessimistic", "cost_complexity")
METHODS_FOR_NUMBERS = ("reduced_error", "cost_complexity")

# The methods that read each parameter.
_READERS = {
    "pruning_loss": ("reduced_error", "cost_complexity"),
    "validation_fraction": ("reduced_error",),
    "cv": ("cost_complexity",),
}


@dataclass(frozen=True)
class Pruning:
    """An estimator's parameters of these names, checked."""

    significance: float | None = None
    ccp_alpha: float = 0.0
    pruning: str | None = None
    pruning_loss: str = "error"
    validation_fraction: float = 1 / 3
    cv: Any = 5

    @classmethod
    def of(cls, estimator: Any) -> Self:
        """Defaults stand in for the parameters that the estimator lacks."""
        given = vars(estimator)
        return cls(**{f.name: given[f.name] for f in fields(cls) if f.name in given})

    def check(self, offered: tuple[str, ...] = METHODS) -> Self:
        if self.significance is not None:
            parameters.fraction("significance", self.significance)
        if self.pruning is not None:
            parameters.one_of("pruning", self.pruning, offered)
        parameters.not_negative("ccp_alpha", self.ccp_alpha)
        parameters.one_of("pruning_loss", self.pruning_loss, LOSSES)
        parameters.fraction("validation_fraction", self.validation_fraction)
        # A look at an iterator would use it up.
        if not (_is_default("cv", self.cv) or isinstance(self.cv, Iterator)):
            held_out.check_folds(self.cv)
        for name, methods in _READERS.items():
            if self.pruning not in methods and not _is_default(name, getattr(self, name)):
                wanted = " or ".join(map(repr, methods))
                warnings.warn(f"{name} has no effect unless pruning is {wanted}.", stacklevel=3)
        return self

    @property
    def loss(self) -> str:
        return (
            self.pruning_loss if self.pruning in _READERS["pruning_loss"] else Pruning.pruning_loss
        )


def _is_default(name: str, value: Any) -> bool:
    return np.isscalar(value) and value == getattr(Pruning, name)


def grow_and_prune(data: Training, plan: Pruning) -> tuple[Ensemble, dict[str, float]]:
    """Return the model, and the attributes that say what pruning chose."""
    if plan.pruning == "reduced_error":
        rows = held_out.training_rows(data)
        is_poisson = data.growth.criterion == "poisson"
        is_held = held_out.hold_out(rows, plan.validation_fraction, data.seed, is_poisson)
        model = _grow(data, plan, _only(data.weights, ~is_held))
        tree = held_out.prune_reduced_error(model, rows.only(is_held), plan.loss, data.team.size)
        return model.with_tree(tree.without_margins()), {}
    model = _grow(data, plan, data.weights)
    if plan.pruning == "cost_complexity":
        rows = held_out.training_rows(data)
        trials = (
            (_grow(data, plan, _only(data.weights, grows)), rows.only(judges))
            for grows, judges in held_out.folds(plan.cv, rows)
        )
        tree, alpha = prune_by_trials(model, trials, plan.loss, data.team.size)
        return model.with_tree(tree), {"ccp_alpha_": max(alpha, plan.ccp_alpha)}
    return model, {}


def _only(weights: Weights, is_chosen: np.ndarray) -> Weights:
    counts = is_chosen.astype(np.int64) if weights.is_uniform else weights.counts * is_chosen
    return weights._replace(counts=counts)


def _grow(data: Training, plan: Pruning, weights: Weights) -> Ensemble:
    """A tree of the rows that have weight, after the cuts that need no other rows."""
    growth, observations = data.growth, count_observations(data.labels, data.n_labels, weights)
    if plan.significance is not None:
        growth = stopping_early(growth, plan.significance, observations)
    tree = data.grow_tree(weights, growth)
    if plan.significance is not None:
        assert isinstance(data, ClassTraining)
        tree = cut_insignificant(tree, plan.significance, data, weights, observations)
    model = Ensemble.of_tree(data.schema, data.head, tree, observations.per_weight)
    return prune_without_rows(model, plan)


def prune_without_rows(model: Ensemble, plan: Pruning) -> Ensemble:
    """The steps of a plan that need no more than the grown tree's counts."""
    if plan.ccp_alpha:
        model = model.with_tree(Path(model, plan.loss).subtree(plan.ccp_alpha))
    return model.with_tree(prune_pessimistic(model)) if plan.pruning == "pessimistic" else model
