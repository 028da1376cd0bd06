"""All that the grower asks of a statistic. The class of `work.statistic` picks each answer.

The choice is made at compile time, so one statistic pays nothing for another.
"""

from collections.abc import Callable
from operator import attrgetter
from typing import Any

from fasttree_kernels.jit.variants import variants
from fasttree_kernels.statistics import classes, medians, sums
from fasttree_kernels.workspace import ClassScratch, MedianScratch, SumScratch


def _ask(name: str) -> Callable[..., Any]:
    find = attrgetter(name)
    answers = {ClassScratch: find(classes), SumScratch: find(sums)}
    answers[MedianScratch] = getattr(medians, name.partition(".")[2], answers[SumScratch])
    return variants("statistic", answers)


tally = _ask("counting.tally")  # list and total the node's channels, and tell whether it is pure
count_tile = _ask("counting.count_tile")  # some columns of a histogram, from some entries
label_item = _ask("counting.label_item")  # note what its entry adds, beside the weight
add_item = _ask("counting.add_item")  # to a histogram, at its position
accumulate_sums = _ask("counting.accumulate_sums")  # from sums at a position to sums up to it
add_within_limits = _ask("counting.add_within_limits")  # fill 16 positions by comparing keys
summarise = _ask("counting.summarise")  # write what the tree keeps of every node
write_leaf = _ask("counting.write_leaf")  # return the number of its details

price = _ask("costs.price")  # set the node's cost, and how wrong the screen can be
gain_of_cut = _ask("costs.gain_of_cut")  # exactly
costs_and_bounds = _ask("costs.costs_and_bounds")  # of 16 cuts, and under those between
costs_of_levels = _ask("costs.costs_of_levels")  # of 16 levels, each in a branch alone

cells_from_histogram = _ask("cells.cells_from_histogram")  # return how many, and the levels present
cells_from_keys = _ask("cells.cells_from_keys")  # the same, from each entry's key
cost_of_cells = _ask("cells.cost_of_cells")  # a share that no two groups of them can beat
n_orderings = _ask("cells.n_orderings")  # of the levels: the channels that are worth trying
priority = _ask("cells.priority")  # of a channel among those
order_levels = _ask("cells.order_levels")  # give them keys by one channel
charge = _ask("cells.charge")  # the share that noise would gain from so many bits of choice
n_copies = _ask("cells.n_copies")  # the node's observations, where weights count copies

fits_a_word = _ask("small.fits_a_word")  # whether one amount can stand for any rows of the node
amount_of_row = _ask("small.amount_of_row")  # the node's ith
least_cost = _ask("small.least_cost")  # of the rows with this weight and amount, from below
gain_of_side = _ask("small.gain_of_side")  # exactly, of the cut that sets such rows apart
key_of_part = _ask("small.key_of_part")  # as `order_levels` gives it to a level of such rows
