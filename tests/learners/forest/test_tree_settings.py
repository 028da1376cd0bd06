"""Forests of multiway, fractional and pruned trees."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fasttree import RandomForestClassifier
from tests.conftest import make_problem

X, y, _, CATEGORICAL = make_problem(0, 400, classes=3, levels=[3, 8], missing=0.15)


def forest(n_trees=6, **settings):
    return RandomForestClassifier(
        n_trees, categorical_features=CATEGORICAL, random_state=0, **settings
    )


@pytest.mark.parametrize("missing", ["learn", "most_common", "class_most_common", "fractional"])
@pytest.mark.parametrize("split", ["binary", "multiway"])
def test_the_forest_is_the_mean_of_its_trees(split, missing):
    one, three = (
        forest(categorical_split=split, missing=missing, oob_score=True, n_jobs=n).fit(X, y)
        for n in (1, 3)
    )
    assert_array_equal(one.predict_proba(X), three.predict_proba(X))
    each = [tree.predict_proba(X) for tree in one.estimators_]
    assert_allclose(one.predict_proba(X), np.mean(each, axis=0), atol=1e-12)
    tree = one.estimators_[0].tree_
    assert (tree.n_children.max() > 2) == (split == "multiway")
    assert tree.spreads_missing == (missing == "fractional")


def test_ccp_alpha_prunes_each_tree():
    full, pruned = forest().fit(X, y), forest(ccp_alpha=0.02).fit(X, y)
    for whole, cut in zip(full.estimators_, pruned.estimators_, strict=True):
        assert 1 < cut.get_n_leaves() < whole.get_n_leaves() / 2
        assert cut.tree_.feature[0] == whole.tree_.feature[0]


def test_warm_start_cannot_mix_trees_that_divide_rows_with_others():
    model = forest(warm_start=True).fit(X, y).set_params(n_estimators=8, missing="fractional")
    with pytest.raises(ValueError, match="missing"):
        model.fit(X, y)
