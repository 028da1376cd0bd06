"""Sums over rows that are bits, for the squared error of one output."""

from fasttree_kernels.jit import inlined
from fasttree_kernels.jit.bits import count_ones
from fasttree_kernels.statistics.sums.cells import key_of_mean
from fasttree_kernels.statistics.sums.costs import squared_gain
from fasttree_kernels.workspace import Workspace


@inlined
def mask_entries(work: Workspace) -> bool:
    return work.settings.is_light  # or a score could leave no bits for its cut's number


@inlined
def _add(work: Workspace, mask: int, weight: int, amount: int) -> tuple[int, int]:
    rows, amounts = work.small.node.rows, work.statistic.amounts[0, len(work.levels) :]
    while True:
        place = count_ones(rows & (mask - 1) & ~mask)  # of its lowest row, in the node
        weight += work.entries[work.node.start + place].weight
        amount, mask = amount + amounts[place], mask & (mask - 1)
        if mask == 0:
            return weight, amount


@inlined
def add_mask(
    work: Workspace, left: int, added: int, sums: tuple[int, int]
) -> tuple[tuple[int, int], float]:
    weight, amount = _add(work, added, sums[0], sums[1])
    return (weight, amount), squared_gain(work, 0, weight, amount)


@inlined
def key_of_mask(work: Workspace, k: int, mask: int, number: int) -> int:
    weight, amount = _add(work, mask, 0, 0)
    return key_of_mean(work, k, number, amount / weight)
