"""How a tree's threads share its work: as whole subtrees, or else as passes over a node's rows.

Each thread leads on a board of its own, and one that has no subtree does the others' tasks.
"""

import numpy as np

from fasttree_kernels.data.columns import LARGEST, MISSING
from fasttree_kernels.grow.counting import count_bins
from fasttree_kernels.grow.partition import partition
from fasttree_kernels.grow.search.columns import select_items
from fasttree_kernels.jit import atomics, crew, helper, inlined, lanes
from fasttree_kernels.jit.hints import keep_apart, keep_small
from fasttree_kernels.jit.lanes import WIDTH
from fasttree_kernels.jit.native import copy_records
from fasttree_kernels.jit.structs import address_of_bundle, bundle_at
from fasttree_kernels.workspace import (
    FIRST_ITEM,
    HAS_HISTOGRAM,
    IDLE,
    NEXT_ROOT,
    SELECTED,
    UNFINISHED,
    Workspace,
)

_COUNT, _SELECT, _PARTITION, _ADOPT = range(4)
_LEADER, _TURNS, _MERGED = range(crew.OWN, crew.OWN + 3)

_CELLS_PER_MOVE = 4  # counted cells that take as long as selecting or partitioning a row
_OFFER_SPINS = 200  # after which the idle threads are taken to be asleep
# After these an idle thread returns, so that Ctrl-C and failures are seen.
_IDLE_SPINS, _PASSES_PER_CALL = crew.AWAKE + 300, 16


@inlined
def _own_board(work: Workspace) -> np.ndarray:
    return work.boards[work.progress.thread]


@inlined
def _first_entry(work: Workspace, task: int, n_tasks: int) -> int:
    return work.node.start + (work.node.stop - work.node.start) * task // n_tasks


@inlined
def _count_part(work: Workspace, leader: Workspace, start: int, stop: int) -> None:
    """In the histogram above this thread's stack, empty or not. Parts are merged one by one."""
    board, top = leader.boards[leader.progress.thread], leader.progress.top
    part, whole = work.histograms[work.progress.top + 1], leader.histograms[top]
    count_bins(leader, start, stop, part, work)
    turn = atomics.add(board, _TURNS, 1)
    crew.wait(board, _MERGED, turn)
    for channel in leader.channels[: leader.node.n_channels]:
        for at in range(0, leader.stack[top].histogram_width, WIDTH):
            sums = lanes.load(part, channel, at)
            lanes.store(sums + lanes.load(whole, channel, at) if turn else sums, whole, channel, at)
    atomics.add(board, _MERGED, 1)


@inlined
def _adopt_oldest(work: Workspace, leader: Workspace) -> None:
    """Move the node at the bottom of the leader's stack to this thread's, with its histogram."""
    place = leader.progress.bottom
    work.stack[0] = pending = leader.stack[place]
    if pending.histogram == HAS_HISTOGRAM:
        copy_records(leader.layouts[place][: pending.n_laid_out], work.layouts[0])
        for channel in range(work.histograms.shape[1]):
            counts = leader.histograms[place, channel][: pending.histogram_width]
            copy_records(counts, work.histograms[0, channel])
    leader.progress.bottom, work.progress.bottom, work.progress.top = place + 1, 0, 0
    atomics.add(work.counters, UNFINISHED, 1)
    atomics.add(work.counters, IDLE, -1)


@helper
def _do_tasks(work: Workspace, board: np.ndarray, notice: int) -> bool:
    """Return whether any was left."""
    keep_small()
    step, n_tasks = crew.step_of(notice), crew.n_tasks_of(notice)
    task = crew.claim(board, notice, 0)
    has_task = task >= 0
    while task >= 0:
        leader, at = bundle_at(board[_LEADER], work), crew.result_at(task)
        start, stop = _first_entry(leader, task, n_tasks), _first_entry(leader, task + 1, n_tasks)
        if step == _COUNT:
            _count_part(work, leader, start, stop)
        elif step == _SELECT:
            board[at] = select_items(leader, start, stop)
        elif step == _PARTITION:
            board[at], board[at + 1], board[at + 2] = partition(leader, start, stop, work.block)
        else:
            _adopt_oldest(work, leader)
        crew.finish_task(board)
        task = crew.claim(board, notice, task + 1)
    return has_task


@inlined
def _announce(work: Workspace, step: int, n_tasks: int) -> int:
    board = _own_board(work)
    board[_LEADER], board[_TURNS], board[_MERGED] = address_of_bundle(work), 0, 0
    return crew.announce(board, step, n_tasks)


