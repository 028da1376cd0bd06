"""Which columns a node searches, and in what batches: as many as it needs and has room for."""

from fasttree_kernels.data.draws import below
from fasttree_kernels.grow.layout import find_ranges, lay_out, may_vary, resolution
from fasttree_kernels.jit import helper, inlined
from fasttree_kernels.statistics import seam
from fasttree_kernels.statistics.histogram import padded
from fasttree_kernels.statistics.impurity import SCORE_UNITS, power_above
from fasttree_kernels.workspace import (
    BALANCE,
    COLUMN_ROOM,
    CONSTANT,
    ENTROPY,
    HAS_HISTOGRAM,
    NO_HISTOGRAM,
    Workspace,
)

NO_RANK = -(2**62)


@inlined
def _score_unit(criterion: int, cost_share: float) -> float:
    """It falls with the cost, or all gains of a nearly pure node would get one score."""
    unit = min(power_above(4 * cost_share), 1.0)
    # Without a logarithm, the gains of such a node are as small as the square of its cost.
    return unit if criterion == ENTROPY else unit * min(max(unit * 2.0**14, 2.0**-24), 1.0)


@helper
def price_node(work: Workspace) -> None:
    """Set the node's cost from its totals, and how precisely to screen and to score its cuts."""
    node = work.node
    node.per_weight = 1 / node.weight
    seam.price(work)
    node.cost_share = node.cost * node.per_cost
    unit = 1.0 if work.settings.by_c45 else _score_unit(node.criterion, node.cost_share)
    node.per_share, node.per_score = SCORE_UNITS / unit, unit / SCORE_UNITS
    # In float32, too many cuts of a large or nearly pure node would look like the best.
    is_large = node.stop - node.start > work.settings.precise_rows
    node.is_precise |= is_large or node.cost_share < 100 * node.single_margin
    node.margin = node.single_margin * (1e-5 if node.is_precise else 1.0)


@inlined
def start_search(work: Workspace, criterion: int) -> None:
    node = work.node
    node.criterion = criterion
    price_node(work)
    if work.settings.shuffles_columns:
        for i in range(node.cursor):  # undo the last node's shuffle
            work.order[work.swapped[i]] = work.swapped[i]
    node.has_split, node.best_rank, node.last_useful_draw = False, NO_RANK, len(work.order)
    node.cursor = node.batch_start = node.n_chosen = node.n_drawn = node.n_varied = 0


@inlined
def column_at(work: Workspace, cursor: int) -> int:
    """The node's next column: in order, or by a step of a Fisher-Yates shuffle."""
    if not work.settings.shuffles_columns:
        return cursor
    order = work.order
    other = cursor + below(work.node.seed, 2 + cursor, len(order) - cursor)  # 0 and 1 seed children
    column, order[other], work.swapped[cursor] = order[other], order[cursor], other
    return column


@helper
def draw_columns(work: Workspace, wanted: int) -> None:
    """Add columns that may vary."""
    node, order, drawn = work.node, work.order, work.drawn
    cursor, n_drawn, stop = node.cursor, node.n_chosen, node.n_drawn + wanted
    while cursor < len(order) and n_drawn < stop:
        drawn[n_drawn] = column = column_at(work, cursor)
        cursor, n_drawn = cursor + 1, n_drawn + may_vary(work, column)
    node.cursor, node.n_chosen = cursor, n_drawn


@inlined
def _columns_wanted(work: Workspace) -> int:
    node = work.node
    for draw in range(node.batch_start, node.n_drawn):
        node.n_varied += work.layouts[work.progress.top, draw].width != CONSTANT
    quota = 0 if node.criterion == BALANCE else work.settings.max_features
    return max(quota - node.n_varied, 0 if node.has_split else 1)


@inlined
def _is_exhausted(work: Workspace) -> bool:
    return work.node.cursor == len(work.order) and work.node.n_drawn == work.node.n_chosen


@helper
def draw_batch(work: Workspace) -> bool:
    """Lay out the next columns in the node's histogram. Return False when the search is over."""
    node, top = work.node, work.progress.top
    if _is_exhausted(work) or node.last_useful_draw < node.n_drawn:
        return False
    wanted = _columns_wanted(work)
    if wanted == 0:
        return False
    if node.cursor == 0:
        find_ranges(work)
    draw_columns(work, wanted)
    node.batch_start = first = draw = node.n_drawn
    n_cuts, width = resolution(work, node.stop - node.start), 0
    while (
        draw < min(node.n_chosen, first + wanted)
        and width <= work.histograms.shape[2] - COLUMN_ROOM
    ):
        layout = work.layouts[top, draw]
        lay_out(work, work.drawn[draw], n_cuts, width, layout)
        draw, width = draw + 1, width + padded(layout.width)
    node.n_drawn, pending = draw, work.stack[top]
    is_whole = first == 0 and width > 0 and _is_exhausted(work)
    pending.histogram = (
        HAS_HISTOGRAM if is_whole and not work.settings.shuffles_columns else NO_HISTOGRAM
    )
    pending.n_laid_out, pending.histogram_width = draw, width
    return draw > first


@inlined
def adopt_batch(work: Workspace) -> None:
    """Take the histogram that the node got from its parent as its only batch."""
    node = work.node
    node.n_drawn = node.n_chosen = work.stack[work.progress.top].n_laid_out
    node.batch_start, node.cursor, node.has_tight_ranges = 0, len(work.order), False


@helper
def list_counted(work: Workspace) -> None:
    node, top, n = work.node, work.progress.top, 0
    for draw in range(node.batch_start, node.n_drawn):
        work.counted[n] = work.layouts[top, draw]
        n += work.layouts[top, draw].width > 0
    node.n_counted = n
