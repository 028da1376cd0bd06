"""The grower: a state machine that takes each node through the steps below.

Three steps pass over a node's rows: COUNT, SELECT and PARTITION. Idle threads share them.
"""

import numpy as np

from fasttree_kernels.grow.layout import is_classic
from fasttree_kernels.grow.nodes import (
    branch,
    close_leaf,
    histogram_pays,
    is_leaf,
    mark_left_levels,
    open_node,
)
from fasttree_kernels.grow.partition import partition_node
from fasttree_kernels.grow.search.batches import adopt_batch, draw_batch, list_counted, start_search
from fasttree_kernels.grow.search.columns import (
    plan_opening,
    search_counted_levels,
    search_selected,
    survey,
)
from fasttree_kernels.grow.search.cuts import cutoff, reset_split
from fasttree_kernels.grow.search.winner import winning_draw
from fasttree_kernels.grow.sharing import (
    count_node,
    find_work,
    hand_over,
    select_node,
    share_partition,
)
from fasttree_kernels.grow.small.subtree import grow_subtree
from fasttree_kernels.jit import inlined, kernel
from fasttree_kernels.statistics import seam
from fasttree_kernels.statistics.histogram import subtract_histogram
from fasttree_kernels.workspace import (
    BALANCE,
    CONSTANT,
    ERROR_RATE,
    HAS_HISTOGRAM,
    LISTED,
    NO_HISTOGRAM,
    OWES_SIBLING,
    UNFINISHED,
    Workspace,
)

OPEN, BEGIN, DRAW, COUNT, SURVEY, PICK, SELECT, REFINE, CHOOSE, PARTITION, BRANCH = range(11)

# Why the grower stopped, if it did.
GO_ON, DONE, PAUSED, FULL = range(4)

CELLS_PER_CALL = 30_000_000  # about a tenth of a second, so that Ctrl-C is seen


@inlined
def _open(work: Workspace) -> int:
    open_node(work)
    seam.tally(work)
    if work.stack[work.progress.top].histogram != OWES_SIBLING:
        return BEGIN
    adopt_batch(work)
    list_counted(work)
    return COUNT


@inlined
def _leave_as_leaf(work: Workspace) -> int:
    close_leaf(work)
    return OPEN


@inlined
def _start(work: Workspace) -> int:
    start_search(work, work.settings.criterion)
    if work.stack[work.progress.top].histogram == NO_HISTOGRAM:
        return DRAW
    adopt_batch(work)
    return SURVEY


@inlined
def begin(work: Workspace) -> int:
    return _leave_as_leaf(work) if is_leaf(work) else _start(work)


@inlined
def _is_small(work: Workspace) -> bool:
    return work.node.stop - work.node.start <= work.settings.small_rows


@inlined
def _draw(work: Workspace) -> int:
    if not draw_batch(work):
        return CHOOSE
    list_counted(work)
    return COUNT if work.node.n_counted else SURVEY


@inlined
def _pay_sibling(work: Workspace) -> int:
    top = work.progress.top
    pending = work.stack[top]
    subtract_histogram(
        work, pending.histogram_width, work.histograms[top], work.histograms[top - 1]
    )
    # A much smaller child is better off with a coarser histogram of its own.
    keeps_histogram = histogram_pays(work, pending, work.settings.subtract_ratio / 2)
    pending.histogram = HAS_HISTOGRAM if keeps_histogram else NO_HISTOGRAM
    return BEGIN


@inlined
def _survey(work: Workspace) -> int:
    """Survey the batch, and queue its most promising column first: it may rule the others out."""
    node, top = work.node, work.progress.top
    if work.stack[top].histogram == OWES_SIBLING:
        return _pay_sibling(work)
    node.draw, node.next_pick, lowest = -1, node.batch_start, np.inf
    for draw in range(node.batch_start, node.n_drawn):
        layout, split = work.layouts[top, draw], work.splits[draw]
        reset_split(split, draw, layout.column)
        if layout.width > 0 and draw < node.last_useful_draw:
            survey(work, split, work.histograms[top], layout)
            bound = split.bound + split.charge * node.per_score
            if -np.inf < bound < lowest:
                node.draw, lowest = draw, bound
    return PICK