@helper
def _share(work: Workspace, step: int, n_cells: int) -> int:
    """Do a pass with the idle threads, and return its number of tasks; or 0 if it is not to be."""
    keep_apart()
    n_tasks = min(1 + atomics.read(work.counters, IDLE), n_cells // work.settings.shared_cells)
    if n_tasks < 2:
        return 0
    _do_tasks(work, _own_board(work), _announce(work, step, n_tasks))
    crew.wait_until_done(_own_board(work))
    return n_tasks


@inlined
def _n_tasks_done(work: Workspace, step: int, n_cells: int) -> int:
    return _share(work, step, n_cells) if n_cells >= 2 * work.settings.shared_cells else 0


@inlined
def count_node(work: Workspace) -> None:
    node, top = work.node, work.progress.top
    merging = 2 * work.stack[top].histogram_width * node.n_channels
    if not _n_tasks_done(work, _COUNT, max((node.stop - node.start) * node.n_counted - merging, 2)):
        count_bins(work, node.start, node.stop, work.histograms[top], work)


@inlined
def select_node(work: Workspace) -> None:
    node = work.node
    n_tasks = _n_tasks_done(work, _SELECT, (node.stop - node.start) * _CELLS_PER_MOVE)
    node.n_items = 0 if n_tasks else select_items(work, node.start, node.stop)
    items, keys = work.items[SELECTED, FIRST_ITEM:], work.keys[SELECTED, FIRST_ITEM:]
    for task in range(n_tasks):
        first = _first_entry(work, task, n_tasks) - node.start
        n_items = _own_board(work)[crew.result_at(task)]
        copy_records(items[first : first + n_items], items[node.n_items :])
        copy_records(keys[first : first + n_items], keys[node.n_items :])
        node.n_items += n_items


@helper
def _join_sides(work: Workspace, n_tasks: int) -> None:
    keep_small()
    node, board, entries, end = work.node, _own_board(work), work.entries, work.node.start
    node.low, node.high = MISSING, LARGEST
    for task in range(n_tasks):
        start, at = _first_entry(work, task, n_tasks), crew.result_at(task)
        copy_records(entries[start : start + board[at]], entries[end:])
        node.low, node.high = max(node.low, board[at + 1]), min(node.high, board[at + 2])
        end += board[at]
    node.n_left = end - node.start
    for task in range(n_tasks):
        start = _first_entry(work, task, n_tasks)
        n_right = _first_entry(work, task + 1, n_tasks) - start - board[crew.result_at(task)]
        copy_records(work.spare[start - node.start :][:n_right], entries[end:])
        end += n_right


@inlined
def share_partition(work: Workspace) -> bool:
    """Return False, with nothing done, if the node is better partitioned alone."""
    n_tasks = _n_tasks_done(work, _PARTITION, (work.node.stop - work.node.start) * _CELLS_PER_MOVE)
    if n_tasks:
        _join_sides(work, n_tasks)
    return n_tasks > 0


@inlined
def _is_worth_a_thread(work: Workspace, place: int) -> bool:
    pending, settings = work.stack[place], work.settings
    n_depths = min(settings.max_depth - pending.depth, 8)
    return (pending.stop - pending.start) * n_depths >= 8 * settings.handover_rows


@helper
def _offer_oldest(work: Workspace) -> None:
    keep_small()
    board, notice, n_spins = _own_board(work), _announce(work, _ADOPT, 1), 0
    while n_spins < _OFFER_SPINS and not crew.is_done(board):
        crew.rest(board, n_spins)
        n_spins += 1
    if crew.claim(board, notice, 0) == 0:  # which withdraws the offer
        crew.finish_task(board)
        work.progress.refused_at = work.progress.n_cells
    crew.wait_until_done(board)


@inlined
def hand_over(work: Workspace) -> None:
    """Give an idle thread the oldest waiting node, if it is large, and none was just refused."""
    progress = work.progress
    is_spare = progress.bottom < progress.top and atomics.read(work.counters, IDLE) > 0
    is_due = not 0 <= progress.n_cells - progress.refused_at < 8 * work.settings.shared_cells
    if is_spare and is_due and _is_worth_a_thread(work, progress.bottom):
        _offer_oldest(work)


@inlined
def _take_root(work: Workspace, roots: np.ndarray) -> None:
    if atomics.read(work.counters, NEXT_ROOT) < len(roots):
        number = atomics.add(work.counters, NEXT_ROOT, 1)
        if number < len(roots):
            work.stack[0], work.progress.bottom, work.progress.top = roots[number], 0, 0
            atomics.add(work.counters, IDLE, -1)


@inlined
def _help_anyone(work: Workspace) -> bool:
    """Return whether there was a task."""
    for thread in range(len(work.boards)):
        board = work.boards[thread]
        if not crew.is_done(board) and _do_tasks(work, board, crew.last_notice(board)):
            return True
    return False


@helper
def find_work(work: Workspace, roots: np.ndarray) -> bool:
    """With an empty stack: help the others until it has a node. Return False if none came yet."""
    keep_small()
    progress, n_spins, n_helped = work.progress, 0, 0
    if progress.is_busy:
        atomics.add(work.counters, IDLE, 1)
        atomics.add(work.counters, UNFINISHED, -1)
    _take_root(work, roots)
    while progress.top < progress.bottom and atomics.read(work.counters, UNFINISHED):
        if n_spins > _IDLE_SPINS or n_helped == _PASSES_PER_CALL:
            break
        if _help_anyone(work):
            n_spins, n_helped = 0, n_helped + 1
        else:
            crew.rest(_own_board(work), n_spins)
            n_spins += 1
    progress.is_busy = progress.top >= progress.bottom
    return progress.is_busy
