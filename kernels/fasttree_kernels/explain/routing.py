"""Which rows pass the tests on a path, column by column."""

from typing import Any, NamedTuple

import numpy as np

from fasttree_kernels.explain.plan import edge_below
from fasttree_kernels.jit import by_reference, helper, inlined
from fasttree_kernels.predict.spread import EVERY_BRANCH, known_branch
from fasttree_kernels.predict.steps import (
    LEVEL_MASK,
    LEVEL_SET,
    MISSING_RIGHT,
    branch_by_limit,
    branch_of,
)


@by_reference
class Rows(NamedTuple):
    """Rows, with the trees packed for their kinds of keys."""

    steps: np.ndarray
    level_sets: np.ndarray
    spreads_missing: bool
    keys: np.ndarray  # [used column, row]
    # [edge, row]: 1 if the row takes this edge and those above it that test the same column, else
    # 0; for a value that goes down every branch, the product of their shares. Edge 0 is all ones.
    passes: np.ndarray


class _Step(NamedTuple):
    """In registers, and with flags that the compiler knows: a loop over rows then vectorises."""

    limit: int
    test: int


@inlined
def _divide(passes: np.ndarray, previous: int, heavy: int, i: int, light_part: float) -> None:
    before = passes[previous, i]
    light = before * np.float32(light_part)
    passes[heavy, i], passes[heavy + 1, i] = before - light, light


@inlined
def _route_by_limit(passes: np.ndarray, split: Any, step: _Step, keys: np.ndarray) -> None:
    previous, heavy = split.previous, edge_below(split, False)
    if_right = np.float32(split.light_is_right)
    if_left = np.float32(1) - if_right
    for i in range(len(keys)):
        _divide(passes, previous, heavy, i, if_right if branch_by_limit(step, keys[i]) else if_left)


@helper
def route(rows: Rows, split: Any, start: int, stop: int) -> None:
    """Fill in `passes` for the split's two edges, from its column 0 on, for a range of rows."""
    step, keys = rows.steps[split.node], rows.keys[split.column, start:stop]
    if rows.spreads_missing or step.test & LEVEL_SET:
        for i in range(len(keys)):
            if rows.spreads_missing:
                branch = int(known_branch(step, keys[i], rows.level_sets))
            else:
                branch = int(branch_of(step, keys[i], rows.level_sets))
            is_light = np.float32((branch >= split.cut) == split.light_is_right)
            part = split.share if branch == EVERY_BRANCH else is_light
            _divide(rows.passes, split.previous, edge_below(split, False), i, part)
    elif step.test & LEVEL_MASK:
        _route_by_limit(rows.passes, split, _Step(step.limit, int(LEVEL_MASK)), keys)
    else:
        _route_by_limit(rows.passes, split, _Step(step.limit, int(step.test) & MISSING_RIGHT), keys)
