"""The second half of a boosted fit: finding the number of rounds, and growing them."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fasttree.learners.boosting.assembly import assemble_trees
from fasttree.learners.boosting.run import Problem, Run, Start
from fasttree.learners.boosting.stopping import Schedule, held_back
from fasttree.model.tree import Tree
from fasttree.runtime.progress import progress_bar
from fasttree.runtime.threads import Team

# From the base and the next trees: the loss of the validation rows after each of their rounds. With
# no trees, their loss before any.
Judge = Callable[[np.ndarray, list[Tree]], list[float]]

_SHARED_ROWS = 20_000  # from which threads share one run rather than take a run each


class Boosted(NamedTuple):
    base: np.ndarray
    trees: list[Tree]
    train_losses: np.ndarray  # before the first round and after each
    validation_losses: np.ndarray  # the same, or empty


def boost(
    problem: Problem, schedule: Schedule, data: Any, start: Start | None, judge: Judge | None
) -> Boosted:
    """Held-back rows only tell the number of rounds. The trees are then fitted to all rows."""
    held_losses = None
    if schedule.stops_early and schedule.share and judge is None:
        rows = np.arange(len(data.labels))
        rows = rows if data.weights.is_uniform else rows[data.weights.counts > 0]
        if not (masks := held_back(data.labels, rows, schedule.share, problem.seed)):
            raise ValueError(
                f"Early stopping finds no row to hold back among {len(rows)}. Raise "
                "validation_fraction, or set early_stopping=False."
            )
        held_losses = _try_rounds(problem, schedule, masks, data.team, data.verbose)
        # More rows bear more rounds.
        n_rounds = round(schedule.best_round(held_losses) / (1 - schedule.share))
        n_rounds = min(max(n_rounds, 1), len(held_losses) - 1)
        schedule = schedule._replace(max_rounds=n_rounds, stops_early=False)
    grown = _grow(problem, Run(problem, data.team, None, start), schedule, judge, data.verbose)
    if held_losses is None:
        return grown
    return grown._replace(validation_losses=held_losses[: len(grown.train_losses)])


def _try_rounds(
    problem: Problem, schedule: Schedule, masks: list[np.ndarray], team: Team, verbose: bool
) -> np.ndarray:
    """The loss of the held-back rows before the first round and after each."""
    is_shared = len(masks) == 1 or len(problem.targets) >= _SHARED_ROWS
    outer, inner = (Team(1), team) if is_shared else (team, Team(1))
    runs = [Run(problem, inner, mask) for mask in masks]
    weights = [run.totals[1] for run in runs]
    with progress_bar(verbose, schedule.max_rounds, "round", "Validating") as advance:
        while True:
            losses = np.average([run.losses[:, 1] for run in runs], 0, weights)
            if not (n_rounds := min(schedule.rounds_to_try(losses), runs[0].rounds_per_call)):
                return losses
            outer.map(Run.advance, [(run, n_rounds) for run in runs])
            if advance:
                advance(n_rounds, f"loss {runs[0].losses[-1, 1]:.5g}")


def _grow(
    problem: Problem, run: Run, schedule: Schedule, judge: Judge | None, verbose: bool
) -> Boosted:
    trees: list[Tree] = []
    judged = judge(run.base, []) if judge else []
    losses = np.array(judged) if judge else run.losses[:, 0]
    unit, saw_all_rows = problem.weights.unit, problem.settings.subsample == 1
    with progress_bar(verbose, schedule.max_rounds, "round", "Boosting") as advance:
        while n_rounds := min(schedule.rounds_to_try(losses), run.rounds_per_call):
            trees += (
                new := assemble_trees(run.advance(n_rounds), problem.data, unit, saw_all_rows)
            )
            judged += judge(run.base, new) if judge else []
            losses = np.array(judged) if judge else run.losses[:, 0]
            if advance:
                advance(n_rounds, f"loss {losses[-1]:.5g}")
    n_kept = max(schedule.best_round(losses), 1) if schedule.stops_early else len(losses) - 1
    trees = trees[: n_kept * problem.loss.n_scores]
    return Boosted(run.base, trees, run.losses[: n_kept + 1, 0], np.array(judged[: n_kept + 1]))