@inlined
def _needs_values(work: Workspace, draw: int) -> bool:
    """Finish a column's search if its counts suffice, and otherwise prepare to select its rows."""
    top, split = work.progress.top, work.splits[draw]
    layout = work.layouts[top, draw]
    if layout.width == CONSTANT or draw > work.node.last_useful_draw:
        return False
    if layout.width == LISTED or is_classic(work, split.column):
        return True
    if split.bound > cutoff(work, split):
        return False
    is_open = False
    if work.features[split.column].n_levels:
        search_counted_levels(work, split, work.histograms[top], layout)
    else:
        is_open = plan_opening(work, split, work.histograms[top], layout)
    split.bound = np.inf
    return is_open


@inlined
def _pick(work: Workspace) -> int:
    node = work.node
    while node.draw < 0 or not _needs_values(work, node.draw):
        if node.next_pick == node.n_drawn:
            return DRAW
        node.draw, node.next_pick = node.next_pick, node.next_pick + 1
    layout = work.layouts[work.progress.top, node.draw]
    return REFINE if layout.width > 0 and is_classic(work, layout.column) else SELECT


@inlined
def _refine(work: Workspace) -> int:
    top, draw = work.progress.top, work.node.draw
    split = work.splits[draw]
    search_selected(work, split, work.layouts[top, draw])
    work.node.draw = -1
    return PICK


@inlined
def adopt_winner(work: Workspace, draw: int) -> int:
    if draw < 0:
        return _leave_as_leaf(work)
    work.node.draw, split = draw, work.splits[draw]
    work.grown[work.progress.n_grown - 1].gain = split.gain
    if split.gain < work.settings.min_gain:
        return _leave_as_leaf(work)
    if work.features[split.column].n_levels and not work.settings.is_multiway:
        mark_left_levels(work, split, True)
    return PARTITION


@inlined
def choose_split(work: Workspace) -> int:
    if not work.node.has_split and work.node.criterion == ERROR_RATE:
        start_search(work, BALANCE)
        return DRAW
    return adopt_winner(work, winning_draw(work))


@inlined
def decide(work: Workspace, step: int) -> int:
    """One of the steps that need no rows: BEGIN, DRAW, SURVEY, PICK or CHOOSE. Return the next."""
    if step == PICK:
        return _pick(work)
    if step == BEGIN:
        return begin(work)
    if step == DRAW:
        return _draw(work)
    return _survey(work) if step == SURVEY else choose_split(work)


@inlined
def take_step(work: Workspace, step: int) -> int:
    """Any step but REFINE, PARTITION and BRANCH. Return the next."""
    if step == SELECT:
        select_node(work)
        return REFINE
    if step == OPEN:
        return _open(work)
    if step == COUNT:
        count_node(work)
        return SURVEY
    return decide(work, step)


@inlined
def _is_full(work: Workspace) -> bool:
    room = len(work.details) - work.progress.n_details
    needed = len(work.levels) + len(work.channels)
    return work.progress.n_grown == len(work.grown) or room < needed


@inlined
def reason_to_stop(work: Workspace, roots: np.ndarray) -> int:
    """Before each step. It takes work where the stack has run empty, and gives some to the idle."""
    progress, node, step = work.progress, work.node, work.progress.step
    if step in (COUNT, SELECT, PARTITION):
        if progress.n_cells > CELLS_PER_CALL:
            progress.n_cells = 0
            return PAUSED
        n_cells = (node.stop - node.start) * (node.n_counted if step == COUNT else 4)
        progress.n_cells += n_cells + node.n_sums * (100 * node.n_counted if step == COUNT else 10)
    elif step == OPEN:
        if progress.top < progress.bottom and not find_work(work, roots):
            return PAUSED if work.counters[UNFINISHED] else DONE
        if _is_full(work):
            return FULL
    elif step == BEGIN:
        hand_over(work)
    return GO_ON


@kernel
def grow(work: Workspace, roots: np.ndarray) -> int:
    """Grow a subtree from each root, with all threads that call it. Return why it stopped."""
    progress = work.progress
    while True:
        reason, step = reason_to_stop(work, roots), progress.step
        if reason != GO_ON:
            return reason
        if step == REFINE:
            progress.step = _refine(work)
        elif step == BEGIN and _is_small(work) and not is_leaf(work) and grow_subtree(work):
            progress.step = OPEN
        elif step == PARTITION:
            if not share_partition(work):
                partition_node(work)
            progress.step = BRANCH
        elif step == BRANCH:
            branch(work)
            progress.step = OPEN
        else:
            progress.step = take_step(work, step)
