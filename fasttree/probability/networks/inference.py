"""Exact answers, by variable elimination. All weights are logarithms, so none underflows."""

import collections
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from opt_einsum.paths import greedy

from fasttree.probability.imagined import Factor
from fasttree.probability.networks.structure import Parents, parents_first
from fasttree.runtime.limits import require_memory

_CELLS_PER_SUM = 2**20


def log(probabilities: np.ndarray) -> np.ndarray:
    with np.errstate(divide="ignore"):
        return np.log(probabilities, dtype=np.float64)


def log_marginal(
    parents: Parents,
    tables: Sequence[np.ndarray],
    masks: Sequence[tuple[list[int], np.ndarray]],
    columns: Sequence[int],
) -> np.ndarray:
    """log P(combination, and every mask), for each combination of `columns`, ascending."""
    sizes = [table.shape[-1] for table in tables]
    # The tables of columns that are not ancestors of any in the question add up to 1.
    needed = _with_ancestors(parents, [*columns, *(j for own, _ in masks for j in own)])
    factors = [Factor.over((*parents[j], j), sizes, log(tables[j])) for j in needed]
    factors += [Factor.over(own, sizes, log(mask)) for own, mask in masks]
    # A column of one possible value is cut out of its tables, which unties its neighbours.
    fixed = {own[0]: mask.argmax() for own, mask in masks if len(own) == 1 == mask.sum()}
    fixed = {j: code for j, code in fixed.items() if j not in columns}
    factors = [_fix(factor, fixed) for factor in factors]
    kept = [j for j in columns if sizes[j] > 1]
    return _eliminate(factors, kept, sizes).along(kept).ravel()


def _with_ancestors(parents: Parents, columns: list[int]) -> list[int]:
    found = set(columns)
    while columns:
        new = set(parents[columns.pop()]) - found
        found |= new
        columns += new
    return sorted(found)


def _fix(factor: Factor, codes: dict[int, np.intp]) -> Factor:
    weights = factor.weights[tuple(codes.get(j, slice(None)) for j in factor.columns)]
    return Factor(tuple(j for j in factor.columns if j not in codes), np.asarray(weights))


def _eliminate(factors: list[Factor], kept: list[int], sizes: list[int]) -> Factor:
    steps = _plan([factor.columns for factor in factors], kept, sizes)
    n_cells = max(math.prod(sizes[j] for j in step.columns) for step in steps)
    job, fix = "An exact answer, from {} combinations,", "Ask about fewer columns, or sample."
    require_memory(24 * min(n_cells, 2**100), job, n_cells, fix=fix)
    waiting = dict(enumerate(factors))
    for number, (chosen, columns, left) in enumerate(steps, len(factors)):
        product = sum((waiting.pop(i).along(columns) for i in chosen), np.zeros(()))
        for axis in reversed(range(len(columns))):
            if columns[axis] not in left:
                product = np.logaddexp.reduce(product, axis)
        waiting[number] = Factor(left, np.asarray(product))
    return waiting.popitem()[1]


class _Step(NamedTuple):
    """A product. It becomes a factor itself, under the next number."""

    factors: list[int]
    columns: list[int]
    left: tuple[int, ...]  # the columns that are not summed out of it


