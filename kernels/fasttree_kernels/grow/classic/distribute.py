"""Writing a split node's entries to its children, in the next depth's array."""

from typing import Any

import numpy as np

from fasttree_kernels.data.columns import LARGEST, MISSING
from fasttree_kernels.data.draws import mix
from fasttree_kernels.grow.classic.frontier import Frontier
from fasttree_kernels.grow.classic.known import fill_missing, sort_known
from fasttree_kernels.grow.nodes import add_details, write_split
from fasttree_kernels.grow.partition import read_column, sides_of_keys
from fasttree_kernels.jit import helper, inlined
from fasttree_kernels.workspace import FIRST_ITEM, FRACTIONAL, LEARN, NO_HISTOGRAM, Workspace

_EVERY_BRANCH = -1


@inlined
def _list_levels(work: Workspace, frontier: Frontier, n_levels: int) -> tuple[int, int]:
    """Write the levels that get a branch. Return the number of branches, and of those levels."""
    if work.settings.by_c45 and n_levels <= frontier.state.few_levels:
        for number in range(n_levels):
            work.levels[number] = number
        return n_levels, n_levels
    # A small node of a column with many levels has no time to look at them all.
    buffer, n_known = sort_known(work)
    keys, n_listed = work.keys[buffer], 0
    for i in range(n_known):
        work.levels[n_listed] = keys[i]
        n_listed += i + 1 == n_known or keys[i + 1] != keys[i]
    has_missing = n_known < work.node.stop - work.node.start
    return n_listed + (has_missing and work.settings.missing == LEARN), n_listed


@inlined
def _find_branches(work: Workspace, frontier: Frontier, split: Any) -> tuple[int, int]:
    """Write each entry's branch to key buffer 0, and then the most common value's, if that matters.

    Return the number of branches, and of levels in `work.levels` if the split is multiway.
    """
    node, n, treatment = work.node, work.node.stop - work.node.start, work.settings.missing
    keys, branch_of = work.keys[1, FIRST_ITEM:], work.keys[0]
    for i in range(n):
        keys[i] = work.entries[node.start + i].row
    read_column(work, split.column, keys[:n])
    keys[n] = fill_missing(work) if treatment not in (LEARN, FRACTIONAL) else keys[0]
    n_levels, n_branches, n_listed = work.features[split.column].n_levels, 2, 0
    if n_levels and work.settings.is_multiway:
        n_branches, n_listed = _list_levels(work, frontier, n_levels)
        for number in range(n_listed):
            work.level_keys[work.levels[number]] = number
        for i in range(n + 1):
            branch_of[i] = n_listed if keys[i] == MISSING else work.level_keys[keys[i]]
    else:
        for i in range(n + 1):
            branch_of[i] = keys[i]
        node.low, node.high = sides_of_keys(work, branch_of, n + 1, (MISSING, LARGEST))
        for i in range(n + 1):
            branch_of[i] = 1 - branch_of[i]
    for i in range(n if treatment == FRACTIONAL else 0):
        if keys[i] == MISSING:
            branch_of[i] = _EVERY_BRANCH
    return n_branches, n_listed


@inlined
def _place_branches(work: Workspace, frontier: Frontier, branches: np.ndarray) -> tuple[int, int]:
    """Weigh the branches and give each its range. Return the known weight, and the ranges' end."""
    for branch in branches:
        branch.weight = branch.rows = 0
    known = n_divided = 0
    for i in range(work.node.stop - work.node.start):
        number, weight = work.keys[0, i], work.entries[work.node.start + i].weight
        if number == _EVERY_BRANCH:
            n_divided += 1
        else:
            branches[number].weight += weight
            branches[number].rows += 1
            known += weight
    end = frontier.state.n_entries
    for branch in branches:
        branch.start = branch.stop = end
        end += branch.rows + n_divided if branch.rows else 1  # starts must differ, to order nodes
    return known, end


@inlined
def _divide(frontier: Frontier, entry: Any, branches: np.ndarray, known: int) -> None:
    """Rounding the running sum makes the parts add up to the whole."""
    passed = given = 0
    for branch in branches:
        passed += branch.weight
        part = int(entry.weight * (passed / known)) - given
        if part:
            frontier.entries[branch.stop] = entry
            frontier.entries[branch.stop].weight = part
            branch.stop, given = branch.stop + 1, given + part


@inlined
def _write_node(work: Workspace, split: Any, branches: np.ndarray, n_listed: int) -> None:
    grown, treatment = work.grown[work.progress.n_grown - 1], work.settings.missing
    if n_listed:
        first = add_details(work, len(branches), n_listed)
        for i in range(n_listed):
            work.details[first + i].number = work.levels[i]
        grown.column, grown.low, grown.high = split.column, 0, 0
    else:
        write_split(work, split)
    if treatment not in (LEARN, FRACTIONAL):
        grown.missing_branch = work.keys[0, work.node.stop - work.node.start]
    elif 0 < n_listed < len(branches):
        grown.missing_branch = n_listed
    elif n_listed or treatment == FRACTIONAL:
        grown.missing_branch = 0
        for number in range(len(branches)):
            if branches[number].weight > branches[grown.missing_branch].weight:
                grown.missing_branch = number


@helper
def distribute(work: Workspace, frontier: Frontier) -> bool:
    """Close the node with its children. Return False, with nothing done, if they do not fit."""
    node, state, split = work.node, frontier.state, work.splits[work.node.draw]
    n_branches, n_listed = _find_branches(work, frontier, split)
    branches = frontier.branches[:n_branches]
    known, state.room_needed = _place_branches(work, frontier, branches)
    n_children = state.n_children + n_branches
    if state.room_needed > len(frontier.entries) or n_children > len(frontier.children):
        return False
    for i in range(node.stop - node.start):
        entry, number = work.entries[node.start + i], work.keys[0, i]
        if number == _EVERY_BRANCH:
            _divide(frontier, entry, branches, known)
        else:
            frontier.entries[branches[number].stop] = entry
            branches[number].stop += 1
    _write_node(work, split, branches, n_listed)
    for number in range(n_branches):
        child, branch = frontier.children[state.n_children + number], branches[number]
        child.start, child.stop, child.histogram = branch.start, branch.stop, NO_HISTOGRAM
        child.depth, child.seed = work.stack[work.progress.top].depth + 1, mix(node.seed, number)
    state.n_entries, state.n_children = state.room_needed, n_children
    work.progress.top -= 1
    return True
