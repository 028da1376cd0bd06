"""A head says what a model's trees mean. All that differs between classes and numbers is here."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from fasttree.model.leaf_values import LeafValues
from fasttree.model.tree import Tree


class Summary(NamedTuple):
    """A node or a rule in words."""

    prediction: str
    size: str
    details: str = ""

    def __str__(self) -> str:
        return f"{self.prediction} ({self.size}{'; ' * bool(self.details)}{self.details})"


def counted_rows(n_rows: int) -> str:
    return f"{n_rows} {'row' if n_rows == 1 else 'rows'}"


class Nodes(Protocol):
    """What each node of one tree would answer as a leaf. Views ask this, and not the payload."""

    @property
    def outputs(self) -> np.ndarray:
        """[node, output] probabilities or numbers."""

    @property
    def leaf_predictions(self) -> np.ndarray:
        """By node, what `predict` returns. Only the leaves' need be filled in."""

    @property
    def headings(self) -> list[str]:
        """For a table's columns of `outputs`."""

    def in_words(self, prediction: Any) -> str:
        """What `predict` returned for one row."""

    def summary(self, node: int, is_brief: bool = False) -> Summary:
        """If it `is_brief`, the end of the details may be cut off, so the main ones come first."""

    def colours(self, node: int) -> tuple[int | None, tuple[tuple[int, float], ...]]:
        """The number of the node's colour, and the (colour, share) parts of its bar."""

    def colour_name(self, number: int) -> str:
        """For a legend."""

    def data(self, node: int) -> dict[str, Any]:
        """The node's prediction and statistics by name, for `to_dict`."""


class Head(Protocol):
    """Turns trees into leaf values, and the sums of those into answers."""

    @property
    def n_outputs(self) -> int: ...

    def leaf_values(self, trees: Sequence[Tree], tree_weights: np.ndarray) -> LeafValues: ...

    def outputs(self, sums: np.ndarray, total_weight: float) -> np.ndarray:
        """[row, output] probabilities or numbers. It may overwrite `sums`."""

    def predictions(self, outputs: np.ndarray, tolerance: float) -> np.ndarray:
        """What `predict` returns, where outputs within `tolerance` tie."""

    def alone(self) -> Self:
        """The head with which one of the trees answers on its own."""

    def nodes(self, tree: Tree) -> Nodes: ...

    def data(self) -> dict[str, Any]:
        """What the outputs stand for, by name, for `to_dict`."""
