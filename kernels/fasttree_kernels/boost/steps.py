"""The steps that threads share, each as a task for every shard."""

from fasttree_kernels.boost.histograms import count
from fasttree_kernels.boost.leaves import add_values, weigh_leaves
from fasttree_kernels.boost.losses import differentiate, measure_softmax
from fasttree_kernels.boost.partition import partition, plant
from fasttree_kernels.boost.search import search
from fasttree_kernels.boost.state import SOFTMAX, Booster
from fasttree_kernels.boost.thresholds import pick
from fasttree_kernels.jit import crew, helper

# The first three end by counting a node. A task of TREES is a whole tree.
PLANT, PARTITION, COUNT, SEARCH, PICK, WEIGH, ADD, DIFFERENTIATE, MEASURE, TREES, STOP = range(11)


@helper
def do_task(work: Booster, step: int, task: int, n_tasks: int) -> None:
    if step == PLANT:
        plant(work, task)
    elif step == PARTITION:
        partition(work, task)
    elif step == SEARCH:
        search(work, task)
    elif step == PICK:
        pick(work, task)
    elif step == WEIGH:
        weigh_leaves(work, task)
    elif step == ADD:
        add_values(work, task)
    elif step == MEASURE and work.settings.loss == SOFTMAX:
        measure_softmax(work, task, n_tasks)
    elif step != COUNT:
        differentiate(work, work.tree.output, task, n_tasks)
    if step <= COUNT and work.tree.counted >= 0:
        count(work, task)


@helper
def help_with(work: Booster, notice: int, thread: int) -> None:
    task = crew.claim(work.board, notice, thread)
    while task >= 0:
        do_task(work, crew.step_of(notice), task, crew.n_tasks_of(notice))
        crew.finish_task(work.board)
        task = crew.claim(work.board, notice, task + 1)


@helper
def share(work: Booster, step: int) -> None:
    """Run a step, and return when all of it is done."""
    n_tasks = work.settings.n_threads if step == MEASURE else work.settings.n_shards
    if n_tasks == 1:
        do_task(work, step, 0, 1)
    else:
        help_with(work, crew.announce(work.board, step, n_tasks), 0)
        crew.wait_until_done(work.board)
