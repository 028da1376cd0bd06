"""Trees in the form that SHAP values are computed on.

Every split has two children, the *light* one with less training weight and the *heavy* one. A
multiway split becomes a balanced tree of such splits. They are listed depth first, heavy first.

A node's *anchor* is the leaf that its heavy edges lead to. A split's *gap* is the value of its
light child's anchor less that of its own. So a tree's output is a constant plus the gaps of the
light edges that a row takes, and an offset of the targets costs no precision.
"""

from typing import Any, NamedTuple

import numpy as np

from fasttree_kernels.jit import by_reference, helper, inlined, kernel, record

NO_SPLIT = -1

SPLIT = record(
    first_term=np.int64,
    n_terms=np.int32,
    node=np.uint32,  # whose step has the test
    cut=np.int32,  # the first branch of the node that goes to the right
    column=np.int32,  # among the used columns
    parent=np.int32,
    end=np.int32,  # the first split that is not below this one
    depth=np.int32,
    n_light=np.int32,  # edges on the way here
    n_columns=np.int32,  # distinct ones, on the way here and here
    edge=np.int32,  # that leads here: see `edge_below`
    previous=np.int32,  # the last edge on the way here that tests the same column, or 0
    share=np.float32,  # of the weight here, the light child's
    share_before=np.float32,  # the product of the shares of the edges above that test the column
    light_is_right=np.bool_,
)

# A split has a term for each output that is not the same in all its leaves.
TERM = record(gap=np.float32, output=np.uint16, heavy_varies=np.bool_, light_varies=np.bool_)

TREE = record(
    start=np.int64, stop=np.int64, first_output=np.int64, first_point=np.int64, n_points=np.int64
)

# Adjacent children of one node, which wait to become a split or a leaf.
SIBLINGS = record(start=np.int64, stop=np.int64, parent=np.int64, is_light=np.bool_)


@by_reference
class Plan(NamedTuple):
    trees: np.ndarray
    splits: np.ndarray  # those of a tree count from its start
    terms: np.ndarray
    points: np.ndarray  # of quadrature rules on [0, 1], end to end, with some lanes to spare
    point_weights: np.ndarray


class ByNode(NamedTuple):
    """One tree, by node."""

    n_children: np.ndarray
    first_child: np.ndarray
    columns: np.ndarray
    weights: np.ndarray
    entries: np.ndarray  # of leaves, as in `LeafValues`


@inlined
def edge_below(split: Any, is_light: bool) -> int:
    """Edges are numbered within a path, two for each depth. Edge 0 leads to the root."""
    return 1 + 2 * split.depth + is_light


@inlined
def share_of(split: Any, edge: int) -> float:
    return split.share if edge == edge_below(split, True) else np.float32(1) - split.share


@inlined
def parent_of_next(splits: np.ndarray, following: int) -> int:
    """The split up to which a walk climbs before it goes on."""
    return splits[following].parent if following < len(splits) else NO_SPLIT


@helper
def _attach(splits: np.ndarray, i: int, parent: int, is_light: bool) -> None:
    """Fill in what a split knows of the way to it."""
    split = splits[i]
    split.parent, split.depth, split.n_light, split.n_columns, split.edge = parent, 0, 0, 1, 0
    split.previous, split.share_before = 0, 1
    if parent == NO_SPLIT:
        return
    above = splits[parent]
    split.depth, split.n_light = above.depth + 1, above.n_light + is_light
    split.edge, split.n_columns = edge_below(above, is_light), above.n_columns
    while splits[i].parent != NO_SPLIT:
        edge, i = splits[i].edge, splits[i].parent
        if splits[i].column == split.column:
            split.previous = edge
            split.share_before = splits[i].share_before * share_of(splits[i], edge)
            return
    split.n_columns += 1


@inlined
def _total(weights: np.ndarray, start: int, stop: int) -> float:
    total = 0.0
    for node in range(start, stop):
        total += weights[node]
    return total


@inlined
def _push(waiting: Any, start: int, stop: int, parent: int, is_light: bool) -> None:
    waiting.start, waiting.stop, waiting.parent, waiting.is_light = start, stop, parent, is_light


@kernel
def list_splits(nodes: ByNode, stack: np.ndarray, splits: np.ndarray, anchors: np.ndarray) -> None:
    """Fill in the splits, but for `end` and the terms. Leaves go to [split, is_light] `anchors`."""
    _push(stack[0], 0, 1, NO_SPLIT, False)
    n_waiting, i = 1, 0
    while n_waiting:
        n_waiting -= 1
        siblings = stack[n_waiting]
        start, stop, parent = siblings.start, siblings.stop, siblings.parent
        node = int(splits[max(parent, 0)].node)
        while stop - start == 1 and nodes.n_children[start]:
            node, start = start, nodes.first_child[start]
            stop = start + nodes.n_children[node]
        if stop - start == 1:
            anchors[parent, int(siblings.is_light)] = nodes.entries[start]
            continue
        split, middle = splits[i], (start + stop) // 2
        left, right = _total(nodes.weights, start, middle), _total(nodes.weights, middle, stop)
        split.node, split.column = node, nodes.columns[node]
        split.cut, split.light_is_right = middle - nodes.first_child[node], right < left
        split.share = min(left, right) / (left + right) if left + right else 0.5
        _attach(splits, i, parent, siblings.is_light)
        _push(stack[n_waiting + (right >= left)], middle, stop, i, right < left)
        _push(stack[n_waiting + (right < left)], start, middle, i, right >= left)
        n_waiting, i = n_waiting + 2, i + 1


@inlined
def _value(table: np.ndarray, entry: int, output: int) -> float:
    width = table.shape[1]
    return 1.0 * (entry == output) if entry < width else table[entry - width, output]


@inlined
def _mark_outputs(split: Any, terms: np.ndarray, varies: np.ndarray) -> None:
    for k in range(split.first_term, split.first_term + split.n_terms):
        varies[terms[k].output] = True


@kernel
def list_terms(
    splits: np.ndarray,
    anchors: np.ndarray,
    table: np.ndarray,
    factors: np.ndarray,
    varies: np.ndarray,
    terms: np.ndarray,
) -> int:
    """Finish the splits, from the bottom. Return the number of terms, or -1 if they do not fit.

    Values are multiplied by their outputs' `factors`. `varies` is [2, output] of False.
    """
    n_terms = 0
    for i in range(len(splits) - 1, -1, -1):
        if n_terms + len(factors) > len(terms):
            return -1
        split = splits[i]
        split.first_term, split.end = n_terms, i + 1
        while parent_of_next(splits, split.end) == i:
            child = splits[split.end]
            is_light = int(child.edge == edge_below(split, True))
            anchors[i, is_light] = anchors[split.end, 0]
            _mark_outputs(child, terms, varies[is_light])
            split.end = child.end
        for output, factor in enumerate(factors):
            heavy = factor * _value(table, anchors[i, 0], output)
            term = terms[n_terms]
            term.output, term.gap = output, factor * _value(table, anchors[i, 1], output) - heavy
            term.heavy_varies, term.light_varies = varies[0, output], varies[1, output]
            varies[0, output] = varies[1, output] = False
            n_terms += term.heavy_varies | term.light_varies | (term.gap != 0)
        split.n_terms = n_terms - split.first_term
    return n_terms
