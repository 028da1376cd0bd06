"""A block of queries goes down the k-d tree together, so each leaf is fetched once for them all.

Boxes rule out nodes and a float32 screen rules out rows, each with a margin for its rounding. Only
`_measure` decides among the rest.
"""

from typing import Any, NamedTuple

import numpy as np

from fasttree_kernels.jit import by_reference, helper, inlined, kernel, lanes
from fasttree_kernels.jit.lanes import WIDTH, Lanes
from fasttree_kernels.jit.native import lowest_bit, rarely
from fasttree_kernels.neighbors.build import TILE, KdTree, rounding
from fasttree_kernels.neighbors.heaps import clear, offer

GROUP = 4  # queries that are screened together
_WIDE = 64  # columns, from which a distance is summed in lanes
_LONGEST = 1e30  # of squared lengths that the screen can take without overflow
_UNDERFLOW_32, _UNDERFLOW_64 = 1e-30, 1e-300  # more than is lost to it


@by_reference
class Block(NamedTuple):
    queries: np.ndarray  # [query, column], padded like the boxes
    homes: np.ndarray  # the node that each query searches first
    bounds: np.ndarray  # the squared distance within which it searches
    heaps: np.ndarray
    active: np.ndarray  # query numbers; those that may gain from a node are moved to the front
    stack: np.ndarray  # of (node, how many queries were active at its parent)
    # For the leaf at hand, by place in `active`, and padded to whole groups:
    offsets: np.ndarray  # the queries, in the terms of its tiles
    lengths: np.ndarray  # their squared lengths, less the margin
    limits: np.ndarray  # a row whose screened value is above this is too far


@kernel
def find_homes(nodes: np.ndarray, queries: np.ndarray, least_rows: int, homes: np.ndarray) -> None:
    """The last node on each query's way down that has so many rows, or else the root."""
    for query in range(len(queries)):
        at = 0
        while nodes[at].left:
            child = nodes[at].left + (queries[query, nodes[at].column] > nodes[at].threshold)
            if nodes[child].stop - nodes[child].start < least_rows:
                break
            at = child
        homes[query] = at


@inlined
def _measure(queries: np.ndarray, query: int, points: Any, row: int) -> float:
    """The squared distance, as it is defined: float64 terms, added in a fixed order."""
    n_columns, square, done = points.shape[1], 0.0, 0
    if n_columns >= _WIDE:
        squares, done = lanes.convert(0.0, queries), n_columns - n_columns % WIDTH
        for j in range(0, done, WIDTH):
            differences = lanes.load(queries, query, j) - lanes.load(points, row, j)
            squares += differences * differences
        square = lanes.total(squares)
    for j in range(done, n_columns):
        difference = queries[query, j] - points[row, j]
        square += difference * difference
    return square


@kernel
def scan_rows(points: Any, queries: np.ndarray, heaps: np.ndarray) -> None:
    """Fill the heaps without a tree, by measuring every row."""
    for query in range(len(queries)):
        clear(heaps, query, np.inf)
        for row in range(len(points)):
            square = _measure(queries, query, points, row)
            if rarely(square < heaps[query, 0].square):
                offer(heaps, query, square, row)


@inlined
def _square_to_box(tree: KdTree, block: Block, query: int, node: int) -> float:
    """Never more than `_measure` gives for a row in the box."""
    squares, width = lanes.convert(0.0, block.queries), block.queries.shape[1]
    for j in range(0, width, WIDTH):
        point = lanes.load(block.queries, query, j)
        below = lanes.load(tree.lows, node, j) - point
        above = point - lanes.load(tree.highs, node, j)
        gap = lanes.maximum(lanes.maximum(below, above), 0.0)
        squares += gap * gap
    return lanes.total(squares) * (1 - width * 2.0**-50) - _UNDERFLOW_64


@helper
def _keep_near(tree: KdTree, block: Block, node: int, n_active: int, skips_homes: bool) -> int:
    active, n_kept = block.active, 0
    for i in range(n_active):
        query = active[i]
        is_near = _square_to_box(tree, block, query, node) <= block.heaps[query, 0].square
        active[i], active[n_kept] = active[n_kept], query
        n_kept += is_near & ((block.homes[query] != node) | (not skips_homes))
    return n_kept


@inlined
def _set_limit(block: Block, place: int, scale: float) -> None:
    worst = block.heaps[block.active[place], 0].square
    block.limits[place] = min(worst * scale * scale - block.lengths[place], 1e38)


@helper
def _enter_leaf(tree: KdTree, block: Block, leaf: int, n_active: int) -> None:
    scale, shrink = tree.nodes[leaf].scale, 1 - rounding(tree.points.shape[1])
    for place in range(n_active):
        query, squares = block.active[place], lanes.convert(0.0, block.queries)
        for j in range(0, block.queries.shape[1], WIDTH):
            centre = (lanes.load(tree.lows, leaf, j) + lanes.load(tree.highs, leaf, j)) * 0.5
            offset = (lanes.load(block.queries, query, j) - centre) * scale
            lanes.store(lanes.minimum(lanes.maximum(offset, -1e16), 1e16), block.offsets, place, j)
            squares += offset * offset
        length = lanes.total(squares)
        block.lengths[place] = length * shrink - _UNDERFLOW_32 if length < _LONGEST else -np.inf
        _set_limit(block, place, scale)
    for place in range(n_active, n_active + GROUP - 1):
        block.limits[place] = -np.inf


