"""Comparing a tree with scikit-learn's."""

import numpy as np
import pytest
from numpy.testing import assert_allclose


def gain(tree, node):
    family = [node, tree.children_left[node], tree.children_right[node]]
    return (tree.impurity[family] * tree.weighted_n_node_samples[family]) @ [1, -1, -1]


def goes_left(tree, node, X):
    x = X[:, tree.feature[node]].astype(float)
    return np.where(np.isnan(x), bool(tree.missing_go_to_left[node]), x <= tree.threshold[node])


def count_shared_splits(ours, peer, X):
    """Walk two trees together, asserting that they part only where two splits tie."""
    shared = 0
    waiting = [(0, 0, X)]
    while waiting:
        a, b, rows = waiting.pop()
        assert ours.n_node_samples[a] == peer.n_node_samples[b]
        assert_allclose(ours.value[a], peer.value[b], atol=1e-7)
        if ours.impurity[a] < 1e-12:  # rounding can make scikit-learn split a pure node
            continue
        assert (ours.feature[a] < 0) == (peer.feature[b] < 0)
        if ours.feature[a] < 0:
            continue
        assert gain(ours, a) == pytest.approx(gain(peer, b), rel=1e-6, abs=1e-6)
        left = goes_left(ours, a, rows)
        if ours.feature[a] == peer.feature[b] and (left == goes_left(peer, b, rows)).all():
            assert ours.threshold[a] == pytest.approx(peer.threshold[b])
            shared += 1
            waiting.append((ours.children_left[a], peer.children_left[b], rows[left]))
            waiting.append((ours.children_right[a], peer.children_right[b], rows[~left]))
    return shared
