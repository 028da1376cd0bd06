"""The numbers that leaves add to a row's outputs, whatever those mean."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np


class LeafValues(NamedTuple):
    """A row's outputs are the sum, tree by tree, of its leaf's values times the tree's weight.

    A leaf has `width` values, which go to adjacent outputs, and an *entry* that says what they are.
    An entry under `width` is a 1 in that place and zeros in the others, which is all that most
    leaves of a deep classifier need. The entries from `width` on are the rows of `table`.
    """

    entries: Sequence[np.ndarray]  # per tree and leaf
    table: np.ndarray  # [entry - width, width], of float64
    tree_weights: np.ndarray
    first_outputs: np.ndarray | None = None  # per tree, where its values go; None for 0

    @classmethod
    def of(
        cls,
        values: Sequence[np.ndarray],
        tree_weights: np.ndarray | None = None,
        first_outputs: np.ndarray | None = None,
    ) -> Self:
        """From each tree's [leaf, value] numbers, or one number a leaf. Weights default to 1."""
        table = np.concatenate([own.reshape(len(own), -1) for own in values], dtype=np.float64)
        ends = np.cumsum([len(own) for own in values])
        entries = np.split(table.shape[1] + np.arange(len(table)), ends[:-1])
        weights = np.ones(len(values)) if tree_weights is None else tree_weights
        return cls(entries, np.ascontiguousarray(table), weights, first_outputs)

    @property
    def width(self) -> int:
        return self.table.shape[1]

    @property
    def n_outputs(self) -> int:
        return self.width + (0 if self.first_outputs is None else int(self.first_outputs.max()))

    def by_entry(self) -> np.ndarray:
        """The [entry, value] numbers, with the entries under `width` written out."""
        return np.concatenate([np.eye(self.width), self.table])
