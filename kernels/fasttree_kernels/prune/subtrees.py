"""Choosing among a tree's subtrees, in single passes over nodes that are numbered by depth."""

import numpy as np

from fasttree_kernels.jit import inlined, kernel, record

NO_LINK = -1

# A split together with those below it that are pruned at the same moment: what they gain, the
# leaves that they add, and the ratio of the two. `left` and `right` make a skew heap of links.
LINK = record(
    gain=np.float64,
    n_added=np.float64,
    alpha=np.float64,
    left=np.int64,
    right=np.int64,
    heap=np.int64,  # the strongest link of the node's subtree
    is_step=np.bool_,  # whether it goes before the link above it
)


@kernel
def keep_better_splits(
    n_children: np.ndarray, losses: np.ndarray, margins: np.ndarray, is_split: np.ndarray
) -> None:
    """From the leaves up, mark the splits that beat a leaf by more than their margin.

    `losses` are the nodes' as leaves, and become those of their pruned subtrees.
    """
    child = len(n_children)
    for node in range(len(n_children) - 1, -1, -1):
        below = 0.0
        for _ in range(n_children[node]):
            child -= 1
            below += losses[child]
        is_split[node] = n_children[node] > 0 and losses[node] > below + margins[node]
        if is_split[node]:
            losses[node] = below


@inlined
def _merge(links: np.ndarray, first: int, second: int) -> int:
    """Join two heaps, and return the link of highest alpha."""
    top = last = NO_LINK
    while first != NO_LINK or second != NO_LINK:
        if first == NO_LINK or (second != NO_LINK and links[second].alpha > links[first].alpha):
            first, second = second, first
        if last == NO_LINK:
            top = first
        else:
            links[last].left = first
        if second == NO_LINK:
            break
        last, first = first, links[first].right
        links[last].right = links[last].left
    return top


@kernel
def weakest_links(n_children: np.ndarray, gains: np.ndarray, links: np.ndarray) -> None:
    """Find the alpha at which each split stops paying for its subtree's leaves.

    A split takes over the links below it that would outlast it, strongest first. That is
    O(n log n) in all, where searching for the weakest link again and again is O(n^2).
    """
    child = len(n_children)
    for node in range(len(n_children) - 1, -1, -1):
        link, heap = links[node], NO_LINK
        link.left = link.right = link.heap = NO_LINK
        if n_children[node] == 0:
            continue
        for _ in range(n_children[node]):
            child -= 1
            heap = _merge(links, heap, links[child].heap)
        link.gain, link.n_added = gains[node], n_children[node] - 1
        while heap != NO_LINK and links[heap].alpha >= link.gain / link.n_added:
            strongest = links[heap]
            link.gain, link.n_added = link.gain + strongest.gain, link.n_added + strongest.n_added
            strongest.is_step = False
            heap = _merge(links, strongest.left, strongest.right)
        link.alpha, link.is_step = link.gain / link.n_added, True
        link.left, link.heap = heap, node
