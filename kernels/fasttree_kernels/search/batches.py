"""Which columns a node searches, and in what batches: as many as it needs and its table holds."""

import numpy as np

from fasttree_kernels.draws import below
from fasttree_kernels.histogram import is_constant, lay_out, padded, resolution
from fasttree_kernels.impurity import cost_of
from fasttree_kernels.jit import helper, inlined
from fasttree_kernels.search.columns import single_margin
from fasttree_kernels.workspace import (
    BALANCE,
    COLUMN_ROOM,
    HAS_TABLE,
    NO_TABLE,
    Workspace,
)

_NO_RANK = -(2**62)


@helper
def start_search(work: Workspace, criterion: int) -> None:
    node, weights = work.node, work.sides[0, : work.node.n_classes]
    for p in range(len(weights)):
        weights[p] = work.totals[work.planes[p]]
    node.criterion, node.per_weight = criterion, 1 / node.weight
    node.cost = float(node.weight) if criterion == BALANCE else cost_of(criterion, weights)
    node.cost_share = node.cost * node.per_weight
    # In float32, too many cuts of a large or nearly pure node would look like the best.
    node.margin = single_margin(node.n_classes)
    is_large = node.stop - node.start > work.settings.precise_rows
    node.is_precise = is_large or node.cost_share < 100 * node.margin
    if node.is_precise:
        node.margin *= 1e-5
    if work.settings.shuffles_columns:
        _restore_order(work.order, node.cursor)
    node.has_split, node.best_rank, node.last_useful_draw = False, _NO_RANK, len(work.order)
    node.cursor = node.batch_start = node.n_drawn = node.n_varied = 0


@inlined
def _restore_order(order: np.ndarray, n_shuffled: int) -> None:
    for i in range(n_shuffled):
        if order[i] >= n_shuffled:
            order[order[i]] = order[i]
        order[i] = i


@inlined
def _next_column(work: Workspace) -> int:
    """One step of a Fisher-Yates shuffle, or the next column in order."""
    node, order, here = work.node, work.order, work.node.cursor
    if work.settings.shuffles_columns:
        other = here + below(node.seed, 2 + here, len(order) - here)  # 0 and 1 seed the children
        order[here], order[other] = order[other], order[here]
    node.cursor = here + 1
    return order[here]


@inlined
def _columns_wanted(work: Workspace) -> int:
    node, ranges = work.node, work.ranges[work.progress.top]
    for draw in range(node.batch_start, node.n_drawn):
        node.n_varied += not is_constant(ranges[work.splits[draw].column])
    quota = 0 if node.criterion == BALANCE else work.settings.max_features
    return max(quota - node.n_varied, 0 if node.has_split else 1)


@helper
def draw_batch(work: Workspace) -> bool:
    """Lay out the next columns in the node's table. Return False when the search is over."""
    node, top, n_columns = work.node, work.progress.top, len(work.order)
    if node.cursor == n_columns or node.last_useful_draw < node.n_drawn:
        return False
    wanted, n_cuts, width = _columns_wanted(work), resolution(work, node.stop - node.start), 0
    first = node.batch_start = node.n_drawn
    room = work.tables.shape[2] - COLUMN_ROOM
    while node.cursor < n_columns and node.n_drawn - first < wanted and width <= room:
        column = _next_column(work)
        if not is_constant(work.ranges[top, column]):
            layout = work.layouts[top, node.n_drawn]
            lay_out(work, column, work.ranges[top, column], n_cuts, width, layout)
            width += padded(layout.width)
            node.n_drawn += 1
    if node.n_drawn == first:
        return False
    pending = work.stack[top]
    serves_children = first == 0 and node.cursor == n_columns and width > 0
    pending.table = (
        HAS_TABLE if serves_children and not work.settings.shuffles_columns else NO_TABLE
    )
    pending.n_laid_out, pending.table_width = node.n_drawn, width
    return True


@inlined
def adopt_batch(work: Workspace) -> None:
    """Take the table that the node got from its parent as its only batch."""
    node = work.node
    node.batch_start, node.n_drawn = 0, work.stack[work.progress.top].n_laid_out
    node.cursor = len(work.order)


@helper
def list_counted(work: Workspace) -> None:
    node, top, n = work.node, work.progress.top, 0
    for layout in work.layouts[top, node.batch_start : node.n_drawn]:
        if layout.width and not is_constant(work.ranges[top, layout.column]):
            work.counted[n] = layout
            n += 1
    node.n_counted = n
