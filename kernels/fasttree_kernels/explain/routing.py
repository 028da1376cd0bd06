"""Which rows pass the tests on a path, column by column."""

from typing import Any, NamedTuple

import numpy as np

from fasttree_kernels.explain.plan import edge_below
from fasttree_kernels.jit import by_reference, helper, inlined
from fasttree_kernels.jit.lanes import WIDTH, from_bits, load, store, where
from fasttree_kernels.predict.spread import EVERY_BRANCH, known_branch
from fasttree_kernels.predict.steps import (
    LEVEL_MASK,
    LEVEL_SET,
    MISSING_RIGHT,
    branch_by_limit,
    branch_of,
)

_WORD = 64  # rows whose branches are gathered as bits


@by_reference
class Routed(NamedTuple):
    """Rows, with the trees packed for their kinds of keys."""

    steps: np.ndarray
    level_sets: np.ndarray
    spreads_missing: bool
    keys: np.ndarray  # [used column, row]
    # [edge, row]: 1 if the row takes this edge and those above it that test the same column, else
    # 0; for a value that goes down every branch, the product of their shares. Edge 0 is all ones.
    passes: np.ndarray  # of whole lanes


class _Step(NamedTuple):
    """In registers, and with flags that the compiler knows: a loop over rows then vectorises."""

    limit: int
    test: int


@inlined
def _route_by_limit(rows: Routed, split: Any, step: _Step, start: int, stop: int) -> None:
    column, previous, heavy = split.column, split.previous, edge_below(split, False)
    flip, passes = int(split.light_is_right) - 1, rows.passes
    for first in range(0, stop - start, _WORD):
        n_rows, goes_right = min(_WORD, stop - start - first), 0
        for i in range(n_rows):
            goes_right |= int(branch_by_limit(step, rows.keys[column, start + first + i])) << i
        for i in range(0, n_rows, WIDTH):
            before = load(passes, previous, first + i)
            light = where(from_bits((goes_right ^ flip) >> i), before, 0)
            store(before - light, passes, heavy, first + i)
            store(light, passes, heavy + 1, first + i)


@helper
def _route_one_by_one(rows: Routed, split: Any, start: int, stop: int) -> None:
    step, heavy = rows.steps[split.node], edge_below(split, False)
    for i in range(stop - start):
        key, before = rows.keys[split.column, start + i], rows.passes[split.previous, i]
        if rows.spreads_missing:
            branch = int(known_branch(step, key, rows.level_sets))
        else:
            branch = int(branch_of(step, key, rows.level_sets))
        is_light = np.float32((branch >= split.cut) == split.light_is_right)
        light = before * (split.share if branch == EVERY_BRANCH else is_light)
        rows.passes[heavy, i], rows.passes[heavy + 1, i] = before - light, light


@helper
def route(rows: Routed, split: Any, start: int, stop: int) -> None:
    """Fill in `passes` for the split's two edges, from its column 0 on, for a range of rows."""
    limit, test = rows.steps[split.node].limit, int(rows.steps[split.node].test)
    if rows.spreads_missing or test & LEVEL_SET:
        _route_one_by_one(rows, split, start, stop)
    elif test & LEVEL_MASK:
        _route_by_limit(rows, split, _Step(limit, int(LEVEL_MASK)), start, stop)
    else:
        _route_by_limit(rows, split, _Step(limit, test & MISSING_RIGHT), start, stop)
