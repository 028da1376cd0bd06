"""One run of boosting: the rows' scores, and the threads that add rounds to them."""

from typing import Any, NamedTuple

import numpy as np

from fasttree.data.weights import Weights
from fasttree.learners.boosting.assembly import GrownTrees
from fasttree.learners.boosting.losses import Loss, power_of_two
from fasttree.learners.boosting.scratch import tree_scratch
from fasttree.learners.boosting.settings import TreeSettings
from fasttree.learners.boosting.table import BoostingTable, padded
from fasttree.runtime import tuning
from fasttree.runtime.alignment import aligned
from fasttree.runtime.limits import require_memory
from fasttree.runtime.parameters import UNLIMITED
from fasttree.runtime.threads import Team
from fasttree_kernels.boost.rounds import boost
from fasttree_kernels.boost.state import BLOCK, GROWN, SETTINGS, Booster
from fasttree_kernels.jit.crew import new_boards

_CELLS_PER_CALL = 100_000_000  # about a tenth of a second, so that Ctrl-C is seen
_MIN_HESSIAN = 1e-3  # of a leaf, as a share of the mean weight
_LEVELS_PER_CALL = 2**24
_LEVELS_PER_TREE = 2**22  # a tree that has listed so many splits on no more categories
_WIDEST_GAP = 256  # between a row's weight and that of all lighter rows together
_MOST_LIGHTENED = 100
_FEWEST_JUDGES, _HEAVIEST_JUDGE = 5, 10  # held back, no row has over 10 times the 5th's weight
_ROWS_PER_SHARD = 2 * BLOCK


class Problem(NamedTuple):
    """What all runs of one fit share."""

    data: BoostingTable
    loss: Loss
    targets: np.ndarray  # or class numbers
    weights: Weights
    settings: TreeSettings
    seed: int


class Start(NamedTuple):
    """What earlier trees leave to a run."""

    base: np.ndarray
    sums: np.ndarray  # [row, score]
    n_trees: int


