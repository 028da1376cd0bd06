"""A `Tree` packed for walking, and the walk of a table's rows on as many threads as pay."""

import numpy as np

from fasttree.inputs import Table
from fasttree.key_spaces import key_limits, key_spaces
from fasttree.threads import Team, count_threads, even_ranges
from fasttree.tree import Tree
from fasttree_kernels.columns import LARGEST
from fasttree_kernels.walk import (
    BLOCK,
    LEVEL_BITS,
    LEVEL_LIST,
    MISSING_RIGHT,
    STEP,
    walk_columns,
    walk_matrix,
)

_MAX_LEVELS_AS_BITS = 4096  # beyond this, a bit per level and split takes too much memory
_ROWS_PER_THREAD = 8_000
_ROWS_PER_JOB = 1_000_000
_LIKE = {4: np.float32(0), 8: np.float64(0)}


class Predictor:
    def __init__(self, tree: Tree, n_levels: np.ndarray) -> None:
        self._tree = tree
        self.used_columns = np.unique(tree.feature[tree.splits])
        self._level_flags, self._level_places, self._level_sets = _pack_levels(tree, n_levels)
        # Thresholds are packed for the dtypes that come, which need not be those of the fit.
        self._steps: dict[bytes | None, np.ndarray] = {}

    def look_up(self, table: Table, by_node: np.ndarray | None, n_jobs: int | None) -> np.ndarray:
        """For each row, its leaf's entry of `by_node`, or its leaf's number."""
        n_rows = table.n_rows
        if n_rows < 2 * _ROWS_PER_THREAD:
            leaves = self._walk(table, 0, n_rows)
            return leaves if by_node is None else by_node.take(leaves, 0)
        values = np.arange(self._tree.node_count) if by_node is None else by_node
        out = np.empty((n_rows, *values.shape[1:]), values.dtype)

        def fill(start: int, stop: int) -> None:
            values.take(self._walk(table, start, stop), 0, out[start:stop], "clip")

        team = Team(min(count_threads(n_jobs), n_rows // _ROWS_PER_THREAD))
        team.map(fill, even_ranges(0, n_rows, team.size * (1 + n_rows // _ROWS_PER_JOB)))
        return out

    def _walk(self, table: Table, start: int, stop: int) -> np.ndarray:
        leaves, matrix = np.empty(stop - start, np.int64), table.matrix
        if matrix is not None:
            steps, (down, across) = self._steps_for(None), matrix.strides
            address, like = matrix.ctypes.data + start * down, _LIKE[matrix.itemsize]
            scratch = np.empty(BLOCK, np.int64)
            walk_matrix(steps, self._level_sets, address, down, across, like, scratch, leaves)
        else:
            columns = table.columns.take(self.used_columns)
            scratch = np.zeros((len(columns) + 1, min(stop - start, BLOCK) + 8), np.int64)
            steps = self._steps_for(key_spaces(columns).tobytes())
            walk_columns(steps, self._level_sets, columns, start, scratch, leaves)
        return leaves

    def _steps_for(self, spaces: bytes | None) -> np.ndarray:
        """For a float matrix (None), or for the used columns as keys in these spaces."""
        steps = self._steps.get(spaces)
        if steps is None:
            steps = self._steps[spaces] = self._pack(spaces)
        return steps

    def _pack(self, spaces: bytes | None) -> np.ndarray:
        tree, splits = self._tree, self._tree.splits
        column, threshold = tree.feature[splits], tree.threshold[splits]
        steps = np.zeros(tree.node_count, STEP)
        if spaces is None:
            steps["limit"], limits = np.float64(np.inf).view(np.int64), threshold.view(np.int64)
        else:
            column = np.searchsorted(self.used_columns, column)
            space = np.frombuffer(spaces, np.uint8)[column]
            limits = key_limits(threshold, tree.threshold_remainder[splits], space)
            steps["limit"], limits = LARGEST, np.where(self._level_flags, self._level_places, limits)
        steps["child"] = np.arange(tree.node_count)
        steps["child"][splits], steps["limit"][splits] = tree.children_left[splits], limits
        missing_flags = np.where(tree.missing_go_to_left[splits], 0, MISSING_RIGHT)
        steps["test"][splits] = column << 3 | self._level_flags | missing_flags
        return steps


def _pack_levels(tree: Tree, n_levels: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Per split, its flag and its place in the level sets; and those sets, bits before lists."""
    splits = tree.splits
    n_known = n_levels[tree.feature[splits]]
    has_list = n_known > _MAX_LEVELS_AS_BITS
    has_bits = (n_known > 0) & ~has_list
    n_listed = np.diff(tree.level_ends, prepend=0)[splits]
    owners = np.repeat(np.arange(len(splits)), n_listed)

    n_bits = np.where(has_bits, n_known + 1, 0)
    places = np.cumsum(n_bits) - n_bits
    goes_right = np.ones(n_bits.sum() // 32 * 32 + 32, np.bool_)
    goes_right[places[has_bits]] = ~tree.missing_go_to_left[splits[has_bits]]
    goes_right[(places[owners] + 1 + tree.levels)[has_bits[owners]]] = False
    words = np.packbits(goes_right, bitorder="little").view("<i4")

    sizes = n_listed[has_list]
    starts = np.cumsum(sizes) - sizes
    lists = np.insert(tree.levels[has_list[owners]], starts, sizes)
    places[has_list] = len(words) + starts + np.arange(len(starts))
    flags = has_bits * LEVEL_BITS + has_list * LEVEL_LIST
    return flags, places, np.concatenate([words, lists])
