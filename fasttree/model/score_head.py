"""The head of a boosted classifier: probabilities from sums of scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit, softmax

from fasttree.model.leaf_values import LeafValues
from fasttree.model.number_head import NumberHead, NumberNodes
from fasttree.model.tree import Tree

_ONE_SCORE = NumberHead(1)


@dataclass(frozen=True, eq=False)
class ScoreHead:
    """Two classes have one score, the log odds of the second. Otherwise each class has its own.

    The trees take the scores in turns.
    """

    classes: np.ndarray

    @property
    def n_outputs(self) -> int:
        return len(self.classes)

    @property
    def link(self) -> str:
        return "sigmoid" if len(self.classes) == 2 else "softmax"

    @property
    def n_scores(self) -> int:
        return 1 if self.link == "sigmoid" else len(self.classes)

    def leaf_values(self, trees: Sequence[Tree], tree_weights: np.ndarray) -> LeafValues:
        values = _ONE_SCORE.leaf_values(trees, tree_weights)
        if self.n_scores == 1:
            return values
        return values._replace(first_outputs=np.arange(len(trees)) % self.n_scores)

    def outputs(self, sums: np.ndarray, total_weight: float) -> np.ndarray:
        return expit(sums * [-1, 1]) if self.link == "sigmoid" else softmax(sums, axis=1)

    def predictions(self, outputs: np.ndarray, tolerance: float = 0.0) -> np.ndarray:
        return self.classes.take(outputs.argmax(axis=1))

    def alone(self) -> Any:
        return _ONE_SCORE

    def nodes(self, tree: Tree) -> NumberNodes:
        return _ONE_SCORE.nodes(tree)

    def data(self) -> dict[str, Any]:
        return {"classes": self.classes}
