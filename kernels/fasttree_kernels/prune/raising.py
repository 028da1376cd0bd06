"""C4.5's error-based pruning with subtree raising, which has to send the training rows down again.

A node's rows are a range of `parts`. Dividing the node sorts that range by branch, missing values
last. A child works in place on its own stretch, unless it also gets a share of the missing: then
both are copied to the free room above the parent's.
"""

from typing import Any, NamedTuple

import numpy as np

from fasttree_kernels.data.columns import MISSING
from fasttree_kernels.data.keys import read_keys
from fasttree_kernels.jit import by_reference, helper, inlined, kernel, record
from fasttree_kernels.predict.spread import EVERY_BRANCH, known_branch
from fasttree_kernels.prune.pessimism import Pessimism, leaf_estimate
from fasttree_kernels.statistics.impurity import TOLERANCE

DONE, PAUSED, FULL = range(3)
_NO_ROOM = -1.0
_PARTS_PER_CALL = 10_000_000  # about the most that is done between checks for Ctrl-C

PART = record(row=np.uint32, label=np.uint32, weight=np.float64)
NODE = record(
    source=np.int64,  # the node of the unpruned tree whose split and children it has
    n_children=np.int64,
    parent=np.int64,
    known_start=np.int64,  # its stretch of the parent's parts
    known_stop=np.int64,
    share=np.float64,  # of the parent's missing values
    start=np.int64,
    missing_start=np.int64,
    stop=np.int64,
    free=np.int64,  # where the room above its parts starts
    # These describe its own rows, so a trial with other rows leaves them alone.
    n_rows=np.int64,
    weight=np.float64,
    estimate=np.float64,  # of its pruned subtree
    spreads=np.bool_,  # whether a value is missing anywhere in that subtree
    needs_all_levels=np.bool_,  # of a source: its split has had work for a branch that it lacks
)
PROGRESS = record(node=np.int64, is_closing=np.bool_, n_divided=np.int64)


@by_reference
class Raising(NamedTuple):
    """The work in progress. `nodes` has one more at its end, as the root's parent."""

    steps: np.ndarray
    level_sets: np.ndarray
    columns: np.ndarray  # those that the steps number
    pessimism: Pessimism
    nodes: np.ndarray
    class_weights: np.ndarray  # [node, class], and a last row for trials
    parts: np.ndarray
    spare_parts: np.ndarray  # one per row, as is `keys`
    keys: np.ndarray
    progress: np.ndarray


@inlined
def _children(work: Raising, node: Any) -> tuple[int, int]:
    first = int(work.steps[node.source].child)
    return first, first + node.n_children


@inlined
def _is_last_child(work: Raising, number: int) -> bool:
    return number + 1 == _children(work, work.nodes[work.nodes[number].parent])[1]


@helper
def _append(work: Raising, node: Any, start: int, stop: int, factor: float) -> None:
    """Add copies of these parts, with their weights scaled, to a node in the free room."""
    parts, at = work.parts, node.stop
    for i in range(start, stop):
        parts[at] = parts[i]
        parts[at].weight *= factor
        at += 1
    node.stop = node.free = at


@inlined
def _move_to_free_room(work: Raising, node: Any, parent: Any) -> bool:
    node.start = node.stop = parent.free
    return parent.free + parent.stop - parent.start <= len(work.parts)


@helper
def _receive(work: Raising, node: Any) -> bool:
    """Give a node its parts. Return False if there is no room."""
    parent = work.nodes[node.parent]
    if parent.missing_start == parent.stop or node.share == 0:
        node.start, node.stop, node.free = node.known_start, node.known_stop, parent.free
        return True
    if not _move_to_free_room(work, node, parent):
        return False
    _append(work, node, node.known_start, node.known_stop, 1.0)
    _append(work, node, parent.missing_start, parent.stop, node.share)
    return True


@helper
def _measure_branches(work: Raising, node: Any, adds: bool) -> None:
    """Write each part's branch to `keys`, and each child's size and known weight to its record."""
    nodes, parts, step = work.nodes, work.parts[node.start : node.stop], work.steps[node.source]
    keys, (first, last) = work.keys[: len(parts)], _children(work, node)
    for child in range(first, last):
        nodes[child].known_stop, nodes[child].share = 0, nodes[child].weight if adds else 0.0
    for i in range(len(parts)):
        keys[i] = parts[i].row
    read_keys(work.columns[step.test >> 3], keys)
    for i in range(len(parts)):
        is_known = keys[i] != MISSING
        keys[i] = branch = known_branch(step, keys[i], work.level_sets)
        if branch == EVERY_BRANCH:
            nodes[node.source].needs_all_levels |= is_known
        else:
            nodes[first + branch].known_stop += 1
            nodes[first + branch].share += parts[i].weight


