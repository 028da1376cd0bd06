"""Trees and forests in ONNX: a TreeEnsemble finds the leaves, and their votes are then added up."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from onnx import ModelProto, TensorProto

from fasttree.exports.onnx_features import Features
from fasttree.exports.onnx_graph import Graph
from fasttree.exports.voters import Voters, refusal, refuse_spreading, voters_of
from fasttree.learners.forest.model import ForestModel
from fasttree.model.leaves import COST_ROUNDING
from fasttree.model.tree import Tree
from fasttree.model.tree_model import TreeModel

_BRANCH_LEQ, _SUM = 0, 1


class _Fork(NamedTuple):
    """A two-way node. Each side is a fork's or a leaf's number, and whether it is a leaf's."""

    feature: int
    limit: float
    missing_left: bool
    left: int
    left_is_leaf: bool
    right: int
    right_is_leaf: bool


def to_onnx(model: TreeModel | ForestModel) -> ModelProto:
    voters, labels = voters_of(model), _labels(model.classes)
    refuse_spreading("ONNX", voters.trees)
    graph = Graph(
        map(model.schema.name, range(model.schema.n_columns)) if model.schema.specs else ()
    )
    outcomes = _outcomes(graph, Features(model.schema, voters.trees), voters)
    shares = _probabilities(graph, outcomes, voters)
    graph.output(
        "label", graph.apply("Gather", labels, _cheapest(graph, shares, model.costs)), labels.dtype
    )
    graph.output("probabilities", shares, np.float64, len(labels))
    return graph.model()


def _labels(classes: np.ndarray) -> np.ndarray:
    if classes.dtype.kind in "biuf":
        return classes
    values = classes.tolist()
    if all(isinstance(label, str) for label in values):
        return np.array(values, object)
    if classes.dtype.kind == "O" and np.array(values).dtype.kind in "biuf":
        return np.array(values)
    raise refusal("ONNX", "its labels are not all text or all numbers. Fit with them as text.")


def _forks(tree: Tree, features: Features, first_fork: int, first_leaf: int) -> Iterator[_Fork]:
    """Each fork halves a run of sibling nodes, so a multiway split becomes a few levels of them."""
    firsts, widths = tree.children_left.tolist(), tree.n_children.tolist()
    leaf_numbers = (first_leaf + np.cumsum(tree.n_children == 0) - 1).tolist()
    runs: list[tuple[int, int, int]] = []  # a split, and a range of its branches

    def enter(node: int) -> tuple[int, bool]:
        while widths[node] == 1:
            node = firsts[node]
        return halve(node, 0, widths[node]) if widths[node] else (leaf_numbers[node], True)

    def halve(split: int, start: int, stop: int) -> tuple[int, bool]:
        runs.append((split, start, stop))
        return first_fork + len(runs) - 1, False

    def side(split: int, start: int, stop: int) -> tuple[int, bool]:
        return enter(firsts[split] + start) if stop - start == 1 else halve(split, start, stop)

    root = enter(0)
    if not runs:  # an ONNX tree must have a fork
        yield _Fork(0, 0.0, False, *root, *root)
    tests = {split: features.test(tree, split) for split in tree.splits.tolist()}
    for split, start, stop in runs:  # which grows meanwhile
        (feature, limit), middle = tests[split], (start + stop) // 2
        sides = *side(split, start, middle), *side(split, middle, stop)
        yield _Fork(feature, limit + (middle - 1), tree.missing_branch[split] == 0, *sides)


def _outcomes(graph: Graph, features: Features, voters: Voters) -> str:
    """The [row, tree] outcomes of the leaves that the rows reach."""
    forks: list[_Fork] = []
    roots, n_leaves = [], [tree.n_leaves for tree in voters.trees]
    for tree, first_leaf in zip(voters.trees, np.cumsum([0, *n_leaves]).tolist(), strict=False):
        roots.append(len(forks))
        forks += list(_forks(tree, features, len(forks), first_leaf))
    matrix, places = features.matrix(graph)
    fields: Any = _Fork._make(map(np.array, zip(*forks, strict=True)))
    whole_numbers = {
        "nodes_featureids": places[fields.feature],
        "nodes_missing_value_tracks_true": fields.missing_left,
        "nodes_truenodeids": fields.left,
        "nodes_trueleafs": fields.left_is_leaf,
        "nodes_falsenodeids": fields.right,
        "nodes_falseleafs": fields.right_is_leaf,
        "leaf_targetids": np.repeat(np.arange(len(roots)), n_leaves),
    }
    outcomes = graph.apply(
        "TreeEnsemble",
        matrix,
        n_targets=len(roots),
        aggregate_function=_SUM,
        tree_roots=roots,
        nodes_modes=np.full(len(forks), _BRANCH_LEQ, np.uint8),
        nodes_splits=fields.limit,
        leaf_weights=np.concatenate(voters.outcomes).astype(np.float64),
        **{name: numbers.astype(np.int64).tolist() for name, numbers in whole_numbers.items()},
    )
    return graph.apply("Cast", outcomes, to=TensorProto.INT64)


def _probabilities(graph: Graph, outcomes: str, voters: Voters) -> str:
    """Tree by tree, as `predict_proba` adds them, so that ties are the same."""
    table, total = graph.constant(voters.votes), None
    for number, weight in enumerate(voters.weights.tolist()):
        votes = graph.apply("Gather", table, graph.apply("Gather", outcomes, number, axis=1))
        votes = votes if weight == 1 else graph.apply("Mul", votes, weight)
        total = votes if total is None else graph.apply("Add", total, votes)
    return graph.apply("Div", total, voters.weights.sum())


def _cheapest(graph: Graph, shares: str, costs: np.ndarray | None) -> str:
    """As `cheapest_classes`."""
    if costs is not None:
        expected = graph.apply("MatMul", shares, costs)
        rounding = graph.apply("MatMul", shares, COST_ROUNDING * np.abs(costs))
        least = graph.apply("ReduceMin", expected, [1])
        is_least = graph.apply("LessOrEqual", graph.apply("Sub", expected, rounding), least)
        shares = graph.apply("Cast", is_least, to=TensorProto.DOUBLE)
    return graph.apply("ArgMax", shares, axis=1, keepdims=0)