class Run:
    """`losses` has the mean [round, fitted or held back] loss, from before the first round on.

    It leaves out the `offsets`, which no round changes and which outliers can make huge.
    """

    def __init__(
        self,
        problem: Problem,
        team: Team,
        is_held: np.ndarray | None = None,
        start: Start | None = None,
    ) -> None:
        self._problem, self._team, self._n_trees = problem, team, start.n_trees if start else 0
        data, loss, targets, _, settings, _ = problem
        job, fix = "Boosting {} scores for each of {} rows", "Use fewer rows, or merge classes."
        require_memory(8 * len(targets) * loss.n_scores, job, loss.n_scores, len(targets), fix=fix)
        by_row = self._prepare_rows(is_held, start)
        n_fitted = int(np.count_nonzero(by_row["weights"] > 0))
        most_leaves = min(max(n_fitted // settings.min_rows, 2), 1 << min(settings.max_depth, 31))
        self._max_leaves = min(settings.max_leaves, most_leaves)
        n_threads, n_shards, _ = plan_threads(data, loss.n_scores, team.size)
        self._shared: dict[str, Any] = by_row | {
            "settings": self._kernel_settings(n_fitted, n_threads, n_shards),
            "columns": data.table.columns,
            **{name: getattr(data, name) for name in data._fields if name in Booster._fields},
            "groups": np.ascontiguousarray(settings.groups[:, data.features["column"]]),
        }
        n_growers = n_threads // n_shards
        growers = [tree_scratch(data, self._max_leaves, n_shards) for _ in range(n_growers)]
        self._scratch = growers * n_shards  # by thread
        self.losses = np.zeros((0, 2))
        self.advance(0)

    def _prepare_rows(self, is_held: np.ndarray | None, start: Start | None) -> dict[str, Any]:
        """Find the base and the units, and return the `Booster`'s fields by row."""
        _, loss, targets, weights, _, _ = self._problem
        n_rows, n_places = len(targets), int(padded(len(targets), BLOCK))
        sizes, signed = _without_gaps(weights.counts), np.zeros(n_places, np.float32)
        own, largest = signed[:n_rows], power_of_two(sizes.max(initial=1))
        own[:] = (1 if weights.is_uniform else sizes) / largest
        fitted = None if weights.is_uniform else weights.counts
        if not weights.counts.all():  # a row without weight must not set the scale
            targets = np.where(weights.counts, targets, targets[weights.counts.argmax()])
        if is_held is not None:
            most = np.inf if weights.is_uniform else _most_held_weight(own)
            np.negative(own.clip(max=most), out=own, where=is_held)
            fitted = ~is_held * (1 if fitted is None else fitted)
        self.base = loss.best_constant(targets, fitted) if start is None else start.base
        scaled = loss.scaled(targets, self.base)
        self._weight_unit, terms = weights.unit * largest, scaled.loss_terms
        self.totals = _by_sign(own, own)
        left_out = np.zeros(2) if terms is None else _by_sign(own * terms, own)
        self._per_weight = scaled.loss_unit / np.where(self.totals, self.totals, np.nan)
        self.offsets = left_out * self._per_weight
        self._scaled = scaled._replace(targets=np.zeros(n_places), loss_terms=None)
        self._scaled.targets[:n_rows] = scaled.targets
        scores = aligned(np.zeros, (loss.n_scores, n_places), np.float64)
        if start is not None:
            scores[:, :n_rows] = start.sums.T / scaled.score_unit
        return {
            "targets": self._scaled.targets,
            "weights": signed,
            "counts": weights.counts,
            "scores": scores,
            "base": scaled.base,
            "log_totals": np.empty(n_places, np.float32),
            "block_losses": np.empty((n_places // BLOCK, 2)),
        }

    def _kernel_settings(self, n_fitted: int, n_threads: int, n_shards: int) -> np.void:
        data, loss, targets, _, settings, seed = self._problem
        values = settings._asdict() | {
            "loss": loss.code,
            "quantile": loss.quantile,
            "l2": settings.l2 / self._weight_unit / self._scaled.hessian_unit,
            "min_hessian": _MIN_HESSIAN * self.totals[0] / n_fitted,
            "max_step": loss.max_step,
            "max_leaves": self._max_leaves,
            "subsample": max(settings.subsample, 1 / n_fitted),
            "seed": seed,
            "n_rows": len(targets),
            "n_threads": n_threads,
            "n_shards": n_shards,
            "is_monotonic": data.features["direction"].any(),
            "limits_columns": settings.max_features < 1
            or settings.max_interacting < UNLIMITED
            or len(settings.groups) > 0,
            "has_passengers": settings.subsample < 1 or n_fitted < len(targets),
        }
        return np.array([tuple(values[name] for name in SETTINGS.names or ())], SETTINGS)[0]

    def held_residuals(self) -> tuple[np.ndarray, np.ndarray]:
        """With their weights."""
        weights, scaled = self._shared["weights"], self._scaled
        residuals = scaled.targets[weights < 0] - self._shared["scores"][0, weights < 0]
        return residuals * scaled.score_unit, -weights[weights < 0].astype(float)

    @property
    def _n_levels(self) -> int:
        """The room for one tree's lists of levels."""
        features = self._problem.data.features
        widest = int(features["n_bins"].max(where=features["has_levels"], initial=0))
        return min(widest * (self._max_leaves + 1), _LEVELS_PER_TREE)

    @property
    def rounds_per_call(self) -> int:
        data, n_scores = self._problem.data, self._problem.loss.n_scores
        n_cells = data.n_cells + 10 * data.table.n_rows + (data.width + 200) * self._max_leaves
        n_trees = min(_CELLS_PER_CALL // n_cells, _LEVELS_PER_CALL // (self._n_levels + 1))
        return max(1, n_trees // n_scores)

    def advance(self, n_rounds: int) -> GrownTrees:
        n_scores, n_threads = self._problem.loss.n_scores, len(self._scratch)
        n_trees, n_tasks = n_rounds * n_scores, max(n_scores, n_threads)
        results: dict[str, Any] = {
            "board": new_boards(1, n_tasks)[0],
            "losses": np.empty((max(n_rounds, 1), 2)),
            "grown": np.zeros((n_trees, 2 * self._max_leaves - 1), GROWN),
            "sizes": np.empty(n_trees, np.int64),
            "levels": np.empty((n_trees, self._n_levels), np.uint16),
        }
        works = [Booster(**self._shared | results | own) for own in self._scratch]
        self._team.map(boost, [(work, self._n_trees, n_rounds) for work in works])
        self._n_trees += n_trees
        self.losses = np.concatenate([self.losses, results["losses"] * self._per_weight])
        scaled = self._scaled
        cost_unit = scaled.loss_unit * self._weight_unit / self._problem.weights.unit
        grown = results["grown"], results["sizes"], results["levels"]
        return GrownTrees(*grown, scaled.score_unit, cost_unit)


def _by_sign(values: np.ndarray, signed: np.ndarray) -> np.ndarray:
    """The sums over the fitted and over the held-back rows, of values that carry those signs."""
    return np.array([sign * values.sum(dtype=float, where=sign * signed > 0) for sign in (1, -1)])


def _without_gaps(counts: np.ndarray) -> np.ndarray:
    """Lighten the few rows that outweigh the others so far that those would round to nothing."""
    n_few = min(int(np.count_nonzero(counts)) // 10, _MOST_LIGHTENED)
    if n_few == 0:
        return counts
    rows, sizes = np.argpartition(counts, -n_few)[-n_few:], counts.astype(float)
    rows = rows[np.argsort(counts[rows])]
    lighter = counts.sum() - np.cumsum(counts[rows[::-1]])[::-1]
    sizes[rows] /= np.cumprod(np.maximum(sizes[rows] / lighter / _WIDEST_GAP, 1))
    return sizes


def _most_held_weight(sizes: np.ndarray) -> float:
    """Or the luck of one heavy row would set the number of rounds, and a quantile's shift."""
    place = max(len(sizes) - _FEWEST_JUDGES, 0)
    return _HEAVIEST_JUDGE * np.partition(sizes, place)[place] or np.inf


def plan_threads(data: BoostingTable, n_scores: int, n_cores: int) -> tuple[int, int, float]:
    """The threads, the shards of a tree, and the speed that they should give against one thread.

    There is one shard where trees of different classes grow at once.
    """
    n_rows, cost = data.table.n_rows, tuning.TUNING.boosting_shard_cost
    n_cells = data.n_cells + 4 * n_rows
    shards = np.arange(1, max(1, min(n_cores, n_rows // _ROWS_PER_SHARD)) + 1)
    speeds = n_cells / (n_cells / shards + cost * (data.width + 4000) * np.log2(shards))
    n_growers, best = min(n_cores, n_scores), int(speeds.argmax())
    if (speed := n_scores / -(-n_scores // n_growers)) > speeds[best]:
        return n_growers, 1, speed
    return best + 1, best + 1, speeds[best]
