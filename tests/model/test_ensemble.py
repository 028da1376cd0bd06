"""An ensemble, its predictor, views and pruning need nothing of classes."""

import pickle
from dataclasses import dataclass, replace
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fasttree as ft
from fasttree.explain.dot import tree_to_dot
from fasttree.explain.text import tree_to_text
from fasttree.model.ensemble import Ensemble
from fasttree.model.head import Shading, Summary
from fasttree.model.leaf_values import LeafValues
from fasttree.model.tree import Payload
from fasttree.prediction.answers import walk_rows, wanted_for_predictions
from fasttree.pruning.cost_complexity import Path
from fasttree.pruning.losses import split_gains

X, Y = np.arange(4.0)[:, None], np.array([0.0, 2.0, 10.0, 10.5])


@dataclass(frozen=True, eq=False)
class Moments(Payload):
    by_node: np.ndarray  # rows, sum, sum of squares

    def node_weights(self, tree):
        return self.by_node[:, 0]

    def node_values(self, tree):
        return (self.by_node[:, 1] / self.by_node[:, 0])[:, None, None]

    def impurity(self, tree):
        return self.by_node[:, 2] / self.by_node[:, 0] - tree.value.ravel() ** 2

    def gains(self, tree):
        return split_gains(tree, tree.impurity * tree.node_weights)[tree.splits]

    def keeping(self, tree, is_kept, is_leaf):
        return replace(self, by_node=self.by_node[is_kept])


class SumHead:
    def leaf_values(self, trees, tree_weights):
        return LeafValues.of([tree.value[tree.leaves, 0] for tree in trees], tree_weights)

    def outputs(self, sums, total_weight):
        return sums

    def predictions(self, outputs, tolerance):
        return outputs[:, 0]

    def alone(self):
        return self

    def nodes(self, tree):
        def summary(node, is_brief=False):
            return Summary(f"{tree.value.item(node):g}", "some")

        return SimpleNamespace(
            leaf_predictions=tree.value.ravel(),
            summary=summary,
            summaries=lambda n_nodes: [str(summary(node)) for node in range(n_nodes)],
            shading=Shading("sum", tree.value.ravel(), str),
        )


@pytest.fixture
def model():
    shape = ft.DecisionTreeClassifier().fit(X, range(4))
    moments = shape.decision_path(X).T @ np.column_stack([Y**0, Y, Y**2])
    tree = replace(shape.tree_, payload=Moments(1.0, 0, moments))
    return Ensemble.of_tree(shape._model.schema, SumHead(), tree)


def predict(model):
    return walk_rows(model, model.predictions, wanted_for_predictions(model), 1, X)


def test_a_tree_of_numbers(model):
    assert_array_equal(predict(model), Y)
    assert_array_equal(predict(pickle.loads(pickle.dumps(model))), Y)
    assert tree_to_text(model, 0) == "all rows -> 5.625 (some) ... splits further"
    assert "10.5" in tree_to_dot(model, None, 0)
    assert model.tree.feature_importances().tolist() == [1]


def test_pruning_a_tree_of_numbers(model):
    pruned = model.with_tree(Path(model, "squared_error").subtree(0.1))
    assert_array_equal(predict(pruned), [0, 2, 10.25, 10.25])


def test_weighted_trees_on_a_base(model):
    summed = Ensemble(model.schema, model.head, [model.tree] * 2, np.array([1, 0.5]), np.ones(1))
    assert_allclose(predict(summed), 1 + 1.5 * Y)
