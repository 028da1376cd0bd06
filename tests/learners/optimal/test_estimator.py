"""An optimal tree is an ordinary tree, and an ordinary estimator."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

import fasttree
from fasttree import OptimalTreeClassifier
from tests.conftest import column
from tests.helpers.model_kinds import mixed_table


@parametrize_with_checks([OptimalTreeClassifier(max_depth=2), OptimalTreeClassifier()])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("max_depth", -1),
        ("max_depth", 2.5),
        ("time_limit", -1),
        ("time_limit", "1"),
        ("time_limit", np.nan),
        ("class_weight", "even"),
        ("min_samples_leaf", 0),
        ("min_weight_fraction_leaf", 0.6),
    ],
)
def test_bad_parameters_are_named(patients, name, value):
    with pytest.raises(ValueError, match=name):
        OptimalTreeClassifier(**{name: value}).fit(*patients)


def test_it_can_be_read_pruned_and_saved(tmp_path):
    X, y = mixed_table()
    model = OptimalTreeClassifier().fit(X, y)
    assert len(model.to_rules()) == len(model.leaf_table()) == model.get_n_leaves()
    assert model.to_text().count(" -> ") == model.tree_.node_count
    assert sum(row["chosen"] for row in model.split_table(X, y)) == 1
    stump = model.prune("cost_complexity", ccp_alpha=0.1)
    assert model.is_optimal_
    assert not stump.is_optimal_
    assert model.prune("cost_complexity", ccp_alpha=0).is_optimal_
    model.save(tmp_path / "model")
    loaded = fasttree.load(tmp_path / "model")
    assert (loaded.is_optimal_, loaded.lower_bound_) == (True, (model.predict(X) != y).sum())


@pytest.mark.parametrize("values", [[1.0, 2.0, 3.0], ["a", "b", "c"], ["a", "a", "a"]])
def test_it_splits_on_missingness(values):
    X, y = pd.DataFrame({"x": [*values, None, None]}), [0, 0, 0, 1, 1]
    model = OptimalTreeClassifier().fit(X, y)
    assert model.predict(X).tolist() == y
    assert "x is missing -> 1" in model.to_text()


def test_thresholds_are_midpoints_and_new_missing_values_go_to_the_heavier_side():
    model = OptimalTreeClassifier().fit(column([1, 2, 4, 10.0]), [0, 0, 0, 1])
    assert model.tree_.threshold[0] == 7
    assert model.predict([[np.nan]]) == 0


def test_neighbouring_long_integers_are_parted():
    X, y = column([2**60, 2**60 + 1, 2**60 + 2, -(2**63) + 5], np.int64), [0, 1, 0, 1]
    assert OptimalTreeClassifier().fit(X, y).predict(X).tolist() == y


def test_verbose_shows_each_depth(patients, capsys):
    OptimalTreeClassifier(verbose=True).fit(*patients)
    assert re.search(r"Depth 2: 100%.*Depth 3: 100%", capsys.readouterr().err, re.DOTALL)
