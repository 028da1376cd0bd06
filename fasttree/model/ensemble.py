"""The one fitted model of a tree, a forest or a booster."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Generic, Self, TypeVar

import numpy as np

from fasttree.data import Schema
from fasttree.model.head import Head
from fasttree.model.leaf_values import LeafValues
from fasttree.model.tree import Tree
from fasttree.runtime.pickling import PicklesFields

H = TypeVar("H", bound=Head)


@dataclass(eq=False)
class Model(PicklesFields, Generic[H]):
    """What any fit leaves behind: the columns that it reads, and the answers that it gives."""

    schema: Schema
    head: H


@dataclass(eq=False)
class Ensemble(Model[H]):
    """A row's answer is what the head makes of `base` plus its leaves' weighted values."""

    trees: Sequence[Tree]
    tree_weights: np.ndarray
    base: np.ndarray | None = None  # per output
    is_single_tree: bool = False  # which a forest of one is not: its `apply` has an axis of trees
    observations_per_weight: float = 1.0  # the evidence in a weight of 1, which pruning asks for

    @classmethod
    def of_tree(cls, schema: Schema, head: H, tree: Tree, observations: float = 1.0) -> Self:
        return cls(schema, head.alone(), [tree], np.ones(1), None, True, observations)

    def with_tree(self, tree: Tree) -> Self:
        return replace(self, trees=[tree])

    @property
    def tree(self) -> Tree:
        (tree,) = self.trees
        return tree

    @property
    def observations_per_count(self) -> float:
        return self.observations_per_weight * self.tree.payload.weight_unit

    @cached_property
    def nodes(self) -> Any:
        """The head's `Nodes` for the only tree."""
        return self.head.nodes(self.tree)

    @cached_property
    def derived(self) -> dict[str, Any]:
        """Where higher layers keep what they make of the model, such as its predictor."""
        return {}

    def copies_of_trees(self) -> list[Tree]:
        """For a passing look, so that what it derives does not stay in the model."""
        return [tree.copy() for tree in self.trees]

    def leaf_values(self) -> LeafValues:
        return self.head.leaf_values(self.trees, self.tree_weights)

    @cached_property
    def needs_sums(self) -> bool:
        """Whether answers come from the sums of leaf values. Otherwise one leaf has them ready."""
        return not self.is_single_tree or self.tree.spreads_missing

    @cached_property
    def total_weight(self) -> float:
        return float(self.tree_weights.sum())

    def outputs(self, found: np.ndarray) -> np.ndarray:
        """[row, output] probabilities or numbers, from the sums or leaves that a walk `found`."""
        if not self.needs_sums:
            return self.nodes.outputs.take(found.ravel(), 0)
        if self.base is not None:
            found += self.base
        return self.head.outputs(found, self.total_weight)

    def predictions(self, found: np.ndarray) -> np.ndarray:
        """What `predict` returns, from the same."""
        if not self.needs_sums:
            return self.nodes.leaf_predictions.take(found.ravel(), 0)
        return self.head.predictions(self.outputs(found), self.trees[0].tie_tolerance)