@helper
def _offer_rows(tree: KdTree, block: Block, node: Any, start: int, place: int, bits: int) -> None:
    """Measure the rows of a tile that passed the screen."""
    query = block.active[place]
    bits &= (1 << min(node.stop - start, TILE)) - 1
    while bits:
        row = tree.order[start + lowest_bit(bits)]
        offer(block.heaps, query, _measure(block.queries, query, tree.points, row), row)
        bits &= bits - 1
    _set_limit(block, place, node.scale)


@inlined
def _passing(block: Block, place: int, first: Lanes, second: Lanes) -> int:
    limit = block.limits[place]
    return lanes.to_bits(first <= limit) | lanes.to_bits(second <= limit) << WIDTH


@inlined
def _screen(tiles: np.ndarray, tile: int, block: Block, place: int) -> tuple[int, int, int, int]:
    """For each query of a group, the tile's rows that may be near enough, as bits."""
    n_columns, offsets = tiles.shape[1] - 1, block.offsets
    a0 = a1 = a2 = a3 = lanes.load(tiles, tile, n_columns, 0)
    b0 = b1 = b2 = b3 = lanes.load(tiles, tile, n_columns, WIDTH)
    for j in range(n_columns):
        a, b = lanes.load(tiles, tile, j, 0), lanes.load(tiles, tile, j, WIDTH)
        a0, b0 = a0 + a * offsets[place, j], b0 + b * offsets[place, j]
        a1, b1 = a1 + a * offsets[place + 1, j], b1 + b * offsets[place + 1, j]
        a2, b2 = a2 + a * offsets[place + 2, j], b2 + b * offsets[place + 2, j]
        a3, b3 = a3 + a * offsets[place + 3, j], b3 + b * offsets[place + 3, j]
    return (
        _passing(block, place, a0, b0),
        _passing(block, place + 1, a1, b1),
        _passing(block, place + 2, a2, b2),
        _passing(block, place + 3, a3, b3),
    )


@helper
def _scan_leaf(tree: KdTree, block: Block, leaf: int, n_active: int) -> None:
    node = tree.nodes[leaf]
    _enter_leaf(tree, block, leaf, n_active)
    for number in range(node.n_tiles):
        for place in range(0, n_active, GROUP):
            bits = _screen(tree.tiles, node.first_tile + number, block, place)
            if rarely((bits[0] | bits[1] | bits[2] | bits[3]) != 0):
                for i in range(GROUP):
                    if bits[i]:
                        start = node.start + number * TILE
                        _offer_rows(tree, block, node, start, place + i, bits[i])


@helper
def _scan_equal_rows(tree: KdTree, block: Block, node: Any, n_active: int) -> None:
    """They are in order, so after one is refused all the others would be."""
    for place in range(n_active):
        query = block.active[place]
        square = _measure(block.queries, query, tree.points, tree.order[node.start])
        for i in range(node.start, node.stop):
            if not offer(block.heaps, query, square, tree.order[i]):
                break


@inlined
def _most_go_right(block: Block, node: Any, n_active: int) -> int:
    n_right = 0
    for place in range(n_active):
        n_right += block.queries[block.active[place], node.column] > node.threshold
    return int(2 * n_right > n_active)


@helper
def _search_under(
    tree: KdTree, block: Block, top: int, start: int, stop: int, skips_homes: bool
) -> None:
    """Depth first, for a range of the queries."""
    for query in range(start, stop):
        block.active[query - start] = query
    stack, depth = block.stack, 1
    stack[0, 0], stack[0, 1] = top, stop - start
    while depth:
        depth -= 1
        at = stack[depth, 0]
        node, n_active = tree.nodes[at], _keep_near(tree, block, at, stack[depth, 1], skips_homes)
        if not n_active:
            continue
        if node.left:
            side = _most_go_right(block, node, n_active)
            stack[depth, 0], stack[depth + 1, 0] = node.left + 1 - side, node.left + side
            stack[depth, 1] = stack[depth + 1, 1] = n_active
            depth += 2
        elif node.n_tiles:
            _scan_leaf(tree, block, at, n_active)
        else:
            _scan_equal_rows(tree, block, node, n_active)


@kernel
def search_tree(tree: KdTree, block: Block) -> None:
    """Fill the heaps. Each query's home comes first, since what it finds there rules out most."""
    homes, start = block.homes, 0
    for query in range(len(homes)):
        clear(block.heaps, query, block.bounds[query])
        if query + 1 == len(homes) or homes[query + 1] != homes[query]:
            _search_under(tree, block, homes[query], start, query + 1, False)
            start = query + 1
    _search_under(tree, block, 0, 0, len(homes), True)
