"""The second half of a boosted fit: finding the number of rounds, and growing them."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fasttree.learners.boosting.assembly import assemble_trees
from fasttree.learners.boosting.losses import Loss
from fasttree.learners.boosting.run import Problem, Run, Start, plan_threads
from fasttree.learners.boosting.stopping import Schedule, held_back
from fasttree.model.tree import Tree
from fasttree.runtime.progress import progress_bar
from fasttree.runtime.threads import Team

# From the base and the next trees: the loss of the validation rows after each of their rounds. With
# no trees, their loss before any.
Judge = Callable[[np.ndarray, list[Tree]], list[float]]

_PAIRED_CELLS = 10_000_000  # up to which there is memory to spare for runs side by side


class Boosted(NamedTuple):
    base: np.ndarray
    trees: list[Tree]
    train_losses: np.ndarray  # before the first round and after each
    validation_losses: np.ndarray  # the same, or empty


class _Growth:
    """The run on all rows, and its trees."""

    def __init__(self, problem: Problem, team: Team, start: Start | None = None) -> None:
        self._problem, self.run = problem, Run(problem, team, None, start)
        self.trees: list[Tree] = []

    def advance(self, n_rounds: int) -> list[Tree]:
        data, _, _, weights, settings, _ = self._problem
        new = assemble_trees(
            self.run.advance(n_rounds), data, weights.unit, settings.subsample == 1
        )
        self.trees += new
        return new

    def first(self, n_rounds: int, validation_losses: Any, shift: float = 0.0) -> Boosted:
        trees, kept = self.trees[: n_rounds * len(self.run.base)], slice(n_rounds + 1)
        losses = self.run.losses[kept, 0] + self.run.offsets[0], np.array(validation_losses[kept])
        return Boosted(self.run.base + shift, trees, *losses)


def boost(
    problem: Problem, schedule: Schedule, data: Any, start: Start | None, judge: Judge | None
) -> Boosted:
    """Held-back rows only tell the number of rounds. The trees are those fitted to all rows."""
    if not (schedule.stops_early and schedule.share and judge is None):
        growth = _Growth(problem, data.team, start)
        return growth.first(*_grow(growth, schedule, judge, data.verbose))
    masks = held_back(data.labels, data.weights, schedule.share, problem.seed)
    runs, begun = _try_rounds(problem, schedule, masks, data.team, data.verbose)
    (held_losses, offset), shift = _held_losses(runs), _quantile_shift(problem.loss, runs)
    del runs
    n_rounds = round(schedule.best_round(held_losses) / (1 - schedule.share))  # more rows bear more
    n_rounds = min(max(n_rounds, 1), len(held_losses) - 1)
    growth = begun or _Growth(problem, data.team)
    if begun is None:
        _grow(growth, schedule._replace(max_rounds=n_rounds, stops_early=False), None, data.verbose)
    return growth.first(n_rounds, held_losses + offset, shift)


def _held_losses(runs: list[Run]) -> tuple[np.ndarray, float]:
    """Before the first round and after each, and their offset."""
    weights = [run.totals[1] for run in runs]
    losses = np.average([run.losses[:, 1] for run in runs], 0, weights)
    return losses, float(np.average([run.offsets[1] for run in runs], weights=weights))


def _quantile_shift(loss: Loss, runs: list[Run]) -> float:
    """Trees follow their rows, so a quantile of new rows lies further out than the fitted one."""
    if loss.quantile == 0.5:
        return 0.0
    residuals, weights = np.concatenate([run.held_residuals() for run in runs], axis=1)
    return loss.best_constant(residuals, weights)[0]


def _try_rounds(
    problem: Problem, schedule: Schedule, masks: list[np.ndarray], team: Team, verbose: bool
) -> tuple[list[Run], _Growth | None]:
    """A run for each mask, until their held-back rows stop gaining.

    Where threads gain little from sharing a run, they take a run each, that on all rows included.
    """
    n_runs, n_scores = len(masks) + 1, problem.loss.n_scores
    share = max(1, team.size // n_runs)
    apart = n_runs / -(-n_runs // team.size) * plan_threads(problem.data, n_scores, share)[2]
    is_small = len(problem.targets) * (n_scores + 8) * n_runs <= _PAIRED_CELLS
    is_apart = is_small and 0.85 * apart > plan_threads(problem.data, n_scores, team.size)[2]
    runs = [Run(problem, Team(share) if is_apart else team, mask) for mask in masks]
    growth, outer = (_Growth(problem, Team(share)), team) if is_apart else (None, Team(1))
    jobs = [growth, *runs] if growth else runs
    with progress_bar(verbose, schedule.max_rounds, "round", "Validating") as advance:
        losses, offset = _held_losses(runs)
        while n_rounds := min(schedule.rounds_to_try(losses), runs[0].rounds_per_call):
            outer.map(lambda job, n: job.advance(n), [(job, n_rounds) for job in jobs])
            losses, offset = _held_losses(runs)
            advance(n_rounds, f"loss {losses[-1] + offset:.5g}")
    return runs, growth


def _grow(
    growth: _Growth, schedule: Schedule, judge: Judge | None, verbose: bool
) -> tuple[int, list[float]]:
    """Return the rounds to keep, and what the judge said."""
    run = growth.run
    judged = judge(run.base, []) if judge else []
    losses = np.array(judged) if judge else run.losses[:, 0]
    with progress_bar(verbose, schedule.max_rounds, "round", "Boosting") as advance:
        while n_rounds := min(schedule.rounds_to_try(losses), run.rounds_per_call):
            new = growth.advance(n_rounds)
            judged += judge(run.base, new) if judge else []
            losses = np.array(judged) if judge else run.losses[:, 0]
            advance(n_rounds, f"loss {losses[-1] + (0 if judge else run.offsets[0]):.5g}")
    return max(schedule.best_round(losses), 1) if schedule.stops_early else len(losses) - 1, judged
