"""A small node's class weights, side by side in the bits of one *amount*."""

from fasttree_kernels.jit import inlined
from fasttree_kernels.statistics.impurity import cost_from_terms, term_of
from fasttree_kernels.workspace import LEVEL_BITS, Workspace

_BITS = 9  # of each class. With more, a side could be what `cost_of` calls nearly pure.
_HEAVIEST = (1 << _BITS) - 1


@inlined
def fits_a_word(work: Workspace) -> bool:
    return work.node.weight <= _HEAVIEST and work.node.n_sums * _BITS < 64


@inlined
def amount_of_row(work: Workspace, i: int) -> int:
    entry = work.entries[work.node.start + i]
    return int(entry.weight) << _BITS * work.statistic.places[entry.label]


@inlined
def least_cost(work: Workspace, weight: int, amount: int) -> float:
    criterion = work.node.criterion
    terms = term_of(criterion, amount & _HEAVIEST) + term_of(criterion, amount >> _BITS & _HEAVIEST)
    for p in range(2, work.node.n_sums):
        terms += term_of(criterion, amount >> _BITS * p & _HEAVIEST)
    return cost_from_terms(criterion, weight & _HEAVIEST, terms)


@inlined
def gain_of_side(work: Workspace, weight: int, amount: int) -> float:
    node = work.node
    right = least_cost(work, node.weight - weight, node.amount - amount)
    return node.cost - (least_cost(work, weight, amount) + right)


@inlined
def key_of_part(work: Workspace, label: int, weight: int, amount: int, number: int) -> int:
    own = amount >> _BITS * work.statistic.places[label] & _HEAVIEST
    return number + (int(own / weight * (1 << LEVEL_BITS)) << LEVEL_BITS)
