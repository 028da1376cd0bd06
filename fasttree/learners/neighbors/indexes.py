"""The two ways to search points: a k-d tree for an array, and lists by column for sparse rows.

Each `search` returns a [query, neighbour] array of `NEIGHBOR` records, nearest first.
"""

import math
from typing import Any

import numpy as np
from scipy import sparse

from fasttree.learners.neighbors.points import Points
from fasttree.runtime.alignment import aligned, whole_lanes
from fasttree.runtime.threads import Team, even_ranges
from fasttree_kernels.neighbors import build
from fasttree_kernels.neighbors.heaps import NEIGHBOR, NO_ROW, sort_heaps
from fasttree_kernels.neighbors.search import GROUP, Block, find_homes, scan_rows, search_tree
from fasttree_kernels.neighbors.sparse import Lines, search_sparse

SCANS_PER_TREE = 8  # so many queries measure every row in about the time that a tree takes to build
_MANY_NEIGHBORS = 100  # from which it pays to guess how far they reach
_SAMPLE_STEP = 17  # a prime, since few tables repeat with such a period
_ROWS_PER_SPLIT_CALL = 50_000
_CELLS_PER_FILL_CALL = 2**18
_BLOCK_QUERIES = 512
_BLOCK_CELLS = 2**17  # so that a block's queries, and its heaps, stay in cache
# In products of a query's value and a row's, if nothing is ruled out:
_WORK_PER_THREAD = 2**22  # the least that pays for waking a thread
_WORK_PER_CALL = 2**33  # the most that is done between checks for Ctrl-C
_SCALAR_COST = 32  # a product outside the screen takes as long as so many in it


def leaf_rows(n_columns: int) -> int:
    """The more columns, the less a box rules out, and the more rows it takes to pay for one."""
    return min(max(24 * n_columns, 128), 1024)


class DenseIndex:
    """The rows of an array. They are scanned, until enough queries have come to pay for a tree."""

    def __init__(self, points: np.ndarray) -> None:
        self._points, self._n_asked = _for_kernels(points, points.dtype), 0
        self._tree: _TreeIndex | None = None
        self.cells_per_query = whole_lanes(points.shape[1])

    def search(self, points: Points, k: int, team: Team) -> np.ndarray:
        queries = np.zeros((points.shape[0], self.cells_per_query))
        queries[:, : points.shape[1]] = points.toarray() if sparse.issparse(points) else points
        self._n_asked += len(queries)
        if self._n_asked <= SCANS_PER_TREE:
            return self._scan(queries, k, team)
        if self._tree is None:
            self._tree = _TreeIndex(self._points, team)
        return self._tree.search(queries, k, team)

    def _scan(self, queries: np.ndarray, k: int, team: Team) -> np.ndarray:
        found = np.empty((len(queries), k), NEIGHBOR)
        blocks = _blocks(len(queries), SCANS_PER_TREE, _SCALAR_COST * self._points.size, team)
        team.map(scan_rows, [(self._points, queries[a:b], found[a:b]) for a, b in blocks])
        sort_heaps(found)
        return found


