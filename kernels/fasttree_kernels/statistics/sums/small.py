"""A small node's sums, for the squared error of one output."""

from fasttree_kernels.jit import inlined
from fasttree_kernels.statistics.sums.cells import key_of_mean
from fasttree_kernels.statistics.sums.costs import squared_gain
from fasttree_kernels.workspace import Workspace


@inlined
def fits_a_word(work: Workspace) -> bool:
    return work.settings.is_light


@inlined
def amount_of_row(work: Workspace, i: int) -> int:
    return work.statistic.amounts[0, len(work.levels) + i]


@inlined
def least_cost(work: Workspace, weight: int, amount: int) -> float:
    return 0.0


@inlined
def gain_of_side(work: Workspace, weight: int, amount: int) -> float:
    return squared_gain(work, 0, weight, amount)


@inlined
def key_of_part(work: Workspace, k: int, weight: int, amount: int, number: int) -> int:
    return key_of_mean(work, k, number, amount / weight)
