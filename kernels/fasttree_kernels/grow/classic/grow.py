"""The grower, with its own steps to refine a column, choose C4.5's winner and make children."""

import numpy as np

from fasttree_kernels.grow.classic.c45 import winning_column
from fasttree_kernels.grow.classic.distribute import distribute
from fasttree_kernels.grow.classic.frontier import Frontier
from fasttree_kernels.grow.classic.search import search_column
from fasttree_kernels.grow.grower import (
    CHOOSE,
    FULL,
    GO_ON,
    OPEN,
    PARTITION,
    PICK,
    REFINE,
    adopt_winner,
    reason_to_stop,
    take_step,
)
from fasttree_kernels.jit import kernel
from fasttree_kernels.workspace import Workspace


@kernel
def grow_frontier(work: Workspace, roots: np.ndarray, frontier: Frontier) -> int:
    """As `grow`, but split only the roots, and write their children to `frontier`."""
    progress = work.progress
    while True:
        reason, step = reason_to_stop(work, roots), progress.step
        if reason != GO_ON:
            return reason
        if step == REFINE:
            search_column(work, frontier)
            work.node.draw, progress.step = -1, PICK
        elif step == CHOOSE and work.settings.by_c45:
            progress.step = adopt_winner(work, winning_column(work, frontier))
        elif step == PARTITION:
            if not distribute(work, frontier):
                return FULL
            progress.step = OPEN
        else:
            progress.step = take_step(work, step)