class _TreeIndex:
    """A k-d tree over the rows of an array."""

    def __init__(self, points: np.ndarray, team: Team) -> None:
        order, n_columns = np.arange(len(points), dtype=np.int32), points.shape[1]
        by_depth = _split_by_depth(points, order, team)
        nodes = np.concatenate(by_depth, dtype=build.NODE).view(build.NODE)
        ends = np.cumsum(nodes["n_tiles"])
        nodes["first_tile"] = ends - nodes["n_tiles"]
        self._depth = len(by_depth)
        self._sample: _TreeIndex | None = None
        lows, highs = aligned(np.zeros, (2, len(nodes), whole_lanes(n_columns)), np.float64)
        tiles = aligned(np.zeros, (int(ends[-1]), n_columns + 1, build.TILE), np.float32)
        self._tree = tree = build.KdTree(points, order, nodes, lows, highs, tiles)
        leaves = np.flatnonzero(nodes["left"] == 0)
        parts = even_ranges(0, len(leaves), tiles.size // _CELLS_PER_FILL_CALL)
        team.map(build.fill_leaves, [(tree, leaves[start:stop]) for start, stop in parts])
        build.join_boxes(nodes, lows, highs)

    def search(self, queries: np.ndarray, k: int, team: Team) -> np.ndarray:
        found = self._search_within(self._guess_bounds(queries, k, team), queries, k, team)
        short = np.flatnonzero(found["row"][:, -1] == NO_ROW)
        if len(short):
            found[short] = self._search_within(np.full(len(short), np.inf), queries[short], k, team)
        return found

    def _guess_bounds(self, queries: np.ndarray, k: int, team: Team) -> np.ndarray:
        """Squared distances that nearly always take in k rows, judging by a sample of the rows.

        They keep out most of the rows that would enter a large heap only to leave it again.
        """
        sample, expected = self._tree.points[::_SAMPLE_STEP], k / _SAMPLE_STEP
        rank = math.ceil(expected + 3 * math.sqrt(expected))
        if k < _MANY_NEIGHBORS or rank > len(sample):
            return np.full(len(queries), np.inf)
        if self._sample is None:
            self._sample = _TreeIndex(sample.copy(), team)
        return self._sample.search(queries, rank, team)["square"][:, -1].copy()

    def _search_within(
        self, bounds: np.ndarray, queries: np.ndarray, k: int, team: Team
    ) -> np.ndarray:
        tree, (n_queries, n_columns) = self._tree, queries.shape
        homes = np.empty(n_queries, np.int64)
        find_homes(tree.nodes, queries, 2 * k, homes)
        # Queries that lie close together need the same leaves.
        in_order = np.argsort(tree.nodes["start"].take(homes))
        found = np.empty((n_queries, k), NEIGHBOR)

        def search_block(start: int, stop: int) -> None:
            chosen = in_order[start:stop]
            block = self._block(queries.take(chosen, axis=0), homes[chosen], bounds[chosen], k)
            search_tree(tree, block)
            sort_heaps(block.heaps)
            found.view(np.int64)[chosen] = block.heaps.view(np.int64)  # records copy slowly

        most = min(_BLOCK_QUERIES, _BLOCK_CELLS // max(n_columns, 2 * k))
        team.map(search_block, _blocks(n_queries, most, tree.points.size, team))
        return found

    def _block(self, queries: np.ndarray, homes: np.ndarray, bounds: np.ndarray, k: int) -> Block:
        n_places = len(queries) + GROUP
        return Block(
            queries=queries,
            homes=homes,
            bounds=bounds,
            heaps=np.empty((len(queries), k), NEIGHBOR),
            active=np.empty(len(queries), np.int64),
            stack=np.empty((self._depth + 1, 2), np.int64),
            offsets=np.zeros((n_places, queries.shape[1]), np.float32),
            lengths=np.empty(n_places),
            limits=np.empty(n_places, np.float32),
        )


class SparseIndex:
    """The rows of a CSR matrix, and the same values by column."""

    def __init__(self, points: Points) -> None:
        self._rows, self._columns = _lines(points), _lines(points.tocsc())
        self._lengths = points.power(2).sum(axis=1)
        self.cells_per_query = points.shape[1]

    def search(self, points: Points, k: int, team: Team) -> np.ndarray:
        queries, n_rows = _lines(sparse.csr_array(points)), len(self._lengths)
        found = np.empty((points.shape[0], k), NEIGHBOR)

        def search_block(start: int, stop: int) -> None:
            block, heaps = queries._replace(bounds=queries.bounds[start:]), found[start:stop]
            search_sparse(self._rows, self._columns, self._lengths, block, np.empty(n_rows), heaps)
            sort_heaps(heaps)

        work = _SCALAR_COST * (n_rows + len(self._rows.values))
        team.map(search_block, _blocks(len(found), _BLOCK_QUERIES, work, team))
        return found


def _split_by_depth(points: np.ndarray, order: np.ndarray, team: Team) -> list[np.ndarray]:
    """The nodes, depth by depth. Each one's rows are brought together in `order`."""
    spare, n_columns = np.empty_like(order), points.shape[1]

    def split(nodes: np.ndarray) -> None:
        sums = np.empty((2, n_columns))
        build.split_nodes(points, order, nodes, leaf_rows(n_columns), spare, sums)

    by_depth, frontier, n_nodes = [], np.zeros(1, build.NODE), 0
    frontier["stop"] = len(order)
    while len(frontier):
        parts = even_ranges(0, len(frontier), len(order) // _ROWS_PER_SPLIT_CALL)
        team.map(split, [(frontier[start:stop],) for start, stop in parts])
        by_depth.append(frontier)
        n_nodes += len(frontier)
        parents = np.flatnonzero(frontier["middle"] < frontier["stop"])
        frontier["left"][parents] = n_nodes + 2 * np.arange(len(parents))
        children = np.zeros((len(parents), 2), build.NODE)
        children["start"][:, 0] = frontier["start"][parents]
        children["stop"][:, 0] = children["start"][:, 1] = frontier["middle"][parents]
        children["stop"][:, 1] = frontier["stop"][parents]
        frontier = children.ravel()
    return by_depth


def _blocks(n_queries: int, most: int, work_per_query: int, team: Team) -> list[tuple[int, int]]:
    size = max(1, min(most, _WORK_PER_CALL // work_per_query))
    n_threads = min(team.size, n_queries * work_per_query // _WORK_PER_THREAD)
    return even_ranges(0, n_queries, max(math.ceil(n_queries / size), n_threads))


def _lines(matrix: Any) -> Lines:
    parts = (matrix.indptr, np.int64), (matrix.indices, np.int32), (matrix.data, np.float64)
    return Lines(*(_for_kernels(array, dtype) for array, dtype in parts))


def _for_kernels(array: np.ndarray, dtype: Any) -> np.ndarray:
    """A read-only array, as from a memory map, would have each kernel compiled again."""
    return np.require(array, dtype, ("C", "A", "W"))
