"""A printed rule routes every training row as the model does, in few digits."""

import re

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import fasttree as ft
from fasttree.model.conditions import branch_condition
from tests.conftest import fit

_RNG = np.random.default_rng(0)
COLUMNS = {
    "julian_days": 2_460_000 + _RNG.random(300),
    "latitudes": (37.7749 + _RNG.random(300) / 1000).round(7),
    "negative": -122.4194 - _RNG.random(300) / 1000,
    "float32": (1000 + _RNG.random(300)).astype(np.float32),
    "noisy_tenths": _RNG.integers(9, size=300) * 0.1 + _RNG.integers(9, size=300) * 0.1,
    "neighbours": 0.5 + _RNG.integers(-99, 99, 300) * 2.0**-54,
    "any_size": _RNG.normal(size=300) * 10.0 ** _RNG.integers(-320, 300, 300),
    "subnormal": _RNG.integers(-99, 99, 300) * 5e-324,
}
MODELS = {
    "tree": ft.DecisionTreeClassifier(),
    "random": ft.DecisionTreeClassifier(splitter="random", random_state=0),
    "held_out": ft.DecisionTreeClassifier(pruning="reduced_error", random_state=0),
    "c45": ft.C45Classifier(prune=False),
    "optimal": ft.OptimalTreeClassifier(max_depth=2),
    "forest": ft.RandomForestClassifier(1, random_state=0),
}


def problem(name):
    values = COLUMNS[name]
    return values[:, None], np.unique(values, return_inverse=True)[1] // 10 % 2


def meets(condition, values):
    """As a reader of its text would judge."""
    pattern = r"(?:(\S+) < )?x0(?: <= (\S+)| > (\S+))(?: or missing)?"
    between, up_to, above = re.fullmatch(pattern, str(condition)).groups()
    values = values.astype(np.float64)
    return (values > float(between or above or "-inf")) & (values <= float(up_to or "inf"))


@pytest.mark.parametrize("name", COLUMNS)
@pytest.mark.parametrize("kind", MODELS)
def test_trees_and_their_rules(kind, name, tmp_path):
    X, y = problem(name)
    fitted = MODELS[kind].fit(X, y)
    fitted.save(tmp_path / "model")
    loaded = ft.load(tmp_path / "model")
    fitted, model = (fitted[0], loaded[0]) if kind == "forest" else (fitted, loaded)
    assert model.to_text() == fitted.to_text()
    tree, passes = model.tree_, model.decision_path(X).toarray() > 0
    for node in range(1, tree.node_count):
        is_met = meets(branch_condition(tree, model._fitted().schema, node), X[:, 0])
        assert_array_equal(passes[:, tree.parents[node]] & is_met, passes[:, node])
    for rule in model.to_rules():
        for condition in rule.conditions:
            assert_array_equal(meets(condition, X[:, 0]), passes[:, rule.leaf])


@pytest.mark.parametrize("name", COLUMNS)
def test_rule_lists(name, tmp_path):
    X, y = problem(name)
    fitted, values = ft.RuleListClassifier().fit(X, y), X[:, 0].astype(np.float64)
    fitted.save(tmp_path / "model")
    assert ft.load(tmp_path / "model").to_text() == fitted.to_text()
    for condition in (condition for rule in fitted.rules_ for condition in rule.conditions):
        above = -np.inf if condition.above is None else condition.above
        up_to = np.inf if condition.up_to is None else condition.up_to
        assert_array_equal(meets(condition, values), (above < values) & (values <= up_to))


@pytest.mark.parametrize(
    ("low", "high", "text"),
    [
        (4.7, 5.1, "4.9"),
        (np.float32(1.9), np.float32(3.0), "2.45"),
        (37.774929, 37.77493, "37.7749295"),
        (1 / 9, 1 / 7, "0.1269841"),
        (2460000.123456789, 2460000.123756789, "2460000.1236"),
        (0.3 - 2**-54, 0.3, "0.29999999999999993"),
    ],
)
def test_few_digits(low, high, text):
    assert f"x0 <= {text} " in fit(np.array([[low], [high]]), [0, 1]).to_text()
