"""P(class | row) where each column's parents are the class and at most one other column."""

from collections.abc import Sequence

import numpy as np

from fasttree.probability.networks.inference import log
from fasttree.probability.networks.structure import parents_first

_CELLS_PER_SUM = 2**20


class Posterior:
    """`tables[j]` is [class, parent's value, value], with just one where `parents[j]` is -1."""

    def __init__(
        self, shares: np.ndarray, parents: np.ndarray, tables: Sequence[np.ndarray]
    ) -> None:
        self._shares, self._parents = shares, parents.tolist()
        self._logs = [np.ascontiguousarray(log(table).transpose(1, 2, 0)) for table in tables]
        self._order = parents_first([[j] if j >= 0 else [] for j in self._parents])[::-1]

    def of(self, codes: np.ndarray) -> np.ndarray:
        """[row, class]. A row that is impossible in every class gets the classes' shares."""
        is_partial = (codes < 0).any(axis=0)
        logs = self._of_whole_rows(codes)
        if len(rows := np.flatnonzero(is_partial)):
            width = sum(self._logs[j][0].size for j in np.flatnonzero((codes < 0).any(axis=1)))
            for part in np.array_split(
                rows, min(len(rows), 1 + len(rows) * width // _CELLS_PER_SUM)
            ):
                logs[part] = self._of_partial_rows(codes[:, part])
        logs += log(self._shares)
        logs[logs.max(axis=1) == -np.inf] = log(self._shares)
        weights = np.exp(logs - logs.max(axis=1, keepdims=True))
        return weights / weights.sum(axis=1, keepdims=True)

    def _of_whole_rows(self, codes: np.ndarray) -> np.ndarray:
        total = np.zeros((codes.shape[1], len(self._shares)))
        for j, (parent, logs) in enumerate(zip(self._parents, self._logs, strict=True)):
            cells = codes[j] if parent < 0 else codes[parent] * np.int64(logs.shape[1]) + codes[j]
            total += logs.reshape(-1, len(self._shares)).take(cells, axis=0, mode="clip")
        return total

    def _of_partial_rows(self, codes: np.ndarray) -> np.ndarray:
        """A code of -1 is summed out, from the leaves up."""
        n_rows, n_classes = codes.shape[1], len(self._shares)
        total = np.zeros((n_rows, n_classes))
        # For a column that some rows lack: log P(all that is below it), by [row, value, class].
        lacking = np.flatnonzero((codes < 0).any(axis=1)).tolist()
        below = {j: np.zeros((n_rows, *self._logs[j].shape[1:])) for j in lacking}
        for j in self._order:
            parent, logs, own = self._parents[j], self._logs[j], codes[j]
            above = codes[parent] if parent >= 0 else np.zeros(n_rows, np.int32)
            rows = (above >= 0) & (own >= 0)
            total[rows] += logs[above[rows], own[rows]]
            if (rows := (above >= 0) & (own < 0)).any():
                total[rows] += np.logaddexp.reduce(logs[above[rows]] + below[j][rows], axis=1)
            if (rows := (above < 0) & (own >= 0)).any():
                below[parent][rows] += logs[:, own[rows]].swapaxes(0, 1)
            for row in np.flatnonzero((above < 0) & (own < 0)):
                below[parent][row] += np.logaddexp.reduce(logs + below[j][row], axis=1)
        return total
