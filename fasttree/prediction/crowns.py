"""Choosing the splits that are swept, and packing them; see `fasttree_kernels.predict.crown`."""

from collections.abc import Sequence

import numpy as np

from fasttree.model.tree import Tree
from fasttree.runtime.alignment import aligned, whole_lanes
from fasttree_kernels.data.columns import LARGEST, MISSING
from fasttree_kernels.predict import crown
from fasttree_kernels.predict.steps import LEAF_LIMIT, LEVEL_SET, MISSING_RIGHT, WRITTEN_OUT, Packed

FEWEST_ROWS = 64  # that pay for a sweep

# Costs for each row, in steps of a walk.
_SPLIT_COST, _COLUMN_COST = 1 / 200, 2
_MOST_WIDE_TERMS = 2**22
_MOST_LEVEL_BITS = 2**28  # in the words of the categorical columns


def choose_crowns(trees: Sequence[Tree], n_levels: np.ndarray) -> list[np.ndarray] | None:
    """The nodes of each tree's crown, ascending; or None where walking all the way costs less."""
    if any(tree.is_multiway or tree.spreads_missing for tree in trees):
        return None
    crowns, gain, n_tests = [], 0.0, np.zeros(len(n_levels), np.int64)
    for tree in map(Tree.copy, trees):
        shares = tree.n_node_samples[tree.splits] / tree.n_node_samples[0]
        chosen = np.arange(len(shares))
        if len(shares) > crown.MOST_SPLITS:
            chosen = np.flatnonzero(shares > _SPLIT_COST)  # ties keep parents first, as they must
            chosen = np.sort(
                chosen[np.argsort(-shares[chosen], kind="stable")][: crown.MOST_SPLITS]
            )
        crowns.append(tree.splits[chosen])
        gain += (shares[chosen] - _SPLIT_COST).sum()
        np.add.at(n_tests, tree.split_columns[chosen], 1)
    pays = gain > _COLUMN_COST * np.count_nonzero(n_tests)
    return crowns if pays and n_tests @ n_levels <= _MOST_LEVEL_BITS else None


class Sweeper:
    """Takes rows through crowns, to their *exits*: the first nodes on their paths below those."""

    def __init__(self, packed: Packed, crowns: list[np.ndarray], n_levels: np.ndarray) -> None:
        sizes = [len(nodes) for nodes in crowns]
        bounds, trees = np.cumsum([0, *sizes]), np.repeat(np.arange(len(crowns)), sizes)
        nodes = np.concatenate(crowns) + packed.members["root"][trees]
        steps, splits = packed.steps[nodes], np.empty(len(nodes), crown.SPLIT)

        # [tree, label]: where a label is given, and then the end of the way left from there.
        self.exits = np.repeat(packed.members["root"][:, np.newaxis], 1 + max(sizes), axis=1)
        splits["new_label"] = 1 + np.arange(len(nodes)) - bounds[trees]
        self.exits[trees, splits["new_label"]] = steps["child"] + 1
        given = np.arange(self.exits.shape[1]) <= np.c_[sizes]
        self._follow_labels(np.flatnonzero(given), nodes, steps["child"], splits["label"])
        is_all_crown = 2 * len(nodes) + len(crowns) == len(packed.steps)
        self._width = packed.table.shape[1]
        self.terms: crown.Terms | np.ndarray | None = None
        if is_all_crown:
            entries = np.where(given, packed.steps["limit"][self.exits] - LEAF_LIMIT, 0)
            if self._width <= WRITTEN_OUT:
                self.terms = _terms(packed, entries)
            elif entries.size * whole_lanes(self._width) <= _MOST_WIDE_TERMS:
                self.terms = _wide_terms(packed, entries)

        self._columns, pagings, words = _page_columns(steps, packed.level_sets, n_levels, splits)
        self._n_pages = int(pagings["n_pages"].sum())
        self._crowns = crown.Crowns(splits, bounds, pagings, words)

    def _follow_labels(
        self, moving: np.ndarray, nodes: np.ndarray, lefts: np.ndarray, labels: np.ndarray
    ) -> None:
        """Move the exits left until they leave the crown, and label the splits that they pass."""
        exits, width = self.exits.ravel(), self.exits.shape[1]
        while len(moving):
            places = np.minimum(np.searchsorted(nodes, exits[moving]), len(nodes) - 1)
            is_inside = nodes[places] == exits[moving]
            moving, places = moving[is_inside], places[is_inside]
            labels[places], exits[moving] = moving % width, lefts[places]

    def labels(self, columns: np.ndarray, start: int, stop: int) -> np.ndarray:
        """[tree, row], with spare rows at the end, so that trees do not collide in the cache."""
        n_rows, rows = stop - start, crown.ROWS
        labels = aligned(np.empty, (len(self.exits), n_rows + -n_rows % rows + 64), np.uint8)
        scratch = (
            np.zeros((3, rows), np.int64),
            np.empty(rows, np.int32),
            aligned(np.empty, (self._n_pages, rows), np.int8),
        )
        crown.sweep(self._crowns, columns.take(self._columns), start, stop, scratch, labels)
        return labels

    def sums(self, columns: np.ndarray, start: int, stop: int) -> np.ndarray:
        """[row, output], where there are `terms`."""
        assert self.terms is not None
        if isinstance(self.terms, np.ndarray):
            out = np.empty((stop - start, self.terms.shape[2]))
            crown.add_wide_terms(self.terms, self.labels(columns, start, stop), out)
            return np.ascontiguousarray(out[:, : self._width])
        out = np.empty((stop - start + (start - stop) % 8, len(self.terms.bounds) - 1))
        crown.add_terms(self.terms, self.labels(columns, start, stop), out)
        return out[: stop - start]


