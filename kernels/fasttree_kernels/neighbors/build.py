"""Building a k-d tree whose leaves are laid out for SIMD."""

from typing import Any, NamedTuple

import numpy as np

from fasttree_kernels.jit import by_reference, helper, inlined, kernel, lanes, record

TILE = 2 * lanes.WIDTH  # rows that are screened together
_SAMPLE_ROWS = 32
_SMALLEST_REACH = 1e-100  # so that the square of a scale is finite

NODE = record(
    start=np.int64,  # its range of `order`
    stop=np.int64,
    left=np.int64,  # the right child follows it; 0 at a leaf
    column=np.int64,
    threshold=np.float64,  # queries up to this look left first; only the boxes rule anything out
    middle=np.int64,  # where the right child's range starts; `stop` at a leaf
    first_tile=np.int64,
    n_tiles=np.int64,  # 0 at a leaf of many equal rows
    scale=np.float64,
)


@by_reference
class KdTree(NamedTuple):
    """A leaf's tiles hold its rows less the centre of its box, times its scale.

    So float32 is precise enough to screen them, however far they lie from zero.
    """

    points: np.ndarray  # [row, column]
    order: np.ndarray  # row numbers, ascending among equal rows
    nodes: np.ndarray
    lows: np.ndarray  # [node, column] corners of boxes, padded with zeros to whole lanes
    highs: np.ndarray
    tiles: np.ndarray  # [tile, column, row] times -2, and as a last column the squared lengths


@inlined
def rounding(n_columns: int) -> float:
    """Twice the most that float32 errs in |p|² - 2 p·q, as a share of |p|² + |q|²."""
    return (n_columns + 8) * 2.0**-22


@helper
def _choose_split(points: Any, order: Any, node: Any, step: int, sums: np.ndarray) -> None:
    """At the mean of the column that varies most, among every `step`th row."""
    first, count = order[node.start], 0
    for j in range(points.shape[1]):
        sums[0, j] = sums[1, j] = 0.0
    for i in range(node.start, node.stop, step):
        row, count = order[i], count + 1
        for j in range(points.shape[1]):
            offset = np.float64(points[row, j]) - points[first, j]
            sums[0, j] += offset
            sums[1, j] += offset * offset
    widest, node.column = -1.0, 0
    for j in range(points.shape[1]):
        spread = sums[1, j] - sums[0, j] * (sums[0, j] / count)
        if spread > widest:
            widest, node.column = spread, j
    node.threshold = points[first, node.column] + sums[0, node.column] / count


@helper
def _partition(points: Any, order: Any, node: Any, spare: np.ndarray) -> bool:
    """Keeps the order within each side. Returns whether both have rows."""
    left, right, column, threshold = node.start, node.start, node.column, node.threshold
    for i in range(node.start, node.stop):
        row = order[i]
        goes_left = points[row, column] <= threshold
        order[left] = spare[right] = row
        left, right = left + goes_left, right + 1 - goes_left
    for i in range(right - node.start):
        order[left + i] = spare[node.start + i]
    node.middle = left
    return node.start < left < node.stop


@helper
def _find_difference(points: Any, order: Any, node: Any) -> bool:
    """Choose a split between the first two rows that differ, if any do."""
    first = order[node.start]
    for i in range(node.start, node.stop):
        for j in range(points.shape[1]):
            if points[order[i], j] != points[first, j]:
                node.column, node.threshold = j, min(points[order[i], j], points[first, j])
                return True
    return False


@kernel
def split_nodes(
    points: Any, order: Any, nodes: np.ndarray, leaf_rows: int, spare: Any, sums: np.ndarray
) -> None:
    """Split the nodes of more than `leaf_rows`. Those whose rows are all equal stay whole."""
    for number in range(len(nodes)):
        node = nodes[number]
        node.middle, size = node.stop, node.stop - node.start
        if size <= leaf_rows:
            node.n_tiles = (size + TILE - 1) // TILE
            continue
        _choose_split(points, order, node, max(1, size // _SAMPLE_ROWS), sums)
        if not _partition(points, order, node, spare):
            node.middle = node.stop
            if not _find_difference(points, order, node):  # a rare one, which the sample missed
                continue
            _partition(points, order, node, spare)
        # Peeling off a row at a time, as one-hot columns invite, would fill tiles with padding.
        if min(node.middle - node.start, node.stop - node.middle) < min(TILE, leaf_rows) // 2:
            node.middle = node.start + size // 2


@helper
def _measure_box(tree: KdTree, leaf: int) -> None:
    node, points, reach = tree.nodes[leaf], tree.points, _SMALLEST_REACH
    lows, highs = tree.lows[leaf], tree.highs[leaf]
    for j in range(points.shape[1]):
        lows[j] = highs[j] = points[tree.order[node.start], j]
    for i in range(node.start, node.stop if node.n_tiles else 0):
        row = tree.order[i]
        for j in range(points.shape[1]):
            lows[j], highs[j] = min(lows[j], points[row, j]), max(highs[j], points[row, j])
    for j in range(points.shape[1]):
        reach = max(reach, highs[j] - lows[j])
    node.scale = 1 / reach


@helper
def _fill_tile(tree: KdTree, leaf: int, number: int) -> None:
    node, n_columns = tree.nodes[leaf], tree.points.shape[1]
    tile, scale = tree.tiles[node.first_tile + number], node.scale
    for place in range(TILE):
        row, length = tree.order[min(node.start + number * TILE + place, node.stop - 1)], 0.0
        for j in range(n_columns):
            centre = (tree.lows[leaf, j] + tree.highs[leaf, j]) * 0.5
            offset = (tree.points[row, j] - centre) * scale
            tile[j, place] = -2 * offset
            length += offset * offset
        tile[n_columns, place] = length * (1 - rounding(n_columns))


@kernel
def fill_leaves(tree: KdTree, leaves: np.ndarray) -> None:
    for i in range(len(leaves)):
        _measure_box(tree, leaves[i])
        for number in range(tree.nodes[leaves[i]].n_tiles):
            _fill_tile(tree, leaves[i], number)


@kernel
def join_boxes(nodes: np.ndarray, lows: np.ndarray, highs: np.ndarray) -> None:
    """Give each inner node the box around its children's."""
    for node in range(len(nodes) - 1, -1, -1):
        left = nodes[node].left
        for j in range(lows.shape[1] if left else 0):
            lows[node, j] = min(lows[left, j], lows[left + 1, j])
            highs[node, j] = max(highs[left, j], highs[left + 1, j])
