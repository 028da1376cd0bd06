"""One branch per level."""

from typing import Any

from fasttree_kernels.grow.classic.frontier import Frontier
from fasttree_kernels.grow.search.cuts import accept
from fasttree_kernels.jit import helper, inlined
from fasttree_kernels.statistics.impurity import cost_of, n_log_n, to_score
from fasttree_kernels.workspace import BALANCE, CELLS, ERROR_RATE, Workspace


@inlined
def _group_cells(work: Workspace, frontier: Frontier, n_cells: int, n_present: int) -> None:
    """Write the cells' weights to key buffer 0, each level's in its branch's range."""
    cells, cell_levels, branches = work.items[CELLS], work.keys[CELLS], frontier.branches
    for b in range(n_present):
        work.level_keys[work.levels[b]] = b
        branches[b].weight = branches[b].rows = branches[b].stop = 0
    for i in range(n_cells):
        branches[work.level_keys[cell_levels[i]]].stop += 1
    start = 0
    for b in range(n_present):
        size, branches[b].start, branches[b].stop = branches[b].stop, start, start
        start += size
    for i in range(n_cells):
        branch = branches[work.level_keys[cell_levels[i]]]
        work.keys[0, branch.stop] = cells[i].weight
        branch.stop += 1
        branch.weight += cells[i].weight
        branch.rows += cells[i].rows


@helper
def offer_multiway(
    work: Workspace, frontier: Frontier, split: Any, n_cells: int, n_present: int
) -> None:
    node, settings = work.node, work.settings
    _group_cells(work, frontier, n_cells, n_present)
    cost, terms, n_large = 0.0, 0.0, 0
    for branch in frontier.branches[:n_present]:
        is_heavy = branch.weight >= settings.min_side_weight
        n_large += is_heavy and branch.rows >= settings.min_side_rows
        cost += cost_of(node.criterion, work.keys[0, branch.start : branch.stop])
        terms += n_log_n(branch.weight)
    gain = 0.0 if node.criterion == BALANCE else max(node.cost - cost, 0.0)
    score = to_score(node, gain * node.per_weight)
    is_valid = n_large >= (2 if settings.by_c45 else max(n_present, 2))
    if is_valid and (score > 0 or node.criterion != ERROR_RATE):
        split.branch_terms = terms
        accept(work, split, score, gain)
