"""Trees in the form that the walk reads."""

from collections.abc import Sequence

import numpy as np

from fasttree.data.key_spaces import key_limits
from fasttree.model.tree import Tree
from fasttree.runtime.limits import MAX_NODES, require_at_most, require_memory
from fasttree_kernels.data.columns import MISSING
from fasttree_kernels.data.midpoints import SIGNED
from fasttree_kernels.predict.narrow import SCALE
from fasttree_kernels.predict.steps import (
    LEAF_LIMIT,
    LEVEL_MASK,
    LEVEL_SET,
    MASK_LEVELS,
    MISSING_RIGHT,
    MULTIWAY,
    STEP,
)

_SPARE_WORDS = 32  # what a set of bits may take beyond the slower list of the same levels
_NODE_BYTES = STEP.itemsize + 8  # and a short step
_NO_SETS = np.zeros(0, np.int32)
_EMPTY_SETS = np.array([0, 0, 1, 0], np.int32)  # with missing on the left, and on the right


def pack_trees(
    trees: Sequence[Tree],
    entries: Sequence[np.ndarray],
    n_levels: np.ndarray,
    used_columns: np.ndarray,
    spaces: np.ndarray | None,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return (steps, level sets, roots), with each tree's leaves given their `entries`.

    With `spaces`, the steps are for keys in those spaces: one column for each of `used_columns`.
    Without, they are for the user's own matrix of floats.
    """
    bounds = np.cumsum([0, *(tree.node_count for tree in trees)])
    n_nodes, fix = int(bounds[-1]), "Grow fewer or smaller trees."
    require_at_most(MAX_NODES, n_nodes, "The model", "nodes", fix)
    require_memory(n_nodes * _NODE_BYTES, "Predicting with {} nodes", n_nodes, fix=fix)
    steps, level_sets, n_words = np.empty(bounds[-1], STEP), [_NO_SETS], 0
    place_of = np.zeros(len(n_levels), np.uint32)
    place_of[used_columns] = np.arange(len(used_columns))
    for tree, entry, root in zip(trees, entries, bounds.tolist(), strict=False):
        own, columns = steps[root : root + tree.node_count], tree.split_columns.astype(np.uint32)
        splits, leaves = np.flatnonzero(tree.n_children), np.flatnonzero(tree.n_children == 0)
        widths = tree.n_children[splits].astype(np.intp)
        flags = MISSING_RIGHT * (tree.split_missing > 0)
        if spaces is None:
            limits = tree.split_thresholds.view(np.int64)
        else:
            n_known, columns = n_levels[columns], place_of[columns]
            limits = key_limits(tree.split_thresholds, tree.split_remainders, spaces[columns])
            is_lowest = (tree.split_thresholds == -(2.0**63)) & (spaces[columns] == SIGNED)
            is_below_all = (limits == MISSING) & ~is_lowest
            limits = np.maximum(limits, MISSING + 1) - (flags > 0)
            if is_below_all.any():  # no key is free for such a limit, so test for no level instead
                limits[is_below_all] = n_words + 2 * (flags[is_below_all] > 0)
                flags[is_below_all] = LEVEL_SET
                level_sets.append(_EMPTY_SETS)
                n_words += len(_EMPTY_SETS)
            if n_known.any():
                level_sets.append(_pack_levels(tree, n_known, limits, flags, n_words))
                n_words += len(level_sets[-1])
        own["limit"][splits], own["limit"][leaves] = limits, np.int64(LEAF_LIMIT) + entry
        own["test"][splits], own["test"][leaves] = columns << 3 | flags, 0
        own["child"][splits] = root + 1 + np.cumsum(widths) - widths
        own["child"][leaves] = root + leaves
    return steps, np.concatenate(level_sets), bounds[:-1]


def narrow_scales(n_levels: np.ndarray, spaces: np.ndarray) -> np.ndarray:
    """For columns of so many levels, in these spaces. `shorten` completes them."""
    scales, infinities = np.empty(len(spaces), SCALE), np.full(len(spaces), np.inf)
    scales["is_ordered"] = n_levels == 0
    scales["top"] = key_limits(infinities, np.zeros(len(spaces), np.int16), spaces)
    return scales


def _pack_levels(
    tree: Tree,
    n_known: np.ndarray,
    limits: np.ndarray,
    flags: np.ndarray,
    first_word: int,
) -> np.ndarray:
    """Set the limits and flags of the categorical splits, and return their level sets."""
    n_listed, levels = tree.split_n_levels.astype(np.intp), tree.levels.astype(np.int64)
    owners = np.repeat(np.arange(len(n_listed)), n_listed)
    has_set = n_known > (0 if tree.is_multiway else MASK_LEVELS)
    has_mask = (n_known > 0) & ~has_set
    has_bits = (n_known <= 32 * (n_listed + _SPARE_WORDS)) & (not tree.is_multiway)

    masks = (1 << 63) - 1 - ((tree.split_missing == 0).astype(np.int64) << MASK_LEVELS)
    in_mask = has_mask[owners]
    np.subtract.at(masks, owners[in_mask], 1 << levels[in_mask])
    limits[has_mask], flags[has_mask] = masks[has_mask], LEVEL_MASK

    sizes = np.where(has_set, 2 + np.where(has_bits, (n_known + 31) // 32, n_listed), 0)
    places, words = np.cumsum(sizes) - sizes, np.zeros(sizes.sum(), np.int64)
    words[places[has_set]] = tree.split_missing[has_set]
    words[places[has_set] + 1] = np.where(has_bits, -1, n_listed)[has_set]
    ranks = np.arange(len(levels)) - (np.cumsum(n_listed) - n_listed)[owners]
    in_bits, in_set = has_bits[owners], ~in_mask
    targets = places[owners] + 2 + np.where(in_bits, levels >> 5, ranks)
    np.add.at(words, targets[in_set], np.where(in_bits, 1 << (levels & 31), levels)[in_set])
    limits[has_set] = first_word + places[has_set]
    flags[has_set] = MULTIWAY if tree.is_multiway else LEVEL_SET
    return words.astype(np.int32)
