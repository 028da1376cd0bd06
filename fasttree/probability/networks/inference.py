"""Exact answers, by variable elimination. All weights are logarithms, so none underflows."""

import collections
import math
from collections.abc import Sequence

import numpy as np
from opt_einsum.paths import greedy

from fasttree.probability.imagined import Factor
from fasttree.probability.networks.structure import Parents
from fasttree.runtime.limits import require_memory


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
    """Multiply the factors in opt_einsum's order, summing a column out once no other has it."""
    n_uses = collections.Counter([*kept, *(j for factor in factors for j in factor.columns)])

    def multiply(chosen: list[Factor]) -> Factor:
        n_uses.subtract(j for factor in chosen for j in factor.columns)
        columns = sorted({j for factor in chosen for j in factor.columns})
        n_cells, fix = math.prod(sizes[j] for j in columns), "Ask about fewer columns, or sample."
        require_memory(24 * n_cells, "An exact answer, from {} combinations,", n_cells, fix=fix)
        product = sum((factor.along(columns) for factor in chosen), np.zeros(()))
        for axis in reversed(range(len(columns))):
            if not n_uses[columns[axis]]:
                product = np.logaddexp.reduce(product, axis)
        left = tuple(j for j in columns if n_uses[j])
        n_uses.update(left)
        return Factor(left, np.asarray(product))

    factors = [multiply([factor]) for factor in factors]
    constants = [factor for factor in factors if not factor.columns]
    factors = [factor for factor in factors if factor.columns]
    if len(factors) > 2:
        inputs: list = [frozenset(factor.columns) for factor in factors]
        for step in greedy(inputs, frozenset(kept), dict(enumerate(sizes))):  # type: ignore[arg-type]
            factors.append(multiply([factors.pop(i) for i in sorted(step, reverse=True)]))
    return multiply(constants + factors)