def _terms(packed: Packed, entries: np.ndarray) -> crown.Terms:
    values = packed.table[entries] * packed.members["weight"][:, np.newaxis, np.newaxis]
    outputs = np.add.outer(packed.members["first_output"], np.arange(values.shape[2])).ravel()
    trees, places = np.divmod(np.argsort(outputs, kind="stable"), values.shape[2])
    bounds = np.append(0, np.cumsum(np.bincount(outputs)))
    return crown.Terms(bounds, trees, np.ascontiguousarray(values[trees, :, places]))


def _wide_terms(packed: Packed, entries: np.ndarray) -> np.ndarray:
    """Trees of several values a leaf all add to the same outputs."""
    width = packed.table.shape[1]
    values = aligned(np.zeros, (*entries.shape, whole_lanes(width)), np.float64)
    is_listed = entries >= width
    values[is_listed, :width] = packed.table[entries[is_listed] - width]
    values[~is_listed, entries[~is_listed]] = 1
    values *= packed.members["weight"][:, np.newaxis, np.newaxis]
    return values


def _page_columns(
    steps: np.ndarray, level_sets: np.ndarray, n_levels: np.ndarray, splits: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Give the splits their pages, masks and limits. Return their columns, pagings and words."""
    order = np.argsort(steps["test"], kind="stable")
    columns, firsts = np.unique(steps["test"][order] >> 3, return_index=True)
    pagings, parts, n_pages, n_words = np.empty(len(columns), crown.PAGING), [], 0, 0
    for j, members in enumerate(np.split(order, firsts[1:])):
        if n_known := n_levels[columns[j]]:
            words, pages, masks, limits = _page_levels(steps[members], level_sets, n_known)
        else:
            words, pages, masks, limits = _page_ordered(steps[members], level_sets)
        for name, values in [("page", n_pages + pages), ("mask", masks), ("limit", limits)]:
            splits[name][members] = values
        pagings[j] = n_pages, pages.max() + 1, n_words, len(words).bit_length() - 1, n_known
        n_pages, n_words = n_pages + pages.max() + 1, n_words + len(words)
        parts.append(words)
    return columns, pagings, np.concatenate(parts)


def _page_ordered(steps: np.ndarray, level_sets: np.ndarray) -> tuple[np.ndarray, ...]:
    missing_right = steps["test"] & MISSING_RIGHT > 0
    limits, ranks = np.unique(steps["limit"] + missing_right, return_inverse=True)
    depth = (len(limits) + 1).bit_length()
    ascending = np.full(2**depth, LARGEST)
    ascending[1], ascending[2 : 2 + len(limits)] = MISSING, limits
    gaps = 2 ** np.arange(depth, 0, -1)  # between the limits at each depth of the search
    words = np.concatenate([ascending[:1], *(ascending[gap // 2 :: gap] for gap in gaps)])
    pages, ranks = np.divmod(ranks, crown.LIMITS_PER_PAGE)
    below_all = np.flatnonzero(steps["test"] & LEVEL_SET)  # packed as a test for no level
    pages[below_all], ranks[below_all] = 0, -1
    missing_right[below_all] = level_sets[steps["limit"][below_all]]
    masks = np.where(missing_right, crown.MASK_MISSING_RIGHT, crown.MASK_MISSING_LEFT)
    return words, pages, masks, ranks


def _page_levels(
    steps: np.ndarray, level_sets: np.ndarray, n_levels: int
) -> tuple[np.ndarray, ...]:
    _, distinct, numbers = np.unique(steps["limit"], return_index=True, return_inverse=True)
    pages, bits = np.divmod(numbers, crown.TESTS_PER_PAGE)
    words = np.zeros((pages.max() // crown.PAGES_PER_WORD + 1, n_levels + 1), np.int64)
    crown.tabulate_levels(steps[distinct], level_sets, words)
    return words.ravel(), pages, 1 << bits, np.zeros_like(bits)
