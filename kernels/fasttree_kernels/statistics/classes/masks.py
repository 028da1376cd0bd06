"""Class weights of rows that are bits. They are counted, in a mask for each bit of the weights."""

import numpy as np

from fasttree_kernels.jit import inlined
from fasttree_kernels.jit.bits import count_ones
from fasttree_kernels.statistics.impurity import small_n_log_n
from fasttree_kernels.workspace import ENTROPY, LEVEL_BITS, Workspace

_HEAVIEST = 7  # a bootstrap draws one row in 100,000 more often


@inlined
def mask_entries(work: Workspace) -> bool:
    node, starts, masks = work.node, work.statistic.starts, work.statistic.masks
    for p in range(node.n_sums):
        ones = twos = fours = 0
        for i in range(starts[p], starts[p + 1]):
            weight, bit = int(work.entries[i].weight), i - node.start
            if weight > _HEAVIEST:
                return False
            ones, twos = ones | (weight & 1) << bit, twos | (weight >> 1 & 1) << bit
            fours |= weight >> 2 << bit
        own = masks[work.channels[p]]
        own[0], own[1], own[2] = ones, twos, fours
    return True


@inlined
def _weigh(work: Workspace, label: int, mask: int) -> int:
    own: np.ndarray = work.statistic.masks[label]
    if work.settings.unit_weights:
        return count_ones(mask & own[0])
    return count_ones(mask & own[0]) + 2 * count_ones(mask & own[1]) + 4 * count_ones(mask & own[2])


@inlined
def _term(work: Workspace, weight: int) -> float:
    return small_n_log_n(weight) if work.node.criterion == ENTROPY else float(weight * weight)


@inlined
def _cost(work: Workspace, weight: int, terms: float) -> float:
    """As `cost_of` has it, to the bit."""
    return (
        small_n_log_n(weight) - terms if work.node.criterion == ENTROPY else weight - terms / weight
    )


@inlined
def add_mask(
    work: Workspace, left: int, added: int, sums: tuple[int, int]
) -> tuple[tuple[int, int], float]:
    node, first, second = work.node, work.channels[0], work.channels[1]
    a, b = _weigh(work, first, left), _weigh(work, second, left)
    weight, left_terms = a + b, _term(work, a) + _term(work, b)
    right_terms = _term(work, work.totals[first] - a) + _term(work, work.totals[second] - b)
    for p in range(2, node.n_sums):
        own = _weigh(work, work.channels[p], left)
        weight, left_terms = weight + own, left_terms + _term(work, own)
        right_terms += _term(work, work.totals[work.channels[p]] - own)
    cost = _cost(work, weight, left_terms) + _cost(work, node.weight - weight, right_terms)
    return (weight, 0), node.cost - cost


@inlined
def key_of_mask(work: Workspace, label: int, mask: int, number: int) -> int:
    weight = 0
    for other in work.channels[: work.node.n_sums]:
        weight += _weigh(work, other, mask)
    return number + (int(_weigh(work, label, mask) / weight * (1 << LEVEL_BITS)) << LEVEL_BITS)