@helper
def _divide(work: Raising, number: int, adds: bool) -> int:
    """Sort a node's parts by branch, set its children's shares, and return the first child.

    If it `adds`, the parts come on top of the weight that the children have.
    """
    nodes, node = work.nodes, work.nodes[number]
    _measure_branches(work, node, adds)
    (first, last), at, known = _children(work, node), node.start, 0.0
    for child in nodes[first:last]:
        size, known = child.known_stop, known + child.share
        child.parent, child.known_start, child.known_stop = number, at, at
        at += size
    for child in nodes[first:last]:
        child.share = child.share / known if known > 0 else 1 / node.n_children
    nodes[node.source].needs_all_levels |= known == 0
    node.missing_start, n_parts = at, node.stop - node.start
    for i in range(n_parts):
        work.spare_parts[i] = work.parts[node.start + i]
    for i in range(n_parts):
        if work.keys[i] == EVERY_BRANCH:
            work.parts[at] = work.spare_parts[i]
            at += 1
        else:
            child = nodes[first + work.keys[i]]
            work.parts[child.known_stop] = work.spare_parts[i]
            child.known_stop += 1
    work.progress[0].n_divided += n_parts
    return first


@helper
def _tally(work: Raising, number: int, adds: bool, weights: np.ndarray) -> None:
    for k in range(len(weights)):
        weights[k] = work.class_weights[number, k] if adds else 0.0
    for part in work.parts[work.nodes[number].start : work.nodes[number].stop]:
        weights[part.label] += part.weight


@helper
def _try_subtree(work: Raising, root: int, adds: bool) -> float:
    """The estimate of a subtree for the parts that its root has been given."""
    number, estimate, weights = root, 0.0, work.class_weights[len(work.nodes) - 1]
    while True:
        node = work.nodes[number]
        if node.n_children and node.start < node.stop:
            number = _divide(work, number, adds)
        else:
            if node.start < node.stop:
                _tally(work, number, adds, weights)
                estimate += leaf_estimate(weights, work.pessimism)
            elif adds:
                estimate += node.estimate
            while number != root and _is_last_child(work, number):
                number = work.nodes[number].parent
            if number == root:
                return estimate
            number += 1
        if not _receive(work, work.nodes[number]):
            return _NO_ROOM


@helper
def _estimate_if_raised(work: Raising, node: Any, heaviest: int) -> float:
    """The estimate of a child's subtree for all of the node's rows.

    Where no value is missing in that subtree, its own rows stay where they are whatever the shares
    become, and only the others need to be sent down.
    """
    child = work.nodes[heaviest]
    if not _move_to_free_room(work, child, node):
        return _NO_ROOM
    if child.spreads:
        _append(work, child, node.start, node.stop, 1.0)
    else:
        _append(work, child, node.start, child.known_start, 1.0)
        _append(work, child, child.known_stop, node.missing_start, 1.0)
        _append(work, child, node.missing_start, node.stop, 1 - child.share)
    return _try_subtree(work, heaviest, not child.spreads)


@helper
def _sum_children(work: Raising, node: Any) -> int:
    """Set a split's `estimate` and `spreads`. Return its heaviest child, the last on ties."""
    first, last = _children(work, node)
    node.estimate, node.spreads, heaviest = 0.0, node.missing_start < node.stop, first
    for number in range(first, last):
        child = work.nodes[number]
        node.estimate += child.estimate
        node.spreads |= child.spreads
        if child.weight > work.nodes[heaviest].weight - TOLERANCE:
            heaviest = number
    return heaviest


@helper
def _move_on(work: Raising, number: int) -> None:
    """From a finished node to its next sibling, or else back to its parent."""
    progress = work.progress[0]
    progress.is_closing = number == 0 or _is_last_child(work, number)
    progress.node = work.nodes[number].parent if progress.is_closing else number + 1


@helper
def _open(work: Raising, number: int) -> bool:
    node, weights = work.nodes[number], work.class_weights[number]
    if not _receive(work, node):
        return False
    _tally(work, number, False, weights)
    node.n_rows, node.weight, node.spreads = node.stop - node.start, 0.0, False
    for weight in weights:
        node.weight += weight
    if node.n_children:
        work.progress[0].node = _divide(work, number, False)
    else:
        node.estimate = leaf_estimate(weights, work.pessimism)
        _move_on(work, number)
    return True


@helper
def _close(work: Raising, number: int) -> bool:
    """Keep a split whose children are pruned, make it a leaf, or raise its heaviest child."""
    node, margin = work.nodes[number], work.pessimism.margin
    heaviest = _sum_children(work, node)
    child = work.nodes[heaviest]
    as_leaf = leaf_estimate(work.class_weights[number], work.pessimism)
    if_raised = _estimate_if_raised(work, node, heaviest) if child.n_children else as_leaf
    if if_raised == _NO_ROOM:
        return False
    if as_leaf <= min(node.estimate, if_raised) + margin:
        node.n_children, node.estimate, node.spreads = 0, as_leaf, False
    elif if_raised <= node.estimate + margin:
        node.source, node.n_children = child.source, child.n_children
        work.progress[0].is_closing = False  # open it again, to recount and prune
        return True
    _move_on(work, number)
    return True


@kernel
def prune_and_raise(work: Raising) -> int:
    """Go on from `progress`. Call again after PAUSED, or after FULL with more room in `parts`."""
    progress = work.progress[0]
    progress.n_divided = 0
    while progress.node != len(work.nodes) - 1:
        if progress.n_divided > _PARTS_PER_CALL:
            return PAUSED
        if not (_close(work, progress.node) if progress.is_closing else _open(work, progress.node)):
            return FULL
    return DONE
