"""C4.5 gives a branch to every level of a column, even one that no row at the node has.

For columns of many levels those leaves would dwarf the tree, and pruning removes nearly all. So the
grower leaves them out, and they are added to the splits that turn out to need them.
"""

from dataclasses import replace

import numpy as np

from fasttree.model.tree import Tree, narrowed
from fasttree.runtime.limits import require_memory


def ranges(starts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The numbers of all these ranges, end to end."""
    return np.repeat(starts - (np.cumsum(sizes) - sizes), sizes) + np.arange(sizes.sum())


def lacks_levels(tree: Tree, n_levels: np.ndarray) -> np.ndarray:
    """By split: whether some level of its column has no branch."""
    return tree.split_n_levels < n_levels[tree.split_columns]


def with_empty_leaves(tree: Tree, n_levels: np.ndarray, chosen: np.ndarray | None = None) -> Tree:
    """The tree with a branch for every level, at the splits of a mask or else at all."""
    chosen = lacks_levels(tree, n_levels) if chosen is None else chosen
    if not chosen.any():
        return tree
    old_widths, old_listed = tree.n_children[tree.splits].astype(np.intp), tree.split_n_levels
    widths = np.where(chosen, n_levels[tree.split_columns], old_widths)
    n_nodes, fix = 1 + int(widths.sum()), "Prune it, or merge rare levels."
    require_memory(40 * n_nodes, "A leaf for each level, in {} nodes,", n_nodes, fix=fix)
    n_listed = np.where(chosen, widths, old_listed)

    # Each old child's branch is now its level's number, at the chosen splits.
    branches = ranges(np.zeros_like(old_widths), old_widths)
    was_chosen = np.repeat(chosen, old_listed)
    branches[np.repeat(chosen, old_widths)] = tree.levels[was_chosen]
    numbers = np.append(0, np.repeat(1 + np.cumsum(widths) - widths, old_widths) + branches)
    n_children = np.zeros(1 + widths.sum(), narrowed(widths).dtype)
    n_children[numbers[tree.splits]] = widths

    levels = ranges(np.zeros_like(n_listed), n_listed)
    levels[~np.repeat(chosen, n_listed)] = tree.levels[~was_chosen]
    old_leaves = (np.cumsum(n_children == 0) - 1)[numbers[tree.leaves]]

    def by_leaf(values: np.ndarray) -> np.ndarray:
        spaced = np.zeros(len(n_children) - len(widths), values.dtype)
        spaced[old_leaves] = values
        return spaced

    counts = tree.class_counts
    return replace(
        tree,
        n_children=n_children,
        split_missing=narrowed(branches[tree.children_left[tree.splits] - 1 + tree.split_missing]),
        split_n_levels=narrowed(n_listed),
        levels=narrowed(levels),
        leaf_rows=by_leaf(tree.leaf_rows),
        payload=replace(counts, leaf_n_classes=by_leaf(counts.leaf_n_classes)),
    )
