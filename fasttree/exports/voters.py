"""A tree or a forest as every export sees it: trees whose leaves vote, and refusals."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fasttree.learners.forest.model import ForestModel
from fasttree.model.leaf_values import LeafValues
from fasttree.model.leaves import cast_ballots
from fasttree.model.tree import Tree
from fasttree.model.tree_model import TreeModel


class Voters(NamedTuple):
    """A row's probabilities are the weighted mean, over the trees, of its leaves' `values`."""

    trees: Sequence[Tree]  # copies, so that what an export derives does not stay in the model
    values: LeafValues


def voters_of(model: TreeModel | ForestModel) -> Voters:
    if isinstance(model, ForestModel):
        trees, is_soft, weights = model.trees, model.is_soft, model.tree_weights
    else:
        trees, is_soft, weights = [model.tree], True, np.ones(1)
    ballots = cast_ballots(trees, model.prior, is_soft, weights)
    return Voters([tree.copy() for tree in trees], ballots)


def refusal(target: str, reason: str) -> ValueError:
    return ValueError(f"{target} cannot express this model: {reason}")


def refuse_spreading(target: str, trees: Sequence[Tree]) -> None:
    if any(tree.spreads_missing for tree in trees):
        raise refusal(
            target,
            "it sends a missing value down every branch, and a row there takes one. Use to_sql, "
            "or fit a DecisionTreeClassifier whose `missing` is not 'fractional'.",
        )
