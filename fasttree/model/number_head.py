"""The head of a regressor: the mean of the trees' values, or a link of their sum."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from fasttree.model.conditions import display
from fasttree.model.head import Shading, Summary, counted_rows, weight_in_words
from fasttree.model.leaf_values import LeafValues
from fasttree.model.sums import NEWTON
from fasttree.model.tree import Tree
from fasttree_kernels.workspace import ABSOLUTE_ERROR, POISSON

LINKS = ("identity", "log")

_DIGITS, _MOST_DIGITS = 4, 15


@dataclass(frozen=True, eq=False)
class NumberHead:
    """Without a `link` the trees are averaged. With one, their sum is the link of the answer."""

    n_outputs: int
    names: tuple[str, ...] | None = None  # of the outputs
    link: str | None = None

    def leaf_values(self, trees: Sequence[Tree], tree_weights: np.ndarray) -> LeafValues:
        values = [tree.value[:, :, 0].compress(tree.n_children == 0, 0) for tree in trees]
        return LeafValues.of(values, tree_weights)

    def outputs(self, sums: np.ndarray, total_weight: float) -> np.ndarray:
        if self.link is None:
            return np.divide(sums, total_weight, out=sums)
        return np.exp(sums, out=sums) if self.link == "log" else sums

    def predictions(self, outputs: np.ndarray, tolerance: float = 0.0) -> np.ndarray:
        return outputs[:, 0] if self.n_outputs == 1 else outputs

    def alone(self) -> Self:
        return self if self.link is None else replace(self, link=None)

    def nodes(self, tree: Tree) -> "NumberNodes":
        return NumberNodes(self, tree)

    def data(self) -> dict[str, Any]:
        return {"outputs": self.output_names}

    @property
    def output_names(self) -> tuple[str, ...]:
        if self.n_outputs == 1:
            return ("y",)
        return self.names or tuple(f"y{k}" for k in range(self.n_outputs))

    def headings(self, word: str) -> list[str]:
        """For a table with a column of `word` for each output."""
        if self.n_outputs == 1:
            return [word]
        return [f"{word} {display(name)}" for name in self.output_names]


@dataclass(frozen=True, eq=False)
class NumberNodes:
    """The `Nodes` of a regressor's tree."""

    head: NumberHead
    tree: Tree

    @cached_property
    def outputs(self) -> np.ndarray:
        return self.tree.value[:, :, 0]

    @cached_property
    def leaf_predictions(self) -> np.ndarray:
        return self.head.predictions(self.outputs)

    @property
    def headings(self) -> list[str]:
        return self.head.headings("value")

    @property
    def spread_name(self) -> str:
        names = {ABSOLUTE_ERROR: "mean deviation", POISSON: "deviance", NEWTON: "gain"}
        return names.get(self.tree.payload.criterion, "sd")

    def spread_of(self, impurities: Any) -> Any:
        """Mean losses as the standard deviation, mean absolute deviation or Poisson deviance."""
        if (criterion := self.tree.payload.criterion) == POISSON:
            return 2 * impurities
        return impurities if criterion in (ABSOLUTE_ERROR, NEWTON) else np.sqrt(impurities)

    @cached_property
    def spreads(self) -> np.ndarray:
        return self.spread_of(self.tree.impurity)

    @cached_property
    def _ranges(self) -> list[tuple[float, float]]:
        """By output, the least and the greatest value of a node."""
        return list(zip(self.outputs.min(0).tolist(), self.outputs.max(0).tolist(), strict=True))

    def in_words(self, prediction: Any) -> str:
        pairs = zip(np.ravel(prediction).tolist(), self._ranges, strict=True)
        parts = [rounded(value, high - low) for value, (low, high) in pairs]
        if self.head.names:
            named = zip(self.head.names, parts, strict=True)
            parts = [f"{display(name)}: {part}" for name, part in named]
        return parts[0] if len(parts) == 1 else f"[{', '.join(parts)}]"

    def summary(self, node: int, is_brief: bool = False) -> Summary:
        n_rows = self.tree.n_node_samples.item(node)
        details = f"{self.spread_name} {rounded(self.spreads.item(node))}"
        if not math.isclose(weight := self.tree.weighted_n_node_samples.item(node), n_rows):
            details += f", weight {weight_in_words(weight)}"
        return Summary(self.in_words(self.outputs[node]), counted_rows(n_rows), details)

    def summaries(self, n_nodes: int) -> list[str]:
        return [str(self.summary(node)) for node in range(n_nodes)]

    @property
    def shading(self) -> Shading:
        """By the first output."""
        low, high = self._ranges[0]
        return Shading(self.headings[0], self.outputs[:, 0], partial(rounded, span=high - low))

    def data(self, node: int) -> dict[str, Any]:
        return {
            "value": self.leaf_predictions[node].tolist(),
            "spread": self.spreads[node],
            "rows": self.tree.n_node_samples[node],
            "weight": self.tree.weighted_n_node_samples[node],
        }


def rounded(value: float, span: float = math.inf) -> str:
    """A few digits, but all before the point, and enough to tell apart values within a `span`."""
    if not value or not math.isfinite(value):
        return f"{value + 0.0:g}"
    size = math.floor(math.log10(abs(value)))
    shared = math.floor(math.log10(abs(value)) - math.log10(span)) if 0 < span < abs(value) else 0
    digits = max(_DIGITS + shared, size + 1 if size < _MOST_DIGITS else 0)
    return f"{value:.{min(digits, _MOST_DIGITS)}g}"
