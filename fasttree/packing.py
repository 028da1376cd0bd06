"""Trees in the form that the walk reads."""

from collections.abc import Sequence

import numpy as np

from fasttree.key_spaces import key_limits
from fasttree.tree import Tree
from fasttree_kernels.walk import LEAF_LIMIT, LEVEL_BITS, LEVEL_LIST, MISSING_RIGHT, STEP

_MAX_LEVELS_AS_BITS = 4096  # beyond this, a bit per level and split takes too much memory
_MAX_NODES = 2**32
_NO_SETS = np.zeros(0, np.int32)


def pack_trees(
    trees: Sequence[Tree],
    outcomes: Sequence[np.ndarray | int],
    n_levels: np.ndarray,
    used_columns: np.ndarray,
    spaces: np.ndarray | None,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return (steps, level sets, roots), with each tree's leaves given their `outcomes`.

    With `spaces`, the steps are for keys in those spaces: one column for each of `used_columns`, and
    then one of zeros. Without, they are for the user's own matrix of floats.
    """
    bounds = np.cumsum([0, *(tree.node_count for tree in trees)])
    if bounds[-1] > _MAX_NODES:
        raise ValueError(f"A model may have {_MAX_NODES:,} nodes, and this has {bounds[-1]:,}.")
    steps, level_sets, n_words = np.empty(bounds[-1], STEP), [_NO_SETS], 0
    place_of = np.zeros(len(n_levels), np.uint32)
    place_of[used_columns] = np.arange(len(used_columns))
    for tree, outcome, root in zip(trees, outcomes, bounds.tolist(), strict=False):
        own, columns = steps[root : root + tree.node_count], tree.split_columns.astype(np.uint32)
        splits, leaves = np.flatnonzero(tree.n_children), np.flatnonzero(tree.n_children == 0)
        flags = MISSING_RIGHT * ~tree.split_missing_left
        if spaces is None:
            limits, leaf_column = tree.split_thresholds.view(np.int64), 0
        else:
            n_known, columns, leaf_column = n_levels[columns], place_of[columns], len(used_columns)
            limits = key_limits(tree.split_thresholds, tree.split_remainders, spaces[columns])
            if n_known.any():
                level_flags, places, words = _pack_levels(tree, n_known, n_words)
                limits, flags = np.where(level_flags, places, limits), flags | level_flags
                level_sets.append(words)
                n_words += len(words)
        own["limit"][splits], own["limit"][leaves] = limits, np.int64(LEAF_LIMIT) + outcome
        own["test"][splits], own["test"][leaves] = columns << 3 | flags, leaf_column << 3
        own["child"][splits] = np.arange(root + 1, root + tree.node_count, 2)
        own["child"][leaves] = root + leaves
    return steps, np.concatenate(level_sets), bounds[:-1]


def _pack_levels(tree: Tree, n_known: np.ndarray, first_word: int) -> tuple[np.ndarray, ...]:
    """Per split, its flag and its place in the level sets; and those sets, bits before lists."""
    has_list = n_known > _MAX_LEVELS_AS_BITS
    has_bits = (n_known > 0) & ~has_list
    n_listed, levels = tree.split_n_levels.astype(np.intp), tree.levels.astype(np.int32)
    owners = np.repeat(np.arange(len(n_listed)), n_listed)

    n_bits = np.where(has_bits, n_known + 1, 0)
    places = np.cumsum(n_bits) - n_bits + 1
    goes_right = np.ones(n_bits.sum() // 32 * 32 + 32, np.bool_)
    goes_right[places[has_bits] - 1] = ~tree.split_missing_left[has_bits]
    goes_right[(places[owners] + levels)[has_bits[owners]]] = False
    words = np.packbits(goes_right, bitorder="little").view("<i4")
    places += 32 * first_word

    sizes = n_listed[has_list]
    starts = np.cumsum(sizes) - sizes
    lists = np.insert(levels[has_list[owners]], starts, sizes)
    places[has_list] = first_word + len(words) + starts + np.arange(len(starts))
    return has_bits * LEVEL_BITS + has_list * LEVEL_LIST, places, np.concatenate([words, lists])
