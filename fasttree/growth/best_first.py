"""A tree of at most so many leaves, the splits of highest gain first.

A node's split does not depend on when it is made. So the grower runs at full speed down to a gain
that is lowered in rounds, until there are splits enough, and the surplus is cut off.
"""

import heapq
from collections.abc import Callable

import numpy as np

from fasttree.growth.assembly import Grown, join_grown, number_nodes
from fasttree.model.tree import Tree
from fasttree_kernels.workspace import PENDING

_LOWERING = 0.5
_RELATIVE_UNITS = 2.0**32  # gains are rounded to a `resolution`, or where that is 0 to so many bits
_RESUMED = "min_value", "max_value", "centre", "scale"  # the first columns of a summary


def grow_enough(
    grow: Callable[[np.ndarray, float], Grown],
    root: np.ndarray,
    least_gain: float,
    max_leaves: int,
    resolution: float,
) -> Grown:
    """`grow(roots, min_gain)` returns nodes that are valid until its next call."""
    grown = join_grown([grow(root, np.inf)])
    while True:
        gains, is_leaf = grown.nodes["gain"], grown.nodes["n_children"] == 0
        can_split = is_leaf & (gains >= max(least_gain, 0))
        if not can_split.any():
            return grown
        highest, n_wanted = gains[can_split].max(), max_leaves - int(is_leaf.sum())
        slack = 2 * max(resolution, highest / _RELATIVE_UNITS)
        if n_wanted <= 0 and highest + slack < gains[~is_leaf].min():
            return grown
        enough = np.sort(gains[can_split])[-max(n_wanted, 1) :][0]
        min_gain = max(max(highest * _LOWERING, enough) - slack, least_gain)
        resumes = can_split & (gains >= min_gain)
        roots = np.zeros(np.count_nonzero(resumes), PENDING)
        for name in ("start", "stop", "depth", "seed"):
            roots[name] = grown.nodes[name][resumes]
        for name, column in zip(_RESUMED, grown.summaries[resumes].T, strict=False):
            roots[name] = column
        kept = Grown(grown.nodes[~resumes], grown.details, grown.summaries[~resumes])
        grown = join_grown([kept, grow(roots, min_gain)])


def keep_best(tree: Tree, grown: Grown, max_leaves: int, resolution: float) -> Tree:
    """Replay the splits best first. Ties go by node number: the shallowest, then the leftmost."""
    gains = grown.nodes["gain"][number_nodes(grown.nodes)]
    units = resolution or np.ldexp(1 / _RELATIVE_UNITS, np.frexp(gains)[1].clip(-900))
    costs = (-np.rint(gains / units) * units).tolist()
    firsts, n_children = tree.children_left.tolist(), tree.n_children.tolist()
    is_split, frontier, n_leaves = np.zeros(tree.node_count, np.bool_), [(costs[0], 0)], 1
    while frontier and n_leaves < max_leaves:
        node = heapq.heappop(frontier)[1]
        if n_children[node] and n_leaves + n_children[node] - 1 <= max_leaves:
            is_split[node], n_leaves = True, n_leaves + n_children[node] - 1
            for child in range(firsts[node], firsts[node] + n_children[node]):
                heapq.heappush(frontier, (costs[child], child))
    return tree.keeping(is_split)
