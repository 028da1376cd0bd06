"""SHAP values of a table's rows, a batch at a time, on several threads."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.special import beta

from fasttree.data import Table
from fasttree.data.table import keys_at
from fasttree.explain.shapley.planning import PlannedModel
from fasttree.runtime.alignment import aligned, whole_lanes
from fasttree.runtime.limits import require_memory
from fasttree.runtime.progress import Advance, progress_bar
from fasttree.runtime.threads import Team, count_threads, even_ranges
from fasttree_kernels.explain import interventional, path_dependent
from fasttree_kernels.explain.routing import Routed
from fasttree_kernels.explain.writing import write_values
from fasttree_kernels.jit.lanes import WIDTH

# Work is counted in terms times rows, each of which takes about a nanosecond.
_WORK_PER_THREAD = 200_000  # the least that pays for waking a thread
_WORK_PER_CALL = 50_000_000  # about the most that is done between checks for Ctrl-C
_FEWEST_ROWS, _MOST_ROWS = 64, 1024  # of a batch
_LANES_PER_DEPTH = 1024  # rows times points, so that a path stays in cache
_MOST_MEMBERS = 256  # of the background, at a time


class _PathDependent:
    """One thread's scratch, for batches of up to `n_rows` rows."""

    MOST_SUMS = 2**18  # of a batch, so that they stay in cache

    def __init__(self, model: PlannedModel, table: Table, n_rows: int) -> None:
        self._model, self._table = model, table
        self.sums = _zeros(len(model.used_columns), len(model.scales), n_rows, dtype=np.float64)
        block = min(n_rows, max(_LANES_PER_DEPTH // (model.n_points * 64), 1) * 64)
        self._passes = _new_passes(model, block)
        present, slopes = _zeros(2, model.depth + 1, whole_lanes(model.n_points))
        chances = _zeros(model.depth + 1, model.n_points * block | WIDTH)
        chances[0] = 1
        expected = _zeros(model.n_light + 2, model.width, chances.shape[1])
        self._work = path_dependent.Work(present, slopes, chances, expected, self.sums)

    def add(self, start: int, stop: int) -> Iterator[float]:
        """Add the rows' values to `sums` in steps, and yield the part of the work that each did."""
        rows = _read(self._model, self._table, _padded(start, stop), self._passes)
        for trees, part in _ranges_of_trees(self._model, stop - start):
            path_dependent.add_path_dependent(self._work, self._model.plan, rows, *trees)
            yield part


class _Interventional:
    """As `_PathDependent`. Its sums are over all the background's rows."""

    MOST_SUMS = 2**21  # long batches share the work on the background

    def __init__(self, model: PlannedModel, table: Table, n_rows: int, background: Table) -> None:
        self._model, self._table, self._background = model, table, background
        self.sums = _zeros(len(model.used_columns), len(model.scales), n_rows, dtype=np.float64)
        n_depths, n_members = model.depth + 2, min(background.n_rows, _MOST_MEMBERS)
        self._passes = _new_passes(model, n_rows), _new_passes(model, n_members)
        self._work = interventional.Work(
            portions=_portions(model.n_columns),
            members=np.empty(n_members, np.uint16),
            partners=_zeros(n_depths * n_members * n_rows, dtype=np.uint16),
            groups=np.zeros(n_depths * n_members, interventional.GROUP),
            tops=np.zeros((n_depths + 1, 2), np.int64),
            n_failed=_zeros(n_depths, n_rows),
            losses=_zeros(model.n_light + 2, model.width, n_rows),
            listed=np.empty((2, n_depths), np.int64),
            credits=np.empty(max(n_depths, n_rows)),
            sums=self.sums,
        )

    def add(self, start: int, stop: int) -> Iterator[float]:
        model, n_members, n_rows = self._model, self._background.n_rows, stop - start
        rows = _read(model, self._table, _padded(start, stop), self._passes[0])
        for first, end in even_ranges(0, n_members, math.ceil(n_members / _MOST_MEMBERS)):
            members = _read(model, self._background, np.arange(first, end), self._passes[1])
            for trees, part in _ranges_of_trees(model, n_rows * (end - first) // 16):
                interventional.add_interventional(
                    self._work, model.plan, rows, members, n_rows, trees
                )
                yield part * (end - first) / n_members


def compute_values(
    model: PlannedModel,
    table: Table,
    background: Table | None,
    values: np.ndarray,
    n_jobs: int | None,
    verbose: bool,
) -> None:
    """Write [row, column, output] `values`, which start as zeros."""
    method: Any = _PathDependent if background is None else _Interventional
    others, n_members = ((), 1) if background is None else ((background,), background.n_rows)
    n_sums = len(model.used_columns) * len(model.scales)
    work = table.n_rows * (len(model.plan.terms) * max(1, n_members // 16) + n_sums)
    team = Team(max(1, min(count_threads(n_jobs), work // _WORK_PER_THREAD)))
    most_rows = min(max(method.MOST_SUMS // max(n_sums, 1), _FEWEST_ROWS), _MOST_ROWS)
    n_batches = team.size * math.ceil(table.n_rows / (team.size * most_rows))
    step = whole_lanes(math.ceil(table.n_rows / n_batches))
    starts, scales = range(0, table.n_rows, step), model.scales / n_members
    waiting = iter(starts)

    def take_batches(advance: Advance) -> None:
        batch = method(model, table, step | WIDTH, *others)  # so that rows do not collide in cache
        for start in waiting:
            own, n_done = values[start : start + step], 0.0
            for part in batch.add(start, start + len(own)):
                team.check()
                n_before, n_done = n_done, n_done + part * len(own)
                advance(round(n_done) - round(n_before))
            write_values(batch.sums, model.used_columns, scales, model.implied, own)

    with progress_bar(verbose, table.n_rows, "row", "Explaining") as advance:
        team.map(take_batches, [(advance,)] * min(team.size, len(starts)))


def _zeros(*shape: int, dtype: type = np.float32) -> np.ndarray:
    fix = "Explain a model of fewer columns or outputs, or of shallower trees."
    require_memory(math.prod(shape) * np.dtype(dtype).itemsize, "Explaining a few rows", fix=fix)
    return aligned(np.zeros, shape, dtype)


def _padded(start: int, stop: int) -> np.ndarray:
    return np.minimum(np.arange(start, start + whole_lanes(stop - start)), stop - 1)


def _new_passes(model: PlannedModel, n_rows: int) -> np.ndarray:
    passes = _zeros(2 * model.depth + 3, whole_lanes(n_rows))
    passes[0] = 1
    return passes


def _read(model: PlannedModel, table: Table, rows: np.ndarray, passes: np.ndarray) -> Routed:
    columns, steps, level_sets = model.packed_for(table)
    return Routed(steps, level_sets, model.spreads_missing, keys_at(columns, rows), passes)


def _ranges_of_trees(model: PlannedModel, n_rows: int) -> Iterator[tuple[tuple[int, int], float]]:
    """One for each call of a kernel, with its part of the trees."""
    n_trees = len(model.plan.trees)
    n_calls = 1 + len(model.plan.terms) * max(n_rows, WIDTH) // _WORK_PER_CALL
    for first, end in even_ranges(0, n_trees, n_calls):
        yield (first, end), (end - first) / n_trees


def _portions(n_columns: int) -> np.ndarray:
    """The gain and the loss that `interventional` describes, which are beta functions."""
    a, n = np.ogrid[: n_columns + 1, : n_columns + 1]
    portions = _zeros(n_columns + 1, n_columns + 1, 2)
    portions[1:, :, 0], portions[:, 1:, 1] = beta(a[1:], n + 1), beta(a + 1, n[:, 1:])
    return portions
