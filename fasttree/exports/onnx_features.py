"""A model's inputs in ONNX, turned into the one matrix of doubles that its trees compare."""

import math
from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
from onnx import TensorProto

from fasttree.data import Schema
from fasttree.data.column import EXACT_FLOAT_LIMIT, NAT, ColumnType
from fasttree.data.matching import forms_of_levels
from fasttree.exports.onnx_graph import Graph
from fasttree.exports.refusals import refusal
from fasttree.model.tree import Tree

_MOST_TABLE_BYTES = 2**30


class Features:
    """Gives each split a feature and a limit, and then adds the nodes that compute the features.

    A number is its own feature. A time becomes its rank among the column's thresholds, since a
    double would round it. Each distinct split of levels has a feature: the branch to take.
    """

    def __init__(self, schema: Schema, trees: Sequence[Tree], room: int) -> None:
        """`room` is the bytes that the file has left for the tables of branches."""
        self._schema, self._room = schema, min(room, _MOST_TABLE_BYTES)
        self._is_matrix = all(s.type is ColumnType.BOOLEAN for s in schema.specs.values())
        used = np.unique(np.concatenate([tree.split_columns for tree in trees])).tolist()
        self._columns = range(schema.n_columns) if self._is_matrix else used or [0]
        self._plain = [j for j in self._columns if schema.type(j) is not ColumnType.CATEGORY]
        self._place_of = {column: place for place, column in enumerate(self._plain)}
        self._times = {j: _time_limits(trees, j) for j in self._plain if schema.spec(j).unit}
        # By column, then by the bytes of each level's branch: the feature's number.
        self._tables: dict[int, dict[bytes, int]] = {}
        self._n_features = len(self._plain)

    def test(self, tree: Tree, node: int) -> tuple[int, float]:
        """A split's feature and limit. At a categorical split, that is of its first branch."""
        column, limit = int(tree.feature[node]), tree.exact_threshold(node)
        if math.isnan(limit):
            return self._branch_feature(tree, node, column), 0.0
        if column in self._times and math.isfinite(limit):
            limit = int(np.searchsorted(self._times[column], math.floor(limit)))
        if isinstance(limit, int) and abs(limit) >= EXACT_FLOAT_LIMIT and not tree.margin[node]:
            name = self._schema.name(column)
            raise refusal(
                "ONNX",
                f"its trees compare doubles, which round the integers of {name!r}. "
                "Fit with that column as float64.",
            )
        return self._place_of[column], float(limit)

    def _branch_feature(self, tree: Tree, node: int, column: int) -> int:
        listed, missing = tree.left_levels(node), tree.missing_branch[node]
        size = len(self._schema.levels(column) or ()) + 1
        branches = np.full(size, missing if tree.is_multiway else 1, np.int32)
        branches[listed] = np.arange(len(listed)) if tree.is_multiway else 0
        branches[-1] = missing
        table = self._tables.setdefault(column, {})
        if branches.tobytes() not in table:
            table[branches.tobytes()] = self._n_features
            self._n_features, self._room = self._n_features + 1, self._room - branches.nbytes
        if self._room < 0:
            raise refusal("ONNX", "its splits of many levels are too large. Merge rare levels.")
        return table[branches.tobytes()]

    def matrix(self, graph: Graph) -> tuple[str, np.ndarray]:
        """Add the inputs. Return the matrix of features, and each feature's column in it."""
        if self._is_matrix:
            return graph.input("X", np.float64, self._n_features), np.arange(self._n_features)
        blocks = [graph.apply("Unsqueeze", self._ordered(graph, j), [1]) for j in self._plain]
        order = list(range(len(blocks)))
        for column, table in self._tables.items():
            branches = np.column_stack([np.frombuffer(key, np.int32) for key in table])
            chosen = graph.apply("Gather", branches, self._level_numbers(graph, column))
            blocks.append(_as_doubles(graph, chosen))
            order += table.values()
        if not blocks:  # no tree has a split, but the rows must be counted
            numbers = _as_doubles(graph, self._level_numbers(graph, self._columns[0]))
            blocks, order = [graph.apply("Unsqueeze", numbers, [1])], [0]
        return graph.apply("Concat", *blocks, axis=1), np.argsort(order)

    def _input(self, graph: Graph, column: int, dtype: Any) -> str:
        if not self._schema.name(column):
            raise refusal("ONNX", "a column's name is empty. Rename it.")
        return graph.input(self._schema.name(column), dtype)

    def _ordered(self, graph: Graph, column: int) -> str:
        """Doubles in the order of the column's values, with NaN for missing."""
        if column in self._times:
            values, missing = self._input(graph, column, np.int64), NAT
            numbers = _ranks(graph, values, self._times[column])
        elif (levels := self._schema.levels(column)) is not None:
            values = numbers = self._level_numbers(graph, column)
            missing = len(levels)
        else:
            return self._input(graph, column, np.float64)
        is_missing = graph.apply("Equal", values, missing)
        return graph.apply("Where", is_missing, math.nan, _as_doubles(graph, numbers))

    def _level_numbers(self, graph: Graph, column: int) -> str:
        """Any other value gets the number after the last level's."""
        levels = self._schema.levels(column) or ()
        forms = forms_of_levels(levels)
        keys = _level_keys(self._schema.name(column), tuple(chain.from_iterable(forms)))
        return graph.apply(
            "LabelEncoder",
            self._input(graph, column, keys.dtype),
            keys_tensor=keys,
            values_tensor=np.array([n for n, own in enumerate(forms) for _ in own] or [0]),
            default_tensor=np.array([len(levels)]),
        )


def _as_doubles(graph: Graph, values: str) -> str:
    return graph.apply("Cast", values, to=TensorProto.DOUBLE)


def _level_keys(name: str, levels: tuple[Any, ...]) -> np.ndarray:
    if all(isinstance(level, str) for level in levels):
        return np.array(levels or [""], object)
    if all(
        isinstance(x, float) or (isinstance(x, int) and abs(x) <= EXACT_FLOAT_LIMIT) for x in levels
    ):
        return np.array(levels, np.float64)
    raise refusal(
        "ONNX", f"the levels of {name!r} are not all text or all doubles. Make them text."
    )


def _time_limits(trees: Sequence[Tree], column: int) -> np.ndarray:
    """The column's distinct finite thresholds as whole numbers, ascending."""
    limits = [
        math.floor(tree.exact_threshold(node))
        for tree in trees
        for node in np.flatnonzero((tree.feature == column) & np.isfinite(tree.threshold)).tolist()
    ]
    return np.unique(np.array(limits, np.int64))


def _ranks(graph: Graph, values: str, limits: np.ndarray) -> str:
    """How many of the limits each value is over, by a binary search that is written out."""
    n_steps = max(len(limits).bit_length(), 1)
    padded = np.full(2**n_steps, np.iinfo(np.int64).max)
    padded[1 : len(limits) + 1] = limits
    table, ranks = graph.constant(padded), graph.constant([0])
    for step in reversed(range(n_steps)):
        further = graph.apply("Add", ranks, 2**step)
        is_over = graph.apply("Greater", values, graph.apply("Gather", table, further))
        ranks = graph.apply("Where", is_over, further, ranks)
    return ranks
