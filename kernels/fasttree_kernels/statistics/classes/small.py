"""A small node's class weights, side by side in the bits of one *amount*."""

from fasttree_kernels.jit import inlined
from fasttree_kernels.statistics.impurity import cost_from_terms, term_of
from fasttree_kernels.workspace import LEVEL_BITS, Workspace

_HEAVIEST = 511  # a heavier side could be what `cost_of` calls nearly pure


@inlined
def fits_a_word(work: Workspace) -> bool:
    node, heaviest = work.node, 0
    for label in work.channels[: node.n_sums]:
        heaviest = max(heaviest, work.totals[label])
    node.class_bits = 63 // node.n_sums
    return node.weight <= _HEAVIEST and heaviest >> node.class_bits == 0


@inlined
def amount_of_row(work: Workspace, i: int) -> int:
    entry = work.entries[work.node.start + i]
    return int(entry.weight) << work.node.class_bits * work.statistic.places[entry.label]


@inlined
def _class_weight(work: Workspace, amount: int, shift: int) -> int:
    return amount >> shift & ((1 << work.node.class_bits) - 1 & _HEAVIEST)


@inlined
def _term(work: Workspace, amount: int, shift: int) -> float:
    return term_of(work.node.criterion, _class_weight(work, amount, shift))


@inlined
def _costs(work: Workspace, weight: int, amount: int) -> tuple[float, float]:
    """Of these rows, and of the node's others."""
    node, rest, bits = work.node, work.node.amount - amount, work.node.class_bits
    left = _term(work, amount, 0) + _term(work, amount, bits)
    right, shift = _term(work, rest, 0) + _term(work, rest, bits), 2 * bits
    while shift < node.n_sums * bits:
        left, right = left + _term(work, amount, shift), right + _term(work, rest, shift)
        shift += bits
    left = cost_from_terms(node.criterion, weight & _HEAVIEST, left)
    return left, cost_from_terms(node.criterion, (node.weight - weight) & _HEAVIEST, right)


@inlined
def least_cost(work: Workspace, weight: int, amount: int) -> float:
    return _costs(work, weight, amount)[0]


@inlined
def gain_of_side(work: Workspace, weight: int, amount: int) -> float:
    left, right = _costs(work, weight, amount)
    return work.node.cost - (left + right)


@inlined
def key_of_part(work: Workspace, label: int, weight: int, amount: int, number: int) -> int:
    own = _class_weight(work, amount, work.node.class_bits * work.statistic.places[label])
    return number + (int(own / weight * (1 << LEVEL_BITS)) << LEVEL_BITS)
