"""Trees in ONNX: a TreeEnsemble finds the leaves, and their values are then added up."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from onnx import ModelProto, TensorProto

from fasttree.data import Schema
from fasttree.data.objects import as_json
from fasttree.exports.onnx_features import Features
from fasttree.exports.onnx_graph import Graph
from fasttree.exports.refusals import refusal, refuse_spreading
from fasttree.model.class_head import COST_ROUNDING
from fasttree.model.ensemble import Ensemble
from fasttree.model.leaf_values import LeafValues
from fasttree.model.number_head import NumberHead
from fasttree.model.tree import Tree
from fasttree.runtime.limits import require_memory

_BRANCH_LEQ, _SUM = 0, 1
_MOST_BYTES = 2 * 10**9  # a protobuf message must be under 2 GiB
_FILE_BYTES_PER_LEAF, _WORKING_BYTES_PER_LEAF = 42, 500  # each with its fork
_MOST_DEPTH = 10_000  # onnxruntime loads a tree by recursion, and overflows its stack at 20,000
_WIDEST_IDENTITY = 64


class _Fork(NamedTuple):
    """A two-way node. Each side is a fork's or a leaf's number, and whether it is a leaf's."""

    feature: int
    limit: float
    missing_left: bool
    left: int
    left_is_leaf: bool
    right: int
    right_is_leaf: bool


def to_onnx(model: Ensemble) -> ModelProto:
    trees, values = model.copies_of_trees(), model.leaf_values()
    refuse_spreading("ONNX", trees)
    features = Features(model.schema, trees, _room_left(trees, values))
    graph = Graph(model.schema.all_names() if model.schema.specs else ())
    sums = _sums(graph, _entries(graph, features, trees, values), values)
    answer = _answer_numbers if isinstance(model.head, NumberHead) else _answer_classes
    described = answer(graph, _outputs(graph, model, sums), model.head)
    return graph.model(_described_columns(model.schema) | described)


def _outputs(graph: Graph, model: Ensemble, sums: str) -> str:
    """As `Ensemble.outputs`."""
    if model.base is not None:
        sums = graph.apply("Add", sums, model.base)
    link = getattr(model.head, "link", None)
    if link == "sigmoid":  # the softmax of 0 and the score
        sums = graph.apply("Mul", sums, np.array([0.0, 1.0]))
    if link in ("sigmoid", "softmax"):
        return graph.apply("Softmax", sums, axis=1)
    if link:
        return graph.apply("Exp", sums) if link == "log" else sums
    return graph.apply("Div", sums, model.total_weight)


def _answer_classes(graph: Graph, shares: str, head: Any) -> dict[str, Any]:
    """Add the graph's outputs, and return the metadata that describes them."""
    labels = _labels(head.classes)
    chosen = graph.apply("Gather", labels, _cheapest(graph, shares, getattr(head, "costs", None)))
    graph.output("label", chosen, labels.dtype)
    graph.output("probabilities", shares, np.float64, len(labels))
    return {"classes": list(map(as_json, labels.tolist()))}


def _answer_numbers(graph: Graph, numbers: str, head: Any) -> dict[str, Any]:
    if head.n_outputs == 1:
        graph.output("prediction", graph.apply("Squeeze", numbers, [1]), np.float64)
    else:
        graph.output("prediction", numbers, np.float64, head.n_outputs)
    return head.data()


def _room_left(trees: Sequence[Tree], values: LeafValues) -> int:
    """The bytes that a file has beside these trees. Refuses what is too large, before any work."""
    n_leaves, fix = sum(tree.n_leaves for tree in trees), "Grow fewer or smaller trees."
    n_bytes = _FILE_BYTES_PER_LEAF * n_leaves + values.table.nbytes
    if n_bytes > _MOST_BYTES:
        raise refusal("ONNX", f"it would take {n_bytes / 1e9:.1f} GB, and a file holds 2. {fix}")
    if (depth := max(tree.max_depth for tree in trees)) > _MOST_DEPTH:
        reason = f"a tree is {depth:,} deep, and runtimes take {_MOST_DEPTH:,}. Set max_depth."
        raise refusal("ONNX", reason)
    working = _WORKING_BYTES_PER_LEAF * n_leaves + 5 * values.table.nbytes
    require_memory(working, "Writing {} leaves as ONNX", n_leaves, fix=fix)
    return _MOST_BYTES - n_bytes


