"""What growing breadth first needs beyond the `Workspace`."""

from typing import Any, NamedTuple

import numpy as np

from fasttree_kernels.jit import by_reference, record

FRONTIER_STATE = record(
    unit_weight=np.float64,  # the count that weighs 1 in the user's terms
    n_classes=np.int64,  # those with any weight in the whole tree
    few_levels=np.int64,  # C4.5 gives a column of more no branches for absent levels
    most_entries=np.int64,
    n_entries=np.int64,
    n_children=np.int64,
    room_needed=np.int64,  # in `entries`, by the node that did not fit
)

BRANCH = record(weight=np.int64, rows=np.int64, start=np.int64, stop=np.int64)


@by_reference
class Frontier(NamedTuple):
    state: Any
    is_averaged: np.ndarray  # by column: whether C4.5's mean gain includes it
    n_log_n: np.ndarray  # for C4.5, which scores every cut: a longer table than `impurity`'s
    branches: np.ndarray  # of the split being weighed or made
    entries: np.ndarray  # of the next depth
    children: np.ndarray  # its nodes
