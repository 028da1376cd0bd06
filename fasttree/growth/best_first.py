"""A tree of at most so many leaves, the splits of highest gain first.

A node's split does not depend on when it is made. So the grower runs at full speed down to a gain
that is lowered in rounds, until there are splits enough, and the surplus is cut off.
"""

import heapq
from collections.abc import Callable

import numpy as np

from fasttree.growth.assembly import Grown, first_children, join_grown, take_nodes
from fasttree_kernels.impurity import SCORE_UNITS
from fasttree_kernels.workspace import PENDING

_LOWERING = 0.5


def grow_best_first(
    grow: Callable[[np.ndarray, float], Grown],
    root: np.ndarray,
    least_gain: float,
    max_leaves: int,
    total_weight: int,
) -> Grown:
    grown, slack = grow(root, np.inf), 2 * total_weight / SCORE_UNITS
    while True:
        gains, is_leaf = grown.nodes["gain"], grown.nodes["column"] < 0
        can_split = is_leaf & (gains >= max(least_gain, 0))
        if not can_split.any():
            break
        highest = gains[can_split].max()
        n_wanted = max_leaves - int(is_leaf.sum())
        if n_wanted <= 0 and highest + slack < gains[~is_leaf].min():
            break
        enough = np.sort(gains[can_split])[-max(n_wanted, 1) :][0]
        min_gain = max(max(highest * _LOWERING, enough) - slack, least_gain)
        resumes = can_split & (gains >= min_gain)
        roots = np.zeros(np.count_nonzero(resumes), PENDING)
        for name in ("start", "stop", "depth", "seed"):
            roots[name] = grown.nodes[name][resumes]
        grown = join_grown([take_nodes(grown, np.flatnonzero(~resumes)), grow(roots, min_gain)])
    return _keep_best(grown, max_leaves, total_weight)


def _keep_best(grown: Grown, max_leaves: int, total_weight: int) -> Grown:
    """Replay the splits best first. Ties go by node number: the shallowest, then the leftmost."""
    is_split = grown.nodes["column"] >= 0
    children = first_children(is_split).tolist()
    costs = (-np.rint(grown.nodes["gain"] * (SCORE_UNITS / total_weight))).tolist()
    kept, frontier = [0], [(costs[0], 0)] if is_split[0] else []
    for _ in range(max_leaves - 1):
        if not frontier:
            break
        first = children[heapq.heappop(frontier)[1]]
        for child in (first, first + 1):
            kept.append(child)
            if is_split[child]:
                heapq.heappush(frontier, (costs[child], child))
    grown.nodes["column"][[node for _, node in frontier]] = -1
    return take_nodes(grown, np.sort(kept))