def _described_columns(schema: Schema) -> dict[str, Any]:
    specs = {schema.name(j): spec for j, spec in sorted(schema.specs.items())}
    return {
        "columns": schema.all_names(),
        "levels": {
            n: list(map(as_json, s.levels)) for n, s in specs.items() if s.levels is not None
        },
        "time_units": {name: spec.unit for name, spec in specs.items() if spec.unit},
    }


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
    """Each fork halves a run of sibling nodes, so a multiway split becomes a small tree of them."""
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

    enter(0)
    if not runs:  # an ONNX tree needs a fork, and onnxruntime to 1.29 misreads one with one leaf
        yield _Fork(0, 0.0, False, first_leaf, True, first_leaf + 1, True)
    tests = {split: features.test(tree, split) for split in tree.splits.tolist()}
    for split, start, stop in runs:  # which grows meanwhile
        (feature, limit), middle = tests[split], (start + stop) // 2
        sides = *side(split, start, middle), *side(split, middle, stop)
        yield _Fork(feature, limit + (middle - 1), tree.missing_branch[split] == 0, *sides)


def _entries(graph: Graph, features: Features, trees: Sequence[Tree], values: LeafValues) -> str:
    """The [row, tree] entries of the leaves that the rows reach."""
    entries = [own.repeat(2) if len(own) == 1 else own for own in values.entries]
    forks: list[_Fork] = []
    roots, n_leaves = [], list(map(len, entries))
    for tree, first_leaf in zip(trees, np.cumsum([0, *n_leaves]).tolist(), strict=False):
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
    reached = graph.apply(
        "TreeEnsemble",
        matrix,
        n_targets=len(roots),
        aggregate_function=_SUM,
        tree_roots=roots,
        nodes_modes=np.full(len(forks), _BRANCH_LEQ, np.uint8),
        nodes_splits=fields.limit,
        leaf_weights=np.concatenate(entries).astype(np.float64),
        **{name: numbers.astype(np.int64).tolist() for name, numbers in whole_numbers.items()},
    )
    return graph.apply("Cast", reached, to=TensorProto.INT64)


def _sums(graph: Graph, entries: str, values: LeafValues) -> str:
    """Tree by tree, as the predictor adds them, so that ties are the same."""
    look_up, totals = _value_finder(graph, values), dict[int, str]()  # by first output
    for number, weight in enumerate(values.tree_weights.tolist()):
        own = look_up(graph.apply("Gather", entries, number, axis=1))
        own = own if weight == 1 else graph.apply("Mul", own, weight)
        first = 0 if values.first_outputs is None else int(values.first_outputs[number])
        totals[first] = graph.apply("Add", totals[first], own) if first in totals else own
    return graph.apply("Concat", *(totals[first] for first in sorted(totals)), axis=1)


def _value_finder(graph: Graph, values: LeafValues) -> Callable[[str], str]:
    """What turns a vector of entries into their [row, output] values."""
    width = values.width
    if width <= _WIDEST_IDENTITY:
        return partial(graph.apply, "Gather", graph.constant(values.by_entry()))
    # The lone 1s are computed, since writing them out takes the square of the width.
    table = graph.constant(np.concatenate([np.zeros((1, width)), values.table]))
    rows = graph.constant(np.append(np.zeros(width, np.int64), 1 + np.arange(len(values.table))))
    places = graph.constant(np.arange(width))

    def look_up(entries: str) -> str:
        is_one = graph.apply("Equal", graph.apply("Unsqueeze", entries, [1]), places)
        listed = graph.apply("Gather", table, graph.apply("Gather", rows, entries))
        return graph.apply("Add", listed, graph.apply("Cast", is_one, to=TensorProto.DOUBLE))

    return look_up


def _cheapest(graph: Graph, shares: str, costs: np.ndarray | None) -> str:
    """As `cheapest_classes`."""
    if costs is not None:
        expected = graph.apply("MatMul", shares, costs)
        rounding = graph.apply("MatMul", shares, COST_ROUNDING * np.abs(costs))
        least = graph.apply("ReduceMin", expected, [1])
        is_least = graph.apply("LessOrEqual", graph.apply("Sub", expected, rounding), least)
        shares = graph.apply("Cast", is_least, to=TensorProto.DOUBLE)
    return graph.apply("ArgMax", shares, axis=1, keepdims=0)
