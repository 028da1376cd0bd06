"""Rounds of boosting. Threads share each tree's rows or, with many classes, take a tree each."""

from fasttree_kernels.boost import steps
from fasttree_kernels.boost.losses import total_losses
from fasttree_kernels.boost.state import Booster
from fasttree_kernels.boost.tree import grow_tree
from fasttree_kernels.jit import atomics, crew, helper, inlined, kernel

_ARRIVED, _ROUND = crew.OWN, crew.OWN + 1


@helper
def _grow_claimed(work: Booster, first_tree: int, notice: int, thread: int) -> None:
    task = crew.claim(work.board, notice, thread)
    while task >= 0:
        grow_tree(work, first_tree, work.board[_ROUND] * len(work.base) + task)
        crew.finish_task(work.board)
        task = crew.claim(work.board, notice, task + 1)


@inlined
def _lead(work: Booster, first_tree: int, n_rounds: int) -> None:
    n_outputs = len(work.base)
    for number in range(n_rounds):
        if work.settings.n_shards < work.settings.n_threads:
            work.board[_ROUND] = number
            _grow_claimed(work, first_tree, crew.announce(work.board, steps.TREES, n_outputs), 0)
            crew.wait_until_done(work.board)
        else:
            for k in range(n_outputs):
                grow_tree(work, first_tree, number * n_outputs + k)
        steps.share(work, steps.MEASURE)
        total_losses(work, work.losses[number])
    if n_rounds == 0:
        steps.share(work, steps.MEASURE)
        total_losses(work, work.losses[0])
    crew.announce(work.board, steps.STOP, 0)


@inlined
def _follow(work: Booster, first_tree: int, thread: int) -> None:
    notice = crew.next_notice(work.board, 0)
    while crew.step_of(notice) != steps.STOP:
        if crew.step_of(notice) == steps.TREES:
            _grow_claimed(work, first_tree, notice, thread)
        else:
            steps.help_with(work, notice, thread)
        notice = crew.next_notice(work.board, notice)


@kernel
def boost(work: Booster, first_tree: int, n_rounds: int) -> None:
    """Any number of threads may call it at once, with a new board. The first to arrive leads.

    The first call must be for no rounds: that measures the scores as they are.
    """
    thread = atomics.add(work.board, _ARRIVED, 1)
    if thread == 0:
        _lead(work, first_tree, n_rounds)
    else:
        _follow(work, first_tree, thread)