def _plan(scopes: list[tuple[int, ...]], kept: list[int], sizes: list[int]) -> list[_Step]:
    """Multiply the factors in opt_einsum's order, summing a column out once no other has it."""
    n_uses, steps = collections.Counter([*kept, *(j for own in scopes for j in own)]), []

    def multiply(chosen: list[int]) -> int:
        n_uses.subtract(j for i in chosen for j in scopes[i])
        columns = sorted({j for i in chosen for j in scopes[i]})
        n_uses.update(left := tuple(j for j in columns if n_uses[j]))
        steps.append(_Step(chosen, columns, left))
        scopes.append(left)
        return len(scopes) - 1

    # Evidence joins a table at once, so leaves are summed out before the search, which is slow
    # where many factors share a column.
    home = {j: i for i, own in enumerate(scopes) if own[1:] for j in own}
    groups: dict[int, list[int]] = {}
    for i, own in enumerate(scopes):
        groups.setdefault(home.get(own[0], i) if len(own) == 1 else i, []).append(i)
    reduced = list(map(multiply, groups.values()))
    constants, others = [i for i in reduced if not scopes[i]], [i for i in reduced if scopes[i]]
    if len(others) > 2:
        inputs: list = [frozenset(scopes[i]) for i in others]
        for step in greedy(inputs, frozenset(kept), dict(enumerate(sizes))):  # type: ignore[arg-type]
            others.append(multiply([others.pop(i) for i in sorted(step, reverse=True)]))
    multiply(constants + others)
    return steps


class Posterior:
    """P(class | row) where each column's parents are the class and at most one other column.

    `tables[j]` is [class, parent's value, value], with just one where `parents[j]` is -1.
    """

    def __init__(
        self, shares: np.ndarray, parents: np.ndarray, tables: Sequence[np.ndarray]
    ) -> None:
        self._shares, self._parents = shares, parents.tolist()
        self._logs = [np.ascontiguousarray(log(table).transpose(1, 2, 0)) for table in tables]
        self._order = parents_first([[j] if j >= 0 else [] for j in self._parents])[::-1]

    def of(self, codes: np.ndarray) -> np.ndarray:
        """[row, class]. A row that is impossible in every class gets the classes' shares."""
        is_partial = (codes < 0).any(axis=0)
        logs = self._of_whole_rows(codes)
        if len(rows := np.flatnonzero(is_partial)):
            width = sum(self._logs[j][0].size for j in np.flatnonzero((codes < 0).any(axis=1)))
            n_parts = min(len(rows), 1 + len(rows) * width // _CELLS_PER_SUM)
            for part in np.array_split(rows, n_parts):
                logs[part] = self._of_partial_rows(codes[:, part])
        logs += log(self._shares)
        logs[logs.max(axis=1) == -np.inf] = log(self._shares)
        weights = np.exp(logs - logs.max(axis=1, keepdims=True))
        return weights / weights.sum(axis=1, keepdims=True)

    def _of_whole_rows(self, codes: np.ndarray) -> np.ndarray:
        total = np.zeros((codes.shape[1], len(self._shares)))
        for j, (parent, logs) in enumerate(zip(self._parents, self._logs, strict=True)):
            cells = codes[j] if parent < 0 else codes[parent] * np.int64(logs.shape[1]) + codes[j]
            total += logs.reshape(-1, len(self._shares)).take(cells, axis=0, mode="clip")
        return total

    def _of_partial_rows(self, codes: np.ndarray) -> np.ndarray:
        """A code of -1 is summed out, from the leaves up."""
        n_rows, n_classes = codes.shape[1], len(self._shares)
        total = np.zeros((n_rows, n_classes))
        # For a column that some rows lack: log P(all that is below it), by [row, value, class].
        lacking = np.flatnonzero((codes < 0).any(axis=1)).tolist()
        below = {j: np.zeros((n_rows, *self._logs[j].shape[1:])) for j in lacking}
        for j in self._order:
            parent, logs, own = self._parents[j], self._logs[j], codes[j]
            above = codes[parent] if parent >= 0 else np.zeros(n_rows, np.int32)
            rows = (above >= 0) & (own >= 0)
            total[rows] += logs[above[rows], own[rows]]
            if (rows := (above >= 0) & (own < 0)).any():
                total[rows] += np.logaddexp.reduce(logs[above[rows]] + below[j][rows], axis=1)
            if (rows := (above < 0) & (own >= 0)).any():
                below[parent][rows] += logs[:, own[rows]].swapaxes(0, 1)
            for row in np.flatnonzero((above < 0) & (own < 0)):
                below[parent][row] += np.logaddexp.reduce(logs + below[j][row], axis=1)
        return total
