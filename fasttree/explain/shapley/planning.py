"""An ensemble, prepared once for the kernels that compute its SHAP values."""

import math
from typing import Any

import numpy as np
from scipy.special import roots_sh_legendre

from fasttree.data import Table
from fasttree.data.key_spaces import key_spaces
from fasttree.model.ensemble import Ensemble
from fasttree.model.leaf_values import LeafValues
from fasttree.model.tree import Tree
from fasttree.prediction.packing import pack_trees
from fasttree.runtime.limits import require_at_most, require_memory
from fasttree_kernels.explain.plan import (
    SIBLINGS,
    SPLIT,
    TERM,
    TREE,
    ByNode,
    Plan,
    list_splits,
    list_terms,
)
from fasttree_kernels.jit.lanes import WIDTH

_JOB, _FIX = "Explaining a model of {} leaves", "Grow fewer or smaller trees."
_MOST_OUTPUTS = np.iinfo(TERM["output"]).max + 1


def count_points(n_columns: int) -> int:
    """For a path that tests so many distinct columns.

    Half as many make the quadrature exact. Past 40 columns, fewer leave an error under 1e-8 of the
    leaves' range, which float32 does not show.
    """
    return max(1, min(math.ceil(n_columns / 2), math.ceil(3.2 * math.sqrt(n_columns))))


class PlannedModel:
    """Output k of the model is a constant plus `scales[k]` times that of the `plan`."""

    def __init__(self, model: Ensemble, used_columns: np.ndarray) -> None:
        self._trees, self._n_levels = model.trees, model.schema.n_levels
        self.used_columns, self.spreads_missing = used_columns, model.trees[0].spreads_missing
        self._packed: dict[bytes, tuple[np.ndarray, np.ndarray]] = {}
        leaves = model.leaf_values()
        require_at_most(_MOST_OUTPUTS, leaves.width, "y", "columns", "Explain smaller models.")
        if model.base is None:  # an average of trees; with a base, a sum
            leaves = leaves._replace(tree_weights=leaves.tree_weights / model.total_weight)
        self.width, self.implied = leaves.width, _implied_output(leaves)
        # Values are brought under 1, to fit in float32, by powers of two.
        largest = np.maximum(leaves.table.max(0, initial=0), -leaves.table.min(0, initial=0))
        exponents = np.clip(np.frexp(largest)[1], -1000, 1000)
        self.scales = np.resize(np.ldexp(1.0, exponents), leaves.n_outputs)
        self.mean = np.zeros(leaves.n_outputs) + (0 if model.base is None else model.base)
        self.plan = self._plan(leaves)
        splits = self.plan.splits
        self.depth, self.n_light, self.n_columns = (
            int(splits[field].max(initial=0)) for field in ("depth", "n_light", "n_columns")
        )
        self.n_points = int(self.plan.trees["n_points"].max())

    def _plan(self, leaves: LeafValues) -> Plan:
        trees, sizes = np.zeros(len(self._trees), TREE), [tree.n_leaves - 1 for tree in self._trees]
        trees["stop"] = np.cumsum(sizes)
        trees["start"] = trees["stop"] - sizes
        trees["first_output"] = 0 if leaves.first_outputs is None else leaves.first_outputs
        n_leaves = sum(sizes) + len(sizes)
        require_memory(n_leaves * SPLIT.itemsize, _JOB, n_leaves, fix=_FIX)
        splits, terms = np.zeros(sum(sizes), SPLIT), [np.zeros(0, TERM)]
        n_nodes = n_terms = 0
        factors = (np.arange(self.width) != self.implied) / self.scales[: self.width]
        for i, tree in enumerate(map(Tree.copy, self._trees)):
            start, stop, first_output = trees[i].item()[:3]
            entries, weight = leaves.entries[i].astype(np.int64), leaves.tree_weights[i]
            mean = _mean_leaf(tree, entries, leaves.table)
            self.mean[first_output : first_output + self.width] += weight * mean
            if len(own := splits[start:stop]):
                nodes = _nodes_of(tree, self.used_columns, entries)
                terms.append(_plan_tree(nodes, leaves.table, factors, own))
                terms[-1]["gap"] *= weight
                own["node"] += n_nodes
                own["first_term"] += n_terms
                n_terms += len(terms[-1])
                require_memory(n_terms * TERM.itemsize, _JOB, n_leaves, fix=_FIX)
            trees["n_points"][i] = count_points(own["n_columns"].max(initial=0))
            n_nodes += tree.node_count
        return Plan(trees, splits, np.concatenate(terms, dtype=TERM), *_quadrature_rules(trees))

    def packed_for(self, table: Table) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The table's used columns, with the steps and level sets for their kinds of keys."""
        columns, spaces = table.columns_at(self.used_columns)
        spaces = key_spaces(columns) if spaces is None else spaces
        if (packed := self._packed.get(spaces.tobytes())) is None:
            entries: Any = [np.zeros(1, np.int64)] * len(self._trees)
            packed = pack_trees(self._trees, entries, self._n_levels, self.used_columns, spaces)[:2]
            self._packed[spaces.tobytes()] = packed
        return columns, *packed


def _implied_output(leaves: LeafValues) -> int:
    """Where each leaf's values add up to 1, the largest output follows from the rest; else -1."""
    width = leaves.width
    if leaves.first_outputs is not None or (abs(leaves.table.sum(axis=1) - 1) > 1e-12).any():
        return -1
    n_lone = sum(np.bincount(own[own < width], minlength=width) for own in leaves.entries)
    return int(np.argmax(n_lone + abs(leaves.table.sum(axis=0))))


def _mean_leaf(tree: Tree, entries: np.ndarray, table: np.ndarray) -> np.ndarray:
    width = table.shape[1]
    shares, is_lone = tree.node_weights[tree.leaves] / tree.node_weights[0], entries < width
    lone = np.bincount(entries[is_lone], shares[is_lone], width)
    return lone + shares[~is_lone] @ table[entries[~is_lone] - width]


def _nodes_of(tree: Tree, used_columns: np.ndarray, entries: np.ndarray) -> ByNode:
    columns, by_node = np.zeros((2, tree.node_count), np.int64)
    columns[tree.splits] = np.searchsorted(used_columns, tree.split_columns)
    by_node[tree.leaves] = entries
    shape = tree.n_children.astype(np.int64), tree.children_left.astype(np.int64)
    return ByNode(*shape, columns, tree.node_weights.astype(np.float64), by_node)


def _plan_tree(
    nodes: ByNode, table: np.ndarray, factors: np.ndarray, splits: np.ndarray
) -> np.ndarray:
    """Fill in the splits, and return their terms."""
    anchors, width = np.empty((len(splits), 2), np.int64), len(factors)
    list_splits(nodes, np.empty(len(splits) + 1, SIBLINGS), splits, anchors)
    room = width + len(splits) * min(width, 8)
    while True:
        terms, varies = np.empty(room, TERM), np.zeros((2, width), np.bool_)
        if (n_terms := list_terms(splits, anchors, table, factors, varies, terms)) >= 0:
            return terms[:n_terms].copy()
        room *= 4


def _quadrature_rules(trees: np.ndarray) -> np.ndarray:
    """Return the points and their weights, and tell each tree where its own start."""
    counts, rule_of = np.unique(trees["n_points"], return_inverse=True)
    trees["first_point"] = (np.cumsum(counts) - counts)[rule_of]
    rules = [*map(roots_sh_legendre, counts.tolist()), np.ones((2, WIDTH))]
    return np.concatenate(rules, axis=1).astype(np.float32)
