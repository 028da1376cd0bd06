"""A head says what a model's trees mean. All that differs between classes and numbers is here."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from fasttree.model.leaf_values import LeafValues
from fasttree.model.tree import Tree


class Summary(NamedTuple):
    """A node or a rule in words."""

    prediction: str
    size: str
    details: str = ""
    share: str = ""  # such as "P(yes) = 12%"

    def __str__(self) -> str:
        support = f"{self.size}; {self.details}" if self.details else self.size
        return f"{self.prediction} ({support}) {self.share}".rstrip()


class Shading(NamedTuple):
    """The number by which pictures colour each node."""

    name: str
    values: np.ndarray
    in_words: Callable[[float], str]
    hues: np.ndarray | None = None  # each node's class, where the number is that one's probability


def counted_rows(n_rows: int) -> str:
    return f"{n_rows} {'row' if n_rows == 1 else 'rows'}"


def weight_in_words(weight: float) -> str:
    """Two decimals at most, and fewer as it grows; a tiny or huge one has an exponent."""
    if not 0.1 <= weight < 1e7:
        return f"{weight:.{2 if weight < 1 else 4}g}"
    return f"{round(weight, 2 if weight < 100 else 1 if weight < 1000 else 0):.8g}"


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

    def summaries(self, n_nodes: int) -> list[str]:
        """Of the first nodes, in words."""

    @property
    def shading(self) -> Shading: ...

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
